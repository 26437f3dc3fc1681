"""Reasoning goes back to its issuer, and to no one else."""

import pytest

from tests.support.manifests import PROVIDER_KEY, WIRES, backend, stage_route
from tests.wires.bodies import any_client, streamed_or_not
from turnout_scripted import Call, Fail, Say, ScriptedModel

SIGNING = ("messages", "responses")
FAILURE = "FAILED test_a.py::test_a - AssertionError\n1 failed in 0.1s"


def thinker(name):
    return lambda seen: Say(think=name, calls=[Call("Bash", {"command": "pytest"})])


def thoughts(seen):
    return [thought for turn in seen.turns for thought in turn.reasoning]


async def switch_both_ways(running, client, stream=True):
    """Small, small, big, big, then small again once the failures have left the window."""
    chat = running.talk(client, "coder", stream=stream)
    tiers = [(await chat.say("Fix it")).headers["x-turnout-backend"]]
    for output in (FAILURE, FAILURE, FAILURE, "1 passed in 0.1s"):
        tiers.append((await chat.results(output)).headers["x-turnout-backend"])
    assert tiers == ["small", "small", "big", "big", "small"]


@pytest.mark.parametrize("client", SIGNING)
@pytest.mark.parametrize(("small", "big"), [(a, b) for a in WIRES for b in WIRES if a != b])
@streamed_or_not
async def test_tiers_of_two_wires_each_get_their_own(model, gateway, client, small, big, stream):
    model.script("small", thinker("small"))
    model.script("big", thinker("big"))
    route = stage_route(recentTurnWindow=1)
    running = await gateway(backend("small", model, small), backend("big", model, big), route)

    await switch_both_ways(running, client, stream)

    assert not model.refused
    assert list(map(thoughts, model.seen)) == [[], ["small"], [], ["big"], ["small", "small"]]


@pytest.mark.parametrize("client", SIGNING)
@pytest.mark.parametrize("wire", WIRES)
async def test_two_hosts_of_one_wire_each_get_their_own(model, gateway, client, wire):
    model.default = thinker("small")
    async with ScriptedModel(key=PROVIDER_KEY, default=thinker("big")) as other:
        tiers = backend("small", model, wire), backend("big", other, wire)
        await switch_both_ways(await gateway(*tiers, stage_route(recentTurnWindow=1)), client)

    assert not model.refused + other.refused
    assert (thoughts(model.seen[-1]), thoughts(other.seen[-1])) == (["small", "small"], ["big"])


@pytest.mark.parametrize("wire", SIGNING)
@pytest.mark.parametrize(
    ("key", "expected"), [("another-account", ["big"]), (PROVIDER_KEY, ["small"] * 2 + ["big"])]
)
async def test_on_one_host_the_key_decides_who_the_issuer_is(model, gateway, wire, key, expected):
    model.key = None
    model.script("small", thinker("small"))
    model.script("big", thinker("big"))
    metadata = {"name": "second", "labels": {"turnout.dev/credential": "true"}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": key}}
    big = backend("big", model, wire, auth={"secretRef": {"name": "second", "key": "key"}})
    running = await gateway(secret, backend("small", model, wire), big, stage_route(recentTurnWindow=1))

    await switch_both_ways(running, wire)

    assert thoughts(model.seen_by("big")[-1]) == expected


@pytest.mark.parametrize("big", SIGNING)
async def test_a_chat_clients_reasoning_is_never_passed_off_as_signed(model, gateway, big):
    model.script("small", thinker("small"))
    model.script("big", thinker("big"))
    tiers = backend("small", model, "chat"), backend("big", model, big)

    await switch_both_ways(await gateway(*tiers, stage_route(recentTurnWindow=1)), "chat")

    assert not model.refused
    assert thoughts(model.seen_by("big")[-1]) == []


@any_client
@streamed_or_not
async def test_reasoning_that_deepseek_requires_comes_back_through_any_client(model, talk, client, stream):
    model.configure("small", requires_reasoning=True)
    model.script("small", thinker("Hm."))
    chat = await talk(client, "chat", stream=stream)

    await chat.say("Go")
    await chat.results("ok")

    assert (thoughts(model.seen[-1]), model.refused) == (["Hm."], [])


@pytest.mark.parametrize("client", SIGNING)
@pytest.mark.parametrize("server", SIGNING)
@streamed_or_not
async def test_reasoning_with_no_text_comes_back_too(model, talk, client, server, stream):
    model.script("small", Say(think="", redacted=True, calls=[Call("Bash")]))
    chat = await talk(client, server, stream=stream)

    await chat.say("Go")
    await chat.results("ok")

    assert (thoughts(model.seen[-1]), model.refused) == (["", ""], [])


@pytest.mark.parametrize("client", SIGNING)
async def test_a_changed_prefix_costs_one_retry_and_only_the_older_reasoning(model, talk, client):
    model.script("small", *map(thinker, ["one", "two", "three", "four"]))
    chat = await talk(client, "messages", system="Before")
    await chat.say("Go")

    chat.system = "After"
    for _ in range(3):
        await chat.results("ok")

    assert [thoughts(seen) for seen in model.refused] == [["one"]]
    assert list(map(thoughts, model.seen[2:])) == [[], ["two"], ["two", "three"]]


@pytest.mark.parametrize("wire", SIGNING)
async def test_a_signature_from_before_the_gateway_is_dropped_on_refusal(model, gateway, wire):
    async with ScriptedModel(default=thinker("elsewhere")) as elsewhere:
        running = await gateway(backend("old", elsewhere, wire), backend("small", model, wire))
        chat = running.talk(wire, "old")
        await chat.say("Go")
    chat.model = "small"

    assert (await chat.results("ok")).text == "OK"
    assert list(map(thoughts, model.seen)) == [["elsewhere"], []]


async def test_the_retry_without_reasoning_happens_once(model, talk):
    model.script("small", thinker("one"), lambda seen: Fail(400, "Invalid signature"))
    chat = await talk("messages", "messages")
    await chat.say("Go")

    with pytest.raises(Exception, match="Invalid signature"):
        await chat.results("ok")

    assert len(model.seen) == 3
