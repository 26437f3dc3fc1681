"""Works out each arm's figures from its sessions, and compares them with the control's."""

from collections.abc import Mapping

from turnout_gateway.analysis.report.intervals import (
    Resampled,
    difference,
    resample_ratio,
    share_of,
    unseen_share,
)
from turnout_gateway.analysis.report.money import to_usd
from turnout_gateway.analysis.report.results import ArmResult, Figure
from turnout_gateway.analysis.report.sessions import Session

_CENT = 0.01


def measure_arms(sessions_by_arm: Mapping[str, list[Session]], control: str | None) -> list[ArmResult]:
    """Measure every arm, and return them by name with the control first."""
    arms = {name: _totals(name, sessions) for name, sessions in sessions_by_arm.items()}
    # An arm that has cost nothing so far may yet call a paid model, and this is what that is taken to cost.
    paid_session = max([_CENT, *(arm.cost_usd / arm.sessions for arm in arms.values() if arm.cost_usd)])
    costs = {name: _add_figures(arm, sessions_by_arm[name], paid_session) for name, arm in arms.items()}
    if control is not None and control in arms:
        for name in arms.keys() - {control}:
            arm, control_solved = arms[name], arms[control].solved
            arm.saving = _saving(arm, costs[name], costs[control])
            if arm.solved and control_solved:
                arm.solved_difference = difference(arm.solved, control_solved)
    return sorted(arms.values(), key=lambda arm: (arm.name != control, arm.name))


def _totals(name: str, sessions: list[Session]) -> ArmResult:
    arm = ArmResult(
        name=name,
        sessions=len(sessions),
        turns=sum(session.turns for session in sessions),
        estimated_usd=to_usd(sum(session.estimated_cost for session in sessions)),
        sessions_with_outcome=sum(session.solved is not None for session in sessions),
        sessions_solved=sum(session.solved is True for session in sessions),
        sessions_unpriced=sum(session.unpriced for session in sessions),
        sessions_ended_on_error=sum(session.ended_on_error for session in sessions),
        sessions_interrupted=sum(session.interrupted for session in sessions),
        sessions_downgraded=sum(session.downgraded for session in sessions),
        sessions_outlived_experiment=sum(session.outlived_experiment for session in sessions),
    )
    # An arm that answered nothing is broken, and its cost of $0 would read as a saving of 100%.
    if not arm.sessions_unpriced and any(session.last_answer for session in sessions):
        cost = sum(session.cost for session in sessions)
        arm.cost_usd = to_usd(cost)
        savings = [each.same_turns_saving for each in sessions if each.same_turns_saving is not None]
        if savings and (baseline := cost + sum(savings)):
            arm.same_turns_estimate = 1 - cost / baseline
    return arm


def _add_figures(arm: ArmResult, sessions: list[Session], paid_session: float) -> Resampled | None:
    """Fill in the arm's own figures. Returns its cost per session, if that is known and above 0."""
    if not sessions:
        return None

    def measure(
        amounts: list[float], counts: list[int], typical_amount: float
    ) -> tuple[Figure, Resampled | None]:
        if not any(amounts):
            return Figure(0.0, 0.0, typical_amount * unseen_share(sum(counts))), None
        resampled = resample_ratio(amounts, counts, seed=arm.name)
        return resampled.figure(), resampled

    ones = [1] * len(sessions)
    arm.turns_per_session, _ = measure([session.turns for session in sessions], ones, 1.0)
    if arm.sessions_with_outcome:
        arm.solved = share_of(arm.sessions_solved, arm.sessions_with_outcome)
    if arm.cost_usd is None:
        return None
    if arm.sessions_solved:
        judged = [session for session in sessions if session.solved is not None]
        solved = [int(session.solved is True) for session in judged]
        arm.cost_per_solved, _ = measure([to_usd(session.cost) for session in judged], solved, paid_session)
    arm.cost_per_session, cost = measure([to_usd(session.cost) for session in sessions], ones, paid_session)
    return cost


def _saving(arm: ArmResult, cost: Resampled | None, control_cost: Resampled | None) -> Figure | None:
    if arm.cost_per_session is None or control_cost is None:
        return None
    if cost is None:
        return Figure(1.0, 1 - arm.cost_per_session.high / control_cost.value, 1.0)
    ratio = cost.over(control_cost).figure()
    return Figure(1 - ratio.value, 1 - ratio.high, 1 - ratio.low)
