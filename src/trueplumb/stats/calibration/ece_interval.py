"""Bounds on the true binned ECE of the population that the rows were drawn from.

With each bin's true sign s, ECE is the mean of the bounded variable s·(outcome - probability).
Both bounds start from Learned-Miller and Thomas's bound on such a mean (arXiv 1905.06208): a
quantile of the rows' average under flat Dirichlet weights, with one imagined worst row added. For
rows that all say 1 that is the Clopper-Pearson bound; for many rows it is the normal one. The
quantile comes from three moments, so it is approximate: a benchmark measures its coverage.
The upper bound is then tightened by what noise has added to the measured ECE: see `folding`.
"""

import math
from itertools import pairwise, starmap

import numpy as np

from trueplumb.stats import groups
from trueplumb.stats.arrays import NO_ROWS, Amounts, Floats
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.calibration.folding import Noise, tightened
from trueplumb.stats.calibration.forecasts import Cells, Forecasts
from trueplumb.stats.groups import GroupedResiduals
from trueplumb.stats.tails import Moments, skewed_quantile

# A bin with no true gap adds a right-skewed term to the lower bound's estimate. At this skewness
# the 95% point of a lone such bin is 1.96 standard errors, as that of |noise| is.
SIGN_SKEW = 1.5
# The share of alpha that the bounds aim at. The rest covers their approximations.
ALPHA_SPENT = 0.85
# Below this alpha, three moments miss more and more of the tail that a few sure mistakes make.
_FAR_TAIL = 0.005
# A bin's noise counts up to this many times what its probability states. Mistakes at a stated 1
# vary too, but never carry a gap across 0.
_MOST_NOISE = 1.5


def ece_interval(
    forecasts: Forecasts, edges: Floats, *, alpha: float, unscored: Amounts = NO_ROWS
) -> tuple[float, float]:
    """Return a lower and an upper bound on the true ECE, each one-sided at alpha.

    `unscored` holds the sizes of the groups of further rows, whose residuals are not known. In
    each bound they are as bad as the imagined row is. With sampling weights, those sizes are
    weights too, and the imagined row is as heavy as any could be.
    """
    bins = forecasts.pool(cuts_of(edges))
    ece = float(np.abs(bins.events - bins.rows * bins.probability).sum() / forecasts.n)
    group, weight = forecasts.group, forecasts.weight
    if group is None and weight is None:
        lower, upper = _over_rows(forecasts, bins, round(unscored.sum()), alpha)
    else:
        pairs, heaviest = groups.by_group_and_cell(forecasts, group, bins), forecasts.heaviest()
        imagined = None if weight is None else groups.imagined_size(group, weight, heaviest)
        lower, upper = _over_groups(pairs, bins, unscored, alpha, imagined, alone=group is None)
    return min(max(lower, 0.0), ece), max(min(upper, 1.0), ece)


def upper_level(alpha: float) -> float:
    """Return the error rate that the upper bound aims at."""
    return ALPHA_SPENT * alpha * math.cbrt(min(alpha / _FAR_TAIL, 1))


def soft_signs(residual: Floats, first: Floats | float, second: Floats | float) -> Floats:
    """Learn each residual's sign from the others in its bin, whose powers sum as given.

    A row's own noise cannot choose its sign, so the mean of sign times residual is at most the
    true ECE. The sign is softened to a quarter sine wave of the others' z-score: as
    sin² + cos² = 1, Stein's identity then leaves the error with the variance that it would have
    under known signs.
    """
    others = first - residual
    others /= np.sqrt(np.maximum(second - residual * residual, 0) + 1)
    np.clip(others, -np.pi / 2, np.pi / 2, out=others)
    # Single precision is ten times faster here, and any sign from -1 to 1 is valid.
    return np.sin(others, dtype=np.float32).astype(np.float64)


def _sums(residual: Floats) -> tuple[float, float, float, float]:
    """Sum one bin's residuals, their squares, their cubes, and them under their soft signs."""
    square = residual * residual
    first, second = float(residual.sum()), float(square.sum())
    beyond_doubt = abs(first) - 1 >= np.pi / 2 * (second + 1) ** 0.5
    signed = abs(first) if beyond_doubt else (soft_signs(residual, first, second) * residual).sum()
    return first, second, float((square * residual).sum()), float(signed)


def _over_groups(
    pairs: GroupedResiduals,
    bins: Cells,
    unscored: Amounts,
    alpha: float,
    imagined: float | None,
    *,
    alone: bool,
) -> tuple[float, float]:
    """Take both bounds with a Dirichlet weight for each group, and one imagined worst group.

    Weighted rows that are independent are groups of one, each `alone` in its bin.
    """
    square = pairs.residual**2
    first, second, third = (
        np.bincount(pairs.cell, power).astype(np.float64)
        for power in (pairs.residual, square, square * pairs.residual)
    )
    sizes = np.append(np.bincount(pairs.group, pairs.rows), unscored)

    def weighted_mean(signs: Floats, worst: float) -> Moments:
        totals = np.bincount(pairs.group, signs[pairs.cell] * pairs.residual)
        every = np.append(totals, worst * unscored)
        return groups.weighted_ratio(every, sizes, worst=worst, imagined=imagined)

    bottom = weighted_mean(_signs(first), -1)
    # The bins of a group may all err together, so they count as one bin.
    skew = float((second**1.5).sum() / sizes.sum() ** 3) if alone else bottom.variance**1.5
    bottom = bottom._replace(third=bottom.third - SIGN_SKEW * skew)
    margin = np.abs(first).sum() / sizes.sum() - skewed_quantile(alpha * ALPHA_SPENT, *bottom)
    signs = soft_signs(pairs.residual, first[pairs.cell], second[pairs.cell])
    lower = float(signs @ pairs.residual / sizes.sum() - margin)
    # A heavy row can give a bin a skew that outweighs its gap, and the true sign is unknown.
    tilts = [0 * third] if imagined is None else [0 * third, third / (second.sum() + 1)]
    tops = (weighted_mean(_signs(first + tilt), 1) for tilt in tilts)
    upper = max(skewed_quantile(1 - upper_level(alpha), *top) for top in tops)
    total = float(sizes.sum())
    measured = float(np.abs(first).sum() + unscored.sum()) / total
    row = (imagined or groups.typical_size(sizes)) / total
    noise, widening = _noise_of_groups(pairs, bins, first, total, row)
    upper = min(upper, tightened(measured, widening * (upper - measured), noise, alpha))
    return lower, max(upper, _with_missed(measured, row, int(np.count_nonzero(sizes)), alpha))


def _noise_of_groups(
    pairs: GroupedResiduals, bins: Cells, first: Floats, total: float, row: float
) -> tuple[Noise, float]:
    """Return the noise if all the bins of a group err together, and how much wider that is.

    Where noise folds a gap, the observed sign is not the true one, and may hide that they do.
    """
    centred = (pairs.residual - pairs.rows * (first / bins.rows)[pairs.cell]) / total
    scatter, squares = (np.bincount(pairs.cell, own * own) for own in (centred, pairs.rows))
    most, observed = (
        float((np.bincount(pairs.group, own) ** 2).sum()) + row * row
        for own in (np.abs(centred), _signs(first)[pairs.cell] * centred)
    )
    errors = _standard_errors(bins, scatter * total**2, squares) / total
    shared = most - row * row - float(scatter.sum())
    return Noise(float(errors.sum()), float(errors @ errors) + shared, row), (
        most / observed
    ) ** 0.5


def _standard_errors(bins: Cells, scatter: Amounts, squares: Amounts) -> Floats:
    """Return those of the bins' sums, from the squares of their centred residuals and weights.

    They are as the outcomes show: a bin in which all came true has no noise, whatever it stated.
    """
    kept = 1 - squares / bins.rows**2
    seen = np.where(kept > 1e-9, np.maximum(scatter, 0), 0) / np.maximum(kept, 1e-9)
    stated = squares * bins.probability * (1 - bins.probability)
    errors: Floats = np.sqrt(np.minimum(seen, _MOST_NOISE * stated))
    return errors


def _with_missed(measured: float, row: float, draws: int, alpha: float) -> float:
    """Return the least upper bound that leaves room for sure mistakes which every draw missed."""
    chance = -math.expm1(math.log(upper_level(alpha)) / draws)
    share = chance * row / (chance * row + (1 - chance) / draws)
    return measured + share * (1 - measured)


def _over_rows(
    forecasts: Forecasts, bins: Cells, unknown: int, alpha: float
) -> tuple[float, float]:
    """Take both bounds with a Dirichlet weight for each row, and one imagined worst row."""
    parts = starmap(slice, pairwise([0, *np.cumsum(bins.count).tolist()]))
    sums = np.array([_sums(forecasts.outcome[p] - forecasts.probability[p]) for p in parts])
    (first, second, third, signed), n = sums.T, forecasts.n + unknown

    def weighted_mean(signs: Floats, worst: float) -> Moments:
        mean = float(signs @ first + (unknown + 1) * worst) / (n + 1)
        square = float(second.sum() + (unknown + 1)) / (n + 1)
        cube = float(signs @ third + (unknown + 1) * worst) / (n + 1)
        central = cube - 3 * mean * square + 2 * mean**3
        return Moments(mean, (square - mean**2) / (n + 2), 2 * central / ((n + 2) * (n + 3)))

    bottom = weighted_mean(_signs(first), -1.0)
    bottom = bottom._replace(third=bottom.third - SIGN_SKEW * float((second**1.5).sum()) / n**3)
    margin = float(np.abs(first).sum() / n) - skewed_quantile(alpha * ALPHA_SPENT, *bottom)
    # The true signs are unknown, so the upper bound takes those that make it largest: the observed
    # ones, except in a bin whose small gap is outweighed by its skew.
    skew_weight = n / (second.sum() + 1)
    choices = (_signs(first + share * skew_weight * third) for share in (0, 0.3, 1))
    level = 1 - upper_level(alpha)
    upper = max(skewed_quantile(level, *weighted_mean(signs, 1.0)) for signs in choices)
    errors = _standard_errors(bins, second - first * first / bins.count, bins.count) / n
    noise = Noise(float(errors.sum()), float(errors @ errors), 1 / n)
    measured = (float(np.abs(first).sum()) + unknown) / n
    upper = tightened(measured, upper - measured, noise, alpha)
    return float(signed.sum()) / n - margin, max(upper, _with_missed(measured, 1 / n, n, alpha))


def _signs(values: Floats) -> Floats:
    return np.where(values < 0, -1.0, 1.0)
