"""A StageRoute as `explain` and `replay` need it. They call no model, so they need no key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from turnout_api import manifests
from turnout_api.model_backend import ModelBackendSpec
from turnout_api.price import Price
from turnout_api.stage_route import StageRouteSpec
from turnout_gateway.conversation.decisions import Tier


class NoRoute(Exception):
    """The manifests do not give the one StageRoute that is wanted. The arguments say why."""


@dataclass(frozen=True)
class OfflineRoute:
    """A StageRoute with the specs and prices of the backends in its namespace."""

    name: str
    spec: StageRouteSpec
    backends: dict[str, ModelBackendSpec]
    prices: dict[str, Price]
    """The price in use, for each backend that has one."""

    def backend_name(self, tier: Tier) -> str:
        return (self.spec.capable if tier == "capable" else self.spec.efficient).backend_ref.name

    def backend(self, tier: Tier) -> ModelBackendSpec | None:
        """The spec of a tier's backend, or None if the manifests do not have it."""
        return self.backends.get(self.backend_name(tier))

    def price(self, tier: Tier) -> Price | None:
        return self.prices.get(self.backend_name(tier))


def load_route(paths: Sequence[Path], name: str | None, *, preferred: str = "") -> OfflineRoute:
    """Load the route called `name`. With no name, take the one called `preferred`, or the only one."""
    loaded = manifests.load(paths, {})
    if loaded.errors:
        raise NoRoute(*loaded.errors)
    resources = [outcome.resource for outcome in loaded.outcomes]
    routes = [each for each in resources if isinstance(each.spec, StageRouteSpec)]
    wanted = name or preferred
    named = [each for each in routes if each.model_name == wanted] or [r for r in routes if r.name == wanted]
    if not named and (name or len(routes) != 1):
        known = ", ".join(each.model_name or each.name for each in routes)
        if not routes:
            raise NoRoute("these manifests hold no StageRoute")
        raise NoRoute(
            f"no StageRoute is called '{name}'; there is {known}" if name else f"choose with --route: {known}"
        )
    route = (named or routes)[0]
    assert isinstance(route.spec, StageRouteSpec)
    backends = {
        each.name: each.spec
        for each in resources
        if isinstance(each.spec, ModelBackendSpec) and each.namespace == route.namespace
    }
    prices = {
        each.resource.name: each.pricing.price
        for each in loaded.outcomes
        if each.pricing and each.resource.namespace == route.namespace
    }
    return OfflineRoute(route.model_name or route.name, route.spec, backends, prices)
