"""When did foreign rows begin to appear in a sequence?"""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats

_SHARES = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 0.99)


class Onset(NamedTuple):
    """The likeliest first and last times of a change, and the range of likely first ones."""

    start: float
    earliest: float
    latest: float
    end: float


def onset(times: Floats, log_ratios: Floats, weights: Floats, *, alpha: float) -> Onset:
    """Find the stretch of time that is likeliest to hold a share of foreign rows.

    The range holds each start that the likelihood ratio does not reject, at twice alpha in all
    (Siegmund, 1988). It begins at the row before, since the change fell somewhere between the two.
    """
    moments, at = np.unique(times, return_inverse=True)
    profile, ends = np.full(len(moments), -np.inf), np.zeros(len(moments), np.int64)
    for share in _SHARES:
        gain = np.bincount(at, weights * np.log1p(share * np.expm1(log_ratios)))
        reached = np.cumsum(gain)
        best = np.maximum.accumulate(reached[::-1])[::-1] - (reached - gain)
        start = int(best.argmax())
        if best[start] > profile.max():
            ends[start] = start + int(reached[start:].argmax())
        profile = np.maximum(profile, best)
    start = int(profile.argmax())
    likely = np.flatnonzero(profile >= profile[start] + np.log(1 - np.sqrt(1 - alpha)))
    return Onset(*map(float, moments[[start, max(likely[0] - 1, 0), likely[-1], ends[start]]]))
