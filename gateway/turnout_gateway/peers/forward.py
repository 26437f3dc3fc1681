"""Sends a request one hop, to the pod that owns its session, and relays the reply."""

import asyncio
from collections.abc import AsyncIterator
from itertools import takewhile
from urllib.parse import quote

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from turnout_gateway.conversation.errors import PeerLost
from turnout_gateway.conversation.record import Record
from turnout_gateway.conversation.request import Request
from turnout_gateway.exchange.responder import Outlet
from turnout_gateway.peers.link import BROKEN, Link
from turnout_gateway.peers.protocol import CLIENT, HEADERS, MODEL, PREFIX, TOKEN
from turnout_gateway.policy.admission import Ticket
from turnout_gateway.settings import Settings
from turnout_gateway.telemetry.hub import Telemetry
from turnout_gateway.wires import sse

_TRIES = 3
_PER_HOP = frozenset(("connection", "keep-alive", "te", "upgrade", "content-length", "transfer-encoding"))
_CREDENTIALS = frozenset(("authorization", "x-api-key", "cookie", "proxy-authorization"))
_NOT_SENT = _PER_HOP | _CREDENTIALS | {"host", "expect", "content-encoding", "accept-encoding"}
_NOT_RETURNED = _PER_HOP | {"date", "server"}


class Forwarder:
    def __init__(self, link: Link, settings: Settings, telemetry: Telemetry) -> None:
        self._link, self._settings, self._telemetry = link, settings, telemetry
        # The owner keeps a stream alive, so a longer silence means that it is gone.
        self._silence = settings.first_keep_alive_seconds + 3 * settings.keep_alive_seconds

    async def forward(
        self, key: str, request: Request, outlet: Outlet, record: Record, ticket: Ticket
    ) -> bool:
        """False if this pod should serve the request itself."""
        membership = self._link.membership
        for pod in takewhile(membership.address.__ne__, membership.owners(key)[:_TRIES]):
            try:
                response = await self._offer(pod, request, outlet, record, ticket)
                if response is None:
                    self._telemetry.forwarded("unreachable")
                    continue
                async with response:
                    await self._relay(response, outlet)
            except BROKEN as error:
                if outlet.http.transport is None or outlet.http.transport.is_closing():
                    raise ConnectionResetError from None
                if isinstance(error, TimeoutError):
                    self._link.lose(pod, "it fell silent")
                self._telemetry.forwarded("cut")
                record.forwarded = False
                raise PeerLost(
                    "The gateway pod that was serving this request went away. Try again."
                ) from None
            self._telemetry.forwarded("ok")
            return True
        return False

    async def _offer(
        self, pod: str, request: Request, outlet: Outlet, record: Record, ticket: Ticket
    ) -> aiohttp.ClientResponse | None:
        """None if the pod did not take it. The body waits for its `100 Continue`, so none is sent twice."""
        stream, watch = request.stream, None

        async def body() -> AsyncIterator[bytes]:
            nonlocal watch
            # Nothing awaits between this check and lifting the deadline, so just one of the two happens.
            if deadline.expired():
                raise asyncio.CancelledError
            deadline.reschedule(None)
            record.forwarded = True
            if not stream:
                watch = asyncio.create_task(self._watch(pod, deadline))
            yield request.body
            request.forget()
            ticket.give_back()

        try:
            async with asyncio.timeout(self._link.patience) as deadline:
                response = await self._link.session.post(
                    f"http://{pod}{PREFIX}/turn{outlet.wire.path}",
                    data=body(),
                    headers=self._headers(pod, request, outlet, record),
                    expect100=True,
                    allow_redirects=False,
                    timeout=aiohttp.ClientTimeout(total=None, sock_read=self._silence if stream else None),
                )
        except BROKEN as error:
            if record.forwarded:
                raise
            self._link.lose(pod, type(error).__name__)
            return None
        finally:
            if watch is not None:
                watch.cancel()
        if record.forwarded:
            return response
        response.close()
        if response.status in (401, 404):
            self._link.lose(pod, f"it answered {response.status}")
        return None

    async def _watch(self, pod: str, deadline: asyncio.Timeout) -> None:
        """A reply that is not streamed may take many minutes, and a lost node closes no connection."""
        while True:
            await asyncio.sleep(self._settings.keep_alive_seconds)
            if await self._link.call(pod, "/ping", timeout=self._silence) is None:
                return deadline.reschedule(0)

    def _headers(self, pod: str, request: Request, outlet: Outlet, record: Record) -> CIMultiDict[str]:
        headers = CIMultiDict(
            # aiohttp would drop bytes that are not UTF-8.
            (name, value.encode(errors="backslashreplace").decode())
            for name, value in outlet.http.headers.items()
            if name.lower() not in _NOT_SENT and not name.lower().startswith(HEADERS)
        )
        headers[TOKEN], headers["Content-Length"] = self._link.credential(pod), str(request.size)
        headers[CLIENT], headers[MODEL] = quote(record.client), quote(request.model)
        return headers

    async def _relay(self, response: aiohttp.ClientResponse, outlet: Outlet) -> None:
        headers = {
            name: value for name, value in response.headers.items() if name.lower() not in _NOT_RETURNED
        }
        if response.content_type != "text/event-stream":
            async with asyncio.timeout(self._silence):
                body = await response.read()
            outlet.response = web.Response(body=body, status=response.status, headers=headers)
            return
        await outlet.take_over_stream(headers)
        # Whole events only, so that an error event can follow if the owner dies.
        splitter = sse.Splitter(2 * self._settings.max_event_bytes)
        while chunk := await response.content.readany():
            await outlet.write(b"".join([frame + sse.END for frame in splitter.feed(chunk)]))
