"""A whole distribution a row, as a matrix, and how cells that hold lists or maps become one."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from trueplumb.files import limits, names
from trueplumb.files.column import Column, as_number, labelled_numbers
from trueplumb.files.labels import tidy
from trueplumb.phrases import counted, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.source import Evidence, Search, Source, are_whole, surest
from trueplumb.predictions.rows import constant
from trueplumb.stats.arrays import Floats, Ints


@dataclass
class Matrix:
    """Numbers padded with NaN, and each row's options. Unnamed ones are numbered from 0.

    In `top_k` maps no row names every class, and `shuffled` maps name theirs in different orders.
    `tokens` are a language model's likeliest. `total` is what each row is to be divided by.
    """

    source: Source
    numbers: Floats
    option_sets: list[tuple[str, ...]]
    option_set: Ints
    named: bool
    shuffled: bool = False
    top_k: bool = False
    tokens: bool = False
    total: Floats | float = 1.0

    @classmethod
    def of(cls, source: Source, numbers: Floats) -> "Matrix":
        """Take an array, whose rows all have the same options."""
        options = source.classes or numbered(numbers.shape[1])
        return cls(source, numbers, [options], constant(0, len(numbers)), bool(source.classes))

    @property
    def sizes(self) -> Ints:
        """The number of each row's options."""
        return np.array([len(options) for options in self.option_sets])[self.option_set]


def numbered(count: int, first: int = 0) -> tuple[str, ...]:
    """Name classes by their positions."""
    return tuple(map(str, range(first, first + count)))


def nested_columns(search: Search, shape: str) -> Iterator[Source]:
    """Yield each column whose cells have this shape."""
    if [column.shape for column in search.given] == [shape]:
        yield Source(search.given, Evidence.GIVEN)
    for column in (c for c in search.rest if c.shape == shape):
        reasons = {
            Evidence.CELLS_CALLED_PROBABILITIES: column.key in names.PROBABILITY_WORDS,
            Evidence.CELLS_CALLED_SOME_PROBABILITIES: column.words & names.PROBABILITY_WORDS,
            Evidence.CELLS_CALLED_SCORES: column.words & names.NUMBER_WORDS,
            Evidence.CELLS_ALONE: len(search.table.columns) <= 2 and search.roles.text is None,
        }
        # Adding up a thousand classes takes long, and a telling name makes it needless.
        if surest(reasons) > Evidence.CELLS_ADD_UP:
            reasons[Evidence.CELLS_ADD_UP] = are_whole([*map(_total, column.sample.nested)])
        yield Source([column], surest(reasons))


def _total(cell: object) -> float:
    mapping = labelled_numbers(cell)
    values = mapping.values() if mapping else cell if isinstance(cell, list) else [None]
    return sum(map(as_number, values))


def matrix_of_cells(draft: Draft, source: Source) -> Matrix:
    """Gather a column's cells, each with its own options."""
    column, roles = source.columns[0], draft.roles
    # A Parquet struct has a field for every option of any row; a row's own are those filled.
    sparse = isinstance(column.values.dtype, pl.Struct)
    if sparse and (matrix := _of_fields(draft, source)):
        return matrix
    # Labels that are positions count within each row's own order of options.
    by_position = roles.gold is not None and roles.gold.shape == "number"
    sets: dict[Hashable, tuple[int, tuple[str, ...]]] = {}
    tidied = cache(tidy)
    rows: dict[int, list[float]] = {}
    option_set, named, shuffled = np.zeros(len(column), np.int64), bool(roles.options), False
    for row, cell in enumerate(column.nested):
        if (mapping := labelled_numbers(cell)) is not None:
            keys = [key for key, value in mapping.items() if not (sparse and value is None)]
            values, named = [mapping[key] for key in keys], True
        else:
            values = cell if isinstance(cell, list) else []
            keys = roles.options.nested[row] if roles.options else list(numbered(len(values)))
        if fault := _fault(column, row, keys, values, least=1 if mapping else 2):
            draft.drop_row(row, fault)
            continue
        options = tuple(map(tidied, map(str, keys)))
        if mapping and len(set(options)) < len(options):
            options = tuple(map(str, keys))
        by_name = dict(zip(options, map(as_number, values), strict=True))
        if len(by_name) < len(options):
            draft.drop_row(row, "it names an option twice")
            continue
        same = options if by_position and not mapping else frozenset(options)
        option_set[row], order = sets.setdefault(same, (len(sets), options))
        shuffled |= bool(mapping) and order != options
        rows[row] = [by_name[name] for name in order]
    orders = [order for _, order in sets.values()] or [numbered(2)]
    limits.check_shape(draft.table.name, len(column), width := max(2, *map(len, orders)))
    numbers = np.full((len(column), width), np.nan)
    for row, filled in rows.items():
        numbers[row, : len(filled)] = filled
    if len(set().union(*orders)) == 1 and not isinstance(column.sample.nested[0], list):
        draft.drop(draft.kept, f"{source.title} does not hold two or more probabilities")
    return Matrix(source, numbers, orders, option_set, named, shuffled)


def _of_fields(draft: Draft, source: Source) -> Matrix | None:
    """Take a struct at once, if each row has a number in all of its fields or in none."""
    fields = source.columns[0].values.struct.unnest()
    options = tuple(map(tidy, fields.columns))
    if not (1 < fields.width == len(set(options)) and set(fields.dtypes) == {pl.Float64}):
        return None
    numbers = fields.to_numpy(order="c", writable=True)
    if ((empty := np.isnan(numbers).all(axis=1)) != np.isnan(numbers).any(axis=1)).any():
        return None
    draft.drop(empty, f"there are no probabilities in {source.title}")
    return Matrix(source, numbers, [options], constant(0, len(numbers)), named=True)


def _fault(column: Column, row: int, keys: object, values: Sequence[object], least: int) -> str:
    if len(values) < least:
        if cell := column.cell(row).strip("[]{}"):
            return f"{quoted(cell)} in {quoted(column.name)} is not two or more probabilities"
        return f"there are no probabilities in {quoted(column.name)}"
    if (options := len(keys) if isinstance(keys, list) else 0) != len(values):
        return f"it has {len(values):,} probabilities for {counted(options, 'option')}"
    return ""
