"""Serves a StageRoute: choose a tier, prepare the request for it, and fall back to the other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from turnout_api.config import Backend, Route
from turnout_api.duration import seconds
from turnout_api.stage_route import Classifier, StageRouteSpec
from turnout_gateway.agents.calls import tool_families
from turnout_gateway.agents.housekeeping import is_housekeeping
from turnout_gateway.conversation.decisions import ClassifierOutcome, Tier, TierDecision
from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.conversation.parts import Reasoning, text_of
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.fallback import Candidate, generate_with_fallback
from turnout_gateway.routing.seam import Exchange, Hold
from turnout_gateway.routing.stage.cascade import Cascade, TierChoice, note_for
from turnout_gateway.routing.stage.classifier import parse_forecast, question
from turnout_gateway.routing.stage.timeline import Timeline
from turnout_gateway.sessions.entries import Choice, Splice
from turnout_gateway.sessions.history import History
from turnout_gateway.sessions.identity import task_key

_COULD_NOT_SERVE = {tier: f"the {tier} tier could not serve" for tier in ("capable", "efficient")}


class StageRouter:
    def __init__(self, route: Route) -> None:
        assert isinstance(route.spec, StageRouteSpec)
        self._spec = spec = route.spec
        self._backends = route.backends
        self._tiers = {"capable": spec.capable, "efficient": spec.efficient}
        self._families = tool_families(spec.tool_semantics)
        self.answering: Sequence[Backend] = [self._backend("capable"), self._backend("efficient")]
        self.stateful = bool(spec.handoff_notes or (spec.classifier and spec.classifier.session_affinity))

    async def serve(self, exchange: Exchange) -> None:
        choice, decision = await self._decide(exchange)
        note = note_for(self._spec, choice)
        if note and is_housekeeping(exchange.request, exchange.caller):
            note = None  # It would end up in the summary, and so in the client's history.
        chosen = self._backend(decision.tier)
        candidates = [Candidate(chosen, partial(self._prepare, exchange, decision, note))]
        other: Tier = "efficient" if decision.tier == "capable" else "capable"
        if self._backend(other).name != chosen.name:
            moved = structs.replace(decision, tier=other, reason=_COULD_NOT_SERVE[decision.tier])
            fallback = partial(self._prepare, exchange, moved, None)
            candidates.append(Candidate(self._backend(other), fallback))

        turn = await generate_with_fallback(exchange, candidates)

        if note and turn.backend.name == chosen.name:
            # A signature covers all that came before it, so the note must be there when it is sent back.
            if any(type(part) is Reasoning and part.signature for part in turn.reply.parts):
                anchor = _history(exchange).anchor(turn.reply.parts)
                exchange.session.add(Splice(anchor=anchor, note=note, backend=chosen.name))
            await turn.release()

    def _backend(self, tier: Tier) -> Backend:
        return self._backends[self._tiers[tier].backend_ref.name]

    def _prepare(self, exchange: Exchange, decision: TierDecision, note: str | None) -> tuple[Request, Hold]:
        """Edit the request for the tier that is about to be tried, and record any change of tier."""
        exchange.record.add_decision(decision)
        request = exchange.request
        if self._spec.handoff_notes and exchange.session.splices:
            request = _history(exchange).restored(self._backend(decision.tier).name)
        if prompt := self._tiers[decision.tier].system_prompt:
            request = request.with_preamble(prompt)
        # With a note, the calls wait until the note is in the ledger, or the next request could come first.
        return (request.with_note(note), Hold.CALLS) if note else (request, Hold.NOTHING)

    async def _decide(self, exchange: Exchange) -> tuple[TierChoice, TierDecision]:
        """Choose the tier, by the signals and then by any classifier, and record the decision."""
        choice, before = self._by_signals(exchange.request)
        last_tier = before.tier
        outcome: ClassifierOutcome | None = None
        if classifier := self._spec.classifier:
            remembered = _standing_choice(exchange, "") if classifier.session_affinity else None
            undecided = choice.source == "fall_open"
            if undecided:
                tier, outcome = await self._classify(exchange, classifier)
                if tier:
                    choice = replace(
                        choice, tier=tier, source="llm-classifier", reason="the classifier's verdict"
                    )
            if before.source == "fall_open":
                # No request shows what the classifier said last turn. Unless that was kept, assume the same.
                last_tier = remembered.tier if remembered else choice.tier if undecided else before.tier
        switched = last_tier != choice.tier
        decision = TierDecision(choice.tier, choice.source, choice.score, switched, outcome, choice.reason)
        exchange.record.add_decision(decision)
        return choice, decision

    def _by_signals(self, request: Request) -> tuple[TierChoice, TierChoice]:
        """What the signals choose for this turn, and what they chose for the one before."""
        timeline = Timeline(request.items, self._families)
        cascade, turns = Cascade(self._spec, timeline), len(timeline)
        choice = cascade.decide(turns)
        return choice, cascade.decide(turns - 1) if turns else choice

    async def _classify(
        self, exchange: Exchange, spec: Classifier
    ) -> tuple[Tier | None, ClassifierOutcome | None]:
        """The classifier's tier, if it gives one, and how asking it went."""
        task = task_key(exchange.request) if spec.session_affinity else ""
        if spec.session_affinity and (choice := _standing_choice(exchange, task)):
            return choice.tier, "reused"
        request = question(spec, exchange.request)
        if request is None:
            return None, None
        backend = self._backends[spec.backend_ref.name]
        try:
            reply = await exchange.ask(backend, request, "classifier", seconds(spec.timeout))
        except UpstreamError as error:
            return None, "timeout" if error.reason == "timeout" else "error"
        forecast = parse_forecast(text_of(reply.parts, ""))
        if forecast is None or forecast.abstain:
            return None, "abstained" if forecast else "unparseable"
        tier = forecast.tier(spec)
        if spec.session_affinity and not is_housekeeping(exchange.request, exchange.caller):
            exchange.session.add(Choice(task=task, tier=tier, agent=exchange.caller.agent_id))
        return tier, "verdict"


def _history(exchange: Exchange) -> History:
    return History(exchange.request, exchange.session, exchange.caller.agent_id)


def _standing_choice(exchange: Exchange, task: str) -> Choice | None:
    """The classifier's newest choice for `task`. If `task` is empty, as after a compaction, for any task."""
    agent = exchange.caller.agent_id
    choices = (each for each in exchange.session.choices if each.agent == agent and task in ("", each.task))
    return max(choices, key=lambda choice: (choice.created, choice.id), default=None)
