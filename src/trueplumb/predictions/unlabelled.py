"""Rows that have no labels yet: read as the labelled ones were, and offered on a sheet."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.missing_labels import without_ignored
from trueplumb.stats.arrays import Ints

MOST_SHEET_ROWS = 20_000
LINE = "trueplumb:line"
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?%?")
# A spreadsheet that expects another separator does not see the quotes, and starts a cell here.
_AFTER_A_SEPARATOR = re.compile(r'[;\t\r\n]"*(?=[-=+@])')


def with_stand_in(
    table: Table, truth: Column, hints: Hints, *, is_gold: bool
) -> tuple[Table, Hints]:
    """Add a column of the labelled file's own labels, so that the same layout is recognised.

    They stand in for nothing but the names of the classes, and set no row aside.
    """
    known = [name for name, _ in without_ignored(truth).labels.counts().most_common()]
    # Rare labels come once, as slips do, and the two commonest fill the rest.
    cells = [*known, *known[:2] * len(table)][: len(table)]
    name = truth.name if truth.named else "true label"
    columns = [c for c in table.columns if c is not table.find(name) or not c.named]
    stood_in = replace(table, columns=[*columns, Column.of(name, cells)])
    if is_gold:
        return stood_in, replace(hints, gold=name, correct=None, unlabelled=True)
    return stood_in, replace(hints, gold=None, correct=name, unlabelled=True)


def sheet_pool(
    table: Table, lines: Ints, truth_name: str, rng: np.random.Generator
) -> pl.DataFrame:
    """Return a shuffled sample of these rows as the user wrote them, with an empty label column."""
    picked = rng.choice(lines, min(lines.size, MOST_SHEET_ROWS), replace=False)
    rows = np.searchsorted(table.lines, picked)
    columns = [c.take(rows).strings.alias(c.name) for c in table.columns if c.name != truth_name]
    blank = pl.Series(truth_name, [None] * rows.size, pl.String)
    return pl.DataFrame([pl.Series(LINE, picked), *columns, blank])


def sheet_file(pool: pl.DataFrame) -> bytes:
    """Write a pool's rows as a sheet to label."""
    own = pool.drop(LINE)
    return sheet_of([own.columns, *own.rows()])


def sheet_of(rows: Iterable[Iterable[object]]) -> bytes:
    """Write rows as CSV that a spreadsheet opens as text, never as formulas."""
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_ALL).writerows(map(_as_text, row) for row in rows)
    return buffer.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> str:
    text = "" if cell is None else str(cell)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)
    text = _AFTER_A_SEPARATOR.sub(r"\g<0>'", text)
    return f"'{text}" if risky else text
