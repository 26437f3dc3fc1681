"""A route can hand a request to another route. These tests bring their own kind, to try the seam alone."""

import pytest

from tests.peers.conftest import fleet
from tests.peers.fleet import advice, metric
from tests.support.manifests import WIRES, backend, stage_route
from tests.support.running import request_body
from turnout_api.config import Route
from turnout_gateway.conversation.decisions import RouteDecision, TierDecision
from turnout_gateway.conversation.errors import Unavailable
from turnout_gateway.routing.registry import ROUTERS
from turnout_gateway.routing.seam import Delegator
from turnout_scripted import Say, Tokens

__all__ = ["fleet"]


@pytest.fixture
def add_front(monkeypatch):
    """Gives gateways a route `name` that hands each request to the route that `pick(caller)` returns."""

    def add(name, pick, *gateways):
        class Front(Delegator):
            def choose(self, facts, caller):
                return RouteDecision(pick(caller))

        monkeypatch.setitem(ROUTERS, name, lambda route: Front())
        front = Route(kind=name, name=name, namespace="default", model_name=name, spec=None, backends={})
        for running in gateways:
            config = running.state.catalog.config
            running.gateway.configure(config.model_copy(update={"routes": config.routes | {name: front}}))
        return front

    return add


@pytest.fixture
async def running(model, gateway):
    small = backend("small", model, price={"input": 1, "output": 1})
    return await gateway(
        small, backend("big", model, "messages", price={"input": 5, "output": 5}), stage_route()
    )


@pytest.mark.parametrize("wire", WIRES)
async def test_each_request_is_served_by_the_route_that_was_chosen_for_it(model, running, add_front, wire):
    routes = running.state.catalog.config.routes
    add_front("team", lambda caller: routes[caller.session_id], running)

    answers = [
        await running.talk(wire, "team", headers={"x-turnout-session-id": name}).say("Hi")
        for name in ("coder", "big")
    ]

    assert [seen.model for seen in model.seen] == ["small", "big"]
    assert [answer.headers.get("x-turnout-tier") for answer in answers] == ["efficient", None]


async def test_the_record_has_the_route_that_was_asked_for_and_every_decision(
    model, running, add_front, settled
):
    model.script("small", Say("OK", usage=Tokens(input=10**6)))
    inner = add_front("inner", lambda _: running.state.catalog.find("coder"), running)
    add_front("outer", lambda _: inner, running)

    await running.post("chat", request_body("chat", "outer"))
    await running.idle()

    [(record, bill)] = settled
    assert record.route.model_name == "outer"
    assert [decision.route.name for decision in record.decisions[:2]] == ["inner", "coder"]
    assert record.decisions[2:] == [TierDecision("efficient", "fall_open", reason="no strong signal")]
    assert (bill.spent, bill.baseline) == (1, 5)
    assert await metric(running, "turnout_requests_total", route="outer", outcome="ok") == 1


async def test_tokens_are_counted_by_the_chosen_routes_backend(model, running, add_front):
    add_front("team", lambda _: running.state.catalog.find("big"), running)
    result = await running.post("/v1/messages/count_tokens", request_body("messages", "team"))
    assert (result.status, model.requests) == (200, 1)


async def test_a_route_that_cannot_choose_refuses_under_its_own_name(model, running, add_front, settled):
    def refuse(_):
        raise Unavailable("That arm is broken.")

    add_front("team", refuse, running)
    result = await running.post("chat", request_body("chat", "team"))
    assert (result.status, model.requests, settled[0][0].route.name) == (503, 0, "team")


async def test_routes_that_hand_a_request_round_in_a_loop_refuse_it(model, running, add_front):
    front = add_front("team", lambda _: front, running)
    result = await running.post("chat", request_body("chat", "team"))
    assert (result.status, "form a loop" in result.json["error"]["message"]) == (503, True)


async def test_a_request_handed_to_a_route_with_state_reaches_its_sessions_owner(fleet, add_front, settled):
    pods = await fleet.of(3, budget=2)
    add_front("team", lambda _: pods[0].state.catalog.find("advised"), *pods)
    headers, served, last = {"x-turnout-session-id": fleet.session(pods[0])}, set(), None

    for pod in pods * 2:
        talk = pod.talk("chat", "team", headers=headers)
        if last:
            talk.history, talk.last = last.history, last.last
        answer = await (talk.results("ok") if last else talk.say("Task"))
        served.add(answer.headers["x-turnout-pod"])
        last = talk
    await fleet.settle()

    assert (served, fleet.advice(), len(settled)) == ({pods[0].name}, advice(2), 6)
