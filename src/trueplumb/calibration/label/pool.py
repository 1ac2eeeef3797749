"""The rows that may be labelled, with their predictions and any labels that came with them."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from trueplumb.calibration.comparison import model_column
from trueplumb.calibration.label.events import Event
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.errors import InputError, UsageError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import Options, all_yes_or_no, classes_of, rightness, tidy, truth
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions import label_file, layouts
from trueplumb.predictions.context import Context
from trueplumb.predictions.declarations import refuse_weights
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs.reader import read_input
from trueplumb.predictions.roles import Roles, find_roles, is_missing, without_ignored
from trueplumb.predictions.rows import BY, GROUP, UNKNOWN, Predictions, as_parquet, distinct
from trueplumb.predictions.unlabelled import STAND_IN, read_unlabelled
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_FILE, _LINES_FILE = "pool.json", "lines.parquet"
_FRAMES = ("context", "unscored")


@dataclass(frozen=True)
class Pool:
    """The true labels of `rows` are stand-ins. `lines` has the line of each row of the table.

    A label is one of `classes`, or any other too if they are `open`. There are none if the rows
    do not say what the model answered. `known` holds the labels that the table had.
    """

    rows: Predictions
    lines: Ints
    classes: tuple[str, ...]
    open: bool
    known: Event | None = None

    @property
    def yes_no(self) -> bool:
        """Whether the probabilities are of one class, and not of the answer given."""
        return QUESTION_TYPES[int(self.rows.type[0])] == "noul"

    @cached_property
    def positions(self) -> Ints:
        """The row number of each prediction."""
        return np.searchsorted(self.lines, self.rows.line)

    @cached_property
    def index(self) -> Ints:
        """The place of each row among the predictions, or UNKNOWN if it has no usable one."""
        index = np.full(self.lines.size, UNKNOWN)
        index[self.positions] = np.arange(len(self.rows))
        return index

    def answer(self, row: int) -> str | None:
        """Return the model's answer, if it is known."""
        at = self.index[row]
        return None if at == UNKNOWN else self.rows.label(at, self.rows.predicted[at])

    def require_rows(self, rows: Sequence[int]) -> None:
        """Stop at a number that is no row's."""
        for row in (row for row in rows if not 0 <= row < self.lines.size):
            raise InputError(
                f"There is no row {row:,}. Rows run from 0 to {self.lines.size - 1:,}."
            )

    def outcomes(self, event: Event) -> Bools:
        """Say whether each labelled row is a yes or, for other questions, answered rightly."""
        self.require_rows(event.rows)
        at = self.index[list(event.rows)]
        if not event.labels:
            right = np.array(event.correct, bool)
            return right == (self.rows.predicted[at] == 1) if self.yes_no else right
        if not self.classes:
            raise UsageError(
                "These rows do not say what the model answered, so a true label does not tell if "
                f"it was right. Say that instead, or give the answers with {named('predicted')} or "
                f"the class that the probability is of with {named('positive')}."
            )
        came = []
        for row, place, label in zip(event.rows, at.tolist(), event.labels, strict=True):
            if (found := self._options.find(label)) < 0 and not self.open:
                raise InputError(
                    f"Row {row:,}: {self._options.stranger(label)}. Correct it, or name the "
                    f"classes with {named('classes')}."
                )
            options = self.rows.option_sets[self.rows.option_set[place]]
            wanted = options[1 if self.yes_no else self.rows.predicted[place]]
            came.append(found >= 0 and found == self._options.find(wanted))
        return np.array(came, bool)

    @cached_property
    def _options(self) -> Options:
        return Options(self.classes)

    def to_files(self) -> dict[str, bytes]:
        """Return the files that keep the pool in a bundle."""
        known = self.known and self.known.model_dump()
        own = json.dumps({"classes": self.classes, "open": self.open, "known": known}).encode()
        frames = {f"{name}.parquet": getattr(self.rows, name) for name in _FRAMES}
        frames[_LINES_FILE] = pl.DataFrame({"line": self.lines})
        files = {name: as_parquet(frame) for name, frame in frames.items() if frame is not None}
        return self.rows.to_files() | files | {_FILE: own}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Read what `to_files` wrote."""
        own, rows = json.loads(files[_FILE]), Predictions.from_files(files)
        context, unscored = (
            pl.read_parquet(io.BytesIO(files[name])) if name in files else None
            for name in (f"{name}.parquet" for name in _FRAMES)
        )
        lines = pl.read_parquet(io.BytesIO(files[_LINES_FILE]))
        rows, known = replace(rows, context=context, unscored=unscored), own["known"]
        known = known and Event.model_validate(known)
        return cls(rows, lines["line"].to_numpy(), tuple(own["classes"]), own["open"], known)


def read_pool(options: CalibrationOptions, *, yes_no: bool = False) -> tuple[Pool, Reading, Table]:
    """Read one model's predictions, of which any may have a label. `yes_no` asks for P(yes)."""
    table = read_input(options.file, options, sheet=options.sheet, needs_texts=True)
    table, hints = layouts.recast(*label_file.with_true_labels(table, options))
    hints = replace(hints, wants_yes_no=hints.wants_yes_no or yes_no)
    refuse_weights(table, "in the labelling loop", [*hints.probability, *options.by])
    if column := model_column(table):
        raise table.error(f"{quoted(column.name)} names several models. Give the rows of one.")
    context = Context(options.by, options.grouping)
    bare = context.hidden_from(table, hints)
    roles = find_roles(bare, hints)
    truths = roles.gold and without_ignored(roles.gold)
    rows, reading, classes, is_open = _predictions(bare, hints, roles, truths)
    _require_one_question(table, rows, hints)
    if truth_column := truths or roles.correct:
        reading.roles[truth_column.name] = "true label" if truths else "right or wrong"
    if options.strict:
        reading.require_every_row(named("strict", True))
    rows = context.attached(rows, table, reading, pairable=False)
    if rows.context is not None:
        kept = [name for name in rows.context.columns if name == GROUP or name.startswith(BY)]
        rows = replace(rows, context=rows.context.select(kept) if kept else None)
    rows = replace(rows, text=None, signal=None)
    pool = Pool(rows, np.asarray(table.lines), classes, is_open, _known(truths, roles.correct))
    if pool.known is not None:
        pool.outcomes(pool.known)
    return pool, reading, table


def _predictions(
    table: Table, hints: Hints, roles: Roles, truths: Column | None
) -> tuple[Predictions, Reading, tuple[str, ...], bool]:
    """Return the rows and their reading; the classes, and whether a label may be another."""
    named_in = [c.take(np.flatnonzero(~is_missing(c))) for c in (truths, roles.predicted) if c]
    seen = hints.classes or tuple(classes_of((c.labels.counts() for c in named_in), []))
    stand_in = Column(STAND_IN, pl.repeat(True, len(table), eager=True))
    pick = layouts.pick(table, replace(roles, correct=roles.correct or stand_in), hints)
    if pick is None:
        raise table.error(
            f"no probabilities were found. {table.listing()} Labelling needs a model's "
            f"predictions: name them with {named('probability', 'COLUMN')}."
        )
    first, *others = pick.source.columns
    if others or first.shape not in ("number", "text"):
        return _distributions(table, hints, seen if truths else ())
    says_top = first.words & (names.TOP_WORDS | names.RIGHT_WORDS) or roles.correct
    is_of_answer = hints.of_answer or roles.predicted or (says_top and not truths)
    if hints.positive is None and is_of_answer and not (hints.wants_yes_no and not hints.of_answer):
        seen = seen if roles.predicted else ()
    elif len(seen) < 2 or hints.positive is not None:
        seen = _with_both_sides(seen, hints.positive)
    rows, reading = read_unlabelled(table, hints, seen)
    is_pair = len(seen) == 2 and (all_yes_or_no(seen) or not seen[0].startswith("not "))
    is_yes_no = QUESTION_TYPES[rows.type[0]] == "noul"
    return rows, reading, seen, not (hints.classes or (is_yes_no and is_pair))


def _distributions(
    table: Table, hints: Hints, labels: tuple[str, ...]
) -> tuple[Predictions, Reading, tuple[str, ...], bool]:
    """The numbers name their classes, or else `labels` do, in order, if they show every one."""
    rows, reading = read_unlabelled(table, replace(hints, positive=None, wants_yes_no=False), ())
    classes = tuple(rows.names(rows.predicted)[0])
    are_others = bool(labels) and max(map(Options(classes).find, labels)) < 0
    if renamed := are_others and len(labels) == len(classes):
        classes = labels
    is_open = len(rows.option_sets) > 1 or rows.distribution is None
    if renamed or hints.positive is not None or hints.wants_yes_no:
        rows, reading = read_unlabelled(table, hints, classes)
    return rows, reading, classes, is_open


def _with_both_sides(seen: tuple[str, ...], positive: str | None) -> tuple[str, ...]:
    """Complete the classes of a yes/no question, of which the labels may show one or none."""
    yes = [] if positive is None or Options(seen).find(positive) >= 0 else [tidy(positive)]
    if len(classes := (*seen, *yes)) > 1:
        return classes
    if not classes or truth(classes[0]) is not None:
        return ("0", "1") if classes and classes[0] in "01" else ("no", "yes")
    return f"not {classes[0]}", classes[0]


def _require_one_question(table: Table, rows: Predictions, hints: Hints) -> None:
    if rows.truths is not None:
        raise table.error("each row has several labels. Give the probabilities of one label.")
    if PROBABILITY_KINDS.index("none") in distinct(rows.kind):
        raise table.error("some rows have no probability. Give each answer's, or leave them out.")
    if len(distinct(rows.type)) > 1 or len(distinct(rows.kind)) > 1:
        raise table.error("it holds several types of question or kinds of probability. Give one.")
    if hints.wants_yes_no and QUESTION_TYPES[rows.type[0]] != "noul":
        classes = rows.names(rows.predicted)[0]
        raise UsageError(
            f"What was asked for is about one class. Give its probability, and name it with "
            f"{named('positive', 'CLASS')}{f' ({listed(classes)})' if classes else ''}."
        )


def _known(truths: Column | None, correct: Column | None) -> Event | None:
    if (column := truths or correct) is None or not (
        rows := np.flatnonzero(~is_missing(column))
    ).size:
        return None
    said = [column.labels.names[code] for code in column.labels.codes[rows].tolist()]
    if truths:
        return Event(kind="label", rows=tuple(rows.tolist()), labels=tuple(said))
    marks = {name: rightness(name) for name in said}
    for name in (name for name in marks if marks[name] is None):
        raise InputError(
            f"Row {rows[said.index(name)]:,}: {quoted(name)} in {quoted(column.name)} says neither "
            "right nor wrong. Write true or false, or leave it blank."
        )
    return Event(
        kind="label", rows=tuple(rows.tolist()), correct=tuple(bool(marks[s]) for s in said)
    )
