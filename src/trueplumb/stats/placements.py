"""AUROC as a mean over rows, so that it can be bounded and compared as any other mean."""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats


class Placements(NamedTuple):
    """Each row's term, whose weighted mean is the AUROC, and the least and most that one can be."""

    value: float
    terms: Floats
    span: tuple[float, float]


def placements(score: Floats, positive: Bools, weight: Floats | None = None) -> Placements | None:
    """Return each row's influence on the AUROC (DeLong et al. 1988); None with one outcome alone.

    A row's placement is the share of the other outcome's rows that it is rightly sorted against,
    with ties counting half.
    """
    weight = np.ones(score.size) if weight is None else weight
    level = np.unique(score, return_inverse=True)[1]
    yes, no = (np.bincount(level, weight * side) for side in (positive, ~positive))
    if not (yes.any() and no.any()):
        return None
    below, above = (no.cumsum() - no / 2) / no.sum(), 1 - (yes.cumsum() - yes / 2) / yes.sum()
    value, share = float(yes @ below / yes.sum()), float(yes.sum() / weight.sum())
    gaps = np.where(positive, (below[level] - value) / share, (above[level] - value) / (1 - share))
    rarer = min(share, 1 - share)
    return Placements(value, value + gaps, (value - value / rarer, value + (1 - value) / rarer))
