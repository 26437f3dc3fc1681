"""The steps that choose a tier from the conversation alone. Each decides or abstains."""

from dataclasses import dataclass

from turnout_api.stage_route import StageRouteSpec
from turnout_gateway.conversation.decisions import DecisionSource, Tier
from turnout_gateway.routing.stage.signals import Signals, read_signals
from turnout_gateway.routing.stage.timeline import Timeline

COMPACTION = "the history was just compacted"


@dataclass(frozen=True, slots=True)
class TierChoice:
    """The tier for one turn, the step that chose it, and why. It holds nothing of the conversation."""

    tier: Tier
    source: DecisionSource
    reason: str
    score: float


class Cascade:
    def __init__(self, spec: StageRouteSpec, timeline: Timeline) -> None:
        self._spec, self._timeline = spec, timeline
        self._signals: dict[int, Signals] = {}

    def signals(self, turns: int) -> Signals:
        if turns not in self._signals:
            self._signals[turns] = read_signals(self._timeline, turns, self._spec.recent_turn_window)
        return self._signals[turns]

    def decide(self, turns: int) -> TierChoice:
        """Choose for the request that held the first `turns` turns. `fall_open` means no step decided."""
        score = self.signals(turns).dimensions.score
        if decision := self._by_evidence(turns):
            return decision
        if self._is_held(turns):
            return TierChoice("capable", "capable_hold", "an earlier escalation is being held", score)
        if score < 0 and -score >= self._spec.confidence_threshold:
            return TierChoice("efficient", "dimensions", "edits are going in", score)
        tier: Tier = "capable" if self._spec.picker == "capable_first" else "efficient"
        return TierChoice(tier, "fall_open", "no strong signal", score)

    def _by_evidence(self, turns: int) -> TierChoice | None:
        signals = self.signals(turns)
        score = signals.dimensions.score
        for applies, reason in (
            (signals.critical, "a critical error"),
            (signals.repeated_command, "a command failed again"),
            (signals.repeated_error, "the same error twice"),
            (signals.compacted, COMPACTION),
        ):
            if applies:
                return TierChoice("capable", "override", reason, score)
        if signals.tests_passed:
            return TierChoice("efficient", "tests_passed", "tests passed after an edit", score)
        if score > 0 and score >= self._spec.confidence_threshold:
            reason = "errors outweigh progress" if signals.dimensions.severity else "nothing is being written"
            return TierChoice("capable", "dimensions", reason, score)
        return None

    def _is_held(self, turns: int) -> bool:
        """Whether a recent turn was escalated, and no tests have passed since."""
        for earlier in reversed(range(max(0, turns - self._spec.capable_hold_turns), turns)):
            if any(step.outcome.status == "passed" for step in self._timeline.steps(earlier)):
                return False
            if (decision := self._by_evidence(earlier)) and decision.tier == "capable":
                return True
        return False


def note_for(spec: StageRouteSpec, decision: TierChoice) -> str | None:
    """The route's handoff note for a turn that was decided this way, if it has one."""
    notes = spec.handoff_notes
    if notes is None:
        return None
    if decision.tier == "efficient":
        return notes.deescalation_note if decision.source in ("tests_passed", "dimensions") else None
    went_wrong = decision.source in ("override", "dimensions") and decision.reason != COMPACTION
    return notes.escalation_note if went_wrong or not notes.only_on_wrong_signal_escalation else None
