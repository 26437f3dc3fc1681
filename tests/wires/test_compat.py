"""Each `compat` field, on requests of the backend's own wire and on translated ones."""

import pytest

from tests.wires import bodies
from tests.wires.bodies import all_pairs, any_client, call, effort, effort_of, format_of, limit, result, user
from turnout_scripted import Call, Say


def compat(**fields):
    return {"compat": fields}


@any_client
async def test_the_output_limit_goes_under_the_name_that_is_set(model, sent, client):
    model.configure("small", refuses_max_tokens=True)

    seen = await sent(
        client, "chat", spec=compat(maxTokensField="max_completion_tokens"), **limit(client, 99)
    )

    assert seen.body["max_completion_tokens"] == 99


@pytest.mark.parametrize(
    ("name", "field"),
    [("gpt-5.5", "max_completion_tokens"), ("o3", "max_completion_tokens"), ("gpt-oss-120b", "max_tokens")],
)
async def test_the_models_name_picks_the_output_limits_name_by_default(sent, name, field):
    assert (await sent("messages", "chat", spec={"model": name})).body[field] == 4096


@all_pairs
async def test_an_output_allowance_that_alone_would_overflow_is_clamped(model, sent, client, server):
    model.configure("small", context_window=8192, output_counts=True)

    seen = await sent(client, server, spec={"maxOutputTokens": 4000}, **limit(client, 32000))

    assert seen.output_limit == 4000


async def test_a_clamped_limit_takes_the_thinking_budget_with_it(sent):
    thinking = {"type": "enabled", "budget_tokens": 31999}

    seen = await sent(
        "messages", "messages", spec={"maxOutputTokens": 8000}, max_tokens=32000, thinking=thinking
    )

    assert seen.body["thinking"]["budget_tokens"] == 4000


@any_client
@pytest.mark.parametrize(
    ("setting", "fields"), [("auto", ["reasoning_content"]), ("reasoning", ["reasoning"]), ("none", [])]
)
async def test_reasoning_goes_back_in_the_field_that_is_set(model, talk, client, setting, fields):
    model.script("small", Say(think="Hm.", calls=[Call("Bash")]))
    chat = await talk(client, "chat", compat(reasoningField=setting))

    await chat.say("Go")
    await chat.results("ok")

    turn = model.seen[-1].body["messages"][1]
    assert [name for name, value in turn.items() if value == "Hm."] == fields


@any_client
async def test_another_models_call_gets_filler_where_reasoning_is_required(model, sent, client):
    model.configure("small", requires_reasoning=True)

    seen = await sent(
        client, "chat", [user("Go"), call(client), result(client)], spec=compat(reasoningRequired=True)
    )

    assert seen.turns[1].reasoning == ["Continuing the task."]


@all_pairs
async def test_an_effort_moves_to_the_nearest_that_is_listed(sent, client, server):
    async def got(level, efforts):
        return effort_of(await sent(client, server, spec=compat(efforts=efforts), **effort(client, level)))

    assert await got("xhigh", ["low", "high"]) == "high"
    assert await got("xhigh", ["high", "xhigh"]) == "xhigh"
    assert await got("high", []) is None


@any_client
@pytest.mark.parametrize(
    ("setting", "kind"), [("adaptive", "adaptive"), ("budget", "enabled"), ("none", None)]
)
async def test_thinking_is_asked_for_as_the_backend_wants(sent, client, setting, kind):
    own = {"type": "adaptive"} if setting == "budget" else {"type": "enabled", "budget_tokens": 1024}
    asked = effort(client, "high") | ({"thinking": own} if client == "messages" else {})

    seen = await sent(client, "messages", spec=compat(thinking=setting), **asked)

    assert seen.body.get("thinking", {}).get("type") == kind


async def test_without_thinking_the_edit_that_clears_it_goes_too(sent):
    asked = {
        "thinking": {"type": "adaptive"},
        "context_management": {"edits": [{"type": "clear_thinking_1"}]},
    }

    seen = await sent("messages", "messages", spec=compat(thinking="none"), **asked)

    assert not asked.keys() & seen.body.keys()


@all_pairs
async def test_sampling_settings_can_be_dropped(model, sent, client, server):
    model.configure("small", refuses_sampling=True)

    seen = await sent(client, server, spec=compat(sampling=False), temperature=0.5, top_p=0.9)

    assert not {"temperature", "top_p"} & seen.body.keys()


@all_pairs
@pytest.mark.parametrize(("field", "words"), [("images", "An image"), ("documents", "A document")])
async def test_a_text_only_model_is_told_what_was_left_out(model, sent, client, server, field, words):
    model.configure("small", text_only=True)
    part = getattr(bodies, field[:-1])(client)
    history = [user([part]), call(client), result(client, "ok" if client == "chat" else [part])]

    seen = await sent(client, server, history, spec=compat(**{field: False}))

    assert seen.text.count(f"[{words} was left out") == (1 if client == "chat" else 2)


@all_pairs
@pytest.mark.parametrize("support", ["json_object", "none"])
async def test_a_weaker_json_mode_gets_the_schema_in_words(sent, client, server, support):
    asked = bodies.json_output(client, {"type": "object", "properties": {"city": {"type": "string"}}})

    seen = await sent(client, server, spec=compat(structuredOutput=support), **asked)

    assert '"city"' in seen.system
    assert format_of(seen) == ({} if support == "none" or server == "messages" else {"type": "json_object"})


@all_pairs
async def test_a_later_system_message_becomes_user_text_in_its_place(model, sent, client, server):
    model.configure("small", late_system=False)
    history = [user("Go"), call(client), result(client), {"role": "system", "content": "Mind the time."}]

    seen = await sent(client, server, history, spec=compat(laterSystemMessages=client != server))

    assert (seen.system, seen.last_user_text) == ("", "Mind the time.")


@all_pairs
async def test_ids_are_shortened_to_the_length_that_is_set(sent, client, server):
    history = [user("Go"), call(client, "c" * 30), result(client, "ok", "c" * 30)]

    [got] = (await sent(client, server, history, spec=compat(maxToolIdLength=20))).calls

    assert (len(got.id), got.result) == (20, "ok")


@all_pairs
async def test_at_nine_every_id_has_mistrals_form_and_its_own_are_kept(sent, client, server):
    ids = ["toolu_01A", "call_0", "fn.Bash:1", "c" * 30, "D681PevKs"]
    history = [user("Go"), *(m for each in ids for m in (call(client, each), result(client, each, each)))]

    calls = (await sent(client, server, history, spec=compat(maxToolIdLength=9))).calls

    assert [each.result for each in calls] == ids
    assert all(len(each.id) == 9 and each.id.isalnum() for each in calls)
    assert calls[-1].id == ids[-1]


@all_pairs
async def test_extra_body_fills_only_what_the_request_lacks(model, sent, client, server):
    model.configure("small", extra_fields=["route"])

    seen = await sent(client, server, spec={"extraBody": {"route": "cheap", "temperature": 1}}, temperature=0)

    assert (seen.body["route"], seen.body["temperature"]) == ("cheap", 0)
