import pytest

from turnout_gateway.accounting.cache import CACHE_SECONDS, PromptCaches, with_cached
from turnout_gateway.conversation.reply import Usage


@pytest.mark.parametrize(
    ("usage", "tokens", "expected"),
    [
        (Usage(input=100, output=7), 60, Usage(input=40, cached=60, output=7)),
        (Usage(input=10, cache_creation=90), 60, Usage(cached=60, cache_creation=40)),
        (Usage(input=20, cached=80), 60, Usage(input=20, cached=80)),
        (Usage(input=100), 500, Usage(cached=100)),
    ],
)
def test_caching_moves_prompt_tokens_and_never_adds_or_loses_any(usage, tokens, expected):
    assert with_cached(usage, tokens) == expected


def test_each_cache_holds_its_own_last_prompt_until_it_expires():
    caches = PromptCaches()
    calls = [
        ("big", 100, 0),
        ("small", 150, 1),
        ("big", 200, CACHE_SECONDS),
        ("small", 250, CACHE_SECONDS + 2),
        ("big", 50, None),
    ]
    usages = [caches.send(cache, prompt, 0, time) for cache, prompt, time in calls]
    assert [(each.cached, each.cache_creation) for each in usages] == [
        (0, 100),
        (0, 150),
        (100, 100),
        (0, 250),
        (50, 0),
    ]
