"""A recorded run, whichever client wrote it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from turnout_gateway.wires.codec import Json


@dataclass
class Recorded:
    """What a log says of one model call."""

    prompt: int = 0
    output: int = 0
    time: float | None = None


@dataclass
class Segment:
    """A stretch in which the history only grew. A compaction or a rewind starts another."""

    messages: list[Any] = field(default_factory=list)
    inherited: int = 0
    """How many of the messages came from an earlier segment, and so are no new turns."""
    recorded: dict[int, Recorded] = field(default_factory=dict)
    """By the index of a message of the reply."""
    line: int | None = None


@dataclass
class Run:
    name: str
    format: str
    """Empty if it has to be told from the messages."""
    segments: list[Segment]
    body: Json = field(default_factory=dict)
    """The rest of a saved request."""


def time_of(row: Json) -> float | None:
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None


def count(usage: Json, *keys: str) -> int:
    return sum(int(usage.get(key) or 0) for key in keys)
