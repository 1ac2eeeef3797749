"""A user's table, whatever file it came from, and the record of how it was read."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from trueplumb.errors import InputError
from trueplumb.files.column import Column, name_key
from trueplumb.files.paths import column_at, paths_in
from trueplumb.phrases import counted, listed, quoted
from trueplumb.stats.arrays import Bools, Ints

_MOST_PATHS = 100


class SetAside(BaseModel):
    """A row that cannot be scored: where it is, why, and what would mend it.

    An `unlabelled` row only lacks a label, and so hides no mistake. One that only a file of labels
    holds has any `weight` that is given there. Neither is stored.
    """

    line: int
    cause: str
    mend: str
    unlabelled: bool = Field(default=False, exclude=True)
    weight: float = Field(default=np.nan, exclude=True)


class Reading(BaseModel):
    """How a file was read. `unit` is what `line` counts: a line, a row, a record or an index.

    `roles` says what each column that was used holds, and `scale` what its numbers are. Where yes
    is one class of a distribution, `options` has them all, in order.
    """

    source: str
    unit: str
    description: str
    roles: dict[str, str] = {}
    scale: str | None = None
    options: list[str] = []
    notes: list[str] = []
    set_aside: list[SetAside] = []

    def refusal(self, row: SetAside) -> str:
        """Write one set-aside row as a whole message."""
        return f"{self.source}, {self.unit} {row.line}: {row.cause}. {row.mend}"

    def aside_notes(self, noun: str = "row") -> list[str]:
        """Count the rows that were set aside and give the first, if there are any."""
        count = counted(len(self.set_aside), noun)
        return [f"{count} set aside. First, {self.refusal(row)}" for row in self.set_aside[:1]]

    def require_every_row(self, flag: str) -> None:
        """Stop at the first row that was set aside; `flag` is what asked for that."""
        if self.set_aside:
            more = len(self.set_aside) - 1
            rest = f" and {more:,} more" if more else ""
            raise InputError(
                f"{self.refusal(self.set_aside[0])}\nWithout {flag}, this row{rest} would be "
                "set aside and counted."
            )

    def nothing_left(self) -> InputError:
        """Build the error for a file whose every row was set aside."""
        first = self.refusal(self.set_aside[0])
        return InputError(f"{first}\nNo row could be used. {self.description}")


@dataclass(frozen=True)
class Table:
    """Columns of one length. `form` says how the file was saved; `unread` holds broken lines.

    `unanswered` stands for the rows that a file of labels has, and this table lacks.

    A table that comes from another tool's log names that `tool`, and has `notes` on how it was
    read. Rows that differ in a column named in `apart` are never only pooled. `advice` says how to
    get probabilities from the tool, and `faults` holds the rows that it failed on, by their line.
    `fields` names its metrics and the other fields that an option could have kept.
    """

    name: str
    form: str
    columns: list[Column]
    lines: Ints
    unit: str = "line"
    unread: list[SetAside] = field(default_factory=list)
    classes: tuple[str, ...] = ()
    unanswered: list[SetAside] = field(default_factory=list)
    tool: str = ""
    notes: tuple[str, ...] = ()
    apart: tuple[str, ...] = ()
    advice: str = ""
    fields: tuple[str, ...] = ()
    faults: dict[int, SetAside] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints) -> "Table":
        """Return the table cut down to these rows."""
        if len(rows) == len(self):
            return self
        return replace(self, columns=[c.take(rows) for c in self.columns], lines=self.lines[rows])

    def find(self, name: str | None) -> Column | None:
        """Find a column by its name, however it is cased, or by its number from 1."""
        same = [c for c in self.columns if c.name == name]
        same = same or [c for c in self.columns if name_key(c.name) == name_key(name or "") != ""]
        same = same or [c for number, c in enumerate(self.columns, 1) if str(number) == name]
        return same[0] if same else None

    def column(self, name: str) -> Column:
        """Return the column that the user named, by its name or by a dotted path."""
        if (column := self.find(name) or column_at(self.columns, name)) is None:
            raise self.error(f"there is no column {quoted(name)}. {self.listing()}")
        return column

    def paths(self) -> list[str]:
        """List what else an option may name: a log's other fields, and paths into the first row."""
        nested = (c for c in self.columns if c.values.dtype in (pl.Object, pl.Struct) and len(c))
        inner = (p for c in nested if not self.tool for p in paths_in(c.values[0], c.name))
        paths = dict.fromkeys(islice(chain(self.fields, inner), _MOST_PATHS))
        return [path for path in paths if self.find(path) is None]

    def listing(self) -> str:
        """List the columns, for a message."""
        titles = (quoted(c.name) + " (empty)" * (c.shape == "empty") for c in self.columns)
        return f"Its columns are {listed(titles, most=12)}."

    def error(self, message: str) -> InputError:
        """Build an error about the whole table."""
        return InputError(f"{self.name}: {message}")


class Sieve:
    """Sets rows aside, each for the first fault found in it. Any fault outranks a missing label."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.kept: Bools = np.ones(len(table), dtype=bool)
        self._sound: Bools = np.ones(len(table), dtype=bool)
        self.set_aside: dict[int, SetAside] = {}
        for row in np.flatnonzero(np.isin(table.lines, [*table.faults])) if table.faults else ():
            fault = table.faults[int(table.lines[row])]
            self.drop_row(int(row), fault.cause, fault.mend)

    def drop(
        self, faulty: Any, cause: str | Callable[[int], str], mend: str = "Correct it."
    ) -> None:
        """Set aside the rows marked in `faulty`. `cause` may be written from the row's number."""
        for row in np.flatnonzero(faulty & self._sound).tolist():
            self.drop_row(row, cause if isinstance(cause, str) else cause(row), mend)

    def drop_row(self, row: int, cause: str, mend: str = "Correct it.") -> None:
        """Set one row aside."""
        if self._sound[row]:
            self.kept[row] = self._sound[row] = False
            self.set_aside[row] = SetAside(line=int(self.table.lines[row]), cause=cause, mend=mend)

    def drop_unlabelled(self, rows: Bools, cause: str, *, final: bool = False) -> None:
        """Set aside rows that lack a label. If that is `final`, no later fault replaces it."""
        for row in np.flatnonzero(rows & self.kept).tolist():
            self.drop_row(row, cause, "Fill it in, or delete the row.")
            self.set_aside[row].unlabelled, self._sound[row] = True, not final
