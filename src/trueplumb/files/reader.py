"""Tell a file's format from its content, and read it as a table or as records."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import arrays
from trueplumb.files.arrays import is_frame, read_frame, scanned_parquet
from trueplumb.files.delimited import read_delimited
from trueplumb.files.encoding import UTF8
from trueplumb.files.file import PARQUET, File, open_file, read_file
from trueplumb.files.header import Grid, Row, below_header, grid_table, titles
from trueplumb.files.json_records import (
    Record,
    Records,
    Unwrap,
    json_table,
    listed_records,
    read_json,
)
from trueplumb.files.table import SetAside, Table
from trueplumb.files.workbook import is_workbook, read_workbook
from trueplumb.spelling import named

_BATCH_ROWS = 5_000


def read_table(source: Any, *, sheet: str | None = None, name: str = "the data frame") -> Table:
    """Read a path, a `File` or a data frame. A file's table has at least one row."""
    if arrays.is_frame(source):
        return arrays.read_frame(source, name)
    file = source if isinstance(source, File) else read_file(source)
    table = parse(file, sheet)
    if not isinstance(table, Table):
        table = grid_table(table) if isinstance(table, Grid) else json_table(table)
    if not len(table):
        raise no_rows(file.name, table.unit, table.unread)
    if not file.is_binary and file.encoding != UTF8:
        return replace(table, form=f"{table.form}, {file.encoding}")
    return table


def read_grid(file: File) -> tuple[list[Row], str]:
    """Return a small table's cells with no guess at its header, and what their numbers count."""
    grid = read_workbook(file, None) if is_workbook(file) else read_delimited(file)
    return list(grid.rows()), grid.unit


def parse(file: File, sheet: str | None, unwrap: Unwrap | None = None) -> Grid | Records | Table:
    """Read a file as what it holds: rows of cells, JSON values, or typed columns."""
    if is_workbook(file):
        return read_workbook(file, sheet)
    if sheet is not None:
        raise InputError(
            f"{file.name}: it is not a workbook, so it has no sheets. Leave out {named('sheet')}."
        )
    if file.is_binary:
        return (arrays.read_parquet if file.head.startswith(PARQUET) else arrays.read_numpy)(file)
    if not file.opening:
        raise InputError(f"{file.name}: there is nothing in it. Check that it was saved in full.")
    return read_json(file, unwrap) if file.is_json else read_delimited(file)


def no_rows(name: str, unit: str, unread: list[SetAside]) -> InputError:
    """Build the error for a file that gave no row."""
    if unread:
        return InputError(f"{name}, {unit} {unread[0].line}: {unread[0].cause}. {unread[0].mend}")
    return InputError(f"{name}: it has no rows. Check that it was saved in full.")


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
