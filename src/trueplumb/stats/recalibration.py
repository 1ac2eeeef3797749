"""Recalibrations of many rows at once: how each is applied and fitted, and how one is chosen.

A recalibration is a list of steps, each a plain dict as a policy file keeps it. `trueplumb.policy`
applies the same steps to one row with the standard library alone. The choice is by nested
cross-fitting, so its gain is measured on rows that had no say.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import scipy  # It loads `optimize`, which is slow to import, only when a fit needs it.
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints

Step = dict[str, Any]

# The log probability of an option that a row does not offer. It is finite, so it can be scaled.
ABSENT = -1e9
# The parts of a step that hold one entry a class.
BY_CLASS = ("slopes", "offsets", "weights", "curves")
FOLDS = 5
_NAMES = {"vector": "vector scaling", "matrix": "matrix scaling", "platt": "Platt"}
_ROWS_A_CLASS = 10
_FEW_CLASSES = 20
# A later, more flexible method must beat an earlier one by this much total log loss.
_CLEARLY_BETTER = 1.0
_SLOPES = (0.01, 50.0)
_OWN_TEMPERATURE_FROM = 30
# A class's own parameters are drawn to the shared ones with this precision.
_PULL = 4.0
_ISOTONIC_CELLS = 300


@dataclass(frozen=True)
class Rows:
    """Log probabilities as (options, rows); a lone probability is the second of two options.

    `focus` is the option that is measured: the answer given, or yes. `label` is the answer's place
    in `classes`, or -1. Where `classes` names the options themselves, `shared` is true.
    """

    log: Floats
    gold: Ints
    focus: Ints
    label: Ints
    classes: tuple[str, ...]
    shared: bool

    def __len__(self) -> int:
        return self.gold.size

    def take(self, rows: Bools) -> "Rows":
        """Return the rows marked true."""
        gold, focus, label = self.gold[rows], self.focus[rows], self.label[rows]
        return replace(self, log=self.log.compress(rows, 1), gold=gold, focus=focus, label=label)

    def of(self, option: Ints) -> Floats:
        """Return each row's log probability of one option."""
        return self.log[option, np.arange(len(self))]

    def log_rest(self) -> Floats:
        """Return the log probability of all but the focus, exact even where it is tiny."""
        others = self.log.copy()
        others[self.focus, np.arange(len(self))] = ABSENT
        return _log_total(others)


def normalised(log: Floats) -> Floats:
    """Shift log weights, as (options, rows), so that each row's probabilities add up to 1."""
    return np.maximum(log - _log_total(log), ABSENT)


def reordered(step: Step, places: Sequence[int]) -> Step:
    """Return a step for the same classes in another order: `places` are their old positions."""
    moved = {key: [step[key][at] for at in places] for key in BY_CLASS if key in step}
    if "weights" in moved:
        moved["weights"] = [[row[at] for at in places] for row in moved["weights"]]
    return step | moved


def applied(steps: Sequence[Step], rows: Rows) -> Rows:
    """Return the rows, recalibrated."""
    for step in steps:
        rows = replace(rows, log=_APPLY[step["method"]](step, rows))
    return rows


def logits_of(log: Floats) -> Floats:
    """Return each option's logit. Only the largest can be too near 1 to subtract from it."""
    top = (log.argmax(axis=0), np.arange(log.shape[1]))
    others = log.copy()
    others[top] = ABSENT
    rest = np.log1p(-np.exp(others))
    rest[top] = _log_total(others)
    return np.asarray(log - rest)


def _log_total(log: Floats) -> Floats:
    top = log.max(axis=0)
    total: Floats = top + np.log(np.exp(np.maximum(log - top, -700)).sum(axis=0))
    return total


def _per_label(step: Step, rows: Rows) -> Floats:
    own = [step["labels"].get(name, step["temperature"]) for name in rows.classes]
    return normalised(rows.log / np.array([*own, step["temperature"]])[rows.label])


def _per_class(step: Step, rows: Rows) -> Floats:
    pairs = zip(logits_of(rows.log), step["curves"], strict=True)
    return normalised(special.log_expit([np.interp(x, c["from"], c["to"]) for x, c in pairs]))


def _on_focus(logit_of: Callable[[Step, Floats, Floats], Floats]) -> Callable[[Step, Rows], Floats]:
    """Extend a recalibration of the focus to the whole row: the others share what is left."""

    def apply(step: Step, rows: Rows) -> Floats:
        rest = rows.log_rest()
        logit = logit_of(step, rows.of(rows.focus), rest)
        focus = special.log_expit(logit)
        log: Floats = rows.log + (focus - logit - rest)
        log[rows.focus, np.arange(len(rows))] = focus
        return log

    return apply


_APPLY: dict[str, Callable[[Step, Rows], Floats]] = {
    "temperature": lambda step, rows: normalised(rows.log / step["temperature"]),
    "temperature_per_label": _per_label,
    "vector": lambda step, rows: normalised(
        rows.log * np.array(step["slopes"])[:, None] + np.array(step["offsets"])[:, None]
    ),
    "matrix": lambda step, rows: normalised(
        np.array(step["weights"]) @ rows.log + np.array(step["offsets"])[:, None]
    ),
    "isotonic_per_class": _per_class,
    "platt": _on_focus(lambda step, own, rest: step["slope"] * (own - rest) + step["offset"]),
    "beta": _on_focus(lambda step, own, rest: step["a"] * own - step["b"] * rest + step["c"]),
    "isotonic": _on_focus(lambda step, own, rest: np.interp(own - rest, step["from"], step["to"])),
}


@dataclass(frozen=True)
class CrossFitted:
    """The chosen steps, fitted on all rows; each row under a fit without it; each method's loss."""

    steps: list[Step]
    held_out: Rows
    losses: dict[str, float]


def name_of(steps: list[Step]) -> str:
    """Name a recalibration, as in "temperature, then beta"."""
    return ", then ".join(_NAMES.get(m := step["method"], m.replace("_", " ")) for step in steps)


def cross_fit(rows: Rows, fold: Ints) -> CrossFitted:
    """Choose and fit a recalibration. A fit without two folds serves the inner loop of both."""
    outer = [_fit_all(rows.take(fold != at), len(rows)) for at in range(FOLDS)]
    parts = [rows.take(fold == at) for at in range(FOLDS)]
    inner = np.zeros((FOLDS, len(outer[0])))
    for one, other in combinations(range(FOLDS), 2):
        fitted = _fit_all(rows.take((fold != one) & (fold != other)), len(rows))
        inner[one] += _losses(fitted, parts[other])
        inner[other] += _losses(fitted, parts[one])
    log = np.empty_like(rows.log)
    for at, part in enumerate(parts):
        log[:, fold == at] = applied(outer[at][_best(inner[at])], part).log
    losses = np.sum([_losses(fitted, part) for fitted, part in zip(outer, parts, strict=True)], 0)
    final = _fit_all(rows, len(rows))
    by_name = {name_of(s): float(loss / len(rows)) for s, loss in zip(final, losses, strict=True)}
    return CrossFitted(final[_best(losses)], replace(rows, log=log), by_name)


def _fit_all(rows: Rows, in_all: int) -> list[list[Step]]:
    """Fit every method that suits these rows, from the simplest to the most flexible."""
    width = len(rows.log)
    temperature = fit_temperature(rows)
    methods = [[temperature]]
    # With two options, a temperature changes nothing that the later steps cannot.
    first = [temperature] if width > 2 else []
    tempered = applied(first, rows)
    methods += [[*first, fit(tempered)] for fit in (fit_platt, fit_beta)]
    if len(rows.classes) > 1:
        methods.append([fit_temperature_per_label(rows, temperature)])
    methods.append([*first, fit_isotonic(tempered)])
    if rows.shared and in_all >= _ROWS_A_CLASS * width:
        vector = fit_vector(rows, temperature)
        methods += [[vector], [vector, fit_beta(applied([vector], rows))]]
    if rows.shared and 2 < width <= _FEW_CLASSES and in_all >= _ROWS_A_CLASS * width**2:
        methods += [[fit_matrix(rows, temperature)], [fit_isotonic_per_class(rows)]]
    return methods


def _losses(fitted: list[list[Step]], rows: Rows) -> Floats:
    return np.array([-applied(steps, rows).of(rows.gold).sum() for steps in fitted])


def _best(losses: Floats) -> int:
    return int(np.argmax(losses <= losses.min() + _CLEARLY_BETTER))


def fit_temperature(rows: Rows) -> Step:
    """Fit one temperature that divides every logit."""
    slope = _slopes(rows, np.zeros(len(rows), np.int64), 1.0)[0]
    return {"method": "temperature", "temperature": float(1 / slope)}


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
    own, offsets = _multinomial(x, rows.gold, [x, np.ones((1, len(rows)))])
    slopes = np.maximum(slope * (1 + own), _SLOPES[0])
    return {"method": "vector", "slopes": slopes.tolist(), "offsets": offsets.tolist()}


def fit_matrix(rows: Rows, shared: Step) -> Step:
    """Let each class's logit draw on every other's, which helps where classes are neighbours."""
    slope, centre = 1 / shared["temperature"], rows.log.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(rows.log))
    whiten = (axes / np.sqrt(np.maximum(variances, 0) + 0.01)).T
    features = [*(whiten @ (rows.log - centre))[:, None], np.ones((1, len(rows)))]
    change = _multinomial(rows.log * slope, rows.gold, features)
    weights = change[:-1].T @ whiten
    offsets = change[-1] - weights @ centre[:, 0]
    weights += slope * np.eye(len(weights))
    return {"method": "matrix", "weights": weights.tolist(), "offsets": offsets.tolist()}


def fit_platt(rows: Rows) -> Step:
    """Fit a slope and an offset on the logit of the focus."""
    slope, offset = _logistic([rows.of(rows.focus) - rows.log_rest()], rows.gold == rows.focus)
    return {"method": "platt", "slope": slope, "offset": offset}


def fit_beta(rows: Rows) -> Step:
    """Fit a·log p - b·log(1 - p) + c, which can bend each end on its own (beta calibration)."""
    a, b, c = _logistic([rows.of(rows.focus), -rows.log_rest()], rows.gold == rows.focus)
    return {"method": "beta", "a": a, "b": b, "c": c}


def fit_isotonic(rows: Rows) -> Step:
    """Fit a rising curve through the centres of isotonic regression's blocks, on logits.

    Each block gets half an imagined event and half a miss, so the curve never says 0 or 1.
    """
    logit = rows.of(rows.focus) - rows.log_rest()
    return {"method": "isotonic"} | _rising_curve(logit, rows.gold == rows.focus)


def fit_isotonic_per_class(rows: Rows) -> Step:
    """Fit such a curve for each class against the rest. The results are renormalised."""
    curves = [_rising_curve(logit, rows.gold == at) for at, logit in enumerate(logits_of(rows.log))]
    return {"method": "isotonic_per_class", "curves": curves}


def _rising_curve(logit: Floats, came: Bools) -> dict[str, list[float]]:
    step = -(-logit.size // _ISOTONIC_CELLS)
    cell = np.searchsorted(np.unique(np.sort(logit)[::-step]), logit)
    sums = np.array([np.bincount(cell, weights) for weights in (None, came, logit)], np.float64)
    for imagined in (0.0, 0.5):
        rate = (sums[1] + imagined) / (sums[0] + 2 * imagined)
        fitted = scipy.optimize.isotonic_regression(rate, weights=sums[0])
        sums = np.add.reduceat(sums, fitted.blocks[:-1], axis=1)
    mapped = special.logit(fitted.x[fitted.blocks[:-1]])
    return {"from": (sums[2] / sums[0]).tolist(), "to": mapped.tolist()}


def _multinomial(start: Floats, gold: Ints, features: list[Floats]) -> Floats:
    """Fit what each feature adds to each class's logit, drawn to nothing: (features, classes)."""
    p, true = np.exp(normalised(start)), (gold, np.arange(gold.size))
    shared = np.vstack([f for f in features if len(f) == 1])
    own = [f for f in features if len(f) > 1]

    def summed(weights: Floats, power: int) -> Floats:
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
        picked = log[true].sum()
        excess = np.exp(log, out=log)
        total = excess.sum(axis=0)
        excess /= total
        excess[true] -= 1
        value = np.log(total).sum() - picked + _PULL / 2 * (change**2).sum()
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
        gradient = np.bincount(part, mean - true) + precision * (slopes - start)
        wanted = slopes - gradient / (np.bincount(part, variance) + precision)
        reach = np.where(gradient * last < 0, np.sqrt(reach), reach)
        moved: Floats = np.clip(np.clip(wanted, slopes / reach, slopes * reach), *_SLOPES)
        if np.abs(moved / slopes - 1).max() < 1e-3:
            return moved
        slopes, last = moved, gradient
    return slopes


def _logistic(features: list[Floats], came: Bools) -> list[float]:
    """Fit slopes that are never negative, and an offset, lightly drawn to changing nothing."""
    x = np.array([*features, np.ones(came.size)])
    same, scale = np.append(np.ones(len(features)), 0.0), np.sqrt((x * x).mean(axis=1)) + 1e-3
    unit = 1 / (scale * came.size**0.5)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        logit = weights @ x
        small = np.exp(-np.abs(logit))
        value = (np.log1p(small) + np.maximum(logit, 0) - logit * came).sum()
        excess = np.where(logit > 0, 1, small) / (1 + small) - came
        away = weights - same
        return float(value + 0.05 * away @ away), (x @ excess + 0.1 * away) * unit

    bounds = [*[(0.0, np.inf)] * len(features), (-np.inf, np.inf)]
    result = scipy.optimize.minimize(
        loss, same / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 1e-3}
    )
    return [float(weight) for weight in result.x * unit]
