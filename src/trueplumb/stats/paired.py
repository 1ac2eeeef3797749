"""Changes read against a model's own noise, and verdicts on many of them at once."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats import tails
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.groups import renumbered, weighted_ratio
from trueplumb.stats.tails import TIE, Z95, Reference

# From an error rate to a lower and an upper bound, each one-sided at that rate.
Bounds = Callable[[float], tuple[float, float]]

# The share of alpha that the bounds aim at. The rest covers their three-moment approximation.
_ALPHA_SPENT = 0.8
_FEWEST_DRAWS, _MOST_DRAWS, _BATCH = 4_000, 400_000, 4_000
_SHUFFLES = 1_999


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


class Drift(NamedTuple):
    """Each item's excess distance of its new answer, that mean by chance, and the p-value."""

    excess: Floats
    chance: Reference
    p_value: float


def drift(distances: Floats, scores: Floats, *, alpha: float, rng: np.random.Generator) -> Drift:
    """Test that each item's last answer is like its others, by choosing another as the last.

    `distances` is (items, answers, answers), and `scores` is (items, answers, kinds). A mean
    distance finds answers that move every way, or that vary less than they did. A score's mean
    finds a small move of them all in one direction, which noise would hide. The statistic is the
    largest of these, standardised and without its sign.
    """
    items, count = distances.shape[:2]
    own = distances.sum(axis=2)
    among_others = (own.sum(axis=1, keepdims=True) - 2 * own) / ((count - 1) * (count - 2))
    beyond = own / (count - 1) - among_others
    terms = np.dstack([beyond, scores - scores.mean(axis=1, keepdims=True)])
    spread = np.sqrt((terms**2).mean(axis=1).sum(axis=0))
    draws = int(np.clip(40 / alpha, _FEWEST_DRAWS, _MOST_DRAWS))
    every, batches = np.arange(items), [terms[:, -1].sum(axis=0)]
    for _ in range(0, draws, _BATCH):
        batches.append(terms[every, rng.integers(count, size=(_BATCH, items))].sum(axis=1))
    sums = np.vstack(batches)
    standard = sums / np.where(spread > TIE, spread, np.inf)
    largest = np.abs(standard).max(axis=1)
    chance = tails.reference_from_draws(sums[1:, 0] / items, 0.0)
    return Drift(
        beyond[:, -1], Reference(0.0, chance.p95), tails.add_one_p_value(largest[1:], largest[0])
    )


def odd_one_out(distances: Floats, rng: np.random.Generator) -> float:
    """Return the p-value that each row's old measurement is exchangeable with its two fresh ones.

    A row holds three distances: old to first, old to second, and first to second. The statistic
    is the energy distance (Székely and Rizzo, 2013), and each row's three are shuffled.
    """
    scores = distances.sum(axis=1, keepdims=True) / 2 - 1.5 * distances
    rows = np.arange(len(scores))
    shuffled = scores[rows, rng.integers(3, size=(_SHUFFLES, len(rows)))].sum(axis=1)
    return float(1 + (shuffled >= scores[:, 2].sum() - 1e-12).sum()) / (_SHUFFLES + 1)


def same_shares(before: Sequence[Hashable], after: Sequence[Hashable]) -> float:
    """Return the p-value of Pearson's test that two samples of categories have the same shares."""
    counts = Counter(before), Counter(after)
    table = np.array([[own[kind] for kind in counts[0] | counts[1]] for own in counts], float)
    if table.shape[1] < 2:
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(special.chdtrc(table.shape[1] - 1, ((table - expected) ** 2 / expected).sum()))


def all_so_late(count: int, last: int, n: int) -> float:
    """Return the chance that so many of `n` shuffled items all lie among the `last`."""
    places = np.arange(count)
    return float(np.exp(np.log((last - places) / (n - places)).sum()))
