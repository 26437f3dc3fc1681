"""What reaches the client while the executor or the advisor is still at work."""

import asyncio

import pytest

from tests.advisor.rig import (
    ASK,
    WORK,
    assert_each_extends_the_last,
    each_pair,
    each_wire,
    gate,
    results,
    tool,
)
from turnout_scripted import Call, Cut, Fail, Pause, Say, Stall

BEATS = {"chat": '"delta":{}', "messages": "event: ping", "responses": "event: response.in_progress"}
FIRST_CALL = {"chat": "tool_calls", "messages": "tool_use", "responses": "function_call"}
IMPATIENT = {"keep_alive_seconds": 0.01}
SEARCHES = {
    "messages": lambda n: [
        {"type": "server_tool_use", "id": f"srvtoolu_{n}", "name": "web_search", "input": {"query": "calc"}},
        {"type": "web_search_tool_result", "tool_use_id": f"srvtoolu_{n}", "content": []},
    ],
    "responses": lambda n: [
        {"type": "mcp_list_tools", "id": f"mcpl_{n}", "server_label": "docs", "tools": []},
        {"type": "web_search_call", "id": f"ws_{n}", "status": "completed", "action": {"type": "search"}},
    ],
}


async def so_far(client, release, text, times=1):
    """What the client has once it has `text`, while a model waits for `release`; and then the answer."""
    asking = asyncio.create_task(client.say("Fix it"))
    try:
        await client.hears(text, times)
        early = client.received
    finally:
        release.set()
        answer = await asking
    client.assert_one_reply()
    return early, answer


async def while_kept_waiting(client, release):
    return await so_far(client, release, BEATS[client.wire], times=4)


@each_pair
@pytest.mark.parametrize("route", [tool(), gate(minToolResults=1)], ids=["tool", "gate-not-armed"])
async def test_text_flows_as_it_is_produced(model, start, wire, server, route):
    release = asyncio.Event()
    model.script("small", Say("Early late", think="Pondering", fault=Pause("Early", release)))
    early, answer = await so_far(await start(route, wire, server), release, "Early")
    assert ("Pondering" in early, "late" in early, answer.text) == (True, False, "Early late")


@each_wire
@pytest.mark.parametrize("route", [tool(), gate()], ids=["after-advice", "after-the-last-redo"])
async def test_a_later_pass_flows_too(model, start, wire, route):
    release = asyncio.Event()
    first = ASK if "toolCall" in route["spec"] else Say("Done.")
    model.script("small", first, Say("Early late", fault=Pause("Early", release)))
    model.script("big", Say("REDO: look again"))
    _, answer = await so_far(await start(route, wire), release, "Early")
    assert answer.text == "Early late"


async def test_a_spent_gate_holds_nothing(model, start):
    release = asyncio.Event()
    model.script("small", Say("Done."), Say("Early late", fault=Pause("Early", release)))
    model.script("big", Say("APPROVE"))
    client = await start(gate())
    await client.say("Hello")
    assert (await so_far(client, release, "Early"))[1].text == "Early late"


@each_pair
async def test_the_gate_lets_go_when_the_first_call_starts(model, start, wire, server):
    release = asyncio.Event()
    model.script("small", Say("Testing.", calls=WORK.calls, fault=Pause(FIRST_CALL[server], release)))
    early, answer = await so_far(await start(gate(), wire, server), release, FIRST_CALL[wire])
    assert ("Testing." in early, "pytest" in early, len(answer.calls)) == (True, False, 1)


@each_wire
@pytest.mark.parametrize(
    ("route", "shows_text"),
    [(tool(), True), (gate(trigger="pattern", pattern="DONE"), False)],
    ids=["tool", "pattern"],
)
async def test_a_call_that_may_yet_be_dropped_waits_for_its_pass_to_end(
    model, start, wire, route, shows_text
):
    release = asyncio.Event()
    model.script("small", Say("Testing.", calls=WORK.calls, fault=Pause(-1, release)))
    early, answer = await while_kept_waiting(await start(route, wire, settings=IMPATIENT), release)
    assert ("Testing." in early, FIRST_CALL[wire] in early, len(answer.calls)) == (shows_text, False, 1)


@each_pair
async def test_a_long_review_is_kept_alive_and_then_approved(model, start, wire, server):
    release = asyncio.Event()
    model.script("small", Say("Finished.", think="Sure.", extra={"x_provider": "kept"}))
    model.script("big", Stall(release, Say("APPROVE")))
    client = await start(gate(), wire, server, settings=IMPATIENT)

    early, answer = await while_kept_waiting(client, release)

    assert ("Finished" in early, "Sure" in early) == (False, False)
    assert (answer.text, answer.thinking) == ("Finished.", "Sure.")
    assert getattr(answer.raw, "x_provider", None) == ("kept" if wire == server else None)
    await client.say("Thanks")
    assert_each_extends_the_last(model)


@each_pair
async def test_a_long_review_is_kept_alive_and_then_redone(model, start, wire, server):
    release = asyncio.Event()
    redone = Say("Testing.", think="Fine.", calls=[*WORK.calls] * 2)
    model.script("small", Say("Finished.", think="Sure."), redone)
    model.script("big", Stall(release, Say("REDO: run the tests")))
    client = await start(gate(), wire, server, settings=IMPATIENT)

    _, answer = await while_kept_waiting(client, release)

    assert (answer.text, answer.thinking, len(answer.calls)) == ("Testing.", "Fine.", 2)
    assert not any(hidden in client.received for hidden in ("Finished", "Sure", "run the tests"))
    assert answer.prompt_tokens == model.seen[-1].prompt_tokens
    await client.results("a", "b")
    assert_each_extends_the_last(model)


@each_pair
async def test_a_long_consult_is_kept_alive_between_two_passes(model, start, wire, server):
    release = asyncio.Event()
    model.script("small", Say("Asking.", think="Hm.", calls=ASK.calls), Say("Done.", think="Right."))
    model.script("big", Stall(release, Say("Look closer.")))
    client = await start(tool(), wire, server, settings=IMPATIENT)
    early, answer = await while_kept_waiting(client, release)
    assert ("Asking." in early, "".join(answer.text.split())) == (True, "Asking.Done.")
    assert "advisor" not in client.received
    await client.say("Thanks")
    assert_each_extends_the_last(model)


@each_wire
async def test_a_stream_that_opened_before_the_executor_answered_is_still_one_reply(model, start, wire):
    release = asyncio.Event()
    model.script("small", Stall(release, Say("Finished.", think="Sure.")))
    model.script("big", Say("APPROVE"))
    client = await start(gate(), wire, settings=IMPATIENT | {"first_keep_alive_seconds": 0.01})
    assert (await while_kept_waiting(client, release))[1].text == "Finished."
    await client.say("Thanks")
    assert_each_extends_the_last(model)


@pytest.mark.parametrize("wire", SEARCHES)
async def test_a_providers_own_blocks_pass_through_every_pass_and_go_back_once(model, start, wire):
    search = SEARCHES[wire]
    model.script(
        "small",
        Say("One.", think="a", redacted=True, blocks=search(1), calls=[Call("advisor")]),
        Say("Two.", think="b", blocks=search(2), calls=[Call("advisor")]),
        Say("Three.", think="c", blocks=search(3), calls=WORK.calls),
    )
    model.script("big", Say("First."), Say("Second."))
    client = await start(tool(), wire)

    answer = await client.say("Fix it")

    client.assert_one_reply()
    kinds = [block.type for block in (answer.raw.content if wire == "messages" else answer.raw.output)]
    assert (answer.text, [kinds.count(block["type"]) for block in search(0)]) == ("One.Two.Three.", [3, 3])
    await client.results("ok")
    assert results(model) == ["First.", "Second.", "ok"]
    assert_each_extends_the_last(model)


@each_wire
@pytest.mark.parametrize(
    "fault", [Fail(500), Say("Testing.", calls=WORK.calls, fault=Cut(-3))], ids=["500", "cut"]
)
async def test_a_later_pass_that_fails_ends_in_an_error_and_shows_no_call(model, start, wire, fault):
    model.script("small", Say("Asking.", calls=ASK.calls), fault)
    client = await start(tool(), wire)
    with pytest.raises(Exception, match=r"model|broke|response\.completed"):
        await client.say("Fix it")
    last = client.frames[-1]
    assert last.get("error") or last["type"] == "response.failed"
    assert FIRST_CALL[wire] not in client.received
