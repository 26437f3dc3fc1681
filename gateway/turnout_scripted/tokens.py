"""Token counts, and a prompt cache that works as the providers' do."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from hashlib import sha256
from itertools import accumulate

LOOKBACK_BLOCKS = 20
CACHE_ENTRIES = 20_000


@dataclass(frozen=True)
class Tokens:
    """The token usage of a call, as four counts that do not overlap."""

    input: int = 0
    cached: int = 0
    cache_creation: int = 0
    output: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cached + self.cache_creation

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def __sub__(self, other: "Tokens") -> "Tokens":
        return Tokens(*(a - b for a, b in zip(astuple(self), astuple(other), strict=True)))


def count(text: str) -> int:
    """Count tokens, at four characters each."""
    return (len(text) + 3) // 4


def extend_digest(prefix: bytes, block: str) -> bytes:
    """The digest of a prefix that has grown by one block."""
    return sha256(prefix + block.encode()).digest()


class PromptCache:
    """Remembers the digests of recent prompt prefixes, for each model."""

    def __init__(self) -> None:
        self._prefixes: OrderedDict[bytes, None] = OrderedDict()

    def use(self, model: str, blocks: Sequence[str], breakpoints: Sequence[int] | None) -> Tokens:
        """Read and write the cache, and return how the prompt's tokens are billed.

        A breakpoint is a prefix's length in blocks. With None, every prefix is cached.
        """
        digests = list(accumulate(blocks, extend_digest, initial=ascii(model).encode()))
        sizes = list(accumulate(map(count, blocks), initial=0))
        written = range(1, len(blocks) + 1) if breakpoints is None else breakpoints
        reach = 0 if breakpoints is None else LOOKBACK_BLOCKS
        readable = (n for end in written for n in range(max(end - reach, 1), end + 1))
        cached = max((sizes[n] for n in readable if digests[n] in self._prefixes), default=0)
        for n in written:
            self._prefixes[digests[n]] = None
            self._prefixes.move_to_end(digests[n])
        while len(self._prefixes) > CACHE_ENTRIES:
            self._prefixes.popitem(last=False)
        created = sizes[max(breakpoints)] - cached if breakpoints else 0
        return Tokens(input=sizes[-1] - cached - created, cached=cached, cache_creation=created)
