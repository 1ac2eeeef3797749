"""The columns that describe a log's rows: the id, the time, slices, groups, weights, the model."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.labels import label_key
from trueplumb.files.table import Table
from trueplumb.monitor.logs.keys import keys_of, mixed
from trueplumb.monitor.logs.times import seconds_in
from trueplumb.monitor.options import NONE, MonitorOptions
from trueplumb.monitor.watch.record import ABSENT, Record, Rows
from trueplumb.phrases import quoted
from trueplumb.predictions.context import MOST_SLICES
from trueplumb.predictions.declarations import identifier, plain_weights
from trueplumb.predictions.groups import groups_of
from trueplumb.predictions.roles import holds_labels
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints

_OF_ONE_ROW = "request prediction response event transaction message record order ticket log"
_IDS = {
    "uuid",
    "guid",
    *(f"{noun}_{end}" for noun in _OF_ONE_ROW.split() for end in names.ID_WORDS),
}
_TIMES = (
    "timestamp",
    "time",
    "datetime",
    "created_at",
    "created",
    "logged_at",
    "ts",
    "date",
    "day",
)
_MODELS = names.MODEL | {"model_version", "response_model"}
_FEW_NUMBERS, _RANGE_ENDS, _OTHERS = 20, (0.2, 0.4, 0.6, 0.8), "(others)"
_MOST_MODELS = 100


@dataclass(frozen=True)
class Context:
    """Those columns of one table. `slices` has None for one that the policy names and it lacks."""

    id: Column | None
    time: Column | None
    group: Column | None
    weight: Column | None
    model: Column | None
    slices: list[Column | None]

    @classmethod
    def of(cls, table: Table, record: Record, options: MonitorOptions, notes: list[str]) -> Self:
        """Find them."""
        terms, times = record.terms, [c for key in _TIMES for c in table.columns if c.key == key]
        time = next((c for c in times if np.isfinite(seconds_in(c.sample)).any()), None)
        if options.time is not None:
            time = None if options.time == NONE else table.column(options.time)
        elif time is None and times and times[0].key != "time":
            notes.append(
                f"{quoted(times[0].name)} does not hold times of one meaning, so the rows are "
                "taken in the order of the file. Write them as in 2026-06-01T09:30:00Z."
            )
        needed = {name_key(by) for by in (*terms.by, *map(policy.sliced_by, record.rules)) if by}
        slices = [
            table.column(by) if name_key(by) in needed else table.find(by) for by in record.columns
        ]
        weights = [table.column(terms.weight)] if terms.weight else plain_weights(table)
        return cls(
            id_in(table, record, options),
            time,
            table.column(terms.group) if terms.group else None,
            next((c for c in weights if terms.weight or c not in slices), None),
            next((c for c in table.columns if c.key in _MODELS), None),
            slices,
        )

    @property
    def columns(self) -> list[Column]:
        """All that the table has."""
        every = self.id, self.time, self.group, self.weight, self.model, *self.slices
        return [column for column in every if column is not None]

    def fill(self, rows: Rows, table: Table, record: Record, notes: list[str]) -> None:
        """Write the rows' times, weights and slices."""
        rows["time"] = np.nan if self.time is None else seconds_in(self.time)
        rows["weight"] = 1 if self.weight is None else _weights(table, self.weight, notes)
        for at, (title, column) in enumerate(zip(record.columns, self.slices, strict=True)):
            rows["slice"][:, at] = ABSENT if column is None else _slices(column, title, record)

    def order(self, table: Table, times: Floats) -> Floats | None:
        """Return what puts the rows in the order of time. It may be a number, such as a day's."""
        if self.time is None:
            return None
        values = times if np.isfinite(times).any() else self.time.numbers
        if not np.isfinite(values).any():
            raise table.error(
                f"{quoted(self.time.name)} holds no times. Write them as in 2026-06-01T09:30:00Z, "
                f"or say {named('time', NONE)} to take the rows in the order of the file."
            )
        # A row with no time stays behind the one before it.
        return pl.Series(values).fill_nan(None).forward_fill().backward_fill().to_numpy()

    def groups(self, table: Table, at: Ints, record: Record, notes: list[str]) -> Ints:
        """Return a number that the rows of a group share, and 0 for a row that stands alone."""
        if self.group is not None:
            keys, blank = keys_of(self.group.take(at))
            return np.where(blank, 0, mixed(keys).view(np.int64))
        if record.terms.no_group or at.size < 2:
            return np.zeros(at.size, np.int64)
        texts = (c for tier in names.TEXT for c in table.columns if c.key in tier)
        text = next((column for column in texts if column.shape == "text"), None)
        taken = [column.name for column in self.columns if column is not self.id]
        if (found := groups_of(table, None, at, text=text, taken=taken)) is None:
            return np.zeros(at.size, np.int64)
        notes.append(found.note)
        return np.where(np.bincount(found.codes)[found.codes] > 1, found.codes + record.rows + 1, 0)

    def note_models(self, at: Ints, record: Record) -> None:
        """Keep the first place of each model's name, among rows that are about to be added."""
        if self.model is not None:
            labels = self.model.take(at).labels
            for code, first in zip(*np.unique(labels.codes, return_index=True), strict=True):
                if code >= 0 and len(record.models) < _MOST_MODELS:
                    record.models.setdefault(labels.names[code], record.rows + int(first))


def id_in(table: Table, record: Record, options: MonitorOptions) -> Column | None:
    """Find the ids: under the name that the user gives, that earlier logs had, or a usual one."""
    if options.id is not None:
        return None if options.id == NONE else table.column(options.id)
    usual = (c for c in table.columns if c.key in _IDS and holds_labels(c))
    unique = (c for c in usual if c.distinct > 0.9 * len(table))
    known = table.find(record.id_column) if record.id_column else None
    return known or identifier(table) or next(unique, None)


def _weights(table: Table, column: Column, notes: list[str]) -> Floats:
    """A row whose weight is blank counts as the heaviest."""
    weights = column.numbers
    for row in np.flatnonzero(~((weights >= 0) & (weights < 1e30)) & ~column.blank)[:1].tolist():
        raise table.error(
            f"{quoted(column.cell(row))} in {quoted(column.name)}, on {table.unit} "
            f"{table.lines[row]}, is no weight. Give a finite number of 0 or more."
        )
    if np.isnan(weights).all():
        raise table.error(f"{quoted(column.name)} is empty. Give each row its weight.")
    notes.append(f"{quoted(column.name)} is read as sampling weights.")
    return np.where(np.isnan(weights), np.nanmax(weights), weights)


def _slices(column: Column, title: str, record: Record) -> Ints:
    """Give each row its slice's place among the watch's, which are in the order of coming."""
    known = record.slices.setdefault(title, [])
    if not known and (ends := _ends(column, title, record)):
        record.ends[title] = ends
    if ends := record.ends.get(title, []):
        at = [f"{end:.10g}" for end in ends]
        between = (f"over {low}, up to {high}" for low, high in pairwise(at))
        shown: tuple[str, ...] = (f"up to {at[0]}", *between, f"over {at[-1]}")
        codes = np.where(np.isfinite(column.numbers), np.searchsorted(ends, column.numbers), -1)
    else:
        shown, codes = column.labels
    shown, places = (*shown, policy.BLANK), {label_key(name): at for at, name in enumerate(known)}
    present, first = np.unique(codes, return_index=True)
    lookup = np.zeros(len(shown), np.int64)
    for code in present[np.argsort(first)]:
        name = shown[code]
        name = name if label_key(name) in places or len(known) < MOST_SLICES else _OTHERS
        if (place := places.setdefault(label_key(name), len(known))) == len(known):
            known.append(name)
        lookup[code] = place
    return lookup[codes]


def _ends(column: Column, title: str, record: Record) -> list[float]:
    """Return the ends of a column's ranges: the policy's, or else those of the first log."""
    for rule in record.rules:
        if name_key(policy.sliced_by(rule) or "") == name_key(title):
            return list(rule["per"].get("ends", ()))
    few = _FEW_NUMBERS if column.fractional else MOST_SLICES // 4
    if column.shape != "number" or column.distinct <= few:
        return []
    ends = np.nanquantile(column.numbers, _RANGE_ENDS, method="lower")
    return [float(f"{end:.10g}") for end in np.unique(ends[np.isfinite(ends)])]
