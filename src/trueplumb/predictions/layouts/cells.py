"""A list or a map in each row's cell: of all classes, the top k, or the likeliest tokens."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from trueplumb.files import limits, names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column, as_number, labelled_numbers, widened
from trueplumb.files.labels import tidy
from trueplumb.phrases import counted, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.distributions import read_distributions
from trueplumb.predictions.probabilities.source import (
    Evidence,
    Matrix,
    Search,
    Source,
    are_whole,
    numbered,
    surest,
)
from trueplumb.predictions.rows import Predictions


def fits(search: Search) -> Iterator[Source]:
    """Yield each column of lists or maps of numbers, or of [{"label": ..., "score": ...}]."""
    if len(search.given) == 1 and search.given[0].shape in NUMBERS_IN_CELLS:
        yield Source(search.given, Evidence.GIVEN)
    for column in (c for c in search.rest if c.shape in NUMBERS_IN_CELLS):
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


def read(draft: Draft, source: Source) -> Predictions:
    """Read lists of one length as the array that they are, and all else cell by cell."""
    column, values = source.columns[0], source.columns[0].values
    if column.shape == "number_map":
        matrix, first = _gathered(draft, source), column.sample.nested[0]
        says_token = isinstance(first, list) and "token" in str(first[:1])
        matrix.tokens = says_token or "top_logprobs" in column.key or "tokens" in column.words
        matrix.top_k = len(set().union(*matrix.option_sets)) > max(map(len, matrix.option_sets))
        return read_distributions(draft, matrix, "a map of", f"per row in {source.title}")
    if isinstance(values.dtype, pl.List) and values.list.len().n_unique() == 1:
        values = values.list.to_array(len(values[0]))
    inner = values.dtype.inner if isinstance(values.dtype, pl.Array) else pl.Null
    if (inner.is_float() or inner.is_integer()) and not (draft.roles.options or values.has_nulls()):
        matrix = Matrix.of(source, widened(values.to_numpy()))
    else:
        matrix = _gathered(draft, source)
    return read_distributions(draft, matrix, "a list of", f"per row in {source.title}")


def _total(cell: object) -> float:
    mapping = labelled_numbers(cell)
    values = mapping.values() if mapping else cell if isinstance(cell, list) else [None]
    return sum(map(as_number, values))


def _gathered(draft: Draft, source: Source) -> Matrix:
    """Gather a column's cells, each with its own options."""
    column, roles = source.columns[0], draft.roles
    # A Parquet struct has a field for every option of any row; a row's own are those filled.
    sparse = isinstance(column.values.dtype, pl.Struct)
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
        own = tuple(map(tidied, map(str, keys)))
        if mapping and len(set(own)) < len(own):
            own = tuple(map(str, keys))
        by_name = dict(zip(own, map(as_number, values), strict=True))
        if len(by_name) < len(own):
            draft.drop_row(row, "it names an option twice")
            continue
        same = own if by_position and not mapping else frozenset(own)
        option_set[row], order = sets.setdefault(same, (len(sets), own))
        shuffled |= bool(mapping) and order != own
        rows[row] = [by_name[name] for name in order]
    orders = [order for _, order in sets.values()] or [numbered(2)]
    limits.check_shape(draft.table.name, len(column), width := max(2, *map(len, orders)))
    numbers = np.full((len(column), width), np.nan)
    for row, filled in rows.items():
        numbers[row, : len(filled)] = filled
    if len(set().union(*orders)) == 1:
        draft.drop(draft.kept, f"{source.title} does not hold two or more probabilities")
    return Matrix(source, numbers, orders, option_set, named, shuffled)


def _fault(column: Column, row: int, keys: object, values: Sequence[object], least: int) -> str:
    if len(values) < least:
        if cell := column.cell(row).strip("[]{}"):
            return f"{quoted(cell)} in {quoted(column.name)} is not two or more probabilities"
        return f"there are no probabilities in {quoted(column.name)}"
    if (options := len(keys) if isinstance(keys, list) else 0) != len(values):
        return f"it has {len(values):,} probabilities for {counted(options, 'option')}"
    return ""
