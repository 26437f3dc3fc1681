"""The client port."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from aiohttp import web
from msgspec import Struct
from msgspec.json import Decoder

from turnout_gateway.conversation.errors import NotFound, UpgradeRefused, UpstreamError
from turnout_gateway.conversation.record import Record
from turnout_gateway.conversation.request import Request
from turnout_gateway.exchange.lifecycle import Turns
from turnout_gateway.exchange.responder import Outlet
from turnout_gateway.exchange.upload import read_body
from turnout_gateway.peers.link import Link
from turnout_gateway.policy.admission import Ticket, shrink
from turnout_gateway.server.state import State
from turnout_gateway.telemetry.stats import merge
from turnout_gateway.wires.chat.wire import CHAT
from turnout_gateway.wires.codec import Json, encode, from_upstream
from turnout_gateway.wires.messages.wire import MESSAGES
from turnout_gateway.wires.registry import WIRES
from turnout_gateway.wires.writing import new_id

_COUNTING = "/count_tokens"
_MAX_COUNT_BYTES = 64 * 1024
_COUNT_SECONDS = 10


class _Count(Struct):
    input_tokens: int


_COUNT = Decoder(_Count)


class ClientApi:
    def __init__(self, state: State, turns: Turns, link: Link) -> None:
        self._state, self._link = state, link
        self.app = app = web.Application(handler_args={"auto_decompress": False})
        for wire in WIRES.values():
            app.router.add_post(f"/v1{wire.path}", partial(turns.serve, wire))
        app.router.add_post(f"/v1{MESSAGES.path}{_COUNTING}", partial(self._answer, self._count_tokens))
        app.router.add_get("/v1/models", partial(self._answer, self._models))
        app.router.add_get("/v1/models/{name:.+}", partial(self._answer, self._model))
        app.router.add_get("/v1/stats", partial(self._answer, self._stats))
        app.router.add_route("*", "/{path:.*}", partial(self._answer, self._not_found))
        app.on_response_prepare.append(self._close_when_draining)
        app.on_shutdown.append(self._end_requests)

    async def _answer(
        self, handler: Callable[[web.Request], Awaitable[Json]], http: web.Request
    ) -> web.StreamResponse:
        wire = MESSAGES if "anthropic-version" in http.headers or MESSAGES.path in http.path else CHAT
        outlet = Outlet(http, wire, Record(new_id("req_"), wire.format), self._state.settings)
        try:
            outlet.send_json(encode(await handler(http)))
        except Exception as error:
            await outlet.fail(error)
        assert outlet.response is not None
        return outlet.response

    async def _models(self, http: web.Request) -> Json:
        """In a shape that both OpenAI's and Anthropic's clients read. Codex wants `models`."""
        self._state.client_name(http)
        names = sorted(self._state.catalog.served)
        first, last = (names[0], names[-1]) if names else (None, None)
        return {
            "object": "list",
            "data": list(map(_described, names)),
            "models": [],
            "has_more": False,
            "first_id": first,
            "last_id": last,
        }

    async def _model(self, http: web.Request) -> Json:
        self._state.client_name(http)
        return _described(self._state.catalog.find(http.match_info["name"]).route.model_name)

    async def _stats(self, http: web.Request) -> Json:
        self._state.client_name(http)
        answers, asked = await self._link.stats()
        return merge([self._state.telemetry.stats(), *answers], asked + 1)

    async def _count_tokens(self, http: web.Request) -> Json:
        self._state.client_name(http)
        with Ticket(self._state.admission) as ticket:
            request = MESSAGES.read_request(await read_body(http, ticket, self._state.settings))
            ticket.admit(request)
            return {"input_tokens": await self._counted(request, http) or request.estimate_tokens()}

    async def _counted(self, request: Request, http: web.Request) -> int | None:
        served = self._state.catalog.find(request.model)
        backend = next((b for b in served.router.answering if b.format == MESSAGES.format), None)
        if backend is None:
            return None
        body = MESSAGES.patch_request(request, served.destination(backend, MESSAGES.format).resumed(request))
        sending = self._state.upstream.post(
            backend, encode(body | {"model": backend.spec.model}), http.headers, _COUNTING
        )
        del body
        shrink(request)
        try:
            async with asyncio.timeout(_COUNT_SECONDS):
                with await sending as response:
                    return from_upstream(_COUNT, await response.read_all(_MAX_COUNT_BYTES)).input_tokens
        except (UpstreamError, TimeoutError):
            return None

    async def _not_found(self, http: web.Request) -> Json:
        if http.headers.get("Upgrade", "").lower() == "websocket":
            raise UpgradeRefused("WebSockets are not supported. Use HTTP with `stream: true`.")
        paths = ", ".join(f"/v1{wire.path}" for wire in WIRES.values())
        asked = f"{http.method} {http.path[:200]!a}"
        raise NotFound(f"There is no {asked}. Check the base URL: Turnout serves POST {paths}.")

    async def _end_requests(self, _: web.Application) -> None:
        """aiohttp would only close their connections, where a client needs an error that it will retry."""
        self._state.admission.stop_all()

    async def _close_when_draining(self, _: web.Request, response: web.StreamResponse) -> None:
        """A client told to reconnect finds another pod. One cut off between requests may fail the next."""
        if self._state.draining:
            response.force_close()
            response.headers["Connection"] = "close"


def _described(name: str) -> Json:
    openai = {"object": "model", "owned_by": "turnout", "created": 0}
    anthropic = {"type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z"}
    return {"id": name, **openai, **anthropic}
