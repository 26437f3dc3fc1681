"""The sentence that sums up an arm, and the verdict on it."""

from typing import Literal

from turnout_gateway.analysis.report.numbers import interval, money, percent, points
from turnout_gateway.analysis.report.results import Arm, Comparison, Figure
from turnout_gateway.analysis.report.thresholds import ENOUGH_SESSIONS, NOTABLE_SHARE, SAME_SOLVED
from turnout_gateway.analysis.text import counted

Verdict = Literal["better", "worse", "neutral"]


def summary_of(arm: Arm, comparison: Comparison) -> str:
    """Say what the arm cost and solved, against the control where that can be done."""
    control = comparison.control_arm
    name = f"{arm.name} (control)" if arm is control else arm.name
    if not arm.sessions:
        return f"{name}: no session to compare"
    clauses = [_cost(arm, control), _solved(arm)]
    if fails_often(arm):
        errors = f"{arm.sessions_ended_on_error:,} of its {counted(arm.sessions, 'session')}"
        clauses.append(f"but {errors} ended on an error")
    elif arm.saving and control and fails_often(control):
        clauses.append(f"but {control.sessions_ended_on_error:,} of the control's sessions ended on an error")
    return f"{name}: {'; '.join(clauses)}"


def fails_often(arm: Arm) -> bool:
    """Whether enough of the arm's sessions ended on an error to make it look cheap."""
    return arm.sessions > 0 and arm.sessions_ended_on_error / arm.sessions >= NOTABLE_SHARE


def cost_verdict(arm: Arm, control: Arm | None) -> Verdict:
    """Whether the arm is clearly cheaper than the control, or clearly more expensive."""
    if control is None or _too_few(arm, control) or fails_often(arm) or fails_often(control):
        return "neutral"
    return _by_sign(arm.saving)


def solved_verdict(arm: Arm) -> Verdict:
    return _by_sign(arm.solved_difference)


def verdict(arm: Arm, control: Arm | None) -> Verdict:
    """The verdict on cost and quality together. Cheaper is better only if it solves as much."""
    cost, solved = cost_verdict(arm, control), solved_verdict(arm)
    if solved == "worse" or (cost == "worse" and solved != "better"):
        return "worse"
    no_worse = solved == "better" or _solves_about_the_same(arm)
    return "better" if cost == "better" and no_worse else "neutral"


def _by_sign(figure: Figure | None) -> Verdict:
    if figure is None or not figure.excludes_zero:
        return "neutral"
    return "better" if figure.value > 0 else "worse"


def _too_few(arm: Arm, control: Arm) -> bool:
    return min(arm.sessions, control.sessions) < ENOUGH_SESSIONS


def _solves_about_the_same(arm: Arm) -> bool:
    gap = arm.solved_difference
    return gap is not None and max(-gap.low, gap.high) <= SAME_SOLVED


def _change_in_cost(saving: float) -> str:
    return f"{percent(abs(saving))} {'cheaper' if saving >= 0 else 'more expensive'}"


def _cost(arm: Arm, control: Arm | None) -> str:
    if arm.cost_per_session is None:
        why = "it used a backend with no price" if arm.sessions_unpriced else "it answered no request"
        return f"cost unknown, as {why}"
    if arm.saving is None or control is None:
        return f"{money(arm.cost_per_session.value)} per session ({interval(arm.cost_per_session, money)})"
    text = f"{_change_in_cost(arm.saving.value)} per session ({_saving_range(arm.saving)})"
    if _too_few(arm, control):
        return f"{text}, too few sessions to tell"
    return text if arm.saving.excludes_zero else f"{text}, no clear difference"


def _saving_range(saving: Figure) -> str:
    if not saving.excludes_zero:
        return f"{_change_in_cost(saving.low)} to {_change_in_cost(saving.high)}"
    return " to ".join(percent(bound) for bound in sorted([abs(saving.low), abs(saving.high)]))


def _solved(arm: Arm) -> str:
    if arm.solved is None:
        return "no outcomes, so quality is unknown"
    if (gap := arm.solved_difference) is None:
        return f"solved {percent(arm.solved.value)} ({interval(arm.solved, percent)})"
    size = round(abs(gap.value) * 100)
    change = f"{counted(size, 'point')} {'more' if gap.value > 0 else 'fewer'}" if size else "as many"
    text = f"solved {change} ({interval(gap, points)})"
    if gap.excludes_zero:
        return text
    return f"{text}, {'about the same' if _solves_about_the_same(arm) else 'too few outcomes to tell'}"
