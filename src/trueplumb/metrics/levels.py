"""The figures of ordered levels, each with its own reference."""

from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.files.column import as_number
from trueplumb.metrics.figures import against_perfect
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import figure, listed
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.bins import cuts_of, equal_count_edges
from trueplumb.stats.calibration.levels import absolute_error, cumulative_ece, steps_of
from trueplumb.stats.calibration.scores import ranked_probability_score
from trueplumb.stats.tails import reference_from_draws


def level_figures(scope: Scope) -> list[Finding]:
    """Return the mean absolute error, the ranked probability score and the cumulative ECE."""
    rows, row = scope.rows, np.arange(scope.n)
    if (rows.gold == UNKNOWN).any() or (rows.predicted == UNKNOWN).any():
        text = "The figures of ordered levels need each row's true and predicted level."
        return [scope.finding(id_, text) for id_ in ("mae", "rps", "cumulative_ece")]
    width = max(map(len, rows.option_sets))
    value_of = np.array([_values(options, width) for options in rows.option_sets])
    values = value_of[rows.option_set]
    if scope.distribution is None:
        text = "This figure needs each row's probability of every level."
        error = _absolute_error(scope, values[row, rows.predicted], values[row, rows.gold], "given")
        return [error, scope.finding("rps", text), scope.finding("cumulative_ece", text)]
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
        against_perfect(
            scope, "rps", "The ranked probability score", score.value, scope.widened(score.floor)
        ),
        against_perfect(scope, "cumulative_ece", 'ECE of "level at most k"', gap, floor),
    ]


def _values(options: tuple[str, ...], width: int) -> list[float]:
    """Give levels that are numbers their own values, and others 0, 1, 2 in the order given."""
    numbers = [as_number(option) for option in options]
    values = numbers if np.isfinite(numbers).all() else range(len(options))
    return [*values, *[np.nan] * (width - len(options))]


def _absolute_error(scope: Scope, answered: Floats, true: Floats, which: str) -> Finding:
    found = absolute_error(answered, true, scope.settings.rng("mae"))
    chance, options = scope.widened(found.chance), scope.rows.option_sets[scope.rows.option_set[0]]
    low = chance.mean - scope.design_effect**0.5 * (chance.mean - found.chance_p05)
    levels = [options[at] for at in np.argsort(_values(options, len(options)))]
    details: dict[str, Any] = {"against": "chance", "p05": max(low, 0.0), "of": which}
    text = (
        f"The {which} level is off by {figure(found.value)} on average; the same answers, "
        f"shuffled, are off by {figure(chance.mean)}, and down to {figure(details['p05'])}."
    )
    if scope.shares_options:
        details["levels"] = levels
        order = f"The levels are taken in this order: {listed(levels, most=12)}."
        text += f" {order}"
        if np.isnan(list(map(as_number, levels))).any():
            details["note"] = f"{order} For another, give --classes."
    if found.value > chance.mean and (chance.p_value or 1) <= scope.settings.alpha:
        details["warning"] = (
            "The levels are further off than by chance, which usually means that the scale is "
            "reversed."
        )
    return scope.finding("mae", text, chance, value=found.value, details=details)
