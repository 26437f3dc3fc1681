from collections import Counter

import pytest

from turnout_api.split_route import Arm
from turnout_gateway.routing.split.assignment import arm_of

SESSIONS = [f"session-{number}" for number in range(10_000)]


def assigned(route="default/team", client="ci", **weights):
    arms = [Arm(name=name, weight=weight, backendRef={"name": "b"}) for name, weight in weights.items()]
    return [arm_of(arms, route, client, session).name for session in SESSIONS]


@pytest.mark.parametrize("weights", [{"a": 10, "b": 90}, {"a": 1, "b": 1, "c": 2}, {"a": 0, "b": 1_000_000}])
def test_arms_get_sessions_in_proportion_to_their_weights(weights):
    counts = Counter(assigned(**weights))
    for name, weight in weights.items():
        assert counts[name] / len(SESSIONS) == pytest.approx(weight / sum(weights.values()), abs=0.015)


@pytest.mark.parametrize(
    ("after", "moves", "share"),
    [
        ({"c": 2, "b": 1, "a": 1}, set(), 0),
        ({"a": 3, "b": 1, "c": 2}, {("b", "a"), ("c", "a")}, 1 / 4),
        ({"a": 0, "b": 1, "c": 2}, {("a", "b"), ("a", "c")}, 1 / 4),
        ({"a": 1, "b": 1, "c": 2, "d": 1}, {("a", "d"), ("b", "d"), ("c", "d")}, 1 / 5),
    ],
)
def test_a_change_of_weight_moves_only_the_sessions_that_it_must(after, moves, share):
    pairs = zip(assigned(a=1, b=1, c=2), assigned(**after), strict=True)
    moved = [(old, new) for old, new in pairs if old != new]
    assert (set(moved), len(moved) / len(SESSIONS)) == (moves, pytest.approx(share, abs=0.015))


@pytest.mark.parametrize("other", [{"route": "default/other"}, {"client": "dev"}])
def test_each_route_and_client_draws_on_its_own(other):
    alike = sum(map(str.__eq__, assigned(a=1, b=1), assigned(a=1, b=1, **other)))
    assert alike / len(SESSIONS) == pytest.approx(0.5, abs=0.015)


def test_an_upgrade_moves_no_session():
    assert "".join(assigned(a=1, b=2, c=3)[:40]) == "ccbcacbacbbcbcbbcbabcbacbccbcacccbbbccac"
