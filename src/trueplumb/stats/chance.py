"""Accuracy and AUROC against chance. Both are read in both directions."""

import math

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.tails import Reference, Score, against_normal, reference_from_draws, two_sided
from trueplumb.stats.weights import effective_rows

_DRAWS = 4_000
# With fewer rows than this in the rarer class, the rank sum is not yet normal.
_NORMAL_FROM = 20
_SHUFFLE_UP_TO = 500


def guessing(right: int, rows: Ints, rng: np.random.Generator) -> Score:
    """Return accuracy beside guessing evenly, where `rows[k]` rows each offer k options."""
    sizes, n = np.flatnonzero(rows), int(rows.sum())
    drawn = rng.binomial(rows[sizes, None], 1 / sizes[:, None], (sizes.size, _DRAWS)).sum(axis=0)
    mean = float((rows[sizes] / sizes).sum() / n)
    return _beside(drawn / n, right / n, mean)


def weighted_guessing(right: Bools, options: Ints, weight: Floats) -> Score:
    """Return the same by weight, where each row offers so many `options`."""
    share, chance = weight / weight.sum(), 1 / options
    sd = math.sqrt(share**2 @ (chance * (1 - chance)))
    return _capped(against_normal(float(share @ right), float(share @ chance), sd))


def auroc(
    score: Floats, positive: Bools, rng: np.random.Generator, weight: Floats | None = None
) -> Score | None:
    """Return the chance that a positive row outranks a negative one, ties counting half.

    The scores are sorted, and chance is their permutation. With only one outcome there is none.
    """
    n, hits = score.size, int(positive.sum())
    if hits in (0, n):
        return None
    if weight is not None:
        return _weighted_auroc(score, positive, weight)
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
        return _beside(0.5 + picked.sum(axis=1) / pairs, value, 0.5)
    sd = math.sqrt(float(np.einsum("i,i", ranks, ranks)) / (n * (n - 1)) / pairs)
    return against_normal(value, 0.5, sd)


def _weighted_auroc(score: Floats, positive: Bools, weight: Floats) -> Score:
    """Chance gives each row a score drawn from the population's, whatever its weight."""
    first = np.flatnonzero(np.append(True, score[1:] != score[:-1]))
    no, yes = (np.add.reduceat(weight * side, first) for side in (~positive, positive))
    value = float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum()))
    rank_variance = max(1 - float((((no + yes) / weight.sum()) ** 3).sum()), 0.0) / 12
    scarcity = sum(1 / effective_rows(weight[side]) for side in (~positive, positive))
    return _capped(against_normal(value, 0.5, math.sqrt(rank_variance * scarcity)))


def _capped(share: Score) -> Score:
    return Score(share.value, share.floor._replace(p95=min(share.floor.p95, 1.0), p05=None))


def _beside(draws: Floats, value: float, mean: float) -> Score:
    p95 = reference_from_draws(draws, value).p95
    return Score(value, Reference(mean, p95, two_sided(draws, value)))
