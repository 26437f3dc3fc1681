"""One client request on an advisor route: the passes and consults behind its one visible reply."""

import re
import secrets
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec import structs

from turnout_api.advisor_route import AdvisorRouteSpec, ReviewGateSpec, ToolCallSpec
from turnout_api.config import Backend
from turnout_api.duration import seconds
from turnout_gateway.agents.housekeeping import is_housekeeping
from turnout_gateway.conversation.errors import AdvisorFailed, UpstreamError
from turnout_gateway.conversation.items import Item
from turnout_gateway.conversation.options import Options
from turnout_gateway.conversation.parts import Part, Reasoning, Text, ToolCall, text_of
from turnout_gateway.conversation.record import Consult
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.advisor import prompts
from turnout_gateway.routing.advisor.budget import Budget
from turnout_gateway.routing.advisor.transcript import MIN_CHARS, transcript
from turnout_gateway.routing.advisor.verdict import visible
from turnout_gateway.routing.fallback import Candidate, first_able
from turnout_gateway.routing.seam import Exchange, Hold, Pass
from turnout_gateway.sessions.entries import SplicedMessage
from turnout_gateway.sessions.history import History

MAX_PASSES = 8
_SAFE_CHARS_PER_TOKEN = 2
_COUNTED_ID = re.compile(r"(?<![A-Za-z0-9])\d{1,4}$")


class Team(NamedTuple):
    spec: AdvisorRouteSpec
    executors: Sequence[Backend]
    advisor: Backend


class Work:
    def __init__(self, team: Team, exchange: Exchange, settings: ToolCallSpec | ReviewGateSpec) -> None:
        self._team, self.exchange = team, exchange
        self.housekeeping = is_housekeeping(exchange.request, exchange.caller)
        self.history = History(exchange.request, exchange.session, exchange.caller.agent_id)
        self.budget = Budget(exchange, self.history, settings)
        self.request = self.history.restored()
        """What the executor is sent next."""
        self.passes = 0
        self._executors = list(team.executors)
        self._hidden: list[SplicedMessage] = []
        self._shown: list[ReplyPart] = []
        self._hold = Hold.NOTHING

    async def run_pass(self, hold: Hold) -> Pass:
        self.passes += 1
        self._hold = hold
        candidates = [
            Candidate(backend, partial(self._prepare, backend, hold)) for backend in self._executors
        ]
        turn = await first_able(self.exchange, candidates)
        # A fallback that has taken over keeps the request: the executor would only fail again.
        self._executors.sort(key=lambda backend: backend.name != turn.call.backend.name)
        return turn

    def _prepare(self, backend: Backend, hold: Hold) -> tuple[Request, Hold]:
        request = self.request
        # Anthropic binds reasoning to the tools that were offered, and a request for a summary may have none.
        if self.housekeeping and backend.format == "anthropic_messages" and not request.options.tools:
            request = request.with_items(list(map(_without_reasoning, request.items)))
        return request, hold

    def go_on(self, turn: Pass, said: Sequence[Part], answer: Sequence[Part]) -> None:
        """Extend the executor's conversation, but not the client's, by its turn and our answer."""
        added = [SplicedMessage("assistant", tuple(said)), SplicedMessage("user", tuple(answer))]
        self._hidden += added
        self._shown += turn.shown
        self.request = self.request.with_items(
            self.request.items + [Item.of(message.role, *message.parts) for message in added]
        )

    async def finish(self, turn: Pass, reply: Reply | None = None) -> None:
        """Record what lies behind the reply, and then end it with `turn`, or with `reply` in its place."""
        reply = reply or turn.reply
        counted = any(map(_has_counted_id, reply.parts))
        if counted and not turn.spilled and self._needs_own_ids(reply.parts):
            reply = _with_unique_calls(reply)
        if not self.housekeeping:
            self._remember(reply.parts, claim=counted and bool(self.exchange.caller.session_id))
        if reply is turn.reply:
            await turn.release()
        else:
            await turn.release_as(structs.replace(reply, parts=reply.parts[len(turn.shown) :]))

    def _needs_own_ids(self, last: Sequence[ReplyPart]) -> bool:
        """Ids such as `call_0` recur in every run and branch, and one would be given another's entry."""
        if not self._hold & (Hold.CALLS | Hold.WHOLE):
            return False
        rival = self.exchange.session.splices.get(self.history.anchor(last))
        if self._hidden:
            return rival is not None or not self.exchange.caller.session_id
        return bool(rival and rival.messages)

    def _remember(self, last: Sequence[ReplyPart], claim: bool) -> None:
        """With `claim`, a plain reply gets an entry too, to tell other branches that its ids are taken."""
        session = self.exchange.session
        messages = [*self._hidden, SplicedMessage("assistant", tuple(last))] if self._hidden else []
        splice = self.history.splice([*self._shown, *last], messages, self.budget.unrecorded)
        rival = session.splices.get(splice.anchor)
        # After a rewind, a plain reply can look just like one that had advice, and must not inherit it.
        if splice.messages or splice.spends or ((rival.messages or rival.spends) if rival else claim):
            session.add(splice)

    async def consult(self, consult: Consult, pending: Sequence[ReplyPart]) -> str | None:
        """The advisor's words. None if it failed and the route fails open."""
        spec, reviewing = self._team.spec, consult.trigger != "tool_call"
        text = transcript(self.request, pending, _transcript_chars(self._team), with_tools=not reviewing)
        text += f"\n\n{prompts.REVIEW_QUESTION if reviewing else prompts.ADVICE_QUESTION}"
        options = Options(
            instructions=[spec.advisor.system_prompt or (prompts.REVIEWER if reviewing else prompts.ADVISOR)],
            max_tokens=spec.advisor.max_tokens,
            temperature=spec.advisor.temperature,
        )
        request = Request.of([Item.of("user", Text(text))], options)
        self.exchange.record.consults.append(consult)
        consult.failure, started = "cancelled", time.monotonic()
        try:
            reply = await self.exchange.ask(
                self._team.advisor, request, "advisor", seconds(spec.advisor.timeout)
            )
        except UpstreamError as error:
            consult.failure = error.reason
        else:
            words, consult.usage = visible(text_of(reply.parts, "")), reply.usage
            if words or reviewing:
                consult.failure = ""
                return words
            consult.failure = "invalid_response"
        finally:
            consult.seconds = time.monotonic() - started
        if not spec.fail_open:
            # No pause either, or a client's retries would open a route that was meant to fail closed.
            raise AdvisorFailed(
                f"The advisor failed ({consult.failure}), and this route has failOpen: false."
            )
        self.budget.count_failure()
        return None


def _transcript_chars(team: Team) -> int:
    """An advisor whose window is too small for the setting would otherwise fail on every long session."""
    spec, window = team.spec, team.advisor.spec.context_window
    if window is None:
        return spec.transcript_max_chars
    room = max(window - spec.advisor.max_tokens, window // 2)
    return min(spec.transcript_max_chars, max(room * _SAFE_CHARS_PER_TOKEN, MIN_CHARS))


def _without_reasoning(item: Item) -> Item:
    if item.portable or item.role != "assistant":
        return item
    plain = Item.of(item.role, *(part for part in item.parts if not isinstance(part, Reasoning)))
    plain.stands_for = item.stands_for or item
    return plain


def _has_counted_id(part: ReplyPart) -> bool:
    return type(part) is ToolCall and bool(_COUNTED_ID.search(part.id[-5:]))


def _with_unique_calls(reply: Reply) -> Reply:
    parts = [
        structs.replace(part, id=f"call_{secrets.token_hex(12)}") if _has_counted_id(part) else part
        for part in reply.parts
    ]
    return structs.replace(reply, parts=parts)
