"""Figures for ordered levels, where a near miss is less wrong than a far one."""

import math

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.scores import unrounded
from trueplumb.stats.tails import Reference, Score, against_normal, two_sided

_DRAWS = 2_000
# Beyond this many rows, sums over them are as good as normal.
_NORMAL_FROM = 1_000
_BATCH_CELLS = 2_000_000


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
    batch = max(_BATCH_CELLS // (width * max(bins, _DRAWS if n < _NORMAL_FROM else 1)), 1)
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
