"""The cheapest threshold of a cascade."""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats
from trueplumb.stats.decisions.risk_coverage import short_threshold


class Cheapest(NamedTuple):
    """A threshold (None to escalate every row, 0 to escalate none) and its total cost."""

    threshold: float | None
    cost: float


def cheapest_threshold(confidence: Floats, if_acted: Floats, if_escalated: Floats) -> Cheapest:
    """Return the threshold of least cost on these rows. Of equals, that which escalates most."""
    values, member = np.unique(confidence, return_inverse=True)
    extra = np.append(0.0, np.cumsum(np.bincount(member, if_acted - if_escalated)[::-1]))
    acted = int(np.argmax(extra <= extra.min() + 1e-9 * np.abs(extra).max()))
    cost = max(float(if_escalated.sum() + extra[acted]), 0.0)
    if acted in (0, values.size):
        return Cheapest(0.0 if acted else None, cost)
    return Cheapest(short_threshold(float(values[-acted]), float(values[-acted - 1])), cost)
