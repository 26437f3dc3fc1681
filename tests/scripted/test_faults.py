"""Scripts, quirks and faults do on the socket what they say."""

import asyncio
import json

import aiohttp
import pytest

from turnout_scripted import (
    Call,
    Cut,
    ErrorEvent,
    Fail,
    Garble,
    Pause,
    Quirks,
    Reset,
    Say,
    ScriptedModel,
    Stall,
)


async def data(reply):
    return [line[6:] for line in (await reply.text()).splitlines() if line.startswith("data: ")]


async def test_steps_play_in_order_and_a_last_function_stays(model, post):
    async def echo(seen):
        return Say(f"Heard {seen.last_user_text}")

    model.script("m", lambda seen: Say("First"), Say("Second"), echo)
    replies = [await (await post("chat", model=name)).json() for name in ["m"] * 4 + ["other"]]
    texts = [reply["choices"][0]["message"]["content"] for reply in replies]
    assert texts == ["First", "Second", "Heard Hello", "Heard Hello", "OK"]


async def test_a_script_that_raises_fails_the_test(post):
    with pytest.raises(ZeroDivisionError):
        async with ScriptedModel(default=lambda seen: 1 / 0) as model:
            await post("chat", url=model.url)


async def test_a_soak_keeps_counts_but_no_requests(post):
    async with ScriptedModel(keep_seen=False) as model:
        await (await post("chat", url=model.url)).read()
    assert (model.seen, model.requests, model.books["m"].output) == ([], 1, 1)


async def test_http_failures(model, post, wire):
    model.script("m", Fail(429, retry_after=2), Fail.html(), Fail.redirect(model.url))
    busy, page, moved = [await post(wire) for _ in range(3)]
    assert (busy.status, busy.headers["Retry-After"]) == (429, "2")
    assert "rate_limit" in await busy.text()
    assert (page.status, page.content_type) == (502, "text/html")
    assert (moved.status, moved.headers["Location"]) == (307, model.url)
    assert not model.refused


async def test_a_reset_before_headers(model, post):
    model.script("m", Reset())
    with pytest.raises(aiohttp.ClientConnectionError):
        await post("chat")


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("after", [0, 2])
async def test_a_reset_after_headers(model, post, stream, after):
    model.script("m", Say("One two", fault=Cut(after)))
    reply = await post("chat", stream=stream)
    with pytest.raises(aiohttp.ClientError):
        await reply.read()
    assert not model.seen[0].hung_up


async def test_a_stream_can_end_cleanly_after_any_event(model, post, wire):
    whole = len(await data(await post(wire, stream=True)))
    assert model.seen[0].events == whole
    for after in range(-1, whole):
        model.script("m", Say("OK", fault=Cut(after, reset=False)))
        assert len(await data(await post(wire, stream=True))) == after % whole


async def test_a_garbled_event_and_then_an_error_event(model, post, wire):
    model.script("m", Say("One two", fault=[Garble(after=1), ErrorEvent(after=2, message="Broke")]))
    _, garbled, _, last = await data(await post(wire, stream=True))
    with pytest.raises(json.JSONDecodeError):
        json.loads(garbled)
    event = json.loads(last)
    assert event.get("response", event)["error"]["message"] == "Broke"


async def test_a_paused_stream_goes_on_when_released(model, post, wire):
    go = asyncio.Event()
    model.script("m", Say("One two", fault=Pause(after="One", until=go), delay=0.001))
    reply = await post(wire, stream=True)
    await reply.content.readuntil(b"One")
    assert b"two" not in reply.content.read_nowait()
    assert model.open == 1
    model.release(go)
    assert b"two" in await reply.content.read()
    await model.idle()
    assert not model.seen[0].hung_up


@pytest.mark.parametrize("step", [Stall(), Say("Hi", fault=Pause(after=0))])
async def test_a_caller_that_leaves_a_stall_is_noticed(model, post, step):
    async def ask():
        await (await post("chat", stream=True)).read()

    model.script("m", step)
    asking = asyncio.create_task(ask())
    await model.received(1)
    asking.cancel()
    await model.idle()
    assert model.seen[0].hung_up


async def test_json_in_answer_to_a_stream_request(model, post, wire):
    model.configure("m", quirks=Quirks(never_streams=True))
    assert (await (await post(wire, stream=True)).json())["model"] == "m"


async def test_odd_framing(model, post):
    model.configure("m", quirks=Quirks(crlf=True, no_space=True, done=True))
    assert (await (await post("messages", stream=True)).read()).endswith(b"}\r\n\r\ndata:[DONE]\r\n\r\n")


async def chat_choices(model, post, **quirks):
    model.script("m", Say(calls=[Call("a", {"x": 1}), Call("b")], quirks=Quirks(**quirks)))
    choices = [json.loads(line)["choices"][0] for line in (await data(await post("chat", stream=True)))[:-1]]
    return [c["delta"]["tool_calls"][0] for c in choices[1:-1]], choices[-1]["finish_reason"]


async def test_bare_calls_in_one_chunk_with_the_wrong_finish_reason(model, post):
    quirks = {"no_ids": True, "no_arguments": True, "whole_calls": True, "finish_reason": "stop"}
    calls, finish = await chat_choices(model, post, **quirks)
    assert [call["function"] for call in calls] == [{"name": "a", "arguments": '{"x": 1}'}, {"name": "b"}]
    assert not any("id" in call for call in calls)
    assert finish == "stop"


async def test_interleaved_calls_with_no_finish_reason(model, post):
    calls, finish = await chat_choices(model, post, interleaved_calls=True, finish_reason="")
    assert [call["index"] for call in calls[:4]] == [0, 1, 0, 1]
    assert finish is None
