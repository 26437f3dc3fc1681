import pytest

from tests.telemetry.records import (
    BIG,
    SMALL,
    UNPRICED,
    advisor_route,
    direct_route,
    record,
    stage_route,
)
from turnout_api.price import LongContext
from turnout_gateway.accounting.bill import bill_of
from turnout_gateway.accounting.prices import cost
from turnout_gateway.conversation.decisions import TierDecision
from turnout_gateway.conversation.record import Attempt
from turnout_gateway.conversation.reply import Usage

COLD = Usage(input=100_000, output=1000)


def saved(*args, **fields):
    bill = bill_of(record(*args, **fields))
    return None if bill.baseline is None else pytest.approx(bill.baseline - bill.spent)


def test_each_kind_of_token_has_its_own_rate_and_reasoning_is_not_charged_twice():
    usage = Usage(input=1000, cached=10_000, cache_creation=2000, output=400, reasoning=300)
    assert cost(BIG.price, usage) == pytest.approx(0.005 + 0.005 + 0.0125 + 0.01)


def test_a_cache_rate_that_is_not_given_is_the_input_rate_but_zero_is_zero():
    assert cost(SMALL.price, Usage(cached=10**6, cache_creation=10**6)) == 2
    assert cost(SMALL.price.model_copy(update={"cache_read": 0}), Usage(cached=10**6)) == 0


def test_no_price_is_not_a_price_of_zero():
    assert cost(None, COLD) is None


def test_a_first_turn_on_the_efficient_tier_saves_the_difference_in_price():
    assert saved(stage_route(), Attempt(SMALL, "answer", COLD)) == 0.525 - 0.105


def test_a_cheap_model_with_no_cache_loses_to_a_strong_one_with_a_warm_cache():
    assert saved(stage_route(), Attempt(SMALL, "answer", COLD), warm_share=1.0) == 0.075 - 0.105


@pytest.mark.parametrize("warm_share", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("usage", [COLD, Usage(input=10, cached=90_000, cache_creation=9990, output=1000)])
def test_staying_on_the_capable_tier_neither_saves_nor_loses(usage, warm_share):
    stage = TierDecision("capable", "fall_open")
    assert saved(stage_route(), Attempt(BIG, "answer", usage), stage=stage, warm_share=warm_share) == 0


@pytest.mark.parametrize(
    "moved",
    [
        {"stage": TierDecision("capable", "override", switched=True)},
        {"stage": TierDecision("capable", "fall_open"), "fallbacks": ["timeout"]},
    ],
)
def test_moving_to_the_capable_tier_loses_the_price_of_its_cold_cache(moved):
    call = Attempt(BIG, "answer", Usage(cache_creation=100_000, output=1000))
    assert saved(stage_route(), call, warm_share=0.9, **moved) == 0.09 * (0.5 - 6.25)


def test_hidden_calls_and_failed_attempts_are_spend_with_no_baseline():
    calls = [
        Attempt(SMALL, "discarded", COLD),
        Attempt(BIG, "advisor", COLD),
        Attempt(SMALL, "answer", Usage(input=100_000), error="transport"),
        Attempt(SMALL, "answer", COLD),
    ]
    assert saved(advisor_route(), *calls) == 0.525 - (0.105 + 0.525 + 0.1 + 0.105)


@pytest.mark.parametrize("status", [499, 502])
def test_an_answer_that_was_cut_saves_nothing(status):
    assert saved(stage_route(), Attempt(SMALL, "answer", COLD, error="transport"), status=status) == 0


@pytest.mark.parametrize(
    ("route", "calls"),
    [
        (stage_route(efficient=UNPRICED), [Attempt(UNPRICED, "answer", COLD)]),
        (stage_route(efficient=UNPRICED), [Attempt(UNPRICED, "answer")]),
        (stage_route(capable=UNPRICED), [Attempt(SMALL, "answer", COLD)]),
        (
            stage_route(classifier=UNPRICED),
            [Attempt(UNPRICED, "classifier", COLD), Attempt(SMALL, "answer", COLD)],
        ),
        (direct_route("plain", SMALL), [Attempt(SMALL, "answer", COLD)]),
    ],
)
def test_there_are_no_savings_without_both_sides_of_the_comparison(route, calls):
    assert saved(route, *calls) is None


def test_a_long_context_cache_rate_that_is_not_given_keeps_its_ratio_to_input():
    price = BIG.price.model_copy(update={"long_context": LongContext(above=1000, input=10, output=40)})
    assert cost(price, Usage(cached=10**6)) == 1
    assert cost(price, Usage(cache_creation=2 * 10**6, cache_creation_1h=10**6)) == 12.5 + 20
