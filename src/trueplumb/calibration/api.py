"""Measure arrays, data frames and files from Python. Nothing is written."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.overview import calibration_findings
from trueplumb.calibration.analysis.policy import policy_of
from trueplumb.calibration.analysis.threshold import sought_threshold
from trueplumb.calibration.comparison import joined, model_column
from trueplumb.calibration.inputs import Inputs
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import FOR_TEXTS, goals_of
from trueplumb.calibration.sections.document import sections, worded
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.files.arrays import column_of, is_frame, table_of
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.findings import RowsDetails
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.scope import scopes_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.options import is_model
from trueplumb.predictions.layouts.logs.reader import OF_CLASSES, OF_TEXTS, read_input
from trueplumb.predictions.rows import Predictions
from trueplumb.report.report import Report
from trueplumb.runs.library import keywords, report_of

if TYPE_CHECKING:
    from trueplumb.calibration.label.library import Labelling

__all__ = ["compare", "labelling", "measure", "policy_of", "threshold"]
_SOURCE = "the input"
_NEED_A_PLAN = ("model", "unlabelled", "dry_run", *FOR_TEXTS)
_OF_VERDICTS = ("positive", "multi_label", "scale", "group", "tolerance", "alpha", "bins", "seed")
_OF_COLUMNS = ("gold", "probability", "predicted", "correct", "text", "no_group", "sheet", "strict")
_OF_PROMISES = ("max_error", "min_precision", "min_recall", "max_fpr")
_OF_LOOP = (*_OF_PROMISES, "tolerance", "alpha", "seed", "confidence", "positive", "scale", "group")
_OF_WEIGHTS = ("weight", "weights_are", "base_rate")


@keywords(CalibrationOptions)
def measure(
    probabilities: Any = None,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    by: Any = None,
    per_class: bool = False,
    recalibrate: bool = False,
    **options: Any,
) -> Report:
    """Say whether probabilities are honest, with every figure beside its reference.

    Each of `labels`, `predicted`, `confidence`, `correct`, `by`, `group`, `sample_weight` and
    `escalate_to` takes a value a row, or the name of a column. `group=False` takes every row as
    independent. `cost_matrix` may be a dict, as in `matrix[truth][decision]`, and `policy` a
    `Policy`.

    Unless `strict`, a row that cannot be scored is set aside with a warning, listed in
    `report["rows"]` and, if it has a label, counted against a pass.

    Args:
        probabilities: P(yes) as (n,); a distribution a row as (n, k) or as n maps; or a data
            frame or a file's path, in any layout that the command reads, or of texts for a `model`.
            For multi-label rows, (n, k) or scikit-learn's list of (n, 2), with (n, k) of 0 and 1
            or a list of labels a row as `labels`.
        labels: The true labels, their column or their file.
        classes: The names of the k columns, in order, such as an estimator's `classes_`.
        by: A value a row, such as its language, or a dict of such; each value gets a verdict.
        per_class: Give each predicted class a verdict too.
        recalibrate: Look for a recalibration of the probabilities.
        options: See below.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    options |= {"classes": classes, "by": by, "per_class": per_class, "recalibrate": recalibrate}
    given = _options(probabilities, labels, options)
    if _is_path(probabilities) or _needs_a_plan(given):
        from trueplumb.calibration.instrument import INSTRUMENT

        report = report_of(INSTRUMENT, given)
        if "rows" in report and RowsDetails.of(report["rows"]).set_aside:
            warnings.warn(report["rows"].text, stacklevel=3)
        return report
    # A plan would take longer to freeze than the rows take to measure.
    goals, (rows, reading) = goals_of(given), _read(given)
    return _report({_SOURCE: rows}, reading, given, goals)


@keywords(CalibrationOptions, only=("weight", "weights_are"))
def threshold(
    confidence: Any,
    correct: Any,
    max_error: float,
    *,
    alpha: float = 0.05,
    group: Any = None,
    **weights: Any,
) -> Finding:
    """Find the threshold that automates the most rows while their error stays within `max_error`.

    Act where the confidence is at or above the finding's `value`. That is None if these rows can
    promise no threshold; `text` then says what they can promise, and how many rows would do.

    Args:
        confidence: The probability of each answer given. It need not be calibrated.
        correct: Whether each answer was right.
        max_error: The largest share of wrong answers among those that are acted on.
        alpha: How often the promise may be broken.
        group: A value a row, shared by rows that are not independent of one another.
        weights: See below.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    arrays = {"confidence": confidence, "correct": correct, "group": group, **weights}
    given = _options(None, None, arrays | {"max_error": max_error, "alpha": alpha})
    if given.max_error is None:
        raise UsageError("Give max_error, such as 0.05.")
    scope = next(scopes_of(_read(given)[0], MeasureSettings.from_options(given)))
    return worded([sought_threshold(scope, given.max_error)])[0]


@keywords(CalibrationOptions, only=[*_OF_VERDICTS, *_OF_COLUMNS, *_OF_WEIGHTS])
def compare(
    models: Mapping[str, Any],
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    **options: Any,
) -> Report:
    """Measure several models on the same rows, and test each `difference` between them.

    `models` maps each name to what `measure` takes as `probabilities`. The other arguments are as
    in `measure`, and hold for all the models. `no_worse` rules on each model against the first.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise UsageError("Give two or more models, as a dict from each name to its probabilities.")
    sides, readings = {}, {}
    for name, probabilities in models.items():
        given = _options(probabilities, labels, options | {"classes": classes})
        sides[str(name)], readings[str(name)] = _read(given, pairable=True)
    sides, reading = joined(sides, readings, _SOURCE)
    aside = {row.line: row for each in readings.values() for row in each.set_aside}
    reading.set_aside = sorted(aside.values(), key=lambda row: row.line)
    return _report(sides, reading, given, Goals(no_worse=True))


@keywords(CalibrationOptions, only=[*_OF_LOOP, *_OF_COLUMNS])
def labelling(
    probabilities: Any = None,
    labels: Any = None,
    *,
    classes: Iterable[Any] | None = None,
    by: Any = None,
    trust: float | None = None,
    random_labels: bool = False,
    **options: Any,
) -> "Labelling":
    """Start a loop that says which rows to label and when to stop, and may be read at any time.

    `loop.next(50)` gives row numbers, and none once it is over. `loop.record(rows, correct)` takes
    their labels, and `loop.report()` gives the verdicts so far. Nothing is written.

    Args:
        probabilities: The confidence of each answer, or anything that `measure` takes. One number
            a row is P(yes) instead with `positive`, `classes`, `labels`, `trust` or a promise about
            flagging. True or false a row are a judge's verdicts.
        labels: Any true labels that there are already, with None or NaN for the other rows.
        classes: The names of the k columns, in order.
        by: A value a row, such as its language, or a dict of such; each value gets a verdict.
        trust: Validate a judge, which needs this sensitivity and specificity (0.7 for verdicts).
        random_labels: The labels that there are already are of a simple random sample of the rows.
        options: See below.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    from trueplumb.calibration.label.library import Labelling

    given = _options(
        probabilities, labels, options | {"classes": classes, "by": by}, labelled=False
    )
    return Labelling(given, trust=trust, random_labels=random_labels)


def _needs_a_plan(options: CalibrationOptions) -> bool:
    second, table = options.escalate_to, options.file
    if second and isinstance(table, Table) and not (second.name and table.find(second.name)):
        return True
    if isinstance(table, Table) and model_column(table) is not None:
        return True
    return any(getattr(options, name) for name in _NEED_A_PLAN)


def _read(options: CalibrationOptions, *, pairable: bool = False) -> tuple[Predictions, Reading]:
    inputs = Inputs(options)
    rows, reading = inputs.predictions(pairable=pairable)
    rows = inputs.finished(rows, reading)
    for note in reading.aside_notes():
        warnings.warn(note, stacklevel=4)
    return rows, reading


def _report(
    sides: Mapping[str, Predictions], reading: Reading, options: CalibrationOptions, goals: Goals
) -> Report:
    findings = calibration_findings(sides, MeasureSettings.from_options(options), goals)
    scored = len(next(iter(sides.values())))
    return Report(worded([*findings, rows_read(reading, scored)]), sections)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _of_columns(labels: Any, given: dict[str, Any]) -> CalibrationOptions:
    """Keep the options that say which fields of a file are needed. An array needs none."""
    wanted: dict[str, Any] = {"gold": "labels"} if labels is not None else {}
    for name, own in CalibrationOptions.definitions().items():
        value = given.get(name, labels if name == "gold" else None)
        values = value if own.several and isinstance(value, list | tuple) else [value]
        if own.option.takes.startswith("column") and all(map(_is_path, values)):
            wanted[name] = value
    others = {k: given[k] for k in (*OF_CLASSES, "classes", "labels") if k in given}
    return CalibrationOptions(**wanted, **others)


def _options(
    source: Any, labels: Any, given: dict[str, Any], *, labelled: bool = True
) -> CalibrationOptions:
    """Gather the arrays as the columns of one table, and name each in the option that it was."""
    given = {name: value for name, value in given.items() if value is not None}
    is_array = not (source is None or _is_path(source) or is_frame(source))
    if _is_path(source) and "model" not in given:
        options, texts = _of_columns(labels, given), not given.keys().isdisjoint(OF_TEXTS)
        table = read_input(source, options, sheet=given.get("sheet"), needs_texts=texts)
    elif source is not None and not is_array:
        table = read_table(source, sheet=given.get("sheet"), name=_SOURCE)
    elif source is None and given.keys().isdisjoint({"confidence", "signal"}):
        raise UsageError("Give probabilities and labels, or confidence= and correct=.")
    elif labelled and labels is None and given.keys().isdisjoint({"gold", "correct"}):
        raise UsageError("Give the true labels too, or say which answers were right with correct=.")
    else:
        table = table_of(_SOURCE, "arrays", [])
    columns = list(table.columns)

    def name_of(title: str, value: Any) -> Any:
        if _is_path(value) or is_model(value):
            return value
        while any(column.name.casefold() == title.casefold() for column in columns):
            title += "="
        columns.append(column_of(title, value, _SOURCE))
        return title

    if is_array:
        given["probability"] = name_of("probabilities", source)
    if labels is not None:
        given["labels" if "gold" in given else "gold"] = name_of("labels", labels)
    if given.get("group") is False:
        given["no_group"] = not given.pop("group")
    for name in (
        "predicted",
        "confidence",
        "correct",
        "group",
        "escalate_to",
        "threshold_per",
        "weight",
    ):
        if name in given:
            given[name] = name_of("sample_weight" if name == "weight" else name, given[name])
    if is_array:
        # Beside the probabilities, a confidence is a ranking signal, and is found as one.
        given.pop("confidence", None)
    for name in ("by", "signal"):
        several = given.get(name, {})
        # A list that is shorter than the table names its columns.
        short = isinstance(several, list | tuple) and len(several) < max(len(table), 1)
        if not (short and all(isinstance(title, str) for title in several)):
            if not isinstance(several, Mapping):
                several = {getattr(several, "name", None) or name: several}
            given[name] = [name_of(str(title), values) for title, values in several.items()]
    if "classes" in given:
        given["classes"] = [*map(str, given["classes"])]
    given |= {name: bool(given.get(name)) for name in ("per_class", "recalibrate")}
    if "positive" in given:
        given["positive"] = str(given["positive"])
    if not len(whole := table_of(table.name, table.form, columns)):
        raise InputError(f"{_SOURCE}: it has no rows. Give at least one.")
    file = replace(table, columns=columns) if table.columns else whole
    return CalibrationOptions(file=file, **given)
