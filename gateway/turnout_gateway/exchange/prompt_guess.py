"""What a call's prompt probably came to, for when its server does not say."""

from turnout_api.config import Backend
from turnout_gateway.accounting.cache import had_turn_before
from turnout_gateway.conversation.prompt_size import prompt_size
from turnout_gateway.conversation.record import Record
from turnout_gateway.conversation.reply import Usage
from turnout_gateway.conversation.request import Request
from turnout_gateway.wires.registry import WIRES


class PromptGuess:
    """Call it for the usage of `request`'s prompt on `backend`. Only the first call reads the request."""

    __slots__ = ("_backend", "_request", "_usage", "_warm")

    def __init__(self, request: Request, backend: Backend, record: Record) -> None:
        self._request, self._backend = request, backend
        self._warm = had_turn_before(record, backend)
        self._usage: Usage | None = None

    def __call__(self) -> Usage:
        if self._usage is None:
            self._usage = self._estimate()
        return self._usage

    def _estimate(self) -> Usage:
        size, wire = prompt_size(self._request), WIRES[self._backend.format]
        if not wire.caches(self._request, self._backend):
            return Usage(input=size.tokens)
        cached = size.repeated if self._warm else 0
        if wire.bills_cache_writes:
            return Usage(cached=cached, cache_creation=size.tokens - cached)
        return Usage(input=size.tokens - cached, cached=cached)
