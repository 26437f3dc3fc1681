"""What the advisor tests share. The executor is `small`, the advisor `big` and the fallback `long`."""

import asyncio
import json
from itertools import pairwise, starmap

import pytest

from tests.support.manifests import WIRES, advisor_route, gate_route
from tests.support.talk import Talk
from turnout_scripted import Call, Say, divergence

ASK = Say(calls=[Call("advisor")])
WORK = Say(calls=[Call("Bash", {"command": "pytest"})])
SUMMARY_REQUEST = "You are performing a CONTEXT CHECKPOINT COMPACTION. Create a handoff summary."
TOOL_STOPS = {"chat": "tool_calls", "messages": "tool_use", "responses": "completed"}
END_STOPS = {"chat": "stop", "messages": "end_turn", "responses": "completed"}

each_wire = pytest.mark.parametrize("wire", WIRES)
each_pair = pytest.mark.parametrize(("wire", "server"), [(a, b) for a in WIRES for b in WIRES])
each_mode = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
each_identity = pytest.mark.parametrize("session", ["s1", None], ids=["session-id", "no-session-id"])


def tool(spec=None, **settings):
    return advisor_route("route", toolCall=settings, **(spec or {}))


def gate(spec=None, **settings):
    return gate_route("route", spec, **settings)


def always(step):
    return lambda seen: step


def assert_each_extends_the_last(model):
    assert not model.refused
    assert list(filter(None, starmap(divergence, pairwise(model.seen_by("small"))))) == []


def results(model, name="small"):
    """The tool results in a model's newest request."""
    return [call.result for call in model.seen_by(name)[-1].calls]


class Client(Talk):
    """A Talk that also keeps the bytes of its newest reply, as they arrive."""

    def __init__(self, running, wire, *, session="s1", headers=None, **options):
        named = {"x-turnout-session-id": session} if session else {}
        super().__init__(running.url, wire, "route", headers=named | (headers or {}), **options)
        self.running, self.received, self._grew = running, "", asyncio.Event()

    async def _note(self, response):
        await super()._note(response)
        self.received, chunks = "", response.aiter_bytes

        async def tapped(*args):
            async for chunk in chunks(*args):
                self.received += chunk.decode(errors="replace")
                self._grew.set()
                yield chunk

        response.aiter_bytes = tapped

    async def hears(self, text, times=1):
        async with asyncio.timeout(20):
            while self.received.count(text) < times:
                self._grew.clear()
                await self._grew.wait()

    @property
    def frames(self):
        lines = self.received.split("\n")
        return [json.loads(line[5:]) for line in lines if line.startswith("data:") and "[DONE]" not in line]

    async def stats(self):
        await self.running.idle()
        return (await self.running.get("/v1/stats")).json

    def assert_one_reply(self):
        """The stream has one opening, one id, one end, and indexes that run from 0."""
        frames = self.frames

        def of(kind):
            return [frame for frame in frames if frame["type"] == kind]

        if self.wire == "chat":
            choices = [choice for frame in frames for choice in frame["choices"]]
            calls = [call for choice in choices for call in choice["delta"].get("tool_calls") or ()]
            ids, ends = {frame["id"] for frame in frames}, [c for c in choices if c.get("finish_reason")]
            opened = closed = [call["index"] for call in calls if call.get("id")]
        elif self.wire == "messages":
            ids, ends = of("message_start"), of("message_stop")
            opened, closed = ([f["index"] for f in of(f"content_block_{k}")] for k in ("start", "stop"))
        else:
            assert of("response.created") == frames[:1]
            ids, ends = {f["response"]["id"] for f in frames if "response" in f}, of("response.completed")
            opened, closed = (
                [f["output_index"] for f in of(f"response.output_item.{k}")] for k in ("added", "done")
            )
            assert len(ends[0]["response"]["output"]) == len(opened)
        assert (len(ids), len(ends)) == (1, 1)
        assert opened == closed == list(range(len(opened)))
