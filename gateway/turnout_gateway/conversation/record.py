"""The facts of one client request, gathered as it runs. Telemetry reads them once, at the end.

Nothing here may hold prompt text or a key. Times are `time.monotonic()` readings.
"""

import time
from dataclasses import dataclass, field
from typing import Literal

from turnout_api.config import Backend, Route
from turnout_gateway.conversation.reply import Usage

Purpose = Literal["answer", "advisor", "classifier", "internal", "discarded"]
Tier = Literal["capable", "efficient"]
Trigger = Literal["tool_call", "no_tool_call", "pattern", "stall"]
Verdict = Literal["approve", "redo", "unparseable"]
FallbackReason = Literal[
    "overflow",
    "timeout",
    "transport",
    "rate_limit",
    "upstream_5xx",
    "upstream_auth",
    "invalid_response",
    "context_window",
    "circuit_open",
    "untranslatable",
]


@dataclass(slots=True)
class Attempt:
    """One attempt at a model server. A retry is another Call."""

    backend: Backend
    purpose: Purpose
    usage: Usage = field(default_factory=Usage)
    """What the server had reported when the call ended, however it ended."""
    started: float = field(default_factory=time.monotonic)
    first_token: float | None = None
    ended: float | None = None
    error: str = ""
    """An `errors.Reason`, or `cancelled`."""


@dataclass(slots=True)
class Stage:
    tier: Tier
    """The tier that serves, after any fallback."""
    source: str
    """The step of the cascade that decided."""
    score: float = 0.0
    switched: bool = False
    classifier: Literal["", "verdict", "reused", "abstained", "unparseable", "error", "timeout"] = ""


@dataclass(slots=True)
class Consult:
    """One question to the advisor. The trigger `tool_call` is the advisor tool; the others are reviews."""

    trigger: Trigger
    seconds: float = 0.0
    usage: Usage = field(default_factory=Usage)
    verdict: Verdict | None = None
    failure: str = ""
    """An `errors.Reason`, or `cancelled`."""


@dataclass(slots=True)
class Record:
    request_id: str
    format: str
    started: float = field(default_factory=time.monotonic)
    traceparent: str = ""
    client: str = ""
    session_id: str = ""
    """Chosen by the caller: hash it before it goes anywhere."""
    route: Route | None = None
    stream: bool = False
    forwarded: bool = False
    """The pod that owns the session served it, and accounts for it."""
    status: int = 200
    """For a stream that failed after its headers, the error's status. 499 if the client left."""
    error: str = ""
    """A `TurnoutError.code`."""
    backend: Backend | None = None
    """The one that is answering."""
    warm_share: float = 0.0
    """The share of the prompt that the turn before also had, which one model alone would have cached."""
    calls: list[Attempt] = field(default_factory=list)
    fallbacks: list[FallbackReason] = field(default_factory=list)
    stage: Stage | None = None
    consults: list[Consult] = field(default_factory=list)
