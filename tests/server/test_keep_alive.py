"""A silent stream is kept alive with events of the client's own wire."""

import asyncio

import pytest

from tests.faults.rig import judge
from tests.support.manifests import WIRES, backend, gate_route, stage_route
from tests.support.running import PATHS, Result, request_body
from turnout_scripted import Cut, Fail, Overflow, Pause, Say, Stall

QUICK = {"keep_alive_seconds": 0.01, "first_keep_alive_seconds": 0.01}
BEATS = {"chat": b'"delta":{}', "messages": b"event: ping", "responses": b"event: response.in_progress"}
pytestmark = pytest.mark.parametrize("wire", WIRES)


async def after_beats(running, wire, route, go_on):
    """Lets the model go on once the client has had three keep-alives."""
    body, raw = request_body(wire, route, stream=True), b""
    async with running.http.post(running.url + PATHS[wire], json=body) as response:
        async for chunk in response.content.iter_any():
            raw += chunk
            if raw.count(BEATS[wire]) >= 3:
                go_on.set()
    return judge(wire, Result(response.status, response.headers, raw))


@pytest.mark.parametrize("upstream", WIRES)
async def test_silence_at_any_point_is_bridged_and_the_reply_stays_whole(model, gateway, wire, upstream):
    running = await gateway(backend("small", model, upstream), **QUICK)
    for place in (None, 0, 1, "One", -1):
        go_on = asyncio.Event()
        paused = Say("One two", fault=Pause(place, go_on))
        model.script("small", Stall(go_on, Say("One two")) if place is None else paused)
        got = await after_beats(running, wire, "small", go_on)
        assert (got.text, got.error) == ("One two", None)


async def test_the_sdks_read_a_stream_full_of_keep_alives(model, gateway, wire):
    model.script("small", Say("One two", think="Hm", delay=0.03))
    running = await gateway(backend("small", model, wire), **QUICK)
    answer = await running.talk(wire, "small").say("Hi")
    assert (answer.text, answer.thinking) == ("One two", "Hm")
    assert answer.prompt_tokens == model.seen[0].prompt_tokens


async def test_a_turn_under_review_is_kept_alive(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("big", Stall(go_on, Say("APPROVE")))
    running = await gateway(backend("small", model, wire), backend("big", model), gate_route(), **QUICK)
    assert (await after_beats(running, wire, "reviewed", go_on)).text == "OK"


async def test_a_pass_can_still_be_retried_after_its_opening_was_sent(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("small", Say("Lost", fault=[Pause(1, go_on), Cut(1)]), Say("Found"))
    running = await gateway(backend("small", model, wire), keep_alive_seconds=0.01)
    got = await after_beats(running, wire, "small", go_on)
    assert (got.text, got.error) == ("Found", None)


async def test_until_the_model_answers_an_error_keeps_its_status(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("small", Stall(go_on, Overflow()))
    running = await gateway(backend("small", model), keep_alive_seconds=0.01)
    asyncio.get_running_loop().call_later(0.1, go_on.set)
    assert (await running.post(wire, request_body(wire, "small", stream=True))).status == 400


async def test_after_a_keep_alive_an_error_is_an_event_that_the_client_retries(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("small", Stall(go_on, Fail(429, retry_after=60)))
    got = await after_beats(await gateway(backend("small", model), **QUICK), wire, "small", go_on)
    retried = {"chat": "rate_limit_error", "messages": "overloaded_error", "responses": "rate_limit_exceeded"}
    assert (got.status, got.error.get("type") or got.error["code"]) == (200, retried[wire])


async def test_after_a_keep_alive_a_408_is_the_servers_fault_and_not_the_requests(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("small", Stall(go_on, Fail(408)))
    running = await gateway(backend("small", model, maxRetries=0), **QUICK)
    error = (await after_beats(running, wire, "small", go_on)).error
    assert (error.get("type") or error["code"]) == ("api_error" if wire == "messages" else "server_error")


async def test_an_early_keep_alive_does_not_name_a_backend_that_may_not_answer(model, gateway, wire):
    go_on = asyncio.Event()
    model.script("small", Stall(go_on, Overflow()))
    running = await gateway(backend("small", model), backend("big", model), stage_route(), **QUICK)
    got = await after_beats(running, wire, "coder", go_on)
    assert (got.text, model.seen[-1].model) == ("OK", "big")
    assert "x-turnout-backend" not in got.headers
    assert "x-turnout-tier" not in got.headers
