"""Sends a request to a model server. Every failure leaves here as an UpstreamError."""

import asyncio
import time
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache

import aiohttp
from aiohttp.abc import AbstractResolver
from multidict import MultiMapping
from yarl import URL

from turnout_api.duration import seconds
from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.upstream import network
from turnout_gateway.upstream.headers import headers_for
from turnout_gateway.upstream.response import Response, timed_out
from turnout_gateway.upstream.transports.registry import TRANSPORTS
from turnout_gateway.upstream.transports.transport import ApiRequest, HttpRequest, Operation
from turnout_gateway.wires.codec import Json
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.failures import upstream_error
from turnout_gateway.wires.registry import WIRES

_MAX_ERROR_BYTES = 256 * 1024
_ERROR_SECONDS = 5
# aiohttp reads twice this far ahead of a slow client.
_READ_AHEAD = 64 * 1024
# vLLM, SGLang and llama.cpp close a connection after five idle seconds, failing a request on its way.
_REUSE_SECONDS = 4


class Upstream:
    """The pod's connections to model servers.

    A request takes two steps, `prepare` and `send`, so that the caller can let go of the unencoded body
    before the long wait.
    """

    def __init__(self, ca_file: str = "", resolver: AbstractResolver | None = None) -> None:
        guarded = network.GuardedResolver(resolver or aiohttp.ThreadedResolver())
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, ssl=network.trust(ca_file), resolver=guarded, keepalive_timeout=_REUSE_SECONDS
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            read_bufsize=_READ_AHEAD,
            # A compressor in front of the model would hold a stream's events back.
            headers={
                "Content-Type": "application/json",
                "Accept-Encoding": "identity",
                "User-Agent": "turnout",
            },
        )
        self._url_and_proxy = lru_cache(maxsize=4096)(_url_and_proxy)

    async def close(self) -> None:
        await self._session.close()

    async def prepare(
        self,
        destination: Destination,
        operation: Operation,
        body: Json,
        client_headers: MultiMapping[str],
        *,
        same_wire: bool,
    ) -> HttpRequest:
        """Have the endpoint's transport turn a wire's `body` into an HTTP request."""
        backend, endpoint = destination.backend, destination.endpoint
        wire = WIRES[backend.format]
        request = ApiRequest(wire, operation, body, headers_for(backend, wire, client_headers, same_wire))
        return await TRANSPORTS[endpoint.transport].prepare(endpoint, request)

    async def send(self, destination: Destination, request: HttpRequest) -> Response:
        """Send `request`, and return once the server has answered 200. The caller closes the response."""
        backend = destination.backend
        timeouts = backend.spec.timeouts
        url, proxy = self._url_and_proxy(request.url)
        deadline = asyncio.get_running_loop().time() + seconds(timeouts.first_byte)
        try:
            async with asyncio.timeout_at(deadline):
                raw = await self._session.post(
                    url,
                    data=request.body,
                    headers=request.headers,
                    proxy=proxy,
                    allow_redirects=False,
                    timeout=_connect_timeout(timeouts.connect),
                )
        except aiohttp.ClientError as error:
            message = f"Backend '{backend.name}' could not be reached: {network.explain(error)}."
            raise UpstreamError("transport", message) from None
        except TimeoutError:
            raise timed_out(backend, "firstByte") from None
        request.answered = True
        response = Response(raw, backend, TRANSPORTS[destination.endpoint.transport], deadline)
        if raw.status == 200:
            return response
        retry_after = _retry_after(raw.headers.get("Retry-After", ""))
        raise upstream_error(backend.format, await _error_body(response), raw.status, retry_after)


async def _error_body(response: Response) -> bytes:
    """The body of an error reply, or nothing if it is too slow or too large."""
    try:
        with response:
            async with asyncio.timeout(_ERROR_SECONDS):
                return await response.read_all(_MAX_ERROR_BYTES)
    except (UpstreamError, TimeoutError):
        return b""


def _url_and_proxy(text: str) -> tuple[URL, str | None]:
    url = URL(text)
    return url, network.proxy_for(url)


@lru_cache(maxsize=256)
def _connect_timeout(duration: str) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(total=None, connect=seconds(duration))


def _retry_after(header: str) -> float | None:
    """The seconds to wait, from a header that gives either those or a date."""
    try:
        date = parsedate_tz(header)
        wait = max(mktime_tz(date) - time.time(), 0) if date else float(header)
    except (ValueError, OverflowError):
        return None
    return min(wait, 86400) if wait >= 0 else None
