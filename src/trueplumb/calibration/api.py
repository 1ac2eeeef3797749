"""Measure arrays and data frames. Nothing is written."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from trueplumb.calibration.analysis.overview import calibration_findings
from trueplumb.calibration.comparison import joined
from trueplumb.calibration.revision import policy_of
from trueplumb.calibration.sections.document import sections
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.files.arrays import column_of, columns_of_frame, is_frame, table_of
from trueplumb.files.table import Reading, Table
from trueplumb.metrics import threshold as selection
from trueplumb.metrics.goals import Asks
from trueplumb.metrics.row_facts import rows_read
from trueplumb.metrics.scope import scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.policy import Policy
from trueplumb.predictions.context import Context
from trueplumb.predictions.cost_matrix import cost_matrix_of
from trueplumb.predictions.hints import Hints, Scale
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.rows import Predictions
from trueplumb.report.report import Report

__all__ = ["compare", "measure", "policy_of", "threshold"]
_SOURCE = "the input"


def measure(
    probabilities: Any = None,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    predicted: Any = None,
    confidence: Any = None,
    correct: Any = None,
    positive: Any = None,
    scale: Scale | None = None,
    tolerance: float | None = None,
    alpha: float = 0.05,
    bins: int = 10,
    equal_count: bool = False,
    ordered: bool = False,
    by: Any = None,
    per_class: bool = False,
    group: Any = None,
    max_error: float | None = None,
    escalation_cost: float | None = None,
    error_cost: float | None = None,
    cost_matrix: Mapping[Any, Mapping[Any, float]] | None = None,
    escalate_to: Any = None,
    recalibrate: bool = False,
    cut_after_map: bool = False,
    policy: Policy | None = None,
    strict: bool = False,
    seed: int = 0,
) -> Report:
    """Say whether probabilities are honest, with every figure beside its reference.

    Args:
        probabilities: P(yes) as (n,); a distribution a row as (n, k) or as n maps; or a data
            frame in any layout that the command line reads.
        labels: The true labels. With a data frame, this and every other argument that holds a
            value a row may be the name of a column.
        classes: The names of the k columns, in order, such as an estimator's `classes_`.
        predicted: The model's own answers, if they are not simply the most probable.
        confidence: The probability of each answer given, in place of `probabilities`.
        correct: Whether each answer was right, in place of `labels`.
        positive: The class that counts as yes.
        scale: "probability", "percent" or "logit", where the values leave it open.
        tolerance: The ECE that the `calibration` verdict allows. By default it is 0.05, and an
            outcome in under a tenth of the rows must also come within a factor of 1.5 of as often
            as expected.
        alpha: How often HOLDS, and how often FAILS, may be wrong.
        bins: The number of bins for ECE.
        equal_count: Give the bins equal numbers of rows, not equal widths.
        ordered: The classes are levels, from lowest to highest.
        by: A value a row, such as its language, or a dict of such; each value gets a verdict.
        per_class: Give each predicted class a verdict too.
        group: A value a row, shared by rows that are not independent of one another. By default
            a frame's repeated ids and texts make groups; False takes every row as independent.
        max_error: Find the cut that automates the most rows within this error.
        escalation_cost: With `error_cost` or `cost_matrix`, price a cascade.
        error_cost: What one wrong answer costs, in the unit of `escalation_cost`.
        cost_matrix: The cost of each decision under each truth, as `matrix[truth][decision]`.
        escalate_to: A second model's answers. Without them, an escalated row counts as right.
        recalibrate: Look for a map that mends the probabilities.
        cut_after_map: Fit the map on half of the rows, and set cuts on what it gives the others.
        policy: Check this policy on these rows, instead of making one.
        strict: Raise on a row that cannot be scored. Otherwise it is set aside with a warning,
            listed in `report["rows"]` and, if it has a label, counted against a pass.
        seed: The seed of the simulated floors.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    settings = MeasureSettings.of(tolerance, alpha, bins, equal_count, seed)
    if policy is not None and not isinstance(policy, Policy):
        raise UsageError("policy= takes a policy, such as trueplumb.policy.load(path) returns.")
    if escalate_to is not None and escalation_cost is None:
        raise UsageError("escalate_to= needs the costs: escalation_cost= and error_cost=.")
    matrix = None if cost_matrix is None else cost_matrix_of(cost_matrix, "cost_matrix")
    shipped = None if policy is None else json.loads(policy.to_json())
    asks = Asks(
        max_error,
        escalation_cost,
        error_cost,
        recalibrate=recalibrate,
        per_class=per_class,
        cut_after_map=cut_after_map,
        matrix=matrix,
        policy=shipped,
    )
    given = {"labels": labels, "predicted": predicted, "confidence": confidence, "correct": correct}
    hints = _hints(classes, positive, scale, ordered=ordered)
    rows, reading = _read(probabilities, given, hints, by, group, escalate_to, strict=strict)
    findings = calibration_findings({_SOURCE: rows}, settings, asks)
    return Report([*findings, rows_read(reading, len(rows))], sections)


def threshold(
    confidence: Any, correct: Any, max_error: float, *, alpha: float = 0.05, group: Any = None
) -> Finding:
    """Find the cut that automates the most rows while their error stays within `max_error`.

    Act where the confidence is at or above the finding's `value`. That is None if these rows can
    promise no cut; `text` then says what they can promise, and how many rows would do.

    Args:
        confidence: The probability of each answer given. It need not be calibrated.
        correct: Whether each answer was right.
        max_error: The largest share of wrong answers among those that are acted on.
        alpha: How often the promise may be broken.
        group: A value a row, shared by rows that are not independent of one another.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    settings, limit = MeasureSettings(alpha=alpha), Asks(max_error).max_error
    if limit is None:
        raise UsageError("Give max_error, such as 0.05.")
    given = {"confidence": confidence, "correct": correct}
    rows, _ = _read(None, given, _hints(), None, group, None)
    return selection.threshold(next(scopes_of(rows, settings)), limit)


def compare(
    models: Mapping[str, Any],
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    scale: Scale | None = None,
    group: Any = None,
    tolerance: float | None = None,
    alpha: float = 0.05,
    bins: int = 10,
    seed: int = 0,
) -> Report:
    """Measure several models on the same rows, and test each `difference` between them.

    `models` maps each name to what `measure` takes as `probabilities`. The other arguments are as
    in `measure`, and hold for all the models. `no_worse` rules on each model against the first.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise UsageError("Give two or more models, as a dict from each name to its probabilities.")
    settings = MeasureSettings.of(tolerance, alpha, bins, seed=seed)
    hints, sides, readings = _hints(classes, positive, scale), {}, {}
    for name, probabilities in models.items():
        sides[str(name)], readings[str(name)] = _read(
            probabilities, {"labels": labels}, hints, None, group, None, pairable=True
        )
    sides, reading = joined(sides, readings, _SOURCE)
    aside = {row.line: row for own in readings.values() for row in own.set_aside}
    reading.set_aside = sorted(aside.values(), key=lambda row: row.line)
    findings = calibration_findings(sides, settings, Asks(no_worse=True))
    return Report([*findings, rows_read(reading, len(next(iter(sides.values()))))], sections)


def _hints(
    classes: Iterable[Any] | None = None,
    positive: Any = None,
    scale: Scale | None = None,
    *,
    ordered: bool = False,
) -> Hints:
    return Hints(
        classes=() if classes is None else tuple(map(str, classes)),
        positive=None if positive is None else str(positive),
        scale=scale,
        ordered=ordered,
    )


def _read(
    probabilities: Any,
    given: dict[str, Any],
    hints: Hints,
    by: Any,
    group: Any,
    second: Any,
    *,
    strict: bool = False,
    pairable: bool = False,
) -> tuple[Predictions, Reading]:
    table, hints = _table(probabilities, {k: v for k, v in given.items() if v is not None}, hints)
    columns = list(table.columns)

    def named(role: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        columns.append(column_of(f"{role}=" if table.find(role) else role, value, _SOURCE))
        return columns[-1].name

    slices = by if isinstance(by, Mapping) else {} if by is None else {_name_of(by): by}
    context = Context(
        tuple(named(str(name), values) for name, values in slices.items()),
        group if group is None or group is False else named("group", group),
        None if second is None else named("escalate_to", second),
    )
    whole = replace(table_of(_SOURCE, table.form, columns), lines=table.lines)
    rows, reading = read_predictions(context.hidden_from(whole, hints), hints)
    if strict:
        reading.require_every_row("strict=True")
    for note in reading.aside_notes():
        warnings.warn(note, stacklevel=3)
    return context.attached(rows, whole, reading, hints, pairable=pairable), reading


def _name_of(values: Any) -> str:
    return str(getattr(values, "name", None) or "by")


def _table(probabilities: Any, given: dict[str, Any], hints: Hints) -> tuple[Table, Hints]:
    """Gather the arguments as the columns of one table, and say which column each is."""
    if probabilities is None and "confidence" not in given:
        raise UsageError("Give probabilities and labels, or confidence= and correct=.")
    framed = is_frame(probabilities)
    if not framed and given.keys().isdisjoint({"labels", "correct"}):
        raise UsageError("Give the true labels too, or say which answers were right with correct=.")
    columns = columns_of_frame(probabilities, _SOURCE) if framed else []
    if probabilities is not None and not framed:
        columns.append(column_of("probabilities", probabilities, _SOURCE))
    names = {}
    for role, value in given.items():
        if framed and isinstance(value, str):
            names[role] = value
        else:
            taken = any(column.name == role for column in columns)
            names[role] = f"{role}=" if taken else role
            columns.append(column_of(names[role], value, _SOURCE))
    table = table_of(_SOURCE, "a data frame" if framed else "arrays", columns)
    if not len(table):
        raise InputError(f"{_SOURCE}: it has no rows. Give at least one.")
    source = names.get("confidence") if framed or probabilities is None else "probabilities"
    return table, replace(
        hints,
        gold=names.get("labels"),
        probability=(source,) if source else (),
        predicted=names.get("predicted"),
        correct=names.get("correct"),
        of_answer=source is not None and source == names.get("confidence"),
    )
