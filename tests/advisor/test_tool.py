"""What the executor is offered under `tool_call`, and what becomes of its calls."""

import re

import pytest

from tests.advisor.rig import (
    ASK,
    END_STOPS,
    SUMMARY_REQUEST,
    TOOL_STOPS,
    WORK,
    always,
    assert_each_extends_the_last,
    each_identity,
    each_mode,
    each_pair,
    each_wire,
    results,
    tool,
)
from tests.support.manifests import ref
from tests.support.talk import SHELL
from turnout_gateway.routing.advisor import prompts
from turnout_scripted import Call, Quirks, Say, Tokens

MIXED = Say("Both.", think="Hm.", calls=[Call("Bash", {"command": "rm -rf build"}), Call("advisor")])
PROVIDER_ADVISOR = {"type": "advisor_20260301", "name": "advisor", "model": "claude-opus"}
CLOSED = SHELL | {"additionalProperties": False}
BASH = {"name": "Bash", "input_schema": SHELL}


@each_pair
async def test_the_tool_follows_the_clients_and_the_steering_leads_its_instructions(
    model, start, wire, server
):
    client = await start(tool(), wire, server, system="Be brief.")
    await client.say("Fix it")

    [seen] = model.seen
    assert seen.tool_names == ["Bash", "advisor"]
    assert seen.tools[1].schema == {"type": "object", "properties": {}, "additionalProperties": False}
    assert seen.system.startswith("You have a tool named `advisor`")
    assert seen.system.endswith("Be brief.")
    assert seen.last_user_text.split() == f"Fix it {prompts.LENGTH_HINT}".split()
    assert "advisor" not in client.received


@each_wire
async def test_a_client_with_no_tools_gets_advice_too(model, start, wire):
    model.script("small", ASK, Say("42"))
    model.script("big", Say("Multiply."))
    client = await start(tool(), wire, tools=())
    assert (await client.say("6 times 7?")).text == "42"
    assert results(model) == ["Multiply."]


async def test_without_steering_only_the_tool_is_added(model, start):
    await (await start(tool(injectSteering=False))).say("Fix it")
    assert (model.seen[0].tool_names, model.seen[0].text) == (["Bash", "advisor"], "Fix it")


async def test_the_steering_names_a_renamed_tool(model, start):
    model.script("small", Say(calls=[Call("mentor")]))
    model.script("big", Say("Look closer."))
    await (await start(tool(toolName="mentor"))).say("Fix it")
    assert "`mentor`" in model.seen[0].system
    assert "`advisor`" not in model.seen[0].system
    assert results(model) == ["Look closer."]


async def test_the_routes_own_texts_may_name_the_tool_and_hold_other_braces(model, start):
    route = tool(toolName="mentor", steering="Call {tool} with {}.", description="{tool} knows {best}.")
    await (await start(route)).say("Fix it")
    assert model.seen[0].system == "Call mentor with {}."
    assert model.seen[0].tools[1].description == "mentor knows {best}."


@pytest.mark.parametrize(
    ("advisor", "system", "limit", "temperature"),
    [
        ({}, prompts.ADVISOR, 2048, None),
        ({"systemPrompt": "Be wise.", "maxTokens": 99, "temperature": 0}, "Be wise.", 99, 0),
    ],
    ids=["defaults", "set"],
)
async def test_a_consult_is_one_plain_question(model, start, advisor, system, limit, temperature):
    model.script("small", ASK)
    await (await start(tool({"advisor": ref("big", **advisor)}), "messages", system="Be brief.")).say(
        "Fix it"
    )
    [asked] = model.seen_by("big")
    assert (asked.system, asked.output_limit, asked.body.get("temperature")) == (system, limit, temperature)
    assert (asked.tools, asked.stream, len(asked.turns)) == ([], False, 1)
    assert all(text in asked.last_user_text for text in ("Be brief.", "Fix it", "Bash", "80 words"))


@each_pair
async def test_a_mixed_pass_runs_nothing_until_the_executor_has_read_the_advice(model, start, wire, server):
    model.script("small", MIXED, WORK, Say("Done."))
    model.script("big", Say("Keep the build."))
    client = await start(tool(), wire, server)

    answer = await client.say("Fix it")
    assert [call[2] for call in answer.calls] == [{"command": "pytest"}]
    assert not re.search(r'"rm[ "]', client.received)  # Two bare letters also turn up in random signatures.
    client.assert_one_reply()
    await client.results("1 passed")

    assert "rm -rf build" in model.seen_by("big")[0].text
    assert results(model) == ["Keep the build." + prompts.CALLS_NOT_RUN, "1 passed"]
    assert_each_extends_the_last(model)


async def test_several_calls_in_one_pass_share_one_consult(model, start):
    model.script("small", Say(calls=[Call("advisor"), Call("advisor", {"question": "Why?"})]))
    model.script("big", Say("Look closer."))
    await (await start(tool())).say("Fix it")
    assert (results(model), len(model.seen_by("big"))) == (["Look closer."] * 2, 1)


@each_wire
async def test_a_loose_servers_call_is_found_and_made_valid(model, start, wire):
    loose = Quirks(no_ids=True, no_arguments=True, no_usage=True, finish_reason="stop")
    model.configure("small", quirks=loose)
    model.script("small", Say("Asking.", calls=[Call("advisor")]), WORK, Say("Done."))
    model.script("big", Say("Look closer."))
    client = await start(tool(), wire, "chat")
    await client.say("Fix it")
    await client.results("ok")
    assert results(model) == ["Look closer.", "ok"]
    assert_each_extends_the_last(model)


async def test_max_uses_bounds_each_request(model, start):
    model.script("small", ASK, ASK, ASK, WORK, ASK)
    model.script("big", Say("One."), Say("Two."), Say("Three."))
    client = await start(tool())
    await client.say("Fix it")
    await client.results("ok")
    assert results(model) == ["One.", "Two.", prompts.LIMIT_NOTICE, "ok", "Three."]


@each_identity
async def test_a_spent_session_keeps_its_tool_and_gets_the_limit_notice(model, start, session):
    model.script("small", ASK, WORK, ASK, WORK, ASK)
    model.script("big", Say("One."), Say("Two."))
    client = await start(tool(maxUsesPerSession=2), "messages", session=session)
    await client.say("Fix it")
    await client.results("a")
    await client.results("b")
    assert results(model) == ["One.", "a", "Two.", "b", prompts.LIMIT_NOTICE]
    assert_each_extends_the_last(model)


@each_wire
@each_mode
async def test_an_executor_that_only_ever_asks_is_stopped_after_eight_passes(model, start, wire, stream):
    model.script("small", *[Say(think="Hm.", calls=[Call("advisor")])] * 8, Say("Done."))
    client = await start(tool(), wire, stream=stream)

    answer = await client.say("Fix it")
    assert (answer.text, answer.calls, answer.stop) == (prompts.GAVE_UP, [], END_STOPS[wire])
    assert "advisor" not in client.received
    if stream:
        client.assert_one_reply()
    purposes = (await client.stats())["backends"]["small"]["by_purpose"]
    assert {purpose: count["calls"] for purpose, count in purposes.items()} == {"internal": 7, "answer": 1}
    assert len(model.seen_by("big")) == 2

    await client.say("Go on")
    assert_each_extends_the_last(model)


@each_pair
async def test_the_eighth_pass_keeps_the_clients_own_calls(model, start, wire, server):
    model.script("small", *[ASK] * 7, MIXED, Say("Done."))
    client = await start(tool(), wire, server)
    answer = await client.say("Fix it")
    assert (answer.text, [call[1] for call in answer.calls], answer.stop) == (
        "Both.",
        ["Bash"],
        TOOL_STOPS[wire],
    )
    client.assert_one_reply()
    await client.results("ok")
    assert_each_extends_the_last(model)


@pytest.mark.parametrize(("wire", "stop"), [("chat", "length"), ("messages", "max_tokens")])
async def test_a_call_cut_off_by_the_token_limit_is_dropped_and_the_limit_reported(model, start, wire, stop):
    model.script("small", Say("Asking.", calls=[Call("advisor")], stop="length"))
    answer = await (await start(tool(), wire)).say("Fix it")
    assert (answer.text, answer.calls, answer.stop, len(model.seen)) == ("Asking.", [], stop, 1)


@pytest.mark.parametrize(
    ("wire", "choice"),
    [
        ("chat", "none"),
        ("chat", "required"),
        ("chat", {"type": "function", "function": {"name": "Bash"}}),
        ("messages", {"type": "any"}),
        ("messages", {"type": "tool", "name": "Bash"}),
        ("responses", {"type": "function", "name": "Bash"}),
    ],
)
async def test_a_forced_choice_holds_on_every_pass(model, start, wire, choice):
    model.script("small", ASK, WORK)
    await (await start(tool(), wire)).say("Fix it", tool_choice=choice)
    assert [seen.body["tool_choice"] for seen in model.seen_by("small")] == [choice] * 2


@pytest.mark.parametrize("server", ["messages", "chat"])
@pytest.mark.parametrize("name", ["advisor", "mentor"])
async def test_a_choice_that_forces_the_advisor_forces_it_once(model, start, server, name):
    model.script("small", Say(calls=[Call(name)]), Say("Done."))
    client = await start(tool(toolName=name), "messages", server)
    choice = {"type": "tool", "name": "advisor"}
    assert (await client.say("Fix it", tools=[BASH, PROVIDER_ADVISOR], tool_choice=choice)).text == "Done."
    first, second = model.seen_by("small")
    assert name in str(first.body["tool_choice"])
    assert name not in str(second.body.get("tool_choice"))


@each_pair
async def test_a_clients_own_tool_with_our_name_stays_the_clients(model, start, wire, server):
    model.script("small", Say(calls=[Call("advisor_2")]), Say(calls=[Call("advisor", {"command": "x"})]))
    client = await start(tool(), wire, server, tools=("advisor",))
    assert [call[1:] for call in (await client.say("Fix it")).calls] == [("advisor", {"command": "x"})]
    assert model.seen[0].tool_names == ["advisor", "advisor_2"]
    assert "`advisor_2`" in model.seen[0].system
    assert len(model.seen_by("big")) == 1


@pytest.mark.parametrize("server", ["messages", "chat"])
@pytest.mark.parametrize(("declared", "consults"), [({"max_uses": 1}, 1), ({"max_uses": 5}, 2), ({}, 2)])
async def test_a_declared_server_tool_is_replaced_under_the_lower_limit(
    model, start, server, declared, consults
):
    model.script("small", ASK, ASK, ASK)
    client = await start(tool(), "messages", server)
    await client.say("Fix it", tools=[PROVIDER_ADVISOR | declared, BASH])
    assert model.seen[0].tool_names == ["Bash", "advisor"]
    assert b"advisor_20260301" not in model.seen[0].raw
    assert len(model.seen_by("big")) == consults


@pytest.mark.parametrize(
    ("wire", "demand"),
    [
        ("chat", {"response_format": {"type": "json_object"}}),
        ("messages", {"output_config": {"format": {"type": "json_schema", "schema": CLOSED}}}),
        ("responses", {"text": {"format": {"type": "json_object"}}}),
    ],
)
async def test_structured_output_is_the_last_pass_alone(model, start, wire, demand):
    model.script("small", Say("Let me ask.", calls=[Call("advisor")]), Say('{"command": "ls"}'))
    client = await start(tool(), wire)
    for expected in ('{"command": "ls"}', "OK"):
        client.history.append({"role": "user", "content": "Answer in JSON"})
        assert (await client.send(**demand)).text == expected
    assert_each_extends_the_last(model)


@each_pair
async def test_the_client_gets_the_last_passs_usage_and_the_books_get_every_call(model, start, wire, server):
    asking = Say("Asking.", calls=[Call("advisor")], usage=Tokens(input=100, output=10))
    model.script("small", asking, Say("Done.", usage=Tokens(input=200, output=20)))
    model.script("big", Say("Go.", usage=Tokens(input=400, output=40)))
    client = await start(tool(), wire, server)

    answer = await client.say("Fix it")

    assert (answer.prompt_tokens, answer.output_tokens) == (200, 20)
    stats = await client.stats()
    counted = {
        purpose: (count["tokens"]["input"], count["tokens"]["output"])
        for backend in stats["backends"].values()
        for purpose, count in backend["by_purpose"].items()
    }
    assert counted == {"internal": (100, 10), "answer": (200, 20), "advisor": (400, 40)}
    assert stats["advisor_tool"]["consults"] == 1


async def test_a_summary_request_keeps_the_tool_and_the_advice_but_buys_no_more(model, start):
    model.script("small", ASK, Say("Done."), ASK, Say("Summary."))
    model.script("big", always(Say("Look closer.")))
    client = await start(tool(), "messages")
    await client.say("Fix it")
    assert (await client.say(SUMMARY_REQUEST)).text == "Summary."
    assert results(model) == ["Look closer.", prompts.LIMIT_NOTICE]
    assert_each_extends_the_last(model)


async def test_housekeeping_that_offers_no_tools_is_offered_none(model, start):
    await (await start(tool(), "responses", tools=())).say(SUMMARY_REQUEST)
    assert (model.seen[0].tools, model.seen[0].text) == ([], SUMMARY_REQUEST)


@each_wire
async def test_a_summary_request_that_withdraws_the_tools_is_not_refused_for_its_reasoning(
    model, start, wire
):
    model.script(
        "small",
        Say(think="Hm.", calls=ASK.calls),
        Say(think="So.", calls=WORK.calls),
        Say("Done.", think="Yes."),
    )
    model.script("big", Say("Look closer."))
    client = await start(tool(), wire, "messages")
    await client.say("Fix it")
    await client.results("ok")
    client.tools = ()
    await client.say(SUMMARY_REQUEST)
    assert (results(model), model.refused) == (["Look closer.", "ok"], [])


async def test_several_choices_are_refused_with_the_reason(model, start):
    with pytest.raises(Exception, match="`n` above 1"):
        await (await start(tool())).say("Fix it", n=2)
    assert not model.seen
