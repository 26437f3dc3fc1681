"""A request as it arrived, and a view of it that is the same on every wire."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from .tokens import Tokens, count

Wire = Literal["chat", "messages", "responses"]
Json = dict[str, Any]


@dataclass
class SeenTool:
    name: str
    description: str = field(default="", repr=False)
    schema: Json = field(default_factory=dict, repr=False)
    namespace: str | None = None
    custom: bool = False


@dataclass
class SeenCall:
    id: str
    name: str
    arguments: Any
    """The decoded JSON, or the text itself if it is a custom tool's input or is not JSON."""
    namespace: str | None = None
    result: str | None = None
    is_error: bool = False


@dataclass
class Turn:
    """Neighbouring messages of one role. Tool results are not turns: they sit with their calls."""

    role: str
    texts: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[SeenCall] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


@dataclass(eq=False, repr=False)
class Seen:
    """The record of one request, for scripts to read and tests to assert on."""

    wire: Wire
    path: str
    """The request's path, with its query string."""
    headers: Mapping[str, str]
    raw: bytes
    body: Json = field(default_factory=dict)
    model: str = ""
    counting: bool = False
    """Whether it is a `count_tokens` request."""

    instructions: list[str] = field(default_factory=list)
    """The system texts that come before the first turn."""
    tools: list[SeenTool] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    media: list[Json] = field(default_factory=list)
    """Image, document and audio parts, wherever they stood."""
    blocks: list[str] = field(default_factory=list)
    """The prompt in cache order, free of cache markers and of differences in spelling."""
    breakpoints: list[int] | None = None
    """The length in blocks of each prefix that is marked for caching. None on wires that cache every
    prefix."""

    refusal: str | None = None
    events: int = 0
    """How many events the whole reply has, sent or not."""
    reported: Tokens = field(default_factory=Tokens)
    """The usage that went out on the wire."""
    hung_up: bool = False
    """The caller left before the reply ended."""

    @property
    def stream(self) -> bool:
        return bool(self.body.get("stream"))

    @property
    def system(self) -> str:
        return "\n".join(self.instructions)

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.tools]

    @property
    def calls(self) -> list[SeenCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def last_user_text(self) -> str:
        return next((turn.text for turn in reversed(self.turns) if turn.role == "user"), "")

    @property
    def text(self) -> str:
        """The instructions, and every turn's text and tool results."""
        parts = list(self.instructions)
        for turn in self.turns:
            parts += [*turn.texts, *(call.result or "" for call in turn.calls)]
        return "\n".join(parts)

    @property
    def prompt_tokens(self) -> int:
        return sum(map(count, self.blocks))

    @property
    def output_limit(self) -> int | None:
        names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[name] for name in names if self.body.get(name) is not None), None)

    def __repr__(self) -> str:
        refusal = f", refused: {self.refusal}" if self.refusal else ""
        return f"<Seen {self.wire} {self.model!r}, {len(self.turns)} turns{refusal}>"


def divergence(earlier: Seen, later: Seen) -> str | None:
    """Where `later` stops extending `earlier`, for an assertion's message; None if it does extend it."""
    for index, block in enumerate(earlier.blocks):
        other = later.blocks[index] if index < len(later.blocks) else "nothing"
        if block != other:
            return f"block {index} was {block[:500]} and is now {other[:500]}"
    return None


def extends(earlier: Seen, later: Seen) -> bool:
    """Whether the tools, instructions and messages of `earlier` open `later`, cache markers aside."""
    return divergence(earlier, later) is None
