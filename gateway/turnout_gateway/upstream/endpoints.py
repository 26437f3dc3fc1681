"""Which of a backend's endpoints an attempt goes to."""

from collections.abc import Sequence

from turnout_api.config import Endpoint
from turnout_gateway.conversation.record import Purpose
from turnout_gateway.upstream.health import Breaker
from turnout_gateway.wires.destination import Destination


def choose_destination(
    destinations: Sequence[Destination], breaker: Breaker, purpose: Purpose, failed: Sequence[Endpoint] = ()
) -> Destination:
    """Prefer the endpoints that have `failed` this call least, then those not resting, then the first."""
    if len(destinations) == 1:
        return destinations[0]

    def rank(each: Destination) -> tuple[int, bool]:
        return failed.count(each.endpoint), breaker.is_endpoint_resting(each.backend, each.endpoint, purpose)

    return min(destinations, key=rank)
