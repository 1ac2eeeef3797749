"""Find the grid that probabilities were rounded to, and what a rounded value may stand for."""

import numpy as np

from trueplumb.stats.arrays import Bools, Floats

# Single precision puts 0.3 at 0.30000001, and 1 - 0.7 is off by up to 6e-8.
FLOAT_NOISE = 1e-7
# Two-decimal values land on a coarse grid by luck, so one needs this many distinct values.
_COARSE_STEPS = {0.1: 3, 0.05: 4}
_FINE_STEPS = (0.01, 0.001, 0.0001)
# A few rows that were renormalised or edited must not hide the grid of the others.
_SHARE_ON_GRID = 0.9
_SAMPLE = 20_000
# Half precision and two-decimal output miss a total of 1 by up to this much.
_TOTAL_NOISE = 0.0101
# A total this near 1 is floating-point noise, and dividing by it would only break ties.
EXACT_TOTAL = 1e-5


def find_grid(values: Floats) -> float | None:
    """Return the step that the values were rounded to, or None if they look unrounded.

    Values that are all 0 or 1 are taken as two-decimal output, the commonest kind.
    """
    flat = values.ravel()
    if flat.size > _SAMPLE:
        # Of many classes, most probabilities may be 0, so the sample grows with their number.
        size = min(_SAMPLE * (values.size // len(values)), 10 * _SAMPLE)
        flat = flat[np.random.default_rng(0).integers(flat.size, size=size)]
    inner = flat[(flat > 1e-12) & (flat < 1 - 1e-12)]
    if inner.size == 0:
        return 0.01
    for step, distinct in _COARSE_STEPS.items():
        if _on_grid(inner, step).all() and np.unique(np.rint(inner / step)).size >= distinct:
            return step
    # A saturated softmax is within noise of 0 or 1 without having been rounded.
    clear = (inner > FLOAT_NOISE) & (inner < 1 - FLOAT_NOISE)
    for step in _FINE_STEPS:
        if (_on_grid(inner, step) & clear).mean() >= _SHARE_ON_GRID:
            return step
    return None


def snap(values: Floats, grid: float | None) -> Floats:
    """Remove floating-point noise from values on the grid, so every float type gives one result."""
    if grid is None:
        return values
    steps = round(1 / grid)
    snapped = np.rint(values * steps) / steps
    moved = np.flatnonzero(snapped != values)
    off_grid = moved[np.abs(snapped.take(moved) - values.take(moved)) > FLOAT_NOISE]
    snapped.put(off_grid, values.take(off_grid))
    return snapped if moved.size else values


def sums_to_one(distribution: Floats, grid: float | None) -> Bools:
    """Say which rows miss a total of 1 by no more than rounding explains. NaN pads short rows."""
    total = np.nansum(distribution, axis=1)
    fits: Bools = np.abs(total - 1) <= _TOTAL_NOISE
    if grid is not None:
        half = grid / 2 - 1e-9
        # A stated 0 can only have been rounded down.
        most = 1 + half * np.count_nonzero(distribution > 0, axis=1)
        least = np.maximum(1 - half * np.count_nonzero(distribution >= 0, axis=1), 0.5)
        fits |= (least <= total) & (total <= most)
    return fits


def _on_grid(values: Floats, step: float) -> Bools:
    return np.abs(values - np.rint(values / step) * step) <= FLOAT_NOISE
