"""Passes from servers that pack a turn into few chunks, or number their items afresh each time."""

import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from tests.advisor.rig import each_wire, tool
from tests.support.manifests import backend
from turnout_scripted import Say


@pytest.fixture
async def executor(model, gateway):
    """Starts a route whose executor sends these streams in turn. Its requests are in `asked`."""
    streams, asked = [], []

    async def answer(request):
        asked.append(await request.text())
        frames = [f"data: {json.dumps(event)}\n\n" for event in streams.pop(0)]
        return web.Response(text="".join(frames), content_type="text/event-stream")

    async def start(wire, *passes):
        streams.extend(passes)
        small = backend("small", model, wire, baseURL=str(server.make_url("/v1")))
        return await gateway(small, backend("big", model), tool())

    model.script("big", Say("Try a Decimal"))
    app = web.Application()
    app.router.add_post("/v1/{path:.*}", answer)
    start.asked = asked
    async with Server(app) as server:
        yield start


def chat(first, last, name, arguments="{}", reason="tool_calls"):
    """The last words share a chunk with the call."""
    function = {"name": name, "arguments": arguments}
    call = {"index": 0, "id": f"to_{name}", "type": "function", "function": function}
    choices = [
        {"delta": {"role": "assistant", "content": first}},
        {"delta": {"content": last, "tool_calls": [call]}, "finish_reason": reason},
    ]
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "small"}
    usage = {"prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 12}
    chunks = [head | {"choices": [{"index": 0} | choice]} for choice in choices]
    return [*chunks, head | {"choices": [], "usage": usage}]


@each_wire
async def test_text_in_one_chunk_with_a_call_is_shown_and_the_advice_is_kept(executor, join, wire):
    passes = chat("I will ", "ask.", "advisor"), chat("Now ", "test.", "Bash"), chat("So ", "far.", "Read")
    client = join(await executor("chat", *passes), wire)

    answer = await client.say("Fix it")
    await client.results("1 passed")

    assert answer.text.replace("\n", "") == "I will ask.Now test."
    assert [name for _, name, _ in answer.calls] == ["Bash"]
    assert "Try a Decimal" in executor.asked[-1]


async def test_text_in_one_chunk_with_a_dropped_call_still_ends_the_reply(executor, join):
    client = join(await executor("chat", chat("I will ", "ask.", "advisor", "{", "length")), "messages")
    assert (await client.say("Fix it")).text == "I will ask."


def responses(text, *more):
    part = {"type": "output_text", "text": text, "annotations": []}
    items = [{"type": "message", "id": "msg_0", "role": "assistant", "content": [part]}, *more]
    response = {"id": "resp_0", "object": "response", "model": "small", "output": []}
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        for step in ("added", "done"):
            yield {"type": f"response.output_item.{step}", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response | {"status": "completed", "output": items}}


async def test_passes_that_use_the_same_item_id_make_one_valid_reply(executor, join):
    ask = {"type": "function_call", "id": "fc_0", "call_id": "ask", "name": "advisor", "arguments": "{}"}
    client = join(await executor("responses", responses("Asking.", ask), responses("Done.")), "responses")

    answer = await client.say("Fix it")

    assert answer.text == "Asking.Done."
    assert len({item.id for item in answer.raw.output}) == 2
