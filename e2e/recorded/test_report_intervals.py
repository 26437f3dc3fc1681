"""Checks the report's 95% intervals on samples drawn from real runs' costs, turns and outcomes.

A line of E2E_DATA/outcomes/*.jsonl.xz is a run, with its `model`, `cost`, `turns` and `resolved`. A model's
runs are the population, so the true values are known. Run with `-s` to see the figures that
docs/measuring.md quotes.
"""

import json
import lzma
import random
from collections import Counter, defaultdict
from statistics import fmean

import pytest

from turnout_gateway.analysis.report.arms import measure_arms
from turnout_gateway.analysis.report.money import to_nanos, to_usd
from turnout_gateway.analysis.report.sessions import FirstRequest, Placement, Session

TRIALS, SESSIONS = 500, 100
MODELS = ("deepseek-chat", "gemini-3-pro", "gpt-5", "gpt-5-mini", "gpt-5-nano")
OWN_FIGURES = ("cost_per_session", "turns_per_session", "solved", "cost_per_solved")
DIFFERENCES = ("saving", "solved_difference")
FIRST = FirstRequest(False, 0, False, Placement("digest", "arm", "", 0))


@pytest.fixture(scope="module")
def runs(data):
    """Each model's runs, as sessions."""
    found = defaultdict(list)
    for file in sorted((data / "outcomes").glob("*.jsonl.xz")):
        with lzma.open(file) as lines:
            for run in map(json.loads, lines):
                totals = {"cost": to_nanos(run["cost"]), "turns": len(run["turns"])}
                found[run["model"]].append(Session(FIRST, last_answer=1, solved=run["resolved"], **totals))
    assert sorted(found) == sorted(MODELS)
    return found


def true_values(sessions):
    cost, solved = fmean(to_usd(each.cost) for each in sessions), fmean(each.solved for each in sessions)
    turns = fmean(each.turns for each in sessions)
    return dict(zip(OWN_FIGURES, (cost, turns, solved, cost / solved), strict=True))


@pytest.mark.parametrize("model", MODELS)
def test_intervals_cover_the_truth_and_equal_arms_are_seldom_called_different(runs, model):
    other_model = MODELS[MODELS.index(model) - 1]
    populations = {"control": runs[model], "equal": runs[model], "other": runs[other_model]}
    truth, other = true_values(runs[model]), true_values(runs[other_model])
    truth["saving"] = 1 - other["cost_per_session"] / truth["cost_per_session"]
    truth["solved_difference"] = other["solved"] - truth["solved"]

    covered, called_different = Counter(), Counter()
    for trial in range(TRIALS):
        draw = random.Random(f"{model} {trial}").choices
        samples = {name: draw(population, k=SESSIONS) for name, population in populations.items()}
        control, equal, different = measure_arms(samples, "control")
        for name, value in truth.items():
            figure = getattr(different if name in DIFFERENCES else control, name)
            covered[name] += figure.low <= value <= figure.high
        for name in DIFFERENCES:
            called_different[name] += getattr(equal, name).excludes_zero

    print(f"\n{model}: {len(runs[model])} runs, compared with {other_model}")
    for title, counts in (("covered", covered), ("called different", called_different)):
        print(f"  {title}:", ", ".join(f"{name} {count / TRIALS:.1%}" for name, count in counts.items()))
    assert min(covered.values()) >= 0.92 * TRIALS
    assert max(called_different.values()) <= 0.07 * TRIALS
