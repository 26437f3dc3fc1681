"""What the ledger holds. Entries never change, so two pods merge theirs by union.

Their class and field names are part of the protocol between pods.
"""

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
    """The `task_key` of the person's newest message, if the budget is per task."""


class SplicedMessage(Struct, frozen=True):
    role: Role
    parts: tuple[Part, ...]


class Splice(_Entry, frozen=True):
    """What was really exchanged with the model behind one reply, to be put back into later requests."""

    anchor: str
    """Identifies the reply in a history. See `History`."""
    messages: tuple[SplicedMessage, ...] = ()
    """They replace the reply. With none, it stays as the client sent it."""
    spends: tuple[Spend, ...] = ()
    """The consults behind the reply, kept here only if the client gave no session id."""
    note: str = ""
    """The note that ended the user turn before the reply. It goes back only to `backend`."""
    backend: str = ""


class Choice(_Entry, frozen=True):
    """The tier that a classifier chose, kept until the person's next message."""

    task: str
    tier: Tier
    agent: str = ""


Entry = Spend | Splice | Choice
