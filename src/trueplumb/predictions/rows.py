"""Predictions beside their true labels: the one form that every layout is read into."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from trueplumb.stats.arrays import Bools, Floats, Ints

UNKNOWN = -1
# The context's column of groups, and the start of the name of each column of slices.
GROUP, BY = "group", "by:"
# Its columns of sampling weights, and of the number of rows that each row stands for.
WEIGHT, COUNT = "weight", "count"
# The unscored rows' column of the name of the true class; null where that is not known.
TRUTH = "truth"
_ROWS_FILE = "predictions.parquet"
_OPTIONS_FILE = "options.json"


@dataclass(frozen=True)
class Predictions:
    """One entry a row in each array.

    `type` and `kind` are positions in QUESTION_TYPES and PROBABILITY_KINDS. `gold` and `predicted`
    are positions in the row's own option set; a yes/no row's options are no, then yes. Any of the
    three but `type` may be UNKNOWN. `probability` is as stated, before any renormalising: that of
    the answer given, or of yes on a yes/no row. `total` is the sum of the row's stated
    distribution. `signal` is a vendor's confidence. NaN is an absent number, and pads
    `distribution`. `context` holds the columns that context.py names.

    Multi-label rows have `truths`: 1, 0 or UNKNOWN for each of their one set of options. Their
    `distribution` holds each label's own probability, and multilabel/rows.py takes them apart. A
    label that a top-k list leaves out is `unlisted`, and has a probability of 0.

    `unscored` has a row for each labelled row that has no usable prediction: its `line`, its `type`
    or UNKNOWN, and its truth, slices, group, weight and count. They stay when rows are taken.
    """

    option_sets: tuple[tuple[str, ...], ...]
    line: Ints
    type: Ints
    kind: Ints
    option_set: Ints
    gold: Ints
    predicted: Ints
    correct: Bools
    probability: Floats
    total: Floats | None = None
    distribution: Floats | None = None
    truths: Ints | None = None
    unlisted: Bools | None = None
    signal: Floats | None = None
    text: pl.Series | None = None
    context: pl.DataFrame | None = None
    unscored: pl.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.line)

    def take(self, rows: Bools | Ints) -> Self:
        """Return the rows that are marked true, or those at the given places."""
        if rows.dtype == bool and rows.all():
            return self
        places = np.flatnonzero(rows) if rows.dtype == bool else rows
        cut: dict[str, Any] = {
            name: constant(values[0], places.size) if _is_constant(values) else values[places]
            for name, values in self._arrays().items()
        }
        return replace(self, **cut, context=None if self.context is None else self.context[places])

    def repeated(self) -> Self:
        """Return the rows, and the unscored ones, each written as often as it was counted."""
        rows, unscored = self, self.unscored
        if self.context is not None and COUNT in self.context.columns:
            places, context = _repeated(self.context)
            rows = replace(replace(self, context=None).take(places), context=context)
        if unscored is not None and COUNT in unscored.columns:
            rows = replace(rows, unscored=_repeated(unscored)[1])
        return rows

    def with_unscored(self, rows: "Predictions") -> Self:
        """Return these rows with others, which have the same context, counted as unscored."""
        if not len(rows):
            return self
        more = unscored_frame(rows.line, rows.type, rows.context).with_columns(rows.true_names())
        frames = [more] if self.unscored is None else [self.unscored, more]
        return replace(self, unscored=pl.concat(frames, how="diagonal"))

    def column(self, name: str) -> pl.Series | None:
        """Return one column of the context, if there is such a column."""
        return None if self.context is None else self.context.get_column(name, default=None)

    def names(self, positions: Ints) -> tuple[list[str], Ints]:
        """Return the options of all rows by name, and each given position's place among them."""
        place: dict[str, int] = {}
        table = np.full((len(self.option_sets), max(map(len, self.option_sets)) + 1), UNKNOWN)
        for at in distinct(self.option_set):
            options = self.option_sets[at]
            table[at, : len(options)] = [place.setdefault(name, len(place)) for name in options]
        return list(place), positions if len(table) == 1 else table[self.option_set, positions]

    def true_names(self) -> pl.Series:
        """Return the name of each row's one true class, or null."""
        names, gold = self.names(self.gold)
        known = gold if self.truths is None else constant(UNKNOWN, len(self))
        return pl.Series(TRUTH, [*names, None], pl.String).gather(known)

    def label(self, row: int, position: int) -> str | None:
        """Return the name of one of a row's options."""
        return None if position == UNKNOWN else self.option_sets[self.option_set[row]][position]

    def rows_by_option_count(self) -> Ints:
        """Count the rows that offer 0 (options not known), 1, 2 and more options."""
        sizes = [len(options) for options in self.option_sets]
        rows = [len(self)] if len(sizes) == 1 else np.bincount(self.option_set, None, len(sizes))
        return np.bincount(sizes, rows).astype(np.int64)

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Put parts one after another."""
        if len(parts) == 1:
            return parts[0]
        width = max(
            (p.distribution.shape[1] for p in parts if p.distribution is not None), default=0
        )
        frames = []
        option_sets: list[tuple[str, ...]] = []
        for part in parts:
            stated = np.empty((len(part), 0)) if part.distribution is None else part.distribution
            padding = ((0, 0), (0, width - stated.shape[1]))
            widened = np.pad(stated, padding, constant_values=np.nan) if width else None
            option_set = part.option_set + len(option_sets)
            frames.append(replace(part, distribution=widened, option_set=option_set)._frame())
            option_sets += part.option_sets
        return cls._from_columns(pl.concat(frames, how="diagonal"), option_sets)

    def to_files(self, prefix: str = "") -> dict[str, bytes]:
        """Return the files that keep these rows, but not their context, in a bundle."""
        options = json.dumps(self.option_sets, ensure_ascii=False).encode()
        return {prefix + _ROWS_FILE: as_parquet(self._frame()), prefix + _OPTIONS_FILE: options}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], prefix: str = "") -> "Predictions":
        """Read what `to_files` wrote."""
        stored = files[prefix + _ROWS_FILE]
        # A column at a time, so that each takes the memory that the last was unpacked in.
        columns = (
            pl.read_parquet(stored, columns=[name]).to_series()
            for name in pl.read_parquet_schema(stored)
        )
        return cls._from_columns(columns, json.loads(files[prefix + _OPTIONS_FILE]))

    def _arrays(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)[1:-2]}
        return {name: array for name, array in values.items() if array is not None}

    def _frame(self) -> pl.DataFrame:
        arrays = self._arrays()
        varying = [pl.Series(name, v) for name, v in arrays.items() if not _is_constant(v)]
        fixed = {n: pl.lit(int(v[0]), pl.Int64) for n, v in arrays.items() if _is_constant(v)}
        return pl.DataFrame(varying).with_columns(**fixed).select(list(arrays))

    @classmethod
    def _from_columns(
        cls, columns: Iterable[pl.Series], option_sets: Sequence[Sequence[str]]
    ) -> Self:
        arrays: dict[str, Any] = {}
        for series in columns:
            name = series.name
            if series.dtype.is_integer() and len(series) and series.min() == series.max():
                arrays[name] = constant(series[0], len(series))
            else:
                arrays[name] = series if name == "text" else series.to_numpy()
        return cls(tuple(map(tuple, option_sets)), **arrays)


def unscored_frame(line: Ints, type_: Ints, context: pl.DataFrame | None) -> pl.DataFrame:
    """Keep of some rows what tells which claims they count against."""
    columns = [pl.Series("line", line, pl.Int64), pl.Series("type", type_, pl.Int64)]
    for column in [] if context is None else context.get_columns():
        if column.name == GROUP or column.name.startswith(BY):
            columns.append(column.cast(pl.Int64 if column.name == GROUP else pl.String))
        elif column.name in (WEIGHT, COUNT):
            columns.append(column)
    return pl.DataFrame(columns)


def _repeated(frame: pl.DataFrame) -> tuple[Ints, pl.DataFrame | None]:
    """Return each copy's place, and its columns. Copies whose group is UNKNOWN each stand alone."""
    places = np.repeat(np.arange(frame.height), frame[COUNT].fill_null(1).to_numpy())
    if frame.width == 1:
        return places, None
    copies = frame.drop(COUNT)[places]
    if GROUP in copies.columns:
        group, fresh = pl.col(GROUP), pl.col(GROUP).max() + 1 + pl.int_range(pl.len())
        alone = pl.when(group == UNKNOWN).then(fresh).otherwise(group)
        copies = copies.with_columns(alone.alias(GROUP))
    return places, copies


def as_parquet(frame: pl.DataFrame) -> bytes:
    """Return a frame as the content of a Parquet file."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _is_constant(values: object) -> bool:
    return isinstance(values, np.ndarray) and values.strides == (0,) and values.size > 1


def distinct(values: Ints) -> list[int]:
    """List the values that occur, at once if they came from `constant`."""
    return [int(value) for value in np.unique(values[:1] if values.strides == (0,) else values)]


def constant(value: int, n: int) -> Ints:
    """Return one value for every row, without the memory for them."""
    return np.broadcast_to(np.int64(value), n)
