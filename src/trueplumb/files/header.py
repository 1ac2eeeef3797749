"""Rows of cells to a table: find the header, if there is one, under any titles."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.errors import EmptyError
from trueplumb.files import limits, names
from trueplumb.files.column import Column, as_number, name_key
from trueplumb.files.labels import MISSING_WORDS, label_key, truth
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import counted

_HEAD_ROWS = 1_000
_TITLE_ROWS = 30
_BATCH_CELLS = 20_000


class Row(NamedTuple):
    """The cells of one row, and the line that it starts on."""

    line: int
    cells: list[str]


class Grid(NamedTuple):
    """Rows of cells that can be read more than once. `form` says how the file was saved.

    A `fixed_width` says that there is no header, and that every row counts, even an empty one.
    """

    name: str
    form: str
    unit: str
    rows: Callable[[], Iterator[Row]]
    fixed_width: int = 0


def grid_table(grid: Grid) -> Table:
    """Gather the rows below the header into columns of text."""
    header, form, rows = below_header(grid)
    schema = {str(at): pl.String for at in range(len(header))}
    frames, lines, unread = [pl.DataFrame(schema=schema)], list[int](), list[SetAside]()
    while batch := list(islice(rows, max(_BATCH_CELLS // len(header), 1_000))):
        unread += [row for row in batch if not isinstance(row, Row)]
        if whole := [row for row in batch if isinstance(row, Row)]:
            numbers, cells = zip(*whole, strict=True)
            lines += numbers
            limits.check_shape(grid.name, len(lines), len(header))
            frames.append(pl.DataFrame(list(zip(*cells, strict=True)), schema, orient="col"))
    series = pl.concat(frames, rechunk=True).get_columns()
    columns = list(map(Column, titles(header), series, map(bool, header)))
    return Table(grid.name, form, columns, np.array(lines, dtype=np.int64), grid.unit, unread)


def below_header(grid: Grid) -> tuple[list[str], str, Iterator[Row | SetAside]]:
    """Return the header, the form with where that was, and the rows that are not empty."""
    if width := grid.fixed_width:
        padded = (Row(line, (cells + [""] * width)[:width]) for line, cells in grid.rows())
        return [""] * width, f"{grid.form}, no header", padded
    filled = (row for row in grid.rows() if any(map(str.strip, row.cells)))
    head = list(islice(filled, _HEAD_ROWS))
    if not head:
        raise EmptyError(f"{grid.name}: there is nothing in it. Check that it was saved in full.")
    limits.check_shape(grid.name, 1, max(len(row.cells) for row in head))
    start, has_header = _find_start(head)
    body, place = head[start + has_header :], f"{grid.unit} {head[start].line}"
    if has_header:
        header = [cell.strip() for cell in head[start].cells]
        # R writes row names with no cell above them.
        longer = all(len(cells) == len(header) + 1 and cells[-1].strip() for _, cells in body)
        if longer and len({cells[0] for _, cells in body}) == len(body) > 2:
            header.insert(0, "")
        where = f", header on {place}" if start else ""
    else:
        header = [""] * mode(len(row.cells) for row in body)
        where = f", no header, from {place}" if start else ", no header"
    return header, grid.form + where, _fitted(chain(body, filled), header)


def titles(header: Sequence[str]) -> Iterator[str]:
    """Give each column a name of its own."""
    seen: Counter[str] = Counter()
    for at, cell in enumerate(header, 1):
        seen[cell] += 1
        yield f"column {at}" if not cell else cell if seen[cell] == 1 else f"{cell} ({seen[cell]})"


def _find_start(head: Sequence[Row]) -> tuple[int, bool]:
    """Return the position of the first row below any titles, and whether it is a header."""
    usual = mode(map(_filled, reversed(head)))
    # One cell short is a header above an unnamed index column.
    full = [at for at, row in enumerate(head) if _filled(row) >= max(usual - 1, min(usual, 2))]
    early = [at for at in full if at < _TITLE_ROWS and not _is_comment(head[at])]
    known = {at: _known_names(head[at], head[at + 1 :]) for at in early}
    most = max(known.values(), default=0)
    for at, count in known.items():
        if count == most > 0 and not any(_is_data(r, head[at + 1 :], usual) for r in head[:at]):
            return at, True
    if _looks_like_header(head[full[0]], head[full[0] + 1 :]):
        return full[0], True
    # With no header to mark the start, only a lone cell is surely a title.
    return next(at for at, row in enumerate(head) if _filled(row) >= min(usual, 2)), False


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


def _fitted(rows: Iterable[Row], header: list[str]) -> Iterator[Row | SetAside]:
    """Pad the rows that are short, and set aside those with too many cells."""
    width = len(header)
    for row in rows:
        line, cells = row
        if cells == header:
            cause = "it repeats the header"
            yield SetAside(line=line, cause=cause, mend="Delete it.", unlabelled=True)
        elif len(cells) == width:
            yield row
        elif not any(map(str.strip, cells[width:])):
            yield Row(line, (cells + [""] * width)[:width])
        else:
            cause = f"it has {counted(len(cells), 'cell')} where the table has {width:,}"
            mend = "Put quotes around a cell that holds the separator."
            yield SetAside(line=line, cause=cause, mend=mend)
