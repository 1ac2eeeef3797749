"""Spreadsheet workbooks to a table."""

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import name_key
from trueplumb.files.header import Row, table_from_grid
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions import names

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def check_extent(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse a sheet whose cells lie so far apart that its grid would not fit in memory."""
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            last_row, last_column = 0, b""
            for cell in _FILLED_CELL.finditer(archive.read(member)):
                last_row = max(last_row, int(cell[2]))
                last_column = max(last_column, cell[1].rjust(3, b"@"))
            width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last_column)))
            limits.check_shape(name, last_row, width, cells=limits.SHEET_CELLS)


def read_workbook(data: bytes, name: str, sheet: str | None) -> Table:
    """Read the sheet named, or the only one that holds a table."""
    title, rows = sheet_rows(data, name, sheet)
    return table_from_grid(rows, name, f"a workbook, sheet {quoted(title)}", unit="row")


def sheet_rows(data: bytes, name: str, sheet: str | None = None) -> tuple[str, Iterator[Row]]:
    """Return that sheet's title and its cells, with no guess at which row is its header."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _named_sheet(book, name, sheet) if sheet else _only_sheet(book, name)
        return chosen.name, _rows(chosen)
    except CalamineError as error:
        raise InputError(
            f"{name}: the workbook cannot be opened ({error}). Save it again, with no password."
        ) from None


def _named_sheet(book: CalamineWorkbook, name: str, sheet: str) -> CalamineSheet:
    for title in book.sheet_names:
        if title.strip().casefold() == sheet.strip().casefold():
            return book.get_sheet_by_name(title)
    sheets = listed(map(quoted, book.sheet_names), most=12)
    raise InputError(f"{name}: there is no sheet {quoted(sheet)}. Its sheets are {sheets}.")


def _only_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(title) for title in shown]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets[:1]
    tables = [sheet for sheet in tables if _has_known_header(sheet)] or tables
    if len(tables) != 1:
        raise InputError(
            f"{name}: the sheets {listed(quoted(sheet.name) for sheet in tables)} each hold a "
            "table. Choose one with --sheet NAME."
        )
    return tables[0]


def _has_known_header(sheet: CalamineSheet) -> bool:
    return any(
        sum(names.is_known(name_key(cell)) for cell in row.cells) >= 2
        for row in islice(_rows(sheet), 30)
    )


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    first = sheet.start[0] + 1 if sheet.start else 1
    for number, cells in enumerate(sheet.to_python(), first):
        # Every number in a sheet is a float, so a label or a header of 1 arrives as 1.0.
        yield Row(
            number, [str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in cells]
        )
