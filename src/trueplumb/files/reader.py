"""Tell a file's format from its content, and read it as a table or as records."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from trueplumb.errors import EmptyError, InputError
from trueplumb.files import arrays
from trueplumb.files.delimited import read_delimited
from trueplumb.files.encoding import UTF8
from trueplumb.files.file import PARQUET, ZIP, File, open_file, read_file
from trueplumb.files.header import Grid, below_header, grid_table, titles
from trueplumb.files.json_records import Records, Unwrap, json_table, listed_records, read_json
from trueplumb.files.streams import large_document
from trueplumb.files.table import SetAside, Table
from trueplumb.files.workbook import is_workbook, read_workbook
from trueplumb.spelling import named

_BATCH_ROWS = 5_000


def read_table(source: Any, *, sheet: str | None = None, name: str = "the data frame") -> Table:
    """Read a path, a `File` or a data frame. A file's table has at least one row."""
    if arrays.is_frame(source):
        return arrays.read_frame(source, name)
    file = source if isinstance(source, File) else read_file(source)
    if not isinstance(table := _parse(file, sheet), Table):
        table = grid_table(table) if isinstance(table, Grid) else json_table(table)
    if not len(table):
        raise _no_rows(file.name, table.unit, table.unread)
    if not file.is_binary and file.encoding != UTF8:
        return replace(table, form=f"{table.form}, {file.encoding}")
    return table


def read_records(
    source: Any, *, sheet: str | None = None, name: str = "the records", unwrap: Unwrap = None
) -> Records:
    """Read a path, a `File`, a data frame or a list. A file gives at least one record.

    JSON Lines, CSV, Parquet, Inspect's logs and large JSON lists on disk are never held whole. If
    another file is one JSON object, `unwrap` may say which records it holds.
    """
    if isinstance(source, list | tuple):
        return listed_records(name, source)
    if arrays.is_frame(source):
        return listed_records(name, [row for _, row in _rows(arrays.read_frame(source, name))])
    if not isinstance(source, str | os.PathLike | File):
        raise InputError(f"Give {name} as a path, a data frame or a list.")
    file = source if isinstance(source, File) else open_file(source)
    if sheet is None and file.head.startswith(PARQUET):
        records = Records(file.name, "Parquet", "row", lambda: enumerate(_parquet_rows(file), 1))
    elif sheet is None and (streamed := large_document(file)):
        records = streamed
    elif isinstance(parsed := _parse(file, sheet, unwrap), Records):
        records = parsed
    else:
        records = Records(parsed.name, parsed.form, parsed.unit, lambda: _rows(parsed))
    if not any(isinstance(value, tuple) for value in records.values()):
        raise _no_rows(file.name, records.unit, [v for v in records if isinstance(v, SetAside)])
    return replace(records, file=file)


def read_grid(file: File) -> Grid:
    """Return a small table's cells, with no guess at its header."""
    return read_workbook(file, None) if is_workbook(file) else read_delimited(file)


def packed_log(file: File) -> Records | None:
    """Return the samples of an Inspect `.eval` file, or None for any other file."""
    if not file.head.startswith(ZIP):
        return None
    from trueplumb.files.eval_archive import read_eval

    return read_eval(file)


def _parse(file: File, sheet: str | None, unwrap: Unwrap = None) -> Grid | Records | Table:
    """Read a file as what it holds: rows of cells, JSON values, or typed columns."""
    if sheet is None and (log := packed_log(file)):
        return log
    if is_workbook(file):
        return read_workbook(file, sheet)
    if sheet is not None:
        raise InputError(f"{file.name}: only a workbook has sheets. Leave out {named('sheet')}.")
    if file.is_binary:
        return (arrays.read_parquet if file.head.startswith(PARQUET) else arrays.read_numpy)(file)
    return read_json(file, unwrap) if file.opening and file.is_json else read_delimited(file)


def _no_rows(name: str, unit: str, unread: list[SetAside]) -> InputError:
    if unread:
        return InputError(f"{name}, {unit} {unread[0].line}: {unread[0].cause}. {unread[0].mend}")
    return EmptyError(f"{name}: it has no rows. Check that it was saved in full.")


def _parquet_rows(file: File) -> Iterator[dict[str, Any]]:
    with arrays.scanned_parquet(file) as scan:
        for batch in arrays.batches_of(scan, _BATCH_ROWS):
            yield from batch.iter_rows(named=True)


def _rows(source: Grid | Table) -> Iterator[Any]:
    """Yield each row as its number and a record, or as why it is set aside."""
    rows: Iterable[tuple[int, Sequence[Any]] | SetAside]
    if isinstance(source, Grid):
        header, _, rows = below_header(source)
        keys = list(titles(header))
    else:
        keys = [column.name for column in source.columns]
        cells = zip(*(column.values.to_list() for column in source.columns), strict=True)
        rows = zip(source.lines.tolist(), cells, strict=True)
    for row in rows:
        yield (row[0], dict(zip(keys, row[1], strict=True))) if isinstance(row, tuple) else row
