"""Lays out a chart of one figure: a row for each arm, on one axis that includes zero."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from turnout_gateway.analysis.report.results import ArmResult, Comparison, Figure
from turnout_gateway.analysis.report.sentences import Verdict, cost_verdict, solved_verdict
from turnout_gateway.analysis.report.tables import COST, SAVING, SOLVED, Measure, has_estimate
from turnout_gateway.analysis.report.thresholds import ENOUGH_SESSIONS

_MOST_STEPS = 4


class Row(NamedTuple):
    name: str
    figure: Figure | None
    tone: Verdict | Literal["control"]
    estimate: float | None


@dataclass(frozen=True)
class Chart:
    measure: Measure
    rows: list[Row]
    ticks: list[float]
    reference: float | None
    """The value that the arms are compared with."""

    def position(self, value: float) -> float:
        """Where a value is on the axis, from 0 to 1. One that is past an end is put on it."""
        return min(1, max(0, (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])))

    def shows(self, value: float) -> bool:
        return self.ticks[0] <= value <= self.ticks[-1]


def chart_of(comparison: Comparison, measure: Measure) -> Chart | None:
    """The chart of one measure, or None if no arm has a value for it."""
    control = comparison.control_arm
    arms = [arm for arm in comparison.arms if not (measure is SAVING and arm is control)]
    rows = [_row(arm, comparison, measure) for arm in arms]
    values = [row.figure.value for row in rows if row.figure]
    values += [row.estimate for row in rows if row.estimate is not None]
    if not values:
        return None
    # A small arm's vague interval may run off the axis, so that it does not squeeze the others into dots.
    large = [arm for arm in arms if arm.sessions >= ENOUGH_SESSIONS and measure.of(arm)]
    values += [end for each in map(measure.of, large or arms) if each for end in (each.low, each.high)]
    values += [0, 1] if measure is SOLVED else [0]
    of_control = measure.of(control) if control else None
    reference = 0 if measure is SAVING else of_control.value if of_control else None
    return Chart(measure, rows, _ticks(min(values), max(values)), reference)


def _row(arm: ArmResult, comparison: Comparison, measure: Measure) -> Row:
    figure, control = measure.of(arm), comparison.control_arm
    if arm is control:
        return Row(arm.name, figure, "control", None)
    if measure is SAVING:
        estimate = arm.same_turns_estimate if has_estimate(arm, comparison) else None
        return Row(arm.name, figure, cost_verdict(arm, control), estimate)
    if measure is COST:
        return Row(arm.name, figure, cost_verdict(arm, control), None)
    return Row(arm.name, figure, solved_verdict(arm) if measure is SOLVED else "neutral", None)


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers, evenly spaced, from `low` or below to `high` or above."""
    high = high if high > low else low + 1
    least_step = (high - low) / _MOST_STEPS
    unit = 10.0 ** math.floor(math.log10(least_step))
    # Quarters suit an axis up to 100%, but a step of 2.5% would be written as 2%.
    multiples = (1, 2, 2.5, 5, 10) if unit >= 0.1 else (1, 2, 5, 10)
    step = unit * next((each for each in multiples if unit * each >= least_step), 10)
    return [step * number for number in range(math.floor(low / step), math.ceil(high / step) + 1)]
