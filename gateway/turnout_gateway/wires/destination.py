"""The backend that a request is being written for."""

import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import urlsplit

from turnout_api.config import Backend
from turnout_api.model_backend import Compat
from turnout_gateway.conversation.errors import BadRequest
from turnout_gateway.conversation.options import EFFORTS
from turnout_gateway.conversation.parts import Reasoning
from turnout_gateway.conversation.request import Request

_ERA = "-"


@dataclass(frozen=True, slots=True)
class Destination:
    backend: Backend
    compat: Compat
    issuer: str
    tags: bool
    """Its reasoning may meet another issuer on a later turn, so it is tagged on the way to the client."""
    replays_reasoning: bool = True

    @classmethod
    def of(cls, backend: Backend, client_format: str, route: Iterable[Backend]) -> "Destination":
        """`route` holds every backend that may answer in this conversation."""
        issuer = _issuer_of(backend)
        tags = backend.format != client_format or any(_issuer_of(other) != issuer for other in route)
        return cls(backend, backend.spec.compat, issuer, tags)

    def without_reasoning(self) -> "Destination":
        """For the retry after the backend refused its own reasoning.

        The client will resend that reasoning for good. So what comes next is tagged as a new era of
        the issuer, and `resumed` keeps to the newest era, or every later turn would be refused too.
        """
        issuer = f"{self.issuer.partition(_ERA)[0]}{_ERA}{secrets.token_hex(3)}"
        return replace(self, issuer=issuer, tags=True, replays_reasoning=False)

    def resumed(self, request: Request) -> "Destination":
        """In the era of the backend's newest reasoning in `request`."""
        parts = (part for item in reversed(request.items) if not item.portable for part in item.parts)
        with suppress(BadRequest):  # What we cannot read may still suit a backend of the same wire.
            for part in parts:
                if type(part) is Reasoning:
                    if self.accepts(part):
                        break
                    if part.issuer.startswith(self.issuer + _ERA):
                        return replace(self, issuer=part.issuer, tags=True)
        return self

    def accepts(self, reasoning: Reasoning) -> bool:
        if not self.replays_reasoning:
            return False
        if reasoning.issuer:
            return reasoning.issuer == self.issuer
        return reasoning.format == self.backend.format and _ERA not in self.issuer

    def output_limit(self, asked: int | None) -> int | None:
        cap = self.backend.spec.max_output_tokens
        return asked if asked is None or cap is None else min(asked, cap)

    def effort(self, asked: str | None) -> str | None:
        """The nearest effort that the backend takes. Of two as near, the lower."""
        accepted: Sequence[str] = ("low", "medium", "high")
        if self.compat.efforts is not None:
            accepted = self.compat.efforts
        if asked not in EFFORTS or not accepted:
            return None
        rank = EFFORTS.index
        return min(accepted, key=lambda effort: (abs(rank(effort) - rank(asked)), rank(effort)))


def _issuer_of(backend: Backend) -> str:
    return _issuer(backend.format, backend.base_url, backend.api_key)


@lru_cache(maxsize=4096)
def _issuer(format: str, url: str, key: str | None) -> str:
    return blake2b(f"{format} {urlsplit(url).netloc} {key}".encode(), digest_size=5).hexdigest()
