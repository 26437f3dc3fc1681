"""Picks an AdvisorRoute's strategy."""

from collections.abc import Sequence

from turnout_api.advisor_route import AdvisorRouteSpec
from turnout_api.config import Backend, Route
from turnout_gateway.conversation.errors import BadRequest
from turnout_gateway.routing.advisor.advised_reply import Team
from turnout_gateway.routing.advisor.gate import ReviewGate
from turnout_gateway.routing.advisor.tool import AdvisorTool
from turnout_gateway.routing.seam import Exchange


class AdvisorRouter:
    stateful = True

    def __init__(self, route: Route) -> None:
        spec = route.spec
        assert isinstance(spec, AdvisorRouteSpec)
        executors = [role for role in (spec.executor, spec.fallback) if role]
        self.answering: Sequence[Backend] = [route.backends[role.backend_ref.name] for role in executors]
        team = Team(spec, self.answering, route.backends[spec.advisor.backend_ref.name])
        self._strategy = AdvisorTool(team) if spec.strategy == "tool_call" else ReviewGate(team)

    async def serve(self, exchange: Exchange) -> None:
        if exchange.request.options.replies > 1:
            raise BadRequest(
                "`n` above 1 is not supported on this model: an advisor follows one conversation."
            )
        await self._strategy.serve(exchange)
