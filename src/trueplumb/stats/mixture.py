"""How much of a sample comes from other sources than the one that it should?

Rows come in clusters, and only clusters are taken to be independent.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.tails import add_one_p_value

SHARES = np.linspace(0, 1, 1001)
_TINY = 1e-12
_CHOICES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Sample:
    """Weighted rows of one or more columns. Samples that share a cluster share its number."""

    values: Floats
    weights: Floats
    clusters: Ints

    def of(self, values: Floats) -> "Sample":
        """Return the same rows with other values."""
        return Sample(values.reshape(len(self.weights), -1), self.weights, self.clusters)

    @cached_property
    def size(self) -> float:
        """The weight of all rows."""
        return float(self.weights.sum())

    @cached_property
    def groups(self) -> int:
        """The number of clusters."""
        return len(np.unique(self.clusters))

    @cached_property
    def mean(self) -> Floats:
        """Each column's mean."""
        return self.weights @ self.values / self.size

    @cached_property
    def spread(self) -> Floats:
        """Each column's variance among rows."""
        return self.weights @ (self.values - self.mean) ** 2 / self.size

    @cached_property
    def third(self) -> Floats:
        """Each column's third central moment."""
        return self.weights @ (self.values - self.mean) ** 3 / self.size

    @cached_property
    def crowding(self) -> float:
        """The share of all pairs of rows that are two rows of one cluster."""
        squares = float((np.bincount(self.clusters, self.weights) ** 2).sum())
        return max(squares - self.size, 0.0) / self.size**2

    @cached_property
    def between(self) -> Floats:
        """The part of `spread` that whole clusters share, by the method of moments."""
        excess = (self.pulls() ** 2).sum(axis=0) - self.spread / self.size
        return np.asarray(np.clip(excess / (self.crowding or np.inf), 0, self.spread))

    def totals(self, values: Floats, clusters: int = 0) -> Floats:
        """Add weighted values up within each cluster."""
        sums = [np.bincount(self.clusters, self.weights * c, clusters) for c in values.T]
        return np.stack(sums, axis=1).astype(np.float64)

    def pulls(self, clusters: int = 0) -> Floats:
        """Return each cluster's pull on the means. Their squares add up to the means' variance."""
        correction = math.sqrt(self.groups / max(self.groups - 1, 1))
        return self.totals(self.values - self.mean, clusters) * correction / self.size


class Excess(NamedTuple):
    """A test's p-value, each column's t, and the t past which it rejects."""

    p_value: float
    t: Floats
    critical: float


def excess_test(
    sample: Sample, reference: Sample, *, level: float, rng: np.random.Generator
) -> Excess:
    """Test whether any column's mean is larger in `sample`, by dealing the clusters out anew.

    The statistic is the largest Welch t. So the test is exact for exchangeable clusters, and stays
    valid in large samples whose clusters differ in size (Chung and Romano, 2013).
    """
    centre = reference.mean
    sides = []
    for side in (sample, reference):
        sizes = np.bincount(side.clusters, side.weights)[:, None]
        sums = side.totals(side.values - centre)
        sides.append(np.hstack([sizes, sizes**2, sums, sums**2, sums * sizes])[sizes[:, 0] > 0])
    pool, groups = np.vstack(sides), (len(sides[0]), len(sides[1]))
    whole, fewer = pool.sum(axis=0), min(groups)

    def statistic(own: Floats) -> Floats:
        (a, a_variance), (b, b_variance) = _means(own, groups[0]), _means(whole - own, groups[1])
        return (a - b) / np.sqrt(a_variance + b_variance + _TINY)

    draws, step, largest = max(math.ceil(20 / level), 2_000), _CHOICES_AT_ONCE // fewer + 1, []
    for start in range(0, draws, step):
        count = min(step, draws - start)
        picks = _subsets(len(pool), fewer, count, rng)
        parts = (np.ones(picks.size), picks.ravel(), np.arange(count + 1) * fewer)
        dealt = sparse.csr_array(parts, shape=(count, len(pool))) @ pool
        largest.append(statistic(dealt if groups[0] == fewer else whole - dealt).max(axis=1))
    null, seen = np.concatenate(largest), statistic(sides[0].sum(axis=0, keepdims=True))[0]
    return Excess(add_one_p_value(null, seen.max()), seen, float(np.quantile(null, 1 - level)))


def _subsets(pool: int, size: int, count: int, rng: np.random.Generator) -> Ints:
    if pool <= 5 * size:
        return rng.random((count, pool)).argpartition(size - 1, axis=1)[:, :size]
    return np.array([rng.choice(pool, size, replace=False, shuffle=False) for _ in range(count)])


def _means(totals: Floats, groups: int) -> tuple[Floats, Floats]:
    size, size_squares = totals[:, :1], totals[:, 1:2]
    sums, squares, products = np.split(totals[:, 2:], 3, axis=1)
    mean = sums / size
    residual = np.maximum(squares - 2 * mean * products + mean**2 * size_squares, 0)
    return mean, residual / size**2 * groups / max(groups - 1, 1)


def t_quantile(level: float, *samples: Sample) -> float:
    """Return Student's upper quantile for the sample with the fewest clusters."""
    return float(special.stdtrit(max(min(s.groups for s in samples) - 1, 1), 1 - level))


def difference(a: Sample, b: Sample) -> tuple[float, float]:
    """Return the first column's mean in `a` less that in `b`, and its standard error."""
    clusters = int(max(a.clusters.max(), b.clusters.max())) + 1
    pulls = (a.pulls(clusters) - b.pulls(clusters))[:, 0]
    return float(a.mean[0] - b.mean[0]), math.sqrt(pulls @ pulls)


def rank_lead(a: Sample, b: Sample) -> tuple[float, float]:
    """Return twice the lead over a coin of the first column's AUROC, and its standard error."""

    def placed(side: Sample, among: Sample) -> Sample:
        order = np.argsort(among.values[:, 0])
        below = np.append(0, np.cumsum(among.weights[order])) / among.size
        place = among.values[order, 0].searchsorted
        return side.of(below[place(side.values[:, 0])] + below[place(side.values[:, 0], "right")])

    above = placed(a, b)
    return float(above.mean[0]) - 1, difference(above, placed(b, a))[1]


def mixed_shares(sample: Sample, own: Sample, others: Sequence[Sample]) -> Floats:
    """Estimate each other source's share, as the mixture whose means are nearest the sample's."""
    return np.asarray(_mixtures([sample.mean - own.mean], own, others)[0])


def _mixtures(gaps: Iterable[Floats], own: Sample, others: Sequence[Sample]) -> Floats:
    from scipy.optimize import nnls

    steps = np.stack([other.mean - own.mean for other in others], axis=1)
    shares = np.array([nnls(steps, gap)[0] for gap in gaps])
    return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1))


def chance_shares(
    like: Sample, own: Sample, others: Sequence[Sample], rng: np.random.Generator
) -> Floats:
    """Draw the totals that `mixed_shares` gives when every row is of the right source."""
    pulls = own.pulls()
    noise = own.spread / like.size + like.crowding * own.between
    widening = np.sqrt(1 + noise / ((pulls**2).sum(axis=0) + _TINY))
    gaps = rng.standard_normal((400, len(pulls))) @ pulls * widening
    return np.asarray(_mixtures(gaps, own, others).sum(axis=1))


def share_bounds(
    sample: Sample, own: Sample, others: Sequence[Sample], *, alpha: float
) -> tuple[float, float]:
    """Bound the share that the other sources have together, each end one-sided at alpha.

    The columns are weighed so that every other source has the same mean. The bounds are the shares
    that a t-test does not reject (Fieller, 1954), so they allow for the noise of the references.
    """
    steps = np.stack([other.mean - own.mean for other in others])
    # The ridge keeps two sources that are alike from being set against each other.
    ridge = 1e-3 * float((steps**2).sum()) / len(others) + _TINY
    mix = np.linalg.solve(steps.T @ steps + ridge * np.eye(steps.shape[1]), steps.sum(axis=0))
    sample, own, *others = (side.of(side.values @ mix) for side in (sample, own, *others))
    clusters = int(max(side.clusters.max() for side in (own, *others))) + 1
    t, low, high = t_quantile(alpha, sample, own), 1.0, 0.0
    for other in others:
        pulls = np.hstack([own.pulls(clusters), other.pulls(clusters)])
        parts = np.stack([1 - SHARES, SHARES], axis=1)
        noise = ((parts @ (pulls.T @ pulls)) * parts).sum(axis=1)
        # A sample that shows few foreign rows by chance also understates its own variance.
        noise += np.maximum((sample.pulls() ** 2).sum(), sum(_noise(sample, own, other, 0)))
        gap = sample.mean[0] - parts @ np.array([own.mean[0], other.mean[0]])
        margin = t * np.sqrt(noise)
        low = min(low, float(SHARES[gap <= margin].min(initial=1.0)))
        high = max(high, float(SHARES[gap >= -margin].max(initial=0.0)))
    # Some of the noise is that of the reference, so no sample rules out every foreign row.
    return low, max(high, low, min(-math.log(alpha) / sample.size, 1.0))


def power(like: Sample, own: Sample, other: Sample, column: int, critical: float) -> Floats:
    """Approximate `excess_test`'s power at each of SHARES, for a sample shaped as `like` is.

    With skewed values a mean's estimated error rises with the mean, which steadies their ratio.
    """
    within, mixing = _noise(like, own, other, column)
    reference = (own.pulls()[:, column] ** 2).sum()
    noise, step = within + reference + _TINY, other.mean[column] - own.mean[column]
    error = np.sqrt(noise + mixing)
    leaning = 2 * step * SHARES * (1 - SHARES) * (other.spread[column] - own.spread[column])
    third = (1 - SHARES) * own.third[column] + SHARES * other.third[column] + leaning
    together = third / like.size**2 - own.third[column] / own.size**2
    steadying = np.clip(1 - critical * together / (2 * noise * error), 0.5, 2)
    lead: Floats = (SHARES * step - critical * error) / (steadying * np.sqrt(noise))
    return special.ndtr(lead)


def least_share(powers: Floats, wanted: float = 0.8) -> float | None:
    """Return the first whole percent at which a curve of power reaches what is wanted."""
    reached = SHARES[powers >= wanted]
    return math.ceil(round(reached[0] * 100, 6)) / 100 if reached.size else None


def _noise(like: Sample, own: Sample, other: Sample, column: int) -> tuple[Floats, Floats]:
    """Return a mixture's variance of the mean, and what drawing each row's source would add."""
    rows = (1 - SHARES) * own.spread[column] + SHARES * other.spread[column]
    shared = (1 - SHARES) * own.between[column] ** 0.5 + SHARES * other.between[column] ** 0.5
    mixing = SHARES * (1 - SHARES) * (other.mean[column] - own.mean[column]) ** 2
    return rows / like.size + like.crowding * shared**2, mixing / like.size
