"""The labelling loop, from Python."""

import json
import operator
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueplumb.calibration.label.analysis import loop_findings
from trueplumb.calibration.label.events import Event
from trueplumb.calibration.label.export import labelled_columns
from trueplumb.calibration.label.loop import Loop, State
from trueplumb.calibration.label.pool import read_pool
from trueplumb.calibration.label.sections import sections, worded
from trueplumb.calibration.label.settings import LoopSettings
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.files.arrays import column_of
from trueplumb.files.labels import Options, all_yes_or_no, rightness
from trueplumb.files.table import Table
from trueplumb.metrics.rows import rows_read
from trueplumb.phrases import counted, quoted
from trueplumb.predictions.roles import is_missing
from trueplumb.predictions.rows import as_parquet
from trueplumb.report.report import Report
from trueplumb.spelling import spelled_for

# What a judge needs, unless the user says.
TRUST = 0.7
_LONE = "probabilities"
# So many answers of other classes, beside labels of only 0 and 1, are no accident.
_TELLING_ROWS = 10


class Labelling:
    """Hands out the rows that teach most, takes their labels, and reports at any time.

    A row is its position in the predictions, from 0.
    """

    def __init__(
        self, options: CalibrationOptions, *, trust: float | None, random_labels: bool
    ) -> None:
        if trust is not None and not (isinstance(trust, float) and 0 < trust < 1):
            raise UsageError("Give trust= as a share between 0 and 1, such as 0.8.")
        settings, self._options = LoopSettings.from_options(options), options
        options, are_verdicts = _with_lone_number(
            options, yes_no=settings.is_about_yes or bool(trust)
        )
        trust = trust or (TRUST if are_verdicts else None)
        settings = settings.changed(trust=trust, random_labels=bool(random_labels))
        pool, self._reading, self._table = read_pool(options, yes_no=settings.is_about_yes)
        if random_labels and pool.known is None:
            raise UsageError("random_labels= is about labels that come with the rows, and none do.")
        for note in self._reading.aside_notes():
            warnings.warn(note, stacklevel=4)
        self._loop = Loop(pool, settings)
        is_lone = options.confidence != self._options.confidence
        self._may_be_of_yes = is_lone and not pool.classes and pool.known is None

    @property
    def state(self) -> State:
        """One of "open", "waiting" (for rows that are held), "settled" and "used_up"."""
        return self._loop.state

    @property
    def held(self) -> list[int]:
        """The rows that `next` gave and that have not come back."""
        return sorted(self._loop.held)

    def next(self, n: int = 50) -> list[int]:
        """Return up to n rows to label, which nobody else holds; none once the loop is over."""
        if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 1:
            raise UsageError(f"Ask for a whole number of rows from 1 up, and not {n!r}.")
        rows = self._loop.choose(min(int(n), self._loop.rows.size))
        self._loop.apply(Event(kind="hand", rows=tuple(rows)))
        return rows

    def record(
        self, rows: Any, values: Any = None, *, labels: Any = None, correct: Any = None
    ) -> None:
        """Take the rows' true `labels`, or whether each answer was `correct`. A blank is a skip.

        Plain `values` are labels where the predictions have classes, and else say what was right.

        Raises:
            TrueplumbError: A label cannot be read, or its row has another. Nothing is recorded.
        """
        given = [own for own in (values, labels, correct) if own is not None]
        if len(given) != 1:
            raise UsageError("Give one label for each row: as labels=, as correct=, or in order.")
        numbers, cells = self._rows(rows), given[0]
        is_one = isinstance(cells, str) or not hasattr(cells, "__iter__")
        cells = [cells] if is_one else cells if hasattr(cells, "__len__") else list(cells)
        column = column_of("labels", cells, "record")
        if len(column) != len(numbers):
            sizes = counted(len(numbers), "row"), counted(len(column), "label")
            raise InputError(f"There are {sizes[0]} and {sizes[1]}. Give one label for each row.")
        if not numbers:
            return
        if column.shape not in ("text", "number", "empty") or column.fractional:
            raise InputError("Give each row one label: a class, or true or false.")
        blank, names = is_missing(column), column.labels.names
        said = [names[code] for code in column.labels.codes[~blank].tolist()]
        kept, skipped = (tuple(np.compress(own, numbers).tolist()) for own in (~blank, blank))
        with spelled_for("library"):
            if labels is not None and self._may_be_of_yes and all_yes_or_no(said):
                self._start_again_as_yes_no()
            if correct is not None or (values is not None and self._are_rightness(kept, said)):
                event = Event(kind="label", rows=kept, correct=_rightness(kept, said))
            else:
                event = Event(kind="label", rows=kept, labels=tuple(said))
            self._require_agreement(event)
        self._loop.apply(event)
        self._loop.apply(Event(kind="skip", rows=skipped))
        self._may_be_of_yes = False

    def _start_again_as_yes_no(self) -> None:
        """Labels of yes and no show that a lone number is P(yes), as they do in `measure`."""
        old = self._loop
        pool, self._reading, self._table = read_pool(self._options, yes_no=True)
        events = [
            Event(kind="hand", rows=tuple(old.held)),
            Event(kind="skip", rows=tuple(old.skipped)),
        ]
        self._loop = Loop(pool, old.settings, events)

    def _are_rightness(self, rows: tuple[int, ...], said: list[str]) -> bool:
        """Tell whether plain values say which answers were right, or name classes."""
        pool, words = self._loop.pool, {name.casefold() for name in said}
        if pool.yes_no or not pool.classes:
            return not pool.classes
        are_truths, known = words <= {"true", "false"}, Options(pool.classes)
        if not (are_truths or words <= {"0", "1"}):
            return False
        if all(known.find(word) < 0 for word in words):
            return are_truths or not any(map(str.isdecimal, pool.classes))
        others = sum(pool.answer(row) not in ("0", "1") for row in rows)
        if words and (are_truths or others >= max(_TELLING_ROWS, len(rows) / 2)):
            raise UsageError(
                "These values could be true labels, or could say which answers were right. Give "
                "them as labels= or as correct=."
            )
        return False

    def _require_agreement(self, event: Event) -> None:
        labels, given = self._loop.labels, dict[int, bool]()
        for row, came in zip(event.rows, self._loop.pool.outcomes(event).tolist(), strict=True):
            if given.setdefault(row, came) != came or (row in labels and labels[row].came != came):
                raise UsageError(f"Row {row:,} has another label. To change it, undo({row}) first.")

    def skip(self, rows: Any) -> None:
        """Give up on some rows. Each counts at its worst, until it gets a label."""
        self._loop.apply(Event(kind="skip", rows=self._rows(rows)))

    def undo(self, rows: Any = None) -> list[int]:
        """Take back the labels or skips of some rows, or else the last label. Return those rows."""
        numbers = tuple(self._loop.labels)[-1:] if rows is None else self._rows(rows)
        self._loop.apply(Event(kind="undo", rows=numbers))
        return list(numbers)

    def release(self, rows: Any = None) -> None:
        """Give back some rows that are held, or all of them, so that `next` offers them again."""
        numbers = tuple(self._loop.held) if rows is None else self._rows(rows)
        self._loop.apply(Event(kind="release", rows=numbers))

    def report(self) -> Report:
        """Return the findings so far. They are valid however often they are read."""
        findings = [*loop_findings(self._loop), rows_read(self._reading, len(self._loop.pool.rows))]
        with spelled_for("library"):
            return Report(worded(findings), sections)

    def export(self, path: str | os.PathLike[str] | None = None) -> pl.DataFrame:
        """Return the labelled rows with their weights. Write any .csv, .jsonl or .parquet too."""
        frame = labelled_columns(self._loop, self._table, self._reading)
        if path is not None:
            write_whole(Path(path), _as_file(frame, Path(path)))
        return frame

    def _rows(self, rows: Any) -> tuple[int, ...]:
        every: list[Any] = [rows] if isinstance(rows, str) or not np.iterable(rows) else list(rows)
        for row in every:
            if isinstance(row, bool | np.bool_) or not hasattr(row, "__index__"):
                raise InputError(f"{quoted(row)} is no row number. Give those that `next` gave.")
        numbers = tuple(map(operator.index, every))
        self._loop.pool.require_rows(numbers)
        return numbers

    def __repr__(self) -> str:
        return f"<labelling loop: {counted(len(self._loop.labels), 'label')}, {self.state}>"


def _with_lone_number(
    options: CalibrationOptions, *, yes_no: bool
) -> tuple[CalibrationOptions, bool]:
    """Say what an array of one value a row is, and whether it holds a judge's verdicts."""
    table = options.file
    if not isinstance(table, Table) or table.form != "arrays" or not options.probability:
        return options, False
    column = table.column(_LONE)
    if column.values.dtype == pl.Boolean:
        numbers = column_of(_LONE, column.values.cast(pl.Float64), table.name)
        columns = [numbers if c is column else c for c in table.columns]
        return options.model_copy(update={"file": replace(table, columns=columns)}), True
    has_classes = options.positive or options.classes or options.gold
    if column.shape != "number" or yes_no or (has_classes and options.predicted is None):
        return options, False
    renamed = [replace(c, name="confidence") if c is column else c for c in table.columns]
    changes = {
        "file": replace(table, columns=renamed),
        "probability": (),
        "confidence": "confidence",
    }
    return options.model_copy(update=changes), False


def _rightness(rows: tuple[int, ...], said: list[str]) -> tuple[bool, ...]:
    meant = {name: rightness(name) for name in set(said)}
    for row, name in zip(rows, said, strict=True):
        if meant[name] is None:
            raise InputError(
                f"Row {row:,}: {quoted(name)} does not say whether the answer was right. Give true "
                "or false. For true labels, give the answers with predicted=, or the class that "
                "the probability is of with positive=."
            )
    return tuple(bool(meant[name]) for name in said)


def _as_file(frame: pl.DataFrame, path: Path) -> bytes:
    if (suffix := path.suffix.lower()) == ".parquet":
        return as_parquet(frame)
    if suffix == ".jsonl":
        return frame.write_ndjson().encode()
    if suffix != ".csv":
        raise UsageError(f"{path}: name a .csv, .jsonl or .parquet file.")
    nested = [name for name, kind in frame.schema.items() if kind.is_nested() or kind == pl.Object]
    cells = [
        pl.Series(name, [cell and json.dumps(cell) for cell in frame[name].to_list()])
        for name in nested
    ]
    return frame.with_columns(cells).write_csv().encode()
