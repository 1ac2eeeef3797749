"""Fit each kind of recalibration: temperature, vector, matrix, Platt, beta and isotonic."""

from typing import Any

import numpy as np
import scipy  # It loads `optimize`, which is slow to import, only when a fit needs it.
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.recalibration.steps import Rows, Step, logits_of, normalised
from trueplumb.stats.tails import Z95

_SLOPES = (0.01, 50.0)
_OWN_TEMPERATURE_FROM = 30
# A class's own parameters are drawn to the shared ones with this precision.
_PULL = 4.0
_ISOTONIC_CELLS = 300


def fit_temperature(rows: Rows) -> Step:
    """Fit one temperature that divides every logit."""
    slope = _slopes(rows, np.zeros(len(rows), np.int64), 1.0)[0]
    return {"method": "temperature", "temperature": float(1 / slope)}


def temperature_range(rows: Rows, design_effect: float = 1.0) -> tuple[float, float]:
    """Return the 5% and 95% points of a perfect model's temperature, by Fisher's information."""
    p = np.exp(rows.log)
    information = (p * (rows.log - (p * rows.log).sum(axis=0)) ** 2).sum() / design_effect
    reach = Z95 / max(float(information), 1e-4) ** 0.5
    low, high = 1 / np.clip(np.exp([reach, -reach]), *_SLOPES)
    return float(low), float(high)


def fit_temperature_per_label(rows: Rows, shared: Step) -> Step:
    """Fit a temperature for each answer that is given often enough, drawn to the shared one."""
    slopes = _slopes(rows, rows.label + 1, 1 / shared["temperature"], pull=_PULL)[1:]
    often = np.flatnonzero(np.bincount(rows.label + 1)[1:] >= _OWN_TEMPERATURE_FROM)
    own = {rows.classes[at]: float(1 / slopes[at]) for at in often}
    return shared | {"method": "temperature_per_label", "labels": own}


def fit_vector(rows: Rows, shared: Step) -> Step:
    """Fit a slope and an offset for each class, drawn to the shared temperature."""
    slope = 1 / shared["temperature"]
    x = rows.log * slope
    own, offsets = _multinomial(x, rows, [x, np.ones((1, len(rows)))])
    slopes = np.maximum(slope * (1 + own), _SLOPES[0])
    return {"method": "vector", "slopes": slopes.tolist(), "offsets": offsets.tolist()}


def fit_matrix(rows: Rows, shared: Step) -> Step:
    """Let each class's logit draw on every other's, which helps where classes are neighbours."""
    slope, centre = 1 / shared["temperature"], rows.log.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(rows.log))
    whiten = (axes / np.sqrt(np.maximum(variances, 0) + 0.01)).T
    features = [*(whiten @ (rows.log - centre))[:, None], np.ones((1, len(rows)))]
    change = _multinomial(rows.log * slope, rows, features)
    weights = change[:-1].T @ whiten
    offsets = change[-1] - weights @ centre[:, 0]
    weights += slope * np.eye(len(weights))
    return {"method": "matrix", "weights": weights.tolist(), "offsets": offsets.tolist()}


def fit_platt(rows: Rows) -> Step:
    """Fit a slope and an offset on the logit of the focus."""
    slope, offset = _logistic([rows.of(rows.focus) - rows.log_rest()], rows)
    return {"method": "platt", "slope": slope, "offset": offset}


def fit_beta(rows: Rows) -> Step:
    """Fit a·log p - b·log(1 - p) + c, which can bend each end on its own (beta calibration)."""
    a, b, c = _logistic([rows.of(rows.focus), -rows.log_rest()], rows)
    return {"method": "beta", "a": a, "b": b, "c": c}


def fit_isotonic(rows: Rows) -> Step:
    """Fit a rising curve through the centres of isotonic regression's blocks, on logits.

    Each block gets half an imagined event and half a miss, so the curve never says 0 or 1.
    """
    logit = rows.of(rows.focus) - rows.log_rest()
    return {"method": "isotonic"} | _rising_curve(logit, rows.gold == rows.focus, rows)


def fit_isotonic_per_class(rows: Rows) -> Step:
    """Fit such a curve for each class against the rest. The results are renormalised."""
    curves = [
        _rising_curve(logit, rows.gold == at, rows) for at, logit in enumerate(logits_of(rows.log))
    ]
    return {"method": "isotonic_per_class", "curves": curves}


def _rising_curve(logit: Floats, came: Bools, rows: Rows) -> dict[str, list[float]]:
    step = -(-logit.size // _ISOTONIC_CELLS)
    cell = np.searchsorted(np.unique(np.sort(logit)[::-step]), logit)
    terms = rows.weight, rows.weighted(came), rows.weighted(logit)
    sums = np.array([np.bincount(cell, term) for term in terms], np.float64)
    for imagined in (0.0, 0.5):
        rate = (sums[1] + imagined) / (sums[0] + 2 * imagined)
        fitted = scipy.optimize.isotonic_regression(rate, weights=sums[0])
        sums = np.add.reduceat(sums, fitted.blocks[:-1], axis=1)
    mapped = special.logit(fitted.x[fitted.blocks[:-1]])
    return {"from": (sums[2] / sums[0]).tolist(), "to": mapped.tolist()}


def _multinomial(start: Floats, rows: Rows, features: list[Floats]) -> Floats:
    """Fit what each feature adds to each class's logit, drawn to nothing: (features, classes)."""
    p, true = np.exp(normalised(start)), (rows.gold, np.arange(len(rows)))
    shared = np.vstack([f for f in features if len(f) == 1])
    own = [f for f in features if len(f) > 1]

    def summed(weights: Floats, power: int) -> Floats:
        weights = rows.weighted(weights)
        by_class = [np.einsum("kn,kn->k", weights, f**power if power > 1 else f) for f in own]
        return np.vstack([*by_class, shared**power @ weights.T])

    # Each parameter is searched in units of its own standard error, which takes far fewer steps.
    unit = (summed(p * (1 - p), 2) + _PULL) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        change = scaled.reshape(unit.shape) * unit
        log = start + change[len(own) :].T @ shared
        for slopes, feature in zip(change, own, strict=False):
            log += slopes[:, None] * feature
        log -= log.max(axis=0)
        picked = rows.weighted(log[true]).sum()
        excess = np.exp(log, out=log)
        total = excess.sum(axis=0)
        excess /= total
        excess[true] -= 1
        value = rows.weighted(np.log(total)).sum() - picked + _PULL / 2 * (change**2).sum()
        return float(value), ((summed(excess, 1) + _PULL * change) * unit).ravel()

    options: Any = {"gtol": 0.05, "maxiter": 60}
    result = scipy.optimize.minimize(
        loss, np.zeros(unit.size), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(result.x.reshape(unit.shape) * unit)


def _slopes(rows: Rows, part: Ints, start: float, *, pull: float = 0.01) -> Floats:
    """Fit 1 / temperature for each part of the rows, by Newton's method in bounded steps."""
    x = rows.log - rows.log.max(axis=0)
    true = x[rows.gold, np.arange(len(rows))]
    slopes, precision = np.full(part.max() + 1, start), pull / start**2
    reach, last = np.full(slopes.size, 2.0), np.zeros(slopes.size)
    for _ in range(40):
        weights = np.exp(np.maximum(x * slopes[part], -700))
        total = weights.sum(axis=0)
        weights *= x
        mean = weights.sum(axis=0) / total
        variance = np.einsum("kn,kn->n", weights, x) / total - mean * mean
        gradient = np.bincount(part, rows.weighted(mean - true)) + precision * (slopes - start)
        wanted = slopes - gradient / (np.bincount(part, rows.weighted(variance)) + precision)
        reach = np.where(gradient * last < 0, np.sqrt(reach), reach)
        moved: Floats = np.clip(np.clip(wanted, slopes / reach, slopes * reach), *_SLOPES)
        if np.abs(moved / slopes - 1).max() < 1e-3:
            return moved
        slopes, last = moved, gradient
    return slopes


def _logistic(features: list[Floats], rows: Rows) -> list[float]:
    """Fit slopes that are never negative, and an offset, lightly drawn to changing nothing."""
    came = rows.gold == rows.focus
    x = np.array([*features, np.ones(came.size)])
    same, scale = np.append(np.ones(len(features)), 0.0), np.sqrt((x * x).mean(axis=1)) + 1e-3
    unit = 1 / (scale * came.size**0.5)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        logit = weights @ x
        small = np.exp(-np.abs(logit))
        value = rows.weighted(np.log1p(small) + np.maximum(logit, 0) - logit * came).sum()
        excess = rows.weighted(np.where(logit > 0, 1, small) / (1 + small) - came)
        away = weights - same
        return float(value + 0.05 * away @ away), (x @ excess + 0.1 * away) * unit

    bounds = [*[(0.0, np.inf)] * len(features), (-np.inf, np.inf)]
    result = scipy.optimize.minimize(
        loss, same / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-3}
    )
    return [float(weight) for weight in result.x * unit]
