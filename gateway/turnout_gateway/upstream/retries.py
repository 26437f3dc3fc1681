"""Whether a failed attempt is followed by another, and how soon."""

import random

from turnout_api.config import Backend
from turnout_gateway.conversation.errors import UpstreamError

# A timeout is not among these, since it has already cost its full wait.
_RETRIED = ("transport", "rate_limit", "upstream_5xx", "invalid_response")
_LONGEST_WAIT = 10


def retry_delay(error: UpstreamError, retries: int, backend: Backend, first_delay: float) -> float | None:
    """The seconds to wait before the next attempt, or None if there is to be none."""
    if error.partial or error.reason not in _RETRIED or retries >= backend.spec.max_retries:
        return None
    backoff: float = first_delay * 2 ** min(retries, 3) * random.uniform(0.5, 1.5)
    if error.retry_after is None:
        return backoff
    return error.retry_after + backoff / 2 if error.retry_after <= _LONGEST_WAIT else None
