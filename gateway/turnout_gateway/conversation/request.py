"""A request for one model turn. Algorithms edit a copy, and a wire writes it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from msgspec import Raw

from turnout_gateway.conversation.items import Item, add_note
from turnout_gateway.conversation.options import Options, Tool
from turnout_gateway.conversation.parts import Document, Image, Part, Text, ToolCall, ToolResult

ATTRIBUTION = "x-anthropic-billing-header:"
"""How Claude Code's first system block starts. It is meant for Anthropic, not for the model."""

_CHARS_PER_TOKEN = 4
_TOKENS_PER_ATTACHMENT = 1500


class Lazy:
    """Options that are decoded on first use, for a request and all its copies."""

    __slots__ = ("_read", "value")

    def __init__(self, read: Callable[[], Options]) -> None:
        self._read = read
        self.value: Options | None = None

    def __call__(self) -> Options:
        if self.value is None:
            self.value = self._read()
        return self.value


@dataclass(slots=True)
class Request:
    items: list[Item]
    read_options: Callable[[], Options] = Options
    format: str = ""
    """The wire it arrived on. Empty for a request that the gateway made."""
    model: str = ""
    stream: bool = False
    fields: dict[str, Raw] = field(default_factory=dict)
    """The top level of the client's JSON."""
    body: bytes = b""
    """As the client sent it. The items and fields are views of it."""
    preamble: str = ""
    """Goes ahead of the client's instructions."""
    advisor_tool: Tool | None = None
    """Goes after the client's tools, in place of a provider's own advisor tool."""

    @classmethod
    def of(cls, items: Sequence[Item], options: Options) -> "Request":
        return cls(list(items), lambda: options)

    @property
    def size(self) -> int:
        return len(self.body)

    @property
    def options(self) -> Options:
        return self.read_options()

    @property
    def instructions(self) -> list[str]:
        """The client's instructions, however its wire spells them."""
        opening = takewhile(lambda item: item.role == "system", self.items)
        texts = [part.text for item in opening for part in item.parts if isinstance(part, Text)]
        return [
            text
            for text in (*self.options.instructions, *texts)
            if text.strip() and not text.startswith(ATTRIBUTION)
        ]

    def with_items(self, items: list[Item]) -> "Request":
        return replace(self, items=items)

    def with_preamble(self, text: str | None) -> "Request":
        return replace(self, preamble=text or "")

    def with_note(self, text: str, *, first: bool = False) -> "Request":
        items = self.items.copy()
        add_note(items, text, first=first)
        return self.with_items(items)

    def estimate_tokens(self) -> int:
        """A rough size of the prompt. It decodes every item, so check `size` first where that will do."""
        options = self.options
        chars = sum(map(len, options.instructions)) + sum(
            len(tool.name) + len(tool.description) + len(tool.parameters or b"") for tool in options.tools
        )
        chars += sum(_chars(part) for item in self.items for part in item.parts)
        return max(1, chars // _CHARS_PER_TOKEN)

    def warm_share(self) -> float:
        """The share of the body that the request before it had too: all before the last assistant turn."""
        fresh, in_turn = 0, False
        for item in reversed(self.items):
            if in_turn and item.role != "assistant":
                break
            in_turn = item.role == "assistant"
            fresh += len(item.raw or b"")
        return max(1 - fresh / self.size, 0.0) if in_turn else 0.0

    def forget(self) -> None:
        """Let go of the body, which a long stream would otherwise hold to its end."""
        self.items, self.fields, self.body, self.read_options = [], {}, b"", Options


def _chars(part: Part) -> int:
    match part:
        case Text():
            return len(part.text)
        case ToolCall():
            return len(part.name) + len(part.arguments)
        case ToolResult():
            return sum(map(_chars, part.content))
        case Image() | Document():
            return _TOKENS_PER_ATTACHMENT * _CHARS_PER_TOKEN
        case _:
            return 0
