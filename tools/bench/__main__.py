"""Runs the workloads on each gateway in turn, round after round, and prints the medians."""

import argparse
import asyncio
import resource
import statistics
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import aiohttp
from aiohttp import web
from rich import box
from rich.console import Console
from rich.table import Table

from tools.bench import gateways
from tools.bench.load import CONCURRENCY, Load, Workload

WORKLOADS = {
    "agent": Workload("425 KB agent turn, same wire", "chat", 300, turns=150),
    "agent-cross": Workload("425 KB agent turn, cross-wire", "messages", 300, turns=150),
    "small": Workload("2 KB request", "chat", 2000),
    "stream": Workload("500-event stream, same wire", "chat", 24, events=500),
    "stream-cross": Workload("500-event stream, cross-wire", "messages", 24, events=500),
    "stream-slow": Workload("200 events 20 ms apart, same wire", "chat", 8, events=200, gap_seconds=0.02),
    "advisor-tool": Workload("425 KB turn, advisor tool", "chat", 300, turns=150, model="advised"),
    "advisor-gate": Workload("425 KB turn, review gate", "chat", 300, turns=150, model="reviewed"),
}
_HELD = Workload("held", "chat", 1000, turns=150, events=20)
_LATENCY_REQUESTS = 500


def _takers(running, workload):
    """The gateways that can run a workload. Only Turnout, which comes first, has advisor routes."""
    return running if workload.model == "stage" else running[:1]


async def cpu_table(load, running, workloads, args):
    costs = defaultdict(list)
    for round_number in range(args.rounds + 1):
        for workload in workloads:
            for gateway in _takers(running, workload):
                warming = round_number == 0
                count = max(
                    CONCURRENCY, round(workload.requests * gateway.share * args.scale / (5 if warming else 1))
                )
                before = gateway.cpu_seconds()
                await load.run(gateway, workload, count)
                await asyncio.sleep(0.2)  # Work put off until after the reply counts too.
                if not warming:
                    costs[workload, gateway.name].append((gateway.cpu_seconds() - before) * 1000 / count)
    peers = [gateway.name for gateway in running[1:]]
    table = _table("CPU ms per request", "Turnout", *peers, *(f"Turnout / {name}" for name in peers))
    for workload in workloads:
        own, *others = (statistics.median(costs.get((workload, g.name), [0])) for g in running)
        ratios = [own / other if other else 0 for other in others]
        table.add_row(workload.title, *(f"{n:.2f}" if n else "" for n in (own, *others, *ratios)))
    return table


async def latency_table(load, running, workloads, direct, args):
    """Measures the delay that each gateway adds, one request at a time.

    A stream's figure is the delay to its end, and 40 events are enough to show its pacing.
    """
    table = _table("Added ms, p50 / p99", *(gateway.name for gateway in running))
    for workload in workloads:
        if workload is WORKLOADS["stream-slow"]:
            continue
        short = replace(workload, events=min(workload.events, 40))
        requests = _LATENCY_REQUESTS // (5 if workload.events else 1)
        samples = defaultdict(list)
        for _ in range(5):
            for gateway in (direct, *_takers(running, workload)):
                own = replace(short, wire="chat", model="stage") if gateway is direct else short
                count = max(2, round(requests * max(gateway.share, 0.4) * args.scale / 5))
                samples[gateway.name] += await load.run(gateway, own, count, concurrency=1)
        floor = statistics.median(samples[direct.name])
        cells = []
        for gateway in running:
            cuts = (
                statistics.quantiles(samples[gateway.name], n=100, method="inclusive")
                if gateway.name in samples
                else None
            )
            cells.append(f"{(cuts[49] - floor) * 1000:.1f} / {(cuts[98] - floor) * 1000:.1f}" if cuts else "")
        table.add_row(workload.title.replace("500", "40"), *cells)
    return table


async def memory_row(load, gateway, streams):
    await load.run(gateway, _HELD, CONCURRENCY)
    idle, release, numbers = gateway.rss_mib(), asyncio.Event(), iter(range(streams))
    async with asyncio.TaskGroup() as calls:

        async def open_some():
            for number in numbers:
                opened = asyncio.Event()
                calls.create_task(load.call(gateway, _HELD, number, release, opened))
                await opened.wait()

        await asyncio.gather(*(open_some() for _ in range(CONCURRENCY)))
        await asyncio.sleep(1)
        held = gateway.rss_mib()
        release.set()
    return gateway.name, f"{idle:.0f}", f"{held:.0f}"


def _table(*headings):
    table = Table(headings[0], box=box.MARKDOWN)
    for heading in headings[1:]:
        table.add_column(heading, justify="right")
    return table


async def main(args, folder):
    console, workloads = Console(width=160), [WORKLOADS[name] for name in args.workloads]
    starters = [gateways.turnout, gateways.switchyard, *([gateways.litellm] if args.litellm else [])]
    headers = {"content-type": "application/json", "anthropic-version": "2023-06-01"}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=headers) as session:
        load = Load(session)
        runner = web.AppRunner(load.app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
        direct = gateways.Gateway("no gateway", runner.addresses[0][1], routes=False)
        upstream = f"{direct.url}/v1"
        with ExitStack() as stack:
            running = [await stack.enter_context(start(folder, upstream)).ready() for start in starters]
            for workload in workloads:
                if workload.model != "stage":
                    await load.fill_ledger(running[0], workload)
            if "cpu" in args.tables:
                console.print(await cpu_table(load, running, workloads, args))
            if "latency" in args.tables:
                console.print(await latency_table(load, running, workloads, direct, args))
        if "memory" in args.tables:
            streams = round(_HELD.requests * args.scale)
            table = _table("Resident MiB", "Idle", f"{streams:,} open streams of 425 KB requests")
            for start in starters[:2]:
                with start(folder, upstream) as gateway:
                    table.add_row(*await memory_row(load, await gateway.ready(), streams))
            console.print(table)
        await runner.cleanup()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="make bench BENCH=", description=__doc__)
    tables = ["cpu", "latency", "memory"]
    parser.add_argument("--litellm", action="store_true", help="also measure LiteLLM, a 600 MB install")
    parser.add_argument("--install", action="store_true", help="install the other gateways, and stop")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of requests")
    args = parser.parse_args()
    if args.install:
        gateways.install(args.litellm)
    else:
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        with tempfile.TemporaryDirectory() as name:
            asyncio.run(main(args, Path(name)))
