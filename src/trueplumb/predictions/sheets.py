"""The sheet on which rows that have no labels yet are offered."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

import polars as pl

LINE = "trueplumb:line"
_WIDEST_COLUMN = 80
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?%?")
# A spreadsheet that expects another separator does not see the quotes, and starts a cell here.
_AFTER_A_SEPARATOR = re.compile(r'[;\t\r\n]"*(?=[-=+@])')
_SUSPECT = r'(^|[;\t\r\n])[\s\x1c-\x1f"]*[-=+@]'


def sheet_of(rows: Iterable[Iterable[object]]) -> bytes:
    """Write rows as CSV that a spreadsheet opens as text, never as formulas."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def csv_of(frame: pl.DataFrame) -> bytes:
    """Write a large frame as CSV, in which no cell is a formula."""
    texts = frame.select(pl.nth(at).cast(pl.String).alias(str(at)) for at in range(frame.width))
    texts = pl.concat([pl.DataFrame([frame.columns], texts.schema, orient="row"), texts])
    for suspects in texts.select(pl.all().str.contains(_SUSPECT).fill_null(False)):
        if suspects.any():
            cells, rows = texts[suspects.name], suspects.arg_true()
            texts = texts.with_columns(cells.scatter(rows, [*map(as_text, cells.gather(rows))]))
    return texts.write_csv(include_header=False).encode()


def workbook_of(rows: Sequence[Sequence[str]], choices: Sequence[str]) -> bytes:
    """Write a header and rows as xlsx, in cells of text. The last column offers the choices."""
    import xlsxwriter

    buffer, last = io.BytesIO(), len(rows[0]) - 1
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet, offered = book.add_worksheet("Labels"), book.add_worksheet("Choices")
        # In a cell of text, a label such as 1-2 or 007 is not made a date or a number.
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        bold = book.add_format({"bold": True})
        for column, cells in enumerate(zip(*rows, strict=True)):
            longest = max(map(len, [*cells, *(choices if column == last else ())]))
            sheet.set_column(column, column, min(longest + 4, _WIDEST_COLUMN), text)
            for at, cell in enumerate(cells):
                sheet.write_string(at, column, cell, text if at else bold)
        sheet.freeze_panes(1, 0)
        offered.hide()
        for at, choice in enumerate(choices):
            offered.write_string(at, 0, choice)
        if choices:
            source = f"=Choices!$A$1:$A${len(choices)}"
            rule = {"validate": "list", "source": source, "error_type": "warning"}
            sheet.data_validation(1, last, len(rows) - 1, last, rule)
    return buffer.getvalue()


def as_text(cell: object) -> str:
    """Write a cell so that no spreadsheet takes it for a formula."""
    text = "" if cell is None else str(cell)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    text = _AFTER_A_SEPARATOR.sub(r"\g<0>'", text)
    return f"'{text}" if risky else text
