"""Which pod owns a session. Pods that see the same members agree without talking."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b

_FORGET_SECONDS = 30
_MASK = 2**64 - 1


def ranked(key: str, pods: Iterable[str]) -> list[str]:
    """Rendezvous hashing: when a pod comes or goes, only the sessions that rank it first move."""
    # Multiplying two hashes mixes as well as hashing each pair, at a fraction of the cost.
    factor = _number(key)
    return sorted(pods, key=lambda pod: _pod_number(pod) * factor & _MASK)


def _number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) | 1


_pod_number = lru_cache(maxsize=8192)(_number)


@dataclass(slots=True)
class _Peer:
    informed: bool = False
    draining: bool = False
    down_since: float | None = None


class Membership:
    """DNS says which pods may own sessions. Greetings say which are alive, and so may hold some.

    The two differ while a pod starts or drains, after a crash, and for as long as DNS is cached.
    """

    def __init__(self, address: str, clock: Callable[[], float] = time.monotonic) -> None:
        self.address, self._clock = address, clock
        self.members: frozenset[str] = frozenset()
        """The ready pods, by DNS."""
        self.draining = False
        self.epoch = 0
        """Goes up whenever a session may have changed hands."""
        self.alive: list[str] = []
        """The other pods that answer, members or not."""
        self._candidates: list[str] = []
        self._peers: dict[str, _Peer] = {}

    def owners(self, key: str) -> list[str]:
        """Who should serve the session, best first. If nobody, it is served where it lands."""
        return ranked(key, self._candidates)

    def holders(self, key: str) -> list[str]:
        """The other pods that may have some of the session, likeliest first."""
        return ranked(key, self.alive)

    def keeper(self, key: str) -> str | None:
        """Where the session should be stored. A draining pod will take a successor that is not ready yet."""
        if owners := self.owners(key):
            return owners[0]
        if not self.draining:
            return self.address
        return next((pod for pod in self.holders(key) if not self._peers[pod].draining), None)

    def update(self, members: Iterable[str]) -> None:
        members = frozenset(members)
        if members == self.members:
            return
        for pod in (members ^ self.members) - {self.address}:
            self._peers.setdefault(pod, _Peer()).informed = False
        self.members = members
        self._changed()

    def drain(self) -> None:
        self.draining = True
        for peer in self._peers.values():
            peer.informed = False
        self._changed()

    def to_greet(self) -> list[str]:
        """Pods that are new, down, or owed news. One that is down and not in DNS is soon given up."""
        expired = self._clock() - _FORGET_SECONDS
        self._peers = {
            pod: peer
            for pod, peer in self._peers.items()
            if pod in self.members or peer.down_since is None or peer.down_since > expired
        }
        return [pod for pod, peer in self._peers.items() if not peer.informed]

    def record_greeting(self, pod: str, *, draining: bool, informed: bool) -> None:
        """A greeting went one way or the other. `told`: the pod now knows whether this one drains."""
        if pod != self.address:
            self._peers[pod] = _Peer(informed, draining)
            self._changed()

    def heard_of(self, pods: Iterable[str]) -> None:
        """Hearsay earns a greeting and no more, so that the dead are not passed around."""
        for pod in set(pods) - self._peers.keys() - {self.address}:
            self._peers[pod] = _Peer(down_since=self._clock())

    def lost(self, pod: str) -> bool:
        """No request waits for this pod again until it answers a greeting. True if it was unexpected."""
        peer = self._peers.get(pod)
        if peer is None or peer.down_since is not None:
            return False
        peer.down_since, peer.informed = self._clock(), False
        self._changed()
        return not peer.draining

    def _changed(self) -> None:
        self.epoch += 1
        self.alive = [pod for pod, peer in self._peers.items() if peer.down_since is None]
        self._candidates = [p for p in self.alive if p in self.members and not self._peers[p].draining]
        if self.address in self.members and not self.draining:
            self._candidates.append(self.address)
