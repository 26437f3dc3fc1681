"""One configuration, ready to serve. A reload swaps it whole, and requests keep the one they began with."""

from dataclasses import dataclass, field

from turnout_api.config import Backend, GatewayConfig, Route
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.decisions import RouteDecision
from turnout_gateway.conversation.errors import Unavailable, UnknownModel
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.registry import ROUTERS
from turnout_gateway.routing.seam import Delegator, Router
from turnout_gateway.wires.destination import Destination

_LISTED_NAMES = 50
_MAX_DELEGATIONS = 8


@dataclass(slots=True)
class LoadedRoute:
    """A route that serves requests itself, with its algorithm."""

    config: Route
    router: Router
    _destinations: dict[tuple[str, str], list[Destination]] = field(default_factory=dict)

    def destinations(self, backend: Backend, client_format: str) -> list[Destination]:
        """One for each endpoint of `backend`, the preferred one first."""
        key = backend.name, client_format
        if key not in self._destinations:
            self._destinations[key] = Destination.all_of(backend, client_format, self.router.answering)
        return self._destinations[key]


class Catalog:
    def __init__(self, config: GatewayConfig) -> None:
        self.config = config
        self._loaded: dict[tuple[str, str, str], LoadedRoute | Delegator] = {}
        for route in config.routes.values():
            self._load(route)

    def find(self, model: str) -> Route:
        """The route that a client names. Raises the client's error if it is unknown or broken."""
        if route := self.config.routes.get(model):
            return route
        if cause := self.config.broken.get(model):
            raise Unavailable(f"Model '{model}' is not available: {cause}")
        names = sorted(self.config.routes)
        known = ", ".join(names[:_LISTED_NAMES]) + (", ..." if len(names) > _LISTED_NAMES else "")
        hint = f"Known models: {known}." if names else "No route has been applied yet."
        raise UnknownModel(f"Unknown model {model[:200]!r}. {hint}")

    def serves(self, model: str) -> bool:
        try:
            self.find(model)
        except (Unavailable, UnknownModel):
            return False
        return True

    def follow(
        self, route: Route, request: Request, caller: Caller
    ) -> tuple[LoadedRoute, list[RouteDecision]]:
        """Follow `route` to the one that serves `request`. Also return each delegation on the way."""
        decisions: list[RouteDecision] = []
        while not isinstance(loaded := self._load(route), LoadedRoute):
            if len(decisions) == _MAX_DELEGATIONS:
                raise Unavailable(f"Model '{request.model}' is not available: its routes form a loop.")
            decisions.append(loaded.choose(request, caller))
            route = decisions[-1].route
        return loaded, decisions

    def _load(self, route: Route) -> LoadedRoute | Delegator:
        key = route.kind, route.namespace, route.name
        if key not in self._loaded:
            algorithm = ROUTERS[route.kind](route)
            self._loaded[key] = (
                algorithm if isinstance(algorithm, Delegator) else LoadedRoute(route, algorithm)
            )
        return self._loaded[key]
