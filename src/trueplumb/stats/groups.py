"""Rows that are not independent: only their groups are. How much that costs, and in what."""

from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Cells, Forecasts
from trueplumb.stats.tails import Moments, rate_bounds, skewed_quantile
from trueplumb.stats.weights import are_equal

# Groups of this typical size widen a standard error by 2.5% at most. Bounds allow even for those,
# and p-values, for which that would cost far more, do not.
ALL_BUT_ALONE = 1.05


class GroupedResiduals(NamedTuple):
    """The rows and the summed residual, by weight, of each pair of a group and a cell."""

    group: Ints
    cell: Ints
    rows: Floats
    residual: Floats


def renumbered(group: Ints) -> Ints:
    """Number the groups that occur from 0."""
    return np.unique(group, return_inverse=True)[1]


def typical_size(sizes: np.ndarray) -> float:
    """Return the size of the group that a typical row is in."""
    return float(sizes @ sizes / sizes.sum())


def imagined_size(group: Ints | None, weight: Floats, heaviest: float | None = None) -> float:
    """Return the weight of a typical group of the heaviest kind, or of one unseen row if more."""
    heaviest = float(weight.max()) if heaviest is None else heaviest
    if group is None:
        return heaviest
    rows = np.bincount(group)
    mean = np.bincount(group, weight) / np.maximum(rows, 1)
    # An unseen row may be heavier or lighter than any of these, and so may its group.
    return max(typical_size(rows) * float(mean.max() / weight.max()), 1.0) * heaviest


def group_size(group: Ints | None) -> float:
    """Return the same from each row's group; 1 if the rows are independent."""
    return 1.0 if group is None else typical_size(np.bincount(group))


def share_bounds(
    marked: Bools,
    group: Ints | None,
    *,
    alpha: float,
    unscored: Amounts = NO_ROWS,
    weight: Floats | None = None,
    heaviest: float | None = None,
) -> tuple[float, float]:
    """Return bounds on the true share of marked rows, each one-sided at alpha.

    They are exact for independent rows. With groups, they are Clopper and Pearson's on as many
    independent rows as the groups are worth, one imagined worst group included. `unscored` holds
    the sizes of further groups, which are as bad as that one.

    With a `weight` for each row, `unscored` holds weights too, and the imagined row weighs
    `heaviest`: by default, as much as any of these (as in Fay and Feuer, 1997).
    """
    if weight is not None:
        heaviest = float(weight.max()) if heaviest is None else heaviest
        sizes = np.rint(unscored / heaviest).clip(1, None if group is not None else 1)
        if not are_equal(weight, heaviest, unscored / sizes):
            return _weighted_share_bounds(marked, group, alpha, unscored, weight, heaviest)
        unscored = sizes.astype(np.int64)
    hits, unknown = int(np.count_nonzero(marked)), int(unscored.sum())
    n = marked.size + unknown
    if group is None:
        return rate_bounds(hits, n, alpha=alpha, unknown=unknown)
    totals, sizes = np.bincount(group, marked), np.bincount(group)
    totals, sizes, ends = totals[sizes > 0], np.append(sizes[sizes > 0], unscored), []
    for worst, level in ((0.0, alpha), (1.0, 1 - alpha)):
        moments = weighted_ratio(np.append(totals, worst * unscored), sizes, worst=worst)
        ends.append(_beta_quantile(level, moments, n + 1))
    return min(ends[0], hits / n), max(ends[1], (hits + unknown) / n)


def _weighted_share_bounds(
    marked: Bools,
    group: Ints | None,
    alpha: float,
    unscored: Amounts,
    weight: Floats,
    heaviest: float,
) -> tuple[float, float]:
    """Take the widest of the beta law and a skewed one, which one heavy row among many needs.

    Groups never count for more than their rows would.
    """
    hits, total = weight * marked, weight.sum() + unscored.sum()
    ends = [hits.sum() / total, (hits.sum() + unscored.sum()) / total]
    for unit in (None,) if group is None else (None, renumbered(group)):
        totals, sizes = (own if unit is None else np.bincount(unit, own) for own in (hits, weight))
        every_size, imagined = np.append(sizes, unscored), imagined_size(unit, weight, heaviest)
        for worst, level, widest in ((0, alpha, min), (1, 1 - alpha, max)):
            every = np.append(totals, worst * unscored)
            moments = weighted_ratio(every, every_size, worst=worst, imagined=imagined)
            laws = _beta_quantile(level, moments), skewed_quantile(level, *moments)
            ends[worst] = widest(ends[worst], *laws)
    return max(float(ends[0]), 0.0), min(float(ends[1]), 1.0)


def _beta_quantile(level: float, moments: Moments, most: float = 1e15) -> float:
    """Match a beta law, which is worth at `most` so many rows, to a mean and a variance."""
    mean, variance, _ = moments
    if not 0 < mean < 1:
        return mean
    worth = min(max(mean * (1 - mean) / max(variance, 1e-300) - 1, 1e-3), most)
    return float(special.betaincinv(mean * worth, (1 - mean) * worth, level))


def weighted_ratio(
    totals: np.ndarray, sizes: np.ndarray, *, worst: float, imagined: float | None = None
) -> Moments:
    """Return the moments of a mean over rows under a flat Dirichlet weight for each group.

    One group of a typical size, or of the `imagined` one, is added, whose every row is `worst`.
    """
    imagined = typical_size(sizes) if imagined is None else imagined
    totals, sizes = np.append(totals, worst * imagined), np.append(sizes, imagined)
    mean, count = float(totals.sum() / sizes.sum()), sizes.size
    scatter = (totals - mean * sizes) / sizes.mean()
    square = scatter * scatter
    third = 2 * float((square * scatter).mean()) / ((count + 1) * (count + 2))
    return Moments(mean, float(square.mean()) / (count + 1), third)


def by_group_and_cell(forecasts: Forecasts, group: Ints | None, cells: Cells) -> GroupedResiduals:
    """Sum outcome less probability within each group's part of each cell."""
    width, residual = cells.rows.size, forecasts.weighted(forecasts.outcome - forecasts.probability)
    cell, weight = (
        np.repeat(np.arange(width), cells.count),
        forecasts.weighted(np.ones(forecasts.n)),
    )
    if group is None:
        return GroupedResiduals(np.arange(forecasts.n), cell, weight, residual)
    pairs, member = np.unique(group * width + cell, return_inverse=True)
    rows, summed = (np.bincount(member, own).astype(np.float64) for own in (weight, residual))
    return GroupedResiduals(pairs // width, pairs % width, rows, summed)


def design_effect(forecasts: Forecasts, cuts: Floats) -> float:
    """Return how many times more the bins' sums vary than with independent rows; 1 at least.

    Residuals are centred in their bin, so that miscalibration is not taken for dependence.
    """
    if forecasts.group is None:
        return 1.0
    cells = forecasts.pool(cuts)
    gap = cells.events / cells.rows - cells.probability
    pairs = by_group_and_cell(forecasts, forecasts.group, cells)
    centred = pairs.residual - pairs.rows * gap[pairs.cell]
    alone = forecasts.outcome - forecasts.probability - np.repeat(gap, cells.count)
    alone, weight = forecasts.weighted(alone), forecasts.weight
    if (spread := float(alone @ alone)) < 1e-9:
        # With no noise to go by, take the rows of a group as copies of one another.
        return float(pairs.rows @ pairs.rows / (forecasts.n if weight is None else weight @ weight))
    # Centring takes a group's own share out of its bin; this puts it back.
    kept = np.maximum(1 - pairs.rows / cells.rows[pairs.cell], 0.1)
    return max(float((centred * centred / kept).sum()) / spread, 1.0)
