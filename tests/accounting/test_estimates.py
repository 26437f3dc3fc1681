"""No call is free because it was cut, and no client goes without usage."""

import asyncio
import base64
import json
import random
import socket
from itertools import product

import pytest

from tests.support.manifests import FORMATS, WIRES, advisor_route, backend, ref, stage_route
from tests.support.running import PATHS, request_body
from tests.telemetry.records import Scrape
from turnout_gateway.conversation.prompt_size import prompt_size
from turnout_gateway.wires import registry
from turnout_scripted import Call, Cut, ErrorEvent, Fail, Overflow, Pause, Quirks, Reset, Say, Stall, Tokens

PRICE = {"input": 1, "output": 5, "cacheRead": 0.1}
LONG = "Some words, as in any text. " * 14_286  # 100,000 tokens
SILENT = Quirks(no_usage=True)
FAILED = "FAILED test_a.py::test_a - AssertionError\n1 failed in 0.1s"


def prompt_of(line):
    return sum(line["tokens"].values()) - line["tokens"]["output"]


def about(tokens):
    return pytest.approx(tokens, rel=0.05)


@pytest.mark.parametrize(("server", "client"), list(product(WIRES, WIRES)))
async def test_a_stream_that_its_client_leaves_is_billed_for_its_prompt_and_its_output_so_far(
    model, gateway, billed, server, client
):
    model.script("small", Say("abc " * 150 + "HERE and more", fault=Pause("HERE")))
    running = await gateway(backend("small", model, server, price=PRICE))
    body = request_body(client, "small", LONG, stream=True)
    async with running.http.post(running.url + PATHS[client], json=body) as response:
        await response.content.readuntil(b"HERE")
    (line,) = await billed(running)
    assert (line["status"], line["estimated"], line["estimated_because"]) == (499, True, ["no_usage"])
    assert (prompt_of(line), line["tokens"]["output"]) == (about(100_000), about(150))
    assert line["cost_usd"] == about(0.1)
    scrape = Scrape((await running.get("/metrics")).raw.decode())
    assert scrape.total("turnout_estimated_cost_usd_total") == pytest.approx(line["cost_usd"])


@pytest.mark.parametrize("client", WIRES)
async def test_a_chat_stream_that_is_cut_after_its_finish_reason_is_estimated(model, gateway, billed, client):
    model.script("small", Say("Done", fault=Cut('"finish_reason":"stop"')))
    running = await gateway(backend("small", model, price=PRICE))
    answer = await running.talk(client, "small").say(LONG)
    (line,) = await billed(running)
    assert (line["status"], line["estimated"], line["cost_usd"]) == (200, True, about(0.1))
    assert answer.prompt_tokens == about(100_000)


@pytest.mark.parametrize(("server", "client", "stream"), list(product(WIRES, WIRES, [True, False])))
async def test_a_client_whose_backend_reports_no_usage_gets_an_estimate(
    model, gateway, billed, server, client, stream
):
    model.script("small", Say("abc " * 100, quirks=SILENT))
    running = await gateway(backend("small", model, server, price=PRICE))
    answer = await running.talk(client, "small", stream=stream).say(LONG)
    assert (answer.prompt_tokens, answer.output_tokens) == (about(100_000), 100)
    (line,) = await billed(running)
    assert (prompt_of(line), line["estimated"]) == (answer.prompt_tokens, True)


@pytest.mark.parametrize(("wire", "stream"), list(product(WIRES, [True, False])))
async def test_usage_that_is_all_zeros_is_no_usage(model, gateway, billed, wire, stream):
    model.script("small", Say("abc " * 100, usage=Tokens()))
    running = await gateway(backend("small", model, wire, price=PRICE))
    answer = await running.talk(wire, "small", stream=stream).say(LONG)
    assert (answer.prompt_tokens, answer.output_tokens) == (about(100_000), 100)
    (line,) = await billed(running)
    assert (line["cost_usd"], line["estimated"]) == (about(0.1), True)


@pytest.mark.parametrize("server", WIRES)
async def test_message_start_has_the_estimate_too(model, gateway, server):
    model.script("small", Say("OK", quirks=SILENT))
    running = await gateway(backend("small", model, server))
    events = (await running.post("messages", request_body("messages", "small", LONG, stream=True))).events
    assert events[0]["message"]["usage"]["input_tokens"] == about(100_000)


async def test_the_real_count_replaces_the_opening_estimate_even_if_all_was_cached(model, gateway):
    model.script("small", Say("OK", usage=Tokens(cached=90_000, output=1)))
    running = await gateway(backend("small", model))
    events = (await running.post("messages", request_body("messages", "small", LONG, stream=True))).events
    usage = events[0]["message"]["usage"] | {name: n for name, n in events[-2]["usage"].items() if n}
    assert usage["input_tokens"] + usage["cache_read_input_tokens"] == 90_000


async def test_a_chat_client_that_asked_for_no_usage_is_sent_no_estimate(model, gateway):
    model.script("small", Say("OK", quirks=SILENT))
    running = await gateway(backend("small", model))
    assert b"usage" not in (await running.post("chat", request_body("chat", "small", stream=True))).raw


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("wire", WIRES)
async def test_a_call_that_is_left_before_any_reply_is_billed_for_its_prompt(
    model, gateway, billed, wire, stream
):
    model.script("small", Stall())
    running = await gateway(backend("small", model, wire, price=PRICE))
    sending = asyncio.create_task(running.post(wire, request_body(wire, "small", LONG, stream=stream)))
    await model.received(1)
    sending.cancel()
    (line,) = await billed(running)
    assert (line["estimated"], line["cost_usd"]) == (True, about(0.1))


async def test_a_timeout_and_each_retry_after_a_cut_are_billed(model, gateway, billed):
    model.script("small", Say("Lost", fault=Cut(0)), Stall())
    small = backend("small", model, price=PRICE, timeouts={"firstByte": "1s"})
    running = await gateway(small, backend("big", model, price=PRICE), stage_route())
    await running.talk("chat", "coder").say(LONG)
    (line,) = await billed(running)
    calls = [(call["error"], call["estimated"], call["cost_usd"]) for call in line["calls"]]
    assert calls == [
        ("transport", True, about(0.1)),
        ("timeout", True, about(0.1)),
        (None, False, about(0.1)),
    ]


@pytest.mark.parametrize(
    ("route", "purpose"),
    [
        (stage_route("routed", classifier=ref("big", timeout="1s")), "classifier"),
        (advisor_route("routed", strategy="review_gate", advisor=ref("big", timeout="1s")), "advisor"),
    ],
)
async def test_a_hidden_call_that_times_out_is_billed(model, gateway, billed, route, purpose):
    model.script("big", Stall())
    running = await gateway(backend("small", model, price=PRICE), backend("big", model, price=PRICE), route)
    await running.talk("chat", "routed").say("Finish the job")
    (line,) = await billed(running)
    (call,) = (call for call in line["calls"] if call["purpose"] == purpose)
    assert call["tokens"] == pytest.approx(model.seen_by("big")[0].prompt_tokens, rel=0.2)
    assert line["estimated"]


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize(
    "step",
    [
        Fail(400),
        Fail(429),
        Fail(500),
        Overflow(),
        Reset(),
        Say("No", fault=ErrorEvent(0, status=429)),
        Say("No", fault=ErrorEvent(0, status=529, code="server_is_overloaded")),
    ],
)
async def test_a_refused_call_costs_nothing(model, gateway, billed, wire, step):
    model.script("small", step)
    running = await gateway(backend("small", model, wire, price=PRICE, maxRetries=0))
    await running.post(wire, request_body(wire, "small", LONG, stream=True))
    (line,) = await billed(running)
    assert line["status"] >= 400
    assert (line["cost_usd"], line["estimated"]) == (0, False)


@pytest.mark.parametrize("listens", [False, True], ids=["no connection", "no TLS handshake"])
async def test_a_call_that_never_connected_costs_nothing(gateway, billed, listens):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
        url, spec = f"https://127.0.0.1:{server.getsockname()[1]}", {"timeouts": {"firstByte": "200ms"}}
        running = await gateway(backend("small", url, exposeAs="small", price=PRICE, **spec))
        await running.post("chat", request_body("chat", "small", LONG))
    (line,) = await billed(running)
    assert line["calls"][0]["error"] == ("timeout" if listens else "transport")
    assert (line["cost_usd"], line["estimated"]) == (0, False)


@pytest.mark.parametrize("server", WIRES)
async def test_what_the_same_backend_had_on_the_turn_before_is_a_cache_read(model, gateway, billed, server):
    model.default = Say(calls=[Call("Bash", {"command": "pytest"})], quirks=SILENT)
    running = await gateway(
        *(backend(name, model, server, price=PRICE) for name in ("small", "big")), stage_route()
    )
    talk = running.talk("chat", "coder")
    await talk.say(LONG)
    for _ in range(3):
        await talk.results(FAILED)
    turns = [(line["backend"], line["tokens"]["cached"]) for line in await billed(running)]
    assert turns == [("small", 0), ("small", about(100_000)), ("big", 0), ("big", about(100_000))]


async def test_a_messages_request_that_asks_for_no_caching_reads_no_cache(model, gateway, billed):
    model.default = Say("OK", quirks=SILENT)
    running = await gateway(backend("small", model, "messages", price=PRICE))
    talk = running.talk("messages", "small")
    await talk.say(LONG)
    await talk.say("More")
    assert (await billed(running))[1]["tokens"]["input"] == about(100_000)


def size_of(wire, history, **dumps):
    body = {"model": "m", "max_tokens": 1, "input" if wire == "responses" else "messages": history}
    return prompt_size(registry.WIRES[FORMATS[wire]].read_request(json.dumps(body, **dumps).encode()))


def blob(size):
    return base64.b64encode(random.Random(size).randbytes(size)).decode()


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("size", [9000, 3_000_000])
def test_an_image_counts_the_same_whatever_its_bytes(wire, size):
    url = f"data:image/png;base64,{blob(size)}"
    image = {
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "messages": {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": blob(size)},
        },
        "responses": {"type": "input_image", "image_url": url},
    }[wire]
    history = [
        {"role": "user", "content": [image, image]},
        {"role": "assistant", "content": "Two pictures"},
        {"role": "user", "content": LONG[:12_000]},
    ]
    assert size_of(wire, history) == (about(6000), about(3000))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("x" * 400_000, 100_000), ('"a"\n' * 100_000, 100_000), ("Привет, мир. " * 10_000, 55_000)],
    ids=["one word", "escapes", "Cyrillic"],
)
def test_text_is_counted_without_its_escapes(text, tokens):
    assert size_of("chat", [{"role": "user", "content": text}]).tokens == pytest.approx(tokens, rel=0.1)


def test_signatures_and_the_json_around_short_messages_do_not_blow_the_estimate_up():
    history = [{"role": "user", "content": "Go"}]
    for number in range(500):
        thinking = {"type": "thinking", "thinking": "", "signature": blob(700 + number)}
        call = {"type": "tool_use", "id": f"toolu_{number:024}", "name": "Bash", "input": {"command": "ls"}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": LONG[:800]}
        history += [{"role": "assistant", "content": [thinking, call]}, {"role": "user", "content": [result]}]
    assert size_of("messages", history).tokens == pytest.approx(500 * 205, rel=0.35)
