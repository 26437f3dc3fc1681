"""Gemini and OpenRouter sign tool turns in fields of their own, and want them back."""

import json

import pytest

from tests.support.manifests import advisor_route, backend, stage_route
from tests.wires.bodies import any_client, call, others, result, streamed_or_not, user
from turnout_scripted import Call, Fail, Say, ScriptedModel

GEMINI = "gemini-3-pro"
WAIVER = "skip_thought_signature_validator"
TURN = Say("On it", think="Let me see.", calls=[Call("Bash"), Call("Bash")])
FAILURE = "FAILED test_a.py::test_a - AssertionError\n1 failed in 0.1s"
signing_clients = pytest.mark.parametrize("client", others("chat"))


def gemini(name, model):
    model.configure(GEMINI, signs_in="extra_content")
    document = backend(name, model)
    document["spec"]["model"] = GEMINI
    return document


def tool_turns(seen):
    return [message for message in seen.body["messages"] if "tool_calls" in message]


def signatures(seen):
    firsts = [turn["tool_calls"][0] for turn in tool_turns(seen)]
    return [first.get("extra_content", {}).get("google", {}).get("thought_signature") for first in firsts]


@signing_clients
@streamed_or_not
async def test_gemini_gets_its_own_signature_back_on_the_first_call(model, gateway, client, stream):
    model.script(GEMINI, TURN, TURN)
    chat = (await gateway(gemini("small", model))).talk(client, "small", stream=stream)

    answer = await chat.say("Go")
    await chat.results("a", "b")
    await chat.results("c", "d")

    assert (answer.text, answer.thinking, model.refused) == ("On it", "Let me see.", [])
    assert len(set(signatures(model.seen[-1])) - {WAIVER}) == 2
    assert not any("extra_content" in turn["tool_calls"][1] for turn in tool_turns(model.seen[-1]))


@any_client
async def test_gemini_takes_over_from_another_tier_and_hands_back(model, gateway, client):
    model.default = lambda seen: Say(calls=[Call("Bash", {"command": "pytest"})])
    async with ScriptedModel(default=model.default) as google:
        tiers = backend("small", model), gemini("big", google)
        chat = (await gateway(*tiers, stage_route(recentTurnWindow=1))).talk(client, "coder")

        await chat.say("Fix it")
        for output in (FAILURE, FAILURE, FAILURE, "1 passed in 0.1s"):
            await chat.results(output)

    assert not model.refused + google.refused
    assert signatures(google.seen[0]) == [WAIVER, WAIVER]
    assert signatures(model.seen[-1]) == [None] * 4


@any_client
async def test_a_hidden_consult_keeps_its_signature(model, gateway, client):
    model.script(GEMINI, Say(calls=[Call("advisor")]), TURN)
    running = await gateway(gemini("small", model), backend("big", model), advisor_route())
    chat = running.talk(client, "advised")

    await chat.say("Go")
    await chat.results("a", "b")

    assert not model.refused
    assert len(set(signatures(model.seen[-1])) - {WAIVER}) == 2


@pytest.mark.parametrize(("name", "retried"), [(GEMINI, WAIVER), ("strict", None)])
async def test_a_chat_clients_refused_signature_costs_one_retry(model, sent, name, retried):
    turn = call("chat")
    turn["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": "theirs"}}
    refusal = "Corrupted thought signature." if name == GEMINI else "Unknown field: extra_content"
    model.script(name, Fail(400, refusal))

    await sent("chat", "chat", [user("Go"), turn, result("chat")], spec={"model": name})

    assert list(map(signatures, model.seen)) == [["theirs"], [retried]]


@signing_clients
@streamed_or_not
async def test_openrouter_gets_its_details_back_as_whole_blocks(model, talk, client, stream):
    model.configure("small", signs_in="reasoning_details", reasoning_field="reasoning")
    model.script("small", TURN)
    chat = await talk(client, "chat", stream=stream)

    await chat.say("Go")
    await chat.results("a", "b")

    [turn] = tool_turns(model.seen[-1])
    assert not model.refused
    assert [detail["text"] for detail in turn["reasoning_details"]] == [turn["reasoning"]] == ["Let me see."]


@signing_clients
async def test_details_that_follow_the_calls_come_back_too(model, talk, client):
    details = [{"type": "reasoning.encrypted", "data": data, "index": 0} for data in "ab"]
    deltas = [call("chat"), *({"reasoning_details": [detail]} for detail in details)]
    chunks = [json.dumps({"choices": [{"delta": delta}]}) for delta in deltas]
    stream = "".join(f"data: {data}\n\n" for data in [*chunks, "[DONE]"])
    model.script("small", Fail(200, body=stream, headers={"Content-Type": "text/event-stream"}))
    chat = await talk(client, "chat")

    await chat.say("Go")
    await chat.results("ok")

    assert tool_turns(model.seen[-1])[0]["reasoning_details"] == details


async def test_details_that_the_provider_behind_openrouter_refuses_cost_one_retry(model, talk):
    error = {"message": "Provider returned error", "metadata": {"raw": "Corrupted thought signature."}}
    model.configure("small", signs_in="reasoning_details")
    model.script("small", TURN, Fail(400, body=json.dumps({"error": error})))
    chat = await talk("messages", "chat")
    await chat.say("Go")

    assert (await chat.results("a", "b")).text == "OK"
    assert ["reasoning_details" in tool_turns(seen)[0] for seen in model.seen[1:]] == [True, False]
