"""The sheet on which rows that have no labels yet are offered."""

import csv
import io
import re
from collections.abc import Iterable

LINE = "trueplumb:line"
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?%?")
# A spreadsheet that expects another separator does not see the quotes, and starts a cell here.
_AFTER_A_SEPARATOR = re.compile(r'[;\t\r\n]"*(?=[-=+@])')


def sheet_of(rows: Iterable[Iterable[object]]) -> bytes:
    """Write rows as CSV that a spreadsheet opens as text, never as formulas."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(as_text, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def as_text(cell: object) -> str:
    """Write a cell so that no spreadsheet takes it for a formula."""
    text = "" if cell is None else str(cell)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    text = _AFTER_A_SEPARATOR.sub(r"\g<0>'", text)
    return f"'{text}" if risky else text
