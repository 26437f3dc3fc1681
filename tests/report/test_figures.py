"""Intervals at the edges. `e2e/recorded/test_report_intervals.py` measures their coverage."""

import math
import random

import pytest

from tests.report.logs import arms_of, experiment_of, run, sessions, warnings_of
from turnout_gateway.analysis.report.intervals import difference, resample_ratio, share_of

FIGURES = (
    "cost_per_session",
    "turns_per_session",
    "solved",
    "cost_per_solved",
    "saving",
    "solved_difference",
)
COSTS = {
    "one": [1],
    "two": [1, 3],
    "two equal": [1, 1],
    "many equal": [0.1] * 50,
    "free": [0] * 50,
    "nearly free": [0] * 49 + [5],
    "far apart": [1e-8, 1e-8, 1e9],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solved", [True, False])
@pytest.mark.parametrize("control", ["one", "many equal", "free", "far apart"])
@pytest.mark.parametrize("other", COSTS)
def test_every_figure_is_finite_and_has_a_width(control, other, solved):
    lines = sessions("strong", COSTS[control], [solved] * len(COSTS[control]))
    lines += sessions("cheap", COSTS[other], [solved] * len(COSTS[other]))
    for arm in arms_of(lines).values():
        assert arm["cost_per_session"]
        for figure in filter(None, map(arm.get, FIGURES)):
            assert -math.inf < figure["low"] <= figure["value"] <= figure["high"] < math.inf
            assert figure["low"] < figure["high"]
    assert run("-", lines=lines).exit_code == 0


def test_nothing_is_saved_against_a_free_control():
    experiment = experiment_of(sessions("strong", [0] * 5) + sessions("cheap", [1] * 5))
    assert experiment["arms"][1]["saving"] is None
    assert warnings_of(experiment)["no_saving"].endswith("strong, was free.")


def test_an_arm_that_solved_nothing_has_no_cost_per_solved():
    assert arms_of(sessions("strong", [1, 1], [False, False]))["strong"]["cost_per_solved"] is None


def test_shares_and_their_difference_are_wilsons_and_newcombes_with_the_continuity_correction():
    share, gap = share_of(81, 263), difference(share_of(56, 70), share_of(48, 80))
    assert (share.low, share.high) == pytest.approx((0.2535, 0.3682), abs=1e-4)
    assert (gap.low, gap.high) == pytest.approx((0.0428, 0.3422), abs=1e-4)


def test_an_arm_too_large_to_resample_whole_gets_the_width_that_theory_gives():
    chance, size = random.Random(0), 50_000
    figure = resample_ratio([chance.expovariate(1) for _ in range(size)], [1] * size, "arm").figure()
    assert figure.high - figure.low == pytest.approx(2 * 1.96 / math.sqrt(size), rel=0.15)
