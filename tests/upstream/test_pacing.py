"""A quick stream is read on a tick. None of that may show in what the client gets."""

import asyncio

import pytest

from tests.support.manifests import WIRES, backend
from tests.support.running import PATHS, request_body
from turnout_scripted import Pause, Say

WORDS = " ".join(f"word{number}" for number in range(120))


@pytest.mark.parametrize("wire", WIRES)
async def test_a_quick_stream_arrives_whole_twice_over_one_gateway(model, gateway, wire):
    model.script("small", lambda seen: Say(WORDS, delay=0.001))
    talk = (await gateway(backend("small", model, wire))).talk(wire, "small")

    assert [(await talk.say(text)).text for text in ("One", "Two")] == [WORDS, WORDS]


async def test_a_quick_stream_that_falls_silent_has_delivered_all_that_it_sent(model, gateway):
    go_on = asyncio.Event()
    model.script("small", Say(WORDS, delay=0.001, fault=Pause(-3, go_on)))
    running = await gateway(backend("small", model))

    body = request_body("chat", "small", stream=True)
    async with running.http.post(running.url + PATHS["chat"], json=body) as response, asyncio.timeout(30):
        await response.content.readuntil(WORDS[-2:].encode() + b'"}')
        go_on.set()
        assert (await response.read()).endswith(b"data: [DONE]\n\n")
