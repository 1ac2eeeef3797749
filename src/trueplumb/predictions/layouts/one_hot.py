"""True labels that are kept as a column of 0 and 1 for each class, beside its probability."""

from dataclasses import replace

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.probabilities.source import add_up_to_one

_OUTCOME_WORDS = names.GOLD_WORDS | {"y", "is"}


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Turn `p_cat, y_cat, p_dog, y_dog` into one column of labels."""
    numeric = [column for column in table.columns if column.shape == "number"]
    outcomes = {_class_of(c): c for c in numeric if c.words & _OUTCOME_WORDS}
    pairs = {
        column: outcomes[name]
        for column in numeric
        if not column.words & _OUTCOME_WORDS and (name := _class_of(column)) in outcomes and name
    }
    one_class = len(hints.probability) == 1 and table.find(hints.probability[0]) is not None
    if len(pairs) < 2 or hints.gold or hints.correct or one_class or not add_up_to_one([*pairs]):
        return None
    marks = np.column_stack([column.numbers for column in pairs.values()])
    blank = np.isnan(marks).all(axis=1)
    marks = np.nan_to_num(marks)
    clear = ((marks == 0) | (marks == 1)).all(axis=1) & (marks.sum(axis=1) <= 1)
    if clear.mean() < 0.5:
        return None
    title = listed((column.name for column in pairs.values()), most=3)
    classes = np.array([*(column.name for column in pairs), "(none of them)", ""])
    places = np.where(blank, -1, np.where(marks.any(axis=1), marks.argmax(axis=1), -2))
    gold = Column.of(title, classes[places].tolist())
    cause = f"{listed(quoted(c.name) for c in pairs.values())} mark no one class, as in a tie"
    unclear = [
        SetAside(line=line, cause=cause, mend="Mark one class with 1.")
        for line in table.lines[~clear].tolist()
    ]
    columns = [*(c for c in table.columns if c not in pairs.values()), gold]
    table = replace(table, columns=columns, unread=[*table.unread, *unclear])
    chosen = hints.probability or tuple(column.name for column in pairs)
    return table.take(np.flatnonzero(clear)), replace(hints, gold=title, probability=chosen)


def _class_of(column: Column) -> frozenset[str]:
    return column.words - _OUTCOME_WORDS - names.NUMBER_WORDS - {""}
