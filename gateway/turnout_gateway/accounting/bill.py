"""What a request cost, and what its answer would have cost on the strong model alone."""

from typing import NamedTuple

from turnout_api.config import Backend, Route
from turnout_api.split_route import SplitRouteSpec
from turnout_gateway.accounting.cache import with_cached
from turnout_gateway.accounting.prices import cost
from turnout_gateway.conversation.record import Attempt, Record


class Bill(NamedTuple):
    attempts: list[tuple[Attempt, float | None]]
    """Each attempt with its cost, which is None on a backend with no price."""
    answer: Attempt | None
    """The attempt that the client got, if any."""
    spent: float
    """The sum of the costs that are known."""
    unpriced_tokens: int
    baseline: float | None
    """The estimated cost of the answer on the strong model alone. None unless both sides are fully priced."""

    @property
    def cost(self) -> float | None:
        """The whole cost, or None if any of it is unknown."""
        return None if self.unpriced_tokens else self.spent


def bill_of(record: Record) -> Bill:
    attempts = [(attempt, cost(attempt.backend.spec.price, attempt.usage)) for attempt in record.attempts]
    answer, spent, unpriced = None, 0.0, 0
    for attempt, usd in attempts:
        if attempt.purpose == "answer":
            answer = attempt
        if usd is None:
            unpriced += attempt.usage.prompt + attempt.usage.output
        else:
            spent += usd
    return Bill(attempts, answer, spent, unpriced, None if unpriced else _baseline(record, answer))


def strong_backend(route: Route) -> Backend | None:
    """The model that the route's savings are measured against. A backend served unrouted has none."""
    if isinstance(spec := route.spec, SplitRouteSpec):
        control = next((arm.target for arm in spec.arms if arm.name == spec.control), None)
        target = route.targets().get(control) if control else None
        return (strong_backend(target) or target.backends[target.name]) if target else None
    name = spec.baseline() if spec else None
    return route.backends[name] if name else None


def baseline_backend(record: Record) -> Backend | None:
    """The strong model of the route that served or, if a SplitRoute named a backend, of its control arm."""
    if record.route is None or (serving := record.serving_route) is None:
        return None
    return strong_backend(serving) or strong_backend(record.route)


def _baseline(record: Record, answer: Attempt | None) -> float | None:
    strong = baseline_backend(record)
    if strong is None or strong.spec.price is None:
        return None
    if answer is None:
        return 0.0
    paid = cost(answer.backend.spec.price, answer.usage)
    if paid is None or record.status >= 400:
        # Half an answer saves nothing, however cheap it was.
        return paid
    warm = with_cached(answer.usage, round(answer.usage.prompt * record.warm_share))
    alone = cost(strong.spec.price, warm) or 0.0
    if answer.backend.name != strong.name:
        return alone
    # The strong model answered, so the most that routing can have done is let its cache go cold.
    decision = record.tier_decision
    moved = record.fallbacks or (decision and (decision.switched or decision.classifier))
    return min(alone, paid) if moved else paid
