"""Text with separators to rows of cells, each with the line that it starts on."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count, islice
from statistics import mode

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.file import File
from trueplumb.files.header import Grid, Row

# In order of preference: a file of decimal commas splits evenly at commas too.
_FORMS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "text with bars"}
_NO_SEPARATOR = "\x1f"
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t]*[\r\n]')
_SNIFFED_LINES, _BLOCK = 200, 2**22
FASTTEXT_PAIRS = re.compile(r"(?:__label__\S+\s+[-+\d.eE]+\s*)+")


def read_delimited(file: File) -> Grid:
    """Read CSV, TSV and their kin, fastText's lines, or numbers between spaces."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    _check_rows(file)
    head = list(islice(filter(str.strip, _lines(file)), _SNIFFED_LINES)) or [""]
    if head[0].startswith("__label__") and "\t" not in head[0]:
        return _fasttext(file, head)
    declared = _DECLARED.match(next(file.lines(), ""))
    separator = declared[1] if declared else _separator(head)
    if separator is None and re.fullmatch(r"[-+\d.eE\s]+", head[-1]):
        return _split(file, "plain text", lambda line: line.removeprefix("#").split())
    if separator == "\t" and _quotes_are_text(file):
        return _split(file, "TSV, quotes as text", lambda line: line.rstrip("\r\n").split("\t"))
    form = _FORMS.get(separator, "CSV") if separator else "plain text"
    return Grid(file.name, form, "line", lambda: _rows(_lines(file), separator or _NO_SEPARATOR))


def _check_rows(file: File) -> None:
    """Count the rows of a file that may have too many, since to parse them would take minutes."""
    if not isinstance(file.stored, bytes) or len(file.data) <= 2 * limits.ROWS:
        return
    rows, quotes, whole = -_SNIFFED_LINES, 0, np.frombuffer(file.data, np.uint8)
    for start in range(1, whole.size, _BLOCK):
        block = whole[start - 1 : start + _BLOCK]
        is_end = (block == ord("\n")) | (block == ord("\r"))
        ends = np.flatnonzero(is_end[1:] & ~is_end[:-1])
        marks = np.flatnonzero(block[1:] == ord('"'))
        rows += int(np.count_nonzero((quotes + marks.searchsorted(ends)) % 2 == 0))
        quotes += marks.size
        limits.check_shape(file.name, rows, 1)


def _lines(file: File) -> Iterator[str]:
    for number, line in enumerate(file.lines(), 1):
        if len(line) > limits.CELL_CHARACTERS:
            raise InputError(
                f"{file.name}, line {number}: the line is longer than the limit of "
                f"{limits.CELL_CHARACTERS:,} characters. Shorten it, or save it as JSON Lines."
            )
        yield "" if number == 1 and _DECLARED.match(line) else line


def _separator(head: list[str]) -> str | None:
    """Sniff the commonest kind of line and the one above its first, which is often the header.

    On whole lines the sniffer gives up at a title or a ragged row, splits at decimal commas or
    inside quoted text, and cuts one column of sentences at its commas.
    """
    lines = re.split("[\r\n]+", re.sub(r'(?<!\w)"[^"]*"?', "x", "".join(head)).strip("\r\n"))
    shapes = [shape for line in lines if (shape := re.sub(r"[^\t;,|]+", "", line))]
    if 2 * len(shapes) < len(lines):
        return None
    usual = mode(reversed(shapes))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_FORMS)
    sample = [shapes[max(shapes.index(usual) - 1, 0)], *[usual] * 40]
    return sniffer.sniff("\n".join(sample), "".join(_FORMS)).delimiter


def _split(file: File, form: str, cells: Callable[[str], list[str]]) -> Grid:
    return Grid(file.name, form, "line", lambda: map(Row, count(1), map(cells, _lines(file))))


def _fasttext(file: File, head: list[str]) -> Grid:
    """Split after the first label. A text with no label over the threshold gets an empty line."""
    grid = _split(file, "plain text", lambda line: line.strip().split(None, 1))
    width = max(len(line.split(None, 1)) for line in head)
    if all(FASTTEXT_PAIRS.fullmatch(line.strip()) for line in head):
        marks = "".join("x" if line.strip() else " " for line in _lines(file))
        if " " in marks.strip() and not re.fullmatch("(x )+x", marks.strip()):
            return grid._replace(fixed_width=width)
    return grid._replace(rows=lambda: (row for row in grid.rows() if row.cells), fixed_width=width)


def _quotes_are_text(file: File) -> bool:
    """Tell a TSV file that never quotes, where quoting rules would join rows or drop quotes."""
    if not any('"' in line for line in file.lines()):
        return False
    widths = Counter(line.count("\t") for line in _lines(file) if line.strip())
    if max(widths.values()) < 0.98 * widths.total():
        return False
    try:
        reader = csv.reader(_lines(file), delimiter="\t", strict=True)
        rows = sum(bool("".join(cells).strip()) for cells in reader)
    except csv.Error:
        return True
    return len(widths) == 1 and rows < sum(bool(line.strip('\t\r\n "')) for line in _lines(file))


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Follow quoting rules. Left to csv, a stray quote would silently swallow the rows below."""
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    number, taken, again = 1, list[str](), deque[str]()

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            taken.append(line)
            yield line

    while True:
        try:
            for cells in reader(feed(), strict=True):
                yield Row(number, cells)
                number += len(taken)
                taken.clear()
            return
        except csv.Error:
            line = taken[0].rstrip("\r\n")
            cells = line.split(separator) if line.count('"') % 2 else next(reader([line]))
            yield Row(number, cells)
            number += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()
