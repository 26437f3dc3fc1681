"""What the ledger holds. Entries never change, so two pods merge theirs by union."""

import secrets
import time

from msgspec import Struct, field

from turnout_gateway.conversation.decisions import Tier
from turnout_gateway.conversation.parts import Part, Role
from turnout_gateway.conversation.record import Trigger


class _Entry(Struct, frozen=True, kw_only=True, tag=True):
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    created: float = field(default_factory=time.time)


class Spend(_Entry, frozen=True):
    """One consult or review, counted against a budget."""

    trigger: Trigger
    task: str = ""
    """Which of the person's messages was the newest."""


class SplicedMessage(Struct, frozen=True):
    role: Role
    parts: tuple[Part, ...]


class Splice(_Entry, frozen=True):
    """What really went to and from the model behind one reply that the client saw."""

    anchor: str
    messages: tuple[SplicedMessage, ...] = ()
    """They replace the reply. With none, it stays as the client sent it."""
    spends: tuple[Spend, ...] = ()
    note: str = ""
    """It ended the user turn before the reply, and goes back only to `backend`."""
    backend: str = ""


class Choice(_Entry, frozen=True):
    """A classifier's verdict, kept until the person's next message."""

    task: str
    tier: Tier
    agent: str = ""


Entry = Spend | Splice | Choice
