"""One configuration, ready to serve. A reload swaps it whole, and requests keep the one they began with."""

from dataclasses import dataclass, field

from turnout_api.config import Backend, GatewayConfig, Route
from turnout_gateway.conversation.errors import Unavailable, UnknownModel
from turnout_gateway.routing.registry import ROUTERS
from turnout_gateway.routing.seam import Router
from turnout_gateway.wires.destination import Destination

_LISTED_NAMES = 50


@dataclass(slots=True)
class Served:
    route: Route
    router: Router
    _targets: dict[tuple[str, str], Destination] = field(default_factory=dict)

    def destination(self, backend: Backend, client_format: str) -> Destination:
        key = backend.name, client_format
        if key not in self._targets:
            self._targets[key] = Destination.of(backend, client_format, self.router.answering)
        return self._targets[key]


class Catalog:
    def __init__(self, config: GatewayConfig) -> None:
        self.config = config
        self.served = {
            name: Served(route, ROUTERS[route.kind](route)) for name, route in config.routes.items()
        }

    def find(self, model: str) -> Served:
        if served := self.served.get(model):
            return served
        if cause := self.config.broken.get(model):
            raise Unavailable(f"Model '{model}' is not available: {cause}")
        names = sorted(self.served)
        known = ", ".join(names[:_LISTED_NAMES]) + (", ..." if len(names) > _LISTED_NAMES else "")
        hint = f"Known models: {known}." if names else "No route has been applied yet."
        raise UnknownModel(f"Unknown model {model[:200]!r}. {hint}")
