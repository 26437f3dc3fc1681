"""Gives an algorithm its seam: joins the wires, the upstream client and the way to the client."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from multidict import CIMultiDict

from turnout_api.config import Backend
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.errors import BadRequest, Overloaded, UpstreamError
from turnout_gateway.conversation.record import Attempt, Purpose, Record
from turnout_gateway.conversation.reply import Reply
from turnout_gateway.conversation.request import Request
from turnout_gateway.exchange.catalog import Served
from turnout_gateway.exchange.passes import LivePass
from turnout_gateway.exchange.responder import Outlet
from turnout_gateway.policy.admission import Ticket, shrink
from turnout_gateway.routing.seam import Hold, Pass
from turnout_gateway.sessions.ledger import Session
from turnout_gateway.settings import Settings
from turnout_gateway.upstream.client import Upstream
from turnout_gateway.upstream.pieces import Pieces
from turnout_gateway.upstream.resilience import Breaker, retry_delay
from turnout_gateway.upstream.response import Response
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.failures import blames_reasoning
from turnout_gateway.wires.reading import Context, Piece, ReplyReader
from turnout_gateway.wires.registry import WIRES

T = TypeVar("T")


@dataclass(slots=True)
class LiveExchange:
    request: Request
    caller: Caller
    session: Session
    record: Record
    served: Served
    outlet: Outlet
    ticket: Ticket
    upstream: Upstream
    breaker: Breaker
    settings: Settings

    def is_resting(self, backend: Backend) -> bool:
        return self.breaker.is_resting(backend, "answer")

    async def generate(self, backend: Backend, request: Request, hold: Hold = Hold.NOTHING) -> Pass:
        self.record.backend = backend
        same_wire = backend.format == request.format

        def let_go() -> None:
            request.forget()
            self.request.forget()
            self.ticket.give_back()

        async def attempt(destination: Destination, call: Attempt) -> LivePass:
            response, reader = await self._send(request, destination, hold)
            turn = LivePass(
                call,
                self.outlet,
                self.ticket,
                hold,
                stream=request.stream,
                verbatim=same_wire and response.is_stream == request.stream,
                max_held=self.settings.max_held_bytes,
                on_first_content=let_go,
            )
            self.outlet.answered(turn)
            try:
                turn.reply = await self._read(response, reader, call, turn.take)
            except UpstreamError as error:
                error.partial = turn.committed
                self.outlet.withdraw()
                raise
            return turn

        turn = await self._with_retries(backend, request, "answer", attempt)
        if not hold:
            await turn.release()
        return turn

    async def ask(self, backend: Backend, request: Request, purpose: Purpose, timeout: float) -> Reply:
        async def attempt(destination: Destination, call: Attempt) -> Reply:
            return await self._read(*await self._send(request, destination, Hold.NOTHING), call)

        # An advisor has a pause of its own, for each session.
        if purpose == "classifier" and self.breaker.is_resting(backend, purpose):
            raise UpstreamError("transport", f"Backend '{backend.name}' keeps failing.")
        try:
            with self.ticket.holding(request):
                async with asyncio.timeout(timeout):
                    return await self._with_retries(backend, request, purpose, attempt)
        except Overloaded as overload:
            raise UpstreamError("rate_limit", overload.message) from None
        except TimeoutError:
            error = UpstreamError("timeout", f"Backend '{backend.name}' took too long.", status=504)
            last = self.record.calls[-1]
            last.error = error.reason if last.error == "cancelled" else last.error
            self.breaker.failed(backend, purpose, error)
            raise error from None

    async def _with_retries(
        self,
        backend: Backend,
        request: Request,
        purpose: Purpose,
        attempt: Callable[[Destination, Attempt], Awaitable[T]],
    ) -> T:
        destination, retries = self.served.destination(backend, request.format).resumed(request), 0
        while True:
            call = Attempt(backend, purpose)
            self.record.calls.append(call)
            try:
                result = await attempt(destination, call)
            except UpstreamError as error:
                call.error = error.reason
                error.redact(backend.api_key)
                if _may_pass_without_reasoning(error, request, destination):
                    destination = destination.without_reasoning()
                    continue
                delay = retry_delay(error, retries, backend, self.settings.retry_seconds)
                if delay is None:
                    self.breaker.failed(backend, purpose, error)
                    raise
            except BadRequest:
                self.record.calls.pop()
                raise
            except (asyncio.CancelledError, ConnectionError):
                call.error = "" if self.outlet.ended else "cancelled"
                raise
            else:
                self.breaker.succeeded(backend, purpose)
                return result
            finally:
                call.ended = time.monotonic()
            retries += 1
            await asyncio.sleep(delay)

    async def _send(
        self, request: Request, destination: Destination, hold: Hold
    ) -> tuple[Response, ReplyReader]:
        wire, same_wire = WIRES[destination.backend.format], destination.backend.format == request.format
        body, names = wire.write_request(request, destination)
        context = Context(
            destination,
            names,
            "\n".join(["", *[i for item in request.items if item.role == "assistant" for i in item.ids], ""]),
            not (same_wire and request.stream) or wire.wants_usage(request),
            request.preamble,
            request.advisor_tool.name if request.advisor_tool else "",
            holds_calls=Hold.CALLS in hold,
        )
        # A beta header belongs with the body fields of the client's own request.
        headers = self.outlet.http.headers if same_wire else CIMultiDict(traceparent=self.record.traceparent)
        sending = self.upstream.post(destination.backend, body, headers)
        del body
        shrink(self.request)
        return await sending, wire.reader(context)

    async def _read(
        self,
        response: Response,
        reader: ReplyReader,
        call: Attempt,
        take: Callable[[list[Piece], bool], Awaitable[None]] | None = None,
    ) -> Reply:
        pieces = Pieces(response, reader, self.settings.max_event_bytes, self.settings.max_stream_bytes)
        try:
            with response:
                while reader.reply is None:
                    batch = await pieces.next()
                    if call.first_token is None and reader.phase:
                        call.first_token = time.monotonic()
                    if take is not None:
                        await take(batch, reader.reply is not None)
                return reader.reply
        finally:
            call.usage = reader.usage


def _may_pass_without_reasoning(error: UpstreamError, request: Request, destination: Destination) -> bool:
    if not destination.replays_reasoning or error.reason != "upstream_4xx" or error.partial:
        return False
    return blames_reasoning(error) and not all(item.portable for item in request.items)
