from collections import Counter

import pytest

from turnout_gateway.peers.ownership import Membership, ranked

PODS = [f"10.0.0.{number}:8081" for number in range(1, 11)]
KEYS = [f"{number:032x}" for number in range(5000)]
ME, OTHER, THIRD = PODS[:3]


def owners(pods):
    return {key: ranked(key, pods)[0] for key in KEYS}


def test_every_version_ranks_pods_alike():
    assert [PODS.index(pod) for pod in ranked("a session", PODS)] == [0, 1, 7, 4, 2, 6, 8, 5, 9, 3]
    assert ranked("a session", reversed(PODS)) == ranked("a session", PODS)


def test_sessions_spread_evenly():
    assert all(425 < load < 575 for load in Counter(owners(PODS).values()).values())


def test_only_the_sessions_of_a_pod_that_leaves_move_and_they_scatter():
    before, after = owners(PODS), owners(PODS[1:])
    moved = [key for key in KEYS if before[key] != after[key]]
    assert moved == [key for key in KEYS if before[key] == ME]
    assert all(30 < load < 85 for load in Counter(after[key] for key in moved).values())


@pytest.fixture
def clock():
    return [0.0]


@pytest.fixture
def membership(clock):
    membership = Membership(ME, lambda: clock[0])
    membership.update([ME, OTHER])
    membership.record_greeting(OTHER, draining=False, informed=True)
    return membership


def test_an_unchanged_answer_from_dns_starts_no_pulls_or_greetings(membership):
    epoch = membership.epoch
    membership.update([OTHER, ME])
    assert (membership.epoch, membership.to_greet()) == (epoch, [])


def test_a_pod_that_left_dns_holds_sessions_for_as_long_as_it_answers(membership, clock):
    membership.update([ME])
    clock[0] += 86_400
    assert membership.to_greet() == [OTHER]
    assert (membership.owners("key"), membership.holders("key")) == ([ME], [OTHER])


def test_a_pod_that_is_down_is_greeted_until_dns_drops_it(membership, clock):
    membership.lost(OTHER)
    clock[0] += 86_400
    assert (membership.owners("key"), membership.holders("key")) == ([ME], [])
    assert membership.to_greet() == [OTHER]
    membership.update([ME])
    assert membership.to_greet() == []


def test_hearsay_is_greeted_but_neither_used_nor_passed_on(membership, clock):
    membership.heard_of([ME, OTHER, THIRD])
    assert (membership.to_greet(), membership.alive) == ([THIRD], [OTHER])
    clock[0] += 31
    assert membership.to_greet() == []


def test_draining_pods_do_not_leave_their_sessions_to_each_other(membership):
    membership.drain()
    membership.record_greeting(OTHER, draining=True, informed=True)
    assert membership.keeper("key") is None
    membership.record_greeting(THIRD, draining=False, informed=True)
    assert membership.keeper("key") == THIRD
