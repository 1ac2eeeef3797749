"""Text with separators to rows of cells, each with the line that it starts on."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.header import Row, table_from_grid
from trueplumb.files.table import Table

# In order of preference: a file of decimal commas splits evenly at commas too.
_FORMS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "text with bars"}
_NO_SEPARATOR = "\x1f"
_SNIFFED_LINES = 200


def read_delimited(text: str, name: str) -> Table:
    """Read CSV, TSV and their kin, finding the separator from the lines themselves."""
    lines, separator = _lines(text, name)
    if separator is None:
        return table_from_grid(_unseparated(lines), name, "plain text")
    form = _FORMS.get(separator, "CSV")
    if separator == "\t" and '"' in text and _quotes_are_text(lines):
        table = table_from_grid(_literal(lines, separator), name, form)
        return replace(table, form=f"{table.form}, quotes as text")
    return table_from_grid(_quoted(lines, separator), name, form)


def rows_of_cells(text: str, name: str) -> list[Row]:
    """Split a small table into cells, with no guess at which row is its header."""
    lines, separator = _lines(text, name) if text.strip() else ([], None)
    return [] if separator is None else list(_quoted(lines, separator))


def _lines(text: str, name: str) -> tuple[list[str], str | None]:
    """Return the lines, and the separator that Excel's first line declares or that they show."""
    lines = io.StringIO(text, newline="").readlines()
    longest = max(range(len(lines)), key=lambda at: len(lines[at]))
    if len(lines[longest]) > limits.CELL_CHARACTERS:
        raise InputError(
            f"{name}, line {longest + 1}: the line is longer than the limit of "
            f"{limits.CELL_CHARACTERS:,} characters. Shorten it, or save the file as JSON Lines."
        )
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\s*', lines[0]):
        lines[0] = ""
    return lines, declared[1] if declared else separator_of(lines)


def separator_of(lines: Sequence[str]) -> str | None:
    """Pick the separator that splits the most lines into one number of cells."""
    head = list(islice((line for line in lines if line.strip()), _SNIFFED_LINES))

    def evenness(separator: str) -> float:
        widths = [len(row.cells) for row in _quoted(head, separator)]
        split = Counter(width for width in widths if width > 1)
        if not split:
            return 0.0
        # Ragged lines count for half: they are faults, but they do hold the separator.
        return (split.most_common(1)[0][1] + split.total()) / 2 / len(widths)

    scores = {separator: evenness(separator) for separator in _FORMS}
    best = max(scores.values())
    if best < 0.4 or (head[0].startswith("__label__") and "\t" not in head[0]):
        return None
    return next(separator for separator, score in scores.items() if score >= best - 0.02)


def _unseparated(lines: Sequence[str]) -> Iterator[Row]:
    """Read fastText's lines, numbers between spaces as NumPy saves them, or one cell a line."""
    last = next(line for line in reversed(lines) if line.strip())
    numeric = re.fullmatch(r"[-+\d.eE\s]+", last) is not None
    if not (numeric or last.startswith("__label__")):
        yield from _quoted(lines, _NO_SEPARATOR)
        return
    for number, line in enumerate(lines, 1):
        yield Row(
            number, line.removeprefix("#").split() if numeric else line.strip().split(None, 1)
        )


def _literal(lines: Sequence[str], separator: str) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        yield Row(number, line.rstrip("\r\n").split(separator))


def _quotes_are_text(lines: Sequence[str]) -> bool:
    """Tell a TSV file that never quotes, in which quoting rules would swallow or change rows."""
    widths = Counter(line.count("\t") for line in lines if line.strip())
    if widths.most_common(1)[0][1] < 0.98 * widths.total():
        return False
    try:
        rows = sum(bool("".join(r).strip()) for r in csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:
        return True
    return len(widths) == 1 and rows < sum(bool(line.strip('\t\r\n "')) for line in lines)


def _quoted(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """Follow quoting rules. A stray quote costs its own line at most, never the lines after it."""
    start = 0
    while start < len(lines):
        rest = (lines[at] for at in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=True)
        done = 0
        try:
            for cells in reader:
                yield Row(start + done + 1, cells)
                done = reader.line_num
        except csv.Error:
            line = lines[start + done].rstrip("\r\n")
            if line.count('"') % 2:
                yield Row(start + done + 1, line.split(separator))
            else:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                yield Row(start + done + 1, cells)
            start += done + 1
        else:
            return
