"""What writing a stream for a client takes on any wire."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from turnout_gateway.conversation.errors import TurnoutError
from turnout_gateway.conversation.reply import (
    Closed,
    Delta,
    Event,
    Finished,
    Opened,
    ReplyPart,
    Started,
    Usage,
    with_body,
)


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class StreamWriter(ABC):
    """Writes the events of one or more passes as one reply, with one id and running indexes."""

    id_prefix: ClassVar[str]

    def __init__(self, model: str, wants_usage: bool) -> None:
        self.id, self.model = new_id(self.id_prefix), model
        self.opened = False
        self._wants_usage = wants_usage
        self._passes = 0
        self._part: ReplyPart | None = None
        self._body: list[str] = []

    def write(self, events: Iterable[Event]) -> bytes:
        out = []
        for event in events:
            if type(event) is Delta:
                self._body.append(event.text)
                out.append(self._delta(event.text))
            elif isinstance(event, Started):
                out.append(self._finish_open_part())
                self._part, self._body = event.part, []
                out.append(self._start(event))
            elif isinstance(event, Finished):
                out.append(self._finish(event.part))
                self._part = None
            elif isinstance(event, Opened):
                self._passes += 1
                if not self.opened:
                    self.model = event.model
                    out.append(self._ensure_open(event.usage))
            elif isinstance(event, Closed):
                out += self._finish_open_part(), self._close(event)
        return b"".join(out)

    def adopt(self, opened: Opened) -> None:
        """The client got this opening in the provider's own bytes."""
        self.id = opened.id or self.id
        self.write([opened])

    def assume_opened(self) -> None:
        """Note that the client got its opening from elsewhere, so that an error does not send another."""
        self.opened = True

    def relay(self, frames: list[bytes]) -> bytes:
        """The provider's own frames, for the client."""
        return b"".join(frames)

    def catch_up(self, events: Sequence[Event]) -> None:
        """Take over from the provider's own bytes, which told the client of `events`."""
        self.write(event for event in events if not isinstance(event, Opened))

    def keep_alive(self) -> bytes:
        return self._beat() if self.opened else self._ensure_open(Usage())

    def fail(self, error: TurnoutError) -> bytes:
        return self._ensure_open(Usage()) + self._error(error)

    def _ensure_open(self, usage: Usage) -> bytes:
        if self.opened:
            return b""
        self.opened = True
        return self._open(usage)

    def _finish_open_part(self) -> bytes:
        """A pass that was cut short at its first call may have left its text open."""
        part, self._part = self._part, None
        return b"" if part is None else self._finish(with_body(part, "".join(self._body)))

    @abstractmethod
    def _open(self, usage: Usage) -> bytes: ...

    @abstractmethod
    def _start(self, event: Started) -> bytes: ...

    @abstractmethod
    def _delta(self, text: str) -> bytes: ...

    @abstractmethod
    def _finish(self, part: ReplyPart) -> bytes: ...

    @abstractmethod
    def _close(self, event: Closed) -> bytes: ...

    @abstractmethod
    def _beat(self) -> bytes: ...

    @abstractmethod
    def _error(self, error: TurnoutError) -> bytes: ...
