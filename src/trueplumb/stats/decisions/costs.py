"""The cheapest threshold of a cascade: in hindsight, and for the rows to come."""

from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Amounts, Floats, Ints
from trueplumb.stats.decisions.risk_coverage import short_threshold

_CELLS = 1_000
# The rows overrule the smooth curve where they show, by so many standard errors, that it is wrong.
_OVERRULE = 2.5
# Otherwise they have this much say beside it, for the bends that it is too smooth to follow.
_OBSERVED = 0.2
_NEWTON_STEPS, _RIDGE = 15, 0.01


class Cheapest(NamedTuple):
    """A threshold (None to escalate every row, 0 to escalate none) and its total cost."""

    threshold: float | None
    cost: float


def cheapest_threshold(confidence: Floats, if_acted: Floats, if_escalated: Floats) -> Cheapest:
    """Return the threshold of least cost on these rows. Of equals, that which escalates most."""
    values, member = np.unique(confidence, return_inverse=True)
    extra = _running(np.bincount(member, if_acted - if_escalated)[::-1])
    acted = _least(extra)
    cost = max(float(if_escalated.sum() + extra[acted]), 0.0)
    return Cheapest(_threshold(values, acted), cost)


def steady_thresholds(
    confidence: Floats, extra: Floats, weight: Floats, fold: Ints, rival: float | None = None
) -> tuple[float | None, list[float | None]]:
    """Return the threshold of least expected cost by all the rows, and without each fold.

    `extra` is what acting on a row costs beyond escalating it. The cheapest threshold in hindsight
    follows the luck of a few rows. This one is where a smooth curve of the extra cost changes sign:
    a recalibration, logistic in the confidence's rank, with more terms for more rows. A `rival`
    threshold is taken if it costs less on the same rows.
    """
    values, member, counts = np.unique(confidence, return_inverse=True, return_counts=True)
    # The cells run from the surest rows down, and are narrow at both ends.
    above, folds = np.cumsum(counts[::-1]), int(fold.max()) + 1
    arcs = np.sin(np.linspace(0, np.pi / 2, _CELLS)) ** 2 * confidence.size
    theirs = values.size - int(np.searchsorted(values, rival or 0.0))
    ends = np.union1d(np.searchsorted(above, arcs).clip(max=values.size - 1) + 1, [0, theirs])
    cells = ends.size - 1
    cell = fold * cells + np.searchsorted(ends, values.size - member) - 1
    terms = np.ones(extra.size), weight, weight * extra, (weight * extra) ** 2
    sums = np.array([np.bincount(cell, t, folds * cells).reshape(folds, cells) for t in terms])
    whole, span = sums.sum(axis=1), (float(extra.min()), float(extra.max()))

    def chosen(own: Floats) -> float | None:
        at, cost = _steady(own, *span), _running(own[2])
        if rival is not None and cost[np.searchsorted(ends, theirs)] < cost[at]:
            return rival
        return _threshold(values, int(ends[at]))

    return chosen(whole), [chosen(whole - sums[:, left_out]) for left_out in range(folds)]


def _steady(sums: Floats, low: float, high: float) -> int:
    """Return how many cells to act on, given their rows, weights, extra costs and its squares."""
    rows, weight, extra, squares = sums
    observed, noise = _running(extra), _running(squares)
    hindsight = _least(observed)
    if not low < 0 < high:
        return hindsight
    rank = (2 * np.cumsum(rows) - rows) / rows.sum() - 1
    degree = min(max(round(0.65 * rows.sum() ** 0.2), 2), rows.size - 1)
    basis = np.polynomial.legendre.legvander(rank, degree)
    events, line = (extra - low * weight) / (high - low), np.zeros(degree + 1)
    ridge = _RIDGE * np.eye(degree + 1)
    for _ in range(_NEWTON_STEPS):
        fitted = special.expit(basis @ line)
        curvature = (basis.T * (weight * fitted * (1 - fitted))) @ basis + ridge
        step = np.linalg.solve(curvature, basis.T @ (events - weight * fitted) - ridge @ line)
        line += step / max(np.abs(step).max() / 3, 1)
    expected = _running(weight * (low + (high - low) * special.expit(basis @ line)))
    smooth = _least(expected)
    gap, variance = observed[smooth] - observed[hindsight], abs(noise[smooth] - noise[hindsight])
    # Rows with no error among them hide the variance that an even chance of one would have.
    between = abs(_running(weight)[smooth] - _running(weight)[hindsight])
    if gap**2 > _OVERRULE**2 * max(variance, -low * high * between):
        return hindsight
    return _least((1 - _OBSERVED) * expected + _OBSERVED * observed)


def _running(values: Amounts) -> Floats:
    return np.append(0.0, np.cumsum(values))


def _least(costs: Floats) -> int:
    return int(np.argmax(costs <= costs.min() + 1e-9 * np.abs(costs).max()))


def _threshold(values: Floats, acted: int) -> float | None:
    """Return the threshold that acts on so many of the highest of the different values."""
    if acted in (0, values.size):
        return 0.0 if acted else None
    return short_threshold(float(values[-acted]), float(values[-acted - 1]))
