"""A transport can change the URL, the credentials and the framing with no change to any wire."""

import hashlib
import json
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import web

from tests.faults.rig import stub
from tests.support.manifests import PROVIDER_KEY, WIRES, backend, stage_route
from tests.support.running import request_body
from turnout_api.config import Backend
from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.upstream.transports.registry import TRANSPORTS
from turnout_gateway.upstream.transports.transport import HttpRequest
from turnout_gateway.wires.codec import encode
from turnout_scripted import Call, Say


def signature(body):
    return hashlib.sha256(PROVIDER_KEY.encode() + body).hexdigest()


class HexLines:
    """Each frame is one line of hexadecimal digits."""

    def __init__(self):
        self._pending = b""

    def feed(self, chunk):
        *lines, self._pending = (self._pending + chunk).split(b"\n")
        return [bytes.fromhex(line.decode()) for line in lines]

    def rest(self):
        return []


class Signing:
    """Puts the model in the URL, and signs the body in place of sending a key."""

    stream_type = "application/x-hex-lines"

    async def prepare(self, endpoint, request):
        url = f"{endpoint.base_url}/{request.body.pop('model')}{request.wire.path}"
        body = encode(request.body)
        request.headers["x-signature"] = signature(body)
        return HttpRequest(url, request.headers, body)

    def framing(self, max_frame):
        return HexLines()


@pytest.fixture
async def cloud(model, monkeypatch):
    """The address of a server that wants `Signing`, in front of the scripted model. `small` uses it."""

    async def answer(http):
        body = await http.read()
        if http.headers.get("x-signature") != signature(body) or PROVIDER_KEY in str(http.headers):
            raise web.HTTPForbidden
        _, _, name, path = http.path.split("/", 3)
        headers = {"Authorization": f"Bearer {PROVIDER_KEY}", "anthropic-version": "2023-06-01"}
        document = json.loads(body) | {"model": name}
        async with client.post(f"{model.url}/{path}", json=document, headers=headers) as reply:
            said = await reply.read()
        if reply.content_type != "text/event-stream":
            return web.Response(body=said, status=reply.status, content_type=reply.content_type)
        lines = "".join(f"{frame.hex()}\n" for frame in said.split(b"\n\n")[:-1])
        return web.Response(body=lines.encode(), content_type=Signing.stream_type)

    def endpoints(backend):
        transport = "signing" if backend.name == "small" else "direct"
        return tuple(replace(each, transport=transport) for each in own(backend))

    own = Backend.endpoints.fget
    monkeypatch.setitem(TRANSPORTS, "signing", Signing())
    monkeypatch.setattr(Backend, "endpoints", property(endpoints))
    async with aiohttp.ClientSession() as client, stub(answer) as url:
        yield url


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("server", WIRES)
@pytest.mark.parametrize("client", WIRES)
async def test_every_pair_of_wires_works_over_another_transport(
    model, cloud, gateway, client, server, stream
):
    model.script("small", Say("Looking", calls=[Call("Bash", {"command": "ls"})]))
    running = await gateway(backend("small", model, server, baseURL=cloud))

    answer = await running.talk(client, "small", stream=stream).say("Hi " * 10_000)

    assert (answer.text, [call[1:] for call in answer.calls]) == ("Looking", [("Bash", {"command": "ls"})])


async def test_a_transport_that_has_no_credentials_falls_back(model, cloud, gateway, monkeypatch):
    async def refuse(self, endpoint, request):
        raise UpstreamError("upstream_auth", "No token could be had.")

    monkeypatch.setattr(Signing, "prepare", refuse)
    running = await gateway(backend("small", model, baseURL=cloud), backend("big", model), stage_route())
    result = await running.post("chat", request_body("chat", "coder"))
    assert (result.status, result.headers["x-turnout-backend"]) == (200, "big")
