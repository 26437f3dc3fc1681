"""A model of providers' prompt caches, for pricing calls that were never made.

Each backend keeps, for a few minutes, the last prompt that it was sent in a conversation. The next prompt
reads from the cache as far as that one reached.
"""

from collections.abc import Hashable

from turnout_gateway.conversation.reply import Usage
from turnout_gateway.conversation.request import Request

CACHE_SECONDS = 300


def with_cached(usage: Usage, tokens: int) -> Usage:
    """`usage` with at least `tokens` of its prompt read from the cache. No cache write is made up."""
    cached = max(usage.cached, min(tokens, usage.prompt))
    written = min(usage.prompt - cached, usage.cache_creation)
    return Usage(usage.prompt - cached - written, cached, written, usage.output, usage.reasoning)


def warm_share(request: Request) -> float:
    """The share of the body that the request before it had too: all before the last assistant turn."""
    fresh, in_turn = 0, False
    for item in reversed(request.items):
        if in_turn and item.role != "assistant":
            break
        in_turn = item.role == "assistant"
        fresh += len(item.raw or b"")
    return max(1 - fresh / request.size, 0.0) if in_turn else 0.0


class PromptCaches:
    """Follows several caches through a series of calls."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, tuple[int, float | None]] = {}
        """By cache: the tokens of its last prompt, and when that was sent."""

    def send(self, cache: Hashable, prompt: int, output: int, time: float | None) -> Usage:
        """Note a call to `cache`, and return its usage. A call with no `time` finds the cache still warm."""
        before, then = self._latest.get(cache, (0, None))
        self._latest[cache] = prompt, time
        expired = then is not None and time is not None and time - then > CACHE_SECONDS
        return with_cached(Usage(cache_creation=prompt, output=output), 0 if expired else before)
