"""What a transport is given, and what it must provide."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal, Protocol

from multidict import CIMultiDict

from turnout_api.config import Endpoint
from turnout_gateway.wires.codec import Json
from turnout_gateway.wires.wire import Wire

Operation = Literal["generate", "count_tokens"]

# A plain body goes out in one write with the headers, which is worth more than its memory up to this size.
_SMALL_BODY = 16 * 1024


@dataclass(slots=True)
class ApiRequest:
    """A request as a wire wrote it, with no address or credentials yet. The transport may edit it."""

    wire: Wire
    operation: Operation
    body: Json
    headers: CIMultiDict[str]


class HttpRequest:
    """A POST that is ready to send, once. A large body is freed as soon as it has been written."""

    __slots__ = ("body", "headers", "url")

    def __init__(self, url: str, headers: CIMultiDict[str], body: bytes) -> None:
        headers["Content-Length"] = str(len(body))
        self.url, self.headers = url, headers
        # aiohttp keeps a plain body until the reply ends, which for a stream is minutes.
        self.body = body if len(body) <= _SMALL_BODY else _yield_and_forget([body])


async def _yield_and_forget(holder: list[bytes]) -> AsyncIterator[bytes]:
    yield holder.pop()


class Framing(Protocol):
    """Cuts a streamed reply into server-sent event frames, which is what the wires read."""

    def feed(self, chunk: bytes) -> list[bytes]:
        """The frames that `chunk` completes."""

    def rest(self) -> list[bytes]:
        """Any last frame, once the stream has ended."""


class Transport(Protocol):
    """One way to reach model servers. All endpoints that name it share one instance."""

    stream_type: str
    """The content type of a streamed reply."""

    async def prepare(self, endpoint: Endpoint, request: ApiRequest) -> HttpRequest:
        """Address, encode and authenticate `request`. Raise UpstreamError if that cannot be done."""

    def framing(self, max_frame: int) -> Framing:
        """Make the splitter for one streamed reply."""
