"""Scores of probabilities and of ordered levels, with what a perfect model gets on the same rows.

A proper score is a mean of independent terms, so its floor comes from three moments, with no draws.
"""

import math
from collections.abc import Callable

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.tails import Reference, Score, against_normal, skewed_quantile, two_sided

# What a probability of 0 counts as when there is no grid, whatever the float type.
SMALLEST = 1e-15
# These fit the processor's cache.
_BATCH_ROWS, _BATCH_CELLS = 16_384, 65_536
_DRAWS = 2_000
# Beyond this many rows, sums over them are as good as normal.
_NORMAL_FROM = 1_000
_LEVEL_BATCH_CELLS = 2_000_000


def least_probability(grid: float | None) -> float:
    """Return what a stated 0 counts as in the log loss: the most that it can stand for."""
    return SMALLEST if grid is None else grid / 2


def binary_brier(forecasts: Forecasts) -> Score:
    """Return the mean squared gap between probability and outcome, from 0 to 1."""
    return _binary(forecasts, lambda p: (1 - p) ** 2)


def binary_log_loss(forecasts: Forecasts, grid: float | None) -> Score:
    """Return the mean negative log probability of the outcome, in nats."""
    return _binary(forecasts, lambda p: log_loss(p, grid))


def multiclass_brier(distribution: Floats, gold: Ints, grid: float | None) -> Score:
    """Return the squared distance from the one-hot truth, from 0 to 2. NaN pads short rows."""
    return _multiclass(
        distribution, gold, grid, lambda p, _: np.einsum("ij,ij->i", p, p)[:, None] + 1 - 2 * p
    )


def multiclass_log_loss(distribution: Floats, gold: Ints, grid: float | None) -> Score:
    """Return the mean negative log probability of the true class. NaN pads short rows."""
    return _multiclass(distribution, gold, grid, lambda p, _: log_loss(p, grid))


def ranked_probability_score(distribution: Floats, gold: Ints, grid: float | None) -> Score:
    """Return the mean squared gap of "level at most k", from 0 to 1. The columns are in order."""

    def loss_of(p: Floats, offered: Bools) -> Floats:
        below = np.cumsum(p, axis=1)
        steps = offered.sum(axis=1, keepdims=True) - 1
        counts = np.arange(p.shape[1]) < steps
        # Where the truth is level j, the steps under j should have been 0, and the others 1.
        change = counts * (2 * below - 1)
        least = (counts * (1 - below) ** 2).sum(axis=1, keepdims=True)
        loss: Floats = (least + np.cumsum(change, axis=1) - change) / steps
        return loss

    return _multiclass(distribution, gold, grid, loss_of)


def unrounded(p: Floats, offered: Bools, grid: float | None) -> Floats:
    """Return the least sure distributions that rounding allows: the top may have been raised."""
    if grid is None:
        return p
    row, top = np.arange(len(p)), p.argmax(axis=1)
    moved = np.minimum(grid / 2, p[row, top])
    spread: Floats = p + offered * (moved / np.maximum(offered.sum(axis=1) - 1, 1))[:, None]
    spread[row, top] = p[row, top] - moved
    return spread


def log_loss(probability: Floats, grid: float | None) -> Floats:
    """Return the surprise, in nats, at outcomes that were given these probabilities."""
    if probability.min(initial=1.0) < SMALLEST:
        probability = np.where(probability < SMALLEST, least_probability(grid), probability)
    return -np.log(probability)


def _binary(forecasts: Forecasts, loss_of: Callable[[Floats], Floats]) -> Score:
    """Score by `loss_of` the probability that was given to what happened."""
    total, moments = 0.0, np.zeros(3)
    for part in (slice(at, at + _BATCH_ROWS) for at in range(0, forecasts.n, _BATCH_ROWS)):
        p = forecasts.probability[part]
        rate = np.where(p > 0.5, forecasts.low[part], forecasts.high[part])
        otherwise = loss_of(1 - p)
        step = loss_of(p) - otherwise
        total += float((otherwise + step * forecasts.outcome[part]).sum())
        gain = rate * step
        variance = gain * (step - gain)
        moments += [(otherwise + gain).sum(), variance.sum(), (variance * (step - 2 * gain)).sum()]
    return _score(total, moments, forecasts.n)


def _multiclass(
    distribution: Floats, gold: Ints, grid: float | None, loss_of: Callable[[Floats, Bools], Floats]
) -> Score:
    n, width = distribution.shape
    batch = max(1, _BATCH_CELLS // width)
    total, moments = 0.0, np.zeros(3)
    for start in range(0, n, batch):
        stated = distribution[start : start + batch]
        offered = ~np.isnan(stated)
        p = np.where(offered, stated, 0.0)
        p /= np.einsum("ij->i", p)[:, None]
        loss = loss_of(p, offered)
        total += float(loss[np.arange(len(p)), gold[start : start + batch]].sum())
        p = unrounded(p, offered, grid)
        mean = np.einsum("ij,ij->i", p, loss)
        loss -= mean[:, None]
        spread = p * loss * loss
        moments += [mean.sum(), spread.sum(), (spread * loss).sum()]
    return _score(total, moments, n)


def _score(total: float, sums: Floats, n: int) -> Score:
    moments = [float(own) / n ** (k + 1) for k, own in enumerate(sums)]
    return Score(total / n + 0.0, Reference(moments[0], max(skewed_quantile(0.95, *moments), 0)))


def absolute_error(expected: Floats, true: Floats, rng: np.random.Generator) -> Score:
    """Return the mean distance from the true level, beside that of the same answers shuffled."""
    n, value = true.size, float(np.abs(expected - true).mean())
    levels, rows = np.unique(true, return_counts=True)
    distance, share = np.abs(expected[:, None] - levels), rows / n
    mean = float(distance.mean(axis=0) @ share)
    if n < _NORMAL_FROM:
        drawn = np.abs(rng.permuted(np.tile(expected, (_DRAWS, 1)), axis=1) - true).mean(axis=1)
        low, high = np.quantile(drawn, [0.05, 0.95]).tolist()
        return Score(value, Reference(mean, high, two_sided(drawn, value), low))
    # The variance of a sum over a random permutation (Hoeffding's combinatorial formula).
    distance += mean - distance.mean(axis=0) - (distance @ share)[:, None]
    sd = math.sqrt(float((distance**2).mean(axis=0) @ share) / (n - 1))
    return against_normal(value, mean, sd)


def steps_of(distribution: Floats) -> tuple[Floats, Bools]:
    """Return P(level at most k) for each k, and which k lie below the row's own last level."""
    below = np.minimum(np.nancumsum(distribution, axis=1), 1.0)[:, :-1]
    return below, ~np.isnan(distribution[:, 1:])


def cumulative_ece(
    distribution: Floats, gold: Ints, cuts: Floats, grid: float | None, rng: np.random.Generator
) -> tuple[float, Floats]:
    """Return ECE over the pooled events "level at most k", and the same for perfect models.

    The events of one row go together, so a perfect model's levels are redrawn, not its events.
    The distributions add up to 1, with their levels in order and NaN after the last.
    """
    (n, width), bins = distribution.shape, cuts.size + 1
    observed, mean, spread = np.zeros(bins), np.zeros(bins), np.zeros((bins, bins))
    redrawn, events = np.zeros((_DRAWS, bins)), 0
    batch = max(_LEVEL_BATCH_CELLS // (width * max(bins, _DRAWS if n < _NORMAL_FROM else 1)), 1)
    for start in range(0, n, batch):
        stated = distribution[start : start + batch]
        gaps = _gaps_by_true_level(stated, cuts)
        observed += gaps[np.arange(len(stated)), gold[start : start + batch]].sum(axis=0)
        events += int(np.count_nonzero(~np.isnan(stated[:, 1:])))
        p = unrounded(np.nan_to_num(stated), ~np.isnan(stated), grid)
        if n < _NORMAL_FROM:
            picked = rng.multinomial(1, p / p.sum(axis=1, keepdims=True), (_DRAWS, len(p)))
            redrawn += picked.reshape(_DRAWS, -1) @ gaps.reshape(-1, bins)
        else:
            centre = np.einsum("ij,ijb->ib", p, gaps)
            scatter = ((gaps - centre[:, None]) * np.sqrt(p)[:, :, None]).reshape(-1, bins)
            mean, spread = mean + centre.sum(axis=0), spread + scatter.T @ scatter
    if n >= _NORMAL_FROM:
        redrawn = rng.multivariate_normal(mean, spread, _DRAWS, "ignore", method="eigh")
    return float(np.abs(observed).sum() / events), np.abs(redrawn).sum(axis=1) / events


def _gaps_by_true_level(distribution: Floats, cuts: Floats) -> Floats:
    """Return what each row adds to each bin's gap, were each level true: (rows, levels, bins)."""
    below, counts = steps_of(distribution)
    inside = np.searchsorted(cuts, below)[:, :, None] == np.arange(cuts.size + 1)
    inside &= counts[..., None]
    came = np.pad(np.cumsum(inside[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1), (0, 0)))
    gaps: Floats = came - np.einsum("ik,ikb->ib", below, inside)[:, None]
    return gaps
