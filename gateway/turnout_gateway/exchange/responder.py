"""The way to the client: one reply, however many passes it takes, kept alive while they are silent."""

import asyncio
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from aiohttp import web

from turnout_gateway.conversation.errors import BadRequest, TurnoutError, UpstreamError
from turnout_gateway.conversation.record import Record
from turnout_gateway.conversation.reply import Closed, Event, Opened, Reply, events_of
from turnout_gateway.settings import Settings
from turnout_gateway.wires.codec import encode
from turnout_gateway.wires.reading import Piece
from turnout_gateway.wires.wire import Wire
from turnout_gateway.wires.writing import StreamWriter

log = logging.getLogger(__name__)

_STREAM_HEADERS = {
    "Content-Type": "text/event-stream",
    "Cache-Control": "no-cache",
    "X-Accel-Buffering": "no",
}
# Codex gives up on a 429 that names no wait.
_DEFAULT_RETRY_AFTER = 2


class Source(Protocol):
    """A pass, as the outlet sees it."""

    verbatim: bool
    """Its bytes suit the client as they are."""
    sent: list[Event]

    def take_opening(self) -> list[Piece]: ...


class Outlet:
    def __init__(self, http: web.BaseRequest, wire: Wire, record: Record, settings: Settings) -> None:
        self.http, self.wire, self._record, self._settings = http, wire, record, settings
        self.response: web.StreamResponse | None = None
        self.ended = False
        """The client has been sent the whole reply."""
        self._loop = asyncio.get_running_loop()
        self._writer: StreamWriter
        self._current: Source | None = None
        self._relaying: Source | None = None
        """The pass whose own bytes the client is getting. Only the one that opened the stream can be."""
        self._taken_over = False
        self._last_write = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._beating: asyncio.Task[None] | None = None

    def expect_stream(self, model: str, wants_usage: bool) -> None:
        self._writer = self.wire.writer(model, wants_usage)
        self._timer = self._loop.call_later(self._settings.first_keep_alive_seconds, self._wake)

    def answered(self, source: Source) -> None:
        """A model server has said 200, so there is little hope left of reporting an error by status."""
        self._current = source
        due = self._loop.time() + self._settings.keep_alive_seconds
        if self._timer is not None and due < self._timer.when():
            self._timer.cancel()
            self._timer = self._loop.call_at(due, self._wake)

    def withdraw(self) -> None:
        """That pass has failed."""
        self._current = None

    async def send(self, source: Source, pieces: list[Piece]) -> None:
        writer = self._writer
        if source.verbatim and not writer.opened:
            events = (event for piece in pieces for event in piece.events)
            if opened := next((event for event in events if isinstance(event, Opened)), None):
                self._relaying = source
                writer.adopt(opened)
        if source is self._relaying:
            await self.write(writer.relay([piece.data for piece in pieces]))
        else:
            await self.write(self._render([event for piece in pieces for event in piece.events]))

    async def send_reply(self, reply: Reply, own_bytes: bytes | None = None) -> None:
        if self._record.stream:
            opened, closed = Opened(reply.id, reply.model, reply.usage), Closed(reply.stop, reply.usage)
            await self.write(self._render([opened, *events_of(reply.parts), closed]))
        else:
            self.send_json(own_bytes or encode(self.wire.write_reply(reply)))

    def send_json(self, body: bytes, status: int = 200) -> None:
        self.response = web.Response(
            body=body, status=status, content_type="application/json", headers=self._headers()
        )

    async def take_over_stream(self, headers: dict[str, str]) -> None:
        """Begin a stream that another pod writes and keeps alive."""
        self._writer = self.wire.writer("", False)
        self._writer.opened = self._taken_over = True
        self._timer = self._loop.call_later(self._settings.keep_alive_seconds, self._wake)
        self.response = web.StreamResponse(headers=headers)
        await self.response.prepare(self.http)

    async def write(self, data: bytes) -> None:
        if not data:
            return
        self._last_write = self._loop.time()
        if self.response is None:
            self.response = web.StreamResponse(headers=self._headers() | _STREAM_HEADERS)
            await self.response.prepare(self.http)
        await self.response.write(data)

    async def fail(self, cause: Exception) -> None:
        self.close()
        error = _for_client(cause, self._record.request_id)
        if isinstance(error, UpstreamError) and error.status == 529 and error.format != self.wire.format:
            error.status = self.wire.overloaded_status
        streaming = self.response is not None and self.response.prepared
        if streaming and error.status == 408:
            error.status = 504  # Clients retry a 408, but not the event that stands for a 4xx.
        self._record.status, self._record.error = error.status, error.code
        if streaming:
            with suppress(ConnectionError):
                await self.write(self._writer.fail(error))
            return
        self.send_json(self.wire.error_body(error), error.status)
        assert self.response is not None
        if error.retry_after is not None or error.status == 429:
            wait = _DEFAULT_RETRY_AFTER if error.retry_after is None else error.retry_after
            self.response.headers["Retry-After"] = str(math.ceil(wait))

    def close(self) -> None:
        for pending in (self._timer, self._beating):
            if pending is not None:
                pending.cancel()
        self._timer = self._beating = self._current = self._relaying = None

    def _render(self, events: Sequence[Event]) -> bytes:
        if self._relaying is not None:
            self._writer.catch_up(self._relaying.sent)
            self._relaying = None
        return self._writer.write(events)

    def _wake(self) -> None:
        now, interval = self._loop.time(), self._settings.keep_alive_seconds
        due = self._last_write + interval
        if self.http.protocol.writing_paused:
            due = now + interval
            if now - self._last_write > self._settings.unread_seconds and self.http.transport:
                self.http.transport.abort()
        elif self.response is None or now >= due:
            due = now + interval
            if self._beating is None or self._beating.done():
                self._beating = self._loop.create_task(self._beat())
        self._timer = self._loop.call_at(due, self._wake)

    async def _beat(self) -> None:
        with suppress(ConnectionError):
            if self._current and not self._writer.opened and (opening := self._current.take_opening()):
                await self.send(self._current, opening)
            elif not (self.ended or self._taken_over):
                await self.write(self._writer.keep_alive())

    def _headers(self) -> dict[str, str]:
        record = self._record
        headers = {"x-request-id": record.request_id, "x-turnout-pod": self._settings.pod}
        # A keep-alive can go out before any backend has answered, and a fallback may yet change which does.
        unsure = self._beating and not self._current and record.route and record.route.spec
        if record.backend is not None and not unsure:
            headers["x-turnout-backend"] = record.backend.name
        if record.stage is not None:
            headers["x-turnout-decision"] = record.stage.source
            if not unsure:
                headers["x-turnout-tier"] = record.stage.tier
        return headers


def _for_client(error: Exception, request_id: str) -> TurnoutError:
    if isinstance(error, TurnoutError):
        return error
    if isinstance(error, RecursionError):  # JSON that the parser just took can be too deep for what follows.
        return BadRequest("The request is nested too deeply.")
    log.error("Request %s failed", request_id, exc_info=error)
    return TurnoutError(f"The gateway failed on request {request_id}. See its log.")
