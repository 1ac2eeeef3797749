"""A data frame of any library to a table, and the decisions back to a frame like it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl

from trueplumb.calibration.production import arrays
from trueplumb.calibration.production.decisions import Decisions
from trueplumb.calibration.production.tables import Request, as_columns, of_table
from trueplumb.files.arrays import column_of, read_frame
from trueplumb.predictions.hints import Hints

PROBABILITIES = "trueplumb:probabilities"
_ANSWER, _NAME = "trueplumb:answer", "the frame"


def as_one_column(rows: Any) -> dict[str, Any]:
    """Return a series, or a list of maps, as a table's one column."""
    return {PROBABILITIES: rows.to_numpy(na_value=None) if _is_nullable(rows) else rows}


def _is_nullable(rows: Any) -> bool:
    return hasattr(getattr(rows, "dtype", None), "na_value")


def aligned(values: Any, rows: Any) -> Any:
    """Put a pandas series in the order of the rows, if it has the same index in another."""
    if not (hasattr(values, "reindex") and hasattr(rows, "reindex") and values.index.is_unique):
        return values
    is_shuffled = len(values) == len(rows) and rows.index.isin(values.index).all()
    return values.reindex(rows.index) if is_shuffled else values


def of_frame(
    content: dict[str, Any],
    frame: Any,
    answer: Any,
    slice_: Any,
    label: object,
    type_: str | None,
    titles: tuple[str, ...],
    scale: Any,
) -> Decisions:
    """Decide on each row. `answer` and `slice_` name a column, or hold a value a row."""
    table = read_frame(frame, _NAME)
    has = {column.name for column in table.columns}
    if answer is not None and not isinstance(answer, str):
        answers = column_of(_ANSWER, answer, _NAME)
        arrays.require_length(len(answers), len(table), "answer")
        table, answer = replace(table, columns=[*table.columns, answers]), _ANSWER
    if not (slice_ is ... or (isinstance(slice_, str) and (slice_ in has or len(has) > 1))):
        slice_ = arrays.coded(slice_, len(table), "slice")
    hints = Hints(probability=titles, predicted=answer, scale=scale)
    request = Request(content, hints, None if slice_ is ... else slice_, label, type_)
    return of_table(request, table)


def like(given: Any, decisions: Decisions) -> Any:
    """Return the decisions as a frame of the same library as `given`, with its index."""
    columns, theirs = as_columns(decisions), nw.from_native(given, allow_series=True)
    if not theirs.implementation.is_pandas_like():
        frame = pl.DataFrame(columns)
        return frame.to_arrow() if theirs.implementation.is_pyarrow() else frame
    plain: Mapping[str, Any] = {
        c.name: c.to_list() if c.dtype.is_nested() else c.to_numpy(writable=True) for c in columns
    }
    return nw.get_native_namespace(theirs).DataFrame(plain, index=given.index)
