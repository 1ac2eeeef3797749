"""Accuracy and AUROC against chance. Both are read in both directions."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.tails import TIE, Z95, Reference

_DRAWS = 4_000
# With fewer rows than this in the rarer class, the rank sum is not yet normal.
_NORMAL_FROM = 20
_SHUFFLE_UP_TO = 500


class Auroc(NamedTuple):
    """The chance that a positive row outranks a negative one, ties counting half."""

    value: float
    chance: Reference


def guessing(right: int, rows: Ints, rng: np.random.Generator) -> Reference:
    """Return the accuracy of guessing evenly, where `rows[k]` rows each offer k options."""
    sizes, n = np.flatnonzero(rows), int(rows.sum())
    drawn = rng.binomial(rows[sizes, None], 1 / sizes[:, None], (sizes.size, _DRAWS)).sum(axis=0)
    mean = float((rows[sizes] / sizes).sum() / n)
    return _two_sided(drawn / n, right / n, mean)


def auroc(score: Floats, positive: Bools, rng: np.random.Generator) -> Auroc | None:
    """Return AUROC of sorted scores, against a permutation; None if only one outcome occurs."""
    n, hits = score.size, int(positive.sum())
    if hits in (0, n):
        return None
    pairs = hits * (n - hits)
    repeats = np.flatnonzero(score[1:] == score[:-1])
    breaks = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
    first, counts = repeats[breaks], np.diff(breaks, append=repeats.size) + 1
    ranks = np.arange(n, dtype=np.float64)
    ranks[repeats + 1] = np.repeat(first + (counts - 1) / 2, counts - 1)
    ranks[first] += (counts - 1) / 2
    ranks -= (n - 1) / 2
    value = 0.5 + float(np.einsum("i,i", ranks, positive)) / pairs
    rarer = min(hits, n - hits)
    if rarer < _NORMAL_FROM:
        ranks *= 1 if rarer == hits else -1
        if n <= _SHUFFLE_UP_TO:
            picked = rng.permuted(np.tile(ranks, (_DRAWS, 1)), axis=1)[:, :rarer]
        else:
            # So few of so many are drawn that replacing them changes nothing that shows.
            picked = rng.choice(ranks, (_DRAWS, rarer))
        return Auroc(value, _two_sided(0.5 + picked.sum(axis=1) / pairs, value, 0.5))
    sd = math.sqrt(float(np.einsum("i,i", ranks, ranks)) / (n * (n - 1)) / pairs)
    p_value = 2 * float(special.ndtr(-abs(value - 0.5) / sd)) if sd > 0 else 1.0
    return Auroc(value, Reference(0.5, 0.5 + Z95 * sd, p_value))


def _two_sided(drawn: Floats, observed: float, mean: float) -> Reference:
    tail = min(np.count_nonzero(drawn >= observed - TIE), np.count_nonzero(drawn <= observed + TIE))
    p95 = float(np.quantile(drawn, 0.95, method="inverted_cdf"))
    return Reference(mean, p95, min(1.0, 2 * (int(tail) + 1) / (drawn.size + 1)))
