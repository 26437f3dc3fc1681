"""Which endpoints keep failing, and should be left alone for a while."""

import time
from collections.abc import Callable

from turnout_api.config import Backend, Endpoint
from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.conversation.record import Purpose

FAILURES_BEFORE_REST = 5
REST_SECONDS = 20
_THE_REQUESTS_FAULT = ("overflow", "upstream_4xx")

_Key = tuple[object, ...]


class Breaker:
    """Rests an endpoint after several calls in a row have failed on it, then lets one through as a probe.

    Each purpose is counted apart: a model too slow for a classifier's timeout may still answer turns.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failing: dict[_Key, tuple[int, float]] = {}
        """The failures in a row, and when the rest would end."""

    def is_resting(self, backend: Backend, purpose: Purpose) -> bool:
        """Whether all of the backend's endpoints are resting. When a rest ends, one caller is told no."""
        if not self._failing:
            return False
        return not any(self._lets_through(_key(backend, each, purpose)) for each in backend.endpoints)

    def is_endpoint_resting(self, backend: Backend, endpoint: Endpoint, purpose: Purpose) -> bool:
        failures, until = self._failing.get(_key(backend, endpoint, purpose), (0, 0.0))
        return failures >= FAILURES_BEFORE_REST and self._clock() < until

    def succeeded(self, backend: Backend, endpoint: Endpoint, purpose: Purpose) -> None:
        if self._failing:
            self._failing.pop(_key(backend, endpoint, purpose), None)

    def failed(self, backend: Backend, endpoint: Endpoint, purpose: Purpose, error: UpstreamError) -> None:
        if error.reason not in _THE_REQUESTS_FAULT:
            key = _key(backend, endpoint, purpose)
            failures, _ = self._failing.get(key, (0, 0.0))
            self._failing[key] = failures + 1, self._clock() + REST_SECONDS

    def _lets_through(self, key: _Key) -> bool:
        failures, until = self._failing.get(key, (0, 0.0))
        if failures < FAILURES_BEFORE_REST:
            return True
        if self._clock() < until:
            return False
        self._failing[key] = failures, self._clock() + REST_SECONDS  # Others wait for this probe's result.
        return True


def _key(backend: Backend, endpoint: Endpoint, purpose: Purpose) -> _Key:
    """What failures are counted by. A corrected URL, model or key gets a fresh start."""
    return purpose, backend.namespace, backend.name, endpoint.base_url, endpoint.model, hash(endpoint.api_key)
