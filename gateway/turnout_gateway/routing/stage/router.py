"""Serves a StageRoute: choose a tier, prepare the request for it, and fall back to the other."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from turnout_api.config import Backend, Route
from turnout_api.duration import seconds
from turnout_api.stage_route import Classifier, StageRouteSpec
from turnout_gateway.agents.calls import tool_families
from turnout_gateway.agents.housekeeping import is_housekeeping
from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.conversation.parts import Reasoning, text_of
from turnout_gateway.conversation.record import Stage, Tier
from turnout_gateway.conversation.request import Request
from turnout_gateway.routing.fallback import Candidate, first_able
from turnout_gateway.routing.seam import Exchange, Hold
from turnout_gateway.routing.stage.cascade import Cascade, TierChoice, note_for
from turnout_gateway.routing.stage.classifier import parse_forecast, question
from turnout_gateway.routing.stage.timeline import Timeline
from turnout_gateway.sessions.entries import Choice, Splice
from turnout_gateway.sessions.history import History
from turnout_gateway.sessions.identity import task_key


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
        decision = await self._decide(exchange)
        note = note_for(self._spec, decision)
        if note and is_housekeeping(exchange.request, exchange.caller):
            note = None  # It would end up in the summary, and so in the client's history.
        chosen = self._backend(decision.tier)
        other: Tier = "efficient" if decision.tier == "capable" else "capable"
        candidates = [Candidate(chosen, partial(self._prepare, exchange, decision.tier, note))]
        if self._backend(other).name != chosen.name:
            candidates.append(Candidate(self._backend(other), partial(self._prepare, exchange, other, None)))

        turn = await first_able(exchange, candidates)

        if note and turn.call.backend.name == chosen.name:
            # A signature covers all that came before it, so the note must be there when it is sent back.
            if any(type(part) is Reasoning and part.signature for part in turn.reply.parts):
                anchor = _history(exchange).anchor(turn.reply.parts)
                exchange.session.add(Splice(anchor=anchor, note=note, backend=chosen.name))
            await turn.release()

    def _backend(self, tier: Tier) -> Backend:
        return self._backends[self._tiers[tier].backend_ref.name]

    def _prepare(self, exchange: Exchange, tier: Tier, note: str | None) -> tuple[Request, Hold]:
        assert exchange.record.stage is not None
        exchange.record.stage.tier = tier
        request = exchange.request
        if self._spec.handoff_notes and exchange.session.splices:
            request = _history(exchange).restored(self._backend(tier).name)
        if prompt := self._tiers[tier].system_prompt:
            request = request.with_preamble(prompt)
        return (request.with_note(note), Hold.CALLS) if note else (request, Hold.NOTHING)

    async def _decide(self, exchange: Exchange) -> TierChoice:
        decision, before = self._by_signals(exchange.request)
        stage = Stage(decision.tier, decision.source, decision.score)
        classifier = self._spec.classifier
        remembered = _standing_choice(exchange, "") if classifier and classifier.session_affinity else None
        undecided = decision.source == "fall_open"
        if classifier and undecided and (tier := await self._classify(exchange, classifier, stage)):
            decision = replace(decision, tier=tier, source="llm-classifier", reason="the verdict")
        last_tier = before.tier
        if classifier and before.source == "fall_open":
            # The last turn's verdict is in no request. Unless it was kept, take it to have been the same.
            last_tier = remembered.tier if remembered else decision.tier if undecided else before.tier
        stage.tier, stage.source, stage.switched = decision.tier, decision.source, last_tier != decision.tier
        exchange.record.stage = stage
        return decision

    def _by_signals(self, request: Request) -> tuple[TierChoice, TierChoice]:
        """This turn's decision and the last one's."""
        timeline = Timeline(request.items, self._families)
        cascade, turns = Cascade(self._spec, timeline), len(timeline)
        decision = cascade.decide(turns)
        return decision, cascade.decide(turns - 1) if turns else decision

    async def _classify(self, exchange: Exchange, spec: Classifier, stage: Stage) -> Tier | None:
        task = task_key(exchange.request) if spec.session_affinity else ""
        if spec.session_affinity and (choice := _standing_choice(exchange, task)):
            stage.classifier = "reused"
            return choice.tier
        request = question(spec, exchange.request)
        if request is None:
            return None
        backend = self._backends[spec.backend_ref.name]
        try:
            reply = await exchange.ask(backend, request, "classifier", seconds(spec.timeout))
        except UpstreamError as error:
            stage.classifier = "timeout" if error.reason == "timeout" else "error"
            return None
        verdict = parse_forecast(text_of(reply.parts, ""))
        if verdict is None or verdict.abstain:
            stage.classifier = "abstained" if verdict else "unparseable"
            return None
        stage.classifier, tier = "verdict", verdict.tier(spec)
        if spec.session_affinity and not is_housekeeping(exchange.request, exchange.caller):
            exchange.session.add(Choice(task=task, tier=tier, agent=exchange.caller.agent_id))
        return tier


def _history(exchange: Exchange) -> History:
    return History(exchange.request, exchange.session, exchange.caller.agent_id)


def _standing_choice(exchange: Exchange, task: str) -> Choice | None:
    """The newest verdict on this task or, if compaction has taken the person's message, on any."""
    agent = exchange.caller.agent_id
    choices = (each for each in exchange.session.choices if each.agent == agent and task in ("", each.task))
    return max(choices, key=lambda choice: (choice.created, choice.id), default=None)
