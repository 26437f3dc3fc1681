"""Gathers a session's tallies from every pod, and leaves this pod's with the others when it goes."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from msgspec import Struct, msgpack

from turnout_gateway.peers.link import Link
from turnout_gateway.peers.protocol import read
from turnout_gateway.telemetry.tallies import Tallies, TalliesByOrigin, merge

_SESSIONS_PER_CALL = 200


class TallyParcel(Struct):
    sessions: dict[str, TalliesByOrigin] = {}


@dataclass(slots=True)
class SharedTallies:
    link: Link
    own: Tallies

    async def gather(self, key: str) -> TalliesByOrigin:
        """All that this pod and those that answer have of a session."""
        calls = (
            self.link.call(pod, "/tally", key.encode(), optional=True) for pod in self.link.membership.alive
        )
        parcels = [read(TallyParcel, body) for body in await asyncio.gather(*calls)]
        by_origin: TalliesByOrigin = {}
        for parcel in filter(None, (self.parcel_of(key), *parcels)):
            merge(by_origin, parcel.sessions.get(key, {}))
        return by_origin

    def parcel_of(self, key: str) -> TallyParcel:
        return TallyParcel({key: self.own.sessions.get(key, {})})

    async def leave_with_others(self) -> None:
        """Copy every session to a pod that is staying, once. What does not arrive is lost."""
        by_pod: defaultdict[str, list[tuple[str, TalliesByOrigin]]] = defaultdict(list)
        for key, by_origin in self.own.sessions.items():
            if pod := self.link.membership.keeper(key):
                by_pod[pod].append((key, by_origin))
        await asyncio.gather(*(self._send(pod, sessions) for pod, sessions in by_pod.items()))

    async def _send(self, pod: str, sessions: list[tuple[str, TalliesByOrigin]]) -> None:
        for start in range(0, len(sessions), _SESSIONS_PER_CALL):
            parcel = TallyParcel(dict(sessions[start : start + _SESSIONS_PER_CALL]))
            if await self.link.call(pod, "/keep_tallies", msgpack.encode(parcel), optional=True) is None:
                return
