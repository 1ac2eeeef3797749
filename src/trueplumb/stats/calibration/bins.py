"""Put probabilities into bins that are closed on the right, with 0 in the first."""

import numpy as np

from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.rounding import FLOAT_NOISE
from trueplumb.stats.weights import weighted_quantiles


def equal_width_edges(bins: int) -> Floats:
    """Return the edges of equal-width bins, which are closed on the right, with 0 in the first."""
    return np.arange(bins + 1) / bins


def equal_count_edges(ordered: Floats, bins: int, weight: Floats | None = None) -> Floats:
    """Return edges at the quantiles of sorted values. A tie is never split, so some may merge."""
    if weight is None:
        inner = np.unique(ordered[-(-np.arange(1, bins) * ordered.size // bins) - 1])
    else:
        inner = np.unique(weighted_quantiles(ordered, weight, np.arange(1, bins) / bins))
    return np.concatenate([[0.0], inner[inner < ordered[-1] - FLOAT_NOISE], [1.0]])


def cuts_of(edges: Floats) -> Floats:
    """Return where bins end. A value within floating-point noise of an edge is on that edge."""
    return edges[1:-1] + FLOAT_NOISE
