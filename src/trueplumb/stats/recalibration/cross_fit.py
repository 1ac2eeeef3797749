"""Choose a recalibration by nested cross-fitting, so its gain is shown on rows that had no say."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.recalibration.fits import (
    fit_beta,
    fit_isotonic,
    fit_isotonic_per_class,
    fit_matrix,
    fit_platt,
    fit_temperature,
    fit_temperature_per_label,
    fit_vector,
)
from trueplumb.stats.recalibration.steps import Rows, Step, applied

FOLDS = 5
_NAMES = {"vector": "vector scaling", "matrix": "matrix scaling", "platt": "Platt"}
_ROWS_A_CLASS = 10
_FEW_CLASSES = 20
# A later, more flexible method must beat an earlier one by this much total log loss.
_CLEARLY_BETTER = 1.0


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
    total = len(rows) if rows.weight is None else rows.weight.sum()
    by_name = {name_of(s): float(loss / total) for s, loss in zip(final, losses, strict=True)}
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
    return np.array([-rows.weighted(applied(steps, rows).of(rows.gold)).sum() for steps in fitted])


def _best(losses: Floats) -> int:
    return int(np.argmax(losses <= losses.min() + _CLEARLY_BETTER))
