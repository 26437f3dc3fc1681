"""An endpoint is chosen for each attempt. A manifest gives only one, so these tests supply a second."""

import pytest

from tests.support.manifests import PROVIDER_KEY, WIRES, backend, stage_route
from tests.support.running import request_body
from turnout_api.config import Backend, Endpoint
from turnout_gateway.upstream.health import FAILURES_BEFORE_REST
from turnout_scripted import Fail, Say, ScriptedModel

SPARE_KEY = "spare-key-0123456789"


@pytest.fixture
async def spare(monkeypatch):
    """A second server for the backend `small`, with a key and a model id of its own."""
    own = Backend.endpoints.fget
    async with ScriptedModel(key=SPARE_KEY) as server:

        def endpoints(backend):
            second = Endpoint(server.url, "small-spare", backend.auth_scheme, SPARE_KEY)
            return (*own(backend), second) if backend.name == "small" else own(backend)

        monkeypatch.setattr(Backend, "endpoints", property(endpoints))
        yield server
    assert not server.refused


@pytest.mark.parametrize("wire", WIRES)
async def test_a_retry_goes_to_the_next_endpoint_with_its_own_key_and_model(model, spare, gateway, wire):
    model.script("small", Fail(503))
    spare.script("small-spare", Say("From the spare"))
    running = await gateway(backend("small", model, wire))

    assert (await running.talk("chat", "small").say("Hi")).text == "From the spare"
    assert (await running.talk("chat", "small").say("Hi")).text == "OK"
    assert (model.requests, spare.requests) == (2, 1)


async def test_the_endpoints_share_the_backends_retries_and_each_ones_key_is_redacted(model, spare, gateway):
    model.script("small", lambda _: Fail(503, f"Down for {PROVIDER_KEY}"))
    spare.script("small-spare", lambda _: Fail(503, f"Down for {SPARE_KEY}"))
    running = await gateway(backend("small", model, maxRetries=3))

    result = await running.post("chat", request_body("chat", "small"))

    assert (model.requests, spare.requests) == (2, 2)
    assert result.json["error"]["message"] == "Down for [redacted]"


async def test_reasoning_goes_back_only_to_the_endpoint_that_made_it(model, spare, gateway):
    model.script("small", Say("One", think="First thought"), Fail(503))
    talk = (await gateway(backend("small", model, "messages"))).talk("messages", "small")

    await talk.say("Hi")
    await talk.say("More")

    assert [b"First thought" in seen.raw for seen in (model.seen[1], spare.seen[0])] == [True, False]


async def test_an_endpoint_that_keeps_failing_is_rested_and_its_backend_is_not(model, spare, gateway):
    model.script("small", lambda _: Fail(503))
    running = await gateway(backend("small", model), backend("big", model), stage_route())
    turns = FAILURES_BEFORE_REST + 3
    for _ in range(turns):
        await running.post("chat", request_body("chat", "coder"))
    assert (len(model.seen_by("small")), spare.requests, model.seen_by("big")) == (
        FAILURES_BEFORE_REST,
        turns,
        [],
    )
