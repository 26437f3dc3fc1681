"""Prints how the gateway's own ownership code spreads and moves sessions:

    python -m tools.scaling.simulate [SESSIONS]

Addresses and sessions are seeded, so only the times differ between runs.
"""

import random
import statistics
import sys
import time
from collections import Counter

from turnout_gateway.peers.ownership import Membership


def view(pods):
    membership = Membership(pods[0])
    membership.update(pods)
    return membership


def owners(pods, keys):
    membership = view(pods)
    return [membership.owners(key)[0] for key in keys]


def busiest(placed, size):
    return max(Counter(placed).values()) * size / len(placed)


def row(size, sessions):
    chance = random.Random(size)
    *pods, extra = [f"10.244.{n // 256}.{n % 256}:8081" for n in chance.sample(range(65536), size + 1)]
    keys = [chance.randbytes(16).hex() for _ in range(sessions)]

    start = time.process_time()
    before = owners(pods, keys)
    micros = (time.process_time() - start) / sessions * 1e6
    grown, shrunk = owners([*pods, extra], keys), owners(pods[:-1], keys)

    arriving = [new for old, new in zip(before, grown, strict=True) if old != new]
    leaving = [old for old, new in zip(before, shrunk, strict=True) if old != new]
    needless = sum(pod != extra for pod in arriving) + sum(pod != pods[-1] for pod in leaving)
    dice = statistics.median(busiest(chance.choices(pods, k=sessions), size) for _ in range(9))
    return (
        f"| {size:,} | {busiest(before, size):.2f} | {dice:.2f} | {len(arriving) / sessions:.2%} "
        f"| {len(leaving) / sessions:.2%} | {needless} | {micros:.0f} µs |"
    )


def main(sessions=100_000):
    print(f"{sessions:,} sessions\n")
    print("| Pods | Busiest pod / mean | By dice | Move: one pod more | One fewer | Needlessly | Ranking |")
    print("|--:" * 7 + "|")
    for size in (10, 100, 1000):
        print(row(size, sessions), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
