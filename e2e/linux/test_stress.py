"""Checks the gateway's memory under the heaviest input that its limits let in.

`pytest -s` prints the memory and the CPU time.
"""

import asyncio
import gzip
import json
import shutil
from collections import Counter
from contextlib import asynccontextmanager
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from aiohttp import web

from tests.faults.rig import KINDS, routes, stub
from tests.support.manifests import WIRES
from tests.support.process import TURNOUT, serving
from tests.support.running import request_body
from tools.soak import recorded_replies, soak
from turnout_gateway.settings import MIB, Settings

LIMITS = Settings()
CHART = yaml.safe_load((Path(__file__).parents[2] / "charts/turnout/values.yaml").read_text())
POD_MIB = int(CHART["gateway"]["resources"]["limits"]["memory"].removesuffix("Mi"))


@asynccontextmanager
async def capped(directory):
    """A gateway with its default limits and the chart's memory, on a model that reads nothing it is sent."""
    if not shutil.which("prlimit"):
        pytest.skip("prlimit is not installed")
    replies = await recorded_replies()

    async def answer(http):
        advising = any([b'-big"' in chunk async for chunk in http.content.iter_any()])
        await (model.advising if advising else model.answering).wait()
        reply = replies[http.path, False, "redo" if model.advice else "approve"]
        return web.Response(body=reply.replace(b"check", model.advice), content_type="application/json")

    model = SimpleNamespace(answering=asyncio.Event(), advising=asyncio.Event(), advice=b"")
    model.answering.set()
    model.advising.set()
    command = ("prlimit", f"--data={POD_MIB * MIB}", TURNOUT)
    async with stub(answer) as model.url:
        documents = [each for wire in WIRES for each in routes(wire, model, wire)]
        async with serving(directory, *documents, command=command) as gateway:
            yield gateway, model
            assert '"exception"' not in gateway.output


def chat(route, messages, **more):
    return json.dumps({"model": route, "messages": messages, **more}, separators=(",", ":")).encode()


def call(number, arguments='{"command":"pytest"}'):
    return {"id": f"c{number}", "function": {"name": "bash", "arguments": arguments}}


def result(number, text="FAILED"):
    return {"role": "tool", "tool_call_id": f"c{number}", "content": text}


def turns(count, text="FAILED"):
    pairs = (({"role": "assistant", "tool_calls": [call(n)]}, result(n, text)) for n in range(count))
    return [{"role": "user", "content": "Fix it"}, *(message for pair in pairs for message in pair)]


def one_call(arguments='{"command":"pytest"}', output="FAILED"):
    return [*turns(0), {"role": "assistant", "tool_calls": [call(0, arguments)]}, result(0, output)]


def many_calls(count):
    asking = {"role": "assistant", "tool_calls": list(map(call, range(count)))}
    return [*turns(0), asking, *map(result, reversed(range(count)))]


FULL = LIMITS.max_body_bytes - 1000
HEAVIEST = {
    "one text, four bytes to a character": lambda: {
        "messages": [{"role": "user", "content": "😀" + "x" * FULL}]
    },
    "tiny messages": lambda: {"messages": [{"role": "user", "content": "a"}] * LIMITS.max_messages},
    "tiny turns": lambda: {"messages": turns(LIMITS.max_messages // 2 - 1)},
    "calls in one turn": lambda: {"messages": many_calls(LIMITS.max_messages - 2)},
    "blocks in one message": lambda: {
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "a"}] * (LIMITS.max_json_values // 3 - 9)}
        ]
    },
    "tools": lambda: {
        "messages": turns(1),
        "tools": [{"function": {"name": f"t.{n}"}} for n in range(LIMITS.max_json_values // 3 - 99)],
    },
    "words in a reply": lambda: {
        "messages": [*turns(0), {"role": "assistant", "content": "ab " * (FULL // 3)}]
    },
    "arrays inside arguments": lambda: {"messages": one_call('{"a":[' + "[]," * (FULL // 3) + "0]}")},
    "fields inside arguments": lambda: {
        "messages": one_call("{" + ",".join(f'"{n}":0' for n in range(FULL // 15)) + "}")
    },
    "arrays inside a result": lambda: {
        "messages": one_call(output='{"output":[' + "[]," * (FULL // 3) + "0]}")
    },
    "words in a command": lambda: {"messages": one_call(json.dumps({"command": "a;" * (FULL // 2)}))},
    "lines in a result": lambda: {"messages": one_call(output="a\n" * (FULL // 3))},
    "half emoji": lambda: {"messages": [{"role": "user", "content": "\ud83d" * (FULL // 6)}]},
}


@pytest.mark.parametrize("shape", HEAVIEST)
async def test_the_heaviest_body_of_each_shape_is_served_in_a_quarter_of_the_pod(tmp_path, shape):
    body, slowest = chat("ROUTE", **HEAVIEST[shape]()), {}
    async with capped(tmp_path) as (gateway, _):
        before = gateway.memory()
        for route in ("chat-stage", "messages-stage", "responses-tool", "chat-gate"):
            started = gateway.cpu_seconds()
            answer = await gateway.post("chat", body.replace(b"ROUTE", route.encode(), 1))
            slowest[route] = (
                round(gateway.cpu_seconds() - started, 1),
                round(gateway.memory("VmHWM") - before),
            )
            assert answer.status == 200, (slowest, answer)
        print(f"\n{shape}, {len(body) / MIB:.0f} MiB: (CPU seconds, peak MiB) {slowest}")
        assert gateway.memory("VmHWM") - before < POD_MIB / 4


async def test_input_past_each_limit_is_refused_for_little_memory(tmp_path):
    too_many = LIMITS.max_json_values
    cases = [
        (b" " * (LIMITS.max_body_bytes + 1), {}, 413),
        (gzip.compress(b" " * 1024 * MIB, 1), {"Content-Encoding": "gzip"}, 413),
        (chat("chat-stage", [{"role": "user"}] * (LIMITS.max_messages + 1)), {}, 413),
        (b'{"messages":[' + b"0," * (FULL // 2) + b"0]}", {}, 413),
        (b'{"messages":[' + b'"",' * (2 * too_many - 9) + b"0]}", {}, 413),
        (chat("chat-stage", turns(1), **{f"f{n}": 0 for n in range(too_many - 99)}), {}, 413),
        (b'{"a":' + b"[" * (too_many - 9), {}, 400),
        (chat("messages-stage", turns(1), max_tokens=7).replace(b"7", b"7" * FULL), {}, 400),
    ]
    async with capped(tmp_path) as (gateway, _):
        before = gateway.memory()
        for body, headers, status in cases:
            assert (await gateway.post("chat", body, headers)).status == status, body[:80]
        print(f"\nRefusals: peak {gateway.memory('VmHWM') - before:.0f} MiB, {gateway.cpu_seconds():.1f} s")
        assert gateway.memory("VmHWM") - before < POD_MIB / 6


async def test_a_full_ledger_and_a_flood_of_requests_fit_in_the_pod(tmp_path):
    async with capped(tmp_path) as (gateway, model):
        model.advice = b"x" * MIB
        for number in range(int(LIMITS.ledger_bytes / MIB * 1.1)):
            await gateway.post("chat", chat("chat-gate", turns(0)), {"x-turnout-session-id": str(number)})
        print(f"\nWith a full ledger: {gateway.memory():.0f} MiB")
        assert gateway.memory() > LIMITS.ledger_bytes / MIB
        model.advice = b""
        floods = {
            "largest": (12, chat("messages-tool", **HEAVIEST["one text, four bytes to a character"]())),
            "tiny turns": (8, chat("messages-gate", **HEAVIEST["tiny turns"]())),
            "usual": (700, chat("messages-gate", turns(150, "😀" + "x" * 2600))),
            "small": (LIMITS.max_requests + 50, chat("messages-gate", turns(30, "x" * 1500))),
        }
        for name, (count, body) in floods.items():
            model.answering.clear()
            model.advising.clear()
            sending = []
            for _ in range(count):
                sending.append(asyncio.create_task(gateway.post("chat", body)))
                if len(sending) % max(1, 8 * MIB // len(body)) == 0:
                    await asyncio.sleep(0.2)
                    assert (await gateway.get("/readyz")).status == 200
            await asyncio.wait(sending, return_when=asyncio.FIRST_COMPLETED)
            model.answering.set()
            await asyncio.wait(sending, timeout=10)  # All that were let in now wait for their reviews.
            model.advising.set()
            statuses = Counter(answer.status for answer in await asyncio.gather(*sending))
            print(f"{name}: {dict(statuses)}, peak {gateway.memory('VmHWM'):.0f} MiB")
            assert set(statuses) == {200, 503}
        assert gateway.memory("VmHWM") < 0.8 * POD_MIB


@pytest.mark.parametrize(("upstream", "kind"), list(product(["chat", "messages"], KINDS[1:])))
async def test_ten_times_the_body_takes_memory_in_proportion(tmp_path, upstream, kind):
    costs = []
    async with capped(tmp_path) as (gateway, _):
        await gateway.post("chat", request_body("chat", f"{upstream}-{kind}"))
        before = gateway.memory()
        for count, repeats in ((150, 100), (1500, 10)):
            body, started = chat(f"{upstream}-{kind}", turns(count, "x" * 2600)), gateway.cpu_seconds()
            for _ in range(repeats):
                assert (await gateway.post("chat", body)).status == 200
            costs.append(
                ((gateway.cpu_seconds() - started) / repeats * 1000, gateway.memory("VmHWM") - before)
            )
    (usual_ms, usual_mib), (large_ms, large_mib) = costs
    print(f"\n{upstream}-{kind}: {usual_ms:.1f} to {large_ms:.1f} ms, {usual_mib:.1f} to {large_mib:.1f} MiB")
    assert large_mib < 10 * len(body) / MIB


async def test_a_short_soak_mixes_up_no_reply_and_leaks_nothing(tmp_path):
    report = await soak(5000, tmp_path)
    assert {"ok", "recovered", "error", "left"} <= set(report.outcomes)
    assert report.growth < 10
