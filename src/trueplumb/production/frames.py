"""A data frame of any library to a table, and the decisions back to a frame like it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import polars as pl

from trueplumb.files.arrays import column_of, read_frame
from trueplumb.production import arrays
from trueplumb.production.decisions import Decisions
from trueplumb.production.request import Request
from trueplumb.production.tables import of_table

_ANSWER, _NAME = "trueplumb:answer", "the frame"
_OF_A_LABEL = ("answer", "act", "flag", "cheapest", "set")


def of_frame(request: Request, frame: Any, answer: Any, slices: Any) -> Decisions:
    """Decide on each row. `answer` and `slices` name a column, or hold a value a row."""
    whole = frame if isinstance(frame, Mapping) else nw.from_native(frame)
    titles = list(whole if isinstance(whole, Mapping) else whole.collect_schema())
    if isinstance(answer, str):
        request = replace(request, hints=replace(request.hints, predicted=answer))
    if isinstance(slices, str) and len(titles) > 1:
        request = replace(request, slice=slices)
    elif slices is not ...:
        request = replace(request, slice=arrays.coded(slices, _height(whole), "slice"))
    needed = set(request.needed([*map(str, titles)]))
    if not isinstance(whole, Mapping) and len(needed) < len(titles):
        frame = whole.drop([title for title in titles if str(title) not in needed]).to_native()
    table = read_frame(frame, _NAME)
    if not (answer is None or isinstance(answer, str)):
        answers = column_of(_ANSWER, answer, _NAME)
        arrays.require_length(len(answers), len(table), "answer")
        table = replace(table, columns=[*table.columns, answers])
        request = replace(request, hints=replace(request.hints, predicted=_ANSWER))
    return of_table(request, table)


def _height(whole: Any) -> int:
    if isinstance(whole, Mapping):
        return len(next(iter(whole.values()), ()))
    return len(whole.collect() if isinstance(whole, nw.LazyFrame) else whole)


def aligned(values: Any, rows: Any) -> Any:
    """Put a pandas series in the order of the rows, if it has the same index in another."""
    if not (hasattr(values, "reindex") and hasattr(rows, "reindex") and values.index.is_unique):
        return values
    is_shuffled = len(values) == len(rows) and rows.index.isin(values.index).all()
    return values.reindex(rows.index) if is_shuffled else values


def like(given: Any, decisions: Decisions) -> Any:
    """Return the decisions as a frame of the same library as `given`, with its index."""
    theirs = nw.from_native(given, allow_series=True).implementation
    if not theirs.is_pandas_like():
        frame = pl.DataFrame(as_series(decisions))
        return frame.to_arrow() if theirs.is_pyarrow() else frame
    # Left to itself, pandas would give a column of names another type if all were missing.
    pandas, columns = theirs.to_native_namespace(), _columns(decisions)
    series = {
        name: pandas.Series(own, dtype=own.dtype, copy=False) for name, own in columns.items()
    }
    return pandas.DataFrame(series, copy=False).set_axis(given.index)


def as_series(decisions: Decisions) -> list[pl.Series]:
    """Return the decisions as typed columns."""
    series = []
    for name, values in _columns(decisions).items():
        if values.dtype != object:
            series.append(pl.Series(name, values, nan_to_null=True))
        elif name.partition("_")[0] == "set":
            sets = arrays.coded(values, len(values), name)
            lists = [None if own is None else list(own) for own in sets.values]
            series.append(pl.Series(name, lists, pl.List(pl.String)).gather(sets.codes))
        else:
            series.append(pl.Series(name, values.tolist(), pl.String))
    return series


def _columns(decisions: Decisions) -> dict[str, Any]:
    """Name each field that the policy has a rule for, with a column for each class or label."""
    columns: dict[str, Any] = {}
    for name, values in vars(decisions).items():
        if name == "labels" and values:
            each = ((label, _columns(own)) for label, own in values.items())
            columns |= {
                f"{k}_{label}": own[k] for label, own in each for k in _OF_A_LABEL if k in own
            }
        elif isinstance(values, dict):
            prefix = "recalibrated" if name == "probabilities" else "flag"
            columns |= {f"{prefix}_{key}": own for key, own in values.items()}
        elif values is not None and not (decisions.labels and name.endswith("answer")):
            columns[name] = values
    problem = columns.pop("problem")
    return columns | {"problem": problem}
