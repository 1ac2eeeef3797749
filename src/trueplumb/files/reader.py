"""Tell a file's format from its content, and read it as a table."""

from dataclasses import replace
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import arrays
from trueplumb.files.delimited import read_delimited
from trueplumb.files.encoding import UTF8
from trueplumb.files.file import PARQUET, File, read_file
from trueplumb.files.header import Grid, Row, grid_table
from trueplumb.files.json_records import Records, Unwrap, json_table, read_json
from trueplumb.files.table import SetAside, Table
from trueplumb.files.workbook import is_workbook, read_workbook
from trueplumb.spelling import named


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
