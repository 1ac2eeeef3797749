"""Paired changes: bounds on their mean, their excess over a model's own noise, McNemar's test."""

from collections.abc import Callable

import numpy as np
from scipy import special

from trueplumb.stats import tails
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.groups import imagined_size, renumbered, weighted_ratio
from trueplumb.stats.tails import Z95, Reference

# From an error rate to a lower and an upper bound, each one-sided at that rate.
Bounds = Callable[[float], tuple[float, float]]

# The share of alpha that the bounds aim at. The rest covers their three-moment approximation.
_ALPHA_SPENT = 0.8


def mean_bounds(
    low: Floats,
    high: Floats,
    cluster: Ints,
    span: tuple[float, float],
    *,
    weight: Floats | None = None,
    heaviest: float | None = None,
) -> Bounds:
    """Bound a mean of terms within `span`, by a Bayesian bootstrap of the clusters.

    The lower bound is of `low` and the upper of `high`, which differ where a term is not known.
    Each adds one imagined cluster at its worst, so for shares they are Clopper and Pearson's.
    The weights are as in `share_bounds`.
    """
    cluster = renumbered(cluster)
    sizes, imagined = np.bincount(cluster, weight), None
    least, most = (float(np.average(terms, weights=weight)) for terms in (low, high))
    if weight is not None:
        low, high, imagined = low * weight, high * weight, imagined_size(cluster, weight, heaviest)
    below = weighted_ratio(np.bincount(cluster, low), sizes, worst=span[0], imagined=imagined)
    above = weighted_ratio(np.bincount(cluster, high), sizes, worst=span[1], imagined=imagined)

    def bounds(alpha: float) -> tuple[float, float]:
        alpha *= _ALPHA_SPENT
        lower, upper = (
            tails.skewed_quantile(alpha, *below),
            tails.skewed_quantile(1 - alpha, *above),
        )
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


def sign_test(wins: int, losses: int) -> float:
    """Return McNemar's exact two-sided p-value, from the rows on which only one side is right."""
    return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1.0)
