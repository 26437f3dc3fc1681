"""Puts a session in an arm, with no state, so that every pod agrees.

Changing this function moves live sessions between arms during an upgrade. A test pins its results.
"""

import json
import math
from collections.abc import Sequence
from hashlib import blake2b

from turnout_api.split_route import Arm


def arm_of(arms: Sequence[Arm], route: str, client: str, session: str) -> Arm:
    """Choose by weighted rendezvous hashing: a new weight moves sessions only to or from its arm."""
    who = json.dumps([route, client, session]).encode()

    def wait(arm: Arm) -> float:
        # Each arm draws an exponential wait, with its weight as the rate. An arm's chance of drawing the
        # shortest is then its share of the weights.
        draw = int.from_bytes(blake2b(who + arm.name.encode(), digest_size=6).digest())
        return -math.log((draw + 0.5) / 2**48) / arm.weight

    return min((arm for arm in arms if arm.weight), key=wait)
