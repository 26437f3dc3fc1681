"""The passes and consults behind one reply on an advisor route. Both strategies build on it."""

import time
from collections.abc import Sequence

from msgspec import structs

from turnout_api.advisor_route import ReviewGateSpec, ToolCallSpec
from turnout_api.duration import seconds
from turnout_gateway.agents.housekeeping import is_housekeeping
from turnout_gateway.conversation.errors import AdvisorFailed, UpstreamError
from turnout_gateway.conversation.items import Item
from turnout_gateway.conversation.parts import Part, text_of, without_think_block
from turnout_gateway.conversation.record import Consult
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.routing.advisor.budget import ConsultBudget
from turnout_gateway.routing.advisor.call_ids import has_counted_ids, with_unique_ids
from turnout_gateway.routing.advisor.question import question
from turnout_gateway.routing.advisor.roles import Roles
from turnout_gateway.routing.fallback import Candidate, generate_with_fallback
from turnout_gateway.routing.seam import Exchange, Hold, Pass
from turnout_gateway.sessions.entries import SplicedMessage
from turnout_gateway.sessions.history import History

MAX_PASSES = 8


class AdvisedReply:
    """One reply in the making. It runs the executor and the advisor, and records what the client missed."""

    def __init__(self, roles: Roles, exchange: Exchange, settings: ToolCallSpec | ReviewGateSpec) -> None:
        self._roles, self.exchange = roles, exchange
        self.housekeeping = is_housekeeping(exchange.request, exchange.caller)
        self.history = History(exchange.request, exchange.session, exchange.caller.agent_id)
        self.budget = ConsultBudget(exchange, self.history, settings)
        self.passes = 0
        self.request = self.history.restored()
        """What the executor is sent next: the client's request, with the hidden turns in place."""
        if self.housekeeping and not self.request.options.tools:
            self.request = self.request.with_tools_withdrawn()
        self._executors = list(roles.executors)
        self._hidden: list[SplicedMessage] = []
        self._shown: list[ReplyPart] = []
        """What the client has seen of the hidden turns."""
        self._hold = Hold.NOTHING

    async def run_pass(self, hold: Hold) -> Pass:
        """Have the executor, or its fallback, take a turn."""
        self.passes += 1
        self._hold = hold
        candidates = [Candidate(backend, lambda: (self.request, hold)) for backend in self._executors]
        turn = await generate_with_fallback(self.exchange, candidates)
        # A fallback that has taken over keeps the request: the executor would only fail again.
        self._executors.sort(key=lambda backend: backend.name != turn.backend.name)
        return turn

    def add_hidden_turn(self, turn: Pass, said: Sequence[Part], answer: Sequence[Part]) -> None:
        """Extend the executor's conversation, but not the client's, by what it `said` and our `answer`."""
        added = [SplicedMessage("assistant", tuple(said)), SplicedMessage("user", tuple(answer))]
        self._hidden += added
        self._shown += turn.shown
        self.request = self.request.with_items(
            self.request.items + [Item.of(message.role, *message.parts) for message in added]
        )

    async def consult(self, consult: Consult, pending: Sequence[ReplyPart]) -> str | None:
        """Ask the advisor about the `pending` turn, and fill in `consult`.

        Returns the advisor's words, or None if it failed and the route fails open.
        """
        spec, review = self._roles.spec, consult.trigger != "tool_call"
        request = question(self._roles, self.request, pending, review=review)
        self.exchange.record.consults.append(consult)
        consult.failure, started = "cancelled", time.monotonic()
        try:
            reply = await self.exchange.ask(
                self._roles.advisor, request, "advisor", seconds(spec.advisor.timeout)
            )
        except UpstreamError as error:
            consult.failure = error.reason
        else:
            words, consult.usage = without_think_block(text_of(reply.parts, "")), reply.usage
            if words or review:
                consult.failure = ""
                return words
            consult.failure = "invalid_response"
        finally:
            consult.seconds = time.monotonic() - started
        if not spec.fail_open:
            # This starts no pause, or a client's retries would open a route that was meant to fail closed.
            raise AdvisorFailed(
                f"The advisor failed ({consult.failure}), and this route has failOpen: false."
            )
        self.budget.count_failure()
        return None

    async def finish(self, turn: Pass, reply: Reply | None = None) -> None:
        """Record the hidden turns in the ledger, and end with `turn`, or with `reply` in its place."""
        reply = reply or turn.reply
        counted = has_counted_ids(reply)
        if counted and not turn.spilled and self._needs_unique_ids(reply.parts):
            reply = with_unique_ids(reply)
        if not self.housekeeping:
            self._add_to_ledger(reply.parts, claim_ids=counted and bool(self.exchange.caller.session_id))
        if reply is turn.reply:
            await turn.release()
        else:
            await turn.release_as(structs.replace(reply, parts=reply.parts[len(turn.shown) :]))

    def _needs_unique_ids(self, last: Sequence[ReplyPart]) -> bool:
        """Whether the reply's counted ids could pass for another branch's, and can still be changed."""
        if not self._hold & (Hold.CALLS | Hold.WHOLE):
            return False
        existing = self.exchange.session.splices.get(self.history.anchor(last))
        if self._hidden:
            return existing is not None or not self.exchange.caller.session_id
        return bool(existing and existing.messages)

    def _add_to_ledger(self, last: Sequence[ReplyPart], claim_ids: bool) -> None:
        """Add the reply's entry, if it needs one.

        With `claim_ids`, even a reply with nothing hidden does, to tell other branches its ids are taken.
        """
        session = self.exchange.session
        messages = [*self._hidden, SplicedMessage("assistant", tuple(last))] if self._hidden else []
        splice = self.history.splice([*self._shown, *last], messages, self.budget.unrecorded)
        existing = session.splices.get(splice.anchor)
        # After a rewind, a plain reply can look just like one that had advice, and must not inherit it.
        if (
            splice.messages
            or splice.spends
            or ((existing.messages or existing.spends) if existing else claim_ids)
        ):
            session.add(splice)
