"""Bounds on what the gateway takes on, so that overload is a quick refusal and never an OOM kill."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from turnout_gateway.conversation.errors import Overloaded, TooLarge
from turnout_gateway.conversation.parts import Text
from turnout_gateway.conversation.request import Lazy, Request
from turnout_gateway.settings import Settings

# What the Python objects for a message, field or call id cost beyond its bytes.
_OBJECT_BYTES = 250
# Replies may go this far past the limit, so that a turn already paid for outranks a new request.
_HEADROOM = 1.25
_MAX_FIELDS = 1000
_WORTH_SHRINKING = 64 * 1024


class Admission:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.buffered = 0
        self.tasks: set[asyncio.Task[Any]] = set()
        self.stopping = False

    @property
    def requests(self) -> int:
        return len(self.tasks)

    def stop_all(self) -> None:
        """End every request under way, as if the gateway had no room for it."""
        self.stopping = True
        for task in self.tasks:
            task.cancel()


class Ticket:
    """One request's share."""

    def __init__(self, admission: Admission) -> None:
        self._admission = admission
        self._bytes = 0

    def __enter__(self) -> Self:
        if self._admission.requests >= self._admission.settings.max_requests:
            raise Overloaded("The gateway is serving as many requests as it can. Try again shortly.")
        task = asyncio.current_task()
        assert task is not None
        self._task = task
        self._admission.tasks.add(task)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._admission.tasks.remove(self._task)
        self.give_back()
        if kind is asyncio.CancelledError and self._admission.stopping and not self._task.uncancel():
            raise Overloaded("The gateway stopped before the reply was complete. Try again.") from None

    def take(self, size: int, headroom: float = _HEADROOM) -> None:
        admission = self._admission
        if admission.buffered + size > admission.settings.max_buffered_bytes * headroom:
            raise Overloaded("The gateway is holding as much data as it can. Try again shortly.")
        admission.buffered += size
        self._bytes += size

    def admit(self, request: Request) -> None:
        """A body of tiny messages costs many times its size."""
        limit = self._admission.settings.max_messages
        if len(request.items) > limit or len(request.fields) > _MAX_FIELDS:
            raise TooLarge(
                f"The request has more than {limit:,} messages or {_MAX_FIELDS:,} top-level fields."
            )
        objects = len(request.fields) + len(request.items) + sum([len(item.ids) for item in request.items])
        self.take(objects * _OBJECT_BYTES)

    @contextmanager
    def holding(self, request: Request) -> Iterator[None]:
        """For a request that the gateway made, such as an advisor's transcript."""
        parts = (part for item in request.items for part in item.parts)
        before = self._bytes
        self.take(sum(sys.getsizeof(part.text) for part in parts if type(part) is Text))
        try:
            yield
        finally:
            self.give_back(keep=before)

    def give_back(self, keep: int = 0) -> None:
        self._admission.buffered -= self._bytes - keep
        self._bytes = keep


def shrink(request: Request) -> None:
    """Call before a long wait. Decoded text takes up to four times its bytes, which no ticket counts."""
    if request.size > _WORTH_SHRINKING:
        for item in request.items:
            if item.raw is not None:
                item.decoded = None
        if isinstance(request.read_options, Lazy):
            request.read_options.value = None
