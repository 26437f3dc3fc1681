"""Each provider gets ids and names that it accepts, and the client keeps its own."""

import pytest

from tests.support.manifests import WIRES, backend
from tests.wires.bodies import (
    all_pairs,
    any_client,
    call,
    choice,
    others,
    result,
    tool,
    translated_pairs,
    user,
)
from turnout_scripted import Call, Say


@any_client
async def test_anthropic_sees_its_alphabet_and_the_issuer_its_original(model, gateway, client):
    model.script("kimi", Say(calls=[Call("Bash", id="functions.Bash:0")]))
    running = await gateway(backend("kimi", model, "chat"), backend("claude", model, "messages"))
    chat = running.talk(client, "kimi")

    await chat.say("Go")
    chat.model = "claude"
    await chat.results("ok")
    chat.model = "kimi"
    await chat.say("Again")

    assert not model.refused
    assert model.seen[1].calls[0].id.startswith("functions_Bash_0")
    assert model.seen[2].calls[0].id == "functions.Bash:0"


@all_pairs
async def test_long_ids_are_shortened_alike_every_time_and_stay_apart(sent, client, server):
    history = [user("Go")]
    for ending in "ab":
        history += call(client, "x" * 70 + ending), result(client, ending, "x" * 70 + ending)

    first, second = await sent(client, server, history), await sent(client, server, history)

    assert [got.result for got in first.calls] == ["a", "b"]
    assert first.raw == second.raw


@translated_pairs
async def test_an_id_that_a_history_repeats_is_made_unique(sent, client, server):
    history = [user("Go"), call(client), result(client, "one"), call(client), result(client, "two")]

    assert [got.result for got in (await sent(client, server, history)).calls] == ["one", "two"]


@pytest.mark.parametrize("server", others("messages"))
@pytest.mark.parametrize("stream", [True, False])
async def test_a_long_name_is_aliased_and_comes_back_whole(model, talk, server, stream):
    names = ["mcp__" + "x" * 84 + ending for ending in "ab"]
    model.script("small", lambda seen: Say(calls=[Call(seen.tool_names[1])]))
    chat = await talk("messages", server, tools=names, stream=stream)

    answer = await chat.say("Go", tool_choice=choice("messages", names[1]))
    await chat.results("ok")

    assert answer.calls[0][1] == names[1]
    assert model.seen[1].calls[0].name == model.seen[1].tool_names[1]


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire != "messages"])
async def test_a_name_that_is_too_long_is_not_taken_for_overflow(post, wire):
    answer = await post(wire, wire, tools=[tool(wire, "x" * 90)])

    assert (answer.status, answer.json["error"]["code"]) == (400, "string_above_max_length")
