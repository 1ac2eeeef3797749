"""Holm's correction for many tests at once."""

from collections.abc import Callable, Sequence

import numpy as np


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for their number, so that any false alarm among them has chance alpha."""
    order = np.argsort(p_values, kind="stable")
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(raised[at]), 1.0) for at in np.argsort(order)]


def holm_level(rejects: Sequence[Callable[[float], bool]], alpha: float) -> float:
    """Return the level at which Holm's steps end. The tests that reject at it are Holm's."""
    left = list(rejects)
    while True:
        level = alpha / max(len(left), 1)
        kept = [rejects_at for rejects_at in left if not rejects_at(level)]
        if len(kept) == len(left):
            return level
        left = kept
