"""Sessions in this pod's memory, bounded by bytes and idle time."""

import sys
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from msgspec import Struct, structs

from turnout_gateway.sessions.entries import Choice, Entry, Spend, Splice

# An empty session, and an entry's slots in a session's tables.
_SESSION_OVERHEAD = 1000
_ENTRY_OVERHEAD = 60


class Session:
    """One session's entries, indexed by kind, and the state that stays on this pod."""

    def __init__(self, grew: Callable[[int], None] = lambda _: None) -> None:
        self.entries: dict[str, Entry] = {}
        self.spends: list[Spend] = []
        self.splices: dict[str, Splice] = {}
        """By anchor."""
        self.choices: list[Choice] = []
        self.reserved: list[Spend] = []
        """Consults under way. They count against the budget, but are not entries yet."""
        self.failures = 0
        """The advisor's, since its last pause."""
        self.paused_until = 0.0
        self.synced = -1
        """The membership epoch in which this pod last collected the session from the others."""
        self.size = _SESSION_OVERHEAD
        self.users = 0
        """How many callers have it open."""
        self.used = 0.0
        self._grew = grew

    def add(self, entry: Entry) -> None:
        if entry.id in self.entries:
            return
        self.entries[entry.id] = entry
        match entry:
            case Spend():
                self.spends.append(entry)
            case Choice():
                self.choices.append(entry)
            case Splice():
                # A retry can produce the same visible reply. The client kept the later one.
                existing = self.splices.get(entry.anchor)
                if existing is None or (existing.created, existing.id) < (entry.created, entry.id):
                    self.splices[entry.anchor] = entry
        size = _footprint(entry) + _ENTRY_OVERHEAD
        self.size += size
        self._grew(size)


def _footprint(value: object) -> int:
    """The memory that `value` takes. It can be four times its text, if a string holds one emoji."""
    inner = structs.astuple(value) if isinstance(value, Struct) else value if type(value) is tuple else ()
    return (sys.getsizeof(value) if value else 0) + sum(map(_footprint, inner))


class Ledger:
    """All the sessions on this pod."""

    def __init__(
        self, max_bytes: int, idle_seconds: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._max_bytes, self._idle_seconds, self._clock = max_bytes, idle_seconds, clock
        self.sessions: OrderedDict[str, Session] = OrderedDict()
        """Least recently used first."""
        self.size = 0
        self.evictions: Counter[str] = Counter(size=0, idle=0)

    @contextmanager
    def open(self, key: str) -> Iterator[Session]:
        """Use a session, making it if need be. It is not evicted while open, so its reservations hold."""
        self.sweep()
        session = self.sessions.get(key)
        if session is None:
            session = self.sessions[key] = Session(self._grew)
            self.size += session.size
        session.users += 1
        self._touch(key, session)
        try:
            yield session
        finally:
            session.users -= 1
            self._touch(key, session)
            self.sweep()

    def sweep(self) -> None:
        """Evict idle sessions, and then the least recently used until the rest fit."""
        stale, evicted = self._clock() - self._idle_seconds, []
        for key, session in self.sessions.items():
            if session.used > stale and self.size <= self._max_bytes:
                break
            if not session.users:
                evicted.append(key)
                self.size -= session.size
                self.evictions["size" if session.used > stale else "idle"] += 1
        for key in evicted:
            del self.sessions[key]

    def _touch(self, key: str, session: Session) -> None:
        session.used = self._clock()
        self.sessions.move_to_end(key)

    def _grew(self, size: int) -> None:
        self.size += size
