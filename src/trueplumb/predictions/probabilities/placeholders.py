"""LABEL_0, LABEL_1 and so on: what a pipeline answers if its model has no names for its classes."""

import re
from collections.abc import Iterable
from dataclasses import replace

from trueplumb.files.column import Column, labelled_numbers
from trueplumb.files.labels import label_key
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.roles import find_roles
from trueplumb.spelling import named


def with_class_names(table: Table, hints: Hints) -> Table:
    """Put the classes in the place of their placeholders, among answers and maps of scores."""
    if all(label_key(name).isdecimal() for name in hints.classes):
        return table
    meaning = {f"LABEL_{at}": name for at, name in enumerate(hints.classes)}
    columns = [_renamed(column, meaning) or column for column in table.columns]
    if columns == table.columns:
        return table
    gold = find_roles(table, hints).gold
    if gold and gold.shape == "number" and gold in columns:
        # True labels that are numbers count the same classes.
        numbers = {str(at): name for at, name in enumerate(hints.classes)}
        columns[columns.index(gold)] = Column(gold.name, gold.strings.replace(numbers))
    return replace(table, columns=columns)


def _renamed(column: Column, meaning: dict[str, str]) -> Column | None:
    """Too few names may be a choice among the labels, and say nothing of their order."""
    if column.shape == "text" and column.sample.labels.names[0] in meaning:
        fits = meaning.keys() >= set(column.labels.names)
        return Column(column.name, column.strings.replace(meaning)) if fits else None
    if column.shape != "number_map":
        return None
    maps = [{} if cell == [] else labelled_numbers(cell) for cell in column.nested]
    if not meaning.keys() >= {key for cell in maps for key in cell or ()}:
        return None
    lists = [m and [{"label": meaning[k], "score": v} for k, v in m.items()] for m in maps]
    return Column.of(column.name, [[] if cell == {} else cell for cell in lists])


def how_to_name(labels: Iterable[str]) -> str | None:
    """Say how to name the labels, if they are placeholders."""
    if all(re.fullmatch(r"LABEL_\d+", label) for label in labels):
        return f"Name every class, from LABEL_0 on, with {named('classes', [*'ABC'])}."
    return None
