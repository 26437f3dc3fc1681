"""Serves one request for a model's turn, from the client port or from a peer."""

import asyncio
import logging
from dataclasses import dataclass

from aiohttp import web

from turnout_api.config import Route
from turnout_gateway.accounting.bill import strong_backend
from turnout_gateway.agents.callers import identify
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.record import Record
from turnout_gateway.conversation.request import Request
from turnout_gateway.exchange.catalog import Served
from turnout_gateway.exchange.live import LiveExchange
from turnout_gateway.exchange.responder import Outlet
from turnout_gateway.exchange.upload import read_body
from turnout_gateway.peers.forward import Forwarder
from turnout_gateway.peers.handover import Handover
from turnout_gateway.policy.admission import Ticket, shrink
from turnout_gateway.server.state import State
from turnout_gateway.sessions.identity import session_key
from turnout_gateway.sessions.ledger import Session
from turnout_gateway.wires.wire import Wire
from turnout_gateway.wires.writing import new_id

log = logging.getLogger(__name__)
_CLIENT_LEFT = 499


@dataclass(slots=True)
class Turns:
    state: State
    handover: Handover
    forwarder: Forwarder

    async def serve(self, wire: Wire, http: web.BaseRequest, vouched_client: str = "") -> web.StreamResponse:
        """A peer vouches for the client whose request it forwards. Such a request is served here."""
        state = self.state
        record = Record(new_id("req_"), wire.format, traceparent=http.headers.get("traceparent", ""))
        outlet = Outlet(http, wire, record, state.settings)
        state.telemetry.in_flight += 1
        try:
            record.client = vouched_client or state.client_name(http)
            with Ticket(state.admission) as ticket:
                await self._place(outlet, record, ticket, may_forward=not vouched_client)
        except (asyncio.CancelledError, ConnectionError) as error:
            if not outlet.ended:
                record.status = _CLIENT_LEFT
            if isinstance(error, asyncio.CancelledError):
                raise
        except Exception as error:
            await outlet.fail(error)
        finally:
            outlet.close()
            state.telemetry.in_flight -= 1
            if not record.forwarded:
                self._account_for(record)
        return web.Response(status=_CLIENT_LEFT) if outlet.response is None else outlet.response

    def _account_for(self, record: Record) -> None:
        """A fault in the books is no reason to cut a reply short."""
        try:
            self.state.telemetry.finish(record)
        except Exception:
            log.exception("Request %s could not be accounted for", record.request_id)

    async def _place(self, outlet: Outlet, record: Record, ticket: Ticket, may_forward: bool) -> None:
        """Serve the request here, or on the pod that owns its session."""
        request = outlet.wire.read_request(await read_body(outlet.http, ticket, self.state.settings))
        ticket.admit(request)
        served = self.state.catalog.find(request.model)
        caller = identify(record.client, outlet.http.headers)
        record.route, record.stream, record.session_id = served.route, request.stream, caller.session_id
        if not served.router.stateful:
            return await self._route(outlet, record, ticket, request, served, caller, Session())
        key = session_key(caller, served.route, request)
        shrink(request)
        if may_forward and await self.forwarder.forward(key, request, outlet, record, ticket):
            return None
        with self.state.ledger.open(key) as session:
            resumed = any(item.role == "assistant" for item in request.items)
            await self.handover.collect(key, session, resumed=resumed)
            try:
                await self._route(outlet, record, ticket, request, served, caller, session)
            finally:
                self.handover.pass_on(key, session)

    async def _route(
        self,
        outlet: Outlet,
        record: Record,
        ticket: Ticket,
        request: Request,
        served: Served,
        caller: Caller,
        session: Session,
    ) -> None:
        state = self.state
        record.warm_share = _warm_share(request, outlet.wire, served.route)
        if request.stream:
            outlet.expect_stream(request.model, outlet.wire.wants_usage(request))
        await served.router.serve(
            LiveExchange(
                request,
                caller,
                session,
                record,
                served,
                outlet,
                ticket,
                state.upstream,
                state.breaker,
                state.settings,
            )
        )


def _warm_share(request: Request, wire: Wire, route: Route) -> float:
    """What the strong model alone would have had in its cache. Only a translation gains cache markers."""
    strong = strong_backend(route)
    if strong and strong.format == wire.format and not wire.uses_cache(request, strong):
        return 0.0
    return request.warm_share()
