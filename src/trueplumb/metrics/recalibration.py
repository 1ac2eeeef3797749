"""Rows in the form that a recalibration is fitted on, and the simplest one: a temperature."""

from dataclasses import replace

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.metrics.findings import TemperatureDetails
from trueplumb.metrics.scope import Scope
from trueplumb.stats.arrays import Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import renumbered
from trueplumb.stats.recalibration.fits import fit_temperature, temperature_range
from trueplumb.stats.recalibration.steps import ABSENT, Rows, applied, normalised

FEWEST = {"rows": 50, "groups": 20}
# A recalibration has few parameters, so more rows than this would only cost time.
_MOST_ROWS = 50_000
_MOST_CELLS = 1_500_000
_LEAST = (1e-30, 1e-3)
_FLOOR_DRAWS = 200


def least_probability(scope: Scope) -> float:
    """Return what a stated 0 stands for: half a step of the grid, or of the least value seen."""
    if scope.grid is not None:
        return scope.grid / 2
    stated = scope.stated if scope.yes_no or scope.distribution is None else scope.distribution
    least = np.min(stated, where=stated > 0, initial=1.0)
    if stated.ndim == 1:
        least = min(least, 1 - np.max(stated, where=stated < 1, initial=0.0))
    return float(np.clip(least / 2, *_LEAST))


def rows_to_fit(
    scope: Scope, least: float, sample: Ints | slice = slice(None), *, lone: bool = False
) -> Rows:
    """Put rows in the form that is fitted: whole distributions if there are any, unless `lone`."""
    rows = scope.rows
    classes, label = rows.names(rows.predicted)
    if lone or scope.yes_no or scope.distribution is None:
        p = scope.stated[sample]
        log = normalised(np.log(np.maximum([1 - p, p], least)))
        gold, focus = scope.outcome[sample].astype(np.int64), np.ones(p.size, np.int64)
        return Rows(log, gold, focus, label[sample], tuple(classes), shared=False)
    width = max(len(rows.option_sets[at]) for at in set(rows.option_set[sample].tolist()))
    stated = np.ascontiguousarray(scope.distribution[sample, :width].T)
    log = normalised(np.nan_to_num(np.log(np.maximum(stated, least)), nan=ABSENT))
    gold, focus = rows.gold[sample], rows.predicted[sample]
    return Rows(log, gold, focus, label[sample], tuple(classes), scope.shares_options)


def sample_to_fit(scope: Scope, rng: np.random.Generator) -> tuple[Ints, Ints | None]:
    """Return the places of as many rows as a fit has use for, and their groups."""
    width = 2 if scope.distribution is None else scope.distribution.shape[1]
    most = min(_MOST_ROWS, max(_MOST_CELLS // width, 1_000))
    sample = np.sort(rng.choice(scope.n, min(scope.n, most), replace=False))
    return sample, None if scope.group is None else renumbered(scope.group[sample])


def too_few(scope: Scope, group: Ints | None) -> str | None:
    """Say whether "rows" or "groups" are lacking for a fit."""
    if scope.n < FEWEST["rows"]:
        return "rows"
    return "groups" if group is not None and group.max() + 1 < FEWEST["groups"] else None


def temperature(scope: Scope) -> Finding | None:
    """Fit a temperature to unweighted rows. Each half of them is judged by the other half's."""
    rng = scope.settings.rng("temperature")
    sample, group = sample_to_fit(scope, rng)
    if too_few(scope, group):
        return None
    rows = rows_to_fit(scope, least_probability(scope), sample)
    first, log = random_folds(len(rows), group, 2, rng) == 1, np.empty_like(rows.log)
    for half in (first, ~first):
        log[:, half] = applied([fit_temperature(rows.take(~half))], rows.take(half)).log
    held_out = replace(rows, log=log)
    probability, came = np.minimum(np.exp(held_out.of(rows.focus)), 1.0), rows.gold == rows.focus
    forecasts = Forecasts.rounded_to(None, probability, came, group=group)
    bins = fill_bins(forecasts, scope.edges_of(forecasts), rng, draws=_FLOOR_DRAWS)
    low, high = temperature_range(rows, scope.design_effect)
    details = TemperatureDetails(
        p05=low,
        nll_before=-rows.of(rows.gold).mean(),
        nll_after=-held_out.of(rows.gold).mean(),
        ece_before=scope.bins.ece(),
        ece_after=bins.ece(),
        ece_floor=bins.floor().mean,
    )
    value, floor = fit_temperature(rows)["temperature"], Floor(mean=1.0, p95=high)
    return scope.finding("temperature", details, value=value, floor=floor, n=len(rows))
