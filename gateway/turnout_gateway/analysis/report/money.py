"""Money as whole nanodollars. Unlike floats, these add up to the same sum in any order."""

from turnout_gateway.analysis.report.lines import RequestLine

NANOS_PER_USD = 1_000_000_000


def to_nanos(usd: float) -> int:
    return round(usd * NANOS_PER_USD)


def to_usd(nanos: int) -> float:
    return nanos / NANOS_PER_USD


def known_cost(request: RequestLine) -> int:
    """What the request's priced calls cost."""
    if request.cost_usd is not None:
        return to_nanos(request.cost_usd)
    return sum(to_nanos(call.cost_usd or 0) for call in request.all_calls())
