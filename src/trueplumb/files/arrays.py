"""NumPy files, Parquet files, arrays and data frames to a table."""

import io
import lzma
import os
import threading
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import limits, names
from trueplumb.files.column import Column, name_key, widened
from trueplumb.files.file import File
from trueplumb.files.table import Table
from trueplumb.phrases import quoted

# What zipfile and NumPy raise on damaged bytes. NumPy parses an array's header as Python.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, tokenize.TokenError, SyntaxError),
    *(ValueError, TypeError, EOFError, OSError, RuntimeError, MemoryError, OverflowError),
)


_UNHEARD = threading.Lock()


def column_of(name: str, values: Any, where: str) -> Column:
    """Make a column from a list, an array, a tensor or a series. A matrix gives a list a row."""
    if isinstance(values, pl.Series):
        return Column(name, values)
    if hasattr(type(values), "columns") and len(values.columns) > 1:
        fields = [column.values.alias(column.name) for column in read_frame(values, where).columns]
        return Column(name, pl.DataFrame(fields).to_struct())
    values = _of_each_label(name, values.toarray() if hasattr(values, "toarray") else values, where)
    if isinstance(values, list | tuple) and not all(isinstance(v, float) for v in values):
        return Column.of(name, [_plain(value) for value in values])
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim not in (1, 2) or array.dtype.kind == "c" or 0 in array.shape[1:]:
        raise InputError(
            f"{where}: {quoted(name)} has the shape {array.shape} and type {array.dtype}. "
            "Give one real value a row, or one a row and class."
        )
    limits.check_shape(where, len(array), array.shape[1] if array.ndim == 2 else 1)
    if array.dtype.kind == "f":
        return Column(name, pl.Series(widened(array)))
    if array.dtype.kind in "biu":
        return Column(name, pl.Series(array.astype(array.dtype.newbyteorder("="), copy=False)))
    return Column.of(name, [_plain(value) for value in array.tolist()])


def _of_each_label(name: str, values: Any, where: str) -> Any:
    """Turn scikit-learn's (n, 2) array for each label into a column of P(yes) for each."""
    listed = isinstance(values, list | tuple) and values and getattr(values[0], "ndim", 0) == 2
    stacked = isinstance(values, np.ndarray) and values.ndim == 3 and values.dtype.kind == "f"
    if not (
        listed or (stacked and values.shape[2] == 2 and np.allclose(values.sum(2), 1, atol=0.02))
    ):
        return values
    for at, shape in enumerate(map(np.shape, values)):
        if shape != (len(values[0]), 2):
            raise InputError(
                f"{where}: array {at} of {quoted(name)} has the shape {shape}. Give each label an "
                "array with a row for each item and two columns: no, then yes."
            )
    return np.column_stack([np.asarray(each)[:, 1] for each in values])


def is_frame(value: object) -> bool:
    """Say whether a value is a data frame, or a dict of columns."""
    return isinstance(value, Mapping) or hasattr(type(value), "columns")


def read_frame(frame: Any, where: str) -> Table:
    """Read a dict of columns, or any library's data frame."""
    if not isinstance(frame, Mapping):
        import narwhals as nw

        is_batch = type(frame).__name__ == "RecordBatch"  # Arrow's, which narwhals does not take
        try:
            whole = nw.from_native(pl.DataFrame(frame) if is_batch else frame)
        except (TypeError, nw.exceptions.NarwhalsError) as error:
            raise InputError(f"{where}: it cannot be read. {error}") from None
        whole = whole.collect() if isinstance(whole, nw.LazyFrame) else whole
        # NumPy would turn the blanks of Arrow's categories into labels; pandas may lack Arrow.
        if whole.implementation.is_pandas_like():
            frame = {series.name: series.to_numpy() for series in whole.iter_columns()}
        else:
            frame = whole.to_polars().to_dict()
    return table_of(where, "a data frame", [column_of(str(k), v, where) for k, v in frame.items()])


def table_of(name: str, form: str, columns: list[Column], classes: tuple[str, ...] = ()) -> Table:
    """Make a table whose rows are counted from 0, as arrays are."""
    for column in columns[1:]:
        if len(column) != len(columns[0]):
            raise InputError(
                f"{name}: {quoted(columns[0].name)} has {len(columns[0]):,} rows and "
                f"{quoted(column.name)} has {len(column):,}. Give each one value a row."
            )
    height = len(columns[0]) if columns else 0
    return Table(name, form, columns, np.arange(height), "index", classes=classes)


def read_numpy(file: File) -> Table:
    """Read an npy or npz file. Arrays of Python objects are pickles, and are refused."""
    name, data = file.name, file.data
    try:
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        arrays = None if isinstance(loaded, np.ndarray) else {key: loaded[key] for key in loaded}
    except DAMAGE as error:
        if "pickle" in str(error):
            raise InputError(
                f"{name}: it holds Python objects, which only unpickling could read, and that "
                "can run code. Save it with plain types, such as labels.astype(str)."
            ) from None
        raise InputError(f"{name}: the array is damaged ({error}). Save it again.") from None
    if arrays is not None:
        return _read_archive({k: a for k, a in arrays.items() if np.ndim(a) > 0}, name)
    if loaded.dtype.names:
        return table_of(name, "npy", [column_of(f, loaded[f], name) for f in loaded.dtype.names])
    return table_of(name, "npy", [column_of("scores", loaded, name)])


def read_parquet(file: File) -> Table:
    """Read a Parquet file, checking its size from its footer first."""
    with scanned_parquet(file) as scan:
        height = collected(scan.select(pl.len())).item()
        limits.check_shape(file.name, height, len(scan.collect_schema()))
        columns = [Column(series.name, series) for series in collected(scan).get_columns()]
    return Table(file.name, "Parquet", columns, np.arange(1, height + 1), "row")


@contextmanager
def scanned_parquet(file: File) -> Iterator[pl.LazyFrame]:
    """Scan a Parquet file. Damage shows only when its rows are collected."""
    with file.open() as stream:
        try:
            scan = pl.scan_parquet(stream if isinstance(stream, io.BufferedReader) else file.data)
            with _unheard():
                scan.collect_schema()
            yield scan
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            is_panic = isinstance(error, pl.exceptions.PanicException)
            cause = "its pages do not fit together" if is_panic else str(error).partition("\n")[0]
            raise InputError(
                f"{file.name}: the Parquet file is damaged ({cause}). Save it again."
            ) from None


def collected(scan: pl.LazyFrame) -> pl.DataFrame:
    """Read the rows of a scan."""
    with _unheard():
        return scan.collect()


def batches_of(scan: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Read a scan so many rows at a time."""
    with _unheard():
        batch = next(batches := iter(scan.collect_batches(chunk_size=rows)), None)
    while batch is not None:
        yield batch
        with _unheard():
            batch = next(batches, None)


@contextmanager
def _unheard() -> Iterator[None]:
    """On some damage polars panics, and Rust prints that by itself, besides raising it."""
    with _UNHEARD, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        errors = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(errors, 2)
            os.close(errors)


def _read_archive(arrays: dict[str, np.ndarray], name: str) -> Table:
    height = max(map(len, arrays.values()), default=0)
    widths = {array.shape[1] for array in arrays.values() if array.ndim == 2}
    classes: tuple[str, ...] = ()
    columns = []
    for key, array in arrays.items():
        if name_key(key) in names.OPTIONS and len(array) in widths and len(array) < height:
            classes = tuple(str(_plain(value)) for value in array.tolist())
        elif (len(array) == height and array.ndim <= 2) or names.is_known(name_key(key)):
            columns.append(column_of(key, array, name))
    return table_of(name, "npz", columns, classes)


def _plain(value: Any) -> Any:
    """Turn NumPy and pandas values into Python's own."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.ndarray | np.generic):
        value = (widened(np.asarray(value)) if value.dtype.kind == "f" else value).tolist()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
