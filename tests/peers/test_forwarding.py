import asyncio
import gzip
import json

import pytest
from yarl import URL

from tests.peers.fleet import WORK, Agent, advice, metric, until
from tests.support.manifests import WIRES, client_keys
from tests.support.running import PATHS, request_body
from turnout_scripted import Fail, Pause, Say

HEADERS = {
    "claude-code": ("messages", {"x-claude-code-session-id": "one"}),
    "codex": ("responses", {"session-id": "one", "thread-id": "one"}),
    "no-id": ("chat", {}),
}


def named(session):
    return {"x-turnout-session-id": session}


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize(("wire", "headers"), HEADERS.values(), ids=HEADERS)
async def test_a_session_has_one_pod_and_one_budget_wherever_it_lands(fleet, model, wire, headers, stream):
    pods = await fleet.of(3, budget=2)
    agent = Agent("one", wire, stream, headers)

    served = {await agent.step(pod) for pod in pods * 2}

    assert len(served) == 1
    assert fleet.advice() == advice(2)
    assert len(model.seen_by("big")) == 2


async def test_requests_that_land_at_once_share_one_budget(fleet, model):
    pods = await fleet.of(3, budget=2)
    agent = fleet.agent(pods[0])
    assert set(await asyncio.gather(*(agent.twin().step(pod) for pod in pods * 3))) == {pods[0].name}
    assert len(model.seen_by("big")) == 2


async def test_a_request_makes_one_hop_even_if_the_pods_disagree(fleet):
    a, b, c = await fleet.of(3)
    await fleet.publish(a, b, to=[a])
    assert await fleet.agent(c, b, a).step(a) == b.name


@pytest.mark.parametrize("name", ["small", "coder"])
async def test_a_route_without_state_is_served_where_it_lands(fleet, model, name):
    pods = await fleet.of(3)
    model.script("small", lambda _: Say("Hello"))
    for pod in pods:
        result = await pod.post("chat", request_body("chat", name), named("one"))
        assert (result.status, result.headers["x-turnout-pod"]) == (200, pod.name)
        assert not pod.state.ledger.sessions


@pytest.mark.parametrize("wire", WIRES)
async def test_an_error_keeps_its_status_headers_and_body(fleet, model, wire):
    owner, other = await fleet.of(2)
    model.script("small", lambda _: Fail(429, "Slow down.", retry_after=60))
    body, headers = request_body(wire, "advised", stream=True), named(fleet.session(owner))

    hop, direct = await other.post(wire, body, headers), await owner.post(wire, body, headers)

    assert (hop.status, hop.headers["Retry-After"], hop.headers["x-turnout-pod"]) == (429, "60", owner.name)
    assert hop.json == direct.json
    assert sorted(hop.headers) == sorted(direct.headers)


async def test_a_large_compressed_body_and_the_clients_headers_arrive(fleet, model):
    owner, other = await fleet.of(2)
    model.script("small", Say("Hello"))
    text, trace = "word " * 600_000, "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    body = gzip.compress(json.dumps(request_body("chat", "advised", text)).encode())
    headers = {"Content-Encoding": "gzip", "traceparent": trace, "x-codex-turn-metadata": "x" * 30_000}

    result = await other.post("chat", body, named(fleet.session(owner)) | headers)

    assert (result.status, result.headers["x-turnout-pod"]) == (200, owner.name)
    assert text in model.seen[0].text
    assert trace.split("-")[1] in model.seen[0].headers["traceparent"]


@pytest.mark.parametrize("session", [b"Jos\xe9", "José\u00a0".encode(), b"a\tb"])
async def test_an_unusual_session_id_is_one_session_on_every_pod(fleet, model, session):
    pods, body = await fleet.of(3, budget=1), json.dumps(request_body("chat", "advised")).encode()
    head = b"POST /v1/chat/completions HTTP/1.0\r\nHost: localhost\r\nx-session-id: %b\r\nContent-Length: %d"
    for pod in pods:
        reader, writer = await asyncio.open_connection("127.0.0.1", URL(pod.url).port)
        writer.write(head % (session, len(body)) + b"\r\n\r\n" + body)
        assert b" 200 " in await reader.readline()
        writer.close()
    assert len(model.seen_by("big")) == 1


async def test_a_stream_is_live_and_the_forwarder_lets_go_of_the_body(fleet, model):
    owner, other = await fleet.of(2)
    go_on = asyncio.Event()
    model.script("small", Say("first second", fault=Pause("first", go_on)))
    body, headers = request_body("chat", "advised", stream=True), named(fleet.session(owner))

    async with other.http.post(other.url + PATHS["chat"], json=body, headers=headers) as response:
        await response.content.readuntil(b"first")
        assert other.state.admission.buffered == 0
        go_on.set()
        assert (await response.read()).endswith(b"data: [DONE]\n\n")


async def test_the_owners_keep_alives_pass_through(fleet, model):
    owner, other = [await fleet.start(keep_alive_seconds=0.02), await fleet.start()]
    await fleet.publish(owner, other)
    model.script("small", Say("first second", fault=Pause("first")))
    body, headers = request_body("messages", "advised", stream=True), named(fleet.session(owner))
    async with other.http.post(other.url + PATHS["messages"], json=body, headers=headers) as response:
        assert b"message_start" in await response.content.readuntil(b"event: ping")


@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "whole"])
async def test_a_client_that_leaves_cancels_the_owners_call(fleet, model, stream):
    owner, other = await fleet.of(2)
    model.script("small", Say("first second", fault=Pause("first" if stream else 0)))
    body = request_body("chat", "advised", stream=stream)
    request = asyncio.create_task(other.post("chat", body, named(fleet.session(owner))))
    await model.received(1)

    request.cancel()
    await model.idle()
    await fleet.settle()

    assert model.seen[0].hung_up
    assert await metric(other, "turnout_forwards_total", result="cut") == 0
    assert (await other.get("/v1/stats")).json["requests"]["total"] == 1


async def test_a_client_that_does_not_read_holds_the_model_back(fleet, model):
    owner, other = await fleet.of(2)
    words = 400
    # Every chunk repeats the padding, so the stream is far larger than all the buffers on its way.
    model.script("small", Say("word " * words, extra={"padding": "x" * 250_000}))
    body, headers = request_body("chat", "advised", stream=True), named(fleet.session(owner))

    async with other.http.post(other.url + PATHS["chat"], json=body, headers=headers) as response:
        await until(lambda: any(c.writing_paused for c in owner.gateway._runners[1].server.connections))
        await asyncio.sleep(0.5)
        assert model.open == 1
        assert (await response.read())[-400:].endswith(b"data: [DONE]\n\n")


async def test_stats_sum_all_pods_and_count_a_forwarded_request_once(fleet):
    pods = await fleet.of(3)
    for owner in pods:
        await fleet.agent(owner).step(pods[0])
    await fleet.settle()

    for pod in pods:
        stats = (await pod.get("/v1/stats")).json
        assert stats["pods"] == {"answered": 3, "total": 3}
        assert (stats["requests"]["total"], stats["advisor_tool"]["consults"]) == (3, 3)
        assert await metric(pod, "turnout_requests_total") == 1
    assert await metric(pods[0], "turnout_forwards_total", result="ok") == 2


async def test_the_client_is_known_to_the_owner_and_its_key_stays_behind(fleet, model, capsys):
    manifests = [*fleet.manifests(), client_keys(app="key-of-app-0123456789")]
    pods = [await fleet.start(*manifests) for _ in range(2)]
    await fleet.publish(*pods)
    model.script("small", lambda _: WORK)
    headers = named("one") | {"x-api-key": "key-of-app-0123456789"}

    results = [await pod.post("chat", request_body("chat", "advised"), headers) for pod in pods]
    await fleet.settle()

    assert len({result.headers["x-turnout-pod"] for result in results}) == 1
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    assert [line["client"] for line in lines if "client" in line] == ["app", "app"]
    assert b"key-of-app" not in b"".join(pod.cable.received for pod in pods)
