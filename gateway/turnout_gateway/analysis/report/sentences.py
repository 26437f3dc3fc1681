"""The sentence that sums up an arm."""

from turnout_gateway.analysis.report.numbers import interval, money, percent, points
from turnout_gateway.analysis.report.results import Arm, Comparison, Figure
from turnout_gateway.analysis.report.thresholds import ENOUGH_SESSIONS, NOTABLE_ERRORS, SAME_SOLVED
from turnout_gateway.analysis.text import counted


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
    return arm.sessions > 0 and arm.sessions_ended_on_error / arm.sessions >= NOTABLE_ERRORS


def saving_is_clear(arm: Arm, control: Arm) -> bool:
    """Whether the arm can be called cheaper or more expensive than the control."""
    enough = min(arm.sessions, control.sessions) >= ENOUGH_SESSIONS
    return enough and arm.saving is not None and arm.saving.excludes_zero


def solved_difference_is_clear(arm: Arm) -> bool:
    return arm.solved_difference is not None and arm.solved_difference.excludes_zero


def cheaper_or_dearer(saving: float) -> str:
    return f"{percent(abs(saving))} {'cheaper' if saving >= 0 else 'more expensive'}"


def _cost(arm: Arm, control: Arm | None) -> str:
    if arm.cost_per_session is None:
        why = "it used a backend with no price" if arm.sessions_unpriced else "it answered no request"
        return f"cost unknown, as {why}"
    if arm.saving is None or control is None:
        return f"{money(arm.cost_per_session.value)} per session ({interval(arm.cost_per_session, money)})"
    text = f"{cheaper_or_dearer(arm.saving.value)} per session ({_saving_range(arm.saving)})"
    if min(arm.sessions, control.sessions) < ENOUGH_SESSIONS:
        return f"{text}, too few sessions to tell"
    return text if saving_is_clear(arm, control) else f"{text}, no clear difference"


def _saving_range(saving: Figure) -> str:
    if not saving.excludes_zero:
        return f"{cheaper_or_dearer(saving.low)} to {cheaper_or_dearer(saving.high)}"
    return " to ".join(percent(bound) for bound in sorted([abs(saving.low), abs(saving.high)]))


def _solved(arm: Arm) -> str:
    if arm.solved is None:
        return "no outcomes, so quality is unknown"
    if (gap := arm.solved_difference) is None:
        return f"solved {percent(arm.solved.value)} ({interval(arm.solved, percent)})"
    size = round(abs(gap.value) * 100)
    change = f"{counted(size, 'point')} {'more' if gap.value > 0 else 'fewer'}" if size else "as many"
    text = f"solved {change} ({interval(gap, points)})"
    if solved_difference_is_clear(arm):
        return text
    close = max(-gap.low, gap.high) <= SAME_SOLVED
    return f"{text}, {'about the same' if close else 'too few outcomes to tell'}"
