"""Records one at a time. JSON Lines, CSV and Parquet files on disk are never held whole."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.arrays import is_frame, read_frame, scanned_parquet
from trueplumb.files.file import PARQUET, File, open_file
from trueplumb.files.header import Grid, Row, below_header, titles
from trueplumb.files.json_records import Record, Records, Unwrap, listed_records
from trueplumb.files.reader import no_rows, parse
from trueplumb.files.table import SetAside, Table

__all__ = ["Records", "read_records"]

_BATCH_ROWS = 5_000


def read_records(
    source: Any,
    *,
    sheet: str | None = None,
    name: str = "the records",
    unwrap: Unwrap | None = None,
) -> Records:
    """Read a path, a `File`, a data frame or a list. A file gives at least one record.

    If a file is one JSON object, `unwrap` may say which records it holds.
    """
    if isinstance(source, list | tuple):
        return listed_records(name, source)
    if is_frame(source):
        return listed_records(name, [row for _, row in _table_rows(read_frame(source, name))])
    if not isinstance(source, str | os.PathLike | File):
        raise InputError(f"Give {name} as a path, a data frame or a list.")
    file = source if isinstance(source, File) else open_file(source)
    if sheet is None and file.head.startswith(PARQUET):
        records = Records(file.name, "Parquet", "row", lambda: enumerate(_parquet_rows(file), 1))
    else:
        records = _as_records(parse(file, sheet, unwrap))
    if not any(isinstance(value, tuple) for value in records.values()):
        raise no_rows(file.name, records.unit, [v for v in records if isinstance(v, SetAside)])
    with file.open(unpack=False) as stream:
        return replace(records, sha256=hashlib.file_digest(stream, "sha256").hexdigest())


def _as_records(source: Records | Grid | Table) -> Records:
    if isinstance(source, Records):
        return source
    rows = partial(_grid_rows, source) if isinstance(source, Grid) else partial(_table_rows, source)
    return Records(source.name, source.form, source.unit, rows)


def _parquet_rows(file: File) -> Iterator[dict[str, Any]]:
    with scanned_parquet(file) as scan:
        for batch in scan.collect_batches(chunk_size=_BATCH_ROWS):
            yield from batch.iter_rows(named=True)


def _grid_rows(grid: Grid) -> Iterator[Record]:
    header, _, rows = below_header(grid)
    keys = list(titles(header))
    for row in rows:
        yield (row.line, dict(zip(keys, row.cells, strict=True))) if isinstance(row, Row) else row


def _table_rows(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    keys = [column.name for column in table.columns]
    columns = (column.values.to_list() for column in table.columns)
    for line, *cells in zip(table.lines.tolist(), *columns, strict=True):
        yield line, dict(zip(keys, cells, strict=True))
