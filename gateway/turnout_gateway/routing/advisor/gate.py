"""The `review_gate` strategy: the advisor releases a turn that looks final, or sends the executor back."""

from collections.abc import Sequence

import re2

from turnout_api.advisor_route import ReviewGateSpec
from turnout_gateway.conversation.parts import Reasoning, Text, calls_in, text_of
from turnout_gateway.conversation.record import Consult, Trigger
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.routing.advisor import prompts, verdict
from turnout_gateway.routing.advisor.advised_reply import MAX_PASSES, AdvisedReply
from turnout_gateway.routing.advisor.roles import Roles
from turnout_gateway.routing.advisor.transcript import plain_calls
from turnout_gateway.routing.seam import Exchange, Hold, Pass

_QUOTED_ARGUMENTS = 2000


class ReviewGate:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._settings = settings = roles.spec.review_gate or ReviewGateSpec()
        self._pattern = re2.compile(settings.pattern) if settings.pattern else None

    async def serve(self, exchange: Exchange) -> None:
        settings = self._settings
        advised = AdvisedReply(self._roles, exchange, settings)
        exempt = exchange.caller.subagent or advised.housekeeping
        while True:
            armed = [] if exempt or advised.passes == MAX_PASSES - 1 else self._armed(advised)
            may_spill = Hold.MAY_SPILL if armed and self._roles.spec.fail_open else Hold.NOTHING
            turn = await advised.run_pass(_hold(armed, after_redo=advised.passes > 0) | may_spill)
            # Another request of the session may have spent the review while this pass ran.
            fired = (each for each in armed if self._fires(each, turn.reply) and each in self._armed(advised))
            trigger = next(fired, None)
            plan = await _review(advised, trigger, turn) if trigger else None
            if plan is None:
                return await advised.finish(turn)
            turn.withhold("discarded")
            prefix = settings.redo_feedback_prefix or prompts.REDO_PREFIX
            advised.add_hidden_turn(turn, [Text(_as_plain_text(turn.reply.parts))], [Text(prefix + plan)])

    def _armed(self, advised: AdvisedReply) -> list[Trigger]:
        """The triggers that are armed, which means that the next turn could fire them."""
        settings, budget = self._settings, advised.budget
        if not budget.has_room:
            return []
        results = sum(len(item.ids) for item in advised.exchange.request.items if item.role == "user")
        armed: list[Trigger] = []
        if settings.trigger == "pattern" or results >= settings.min_tool_results:
            armed.append(settings.trigger)
        if 0 < settings.stall_turns <= advised.history.turns and not budget.has_fired("stall"):
            armed.append("stall")
        return armed

    def _fires(self, trigger: Trigger, reply: Reply) -> bool:
        """Whether `trigger` calls for a review of `reply`."""
        if reply.stop not in ("end", "tool_use"):
            return False
        if trigger == "pattern":
            return self._pattern is not None and bool(self._pattern.search(text_of(reply.parts, "")))
        return trigger == "stall" or reply.stop == "end"


def _hold(armed: list[Trigger], after_redo: bool) -> Hold:
    """What to keep from the client until it is known whether the turn will be reviewed."""
    if "pattern" in armed or "stall" in armed:
        return Hold.WHOLE
    # After a REDO the calls wait too, since the ledger entry must exist before the client runs one.
    return (Hold.TEXT if armed else Hold.NOTHING) | (Hold.CALLS if after_redo else Hold.NOTHING)


async def _review(advised: AdvisedReply, trigger: Trigger, turn: Pass) -> str | None:
    """Have the advisor review `turn`. Returns its plan if the verdict is REDO, and otherwise None."""
    if turn.spilled:
        advised.exchange.record.consults.append(Consult(trigger, failure="too_large"))
        return None
    consult = Consult(trigger)
    with advised.budget.reserve(trigger) as spend:
        words = await advised.consult(consult, turn.reply.parts)
        if words is None:
            return None
        consult.verdict, plan = verdict.parse(words)
        if consult.verdict == "unparseable":
            advised.budget.count_failure()
        else:
            advised.budget.keep(spend)
    return plan if consult.verdict == "redo" else None


def _as_plain_text(parts: Sequence[ReplyPart]) -> str:
    """Retell a withheld turn in words. Providers refuse a call with no result, and an empty turn."""
    calls = [
        prompts.WITHHELD_CALL.format(name=call.name, arguments=call.arguments[:_QUOTED_ARGUMENTS])
        for call in calls_in(plain_calls(parts))
    ]
    said = "\n".join([text_of(parts, ""), *calls]).strip()
    thought = "".join(part.text for part in parts if isinstance(part, Reasoning)).strip()
    return said or thought or prompts.EMPTY_TURN
