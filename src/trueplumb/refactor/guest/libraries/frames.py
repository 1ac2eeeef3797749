"""Arrays, series and data frames in words: every cell, with its type and its labels."""

import re
from typing import Any

from ..descriptions import SPECIAL, Describer

_LACKING = ("AxisError", "ColumnNotFoundError", "InvalidOperationError", "UndefinedVariableError")
_UNSUITED = re.compile(
    "could not be broadcast|too many indices|value of an? (array|Series).* is ambiguous"
    "|no such (table|column)|Error binding parameter"
)


def is_unsuited(error: BaseException) -> bool:
    """Say whether a library found that a frame, array or database lacks what the code needs."""
    kind, last = type(error), error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    modules = (kind.__module__, last.tb_frame.f_globals.get("__name__", "") if last else "")
    if any(str(own).startswith(("pandas", "numpy", "polars")) for own in modules):
        is_column = isinstance(error, KeyError) and any(isinstance(a, str) for a in error.args)
        if is_column or isinstance(error, (TypeError, AttributeError)) or kind.__name__ in _LACKING:
            return True
    is_library = isinstance(error, (ValueError, IndexError)) or kind.__module__ == "sqlite3"
    return is_library and _UNSUITED.search(str(error.args[:1])) is not None


def _numpy_in_words(value: Any, describer: Describer, path: str) -> str | None:
    if not hasattr(value, "__array_interface__"):
        return None
    name, kind = type(value).__name__, value.dtype.kind
    cells = describer.part((value.astype(str) if kind in "mM" else value).tolist(), "")
    if not hasattr(value, "__setitem__"):
        return f"{name}({cells})"
    describer.note(value, path)
    shape = f", shape={value.shape}" if not value.size else ""
    # How wide its texts may be follows from how an array was made, and changes no value.
    return f"{name}({cells}{shape}, dtype={kind if kind in 'US' else value.dtype})"


def _pandas_in_words(value: Any, describer: Describer, path: str) -> str | None:
    def column(cells: Any) -> str:
        dtype = cells.dtype
        categories = getattr(dtype, "categories", None)
        about = (
            "" if categories is None else f" of {categories.tolist()}{' in order' * dtype.ordered}"
        )
        return f"{describer.part(cells.tolist(), '')} as {dtype}{about}"

    def labels(index: Any) -> str:
        names = f" named {[*index.names]}" if any(n is not None for n in index.names) else ""
        return describer.part(index.tolist(), "") + names

    name, kind = type(value).__name__, type(value)
    if hasattr(kind, "columns") and hasattr(kind, "iloc"):
        describer.note(value, path)
        cells = ", ".join(f"{label!r}: {column(own)}" for label, own in value.items())
        named = f", columns={labels(value.columns)}" if any(value.columns.names) else ""
        return f"{name}({{{cells}}}, index={labels(value.index)}{named})"
    if hasattr(kind, "iloc"):
        describer.note(value, path)
        return f"{name}({column(value)}, index={labels(value.index)}, name={value.name!r})"
    if hasattr(kind, "tolist"):
        return f"{name}({labels(value) if hasattr(kind, 'names') else column(value)})"
    return None


def _polars_in_words(value: Any, describer: Describer, path: str) -> str | None:
    name = type(value).__name__
    if name not in ("Series", "DataFrame", "LazyFrame"):
        return None
    describer.note(value, path)
    value = value.collect() if name == "LazyFrame" else value
    columns = [value] if name == "Series" else value.get_columns()
    cells = (f"{own.name!r}: {describer.part(own.to_list(), '')} as {own.dtype}" for own in columns)
    return f"{name}({{{', '.join(cells)}}})"


SPECIAL.update({"numpy": _numpy_in_words, "pandas": _pandas_in_words, "polars": _polars_in_words})
