"""A list a row, with a number for each class or for each of the row's own options."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from trueplumb.files import limits
from trueplumb.files.column import widened
from trueplumb.files.stacks import padded
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities import matrix as matrices
from trueplumb.predictions.probabilities.distributions import read_distributions
from trueplumb.predictions.probabilities.source import Search, Source
from trueplumb.predictions.rows import Predictions


def fits(search: Search) -> Iterator[Source]:
    """Yield each column of lists of numbers."""
    return matrices.nested_columns(search, "number_list")


def read(draft: Draft, source: Source) -> Predictions:
    """Read lists of one length as the array that they are, and others cell by cell."""
    values = source.columns[0].values
    if isinstance(values.dtype, pl.List) and values.list.len().n_unique() == 1:
        values = values.list.to_array(len(values[0]))
    inner = values.dtype.inner if isinstance(values.dtype, pl.Array) else pl.Null
    if (inner.is_float() or inner.is_integer()) and not (draft.roles.options or values.has_nulls()):
        matrix = matrices.Matrix.of(source, widened(values.to_numpy()))
    elif _are_whole_lists(values) and not draft.roles.options:
        limits.check_shape(draft.table.name, len(values), int(values.list.len().to_numpy().max()))
        matrix = _of_several_lengths(source, values)
    else:
        matrix = matrices.matrix_of_cells(draft, source)
    return read_distributions(draft, matrix, "a list of", f"per row in {source.title}")


def _are_whole_lists(values: pl.Series) -> bool:
    typed = values.dtype == pl.List(pl.Float64)
    return typed and not values.has_nulls() and bool((values.list.len() > 1).all())


def _of_several_lengths(source: Source, values: pl.Series) -> matrices.Matrix:
    lengths = values.list.len().to_numpy().astype(np.int64)
    sizes, option_set = np.unique(lengths, return_inverse=True)
    numbers = padded(values.explode().to_numpy(), lengths)
    option_sets = [matrices.numbered(size) for size in sizes]
    return matrices.Matrix(source, numbers, option_sets, option_set, named=False)
