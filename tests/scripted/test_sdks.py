"""The official SDKs accept every reply, and the model accepts what they send back."""

import json

import anthropic
import openai
import pytest
from anthropic.types import RawMessageStreamEvent
from openai.types.chat import ChatCompletionChunk
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from turnout_scripted import Call, ErrorEvent, Fail, Quirks, Say, ScriptedModel, extends

ARGUMENTS = [{"command": "ls é"}, {}]
WORK = Say("Let me look", think="One step first", calls=[Call("sh", given) for given in ARGUMENTS])
SCHEMA = {"type": "object"}
streamed_or_not = pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])


@pytest.fixture
async def gpt(model):
    async with openai.AsyncOpenAI(base_url=model.url, api_key=model.key, max_retries=0) as client:
        yield client


@pytest.fixture
async def claude(model):
    async with anthropic.AsyncAnthropic(base_url=model.origin, api_key=model.key, max_retries=0) as client:
        yield client


def assert_the_second_request_holds_the_work(model):
    first, second = model.seen
    assert extends(first, second)
    assert not extends(second, first)
    assert (second.system, second.tool_names, second.last_user_text) == ("Be brief", ["sh"], "Go")
    assert [turn.role for turn in second.turns] == ["user", "assistant"]
    assert (second.turns[1].text, second.turns[1].reasoning) == (WORK.text, [WORK.think])
    assert [(call.arguments, call.result) for call in second.calls] == [(a, "ran") for a in ARGUMENTS]


@streamed_or_not
async def test_a_tool_conversation_on_chat(model, gpt, streamed):
    model.script("m", WORK, Say("Done"))
    history = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Go"}]
    request = {"model": "m", "messages": history, "tools": [{"type": "function", "function": {"name": "sh"}}]}

    async def ask():
        if not streamed:
            return await gpt.chat.completions.create(**request)
        async with gpt.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
            return await stream.get_final_completion()

    reply = await ask()
    message = reply.choices[0].message
    assert reply.choices[0].finish_reason == "tool_calls"
    assert reply.usage.completion_tokens == model.books["m"].output > 0
    history.append(message.to_dict())
    history += [{"role": "tool", "tool_call_id": call.id, "content": "ran"} for call in message.tool_calls]
    assert (await ask()).choices[0].message.content == "Done"
    assert_the_second_request_holds_the_work(model)


@streamed_or_not
async def test_a_tool_conversation_on_messages(model, claude, streamed):
    model.script("m", WORK, Say("Done"))
    history = [{"role": "user", "content": "Go"}]
    tools = [{"name": "sh", "input_schema": SCHEMA}]
    request = {"model": "m", "max_tokens": 99, "system": "Be brief", "messages": history, "tools": tools}

    async def ask():
        if not streamed:
            return await claude.messages.create(**request)
        async with claude.messages.stream(**request) as stream:
            return await stream.get_final_message()

    reply = await ask()
    assert reply.stop_reason == "tool_use"
    assert reply.usage.output_tokens == model.books["m"].output > 1
    results = [{"type": "tool_result", "tool_use_id": b.id, "content": "ran"} for b in reply.content[2:]]
    history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    assert (await ask()).content[0].text == "Done"
    assert_the_second_request_holds_the_work(model)


@streamed_or_not
async def test_a_tool_conversation_on_responses(model, gpt, streamed):
    model.script("m", WORK, Say("Done"))
    history = [{"role": "user", "content": "Go"}]
    tools = [{"type": "function", "name": "sh", "parameters": SCHEMA}]
    request = {"model": "m", "instructions": "Be brief", "input": history, "tools": tools, "store": False}

    async def ask():
        if not streamed:
            return await gpt.responses.create(**request)
        async with gpt.responses.stream(**request) as stream:
            return await stream.get_final_response()

    reply = await ask()
    assert reply.usage.output_tokens == model.books["m"].output > 0
    history += reply.output
    history += [
        {"type": "function_call_output", "call_id": c.call_id, "output": "ran"} for c in reply.output[2:]
    ]
    assert (await ask()).output_text == "Done"
    assert_the_second_request_holds_the_work(model)


@pytest.mark.parametrize("stop", [None, "length"])
async def test_every_event_is_valid_for_the_sdks_own_types(model, post, wire, stop):
    calls = [*WORK.calls, Call("patch", "*** Begin", custom=True, namespace="files")]
    model.script("m", Say("Some text", think="Some thought", redacted=True, calls=calls, stop=stop))
    types = {"chat": ChatCompletionChunk, "messages": RawMessageStreamEvent, "responses": ResponseStreamEvent}
    adapter = TypeAdapter(types[wire])
    lines = (await (await post(wire, stream=True)).text()).splitlines()
    events = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    assert len(events) > 10
    for event in events:
        if event != {"type": "ping"}:
            adapter.validate_python(event)
    reason = {"chat": '"length"', "messages": '"max_tokens"', "responses": '"max_output_tokens"'}[wire]
    assert (reason in json.dumps(events)) == bool(stop)


async def test_custom_and_namespaced_calls_keep_their_shape(model, gpt):
    model.script("m", Say(calls=[Call("exec", "text(1)", custom=True, namespace="functions")]))
    async with gpt.responses.stream(model="m", input="Go") as stream:
        [call] = (await stream.get_final_response()).output
    assert (call.type, call.namespace, call.input) == ("custom_tool_call", "functions", "text(1)")


async def test_unknown_blocks_and_extension_fields_go_out_whole(model, claude):
    block = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    model.script("m", Say("Found", blocks=[block], extra={"region": "north"}))
    reply = await claude.messages.create(
        model="m", max_tokens=9, messages=[{"role": "user", "content": "Go"}]
    )
    assert (reply.content[0].to_dict(), reply.region) == (block, "north")


async def test_counting_tokens_uses_no_step_and_agrees_with_usage(model, claude):
    model.script("m", Say("First"))
    request = {"model": "m", "messages": [{"role": "user", "content": "Go"}]}
    counted = await claude.messages.count_tokens(**request)
    reply = await claude.messages.create(**request, max_tokens=9)
    assert (reply.content[0].text, reply.usage.input_tokens) == ("First", counted.input_tokens)


async def test_the_sdks_read_a_stream_with_odd_framing(model, claude):
    model.script("m", Say("Grüße, 世界", quirks=Quirks(crlf=True, no_space=True, done=True, piece_bytes=1)))
    async with claude.messages.stream(
        model="m", max_tokens=9, messages=[{"role": "user", "content": "Go"}]
    ) as s:
        assert await s.get_final_text() == "Grüße, 世界"


async def test_the_sdks_raise_their_own_errors(model, gpt, claude):
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Go"}]}
    model.script("m", Fail(429), Say("One two", fault=ErrorEvent(after="One", status=529)))
    with pytest.raises(openai.RateLimitError):
        await gpt.chat.completions.create(**request)
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        async with claude.messages.stream(**request) as stream:
            await stream.get_final_text()


def test_synchronous_code_gets_a_background_thread():
    with (
        ScriptedModel(default=Say("Hi")) as model,
        openai.OpenAI(base_url=model.url, api_key="any") as client,
    ):
        assert client.responses.create(model="m", input="Go").output_text == "Hi"
