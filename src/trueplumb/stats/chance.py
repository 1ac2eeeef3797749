"""Accuracy, AUROC and Cohen's kappa against chance. The first two are read in both directions."""

import math
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.tails import Reference, Score, against_normal, reference_from_draws, two_sided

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


def auroc(score: Floats, positive: Bools, rng: np.random.Generator) -> Score | None:
    """Return the chance that a positive row outranks a negative one, ties counting half.

    The scores are sorted, and chance is their permutation. With only one outcome there is none.
    """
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
        return _beside(0.5 + picked.sum(axis=1) / pairs, value, 0.5)
    sd = math.sqrt(float(np.einsum("i,i", ranks, ranks)) / (n * (n - 1)) / pairs)
    return against_normal(value, 0.5, sd)


def _beside(draws: Floats, value: float, mean: float) -> Score:
    p95 = reference_from_draws(draws, value).p95
    return Score(value, Reference(mean, p95, two_sided(draws, value)))


class Agreement(NamedTuple):
    """Cohen's kappa with its bounds, and the share of rows that agree, each beside chance."""

    kappa: float
    interval: tuple[float, float]
    chance: Reference
    share: float
    share_by_chance: float


def agreement(
    first: Bools, second: Bools, rng: np.random.Generator, *, alpha: float, size: float = 1.0
) -> Agreement | None:
    """Return None if either rating never varies, since kappa then says nothing.

    Rows that come in groups of a typical `size` count as if a group's rows were copies.
    """
    n, ones, others, both = len(first), first.sum(), second.sum(), (first & second).sum()
    if ones in (0, n) or others in (0, n):
        return None
    shuffled = rng.hypergeometric(ones, n - ones, others, _DRAWS)
    kappa = float(_kappa(both / n, ones / n, others / n))
    # A Bayesian bootstrap with half a row in each cell, so that an empty cell is not taken as sure.
    cells = np.array([both, ones - both, others - both, n - ones - others + both]) / size + 0.5
    shared, only_first, only_second, _ = rng.dirichlet(cells, _DRAWS).T
    drawn = _kappa(shared, shared + only_first, shared + only_second)
    low, high = np.quantile(drawn, [alpha, 1 - alpha])
    by_chance = np.minimum(_kappa(shuffled / n, ones / n, others / n) * size**0.5, 1.0)
    chance = reference_from_draws(by_chance, kappa)
    return Agreement(
        kappa,
        (min(float(low), kappa), max(float(high), kappa)),
        # When a yes is rare, 95% of shuffles share none, and so fall short of their own mean.
        chance._replace(mean=0.0, p95=max(0.0, chance.p95)),
        float((first == second).mean()),
        float(ones * others + (n - ones) * (n - others)) / n**2,
    )


def _kappa(both: Floats, first: Floats, second: Floats) -> Floats:
    return 2 * (both - first * second) / (first + second - 2 * first * second)
