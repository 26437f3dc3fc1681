"""The `review_gate` strategy: the advisor releases a turn that looks final, or sends the executor back."""

from collections.abc import Sequence

import re2

from turnout_api.advisor_route import ReviewGateSpec
from turnout_gateway.conversation.parts import Reasoning, Text, calls_in, text_of
from turnout_gateway.conversation.record import Consult, Trigger
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.routing.advisor import prompts, verdict
from turnout_gateway.routing.advisor.advised_reply import MAX_PASSES, Team, Work
from turnout_gateway.routing.advisor.transcript import plain_calls
from turnout_gateway.routing.seam import Exchange, Hold, Pass

_QUOTED_ARGUMENTS = 2000


class ReviewGate:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._settings = settings = team.spec.review_gate or ReviewGateSpec()
        self._pattern = re2.compile(settings.pattern) if settings.pattern else None

    async def serve(self, exchange: Exchange) -> None:
        settings = self._settings
        work = Work(self._team, exchange, settings)
        exempt = exchange.caller.subagent or work.housekeeping
        while True:
            armed = [] if exempt or work.passes == MAX_PASSES - 1 else self._armed(work)
            loosely = Hold.LOOSELY if armed and self._team.spec.fail_open else Hold.NOTHING
            turn = await work.run_pass(_hold(armed, after_redo=work.passes > 0) | loosely)
            # Another request of the session may have spent the review while this pass ran.
            fired = (each for each in armed if self._fires(each, turn.reply) and each in self._armed(work))
            trigger = next(fired, None)
            plan = await _review(work, trigger, turn) if trigger else None
            if plan is None:
                return await work.finish(turn)
            turn.call.purpose = "discarded"
            prefix = settings.redo_feedback_prefix or prompts.REDO_PREFIX
            work.go_on(turn, [Text(_retold(turn.reply.parts))], [Text(prefix + plan)])

    def _armed(self, work: Work) -> list[Trigger]:
        """The triggers that the next turn could fire."""
        settings, budget = self._settings, work.budget
        if not budget.has_room:
            return []
        results = sum(len(item.ids) for item in work.exchange.request.items if item.role == "user")
        armed: list[Trigger] = []
        if settings.trigger == "pattern" or results >= settings.min_tool_results:
            armed.append(settings.trigger)
        if 0 < settings.stall_turns <= work.history.turns and not budget.has_fired("stall"):
            armed.append("stall")
        return armed

    def _fires(self, trigger: Trigger, reply: Reply) -> bool:
        if reply.stop not in ("end", "tool_use"):
            return False
        if trigger == "pattern":
            return self._pattern is not None and bool(self._pattern.search(text_of(reply.parts, "")))
        return trigger == "stall" or reply.stop == "end"


def _hold(armed: list[Trigger], after_redo: bool) -> Hold:
    if "pattern" in armed or "stall" in armed:
        return Hold.WHOLE
    # After a REDO the calls wait too, since the ledger entry must exist before the client runs one.
    return (Hold.OPENING if armed else Hold.NOTHING) | (Hold.CALLS if after_redo else Hold.NOTHING)


async def _review(work: Work, trigger: Trigger, turn: Pass) -> str | None:
    """The plan, if the verdict is REDO."""
    if turn.spilled:
        work.exchange.record.consults.append(Consult(trigger, failure="too_large"))
        return None
    consult = Consult(trigger)
    with work.budget.reserve(trigger) as spend:
        words = await work.consult(consult, turn.reply.parts)
        if words is None:
            return None
        consult.verdict, plan = verdict.parse(words)
        if consult.verdict == "unparseable":
            work.budget.count_failure()
        else:
            work.budget.keep(spend)
    return plan if consult.verdict == "redo" else None


def _retold(parts: Sequence[ReplyPart]) -> str:
    """A withheld turn as plain text: a real call would need a result, and providers refuse an empty turn."""
    calls = [
        prompts.WITHHELD_CALL.format(name=call.name, arguments=call.arguments[:_QUOTED_ARGUMENTS])
        for call in calls_in(plain_calls(parts))
    ]
    said = "\n".join([text_of(parts, ""), *calls]).strip()
    thought = "".join(part.text for part in parts if isinstance(part, Reasoning)).strip()
    return said or thought or prompts.EMPTY_TURN
