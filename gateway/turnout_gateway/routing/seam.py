"""All that an algorithm can do: call a backend, and choose what the client sees."""

from collections.abc import Sequence
from enum import Flag, auto
from typing import Protocol

from turnout_api.config import Backend
from turnout_gateway.conversation.caller import Caller
from turnout_gateway.conversation.record import Attempt, Purpose, Record
from turnout_gateway.conversation.reply import Reply, ReplyPart
from turnout_gateway.conversation.request import Request
from turnout_gateway.sessions.ledger import Session


class Hold(Flag):
    """What to keep from the client while a pass runs. With any hold, the end waits for `release`."""

    NOTHING = 0
    """The pass is the answer. Once the client has content, the request is emptied to free its memory."""
    OPENING = auto()
    """Text and reasoning, until the first tool call starts."""
    CALLS = auto()
    """Everything from the first tool call on, because a client runs any call that it has seen."""
    WHOLE = auto()
    LOOSELY = auto()
    """With another hold: a turn too big to keep goes to the client, rather than being an error."""


class Pass(Protocol):
    """One finished turn of a model, some of it perhaps still held. Not releasing it discards that."""

    reply: Reply
    call: Attempt
    spilled: bool
    """It was held loosely and grew too big. All that is left to do is to release it."""

    @property
    def shown(self) -> Sequence[ReplyPart]:
        """The parts that the client has already been sent."""

    async def release(self) -> None:
        """Send what was held, and end the reply."""

    async def release_as(self, reply: Reply) -> None:
        """Send `reply` in place of what was held, and end with it."""


class Exchange(Protocol):
    """One client request, from its arrival to the end of its reply."""

    request: Request
    caller: Caller
    session: Session
    record: Record

    async def generate(self, backend: Backend, request: Request, hold: Hold = Hold.NOTHING) -> Pass:
        """Run a pass towards the client, with retries. Several passes reach it as one reply."""

    async def ask(self, backend: Backend, request: Request, purpose: Purpose, timeout: float) -> Reply:
        """Make a call that the client never sees. Any failure, the timeout included, is an UpstreamError."""

    def is_resting(self, backend: Backend) -> bool:
        """It has kept failing and should be passed over for now, if there is another."""


class Router(Protocol):
    """One route's algorithm, built from its `Route` at each reload."""

    stateful: bool
    """It uses `Exchange.session`, so its requests must reach the pod that owns the session."""
    answering: Sequence[Backend]
    """The backends whose replies may reach the client."""

    async def serve(self, exchange: Exchange) -> None: ...
