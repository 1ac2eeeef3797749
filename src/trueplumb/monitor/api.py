"""Watch arrays, data frames and files from Python. Nothing is written unless `state` is given."""

import os
import threading
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from trueplumb.errors import UsageError
from trueplumb.files.arrays import column_of, is_frame, read_frame, table_of
from trueplumb.files.table import Table
from trueplumb.monitor.analysis import findings_of
from trueplumb.monitor.logs.pieces import label_tables_of
from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.sections.document import sections
from trueplumb.monitor.sections.sentences import worded
from trueplumb.monitor.watch.folder import Watch
from trueplumb.predictions.layouts.logs.reader import read_input
from trueplumb.report.report import Report
from trueplumb.runs.library import keywords

__all__ = ["Monitor", "measure"]
_SOURCE = "the input"
# These take a value a row, or the name of a column.
_OF_ROWS = ("confidence", "correct", "predicted", "gold", "id", "time", "group", "weight", "by")
_OF_A_BATCH = (*_OF_ROWS, "probability", "scale", "sheet", "strict")
_MOST_NOTES = 20


class Monitor:
    """A watch that takes batches as they come. The result does not depend on how they are split.

    With groups or weights, an alarm may come a little sooner when it is looked for more often.
    """

    @keywords(MonitorOptions, only=MonitorOptions.model_fields.keys() - {"labels"})
    def __init__(self, policy: Any = None, *, audit: int | None = None, **options: Any) -> None:
        """Start a watch, or go on with the one that is kept in `state`.

        Args:
            policy: A `Policy`, or the path of one.
            audit: How many unlabelled rows of each batch to draw for `sheet`; by default, none.
            options: See below. Those that name a column hold for every batch.
        """
        self._given = _without_none(options | {"policy": policy, "audit": audit})
        settings = self._options({})
        self._watch, self._lock = Watch(settings, settings.state), threading.Lock()
        self._notes: list[str] = []
        self._close = weakref.finalize(self, self._watch.close)

    @keywords(MonitorOptions, only=_OF_A_BATCH)
    def add(self, probabilities: Any = None, labels: Any = None, **columns: Any) -> Self:
        """Add a batch of rows, in the order of time, and return the monitor.

        Each keyword for a column takes its name, or a value a row. A label that has not come is
        None or NaN. Rows with no `id` are always new, unless they come in a file.

        Args:
            probabilities: As `Policy.apply` takes them; or a data frame, or a file's path.
            labels: The true labels, their column, or a file of them.
            columns: See below.

        Raises:
            TrueplumbError: The batch cannot be used. The watch is then as it was.
        """
        given = _batch(probabilities, labels, columns)
        if given["files"]:
            self._take(given, are_new=not _is_path(probabilities))
        return self

    def label(self, rows: Any, labels: Any = None, *, correct: Any = None) -> Self:
        """Add labels that came later, and return the monitor. A second label corrects the first.

        Args:
            rows: The rows' ids; or a data frame or a file with ids and labels, such as `sheet`.
            labels: The true label for each id.
            correct: Or else, whether each answer was right.
        """
        with MonitorOptions.spelled_for("library"):
            if not (_is_path(rows) or is_frame(rows)):
                if labels is None and correct is None:
                    raise UsageError("Give the true labels too, or correct=.")
                rows = _without_none({"id": rows, "true_label": labels, "correct": correct})
            elif labels is not None or correct is not None:
                raise UsageError("A table holds its own labels. Give it alone, or give ids.")
            if any(map(len, tables := list(label_tables_of(rows)))):
                self._take({"labels": tables}, are_new=True)
        return self

    def report(self) -> Report:
        """Return what the rows so far show. `report()["monitor"]` is the verdict on them all."""
        with self._lock, MonitorOptions.spelled_for("library"):
            snapshot = self._watch.look(options := self._options({}), self._notes)
            return Report(worded(findings_of(snapshot, options.margin)), sections)

    def sheet(self) -> dict[str, list[str]]:
        """Return the audit sheet as columns. Fill in the last, and give it to `label`."""
        with self._lock:
            rows = self._watch.sheet()
        return {title: cells for title, *cells in zip(*rows, strict=True)}

    def close(self) -> None:
        """Let go of the watch's file. That also happens when the monitor is no longer used."""
        self._close()

    def _take(self, given: dict[str, Any], *, are_new: bool) -> None:
        with self._lock:
            notes = self._watch.add(self._options(given), are_new=are_new)
            self._notes = list(dict.fromkeys([*self._notes, *notes]))[-_MOST_NOTES:]

    def _options(self, given: dict[str, Any]) -> MonitorOptions:
        options = MonitorOptions(**self._given | given)
        return options if "audit" in self._given else options.model_copy(update={"audit": 0})


@keywords(MonitorOptions)
def measure(
    probabilities: Any = None, labels: Any = None, *, audit: int | None = None, **options: Any
) -> Report:
    """Say whether rows, in the order of time, ever broke a promise.

    `report["monitor"].details["alarm_row"]` counts the rows up to the first alarm, and is None if
    there was none. The arguments are those of `Monitor` and of `Monitor.add`.

    Args:
        probabilities: As `Policy.apply` takes them; or a data frame, or a file's path.
        labels: The true labels, their column, or a file of them.
        audit: How many rows to draw for the sheet of the watch in `state`; by default, none.
        options: See below.

    Raises:
        TrueplumbError: The input or a setting cannot be used. It is also a ValueError.
    """
    keyword = {"weight": "sample_weight"}
    batch = {keyword.get(name, name): options.pop(name) for name in _OF_A_BATCH if name in options}
    monitor = Monitor(audit=audit, **options)
    try:
        return monitor.add(probabilities, labels, **batch).report()
    finally:
        monitor.close()


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _without_none(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value is not None}


def _batch(source: Any, labels: Any, given: dict[str, Any]) -> dict[str, Any]:
    """Gather any arrays as the columns of one table, and name each in the option that it was."""
    given, arrays = _without_none(given), dict[str, Any]()
    if source is None and given.keys().isdisjoint({"confidence", "correct", "predicted"}):
        raise UsageError("Give probabilities, a table, confidence= or correct=.")
    if given.get("group") is False:
        given["no_group"] = not given.pop("group")
    if _is_path(labels) and os.path.isfile(labels):  # noqa: PTH113
        given["labels"] = [labels]
    elif labels is not None:
        given["gold"] = labels
    is_table = _is_path(source) or is_frame(source)
    if source is not None and not is_table:
        arrays["probabilities"], given["probability"] = source, "probabilities"
    by = given.pop("by", None)
    if isinstance(by, str) or (
        is_table and isinstance(by, list | tuple) and _are_titles(by, source)
    ):
        given["by"] = by
    elif by is not None:
        by = by if isinstance(by, Mapping) else {getattr(by, "name", None) or "by": by}
        arrays |= {str(title): values for title, values in by.items()}
        given["by"] = [*map(str, by)]
    for name in (name for name in _OF_ROWS[:-1] if name in given and not _is_path(given[name])):
        arrays[name], given[name] = given[name], name
    if _is_path(source) and not arrays:
        return given | {"files": [source]}
    table = table_of(_SOURCE, "arrays", [])
    if is_table:
        table = read_input(source) if _is_path(source) else read_frame(source, _SOURCE)
    columns = [column for column in table.columns if column.name not in arrays]
    columns += [column_of(title, values, _SOURCE) for title, values in arrays.items()]
    whole: Table = table_of(table.name, table.form, columns)
    whole = replace(table, columns=columns) if table.columns else whole
    return given | {"files": [whole] if len(whole) else []}


def _are_titles(by: list[Any] | tuple[Any, ...], source: Any) -> bool:
    if not all(isinstance(title, str) for title in by):
        return False
    titles = by if _is_path(source) and len(by) < 10 else getattr(source, "columns", source)
    return not _is_path(titles) and {*by} <= {*map(str, titles)}
