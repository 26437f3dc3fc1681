"""What the latest tool results say about how the work is going."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from turnout_gateway.agents.results import CRITICAL, HARD
from turnout_gateway.routing.stage.timeline import Step, Timeline

DEEP_TURNS = 4
_GAIN = 0.5


@dataclass(frozen=True, slots=True)
class Dimensions:
    severity: float
    spinning: float
    exploring: float
    production_intensity: float

    @property
    def score(self) -> float:
        """From -0.462 to 0.839. Positive favours the capable tier."""
        trouble = self.severity / HARD + self.spinning + self.exploring
        return math.tanh(_GAIN * (trouble - self.production_intensity))


@dataclass(frozen=True, slots=True)
class Signals:
    window: Sequence[Step]
    dimensions: Dimensions
    critical: bool
    repeated_command: bool
    repeated_error: bool
    compacted: bool
    tests_passed: bool


def read_signals(timeline: Timeline, turns: int, size: int) -> Signals:
    """The signals of the request that held the first `turns` turns."""
    window = timeline.window(turns, size)
    failures = [step.outcome for step in window if step.failed]
    errors = [each.error for each in failures if each.error]
    severity = max([each.severity for each in failures], default=0.0)
    return Signals(
        window,
        _dimensions(window, severity, deep=turns >= DEEP_TURNS),
        critical=severity == CRITICAL and _is_critical(window),
        repeated_command=bool(failures and timeline.failed_again(window)),
        repeated_error=len(set(errors)) < len(errors),
        # The summary stands before the first turn. Talk with no tool in it pushes it out too.
        compacted=len(window) < size and turns <= size and timeline.compacted,
        tests_passed=any(map(_wrote, window)) and _ends_in_a_pass(window),
    )


def _dimensions(window: Sequence[Step], severity: float, *, deep: bool) -> Dimensions:
    kinds = [step.action.kind for step in window]
    producing, looking = kinds.count("write"), kinds.count("read") + kinds.count("plan")
    idle = deep and bool(window) and not producing
    return Dimensions(
        severity=severity,
        spinning=float(idle and not looking),
        exploring=float(idle and looking > 0),
        production_intensity=producing / (producing + looking) if producing else 0.0,
    )


def _is_critical(window: Sequence[Step]) -> bool:
    """Whether a critical error still stands. Passing tests clear it, as does its command succeeding."""
    succeeded: set[str] = set()
    for step in reversed(window):
        if step.outcome.status == "passed":
            return False
        if step.outcome.status == "ok" and step.action.identity:
            succeeded.add(step.action.identity)
        elif step.outcome.severity == CRITICAL and step.action.identity not in succeeded:
            return True
    return False


def _ends_in_a_pass(window: Sequence[Step]) -> bool:
    statuses = (step.outcome.status for step in reversed(window))
    return next((status for status in statuses if status in ("passed", "failed")), None) == "passed"


def _wrote(step: Step) -> bool:
    return step.action.kind == "write" and step.outcome.status not in ("failed", "not run")
