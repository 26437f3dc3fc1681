"""Routes every turn of recorded agent runs, and compares the tiers with those that Switchyard chooses.

Run with `-s` to see the figures that docs/stage-routing.md quotes.
"""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from e2e.support.recorded_runs import read_turns
from e2e.support.switchyard import INSTALLED, switchyard
from tests.support.manifests import FORMATS, PROVIDER_KEY, backend, stage_route
from tests.support.running import running
from turnout_gateway.telemetry import logs
from turnout_scripted import ScriptedModel

pytestmark = pytest.mark.skipif(not os.environ.get("E2E_DATA"), reason="E2E_DATA names no recorded runs")
WIRE_OF = {format: wire for wire, format in FORMATS.items()}


@pytest.fixture(scope="module")
def turns():
    found = read_turns(Path(os.environ["E2E_DATA"]))
    assert found, "E2E_DATA holds no trajectories"
    return found


async def turnout_tiers(turns, folder):
    """Sends every turn through a real gateway with a default StageRoute, to backends of the turn's wire."""
    tiers = []
    # The recordings have no tool definitions, and signatures that only their provider could check.
    async with (
        ScriptedModel(key=PROVIDER_KEY, strict=False, keep_seen=False) as model,
        running(folder) as gateway,
    ):
        wire = None
        for turn in turns:
            if wire != WIRE_OF[turn.wire]:
                wire = WIRE_OF[turn.wire]
                gateway.apply(backend("big", model, wire), backend("small", model, wire), stage_route())
            reply = await gateway.post(wire, turn.request)
            assert reply.status == 200, (turn.run, len(turn.messages), reply.raw)
            tiers.append(reply.headers["x-turnout-tier"])
        await gateway.idle()
        assert not (await gateway.get("/v1/stats")).json["fallbacks"]
    return tiers


def figures(turns, tiers):
    """Counts the capable turns of each kind, and the changes of tier, each as (count, out of)."""
    pairs = list(zip(turns, tiers, strict=True))

    def capable(chosen):
        return sum(tier == "capable" for turn, tier in pairs if chosen(turn)), sum(map(chosen, turns))

    changes = [before != after for (one, before), (other, after) in pairwise(pairs) if one.run == other.run]
    return {
        "just repeated": capable(lambda turn: turn.just_repeated),
        "repeat in window": capable(lambda turn: turn.repeated),
        "no failure": capable(lambda turn: turn.clean),
        "all turns": capable(lambda turn: True),
        "switches": (sum(changes), len(pairs)),
    }


async def test_every_turn_routes_and_the_signals_beat_switchyards(turns, tmp_path, monkeypatch):
    assert INSTALLED.exists(), "Run: python -m e2e.support.switchyard"
    monkeypatch.setattr(logs, "_quiet", True)
    ours = figures(turns, await turnout_tiers(turns, tmp_path))
    with switchyard(tmp_path) as decide:
        # A session id turns on its default hold of two turns, so it is measured both ways.
        theirs = figures(turns, [decide(turn.wire, turn.request) for turn in turns])
        holding = figures(turns, [decide(turn.wire, turn.request, turn.run) for turn in turns])

    print(f"\n{'':18}{'Turnout':>14}{'Switchyard':>14}{'with its hold':>14}")
    for name in ours:
        print(
            f"{name:18}"
            + "".join("{} of {}".format(*each[name]).rjust(14) for each in (ours, theirs, holding))
        )
    for name in ("just repeated", "repeat in window"):
        escalated, repeats = ours[name]
        assert escalated >= 0.9 * repeats > 0
    assert 2 * ours["no failure"][0] <= min(theirs["no failure"][0], holding["no failure"][0])
