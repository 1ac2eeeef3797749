"""Figures for ordered levels, where a near miss is less wrong than a far one."""

import math

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.scores import unrounded
from trueplumb.stats.tails import Reference, Score, against_normal, two_sided
from trueplumb.stats.weights import noisy_weight

_DRAWS = 2_000
# Beyond this many rows, sums over them are as good as normal.
_NORMAL_FROM = 1_000
_BATCH_CELLS = 2_000_000


def absolute_error(
    expected: Floats, true: Floats, rng: np.random.Generator, weight: Floats | None = None
) -> Score:
    """Return the mean distance from the true level, beside that of the same answers shuffled."""
    n, value = true.size, float(np.average(np.abs(expected - true), weights=weight))
    levels, level = np.unique(true, return_inverse=True)
    distance, share = np.abs(expected[:, None] - levels), np.bincount(level, weight) / n
    by_level = np.average(distance, axis=0, weights=weight)
    mean = float(by_level @ share)
    if n < _NORMAL_FROM and weight is None:
        drawn = np.abs(rng.permuted(np.tile(expected, (_DRAWS, 1)), axis=1) - true).mean(axis=1)
        low, high = np.quantile(drawn, [0.05, 0.95]).tolist()
        return Score(value, Reference(mean, high, two_sided(drawn, value), low))
    # The variance of a sum over a random permutation (Hoeffding's combinatorial formula).
    distance += mean - by_level - (distance @ share)[:, None]
    spread = np.bincount(level, None if weight is None else weight**2) / n
    sd = math.sqrt(float(np.average(distance**2, axis=0, weights=weight) @ spread) / (n - 1))
    return against_normal(value, mean, sd)


def steps_of(distribution: Floats) -> tuple[Floats, Bools]:
    """Return P(level at most k) for each k, and which k lie below the row's own last level."""
    below = np.minimum(np.nancumsum(distribution, axis=1), 1.0)[:, :-1]
    return below, ~np.isnan(distribution[:, 1:])


def cumulative_ece(
    distribution: Floats,
    gold: Ints,
    cuts: Floats,
    grid: float | None,
    rng: np.random.Generator,
    weight: Floats | None = None,
) -> tuple[float, Floats]:
    """Return ECE over the pooled events "level at most k", and the same for perfect models.

    The events of one row go together, so a perfect model's levels are redrawn, not its events.
    The distributions add up to 1, with their levels in order and NaN after the last. Sampling
    weights have a mean of 1.
    """
    (n, width), bins = distribution.shape, cuts.size + 1
    observed, mean, spread = np.zeros(bins), np.zeros(bins), np.zeros((bins, bins))
    redrawn, events = np.zeros((_DRAWS, bins)), 0.0
    is_normal, surprises = n >= _NORMAL_FROM or weight is not None, []
    batch = max(_BATCH_CELLS // (width * max(bins, 1 if is_normal else _DRAWS)), 1)
    for start in range(0, n, batch):
        stated = distribution[start : start + batch]
        gaps = _gaps_by_true_level(stated, cuts)
        share = np.ones((len(stated), 1)) if weight is None else weight[start : start + batch, None]
        own = gaps[np.arange(len(stated)), gold[start : start + batch]]
        observed += (share * own).sum(axis=0)
        events += float((share * ~np.isnan(stated[:, 1:])).sum())
        p = unrounded(np.nan_to_num(stated), ~np.isnan(stated), grid)
        if not is_normal:
            picked = rng.multinomial(1, p / p.sum(axis=1, keepdims=True), (_DRAWS, len(p)))
            redrawn += picked.reshape(_DRAWS, -1) @ gaps.reshape(-1, bins)
        else:
            centre = np.einsum("ij,ijb->ib", p, gaps)
            scatter = ((gaps - centre[:, None]) * np.sqrt(share * p)[:, :, None]).reshape(-1, bins)
            mean, spread = mean + (share * centre).sum(axis=0), spread + scatter.T @ scatter
            surprises += [] if weight is None else [np.linalg.norm(own - centre, axis=1)]
    if is_normal:
        spread *= 1.0 if weight is None else noisy_weight(weight, np.concatenate(surprises))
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
