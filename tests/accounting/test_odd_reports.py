"""Servers whose reports of usage are partial, contradictory or oddly typed, in their own bytes."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tests.support.manifests import FORMATS, WIRES, backend
from tests.support.running import request_body
from turnout_scripted import Say, Tokens

PRICE = {"input": 1, "output": 5, "cacheRead": 0.1}
LONG = "word " * 80_000


@pytest.fixture
def stream(gateway, billed):
    """Has a server stream `events`, and gives what the client got and the log line."""

    async def run(wire, *events):
        async def answer(http):
            await http.read()
            frames = (event if isinstance(event, str) else json.dumps(event) for event in events)
            return web.Response(
                text="".join(f"data: {each}\n\n" for each in frames), content_type="text/event-stream"
            )

        app = web.Application()
        app.router.add_post("/{path:.*}", answer)
        async with TestServer(app) as server:
            spec = {"format": FORMATS[wire], "exposeAs": "m", "price": PRICE}
            running = await gateway(backend("m", str(server.make_url("/v1")), **spec))
            result = await running.post(wire, request_body(wire, "m", LONG, stream=True))
            (line,) = await billed(running)
        return result, line

    return run


def messages(opening, closing):
    return [
        {"type": "message_start", "message": {"id": "msg_1", "usage": opening}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "OK"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": closing},
        {"type": "message_stop"},
    ]


def chunk(text=None, finish=None, **usage):
    choices = [{"index": 0, "delta": {"content": text}, "finish_reason": finish}] if text else []
    return {"id": "c", "choices": choices, "usage": usage or None}


def prompt_of(line):
    return sum(line["tokens"].values()) - line["tokens"]["output"]


async def test_overloaded_in_place_of_a_reply_costs_nothing_however_often_it_is_retried(stream):
    _, line = await stream(
        "messages", {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    )
    assert (len(line["calls"]), line["cost_usd"], line["estimated"]) == (3, 0, False)


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("usage", [Tokens(output=100_000), Tokens(input=100_000)])
async def test_a_zero_beside_a_real_count_does_not_make_a_long_text_free(
    model, gateway, billed, wire, streamed, usage
):
    model.script("m", Say("word " * 400, usage=usage))
    running = await gateway(backend("m", model, wire, price=PRICE))
    await running.post(wire, request_body(wire, "m", LONG, stream=streamed))
    (line,) = await billed(running)
    assert (prompt_of(line), line["estimated"]) == (pytest.approx(100_000, rel=0.01), True)
    assert line["tokens"]["output"] == (usage.output or 500)


@pytest.mark.parametrize(("opening", "input"), [(100_000, 0), (300, 300)])
async def test_an_opening_count_that_turns_out_to_be_cached_is_not_billed_twice(stream, opening, input):
    closing = {"input_tokens": 0, "cache_read_input_tokens": 99_000, "output_tokens": 2}
    _, line = await stream("messages", *messages({"input_tokens": opening, "output_tokens": 1}, closing))
    assert line["tokens"] == {"input": input, "cached": 99_000, "cache_creation": 0, "output": 2}


async def test_an_estimate_in_message_start_is_replaced_when_the_prompt_was_all_cached(stream):
    closing = {"input_tokens": 0, "cache_read_input_tokens": 99_000, "output_tokens": 2}
    result, _ = await stream("messages", *messages({"input_tokens": 0, "output_tokens": 0}, closing))
    told = result.events[-2]["usage"]
    assert (told["input_tokens"], told["cache_read_input_tokens"]) == (1, 98_999)


async def test_tokens_reported_as_cached_and_later_as_written_too_count_once(stream):
    first = {"cached_tokens": 2161}
    reports = [
        chunk("OK", finish, prompt_tokens=2168, completion_tokens=2, prompt_tokens_details=details)
        for finish, details in ((None, first), ("stop", first | {"cache_write_tokens": 2161}))
    ]
    assert prompt_of((await stream("chat", *reports, "[DONE]"))[1]) == 2168


async def test_a_report_before_any_content_is_not_the_last_word_on_a_cut_stream(stream):
    _, line = await stream("chat", chunk(prompt_tokens=50, completion_tokens=1), chunk("word " * 400))
    assert (line["tokens"]["output"], line["estimated"]) == (500, True)


@pytest.mark.parametrize(
    "odd",
    [
        {"server_tool_use": []},
        {"server_tool_use": {"web_search_requests": "0"}},
        {"cache_creation": 0},
        {"cache_creation": {"ephemeral_1h_input_tokens": 0.0}},
        {"iterations": [{"type": None}]},
        {"tool_usage": {"web_search": 0}},
    ],
)
@pytest.mark.parametrize("wire", WIRES)
async def test_an_odd_detail_of_usage_does_not_fail_a_good_answer(model, gateway, billed, wire, odd):
    model.script("m", Say("OK", usage=Tokens(input=1000, output=2), usage_fields=odd, extra=odd))
    running = await gateway(backend("m", model, wire, price=PRICE))
    assert (await running.post(wire, request_body(wire, "m"))).status == 200
    assert [line["cost_usd"] for line in await billed(running)] == [0.00101]
