"""An AdvisorRoute's settings, with the backend of each role looked up."""

from collections.abc import Sequence
from typing import NamedTuple

from turnout_api.advisor_route import AdvisorRouteSpec
from turnout_api.config import Backend, Route


class Roles(NamedTuple):
    spec: AdvisorRouteSpec
    executors: Sequence[Backend]
    """The executor, and then its fallback if it has one."""
    advisor: Backend

    @classmethod
    def of(cls, route: Route) -> "Roles":
        spec = route.spec
        assert isinstance(spec, AdvisorRouteSpec)
        executors = [route.backends[role.backend_ref.name] for role in (spec.executor, spec.fallback) if role]
        return cls(spec, executors, route.backends[spec.advisor.backend_ref.name])
