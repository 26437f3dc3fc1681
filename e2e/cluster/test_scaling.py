"""Checks that sessions keep their advice and budgets while pods come, go and crash."""

import asyncio
import time
from asyncio import to_thread
from collections import Counter

import pytest

from e2e.support.cluster import traefik
from e2e.support.cluster.crowd import agent_factory, background_load, turns
from e2e.support.cluster.kube import GATEWAYS, Loaded
from e2e.support.cluster.load import BUDGET, Failed, Models
from e2e.support.polling import eventually
from tests.support.manifests import advisor_route, backend
from turnout_scripted import ScriptedModel

# Runs in the pod, which sees no processes but its own.
KILL = """
import os, pathlib
for process in pathlib.Path("/proc").glob("[0-9]*"):
    if b"--config" in (process / "cmdline").read_bytes().split(b"\\0"):
        os.kill(int(process.name), 9)
        break
"""


@pytest.fixture(scope="module")
def scripted(cluster):
    with ScriptedModel(cluster.host_ip, keep_seen=False) as model:
        yield model
    assert not model.refused


@pytest.fixture
def models(scripted):
    return Models(scripted)


def add_route(release, model):
    route = advisor_route("advised", toolCall={"maxUsesPerSession": BUDGET})
    release.apply(backend("small", model.url), backend("big", model.url), route)
    release.wait_ready("advisorroute/advised")


@pytest.fixture(scope="module")
def three(cluster, scripted):
    with Loaded() as release:
        release.install({"gateway": {"replicas": 3}})
        add_route(release, scripted)
        yield release


@pytest.fixture
async def agents():
    async with agent_factory() as make:
        yield make


async def agreed(agents, release, **options):
    """Wait until the pods' cached DNS answers list all three. Until then a session may move, unharmed."""
    deadline = time.monotonic() + 90
    while True:
        crowd = agents(release, 24, keep_alive=False, **options)
        try:
            await turns(crowd, 3)
        except Failed:
            assert time.monotonic() < deadline
        else:
            if all(len(set(each.pods)) == 1 for each in crowd) and len({each.pods[0] for each in crowd}) == 3:
                return
            assert time.monotonic() < deadline
        await asyncio.sleep(1)


async def test_a_session_has_one_pod_and_exactly_its_budget(three, models, agents):
    await agreed(agents, three)
    crowd = agents(three, 18, keep_alive=False)

    await turns(crowd, BUDGET + 3)

    for agent in crowd:
        assert len(set(agent.pods)) == 1, (agent.wire, agent.pods)
        assert agent.lost_nothing, (agent.wire, agent.advice)
        assert models.consults[agent.name] == BUDGET
    assert all(
        'turnout_forwards_total{result="ok"} 0.0' not in three.admin(pod, "/metrics") for pod in three.pods()
    )


def service_for(release, pods):
    """The URL of a Service that leads to these pods alone."""
    release.kubectl("label", "pods", *pods, "e2e=chosen")
    ports = [{"port": 8080, "targetPort": "http"}]
    spec = {"type": "NodePort", "selector": {"e2e": "chosen"}, "ports": ports}
    release.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "chosen"}, "spec": spec})
    return release.wait_open("chosen")


async def test_a_crash_fails_only_the_requests_in_that_pod(three, scripted, models, agents):
    # Entering by the other two pods shows which requests pass through the victim: those that it owns.
    victim, *others = [pod["metadata"]["name"] for pod in three.pods()]
    url = service_for(three, others)
    await agreed(agents, three, url=url)
    crowd = agents(three, 48, url=url)
    await turns(crowd, 2)
    orphans = [agent for agent in crowd if agent.pods[-1] == victim]
    failed = []

    async def hold(agent):
        try:
            await agent.turn("hold")
        except Failed as error:
            await agent.turn()
            failed.append((agent, str(error)))

    holding = asyncio.gather(*map(hold, crowd))
    await to_thread(eventually, lambda: models.held == len(crowd))
    # The exec dies with the container, so its own status says nothing.
    await to_thread(three.run, "kubectl", "exec", victim, "--", "python", "-c", KILL, check=False)
    await to_thread(eventually, lambda: len(failed) >= len(orphans))
    scripted.release(models.gate)
    await holding

    assert orphans
    assert {agent for agent, _ in failed} == set(orphans)
    assert all("went away" in error for _, error in failed)
    assert all(agent.pods[-1] != victim for agent in orphans)

    # The container restarts empty, and takes its sessions back with what they have learnt since.
    await agreed(agents, three, url=url)
    await turns(crowd, 1)
    for agent in crowd:
        assert agent.pods[-1] == agent.pods[0]
        assert agent.advice == ([1, 2, 1, 2] if agent in orphans else [1, 2, 3, 4])


async def test_sessions_outlive_the_deletion_of_every_pod_at_once(three, models, agents):
    crowd = agents(three, 24, keep_alive=False)
    await turns(crowd, 2)

    await to_thread(three.kubectl, "delete", "pods", "-l", GATEWAYS, "--wait=false")
    await to_thread(three.scale, "gateway", 1)
    await to_thread(three.settle, 1)

    await turns(crowd, 1)
    assert all(agent.lost_nothing and agent.pods[-1] != agent.pods[0] for agent in crowd)


@pytest.mark.parametrize("entrance", ["service", pytest.param("ingress", marks=traefik.needed)])
async def test_scaling_rollouts_and_upgrades_fail_no_request_and_lose_no_advice(
    cleanup, scripted, models, agents, entrance
):
    values = traefik.INGRESS if entrance == "ingress" else {}
    release = cleanup.enter_context(Loaded()).install(values)
    if values:
        cleanup.enter_context(traefik.in_front_of(release))
    add_route(release, scripted)
    steps = [
        lambda: release.scale("gateway", 3),
        lambda: release.kubectl("rollout", "restart", "deployment/turnout-gateway"),
        lambda: release.install(values | {"gateway": {"podAnnotations": {"e2e": "upgraded"}}}),
        lambda: release.scale("gateway", 2),
    ]
    # These say nothing while all their pods are replaced twice, so only pushes can save them.
    sleepers = agents(release, 12)
    await turns(sleepers, 2)
    async with background_load(agents, release, ["advised"] * 54) as load:
        # Each step starts while the pods that the last one replaced are still draining.
        for step in steps:
            await asyncio.sleep(3)
            await to_thread(step)
            await to_thread(
                release.kubectl, "rollout", "status", "deployment/turnout-gateway", "--timeout=300s"
            )
        await to_thread(release.settle, 2)
        await asyncio.sleep(2)
    await turns(sleepers, 1)

    everyone, failures = load.agents + sleepers, load.failures
    served = Counter(pod for agent in everyone for pod in agent.pods)
    moved = sum(len(set(agent.pods)) > 1 for agent in everyone)
    print(f"{served.total()} requests, {len(everyone)} sessions, {moved} of which moved, {len(served)} pods")
    assert not failures, "\n".join(failures)
    assert not (forgetful := [agent.story for agent in everyone if not agent.lost_nothing]), "\n".join(
        forgetful
    )
    assert all(models.consults[agent.name] == min(len(agent.pods), BUDGET) for agent in everyone)
    assert len(served) == 9
    assert moved > 54
