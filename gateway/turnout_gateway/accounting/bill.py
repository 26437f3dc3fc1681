"""What a request cost, and what its answer would have cost on the strong model alone."""

from typing import NamedTuple

from turnout_api.config import Backend, Route
from turnout_api.model_backend import Price
from turnout_gateway.conversation.record import Attempt, Record
from turnout_gateway.conversation.reply import Usage


def cost(price: Price | None, usage: Usage) -> float | None:
    """USD, or None without a price. A cache rate that is not given is the input rate."""
    if price is None:
        return None
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    prompt = usage.input * price.input + usage.cached * read + usage.cache_creation * write
    return (prompt + usage.output * price.output) / 1e6


def warmed(usage: Usage, share: float) -> Usage:
    """`usage` with at least `share` of its prompt read from the cache. No cache write is made up."""
    cached = max(usage.cached, round(usage.prompt * min(share, 1.0)))
    written = min(usage.prompt - cached, usage.cache_creation)
    return Usage(usage.prompt - cached - written, cached, written, usage.output, usage.reasoning)


def strong_backend(route: Route) -> Backend | None:
    """The model that the route saves against. A backend served unrouted has none."""
    name = route.spec.baseline() if route.spec else None
    return route.backends[name] if name else None


class Bill(NamedTuple):
    calls: list[tuple[Attempt, float | None]]
    """Each call with its cost, which is None on a backend with no price."""
    answer: Attempt | None
    """The attempt that the client got, if any."""
    spent: float
    """On the priced calls."""
    unpriced_tokens: int
    baseline: float | None
    """None unless both sides of the comparison are fully priced."""


def bill_of(record: Record) -> Bill:
    calls = [(call, cost(call.backend.spec.price, call.usage)) for call in record.calls]
    answer, spent, unpriced = None, 0.0, 0
    for call, usd in calls:
        if call.purpose == "answer":
            answer = call
        if usd is None:
            unpriced += call.usage.prompt + call.usage.output
        else:
            spent += usd
    return Bill(calls, answer, spent, unpriced, None if unpriced else _baseline(record, answer))


def _baseline(record: Record, answer: Attempt | None) -> float | None:
    strong = strong_backend(record.route) if record.route else None
    if strong is None or strong.spec.price is None:
        return None
    if answer is None:
        return 0.0
    paid = cost(answer.backend.spec.price, answer.usage)
    if paid is None or record.status >= 400:
        # Half an answer saves nothing, however cheap it was.
        return paid
    alone = cost(strong.spec.price, warmed(answer.usage, record.warm_share)) or 0.0
    if answer.backend.name != strong.name:
        return alone
    # The strong model answered, so the most that routing can have done is let its cache go cold.
    stage = record.stage
    moved = record.fallbacks or (stage and (stage.switched or stage.classifier))
    return min(alone, paid) if moved else paid
