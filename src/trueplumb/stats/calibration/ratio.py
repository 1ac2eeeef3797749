"""Bounds on observed over expected events, where a weighted sample makes both of them noisy."""

import math

import numpy as np

from trueplumb.stats.arrays import NO_ROWS, Amounts, Floats
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import imagined_size
from trueplumb.stats.tails import skewed_quantile


def ratio_bounds(
    rows: Forecasts, *, alpha: float, unscored: Amounts = NO_ROWS, slack: Floats | float = 0.0
) -> tuple[float, float]:
    """Return bounds that are each one-sided at alpha, by a Bayesian bootstrap of the groups.

    The `unscored` groups and an imagined one are sure and wrong. In the lower bound, each row may
    have expected `slack` more than it states.
    """
    weight, ends = rows.weighted(np.ones(rows.n)), []
    for came, level, more in ((False, alpha, slack), (True, 1 - alpha, 0.0)):
        sums = [weight * rows.outcome, weight * (rows.probability + more)]
        over, under = (own if rows.group is None else np.bincount(rows.group, own) for own in sums)
        worst = np.append(unscored, imagined_size(rows.group, weight, rows.heaviest(came)))
        over, under = np.append(over, worst * came), np.append(under, worst * (not came))
        ends.append(_quantile(over, under, level))
    return ends[0], ends[1]


def _quantile(over: Amounts, under: Amounts, level: float) -> float:
    """Return a quantile of the ratio of two sums, whose terms share an exponential weight.

    That is the ratio r at which the same quantile of the sum of `over` less r times `under` is 0
    (as in Fieller, 1954). The terms are 0 or more, and include any imagined one.
    """
    if not over.any() or not under.any():
        return math.inf if over.any() else 0.0
    usual = float(over.sum() / under.sum())
    over, under = over / over.sum(), under / under.sum()
    sums = [[float((over ** (k - j) * under**j).sum()) for j in range(k + 1)] for k in (1, 2, 3)]
    log_ratio = 0.0
    for step in 8 / 2.0 ** np.arange(30):
        mean, variance, cubes = (
            sum(math.comb(k, j) * (-math.exp(log_ratio)) ** j * s for j, s in enumerate(own))
            for k, own in enumerate(sums, 1)
        )
        log_ratio += step if skewed_quantile(level, mean, variance, 2 * cubes) > 0 else -step
    return usual * math.exp(log_ratio)
