"""A request's body has one owner, which frees it for every copy of the request."""

import json
import sys

import pytest

from tests.support.manifests import FORMATS, WIRES, backend
from tests.support.running import request_body, running
from turnout_gateway.conversation.errors import BodyReleased
from turnout_gateway.conversation.options import Tool
from turnout_gateway.conversation.parts import Text
from turnout_gateway.routing.direct import DirectRouter
from turnout_gateway.routing.registry import ROUTERS
from turnout_gateway.sessions.history import History
from turnout_gateway.sessions.ledger import Session
from turnout_gateway.wires import registry


def read(wire, body):
    return registry.WIRES[FORMATS[wire]].read_request(body)


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("name", ["items", "fields", "options", "instructions", "body", "size"])
def test_reading_a_released_request_or_any_copy_of_it_raises(wire, name):
    request = read(wire, json.dumps(request_body(wire, "small")).encode())
    copies = [request.with_note("Note"), request.with_preamble("First").with_advisor_tool(Tool("advisor"))]

    request.store.release()

    for each in (request, *copies):
        with pytest.raises(BodyReleased):
            getattr(each, name)
        assert each.model == "small"


@pytest.mark.parametrize("wire", WIRES)
def test_no_copy_and_no_history_keeps_a_released_body_alive(wire):
    document = request_body(wire, "small")
    document["input" if wire == "responses" else "messages"].append({"role": "assistant", "content": "So"})
    body = json.dumps(document).encode()
    references = sys.getrefcount(body)
    request = read(wire, body)
    history = History(request, Session(), "")
    copy = history.restored().with_note("Note")
    anchor = History(request, Session(), "").anchor([Text(" far")])
    assert copy.options.tools == []
    assert sys.getrefcount(body) > references

    request.store.release()

    assert sys.getrefcount(body) == references
    assert history.anchor([Text(" far")]) == anchor


@pytest.mark.parametrize("stream", [True, False])
async def test_a_request_is_released_at_its_first_content_or_else_at_its_end(
    model, gateway, monkeypatch, stream
):
    seen = {}

    class Watching(DirectRouter):
        async def serve(self, exchange):
            await super().serve(exchange)
            seen["request"], seen["buffered"] = exchange.request, started.state.admission.buffered

    monkeypatch.setitem(ROUTERS, "ModelBackend", Watching)
    started = await gateway(backend("small", model))
    await started.post("chat", request_body("chat", "small", stream=stream))
    await started.idle()

    assert (seen["buffered"] == 0) == stream
    with pytest.raises(BodyReleased):
        seen["request"].estimate_tokens()


async def test_an_algorithm_that_resends_a_released_request_fails_loudly(
    model, tmp_path, monkeypatch, caplog
):
    class Twice(DirectRouter):
        async def serve(self, exchange):
            await super().serve(exchange)
            await super().serve(exchange)

    monkeypatch.setitem(ROUTERS, "ModelBackend", Twice)
    async with running(tmp_path, backend("small", model)) as started:
        await started.post("chat", request_body("chat", "small", stream=True))
        await started.idle()

    assert model.requests == 1
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [BodyReleased]
