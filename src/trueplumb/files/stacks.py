"""Columns that are built a batch at a time, and so never held whole as Python's objects."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from trueplumb.files.column import Column

_NONE = type(None)
_WAITING_BATCHES = 64


class Stack:
    """Columns of one length. A batch that lacks one leaves it blank.

    Cells wait until there are enough to be worth a call to `store`, which gets their column's name.
    """

    def __init__(self, store: Callable[[str, list[Any]], pl.Series]) -> None:
        self.height, self._store = 0, store
        self._parts: dict[str, list[tuple[int, pl.Series]]] = {}
        self._waiting: dict[str, list[Any]] = {}
        self._stored = self._batches = 0

    def add(self, columns: Mapping[str, Sequence[Any] | pl.Series], height: int) -> None:
        """Put a batch below the others."""
        for name, cells in columns.items():
            if isinstance(cells, pl.Series):
                self._parts.setdefault(name, []).append((self.height, cells))
            else:
                own = self._waiting.setdefault(name, [])
                own += [None] * (self.height - self._stored - len(own))
                own += cells
        self.height, self._batches = self.height + height, self._batches + 1
        if self._batches % _WAITING_BATCHES == 0:
            self._flush()

    def _flush(self) -> None:
        for name, cells in self._waiting.items():
            if cells.count(None) < len(cells):
                self._parts.setdefault(name, []).append((self._stored, self._store(name, cells)))
        self._waiting, self._stored = {}, self.height

    def columns(self) -> dict[str, pl.Series]:
        """Take out the columns that have any value."""
        self._flush()
        return {name: self._joined(self._parts.pop(name)) for name in list(self._parts)}

    def _joined(self, parts: list[tuple[int, pl.Series]]) -> pl.Series:
        dtypes = {series.dtype for _, series in parts}
        if len(dtypes) > 1 and all(dtype in (pl.Array, pl.List) for dtype in dtypes):
            dtypes = {pl.List(pl.Float64)}
        if pl.Object in dtypes or (len(dtypes) > 1 and any(d.is_nested() for d in dtypes)):
            cells: list[Any] = [None] * self.height
            for at, series in parts:
                cells[at : at + len(series)] = series.to_list()
            return pl.Series(cells, dtype=pl.Object)
        mixed = pl.Float64() if all(dtype.is_numeric() for dtype in dtypes) else pl.String()
        dtype, pieces, end = dtypes.pop() if len(dtypes) == 1 else mixed, [], 0
        for at, series in [*parts, (self.height, pl.Series())]:
            if at > end:
                pieces.append(pl.Series(dtype=dtype).extend_constant(None, at - end))
            pieces.append(series.cast(dtype) if len(series) else pl.Series(dtype=dtype))
            end = at + len(series)
        return pl.concat(pieces, rechunk=True)


def series_of(cells: Sequence[Any]) -> pl.Series:
    """Store values of any mix of types, as compactly as they allow."""
    types = set(map(type, cells)) - {_NONE}
    try:
        if types <= {int, float} or types == {str}:
            dtype = pl.String if str in types else pl.Float64 if float in types else pl.Int64
            return pl.Series(cells, dtype=dtype)
        if types == {list} and set(map(type, chain(*filter(None, cells)))) - {int} == {float}:
            return number_lists(cells)
    except (OverflowError, TypeError, UnicodeError):
        cells = [None if c is None else str(c).encode(errors="replace").decode() for c in cells]
    return Column.of("", cells).values


def number_lists(cells: Sequence[Sequence[float | str] | None]) -> pl.Series:
    """Store lists of numbers or of their texts, by way of an array, which polars takes at once."""
    filled = [cell or () for cell in cells]
    sizes = np.fromiter(map(len, filled), np.int64, len(filled))
    flat = [*chain.from_iterable(filled)]
    dtype = pl.String if flat and type(flat[0]) is str else pl.Float64
    numbers = pl.Series(flat, dtype=dtype, strict=False)
    matrix = padded(numbers.cast(pl.Float64, strict=False).to_numpy(), sizes)
    if sizes.min() == matrix.shape[1]:
        return pl.Series(matrix)
    lists, size = pl.Series(matrix).arr.to_list(), pl.lit(pl.Series(sizes))
    return pl.select(pl.when(size > 0).then(pl.lit(lists).list.head(size))).to_series()


def padded(numbers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Lay numbers out in rows of these sizes, with NaN after each."""
    width = max(int(sizes.max()), 1)
    if sizes.min() == width:
        return numbers.reshape(-1, width)
    matrix = np.full((len(sizes), width), np.nan)
    matrix[np.arange(width) < sizes[:, None]] = numbers
    return matrix
