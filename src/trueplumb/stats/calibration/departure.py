"""A test of "these probabilities are perfectly calibrated".

The statistic is a weighted average of likelihood ratios against the ways in which models go
wrong, each scaled to the distance at which these rows could just detect it. Its null distribution
is simulated. A rounded probability is held to whichever end of its interval suits each ratio
least, and the simulation does the same, so the test keeps its level wherever the truth lies.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Cells, Forecasts
from trueplumb.stats.groups import ALL_BUT_ALONE, typical_size
from trueplumb.stats.tails import MANY_ROWS, TIE, rate_bounds

_DISTANCE = 2.7  # standard errors between a perfect model and each fault
_REGIONS = 10
_REGION_DISTANCE = 1.2
_REGIONS_WEIGHT = 0.06
_DRAWS_IN_TAIL = 1_000  # simulated statistics beyond the critical value, in a close case
_MOST_DRAWS = 100_000
# Among many tests, each at a small alpha, a bound this far above alpha is not worth refining.
_FINE_ALPHA = 0.002
_MARKOV_SLACK = 100
_STAKES = np.geomspace(3, 0.15, 6)
_SMALL_BET = 0.1
_FIRST_BATCH = 500
_LARGEST_BATCH = 8_000
_EDGE = 1e-12

# From the fewest and the most events of each cell, in each draw, to log likelihood ratios.
_LogRatio = Callable[[Floats, Floats], Floats]


def departure_p_value(forecasts: Forecasts, *, alpha: float, rng: np.random.Generator) -> float:
    """Return the p-value. `alpha` only sets how finely it is simulated.

    The result is the 99.9% upper bound of the simulated tail, so the level holds for a fixed seed
    and not just on average over seeds.
    """
    if forecasts.ceilings is not None:
        return _betting_by_weight(forecasts, forecasts.ceilings)
    if forecasts.group is not None and typical_size(np.bincount(forecasts.group)) > ALL_BUT_ALONE:
        return _betting_on_groups(forecasts, forecasts.group)
    cells, p, outcome = forecasts.cells, forecasts.probability, forecasts.outcome
    log_ratio, readings = _mixture(cells), [cells.events]

    # A stated 0 or 1 is a rounded number, so a single miss there never decides the test.
    at_zero = np.count_nonzero(outcome[: np.searchsorted(p, 0.0, "right")])
    at_one = np.count_nonzero(~outcome[np.searchsorted(p, 1.0) :])
    if at_zero + at_one == 1:
        readings.append(pardoned := cells.events.copy())
        pardoned[-1 if at_one else 0] += 1 if at_one else -1
    observed = min(float(log_ratio(events[:, None], events[:, None])[0]) for events in readings)

    # A likelihood ratio has mean 1 at most, so Markov's inequality bounds tails too far to draw.
    markov = math.exp(-max(observed, 0.0))
    in_tail = _DRAWS_IN_TAIL if forecasts.n <= MANY_ROWS else _DRAWS_IN_TAIL / 10
    most = min(math.ceil(in_tail / alpha), _MOST_DRAWS)
    if markov < alpha / 200 or (alpha < _FINE_ALPHA and markov > _MARKOV_SLACK * alpha):
        return max(markov, 1e-300)
    draws = as_large = 0
    while draws < most:
        batch = min(max(draws, _FIRST_BATCH), _LARGEST_BATCH, most - draws)
        drawn = log_ratio(*cells.draw_both_ends(batch, rng))
        draws, as_large = draws + batch, as_large + int(np.count_nonzero(drawn >= observed - TIE))
        # Clear of alpha, more draws would only refine a p-value that has already decided.
        low, high = rate_bounds(as_large, draws, alpha=1e-4)
        if low > alpha or (high < alpha and draws >= most / 5):
            break
    return min(markov, rate_bounds(as_large, draws, alpha=0.001)[1])


def _betting_on_groups(forecasts: Forecasts, group: Ints) -> float:
    """Bet on each fault, group by group. However a group's rows depend, each bet is fair.

    The winnings of a perfect model then have mean 1 at most, and Markov's inequality gives the
    p-value. It is exact, and needs more rows than the test of independent ones.
    """
    cells, log_winnings, weights = forecasts.cells, [], []
    noise = cells.probability * (1 - cells.probability)
    for weight, additive, shape in _faults(cells):
        lean = np.repeat(shape / (noise + 0.01) if additive else shape, cells.rows)
        null = np.where(lean > 0, forecasts.high, forecasts.low)
        gain = np.bincount(group, lean * (forecasts.outcome - null))
        most_lost = np.bincount(group, np.where(lean > 0, lean * null, lean * (null - 1)))
        # A group's one miss at a stated 0 or 1 must not win without limit.
        sd = math.sqrt(float((lean**2 * null * (1 - null)).sum() + (lean**2).max())) + _EDGE
        stakes = np.minimum(_STAKES[:, None] / sd, 0.9 / np.maximum(most_lost, _EDGE))
        log_winnings.append(special.logsumexp(np.log1p(stakes * gain).sum(axis=1)))
        weights.append(weight)
    return _markov(log_winnings, weights)


def _betting_by_weight(forecasts: Forecasts, ceilings: Floats) -> float:
    """Bet on each row's weighted residual, whose mean is 0 however the rows were drawn.

    A stake must not depend on the row's outcome, so it allows for the weight of either. Which
    rows of a group were drawn may depend on their outcomes, so all groups get the same stake.
    """
    cells, group, p = forecasts.cells, forecasts.group, forecasts.probability
    noise, log_winnings, weights = cells.probability * (1 - cells.probability), [], []
    # The rows that could weigh most say least about their own range of probabilities.
    care = 1 / (p * ceilings[0] + (1 - p) * ceilings[1])
    spread = forecasts.weighted(np.repeat(cells.inflation * noise, cells.count))
    for weight, additive, shape in _faults(cells):
        lean = np.repeat(shape / (noise + 0.01) if additive else shape, cells.count) * care
        null = np.where(lean > 0, forecasts.high, forecasts.low)
        gain = forecasts.weighted(lean * (forecasts.outcome - null))
        most_lost = lean * np.where(lean > 0, null * ceilings[0], (null - 1) * ceilings[1])
        most_won = float(np.abs(lean * np.where(lean > 0, ceilings[1], ceilings[0])).max())
        sd = math.sqrt(float(lean**2 @ spread) + most_won**2) + _EDGE
        if group is not None:
            gain = np.bincount(group, gain).astype(np.float64)
            most_lost = np.bincount(group, most_lost).max(keepdims=True)
        log_winnings.append(special.logsumexp(_log_wealth(gain, most_lost, _STAKES / sd)))
        weights.append(weight)
    return _markov(log_winnings, weights)


def _log_wealth(gain: Floats, most_lost: Floats, stakes: Floats) -> Floats:
    """Return the log winnings at each stake. Where every bet is small, a lower bound is quicker."""
    if stakes.max() * most_lost.max() < _SMALL_BET:
        return np.asarray(stakes * gain.sum() - stakes**2 * (gain @ gain) / (2 * (1 - _SMALL_BET)))
    allowed = 0.9 / np.maximum(most_lost, _EDGE)
    return np.array([np.log1p(np.minimum(stake, allowed) * gain).sum() for stake in stakes])


def _markov(log_winnings: Sequence[float | Floats], weights: list[float]) -> float:
    mean = special.logsumexp(log_winnings, b=np.array(weights) / sum(weights) / _STAKES.size)
    return max(math.exp(-max(float(mean), 0.0)), 1e-300)


def _ratios(cells: Cells, shapes: Floats, additive: Bools, distance: float) -> _LogRatio:
    """Scale each shape, a change to the logit or to the probability, to the given distance."""
    null = np.clip(np.where(shapes > 0, cells.high, cells.low), _EDGE, 1 - _EDGE)
    null_logit, null_angle = special.logit(null), np.arcsin(np.sqrt(null))

    # Bisect on the Hellinger distance, which stays finite for probabilities near 0 and 1.
    log_size = np.full((len(shapes), 1), -5.0)
    for step in 4 / 2.0 ** np.arange(11):
        change = np.exp(log_size) * shapes
        moved = np.where(additive[:, None], null + change, special.expit(null_logit + change))
        moved = np.clip(moved, _EDGE, 1 - _EDGE)
        squared = 4 * (np.arcsin(np.sqrt(moved)) - null_angle) ** 2 @ cells.rows
        log_size += np.where(squared < distance**2, step, -step)[:, None]
    slope = special.logit(moved) - null_logit
    rising, falling = np.maximum(slope, 0), np.minimum(slope, 0)
    constant = ((np.log1p(-moved) - np.log1p(-null)) @ cells.rows)[:, None]

    def log_ratios(fewest: Floats, most: Floats) -> Floats:
        linear = slope @ most if fewest is most else rising @ most + falling @ fewest
        return np.asarray(linear + constant)

    return log_ratios


def _mixture(cells: Cells) -> _LogRatio:
    weights, additive, shapes = map(np.array, zip(*_faults(cells), strict=True))
    faults = _ratios(cells, shapes, additive, _DISTANCE)
    log_weights = np.log(weights / weights.sum() * (1 - _REGIONS_WEIGHT))[:, None]
    # To miss no shape, each tenth of the scale may also be off on its own, up or down.
    region = np.minimum((cells.probability * _REGIONS).astype(int), _REGIONS - 1)
    inside = (region == np.unique(region)[:, None]).astype(np.float64)
    both = np.vstack([inside, -inside])
    regions = _ratios(cells, both, np.zeros(len(both), bool), _REGION_DISTANCE)

    def log_ratio(fewest: Floats, most: Floats) -> Floats:
        up, down = np.split(regions(fewest, most), 2)
        either = np.log(((1 + np.exp(-np.abs(up - down))) / 2).prod(axis=0))
        patchy = np.maximum(up, down).sum(axis=0) + either + math.log(_REGIONS_WEIGHT)
        terms = np.vstack([faults(fewest, most) + log_weights, patchy])
        largest = terms.max(axis=0)
        return np.asarray(largest + np.log(np.exp(terms - largest).sum(axis=0)))

    return log_ratio


def _faults(cells: Cells) -> list[tuple[float, bool, Floats]]:
    """List each fault's weight, whether it adds to the probability or the logit, and its shape.

    Overconfidence weighs most, since it is the commonest fault and the one that costs.
    """
    p = cells.probability
    logit = special.logit(np.clip(p, 1e-4, 1 - 1e-4))
    information = cells.rows * p * (1 - p) + _EDGE
    centred = logit - np.average(logit, weights=information)
    level = np.ones_like(p)
    faults = [
        (26.0, False, -logit),
        (23.0, False, logit),
        (22.0, False, -level),
        (4.0, False, level),
        (1.0, False, -centred),
        (1.0, False, centred),
        (1.5, True, 0.5 - p),
        (7.0, True, -level * (p > 0.9)),
        (1.5, True, level * (p < 0.1)),
        (1.0, True, -level * (p > 0.98)),
        (0.5, True, level * (p < 0.02)),
    ]
    for turns, weight in ((1, 0.3), (2, 1.2), (3, 0.3)):
        for wave in (np.sin(2 * np.pi * turns * p), np.cos(2 * np.pi * turns * p)):
            faults += [(weight, False, wave), (weight, False, -wave)]
    return faults
