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
_TINY, _FLAT = 1e-12, 1e-9
_DRAWS_AT_ONCE, _MOST_DRAWN = 500, 2_000
_LEAST_DRAWS, _DRAWS_PER_LEVEL, _ENOUGH_PAST = 20, 100, 100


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
    """A test's p-value, and each column's difference of means over its standard error."""

    p_value: float
    t: Floats


def excess_test(
    sample: Sample, reference: Sample, *, level: float, rng: np.random.Generator
) -> Excess:
    """Test whether `sample` is likelier than `reference` under any of several alternatives.

    Each column holds the rows' log likelihood ratios for one alternative. The statistic is the
    sample's largest sum, so an alternative that is plainly false costs the others no power. The
    null draws both sides' clusters from the pool of them (Efron and Tibshirani, 1993, 16.2; Storer
    and Kim, 1990). Each sum is studentised, so the sides' clusters may differ in size.
    """
    size = sample.size + reference.size
    centre = (sample.size * sample.mean + reference.size * reference.mean) / size
    sides = []
    for side in (sample, reference):
        sizes, values = np.bincount(side.clusters, side.weights)[:, None], side.values - centre
        sums = side.totals(values)
        parts = [sizes, sizes**2, sums, sums**2, sums * sizes, side.totals(values**2)]
        sides.append(np.hstack(parts)[sizes[:, 0] > 0])
    pool, groups = np.vstack(sides), [len(side) for side in sides]

    def compared(totals: Sequence[Floats]) -> tuple[Floats, Floats]:
        (a, m, a_spread, a_effect), (b, n, b_spread, b_effect) = map(_moments, totals, groups)
        spread = (m * a_spread + n * b_spread + m * n / (m + n) * (a - b) ** 2) / (m + n)
        error = np.sqrt(spread * (a_effect / m + b_effect / n) + _TINY)
        return (a - b) / error, error

    t, error = compared([side.sum(axis=0, keepdims=True) for side in sides])
    unit = error * reference.size / size
    seen, null = (t * unit + centre).max(), np.zeros(0)
    # Drawing stops once the p-value is known well enough (Besag and Clifford, 1991).
    while len(null) < _DRAWS_PER_LEVEL / level and (null >= seen).sum() < _ENOUGH_PAST:
        drawn = compared([_drawn_totals(pool, count, rng) for count in groups])[0]
        null = np.append(null, (drawn * unit + centre).max(axis=1) + _TINY)
        if len(null) >= _LEAST_DRAWS / level and not (null >= seen).any():
            break
    return Excess(add_one_p_value(null, seen), t[0])


def _drawn_totals(pool: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Add up `count` rows that are drawn with replacement, many times. Fewer stand in for many."""
    drawn = min(count, _MOST_DRAWN)
    picks = rng.integers(len(pool), size=_DRAWS_AT_ONCE * drawn, dtype=np.int32)
    parts = np.ones(len(picks)), picks, np.arange(_DRAWS_AT_ONCE + 1, dtype=np.int32) * drawn
    totals, mean = sparse.csr_array(parts, (_DRAWS_AT_ONCE, len(pool))) @ pool, pool.mean(axis=0)
    return np.asarray(count * mean + math.sqrt(count / drawn) * (totals - drawn * mean))


def _moments(totals: Floats, groups: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the means, the weight, the rows' variances, and what clusters multiply those by."""
    size, size_squares = totals[:, :1], totals[:, 1:2]
    sums, squares, products, row_squares = np.split(totals[:, 2:], 4, axis=1)
    mean = sums / size
    clustered = np.maximum(squares - 2 * mean * products + mean**2 * size_squares, 0) / size
    spread = np.maximum(row_squares / size - mean**2, 0)
    effect = (clustered + _FLAT) / (spread + _FLAT) * groups / max(groups - 1, 1)
    return mean, size, spread, effect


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


def power(
    like: Sample, own: Sample, other: Sample, column: int, critical: float | Floats
) -> Floats:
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
