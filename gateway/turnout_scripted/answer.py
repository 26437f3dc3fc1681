"""What the three wires' writers share."""

import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from .options import Options, Quirks
from .seen import Json, Seen
from .signing import Signer
from .steps import Call, Say
from .tokens import Tokens

MAX_DELTAS = 200


@dataclass(frozen=True)
class Answer:
    """Everything that a wire's writer needs to write one reply."""

    seen: Seen
    say: Say
    tokens: Tokens
    options: Options
    signer: Signer

    @property
    def quirks(self) -> Quirks:
        return self.say.quirks or self.options.quirks

    def call_id(self, call: Call, field: str, prefix: str) -> Json:
        """The id field of a call, or no field under the `no_ids` quirk."""
        return {} if self.quirks.no_ids else {field: new_id(prefix) if call.id is None else call.id}

    def arguments(self, call: Call) -> str:
        """A call's arguments as text, or nothing for empty ones under the `no_arguments` quirk."""
        return "" if self.quirks.no_arguments and not call.arguments else call.text

    def usage(self, usage: Json, without: Collection[str] = ()) -> Json:
        """The `usage` field with the script's own fields but those `without`, or none under `no_usage`."""
        scripted = {name: value for name, value in self.say.usage_fields.items() if name not in without}
        return {} if self.quirks.no_usage else {"usage": usage | scripted}

    def finish(self, reason: str) -> str | None:
        """The finish reason to send: `reason`, unless a quirk replaces it."""
        return reason if self.quirks.finish_reason is None else self.quirks.finish_reason or None


@dataclass(frozen=True)
class Event:
    """One event of a streamed reply."""

    data: Json | str
    reports: Tokens | None = None
    """The usage that a reader knows once it has this event."""


@dataclass(frozen=True)
class Written:
    """One reply, both as a JSON body and as a stream's events."""

    whole: Json
    events: list[Event]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def words(text: str) -> list[str]:
    """Split text into deltas: a word each, unless the text is very long."""
    found = re.findall(r"\s*\S+|\s+", text)
    step = len(found) // MAX_DELTAS + 1
    return ["".join(found[start : start + step]) for start in range(0, len(found), step)]


def thirds(text: str) -> list[str]:
    """Split arguments into up to three deltas, cutting the JSON at any character."""
    step = len(text) // 3 + 1
    return [text[start : start + step] for start in range(0, len(text), step)]


def encode(value: Any) -> bytes:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.
