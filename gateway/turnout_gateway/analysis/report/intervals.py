"""95% intervals for what sessions cost and how many were solved.

Costs have a long tail, for which the plain percentiles of a bootstrap are too narrow. So amounts get a
studentised bootstrap (bootstrap-t) on the log scale. Shares get Wilson's interval, which unlike a bootstrap
still has a width when every session was solved.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from turnout_gateway.analysis.report.results import Figure

Floats = NDArray[np.float64]

RESAMPLES = 1000
# Larger arms are resampled at this size, which bounds time and memory. It errs on the wide side.
MAX_RESAMPLE_SIZE = 1000
_TAIL = 0.025
_Z = NormalDist().inv_cdf(1 - _TAIL)
# If something happened in none of n sessions, its true rate is below 3/n, with 95% confidence.
_RULE_OF_THREE = 3
# A handful of very unequal sessions can give any width. A factor of 1,000 already says "unknown".
_MAX_LOG_WIDTH = math.log(1000)


def unseen_share(sessions: int) -> float:
    """How common a kind of session can be when this many sessions hold none of it."""
    return min(1, _RULE_OF_THREE / sessions)


@dataclass(frozen=True)
class Resampled:
    """A ratio with its standard error, and how both vary over resamples. Errors are on the log scale."""

    value: float
    error: float
    least_error: float
    """A floor for the error, so that few or equal sessions never look like certainty."""
    widen_below: float
    widen_above: float
    """How far one more session like the costliest would move the ratio. It widens the interval, because a
    sample often misses the long tail, and resampling cannot show what was missed."""
    deviations: Floats
    resample_errors: Floats

    def over(self, other: "Resampled") -> "Resampled":
        """This ratio divided by one from other sessions."""
        return Resampled(
            self.value / other.value,
            math.hypot(self.error, other.error),
            max(self.least_error, other.least_error),
            math.hypot(self.widen_below, other.widen_above),
            math.hypot(self.widen_above, other.widen_below),
            self.deviations - other.deviations,
            np.hypot(self.resample_errors, other.resample_errors),
        )

    def figure(self) -> Figure:
        t = self.deviations / np.maximum(self.resample_errors, self.least_error)
        # A resample whose sum is 0 has no logarithm. The 0 keeps the list from being empty.
        lowest, highest = np.quantile(np.append(t[np.isfinite(t)], 0), [_TAIL, 1 - _TAIL])
        error = max(self.error, self.least_error)
        # Neither side may be narrower than the normal approximation has it.
        below = min(max(highest, _Z) * error + self.widen_below, _MAX_LOG_WIDTH)
        above = min(max(-lowest, _Z) * error + self.widen_above, _MAX_LOG_WIDTH)
        return Figure(self.value, self.value * math.exp(-below), self.value * math.exp(above))


def resample_ratio(amounts: Sequence[float], counts: Sequence[float], seed: str) -> Resampled:
    """Resample `sum(amounts) / sum(counts)`. Each has an entry for each session, and a sum above 0."""
    # Sorted, so that the result does not depend on the sessions' order.
    order = np.lexsort((counts, amounts))
    tops, bottoms = np.asarray(amounts, float)[order], np.asarray(counts, float)[order]
    size = min(len(order), MAX_RESAMPLE_SIZE)
    random = np.random.default_rng(zlib.crc32(seed.encode(errors="replace")))
    picks = random.integers(len(order), size=(RESAMPLES, size))
    with np.errstate(divide="ignore", invalid="ignore"):
        [value], [error] = _ratios_and_errors(tops[None], bottoms[None])
        values, errors = _ratios_and_errors(tops[picks], bottoms[picks])
        deviations = np.log(values / value)
    to_full_size = math.sqrt(size / len(order))
    with_one_more = np.log((tops.sum() + tops) / (bottoms.sum() + bottoms) / value)
    return Resampled(
        value=float(value),
        error=float(error),
        least_error=math.log1p(_RULE_OF_THREE / bottoms.sum()) / _Z,
        widen_below=0.0,
        widen_above=float(with_one_more.max()),
        deviations=deviations * to_full_size,
        resample_errors=errors * to_full_size,
    )


def _ratios_and_errors(tops: Floats, bottoms: Floats) -> tuple[Floats, Floats]:
    """For each row, the ratio of the sums, and the standard error of its logarithm by the delta method."""
    top, bottom, size = tops.sum(axis=1), bottoms.sum(axis=1), tops.shape[1]
    influence = tops / top[:, None]
    influence -= bottoms / bottom[:, None]
    variance = np.einsum("ij,ij->i", influence, influence) * size / max(size - 1, 1)
    return top / bottom, np.sqrt(variance)


def share_of(count: int, total: int) -> Figure:
    """`count / total` with Wilson's interval, corrected for continuity."""

    def bound(corrected: float, sign: int) -> float:
        spread = _Z * math.sqrt(corrected * (total - corrected) / total + _Z**2 / 4)
        return (corrected + _Z**2 / 2 + sign * spread) / (total + _Z**2)

    low = bound(count - 0.5, -1) if count else 0.0
    high = bound(count + 0.5, 1) if count < total else 1.0
    return Figure(count / total, low, high)


def difference(share: Figure, other: Figure) -> Figure:
    """One share minus another, with Newcombe's interval."""
    value = share.value - other.value
    below = math.hypot(share.value - share.low, other.high - other.value)
    above = math.hypot(share.high - share.value, other.value - other.low)
    return Figure(value, value - below, value + above)
