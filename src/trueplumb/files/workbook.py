"""Spreadsheet workbooks to rows of cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from trueplumb.errors import InputError
from trueplumb.files import limits, names
from trueplumb.files.arrays import DAMAGE
from trueplumb.files.column import name_key
from trueplumb.files.file import OLD_EXCEL, ZIP, File
from trueplumb.files.header import Grid, Row
from trueplumb.phrases import listed, quoted
from trueplumb.spelling import named

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def is_workbook(file: File) -> bool:
    """Say whether this is a workbook. A zip archive must be that or an npz file, within limits."""
    if not file.head.startswith(ZIP):
        return file.head.startswith(OLD_EXCEL)
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            return _holds_workbook(archive, file.name)
    except InputError:
        raise
    except DAMAGE:
        raise InputError(f"{file.name}: the file is damaged or cut short. Save it again.") from None


def read_workbook(file: File, sheet: str | None) -> Grid:
    """Read the sheet named, or the only one that holds a table."""
    try:
        chosen = _sheet(CalamineWorkbook.from_filelike(io.BytesIO(file.data)), file.name, sheet)
    except CalamineError as error:
        mend = "Save it again, with no password."
        raise InputError(f"{file.name}: the workbook cannot be opened ({error}). {mend}") from None
    return Grid(file.name, f"a workbook, sheet {quoted(chosen.name)}", "row", lambda: _rows(chosen))


def _holds_workbook(archive: zipfile.ZipFile, name: str) -> bool:
    members = archive.namelist()
    unpacked = sum(member.file_size for member in archive.infolist())
    if all(member.endswith(".npy") for member in members):
        limits.check_bytes(name, unpacked, limits.BINARY_BYTES)
        return False
    if "header.json" in members or "_journal/start.json" in members:
        return False
    if not any(member.startswith("xl/") or member == "content.xml" for member in members):
        raise InputError(
            f"{name}: this zip archive is neither a workbook nor an npz file. "
            "Unpack it, or save its table as CSV."
        )
    limits.check_bytes(name, unpacked, limits.TEXT_BYTES)
    # A few cells may lie so far apart that the grid around them would not fit in memory.
    for member in (member for member in members if member.startswith("xl/worksheets/")):
        last_row, last_column = 0, b""
        for cell in _FILLED_CELL.finditer(archive.read(member)):
            last_row = max(last_row, int(cell[2]))
            last_column = max(last_column, cell[1].rjust(3, b"@"))
        width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last_column)))
        limits.check_shape(name, last_row, width, cells=limits.SHEET_CELLS)
    return True


def _sheet(book: CalamineWorkbook, name: str, wanted: str | None) -> CalamineSheet:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if wanted:
        for title in book.sheet_names:
            if title.strip().casefold() == wanted.strip().casefold():
                return load(title)
        titles = listed(map(quoted, book.sheet_names), most=12)
        raise InputError(f"{name}: there is no sheet {quoted(wanted)}. Its sheets are {titles}.")
    sheets = [load(s.name) for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets[:1]
    tables = [s for s in tables if any(map(_is_known_header, islice(_rows(s), 30)))] or tables
    if len(tables) != 1:
        raise InputError(
            f"{name}: the sheets {listed(quoted(sheet.name) for sheet in tables)} each hold a "
            f"table. Choose one with {named('sheet', 'NAME')}."
        )
    return tables[0]


def _is_known_header(row: Row) -> bool:
    return sum(names.is_known(name_key(cell)) for cell in row.cells) >= 2


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    for number, cells in enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1):
        # Every number in a sheet is a float, so a label or a header of 1 arrives as 1.0.
        texts = [str(c).removesuffix(".0") if isinstance(c, float) else str(c) for c in cells]
        yield Row(number, texts)
