"""The calibration slope and intercept: a logistic line through the stated log-odds."""

from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts

# More rows than this are pooled with their neighbours, which moves no digit that is shown.
_MOST_POINTS = 4_000
_STEPS, _SETTLED, _RUNAWAY = 60, 1e-8, 1e3


class Estimate(NamedTuple):
    """A coefficient with its standard error, and the standard error under a perfect model."""

    value: float
    error: float
    perfect_error: float


class _Points(NamedTuple):
    """Log-odds, the weight at each, the weight of its events, and the point of each row."""

    logit: Floats
    weight: Floats
    events: Floats
    rows: Ints


def slope_and_intercept(
    forecasts: Forecasts, least: float
) -> tuple[Estimate | None, Estimate | None]:
    """Fit the slope, and the intercept with the slope held at 1 (Van Calster et al. 2019).

    A stated 0 counts as `least`. One that has no finite fit, as when the probabilities split the
    outcomes cleanly, is None. With groups or weights, the errors are the sandwich's.
    """
    points = _points(forecasts, least)
    ones, zero = np.ones_like(points.logit), np.zeros_like(points.logit)
    return (
        _fit(np.array([ones, points.logit]), zero, points, forecasts),
        _fit(ones[None], points.logit, points, forecasts),
    )


def _points(forecasts: Forecasts, least: float) -> _Points:
    stated, weight = forecasts.probability, forecasts.weight
    first = np.arange(forecasts.n)
    if forecasts.n > _MOST_POINTS:
        ends = special.logit(np.clip(stated[[0, -1]], least, 1 - least))
        cuts = special.expit(np.linspace(ends[0], ends[1], _MOST_POINTS)[1:-1])
        first = np.unique(np.searchsorted(stated, [0, *cuts]).clip(0, forecasts.n - 1))
    rows = np.diff(first, append=forecasts.n)
    logit = special.logit(np.clip(np.add.reduceat(stated, first) / rows, least, 1 - least))
    if weight is None:
        events = np.diff(forecasts.events_before[[*first, -1]])
        return _Points(logit, rows.astype(np.float64), events.astype(np.float64), rows)
    sums = (np.add.reduceat(values, first) for values in (weight, weight * forecasts.outcome))
    return _Points(logit, next(sums), next(sums), rows)


def _fit(design: Floats, offset: Floats, points: _Points, forecasts: Forecasts) -> Estimate | None:
    """Return the last coefficient, by Newton's steps that are halved until they gain."""

    def loss(line: Floats) -> float:
        logit = line @ design + offset
        return float(points.weight @ np.logaddexp(0, logit) - points.events @ logit)

    def inverse_curvature(chance: Floats) -> Floats:
        curvature = (design * points.weight * chance * (1 - chance)) @ design.T
        return np.asarray(np.linalg.inv(curvature))

    if np.ptp(design[-1]) == 0 < len(design) - 1:
        return None
    line = np.zeros(len(design))
    try:
        for _ in range(_STEPS):
            chance = special.expit(line @ design + offset)
            step = inverse_curvature(chance) @ design @ (points.events - points.weight * chance)
            if np.abs(step).max() < _SETTLED:
                break
            before = loss(line) * (1 + 1e-12)
            while loss(line + step) > before:
                step /= 2
            line += step
        else:
            return None
        covariance, perfect = map(inverse_curvature, (chance, special.expit(points.logit)))
    except np.linalg.LinAlgError:
        return None
    errors = np.sqrt(np.abs([covariance[-1, -1], perfect[-1, -1]]))
    if forecasts.group is not None or forecasts.weight is not None:
        residual: Floats = forecasts.outcome - np.repeat(chance, points.rows)
        influence = residual * np.repeat(covariance[-1] @ design, points.rows)
        influence *= 1 if forecasts.weight is None else forecasts.weight
        if forecasts.group is not None:
            influence = np.bincount(forecasts.group, influence).astype(np.float64)
        if (units := influence.size) <= len(design):
            return None
        errors *= np.sqrt(influence @ influence * units / (units - 1)) / errors[0]
    return Estimate(float(line[-1]), *errors.tolist()) if errors[0] < _RUNAWAY else None
