"""A table of pairs: each row has a text, the same text changed, and what that must do."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl
from pydantic import JsonValue

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.phrases import quoted
from trueplumb.spelling import named

_CHANGED = (
    *("changed", "changed_text", "text_changed", "perturbed", "perturbed_text", "after"),
    *("modified", "modified_text", "new_text", "variant"),
)
_ORIGINAL = ("original", "original_text", "before", *sorted(names.TEXT[0]))
_OTHERS = {
    "name": ("change", "test", "perturbation"),
    "expect": ("expect", "expectation", "must", "direction", "expected"),
    "question": ("question_key",),
    "label": ("changed_label", "new_label", "label_after", "perturbed_label"),
}
_EXPECTS = re.compile(r"(?i)(same|inv|up|down)$|(must|not|more|less|becomes) ")


class Pair(NamedTuple):
    """One row. `label` is that of the changed text, and a blank cell is an empty text."""

    where: str
    text: JsonValue
    changed: JsonValue
    name: str
    expect: str
    question: str
    label: str


def changed_column(table: Table) -> Column | None:
    """Find the column of changed texts."""
    return _first(table, _CHANGED)


def pairs_in(table: Table, text: str | None) -> Iterator[Pair]:
    """Read every row, or stop at one that cannot be used. `text` may name the first column."""
    original, changed, others = _columns(table, text)
    for fault in table.unread:
        raise InputError(f"{table.name}, {table.unit} {fault.line}: {fault.cause}. {fault.mend}")
    for row, (was, now) in enumerate(zip(_states(original), _states(changed), strict=True)):
        where = f"{table.name}, {table.unit} {table.lines[row]}"
        for column in (own for own in (original, changed) if own.blank[row]):
            raise InputError(f"{where}: {quoted(column.name)} is empty. Fill it in.")
        cells = (own.cell(row).strip() if own and not own.blank[row] else "" for own in others)
        yield Pair(where, was, now, *cells)


def as_items(table: Table, text: str | None) -> tuple[Table, str]:
    """Return a table of pairs as one of texts, and the name of their column."""
    original, changed, others = _columns(table, text)
    kept = [column for column in table.columns if column not in (changed, *others)]
    return replace(table, columns=kept), original.name


def _columns(table: Table, text: str | None) -> tuple[Column, Column, list[Column | None]]:
    original, changed = table.find(text) or _first(table, _ORIGINAL), changed_column(table)
    if original is None or changed is None:
        raise table.error(
            f'a table for {named("change")} needs the columns "text" and "changed". '
            f"{table.listing()}"
        )
    others = {role: _first(table, keys) for role, keys in _OTHERS.items()}
    # That name is also a true label's.
    own = others["expect"]
    if own and own.key == "expected" and not all(map(_EXPECTS.match, own.labels.names)):
        others["expect"] = None
    return original, changed, list(others.values())


def _first(table: Table, keys: tuple[str, ...]) -> Column | None:
    return next((column for key in keys for column in table.columns if column.key == key), None)


def _states(column: Column) -> list[JsonValue]:
    return (column.values if column.values.dtype == pl.Object else column.strings).to_list()
