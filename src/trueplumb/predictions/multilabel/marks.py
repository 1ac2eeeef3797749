"""True labels as marks: a row for each item and a column for each label."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.files.column import Column
from trueplumb.files.labels import SURELY_MISSING, Options, all_yes_or_no, label_key, tidy, truth
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Ints

# A mark is 1, 0, UNKNOWN where nobody labelled it, or this where it says neither yes nor no.
UNCLEAR = -2
_SEPARATORS = (";", "|", ",", "\t", "+", " ", "/")
_ANY_SEPARATOR = re.compile(r"[;|,\t+ /]")
_WRAPPING = " '\"{}[]()"
# Unless the model scores a label of this name, it says that no label applies.
_NO_LABEL = frozenset(
    {"none", "-", "no_label", "no_labels", "no_finding", "nothing", "ok", "safe", "clean", "set"}
    | {"benign", "normal", "neutral"}
)


class Marks(NamedTuple):
    """`labels` are those that were asked for, and then any others that are true somewhere."""

    labels: tuple[str, ...]
    values: Ints


def of_column(column: Column) -> Ints:
    """Read one label's marks. Beside 0, a -1 or a -100 stands for no label."""
    masks = {"-100", *(["-1"] if "0" in column.labels.names else [])}

    def mark(label: str) -> int:
        if label in masks or label_key(label) in SURELY_MISSING:
            return UNKNOWN
        return UNCLEAR if (said := truth(label)) is None else int(said)

    return column.labels.mapped(mark)


def is_nested(column: Column) -> bool:
    """Say whether a column's cells are lists or maps."""
    return column.shape not in ("text", "number", "empty")


def is_delimited(column: Column) -> bool:
    """Say whether some cells could hold several labels, as "cat;dog" does."""
    if column.values.dtype != pl.String or column.prose:
        return column.values.dtype == pl.String and ";" in "".join(column.sample.labels.names)
    return any(map(_ANY_SEPARATOR.search, column.labels.names))


def vocabulary(column: Column) -> list[str]:
    """List what could be the names of labels in a column, however its cells are to be split."""
    words: dict[str, None] = {}
    for cell in column.sample.nested if is_nested(column) else column.sample.strings:
        if isinstance(cell, list | dict):
            words |= dict.fromkeys(map(str, cell))
        elif cell is not None:
            words |= {w: None for at in _SEPARATORS for w in (str(cell), *_pieces(str(cell), at))}
    return list(words)


def indicators(column: Column, width: int) -> Ints | None:
    """Read lists of a yes or a no for each of so many labels; None if the cells are not such."""
    if isinstance(dtype := column.values.dtype, pl.Array) and not column.values.has_nulls():
        if dtype.size != width:
            return None
        flat = Column(column.name, pl.Series(column.values.to_numpy().ravel()))
    else:
        sample = [cell for cell in column.sample.nested if isinstance(cell, list)]
        if 2 * sum(len(cell) == width for cell in sample) <= len(column.sample):
            return None
        # Two labels by their numbers, as in [0] and [0, 1], are lists of several lengths.
        if width == 2 and any(len(cell) < 2 for cell in sample):
            return None
        rows = (
            cell if isinstance(cell, list) and len(cell) == width else [cell and "odd"] * width
            for cell in column.nested
        )
        flat = Column.of(column.name, [None if v == [] else _plain(v) for row in rows for v in row])
    marks = of_column(flat).reshape(-1, width)
    return marks if np.mean(marks == UNCLEAR) < 0.2 else None


def are_indicators(column: Column) -> bool:
    """Say whether a column's lists say yes or no, as [0, 1, 0] does, and name no labels."""
    lists = [cell for cell in column.sample.nested if isinstance(cell, list)]
    repeats = any(len({*map(str, cell)}) < len(cell) for cell in lists)
    return repeats and all_yes_or_no(str(value) for cell in lists for value in cell)


def _plain(value: object) -> object:
    return str(value) if isinstance(value, list | dict) else value


def of_names(column: Column, labels: Sequence[str]) -> Marks:
    """Read cells that name their true labels: lists, maps to yes or no, or delimited text."""
    options = Options(labels)
    cells = column.nested if is_nested(column) else column.strings.to_list()
    texts = {cell for cell in cells if isinstance(cell, str)}
    separator = _separator(texts, options)
    split = {text: _labels_in(text, separator, options) for text in texts}
    if is_nested(column):
        split[""] = None
    places: dict[str, int] = {}
    strangers: dict[str, str] = {}
    rows, columns, said, unlabelled = [], [], [], np.zeros(len(cells), bool)
    for row, cell in enumerate(split[c] if isinstance(c, str) else c for c in cells):
        if cell is None:
            unlabelled[row] = True
            continue
        listing = cell if isinstance(cell, list) else [cell]
        for name, value in cell.items() if isinstance(cell, dict) else map(_named, listing):
            if (name := str(name)) not in places:
                places[name] = _place(name, options, strangers)
            if places[name] >= 0:
                rows.append(row)
                columns.append(places[name])
                said.append(_plain(value))
    # A map that marks some labels as false says nothing of those that it leaves out.
    stated = of_column(Column.of(column.name, said))
    is_closed = not (stated == 0).any()
    marks = np.full((len(cells), len(labels) + len(strangers)), 0 if is_closed else UNKNOWN)
    marks[rows, columns] = np.where(stated == UNKNOWN, 0, stated) if is_closed else stated
    marks[unlabelled] = UNKNOWN
    return Marks((*labels, *strangers.values()), marks)


def _named(item: object) -> tuple[object, bool]:
    """Return the label that a list's item names, as "cat" and {"name": "cat"} do."""
    if isinstance(item, dict):
        keys = (key for key in item if key.casefold() in ("label", "name", "category", "class"))
        return item.get(next(keys, ""), item), True
    return item, True


def _place(name: str, options: Options, strangers: dict[str, str]) -> int:
    if (at := options.find(name)) >= 0:
        return at
    key = label_key(name).replace(" ", "_")
    if key in _NO_LABEL or not key:
        return -1
    strangers.setdefault(key, tidy(name))
    return len(options.names) + list(strangers).index(key)


def _pieces(text: str, separator: str) -> list[str]:
    return [piece for part in text.split(separator) if (piece := part.strip(_WRAPPING))]


def _separator(texts: set[str], options: Options) -> str:
    """Choose the separator that leaves the most known labels."""
    unknown = [text for text in sorted(texts) if options.find(text) < 0][:2_000]
    return max(
        _SEPARATORS,
        key=lambda at: sum(options.find(p) >= 0 for text in unknown for p in _pieces(text, at)),
    )


def _labels_in(text: str, separator: str, options: Options) -> list[str] | None:
    if options.find(text) >= 0:
        return [text]
    if label_key(text) in SURELY_MISSING:
        return None
    if separator == " " and label_key(text).replace(" ", "_") in _NO_LABEL:
        return []
    return [p if options.find(p) >= 0 else p.strip(_WRAPPING) for p in text.split(separator)]
