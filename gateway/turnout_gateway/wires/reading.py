"""What reading a model's reply takes on any wire: parts in order, usable ids, tagged reasoning."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import IntEnum

from msgspec import Struct, structs

from turnout_gateway.conversation.errors import UpstreamError
from turnout_gateway.conversation.parts import Opaque, Reasoning, ToolCall, call_ids
from turnout_gateway.conversation.reply import (
    Closed,
    Delta,
    Event,
    Finished,
    Opened,
    Reply,
    ReplyPart,
    Started,
    Stop,
    Usage,
    body_of,
    with_body,
)
from turnout_gateway.wires import sse
from turnout_gateway.wires.codec import OBJECT, attempt
from turnout_gateway.wires.destination import Destination
from turnout_gateway.wires.names import ToolNames

_MAX_TOKENS = 2**40


class Phase(IntEnum):
    """How far a pass has come. It never goes back, so what is held is always a tail."""

    OPENING = 0
    CONTENT = 1
    ENDING = 2
    CALLS = 3


class Piece(Struct, gc=False):
    """One frame of a stream, or a whole JSON reply."""

    data: bytes
    """For a client of the same wire."""
    events: list[Event]
    phase: Phase


@dataclass(slots=True)
class ReplyContext:
    """The little that a reader must know of the request, which may be gone by then."""

    destination: Destination
    names: ToolNames
    used_ids: str
    """The conversation's call ids, each between newlines: far smaller than a set."""
    wants_usage: bool = True
    preamble: str = ""
    advisor_tool: str = ""
    holds_calls: bool = False


def cut_short() -> UpstreamError:
    return UpstreamError("transport", "The model server's stream ended before the reply was complete.")


def _check_utf8(data: bytes) -> None:
    """The decoder does not look inside what it keeps as Raw."""
    try:
        data.decode()
    except UnicodeDecodeError:
        raise UpstreamError("invalid_response", "The model server's reply is not UTF-8.") from None


class _Slot:
    __slots__ = ("body", "done", "id", "part", "shown", "wrapped")

    def __init__(self, part: ReplyPart, native_id: str, wrapped: bool) -> None:
        self.part, self.id, self.wrapped = part, native_id, wrapped
        self.body: list[str] = []
        self.shown = self.done = False


class ReplyReader(ABC):
    """Turns one reply into events, and mends its bytes for a client of the same wire."""

    def __init__(self, context: ReplyContext) -> None:
        self.context = context
        self.usage = Usage()
        self.reply: Reply | None = None
        """Set once the reply is complete."""
        self.phase = Phase.OPENING
        self._opened: Opened | None = None
        self._events: list[Event] = []
        self._parts: list[ReplyPart] = []
        self._slots: dict[Hashable, _Slot] = {}
        self._queue: list[_Slot] = []
        """Unfinished parts. Only the first is live, because some servers interleave calls."""

    @property
    def has_all_content(self) -> bool:
        """The reply would be whole even if the stream broke now."""
        return False

    def separated(self, frames: Iterable[bytes]) -> Iterable[bytes]:
        """Split any that has both content, which goes to the client at once, and a call that is held."""
        return frames

    def read_frame(self, frame: bytes) -> Piece:
        data = sse.data_of(frame)
        if not data.isascii():
            _check_utf8(data)
        return self._piece(self._read_event(data, frame + sse.END) if data else b"")

    def read_body(self, body: bytes) -> Piece:
        _check_utf8(body)
        return self._piece(self._read_body(body))

    def read_end(self) -> Piece:
        """The stream ended before its terminator."""
        if not self.has_all_content:
            raise cut_short()
        return self._piece(self._end())

    @abstractmethod
    def _read_event(self, data: bytes, frame: bytes) -> bytes: ...

    @abstractmethod
    def _read_body(self, body: bytes) -> bytes: ...

    def _end(self) -> bytes:
        """Close a reply that `has_all_content`, and return its terminator."""
        raise NotImplementedError

    def _piece(self, data: bytes) -> Piece:
        events, self._events = self._events, []
        return Piece(data, events, self.phase)

    def _reach(self, phase: Phase) -> None:
        if phase > self.phase:
            self.phase = phase

    def _open(self, reply_id: str | None = None, model: str | None = None) -> None:
        if self._opened is None:
            self._opened = Opened(
                reply_id or "", model or self.context.destination.endpoint.model, self.usage
            )
            self._events.append(self._opened)

    def _reasoning(self, text: str = "", signature: str = "", style: str = "") -> Reasoning:
        destination = self.context.destination
        return Reasoning(
            text, destination.backend.format, signature, destination.issuer if destination.tags else "", style
        )

    def _unique_id(self, call_id: str | None) -> str:
        """Claude Code silently drops a call whose id it has seen before."""
        context = self.context
        if not call_id or f"\n{call_id}\n" in context.used_ids:
            call_id = f"call_{secrets.token_hex(12)}"
        context.used_ids += f"{call_id}\n"
        return call_id

    def _start(self, key: Hashable, part: ReplyPart, native_id: str = "") -> None:
        """Begin a part. Any text or arguments that it already has become its first delta."""
        self._open()
        self._finish(key)
        body, wrapped = body_of(part), False
        if isinstance(part, ToolCall) and not part.namespace and not part.custom:
            namespace, name, kind = self.context.names.inward(part.name)
            wrapped = kind == "custom"
            part = ToolCall(part.id, name, "", namespace, wrapped, kind == "search")
        if call_ids([part]):
            self._reach(Phase.CALLS)
        slot = self._slots[key] = _Slot(with_body(part, ""), native_id, wrapped)
        self._queue.append(slot)
        self._advance()
        self._append(key, body)

    def _append(self, key: Hashable, text: str | None) -> None:
        slot = self._slots.get(key)
        if text and slot is not None:
            slot.body.append(text)
            if not self.phase:
                self.phase = Phase.CONTENT
            if slot.shown and not slot.wrapped and not isinstance(slot.part, Opaque):
                self._events.append(Delta(text))

    def _body(self, key: Hashable) -> str:
        slot = self._slots.get(key)
        return "".join(slot.body) if slot else ""

    def _finish(self, key: Hashable, whole: ReplyPart | None = None) -> None:
        """End a part. `whole` is the server's own final form, if it sends one."""
        slot = self._slots.get(key)
        if slot is None:
            return
        so_far = self._body(key)
        if whole is not None:
            if body_of(whole).startswith(so_far):
                self._append(key, body_of(whole)[len(so_far) :])
            if not isinstance(whole, ToolCall) and type(whole) is type(slot.part):
                slot.part = whole
        if isinstance(slot.part, ToolCall) and not slot.part.custom and not self._body(key).strip():
            self._append(key, "{}")
        self._reach(Phase.CONTENT)
        slot.done = True
        del self._slots[key]
        self._advance()

    def _advance(self) -> None:
        while self._queue:
            slot = self._queue[0]
            if not slot.shown:
                slot.shown = True
                self._events.append(Started(with_body(slot.part, ""), slot.id))
                if slot.body and not slot.wrapped and not isinstance(slot.part, Opaque):
                    self._events.append(Delta("".join(slot.body)))
            if not slot.done:
                return
            body = "".join(slot.body)
            if slot.wrapped and (body := _unwrapped(body)):
                self._events.append(Delta(body))
            self._parts.append(with_body(slot.part, body))
            self._events.append(Finished(self._parts[-1]))
            del self._queue[0]

    def _settled(self, stop: Stop) -> Stop:
        """Calls decide, not the server's word: some say `stop` on a tool turn."""
        if stop in ("end", "tool_use"):
            return "tool_use" if self.phase is Phase.CALLS else "end"
        return stop

    def _close(self, stop: Stop) -> None:
        self._open()
        for key in list(self._slots):
            self._finish(key)
        self._reach(Phase.ENDING)
        assert self._opened is not None
        self.reply = Reply(self._parts, self._settled(stop), self.usage, self._opened.id, self._opened.model)
        self._events.append(Closed(self.reply.stop, self.usage))

    def _count(self, **counts: int | None) -> None:
        """Counts are cumulative: overwrite, never add."""
        sane = {kind: min(max(n, 0), _MAX_TOKENS) for kind, n in counts.items() if n is not None}
        self.usage = structs.replace(self.usage, **sane)


def _unwrapped(arguments: str) -> str:
    """The free text that a model put in a wrapped custom tool's one argument, whatever it called it."""
    fields = attempt(OBJECT, arguments.encode()) or {}
    match [fields["input"]] if "input" in fields else list(fields.values()):
        case [str(text)]:
            return text
        case _:
            return arguments
