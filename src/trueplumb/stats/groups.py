"""Rows that are not independent: only their groups are. How much that costs, and in what."""

from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Cells, Forecasts
from trueplumb.stats.tails import Moments, rate_bounds

# Groups of this typical size widen a standard error by 2.5% at most. Bounds allow even for those,
# and p-values, for which that would cost far more, do not.
ALL_BUT_ALONE = 1.05


class GroupedResiduals(NamedTuple):
    """The rows and the summed residual of each pair of a group and a cell that occurs."""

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


def share_bounds(
    marked: Bools, group: Ints | None, *, alpha: float, unscored: Ints = NO_ROWS
) -> tuple[float, float]:
    """Return bounds on the true share of marked rows, each one-sided at alpha.

    They are exact for independent rows. With groups, they are Clopper and Pearson's on as many
    independent rows as the groups are worth, one imagined worst group included. `unscored` holds
    the sizes of further groups, which are as bad as that one.
    """
    hits, unknown = int(np.count_nonzero(marked)), int(unscored.sum())
    n = marked.size + unknown
    if group is None:
        return rate_bounds(hits, n, alpha=alpha, unknown=unknown)
    totals, sizes = np.bincount(group, marked), np.bincount(group)
    totals, sizes, ends = totals[sizes > 0], np.append(sizes[sizes > 0], unscored), []
    for worst, level in ((0.0, alpha), (1.0, 1 - alpha)):
        mean, variance, _ = weighted_ratio(np.append(totals, worst * unscored), sizes, worst=worst)
        worth = min(mean * (1 - mean) / max(variance, 1e-300) - 1, n + 1)
        shape = mean * worth, (1 - mean) * worth
        ends.append(mean if mean in (0, 1) else special.betaincinv(*shape, level))
    return min(float(ends[0]), hits / n), max(float(ends[1]), (hits + unknown) / n)


def weighted_ratio(totals: np.ndarray, sizes: np.ndarray, *, worst: float) -> Moments:
    """Return the moments of a mean over rows under a flat Dirichlet weight for each group.

    One imagined group of a typical size is added, whose every row is `worst`.
    """
    typical = typical_size(sizes)
    totals, sizes = np.append(totals, worst * typical), np.append(sizes, typical)
    mean, count = float(totals.sum() / sizes.sum()), sizes.size
    scatter = (totals - mean * sizes) / sizes.mean()
    third = 2 * float((scatter**3).mean()) / ((count + 1) * (count + 2))
    return Moments(mean, float((scatter**2).mean()) / (count + 1), third)


def by_group_and_cell(forecasts: Forecasts, group: Ints, cells: Cells) -> GroupedResiduals:
    """Sum outcome less probability within each group's part of each cell."""
    width = cells.rows.size
    cell = np.repeat(np.arange(width), cells.rows)
    pairs, member = np.unique(group * width + cell, return_inverse=True)
    residual = np.bincount(member, forecasts.outcome - forecasts.probability).astype(np.float64)
    rows = np.bincount(member).astype(np.float64)
    return GroupedResiduals(pairs // width, pairs % width, rows, residual)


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
    alone = forecasts.outcome - forecasts.probability - np.repeat(gap, cells.rows)
    if (spread := float(alone @ alone)) < 1e-9:
        # With no noise to go by, take the rows of a group as copies of one another.
        return float(pairs.rows @ pairs.rows) / forecasts.n
    # Centring takes a group's own share out of its bin; this puts it back.
    kept = np.maximum(1 - pairs.rows / cells.rows[pairs.cell], 0.1)
    return max(float((centred * centred / kept).sum()) / spread, 1.0)
