"""Seeded random sessions: whatever the executor does, its conversation only ever grows."""

import random

import pytest

from tests.advisor.rig import assert_each_extends_the_last, each_pair, gate, tool
from turnout_scripted import Call, Quirks, Say

TEXTS = ["Done.", "Two\n\nparagraphs ", " é😀 ", "DONE", "Done."]
QUIRKS = [Quirks(), Quirks(), Quirks(no_ids=True), Quirks(whole_calls=True), Quirks(interleaved_calls=True)]
QUIRKS += [Quirks(never_streams=True), Quirks(no_usage=True, no_arguments=True)]
ROUTES = {
    "tool": tool(maxUsesPerSession=4),
    "gate": gate(maxReviews=6, stallTurns=3),
    "pattern": gate(maxReviews=2, budgetScope="task", trigger="pattern", pattern="(?i)done"),
}


@each_pair
@pytest.mark.parametrize("route", ROUTES)
async def test_each_request_extends_the_last_and_nothing_hidden_shows(model, start, wire, server, route):
    dice = random.Random(f"{wire}{server}{route}")

    def executor(seen):
        names = dice.choices(seen.tool_names, k=dice.choice([0, 0, 1, 1, 2, 3]))
        call_id = dice.choice([None, None, "call_0"])
        calls = [Call(name, {"command": "ls"} if name == "Bash" else {}, id=call_id) for name in names]
        text = dice.choice(TEXTS + ["", "", "\n"] * bool(calls))
        return Say(text, think=dice.choice([None, "Hm."]), calls=calls, quirks=dice.choice(QUIRKS))

    model.script("small", executor)
    model.script("big", lambda seen: Say(dice.choice(["APPROVE", "REDO: marmalade", "REDO: marmalade"])))
    client = await start(ROUTES[route], wire, server, session=dice.choice(["s1", None]))
    for turn in range(10):
        client.stream = dice.random() < 0.7
        if client.last and client.last.calls:
            await client.results(*["ok"] * len(client.last.calls))
        else:
            await client.say(f"Task {turn}")
        assert not any(word in client.received for word in ("advisor", "marmalade"))
        if client.stream:
            client.assert_one_reply()
    assert_each_extends_the_last(model)
