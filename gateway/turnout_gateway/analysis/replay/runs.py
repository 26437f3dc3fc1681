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
    """A stretch of a run in which the history only grew. A compaction or a rewind starts another."""

    messages: list[Any] = field(default_factory=list)
    inherited: int = 0
    """How many of the messages came from an earlier segment, and so are no new turns."""
    recorded: dict[int, Recorded] = field(default_factory=dict)
    """What the log says of each model call, by the index of one of its reply's messages."""
    line: int | None = None


@dataclass
class Run:
    """One agent's conversation, from a log or a saved request."""

    name: str
    format: str
    """The wire that the messages are in. Empty if it has to be told from the messages."""
    segments: list[Segment]
    body: Json = field(default_factory=dict)
    """The saved request's body, for its instructions and tools. Empty for a client's log."""


def time_of(row: Json) -> float | None:
    """A row's time in seconds since the epoch, or None if it has no valid one."""
    try:
        return datetime.fromisoformat(row["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None


def count(usage: Json, *keys: str) -> int:
    """Add up the token counts under `keys`. A missing one is 0."""
    return sum(int(usage.get(key) or 0) for key in keys)
