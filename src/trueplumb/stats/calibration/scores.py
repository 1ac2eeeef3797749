"""Brier score and log loss, with what a perfect model scores on the same rows.

Each is a mean of independent terms, so its floor comes from three moments and needs no draws.
Sampling weights have a mean of 1.
"""

from collections.abc import Callable

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.tails import Reference, Score, skewed_quantile
from trueplumb.stats.weights import noisy_weight

# What a probability of 0 counts as when there is no grid, whatever the float type.
SMALLEST = 1e-15
# These fit the processor's cache.
_BATCH_ROWS, _BATCH_CELLS = 16_384, 65_536


def least_probability(grid: float | None) -> float:
    """Return what a stated 0 counts as in the log loss: the most that it can stand for."""
    return SMALLEST if grid is None else grid / 2


def binary_brier(forecasts: Forecasts) -> Score:
    """Return the mean squared gap between probability and outcome, from 0 to 1."""
    return _binary(forecasts, lambda p: (1 - p) ** 2)


def binary_log_loss(forecasts: Forecasts, grid: float | None) -> Score:
    """Return the mean negative log probability of the outcome, in nats."""
    return _binary(forecasts, lambda p: log_loss(p, grid))


def multiclass_brier(
    distribution: Floats, gold: Ints, grid: float | None, weight: Floats | None = None
) -> Score:
    """Return the squared distance from the one-hot truth, from 0 to 2. NaN pads short rows."""
    return _multiclass(
        distribution,
        gold,
        grid,
        weight,
        lambda p, _: np.einsum("ij,ij->i", p, p)[:, None] + 1 - 2 * p,
    )


def multiclass_log_loss(
    distribution: Floats, gold: Ints, grid: float | None, weight: Floats | None = None
) -> Score:
    """Return the mean negative log probability of the true class. NaN pads short rows."""
    return _multiclass(distribution, gold, grid, weight, lambda p, _: log_loss(p, grid))


def ranked_probability_score(
    distribution: Floats, gold: Ints, grid: float | None, weight: Floats | None = None
) -> Score:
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

    return _multiclass(distribution, gold, grid, weight, loss_of)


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
    sums, weight, surprises = np.zeros(4), forecasts.weight, []
    for part in (slice(at, at + _BATCH_ROWS) for at in range(0, forecasts.n, _BATCH_ROWS)):
        p = forecasts.probability[part]
        rate = np.where(p > 0.5, forecasts.low[part], forecasts.high[part])
        otherwise = loss_of(1 - p)
        step = loss_of(p) - otherwise
        gain = rate * step
        variance = gain * (step - gain)
        loss, mean = otherwise + step * forecasts.outcome[part], otherwise + gain
        terms = loss, mean, variance, variance * (step - 2 * gain)
        sums += [term.sum() if weight is None else term @ weight[part] for term in terms]
        surprises += [] if weight is None else [loss - mean]
    return _score(sums, forecasts.n, weight, surprises)


def _multiclass(
    distribution: Floats,
    gold: Ints,
    grid: float | None,
    weight: Floats | None,
    loss_of: Callable[[Floats, Bools], Floats],
) -> Score:
    n, width = distribution.shape
    batch = max(1, _BATCH_CELLS // width)
    sums, surprises = np.zeros(4), []
    for part in (slice(at, at + batch) for at in range(0, n, batch)):
        stated = distribution[part]
        offered = ~np.isnan(stated)
        p = np.where(offered, stated, 0.0)
        p /= np.einsum("ij->i", p)[:, None]
        loss = loss_of(p, offered)
        own = loss[np.arange(len(p)), gold[part]]
        p = unrounded(p, offered, grid)
        mean = np.einsum("ij,ij->i", p, loss)
        loss -= mean[:, None]
        spread = p * loss * loss
        terms = own, mean, spread, spread * loss
        sums += [(term if weight is None else weight[part] @ term).sum() for term in terms]
        surprises += [] if weight is None else [own - mean]
    return _score(sums, n, weight, surprises)


def _score(sums: Floats, n: int, weight: Floats | None, surprises: list[Floats]) -> Score:
    """Take the summed loss, and the summed moments of a perfect model's.

    Weights may depend on the outcome, so what they cost is judged by the rows' own `surprises`.
    """
    inflation = 1.0 if weight is None else noisy_weight(weight, np.concatenate(surprises))
    moments = [float(own) * inflation**k / n ** (k + 1) for k, own in enumerate(sums[1:])]
    p95 = max(skewed_quantile(0.95, *moments), 0)
    return Score(float(sums[0]) / n + 0.0, Reference(moments[0], p95))
