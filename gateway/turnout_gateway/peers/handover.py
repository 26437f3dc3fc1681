"""Moves sessions between pods. Entries merge by union, so a copy too many does no harm.

A pod pulls a session from the others before it serves it. A pod that answers a pull marks its own copy
stale, so even two pods that disagree about the owner each collect what the other added.
A pod pushes every session that it holds but does not own to the owner, so that none is lost when it exits.
"""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine
from itertools import count
from typing import Any

from msgspec import msgpack

from turnout_gateway.peers.link import Link
from turnout_gateway.peers.protocol import Parcel, Promise, pack, read, unpack
from turnout_gateway.sessions.ledger import Ledger, Session
from turnout_gateway.telemetry.hub import Telemetry

_OPENING_SECONDS = 0.5
_PUSH_BYTES = 1024 * 1024
# A session's last owner is among these, unless this many pods were added at once. Then it pushes instead.
_MAX_PODS_ASKED = 8
_RANKED_AT_ONCE = 64
_STALE = -1


class Handover:
    def __init__(self, link: Link, ledger: Ledger, telemetry: Telemetry) -> None:
        self._link, self._membership, self._ledger, self._telemetry = link, link.membership, ledger, telemetry
        self._tasks: set[asyncio.Task[Any]] = set()
        self._pulls = count(_STALE - 1, -1)
        self._delivered: dict[str, tuple[str, int]] = {}
        """By session: which pod got it last, and how many entries it had then."""
        self._balanced = 0

    async def collect(self, key: str, session: Session, *, has_history: bool = True) -> None:
        """Bring the session up to date before serving it.

        A request that `has_history` waits until each pod has answered or counts as down: pods are slowest
        when they are overloaded, which is just when more are added and sessions move.
        """
        if session.synced == self._membership.epoch:
            return
        if self._membership.alive:
            pull = self._start(self._pull(key, session))
            await asyncio.wait([pull], timeout=None if has_history else _OPENING_SECONDS)
        else:
            _replace_promises(session, [])

    def push_changes(self, key: str, session: Session) -> None:
        """Push the session in the background, if it has grown and another pod should store it."""
        if session.entries and self._membership.alive and self._needs_push(key, self._membership.keeper(key)):
            self._start(self._push([key]))

    async def rebalance(self) -> None:
        """Push sessions to their new owners, if the pods have changed."""
        if self._balanced != self._membership.epoch:
            self._balanced = self._membership.epoch
            await self.push_all()

    async def push_all(self, *, afresh: bool = False) -> bool:
        """Push every session that belongs elsewhere; `afresh`, even those pushed before. True if all went."""
        sessions = self._ledger.sessions
        self._delivered = {} if afresh else {k: v for k, v in self._delivered.items() if k in sessions}
        return await self._push([key for key, session in sessions.items() if session.entries])

    async def wait_for_transfers(self) -> None:
        """Wait for the pulls and pushes that run in the background."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    def answer_pull(self, key: str) -> Parcel:
        """Pack this pod's copy of a session for another pod, and mark the copy stale."""
        session = self._ledger.sessions.get(key)
        if session is None:
            return Parcel()
        session.synced = _STALE
        promises = [
            Promise(id=spend.id, trigger=spend.trigger, task=spend.task)
            for spend in session.reserved
            if not isinstance(spend, Promise)
        ]
        return Parcel({key: pack(list(session.entries.values()))}, session.users > 0, promises)

    def _merge(self, parcel: Parcel) -> None:
        for key, entries in parcel.sessions.items():
            with self._ledger.open(key) as session:
                for entry in unpack(entries):
                    session.add(entry)
                _replace_promises(session, [s for s in session.reserved if isinstance(s, Promise)])

    def receive_push(self, parcel: Parcel) -> None:
        """Merge pushed sessions, and push them on if they do not belong here, as the sender may not know."""
        self._merge(parcel)
        self._start(self._push(list(parcel.sessions)))

    async def _pull(self, key: str, session: Session) -> None:
        """Merge in the other pods' copies. The session is then up to date, unless one was busy or silent."""
        # No epoch equals the mark. If it is gone afterwards, another pod has been here in the meantime.
        epoch, mark = self._membership.epoch, next(self._pulls)
        session.synced = mark
        promises: list[Promise] = []

        async def ask(pod: str) -> Parcel | None:
            parcel = read(Parcel, await self._link.call(pod, "/pull", key.encode()))
            if parcel is not None:
                self._merge(parcel)
                promises.extend(parcel.promises)
                _replace_promises(session, promises)
            return parcel

        answers = await asyncio.gather(*map(ask, self._membership.holders(key)[:_MAX_PODS_ASKED]))
        if session.synced == mark and all(parcel and not parcel.busy for parcel in answers):
            session.synced = epoch
        if not all(answers):
            self._telemetry.handed_over("pull", "failed", 1)
        elif any(parcel and parcel.sessions.get(key) for parcel in answers):
            self._telemetry.handed_over("pull", "ok", 1)

    def _needs_push(self, key: str, pod: str | None) -> bool:
        session = self._ledger.sessions.get(key)
        if session is None or pod == self._membership.address:
            return False
        return self._delivered.get(key) != (pod, len(session.entries))

    async def _push(self, keys: list[str]) -> bool:
        """Push each session to its keeper. A pod that fails counts as down, so the next try picks another."""
        by_pod: defaultdict[str | None, list[str]] = defaultdict(list)
        for number, key in enumerate(keys, 1):
            if self._needs_push(key, pod := self._membership.keeper(key)):
                by_pod[pod].append(key)
            if number % _RANKED_AT_ONCE == 0:
                await asyncio.sleep(0)
        delivered = await asyncio.gather(*(self._push_to(pod, own) for pod, own in by_pod.items() if pod))
        return all(delivered) and None not in by_pod

    async def _push_to(self, pod: str, keys: list[str]) -> bool:
        # Least recently used first, so that a full ledger keeps the right ones.
        keys.reverse()
        while keys:
            parcel, size = Parcel(), 0
            while keys and size < _PUSH_BYTES:
                if session := self._ledger.sessions.get(key := keys.pop()):
                    parcel.sessions[key] = pack(list(session.entries.values()))
                    size += session.size
            if await self._link.call(pod, "/push", msgpack.encode(parcel)) is None:
                self._telemetry.handed_over("push", "failed", len(parcel.sessions))
                return False
            self._telemetry.handed_over("push", "ok", len(parcel.sessions))
            self._delivered |= {key: (pod, len(entries)) for key, entries in parcel.sessions.items()}
        return True

    def _start(self, transfer: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(transfer)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _replace_promises(session: Session, promises: list[Promise]) -> None:
    """Set which consults are under way on other pods, so that they count against the budget here too."""
    own = [spend for spend in session.reserved if not isinstance(spend, Promise)]
    session.reserved[:] = [*own, *(promise for promise in promises if promise.id not in session.entries)]
