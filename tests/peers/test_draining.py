import asyncio

import aiohttp

from tests.peers.fleet import advice, metric, until
from tests.support.running import PATHS, request_body
from turnout_gateway.server import gateway as gateway_module
from turnout_scripted import Pause, Say, Stall


async def start_drain(pod):
    drain = asyncio.create_task(pod.gateway.drain())
    await until(lambda: pod.state.draining and not pod.link.membership.to_greet())
    return drain


async def test_a_drained_pod_has_left_every_session_with_its_next_owner(fleet):
    old, b, c = await fleet.of(3)
    first, second = fleet.agent(old, b), fleet.agent(old, c)
    await first.step(b)
    await second.step(b)

    await old.gateway.drain()
    await old.cable.cut()

    assert (await first.step(c), fleet.advice()) == (b.name, ["Advice 1", "Advice 3"])
    assert (await second.step(b), fleet.advice()) == (c.name, ["Advice 2", "Advice 4"])
    # DNS still lists the pod, but it said that it was going.
    assert await metric(b, "turnout_forwards_total", result="unreachable") == 0


async def test_a_request_under_way_finishes_and_its_advice_follows(fleet, model):
    old, new = await fleet.of(2)
    agent, go_on = fleet.agent(old), asyncio.Event()
    model.script("big", Stall(go_on, Say("Advice 1")), Say("Advice 2"))
    slow = asyncio.create_task(agent.step(new))
    await model.received(2)

    drain = await start_drain(old)
    assert (await old.get("/readyz")).status == 503
    go_on.set()
    assert await slow == old.name
    await drain
    await old.cable.cut()

    assert (await agent.step(new), fleet.advice()) == (new.name, advice(2))


async def test_a_draining_pod_sees_its_forwarded_streams_to_their_end(fleet, model):
    owner, old = await fleet.of(2)
    go_on = asyncio.Event()
    model.script("small", Say("first second", fault=Pause("first", go_on)))
    slow = asyncio.create_task(fleet.agent(owner).step(old))
    await model.received(1)

    drain = await start_drain(old)
    assert not (await asyncio.wait([drain], timeout=0.4))[0]
    go_on.set()
    assert await slow == owner.name
    await drain


async def test_a_drain_waits_for_a_kept_alive_client_and_tells_it_to_reconnect(fleet, monkeypatch):
    monkeypatch.setattr(gateway_module, "_IDLE_CLIENT_SECONDS", 3600)
    old, new = await fleet.of(2)
    body, headers = request_body("chat", "advised"), {"x-session-id": fleet.session(old)}
    async with aiohttp.ClientSession(old.url, headers=headers) as client:
        async with client.post(PATHS["chat"], json=body) as response:
            await response.read()

        drain = await start_drain(old)
        assert not (await asyncio.wait([drain], timeout=0.4))[0]

        async with client.post(PATHS["chat"], json=body) as response:
            assert (response.status, response.headers["x-turnout-pod"]) == (200, new.name)
            assert response.headers["Connection"] == "close"
        await drain


async def test_when_every_pod_drains_the_sessions_wait_for_a_successor(fleet):
    pods = await fleet.of(2)
    agents = [fleet.agent(pod) for pod in pods]
    for agent in agents:
        await agent.step(pods[0])

    drains = [asyncio.create_task(pod.gateway.drain()) for pod in pods]
    assert not (await asyncio.wait(drains, timeout=0.4))[0]
    assert await agents[0].step(pods[1]) == pods[1].name
    new = await fleet.start()
    await fleet.publish(new, to=fleet.pods)
    await asyncio.gather(*drains)
    for pod in pods:
        await pod.cable.cut()

    assert (await agents[0].step(new), fleet.advice()) == (new.name, ["Advice 1", "Advice 3", "Advice 4"])
    assert (await agents[1].step(new), fleet.advice()) == (new.name, ["Advice 2", "Advice 5"])


async def test_the_wait_for_a_successor_ends(fleet, monkeypatch):
    monkeypatch.setattr(gateway_module, "_SUCCESSOR_SECONDS", 0.1)
    (pod,) = await fleet.of(1, drain_seconds=3600)
    await fleet.agent(pod).step(pod)
    await asyncio.wait_for(pod.gateway.drain(), 20)


async def test_a_push_that_fails_goes_to_the_next_in_rank(fleet):
    old, dead, last = await fleet.of(3)
    agent = fleet.agent(old, dead)
    await agent.step(old)
    drain = asyncio.create_task(old.gateway.drain())
    await dead.cable.cut()

    await drain
    await old.cable.cut()

    assert (await agent.step(last), fleet.advice()) == (last.name, advice(2))


async def test_nobody_waits_for_a_pod_that_said_goodbye(fleet):
    old, new = await fleet.of(2)
    await old.link.say_goodbye()
    old.cable.freeze()
    new.link.answer_seconds = 3600
    assert await asyncio.wait_for(fleet.agent(old).step(new), 20) == new.name
