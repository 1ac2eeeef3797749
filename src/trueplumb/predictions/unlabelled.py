"""Predictions that have no true labels, read through stand-ins for them.

The stand-ins give the layouts the names of the classes and nothing else, and set no row aside.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import Reading, Table
from trueplumb.predictions import layouts
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles, holds_labels
from trueplumb.predictions.rows import Predictions

STAND_IN = "trueplumb:stand-in"
_ROLE = f'(true label|right or wrong) in "{STAND_IN}"'
_MENTION = re.compile(f', {_ROLE}|{_ROLE}, |, "{STAND_IN}"')
_TRUTHS = names.CORRECT.union(*names.GOLD)


def with_stand_in(table: Table, name: str, labels: Sequence[str], *without: Column | None) -> Table:
    """Return a table, less some columns, with one that holds the labels, commonest first."""
    # Rare labels come once, as slips do, and the two commonest fill the rest.
    stand_in = Column.of(name, [*labels, *[*labels[:2]] * len(table)][: len(table)])
    return replace(table, columns=[*(c for c in table.columns if c not in without), stand_in])


def read_unlabelled(
    table: Table, hints: Hints, classes: Sequence[str]
) -> tuple[Predictions, Reading]:
    """Read a model's predictions of these classes, if they are known. Any true labels are ignored.

    The classes name the numbers, in order, where the table does not.
    """
    table, hints = layouts.recast(table, hints)
    roles = find_roles(table, hints)
    needed = [roles.predicted, *map(table.find, hints.probability)]
    truths = [table.find(column.name) for column in (roles.gold, roles.correct) if column]
    truths += [c for c in table.columns if c.key in _TRUTHS and holds_labels(c)]
    table = with_stand_in(
        table, STAND_IN, classes or ["true"], *(c for c in truths if c not in needed)
    )
    gold, correct = (STAND_IN, None) if classes else (None, STAND_IN)
    answers = None if roles.predicted is None else roles.predicted.name
    hints = replace(hints, gold=gold, correct=correct, predicted=answers, unlabelled=True)
    roles = find_roles(table, hints)
    if pick := layouts.pick(table, roles, hints):
        first, *others = pick.source.columns
        is_list = first.shape == "number_list" and not roles.options
        if is_list or (others and not pick.source.classes):
            hints = replace(hints, classes=hints.classes or table.classes or tuple(classes))
    try:
        rows, reading = read_predictions(table, hints)
    except InputError as error:
        error.args = (_MENTION.sub("", str(error)),)
        raise
    return rows, without_stand_in(reading)


def without_stand_in(reading: Reading) -> Reading:
    """Take every mention of the stand-in out of a reading."""
    reading.roles.pop(STAND_IN, None)
    reading.description = _MENTION.sub("", reading.description)
    return reading
