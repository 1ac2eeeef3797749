"""Label a model's predictions: the ledger's entries become the events of a loop."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl

from trueplumb.calibration.label.analysis import loop_findings
from trueplumb.calibration.label.events import Event
from trueplumb.calibration.label.export import WEIGHT, labelled_columns
from trueplumb.calibration.label.loop import Loop
from trueplumb.calibration.label.pool import Pool
from trueplumb.calibration.label.run.book import FILE, MODEL, Book, Entry
from trueplumb.calibration.label.run.subject import LABELLED_BY, Subject
from trueplumb.calibration.label.settings import LoopSettings
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.plan import Plan
from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import Options, in_order, label_key, rightness, truth
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.rows import rows_read
from trueplumb.metrics.settings import checked
from trueplumb.phrases import quoted
from trueplumb.predictions.sheets import csv_of
from trueplumb.spelling import named

TABLE_FILE, READING_FILE = "table.parquet", "reading.json"
OTHER = "(other)"
_FILLER = names.NUMBER_WORDS | names.PERCENT_WORDS | {"of", "is", "class", "y", "hat", "model"}
_RIGHTNESS = ("right", "wrong")


class Predicted(Subject):
    """A row is a row of the user's table."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        stored = Pool.from_files(plan.inputs)
        is_pair = len(stored.classes) == 2 and (stored.yes_no or not stored.open)
        self._others = () if is_pair or (stored.yes_no and not stored.open) else (OTHER,)
        # Labels are checked against `choices`, which may offer one that is no class.
        self.pool = replace(stored, open=True)
        self.reading = Reading.model_validate_json(plan.inputs[READING_FILE])
        self._loops = WeakKeyDictionary[Book, tuple[Loop, int]]()

    @cached_property
    def _classes(self) -> tuple[str, ...]:
        is_ranked = len(self.pool.rows.option_sets) > 1
        return (*(in_order(self.pool.classes) if is_ranked else self.pool.classes), *self._others)

    def choices(self, row: int) -> tuple[str, ...]:
        """Return the classes, the row's own options, or right and wrong."""
        if self.task.asks != "option":
            return _RIGHTNESS if self.task.asks == "rightness" else self._classes
        rows = self.pool.rows
        return *in_order(rows.option_sets[rows.option_set[self.pool.index[row]]]), OTHER

    def question(self, _: int) -> str:
        """Ask for the truth, or else whether the answer was right."""
        if self.task.instructions:
            return self.task.instructions
        if self._event:
            return f"Is it {quoted(self._event)}?"
        return (
            "Is the answer right?" if self.task.asks == "rightness" else "What is the true label?"
        )

    @cached_property
    def _event(self) -> str:
        """What yes means, if only a column's name tells it, as `p_spam` does."""
        stated = [name for name, role in self.reading.roles.items() if role == "probability"]
        if not self.pool.yes_no or len(stated) > 1 or Options(self._classes).yes() < 0:
            return ""
        words = (word for name in stated for word in name_key(name).split("_"))
        return " ".join(word for word in words if word not in _FILLER and truth(word) is None)

    def meant_by(self, row: int, word: str) -> str | None:
        """Take yes and no for a question of two sides, and "other" for none of the classes."""
        choices, rows = self.choices(row), self.pool.rows
        if self.task.asks == "rightness":
            return None if (right := rightness(word)) is None else _RIGHTNESS[not right]
        if self.pool.yes_no and len(choices) == 2 and label_key(word) in ("yes", "no"):
            return Options(choices).spelling(rows.option_sets[0][bool(truth(word))])
        if self._event and label_key(word).removeprefix("not ") == self._event:
            return rows.option_sets[0][label_key(word) == self._event]
        return OTHER if OTHER in choices and label_key(word) in ("other", "none of these") else None

    def labels_in(self, known: Event) -> dict[int, str]:
        """Spell the labels that came with some predictions as these rows take them."""
        came, classes = self.pool.outcomes(known).tolist(), Options(self.pool.classes)
        if self.task.asks == "rightness":
            return {row: _RIGHTNESS[not right] for row, right in zip(known.rows, came, strict=True)}
        if known.labels:
            return dict(zip(known.rows, map(classes.spelling, known.labels), strict=True))
        sides = self.pool.rows.option_sets[0]
        return {
            row: sides[own] if self.pool.yes_no else (own and self.pool.answer(row)) or OTHER
            for row, own in zip(known.rows, came, strict=True)
        }

    def settings(self, book: Book, **changes: Any) -> LoopSettings:
        """Return the plan's settings, with the aims that were given since."""
        aims = {name: own for name, own in (book.aims | changes).items() if name != "limit"}
        settings = checked(LoopSettings, self.plan.record.settings["measure"]).changed(**aims)
        if settings.is_about_yes and not self.pool.yes_no:
            raise UsageError(
                "That promise is about one class, and this labelling is about the answers. Begin "
                f"another with {named('new', True)} and {named('positive', 'CLASS')}."
            )
        return checked(LoopSettings, vars(settings))

    def loop(self, book: Book) -> Loop:
        """Return the loop as it stands after a book's entries."""
        loop, applied = self._loops.get(book, (None, 0))
        if loop is None or any(entry.aims for entry in book.entries[applied:]):
            loop, applied = Loop(self.pool, self.settings(book)), 0
        for event in (e for entry in book.entries[applied:] for e in self._events(entry)):
            loop.apply(event)
        self._loops[book] = loop, len(book.entries)
        return loop

    def _events(self, entry: Entry) -> Iterator[Event]:
        rows = tuple(entry.rows)
        if entry.corrects:
            yield Event(kind="undo", rows=rows)
        if entry.kind == "label":
            yield self._labelled(entry.rows[0], entry.label)
        elif entry.kind in ("hand", "skip", "undo"):
            yield Event(kind=entry.kind, rows=rows)
        if entry.kind == "undo":
            yield Event(kind="hand", rows=rows)

    def _labelled(self, row: int, label: str) -> Event:
        if self.task.asks == "rightness":
            return Event(kind="label", rows=(row,), correct=(label == _RIGHTNESS[0],))
        return Event(kind="label", rows=(row,), labels=(label,))

    def choose(self, book: Book, n: int) -> list[int]:
        """Return the rows that teach most."""
        return self.loop(book).choose(n)

    def is_settled(self, book: Book) -> bool:
        """Say whether the loop is."""
        return self.loop(book).state == "settled"

    def revealed(self, row: int, label: str) -> dict[str, Any]:
        """Return the model's answer and its probability, and whether the label bears it out."""
        rows, at = self.pool.rows, self.pool.index[row]
        (came,), stated = self.pool.outcomes(self._labelled(row, label)), rows.probability[at]
        said_no = self.pool.yes_no and rows.predicted[at] != 1
        return {
            "answer": None if self.task.asks == "rightness" else self.pool.answer(row),
            "probability": 1 - stated if said_no else stated,
            "right": came != said_no,
        }

    def findings(self, book: Book) -> list[Finding]:
        """Return the loop's findings, and how the rows were read."""
        return [*loop_findings(self.loop(book)), rows_read(self.reading, len(self.pool.rows))]

    @cached_property
    def _table(self) -> Table:
        frame = pl.read_parquet(io.BytesIO(self.plan.inputs[TABLE_FILE]))
        return Table("", "", [Column(own.name, own) for own in frame], self.pool.lines)

    def exported(self, book: Book) -> bytes:
        """Return the loop's table, and who gave each label."""
        loop = self.loop(book)
        frame, rows = labelled_columns(loop, self._table, self.reading), sorted(loop.weights())
        theirs = self._table.find(LABELLED_BY)

        def by(row: int) -> str:
            if row in loop.brought and book.giver.get(row, FILE) == FILE:
                return theirs.cell(row) if theirs else ""
            return MODEL if row in book.said.get(MODEL, ()) else "person"

        return csv_of(
            frame.with_columns(
                pl.col(WEIGHT).round(6),
                pl.Series(LABELLED_BY, [by(row) or None for row in rows], pl.String),
            )
        )
