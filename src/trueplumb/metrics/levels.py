"""The figures of ordered levels, each with its own reference."""

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.files.column import as_number
from trueplumb.metrics.findings import PERFECT, FigureDetails
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.ece import cuts_of, equal_count_edges
from trueplumb.stats.calibration.levels import absolute_error, cumulative_ece, steps_of
from trueplumb.stats.calibration.scores import ranked_probability_score
from trueplumb.stats.tails import reference_from_draws


def level_figures(scope: Scope) -> list[Finding]:
    """Return the mean absolute error, the ranked probability score and the cumulative ECE."""
    rows, row = scope.rows, np.arange(scope.n)
    if (rows.gold == UNKNOWN).any() or (rows.predicted == UNKNOWN).any():
        lacking = FigureDetails(lacks="labels")
        return [scope.finding(id_, lacking) for id_ in ("mae", "rps", "cumulative_ece")]
    width = max(map(len, rows.option_sets))
    value_of = np.array([_values(options, width) for options in rows.option_sets])
    values = value_of[rows.option_set]
    if scope.distribution is None:
        lacking = FigureDetails(lacks="distribution")
        error = _absolute_error(scope, values[row, rows.predicted], values[row, rows.gold], "given")
        return [error, scope.finding("rps", lacking), scope.finding("cumulative_ece", lacking)]
    stated = scope.distribution[:, :width]
    stated, values = stated / np.nansum(stated, axis=1, keepdims=True), values[:, : stated.shape[1]]
    expected = np.nansum(stated * values, axis=1)
    order = np.argsort(value_of[:, : stated.shape[1]], axis=1)
    ordered = np.take_along_axis(stated, order[rows.option_set], axis=1)
    gold = np.argsort(order, axis=1)[rows.option_set, rows.gold]
    score = ranked_probability_score(ordered, gold, scope.grid)
    edges = scope.edges
    if scope.settings.equal_count:
        below, counts = steps_of(ordered)
        edges = equal_count_edges(np.sort(below[counts]), scope.settings.bins)
    rng = scope.settings.rng("cumulative_ece")
    gap, drawn = cumulative_ece(ordered, gold, cuts_of(edges), scope.grid, rng)
    floor = reference_from_draws(drawn * scope.design_effect**0.5, gap)
    return [
        _absolute_error(scope, expected, values[row, rows.gold], "expected"),
        scope.figure("rps", score),
        scope.finding("cumulative_ece", PERFECT, floor, value=gap),
    ]


def _values(options: tuple[str, ...], width: int) -> list[float]:
    """Give levels that are numbers their own values, and others 0, 1, 2 in the order given."""
    numbers = [as_number(option) for option in options]
    values = numbers if np.isfinite(numbers).all() else range(len(options))
    return [*values, *[np.nan] * (width - len(options))]


def _absolute_error(scope: Scope, answered: Floats, true: Floats, which: str) -> Finding:
    error = absolute_error(answered, true, scope.settings.rng("mae"))
    chance, options = scope.widened(error.floor), scope.rows.option_sets[scope.rows.option_set[0]]
    levels = [options[at] for at in np.argsort(_values(options, len(options)))]
    is_clear = (chance.p_value or 1) <= scope.settings.alpha
    details = FigureDetails(
        against="chance",
        p05=max(chance.p05 or 0.0, 0.0),
        subject=which,
        levels=levels if scope.shares_options else [],
        worse_than_chance=error.value > chance.mean and is_clear,
    )
    return scope.finding("mae", details, chance, value=error.value)
