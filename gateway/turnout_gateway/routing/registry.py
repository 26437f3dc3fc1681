"""The algorithm for each kind of route."""

from collections.abc import Callable

from turnout_api.config import Route
from turnout_gateway.routing.advisor.router import AdvisorRouter
from turnout_gateway.routing.direct import DirectRouter
from turnout_gateway.routing.seam import Delegator, Router
from turnout_gateway.routing.split.router import SplitRouter
from turnout_gateway.routing.stage.router import StageRouter

ROUTERS: dict[str, Callable[[Route], Router | Delegator]] = {
    "ModelBackend": DirectRouter,
    "StageRoute": StageRouter,
    "AdvisorRoute": AdvisorRouter,
    "SplitRoute": SplitRouter,
}
