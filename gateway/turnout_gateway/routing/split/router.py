"""Serves a SplitRoute: hand the request to the first rule that matches, or else to its session's arm."""

from collections.abc import Iterable

from turnout_api.config import Route
from turnout_api.names import readings
from turnout_api.patterns import matches
from turnout_api.split_route import Match, SplitRouteSpec
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.decisions import RouteDecision
from turnout_gateway.conversation.facts import TurnFacts
from turnout_gateway.routing.seam import Delegator
from turnout_gateway.routing.split.assignment import arm_of


class SplitRouter(Delegator):
    def __init__(self, route: Route) -> None:
        assert isinstance(route.spec, SplitRouteSpec)
        self._spec, self._targets = route.spec, route.targets()
        self._name = f"{route.namespace}/{route.model_name}"

    def choose(self, facts: TurnFacts, caller: Caller) -> RouteDecision:
        arm = arm_of(self._spec.arms, self._name, caller.client, facts.session)
        for number, rule in enumerate(self._spec.rules, 1):
            if _applies(rule.match, facts, caller.client):
                return RouteDecision(self._targets.get(rule.target), arm, number)
        return RouteDecision(self._targets.get(arm.target), arm)


def _applies(match: Match, facts: TurnFacts, client: str) -> bool:
    return (
        (match.work is None or facts.work in match.work)
        and _any_matches(match.clients, [client])
        and _any_matches(match.models, [name for name, _ in readings(facts.requested_model)])
    )


def _any_matches(patterns: list[str] | None, names: Iterable[str]) -> bool:
    return patterns is None or any(matches(pattern, name) for name in names for pattern in patterns)
