"""Sampling weights: what they are worth, and how heavy a row that was not drawn could be.

A weight is in proportion to one over the row's chance of being drawn. That chance may depend on
the row's score, on its outcome, or on anything else.
"""

import numpy as np

from trueplumb.stats.arrays import Bools, Floats

# Weights this close differ only by floating-point noise.
_SAME = 1e-9
# To tell a design by outcome from one by score, the outcomes must alternate so often along the
# scores, and an outcome must have so many rows.
_FEWEST_CHANGES, _FEWEST_ROWS = 6, 20
# Weights that follow the score cross their range at most so often, and have no lone spike.
_MOST_CROSSINGS, _SPIKE = 3, 0.1


def are_equal(*weights: Floats | float) -> bool:
    """Say whether all these weights are the same."""
    every = np.hstack(weights)
    return not every.size or bool(np.ptp(every) <= _SAME * every.max())


def effective_rows(weight: Floats) -> float:
    """Return the number of equal rows whose mean varies as much as these rows' (Kish, 1965)."""
    return float(weight.sum() ** 2 / (weight @ weight))


def noisy_weight(weight: Floats, noise: np.ndarray) -> float:
    """Return the typical weight of the rows that carry the noise of a mean.

    For weights with a mean of 1, that is how many times more the mean varies than in an even
    sample of the same population, whatever the weights depend on.
    """
    spread = weight * noise * noise
    return float(np.average(weight, weights=spread if spread.any() else weight))


def weighted_quantiles(ordered: Floats, weight: Floats, shares: Floats) -> Floats:
    """Return the least of the sorted values at which each share of the weight is reached."""
    running = np.cumsum(weight)
    return np.asarray(ordered[np.searchsorted(running, shares * running[-1] * (1 - _SAME))])


def ceilings(score: Floats, outcome: Bools, weight: Floats, most: float = 0.0) -> Floats:
    """Return the most that a row like each could weigh with a false and a true outcome: (2, n).

    That is the heaviest weight of all, and at least `most`, unless the rows show their design:
    an outcome has one weight which no other row has, or the weights follow the score.
    """
    result = np.full((2, weight.size), max(weight.max(), most))
    order = np.lexsort((weight, outcome, score))
    if np.count_nonzero(np.diff(outcome[order])) < _FEWEST_CHANGES:
        return result
    log = np.log(weight[order])
    steps = np.diff(log)
    spike = np.minimum(steps[:-1], -steps[1:]).max()
    if spike < _SPIKE and np.abs(steps).sum() < _MOST_CROSSINGS * np.ptp(log):
        result[:] = weight
    for side in (False, True):
        own, others = weight[outcome == side], weight[outcome != side]
        if own.size >= _FEWEST_ROWS and are_equal(own) and (abs(others / own[0] - 1) > _SAME).all():
            result[int(side)] = own.max()
    return result
