"""A translated conversation keeps its prompt cache."""

from itertools import pairwise

import pytest

from tests.support.manifests import advisor_route, backend
from tests.support.running import request_body
from tests.wires.bodies import others, tool, translated_pairs, user
from turnout_scripted import Call, Say

MARKER = {"cache_control": {"type": "ephemeral"}}


@translated_pairs
@pytest.mark.parametrize("calls", [1, 25], ids=["short turns", "turns beyond the lookback"])
async def test_each_request_reads_all_of_the_one_before_from_the_cache(model, talk, client, server, calls):
    model.script("small", lambda seen: Say("Next", think="Hm.", calls=[Call("Bash")] * calls))
    chat = await talk(client, server, system="Be brief.", stream=False)

    await chat.say("Go")
    for _ in range(3):
        await chat.results(*["ok"] * calls)

    assert not model.refused
    for before, after in pairwise(model.seen):
        assert after.reported.cached == before.reported.prompt > 0


@pytest.mark.parametrize("client", others("messages"))
async def test_a_new_conversation_reads_the_tools_and_instructions_from_the_cache(model, talk, client):
    for task in ("One task", "Another task"):
        await (await talk(client, "messages", system="Be brief. " * 100)).say(task)

    assert model.seen[1].reported.cached > 250


async def test_a_marker_in_extra_body_is_at_most_the_fourth(sent):
    history = [{"role": "system", "content": "Be brief."}]
    history += [user("Hi"), {"role": "assistant", "content": "Hello"}] * 5 + [user("Bye")]

    seen = await sent("chat", "messages", history, spec={"extraBody": MARKER}, tools=[tool("chat")])

    assert len(seen.breakpoints) == 4


async def test_nothing_that_a_route_adds_brings_a_fifth_breakpoint(model, gateway):
    model.script("small", Say(calls=[Call("advisor")]))
    running = await gateway(backend("small", model, "messages"), backend("big", model), advisor_route())
    marked = {"type": "text", "text": "Marked", **MARKER}
    fields = {"system": [marked], "tools": [tool("messages") | MARKER], "messages": [user([marked, marked])]}

    await running.post("messages", request_body("messages", "advised", **fields))

    assert [(len(seen.breakpoints), seen.refusal) for seen in model.seen_by("small")] == [(4, None)] * 2
