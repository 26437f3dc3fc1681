"""What a request cost."""

from collections.abc import Sequence
from typing import NamedTuple

from turnout_api.config import Route
from turnout_api.price import Price
from turnout_gateway.accounting.baseline import bare_name, baseline_of
from turnout_gateway.accounting.prices import cost, search_cost
from turnout_gateway.conversation.charges import EstimateCause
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
    """The estimated cost of the answer on the strong model alone. None unless the route is fully priced."""
    estimated_because: Sequence[EstimateCause]
    """Why the tokens or the cost are not exact. Empty if they are."""
    estimated_spend: float
    """The part of `spent` that is from attempts whose cost is not exact."""

    @property
    def cost(self) -> float | None:
        """The whole cost, or None if any of it is unknown."""
        return None if self.unpriced_tokens else self.spent


def bill_of(record: Record) -> Bill:
    attempts = [(attempt, _cost_of(attempt, record.route)) for attempt in record.attempts]
    answer, spent, unpriced, estimated_spend = None, 0.0, 0, 0.0
    causes: list[EstimateCause] = []
    for attempt, usd in attempts:
        if attempt.purpose == "answer":
            answer = attempt
        if usd is None:
            unpriced += attempt.usage.prompt + attempt.usage.output
        else:
            spent += usd
        if more := estimate_causes(attempt):
            causes += more
            estimated_spend += usd or 0.0
    baseline = baseline_of(record, [(each, usd or 0.0) for each, usd in attempts if each.purpose == "answer"])
    return Bill(attempts, answer, spent, unpriced, baseline, sorted(set(causes)), estimated_spend)


def estimate_causes(attempt: Attempt) -> list[EstimateCause]:
    """Why an attempt's tokens or cost are not exact."""
    backend, extras = attempt.backend, attempt.extras
    causes = list(extras.estimated_because)
    if any(each.other_model is not None for each in extras.iterations):
        causes.append("other_model")
    if extras.web_searches and (price := backend.price) and price.web_search is None:
        causes.append("web_search")
    if backend.pricing and backend.pricing.approximate and attempt.usage.prompt:
        causes.append("list_price")
    return causes


def _cost_of(attempt: Attempt, route: Route | None) -> float | None:
    if (price := attempt.backend.price) is None:
        return None
    usd = search_cost(price, attempt.extras.web_searches)
    # One by one, because each prompt is held against the long-context threshold alone.
    for each in attempt.iterations:
        other = _price_of_model(each.other_model, route) if each.other_model and route else None
        usd += cost(other or price, each.usage)
    return usd


def _price_of_model(model: str, route: Route) -> Price | None:
    """The price of a model that a provider ran on its own, if one of the route's backends serves it too."""
    for backend in route.all_backends():
        names = backend.spec.model, backend.spec.catalog_model or backend.spec.model
        if backend.price and bare_name(model) in map(bare_name, names):
            return backend.price
    return None
