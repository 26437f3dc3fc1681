"""Put a reply on the socket, with the faults that its script asks for."""

import asyncio
import socket
import struct
from collections.abc import Callable, Sequence

from aiohttp import web

from .answer import Answer, Event, Written, encode, new_id
from .refusals import Refusal
from .seen import Wire
from .steps import Cut, ErrorEvent, Fail, Garble, Pause, Position
from .tokens import Tokens

# A reader that gets data and a reset together may drop the data, and so see the cut too early.
SECONDS_BEFORE_RESET = 0.02


async def wait(until: asyncio.Event | None) -> None:
    """Wait for the event or, with none, until cancelled."""
    await (until or asyncio.Event()).wait()


def reset(request: web.BaseRequest) -> None:
    """Close the connection with a TCP reset."""
    if transport := request.transport:
        linger = struct.pack("ii", 1, 0)
        transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        transport.abort()


def failure(fail: Fail, wire: Wire) -> web.Response:
    """Make the HTTP error reply for a `Fail` step."""
    body = Refusal(fail.message, fail.status, code=fail.code).body(wire) if fail.body is None else fail.body
    response = web.Response(status=fail.status, body=encode(body), content_type="application/json")
    if fail.retry_after is not None:
        response.headers["Retry-After"] = str(fail.retry_after)
    response.headers.update(fail.headers)
    return response


class Delivery:
    """Sends one reply frame by frame, with its faults, and reports the usage that went out."""

    def __init__(
        self,
        answer: Answer,
        written: Written,
        error_event: Callable[[Refusal, Written, int], Event],
        report: Callable[[Tokens], None],
    ) -> None:
        self._answer, self._written, self._error_event, self._report = answer, written, error_event, report
        self._streamed = answer.seen.stream and not answer.quirks.never_streams
        self._response = web.StreamResponse(headers={"x-request-id": new_id("req_")})
        self._response.content_type = "text/event-stream" if self._streamed else "application/json"
        self._response.headers.update(answer.say.headers)

    async def send(self, request: web.BaseRequest) -> web.StreamResponse:
        say, frames = self._answer.say, self._frames()
        self._answer.seen.events = len(frames)
        given = say.fault if isinstance(say.fault, Sequence) else [say.fault]
        faults = [(self._frames_before(fault.after, [data for data, _ in frames]), fault) for fault in given]
        await self._response.prepare(request)
        for sent, (data, reports) in enumerate([*frames, (b"", None)]):
            for fault in (fault for place, fault in faults if place == sent):
                match fault:
                    case Pause():
                        await wait(fault.until)
                    case Garble():
                        await self._write(self._frame(Event('{"type":"garbled')))
                    case ErrorEvent():
                        error = Refusal(fault.message, fault.status, code=fault.code)
                        await self._write(self._frame(self._error_event(error, self._written, sent)))
                        return self._response
                    case Cut():
                        if fault.reset:
                            await asyncio.sleep(SECONDS_BEFORE_RESET)
                            reset(request)
                        return self._response
            if data and say.delay:
                await asyncio.sleep(say.delay)
            await self._write(data)
            if reports and not self._answer.quirks.no_usage:
                self._report(reports)
        return self._response

    def _frames(self) -> list[tuple[bytes, Tokens | None]]:
        """The reply's frames, each with the usage that it reports. A JSON body is two halves."""
        if not self._streamed:
            body = encode(self._written.whole)
            return [(body[: len(body) // 2], None), (body[len(body) // 2 :], self._answer.tokens)]
        events, done = self._written.events, self._answer.quirks.done
        if done or (done is None and self._answer.seen.wire == "chat"):
            events = [*events, Event("[DONE]")]
        return [(self._frame(event), event.reports) for event in events]

    def _frame(self, event: Event) -> bytes:
        quirks = self._answer.quirks
        colon, end = b":" if quirks.no_space else b": ", b"\r\n" if quirks.crlf else b"\n"
        data = b"data" + colon + encode(event.data) + end + end
        if isinstance(event.data, str) or self._answer.seen.wire == "chat":
            return data
        return b"event" + colon + encode(event.data["type"]) + end + data

    def _frames_before(self, position: Position, frames: list[bytes]) -> int:
        """Count the frames that go out before a fault at `position`."""
        if isinstance(position, int):
            last = len(frames) if self._streamed else 1
            return max(len(frames) + position, 0) if position < 0 else min(position, last)
        for sent, frame in enumerate(frames, start=1):
            if position.encode() in frame:
                return sent if self._streamed else 1
        raise LookupError(f"No event of this reply holds {position!r}. Text is sent a word at a time.")

    async def _write(self, data: bytes) -> None:
        size = self._answer.quirks.piece_bytes or len(data) or 1
        for start in range(0, len(data), size):
            if start:
                await asyncio.sleep(0)  # Lets a reader on this loop get each piece alone.
            await self._response.write(data[start : start + size])
