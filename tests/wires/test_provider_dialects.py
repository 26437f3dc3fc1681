"""What providers say in words of their own means the same to every client."""

import json

import pytest

from tests.wires.bodies import any_client, call, json_output, others, result, streamed_or_not, user
from turnout_scripted import Fail, Quirks, Say


@pytest.mark.parametrize(
    ("reason", "stop"),
    [
        ("model_length", "max_tokens"),
        ("model_context_window_exceeded", "max_tokens"),
        ("sensitive", "refusal"),
    ],
)
@streamed_or_not
async def test_a_reply_that_was_stopped_does_not_pass_for_a_whole_one(model, talk, reason, stop, stream):
    model.script("small", Say("Half", quirks=Quirks(finish_reason=reason)))

    assert (await (await talk("messages", "chat", stream=stream)).say("Go")).stop == stop


@any_client
@pytest.mark.parametrize("reason", ["network_error", "function_call_filter: MALFORMED_FUNCTION_CALL"])
async def test_a_failed_generation_is_retried_and_is_no_empty_answer(model, talk, client, reason):
    model.script("small", Say(quirks=Quirks(finish_reason=reason)), Say("Done"))

    assert (await (await talk(client, "chat")).say("Go")).text == "Done"


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"completion_tokens": 5, "total_tokens": 140}, (100, 0, 40)),
        ({"completion_tokens": 5, "total_tokens": 0}, (100, 0, 5)),
        ({"completion_tokens": 5, "total_tokens": 105, "cached_tokens": 60}, (40, 60, 5)),
    ],
    ids=["reasoning only in the total", "no real total", "cache hits at the top"],
)
async def test_every_billed_token_is_counted_as_its_own_kind(model, post, usage, counts):
    reply = {"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 100} | usage}
    model.script("small", Fail(200, body=json.dumps(reply)))

    got = (await post("messages", "chat")).json["usage"]

    assert (got["input_tokens"], got["cache_read_input_tokens"], got["output_tokens"]) == counts


@pytest.mark.parametrize(
    "wording",
    [
        "This model's maximum prompt length is 8 but the request contains 9 tokens.",
        "Your request exceeded model token limit: 8 (requested: 9)",
        "invalid params, context window exceeds limit",
        "Prompt exceeds max length",
        "Range of input length should be [1, 8]",
        "Please reduce the length of the messages or completion.",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "prompt too long; exceeded max context length by 1 tokens",
    ],
)
async def test_an_overflow_in_any_wording_makes_claude_code_compact(model, post, wording):
    model.script("small", Fail(400, wording))

    assert (await post("messages", "chat")).json["error"]["message"].startswith("prompt is too long")


@pytest.mark.parametrize(("client", "server"), [("chat", "responses"), ("responses", "chat")])
async def test_broken_arguments_in_the_history_are_translated_as_an_empty_object(sent, client, server):
    broken = call(client)
    (broken["tool_calls"][0]["function"] if client == "chat" else broken)["arguments"] = '{"command": "l'

    [got] = (await sent(client, server, [user("Go"), broken, result(client, "Bad JSON")])).calls

    assert (got.arguments, got.result) == ({}, "Bad JSON")


async def test_plain_reasoning_goes_back_to_a_responses_server_with_ids(model, talk):
    thought = {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Hm."}]}
    model.configure("small", any_signature=True, strict=False)
    model.default = Fail(200, body=json.dumps({"output": [thought, call("responses")]}))
    chat = await talk("messages", "responses", stream=False)

    await chat.say("Go")
    await chat.results("ok")
    await chat.results("ok")

    replayed = [item for item in model.seen[-1].body["input"] if item["type"] == "reasoning"]
    assert replayed == [thought | {"id": "rs_1"}, thought | {"id": "rs_4"}]


@pytest.mark.parametrize("client", others("messages"))
async def test_a_map_that_claude_could_only_leave_empty_is_refused(post, client):
    scores = {"type": "object", "additionalProperties": {"type": "number"}}
    schema = {"type": "object", "properties": {"scores": scores}}

    reply = await post(client, "messages", **json_output(client, schema))

    assert reply.status == 400
    assert "`additionalProperties`" in reply.json["error"]["message"]
