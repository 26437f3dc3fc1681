import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from msgspec import msgpack

from tests.peers.fleet import TOKEN
from tests.support.manifests import client_keys
from tests.support.running import request_body
from turnout_gateway.peers import protocol

PATHS = ["/hello", "/goodbye", "/ping", "/pull", "/push", "/stats", "/turn/chat/completions"]


async def call(pod, path, token, **options):
    headers = {protocol.CLIENT: "local", protocol.MODEL: "small"} | ({protocol.TOKEN: token} if token else {})
    url = f"http://{pod.address}{protocol.PREFIX}{path}"
    async with pod.http.post(url, headers=headers, **options) as response:
        return response.status


@pytest.mark.parametrize("expect100", [False, True])
async def test_the_peer_port_refuses_all_but_its_own_credential(fleet, model, expect100):
    pod, other = await fleet.of(2)
    options = {"json": request_body("chat", "small"), "expect100": expect100}
    for token in ("", "wrong", "é", pod.link.credential(other.address)):
        assert {await call(pod, path, token, **options) for path in PATHS} == {401}
    assert not model.seen
    assert await call(pod, PATHS[-1], pod.link.credential(pod.address), **options) == 200


@pytest.mark.parametrize("body", [b"", b"\xc1", b"{}", msgpack.encode({"pod": 1, "sessions": 1})])
async def test_a_message_that_cannot_be_read_is_refused(fleet, body):
    (pod,) = await fleet.of(1)
    for path in ("/hello", "/goodbye", "/push"):
        assert await call(pod, path, pod.link.credential(pod.address), data=body) == 400


async def test_peer_headers_are_no_key_on_the_client_port(fleet):
    pod = await fleet.start(*fleet.manifests(), client_keys(app="key-of-app-0123456789"))
    headers = {protocol.TOKEN: pod.link.credential(pod.address), protocol.CLIENT: "app"}
    assert (await pod.post("chat", request_body("chat", "advised"), headers)).status == 401
    async with pod.http.post(f"{pod.url}{protocol.PREFIX}/pull", headers=headers) as response:
        assert response.status == 404


async def test_peer_headers_on_the_client_port_change_neither_pod_nor_client(fleet, model):
    owner, other = await fleet.of(2, budget=1)
    agent = fleet.agent(owner)
    await agent.step(owner)
    forged = {protocol.TOKEN: other.link.credential(other.address), protocol.CLIENT: "x", protocol.MODEL: "y"}
    agent.headers |= forged

    assert await agent.step(other) == owner.name
    assert len(model.seen_by("big")) == 1


async def test_peers_need_a_token(fleet):
    with pytest.raises(ValueError, match="TURNOUT_PEER_TOKEN"):
        await fleet.start(peer_token="")


async def test_a_stranger_at_a_pods_address_gets_neither_token_nor_sessions(fleet):
    (pod,) = await fleet.of(1)
    await fleet.agent(pod).step(pod)
    got = []

    async def agree(request):
        got.append((request.path, str(request.headers)))
        return web.Response(body=msgpack.encode({"proof": request.headers[protocol.TOKEN]}))

    app = web.Application()
    app.router.add_post("/{path:.*}", agree)
    async with TestServer(app) as stranger:
        pod.view[:] = [f"127.0.0.1:{stranger.port}"]
        await pod.gateway.find_peers()
        await pod.handover.rebalance()
        assert await fleet.agent(pod).step(pod) == pod.name

    assert [path for path, _ in got] == [f"{protocol.PREFIX}/hello"]
    assert TOKEN not in str(got)
