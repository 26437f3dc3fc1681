"""Thinking signatures, bound to the model, the prompt before them and the thinking block before them.

The prompt's digest leaves thinking out, and each block names the one before. So thinking may be removed from
the start, the end or everywhere, but not from the middle, and a block that was removed may not come back.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..refusals import Refusal, require
from ..seen import Json, Seen
from ..signing import Signer
from ..tokens import extend_digest

THINKING = ("thinking", "redacted_thinking")
BINDING_BETA = "thinking-binding-controls-2026-08-01"


@dataclass
class Chain:
    """Verifies a request's thinking blocks in order, then signs the reply's as their continuation."""

    seen: Seen
    signer: Signer
    prefix: bytes = b""
    """The digest of the prompt so far, without its thinking."""
    last: str = ""
    """The start of the last valid signature."""
    invalid: list[int] = field(default_factory=list)
    """The indexes of blocks whose signature is not this issuer's, or is for other text."""
    unbound: list[int] = field(default_factory=list)
    """The indexes of blocks that were signed after another prompt, or that follow such a block."""

    def __post_init__(self) -> None:
        for index, block in self._thinking():
            token = block.get("signature") or block.get("data") or ""
            match self.signer.claims(block.get("thinking", ""), token):
                case [model, _, _] if model != self.seen.model:
                    pass  # Another model's blocks are dropped without error.
                case [_, prefix, last]:
                    if self.unbound or prefix != self.prefix.hex()[:16] or self.last not in ("", last):
                        self.unbound.append(index)
                    else:
                        self.last = token[:12]
                case _:
                    self.invalid.append(index)

    def sign(self, text: str) -> str:
        token = self.signer.sign(text, self.seen.model, self.prefix.hex()[:16], self.last)
        self.last = token[:12]
        return token

    def _thinking(self) -> Iterator[tuple[int, Json]]:
        """Yield each thinking block with its index, after updating `prefix` with the blocks before it."""
        for index, text in enumerate(self.seen.blocks):
            _, block = json.loads(text)
            if block.get("type") in THINKING:
                yield index, block
            else:
                self.prefix = extend_digest(self.prefix, text)


def check_signatures(seen: Seen, signer: Signer) -> None:
    binding = (seen.body.get("thinking") or {}).get("block_binding") or {}
    require(
        not binding or BINDING_BETA in seen.headers.get("anthropic-beta", ""),
        "thinking.block_binding: Extra inputs are not permitted",
    )
    chain = Chain(seen, signer)
    if chain.invalid:
        raise Refusal(f"Invalid `signature` in `thinking` block (block {chain.invalid[0]} of the prompt)")
    if chain.unbound and binding.get("prefix_mismatch_behavior") != "drop_block":
        raise Refusal(
            f"Invalid `signature` in `thinking` block (block {chain.unbound[0]} of the prompt). "
            "The block is bound to a different conversation."
        )
