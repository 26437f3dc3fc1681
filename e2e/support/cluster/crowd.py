"""Runs many agents at once: turn by turn together, or as a load in the background."""

import asyncio
import random
import time
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

from e2e.support.cluster.load import BUDGET, PATHS, Agent, Failed

_names = (f"agent{number}" for number in count())


@asynccontextmanager
async def agent_factory():
    """Yields `agents(release, n)`, which makes n agents. Their connections are closed at the end.

    Successive agents mix the three wires, streams and whole replies, and both kinds of connection.
    """
    async with AsyncExitStack() as stack:
        numbers = count()

        def make(release, size, url=None, **fixed):
            made = []
            for _, n in zip(range(size), numbers, strict=False):
                options = {"stream": n % 4 != 0, "keep_alive": n % 5 < 3} | fixed
                made.append(
                    Agent(next(_names), list(PATHS)[n % 3], url or release.url, release.key, **options)
                )
                stack.push_async_callback(made[-1].http.close)
            return made

        yield make


async def turns(crowd, number):
    """Has every agent take this many turns, in step."""
    for _ in range(number):
        await asyncio.gather(*(agent.turn() for agent in crowd))


@dataclass
class Load:
    """The agents that a background load has started, and the errors of those that failed."""

    agents: list[Agent] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


@asynccontextmanager
async def background_load(agents, release, routes):
    """Keeps one session running for each entry of `routes` until the block ends. Yields the `Load`."""
    stop, load = asyncio.Event(), Load()

    async def run_sessions(seed, route):
        chance = random.Random(seed)
        while not stop.is_set():
            (agent,) = agents(release, 1, route=route)
            load.agents.append(agent)
            for _ in range(chance.randint(BUDGET - 4, BUDGET + 6)):
                if stop.is_set():
                    return
                # Often a quick tool, so that the next request races the handover.
                await asyncio.sleep(chance.choice([0, 0, 0.2, 4, 8]))
                try:
                    await agent.turn("slow" if chance.random() < 0.08 else "ok")
                except Failed as error:
                    load.failures.append(f"{time.strftime('%X')} {error}")
                    break

    workers = asyncio.gather(*(run_sessions(seed, route) for seed, route in enumerate(routes)))
    try:
        yield load
    finally:
        stop.set()
        await workers
