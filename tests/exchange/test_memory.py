"""A request's body has one owner, which frees it for every copy of the request."""

import json
import sys
import tracemalloc

import pytest

from tests.support.manifests import FORMATS, WIRES, backend
from tests.support.running import request_body, running
from turnout_gateway.conversation.errors import BodyFreed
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
def test_reading_a_freed_request_or_any_copy_of_it_raises(wire, name):
    request = read(wire, json.dumps(request_body(wire, "small")).encode())
    copies = [request.with_note("Note"), request.with_preamble("First").with_advisor_tool(Tool("advisor"))]

    request.store.free()

    for each in (request, *copies):
        with pytest.raises(BodyFreed):
            getattr(each, name)
        assert each.model == "small"


@pytest.mark.parametrize("wire", WIRES)
def test_no_copy_and_no_history_keeps_a_freed_body_alive(wire):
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

    request.store.free()

    assert sys.getrefcount(body) == references
    assert history.anchor([Text(" far")]) == anchor


def test_a_history_keeps_no_second_copy_of_a_long_unfinished_turn():
    call = {"type": "tool_use", "id": "a", "name": "Write", "input": {"text": "x" * 5_000_000}}
    document = request_body("messages", "small")
    document["messages"].append({"role": "assistant", "content": [call]})
    request = read("messages", json.dumps(document).encode())
    tracemalloc.start()
    try:
        history = History(request, Session(), "")
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (history.turns, kept < 100_000) == (1, True)


@pytest.mark.parametrize("stream", [True, False])
async def test_a_request_is_freed_at_its_first_content_or_else_at_its_end(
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
    with pytest.raises(BodyFreed):
        seen["request"].estimate_tokens()


async def test_an_algorithm_that_resends_a_freed_request_fails_loudly(model, tmp_path, monkeypatch, caplog):
    class Twice(DirectRouter):
        async def serve(self, exchange):
            await super().serve(exchange)
            await super().serve(exchange)

    monkeypatch.setitem(ROUTERS, "ModelBackend", Twice)
    async with running(tmp_path, backend("small", model)) as started:
        await started.post("chat", request_body("chat", "small", stream=True))
        await started.idle()

    assert model.requests == 1
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [BodyFreed]
