"""Rows of cells to a table: find the header, if there is one, under any titles."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import Column, as_number, name_key
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import counted
from trueplumb.predictions import names
from trueplumb.predictions.labels import MISSING_WORDS, label_key, truth

_HEAD_ROWS = 1_000
_TITLE_ROWS = 30
_BATCH_CELLS = 1_000_000


class Row(NamedTuple):
    """The cells of one row, and the line that it starts on."""

    line: int
    cells: list[str]


def table_from_grid(rows: Iterable[Row], name: str, form: str, unit: str = "line") -> Table:
    """Build a table. Empty rows are passed over; rows with too many cells are set aside."""
    filled = (row for row in rows if any(map(str.strip, row.cells)))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        raise InputError(f"{name}: there is nothing in it. Check that it was saved in full.")
    limits.check_shape(name, 1, max(len(row.cells) for row in head))
    start, has_header = _find_start(head)
    body = head[start + has_header :]
    if has_header:
        header = _header(head[start].cells, body)
        form += f", header on {unit} {head[start].line}" if start else ""
    else:
        header = [""] * Counter(len(row.cells) for row in body).most_common(1)[0][0]
        form += f", no header, from {unit} {head[start].line}" if start else ", no header"
    unread: list[SetAside] = []
    lines, frame = _collect(name, _fitting(chain(body, filled), header, unread), len(header))
    columns = [
        Column(title, values, named=bool(cell))
        for title, cell, values in zip(_titles(header), header, frame.get_columns(), strict=True)
    ]
    return Table(name, form, columns, np.array(lines, dtype=np.int64), unit, unread)


def _find_start(head: Sequence[Row]) -> tuple[int, bool]:
    """Return the position of the first row below any titles, and whether it is a header."""
    usual = Counter(_filled(row) for row in reversed(head)).most_common(1)[0][0]
    known = []
    for at, row in enumerate(head[:_TITLE_ROWS]):
        # One cell short is a header above an unnamed index column.
        if _filled(row) >= max(usual - 1, min(usual, 2)) and not _is_comment(row):
            known.append((_known_names(row, head[at + 1 :]), at))
    most = max((count for count, _ in known), default=0)
    for count, at in known:
        if count == most > 0 and not any(_is_data(r, head[at + 1 :], usual) for r in head[:at]):
            return at, True
    start = next(at for at, row in enumerate(head) if _filled(row) >= max(usual - 1, min(usual, 2)))
    if _looks_like_header(head[start], head[start + 1 :]):
        return start, True
    # With no header to mark the start, only a lone cell is surely a title.
    start = next(at for at, row in enumerate(head) if _filled(row) >= min(usual, 2))
    return start, False


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _is_comment(row: Row) -> bool:
    return row.cells[0].startswith("#") and any(len(cell.split()) > 3 for cell in row.cells)


def _column(rows: Sequence[Row], at: int) -> list[str]:
    return [row.cells[at] for row in rows if at < len(row.cells) and row.cells[at].strip()]


def _is_number(cell: str) -> bool:
    return not math.isnan(as_number(cell.replace("\u2212", "-")))


def _is_value(cell: str) -> bool:
    return _is_number(cell) or truth(cell) is not None or label_key(cell) in MISSING_WORDS


def _recurs(row: Row, at: int, below: Sequence[Row]) -> bool:
    """Say whether a cell comes again in its column, other than in a repeat of its whole row."""
    cell = row.cells[at].strip().casefold()
    others = [other for other in below if other.cells != row.cells]
    return bool(cell) and any(cell == c.strip().casefold() for c in _column(others, at))


def _known_names(row: Row, below: Sequence[Row]) -> int:
    known = [at for at, cell in enumerate(row.cells) if names.is_known(name_key(cell[:80]))]
    if any(_is_number(cell) and not cell.strip().isdigit() for cell in row.cells):
        return 0
    return sum(not _recurs(row, at, below) for at in known[:20])


def _is_data(row: Row, below: Sequence[Row], usual: int) -> bool:
    """Tell a row of data from a title, so that a late row is not taken for the header."""
    labels = (at for at, cell in enumerate(row.cells[:20]) if not _is_number(cell))
    return _filled(row) >= usual and any(_recurs(row, at, below) for at in labels)


def _looks_like_header(row: Row, below: Sequence[Row]) -> bool:
    cells = [cell.strip() for cell in row.cells]
    numbered = [cell for cell in cells if cell]
    if len(numbered) > 2 and numbered == [str(at) for at in range(len(numbered))]:
        return True
    for at, cell in enumerate(cells[:50]):
        values = _column(below[:100], at)
        if cell and not _is_value(cell) and sum(map(_is_value, values)) > 0.7 * len(values) > 0:
            return True
    if len(cells) == 1 or any(map(_is_number, cells)):
        return False
    short = all(len(cell.split()) <= 3 for cell in cells)
    return short and not any(_recurs(row, at, below) for at in range(min(len(cells), 50)))


def _header(cells: Sequence[str], body: Sequence[Row]) -> list[str]:
    header = [cell.strip() for cell in cells]
    longer = [row for row in body if len(row.cells) == len(header) + 1 and row.cells[-1].strip()]
    # R writes row names with no cell above them.
    if len(longer) == len(body) > 2 and len({row.cells[0] for row in body}) == len(body):
        return ["", *header]
    return header


def _titles(header: Sequence[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for at, cell in enumerate(header, 1):
        seen[cell] += 1
        yield f"column {at}" if not cell else cell if seen[cell] == 1 else f"{cell} ({seen[cell]})"


def _fitting(rows: Iterable[Row], header: list[str], unread: list[SetAside]) -> Iterator[Row]:
    width = len(header)
    for row in rows:
        cells = row.cells
        if cells == header:
            cause = "it repeats the header"
            unread.append(SetAside(line=row.line, cause=cause, mend="Delete it.", unlabelled=True))
        elif len(cells) == width:
            yield row
        elif not any(map(str.strip, cells[width:])):
            yield Row(row.line, (cells + [""] * width)[:width])
        else:
            cause = f"it has {counted(len(cells), 'cell')} where the table has {width:,}"
            mend = "Put quotes around a cell that holds the separator."
            unread.append(SetAside(line=row.line, cause=cause, mend=mend))


def _collect(name: str, rows: Iterator[Row], width: int) -> tuple[list[int], pl.DataFrame]:
    schema = {str(at): pl.String for at in range(width)}
    lines: list[int] = []
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, max(_BATCH_CELLS // width, 1))):
        lines += [row.line for row in batch]
        limits.check_shape(name, len(lines), width)
        frames.append(
            pl.DataFrame(list(zip(*(r.cells for r in batch), strict=True)), schema, orient="col")
        )
    return lines, pl.concat(frames, rechunk=True)
