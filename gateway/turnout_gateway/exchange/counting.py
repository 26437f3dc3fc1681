"""The handler of Anthropic's `count_tokens`."""

import asyncio
from dataclasses import dataclass

from msgspec import Struct
from msgspec.json import Decoder

from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.exchange.lifecycle import Admitted
from turnout_gateway.exchange.services import Services
from turnout_gateway.upstream.endpoints import choose_destination
from turnout_gateway.upstream.transports.transport import HttpRequest
from turnout_gateway.wires.codec import encode, from_upstream
from turnout_gateway.wires.destination import Destination

_MAX_REPLY_BYTES = 64 * 1024
_SECONDS = 10


class _Count(Struct):
    input_tokens: int


_COUNT = Decoder(_Count)


@dataclass(slots=True)
class CountHandler:
    services: Services
    billed: bool = False

    async def serve(self, admitted: Admitted) -> None:
        """Answer with a backend's count or, if none can give one, with an estimate."""
        tokens = await self._ask_backend(admitted) or admitted.request.estimate_tokens()
        admitted.responder.send_json(encode({"input_tokens": tokens}))

    async def _ask_backend(self, admitted: Admitted) -> int | None:
        """Ask the route's first backend of the client's own wire, once."""
        route, format = admitted.route, admitted.wire.format
        backend = next((each for each in route.router.answering if each.format == format), None)
        if backend is None:
            return None
        chosen = choose_destination(route.destinations(backend, format), self.services.breaker, "answer")
        destination = chosen.with_latest_issuer(admitted.request)
        try:
            async with asyncio.timeout(_SECONDS):
                http_request = await self._prepare(admitted, destination)
                admitted.memory.before_waiting()
                with await self.services.upstream.send(destination, http_request) as response:
                    return from_upstream(_COUNT, await response.read_all(_MAX_REPLY_BYTES)).input_tokens
        except (UpstreamError, TimeoutError):
            return None

    async def _prepare(self, admitted: Admitted, destination: Destination) -> HttpRequest:
        """Write the request as for a turn, but without `extraBody`, whose fields a count may not take."""
        body = admitted.wire.patch_request(admitted.request, destination)
        body["model"] = destination.endpoint.model
        return await self.services.upstream.prepare(
            destination, "count_tokens", body, admitted.http.headers, same_wire=True
        )
