"""The choices that routes make about where a request goes. A request has a list of them."""

from typing import Literal

from msgspec import Struct

from turnout_api.config import Route

Tier = Literal["capable", "efficient"]
DecisionSource = Literal[
    "override", "tests_passed", "dimensions", "capable_hold", "llm-classifier", "fall_open"
]
"""The steps that can choose a tier."""
ClassifierOutcome = Literal["verdict", "reused", "abstained", "unparseable", "error", "timeout"]


class RouteDecision(Struct, frozen=True):
    """A route handed the request to another route."""

    route: Route
    """The route that received it."""


class TierDecision(Struct, frozen=True):
    """A StageRoute sent the request to a tier. Falling back to the other tier is a further decision."""

    tier: Tier
    source: DecisionSource
    """The step that made the first choice of tier."""
    score: float = 0.0
    switched: bool = False
    """The first choice differs from that of the turn before."""
    classifier: ClassifierOutcome | None = None
    """None if the classifier had no part in it."""


Decision = RouteDecision | TierDecision
