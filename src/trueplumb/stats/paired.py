"""Paired changes read against a model's own noise, and verdicts on many of them at once."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.groups import renumbered, weighted_ratio
from trueplumb.stats.tails import Z95, Reference, skewed_quantile

# From an error rate to a lower and an upper bound, each one-sided at that rate.
Bounds = Callable[[float], tuple[float, float]]

# The share of alpha that the bounds aim at. The rest covers their three-moment approximation.
_ALPHA_SPENT = 0.8


def mean_bounds(low: Floats, high: Floats, cluster: Ints, span: tuple[float, float]) -> Bounds:
    """Bound a mean of terms within `span`, by a Bayesian bootstrap of the clusters.

    The lower bound is of `low` and the upper of `high`, which differ where a term is not known.
    Each adds one imagined cluster at its worst, so for shares they are Clopper and Pearson's.
    """
    cluster = renumbered(cluster)
    sizes = np.bincount(cluster)
    below = weighted_ratio(np.bincount(cluster, low), sizes, worst=span[0])
    above = weighted_ratio(np.bincount(cluster, high), sizes, worst=span[1])
    least, most = float(low.mean()), float(high.mean())

    def bounds(alpha: float) -> tuple[float, float]:
        alpha *= _ALPHA_SPENT
        lower, upper = skewed_quantile(alpha, *below), skewed_quantile(1 - alpha, *above)
        return min(max(lower, span[0]), least), max(min(upper, span[1]), most)

    return bounds


def excess(noise: Floats, from_first: Floats, from_second: Floats) -> Floats:
    """Return how much further an answer is from two unchanged ones than they are from each other.

    Its mean is 0 if the three are alike in distribution. It is negative if the answer keeps closer
    to the usual one than the unchanged answers do.
    """
    return (from_first + from_second) / 2 - noise


def excess_by_chance(noise: Floats, from_first: Floats, from_second: Floats) -> Reference:
    """Return the mean excess if any of each item's three answers might be the changed one."""
    sides = np.array([noise, from_first, from_second])
    each = sides.sum(axis=0) / 2 - 1.5 * sides
    spread = float(np.sqrt((each**2).mean(axis=0).sum())) / noise.size
    return Reference(0.0, Z95 * spread)


def holm_level(rejects: Sequence[Callable[[float], bool]], alpha: float) -> float:
    """Return the level at which Holm's steps end. The tests that reject at it are Holm's."""
    left = list(rejects)
    while True:
        level = alpha / max(len(left), 1)
        kept = [rejects_at for rejects_at in left if not rejects_at(level)]
        if len(kept) == len(left):
            return level
        left = kept


def total_variation(first: Floats, second: Floats) -> Floats:
    """Return the share of probability that moved between the rows of two arrays."""
    moved: Floats = np.abs(first - second).sum(axis=-1) / 2
    return moved


def jensen_shannon(first: Floats, second: Floats) -> Floats:
    """Return each row's Jensen-Shannon divergence, in bits, so from 0 to 1."""
    middle = (first + second) / 2
    nats = (special.rel_entr(first, middle) + special.rel_entr(second, middle)).sum(axis=-1) / 2
    bits: Floats = np.clip(nats / np.log(2), 0, 1)
    return bits


def sign_test(wins: int, losses: int) -> float:
    """Return McNemar's exact two-sided p-value, from the rows on which only one side is right."""
    return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)
