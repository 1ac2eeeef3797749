"""Rows with no true label. Only those that cannot be a hidden mistake are called unlabelled."""

from dataclasses import replace

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.table import Sieve
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.labels import SURELY_MISSING, label_key
from trueplumb.predictions.roles import Roles
from trueplumb.stats.arrays import Bools

# PyTorch's `ignore_index`.
_IGNORED = "-100"


def without_ignored(column: Column) -> Column:
    """Return a column in which -100 is blank, unless it is one step of a scale."""
    labels = column.labels.names
    if _IGNORED not in labels:
        return column
    negative = [name for name in labels if name[0] == "-" and name not in (_IGNORED, "-1")]
    if negative or ("100" in labels and len(labels) <= 10):
        return column
    return replace(column, no_label=_IGNORED)


def drop_ignored(sieve: Sieve, roles: Roles, hints: Hints) -> Roles:
    """Set aside the rows labelled -100, whatever else they hold: padding fills every column."""
    gold, predicted = roles.gold, roles.predicted
    if gold is None or _IGNORED in hints.classes or (masked := without_ignored(gold)) is gold:
        return roles
    cause = f"there is no true label in {quoted(gold.name)}, since {_IGNORED} stands for none"
    sieve.drop_unlabelled(gold.labels.codes == gold.labels.names.index(_IGNORED), cause, final=True)
    return replace(roles, gold=masked, predicted=predicted and without_ignored(predicted))


def says_missing(column: Column) -> Bools:
    """Mark the cells that hold a word such as "NaN"."""
    found = column.labels.mapped(lambda name: int(label_key(name) in SURELY_MISSING))
    return np.equal(found, 1)


def drop_unlabelled(sieve: Sieve, column: Column, rows: Bools, role: str, roles: Roles) -> None:
    """Set aside the rows where a column of the truth is empty."""
    if not rows.any():
        return
    cause = f"there is no {role} in {quoted(column.name)}"
    for other in _other_truths(column, rows, roles):
        sieve.drop(
            rows & (other.labels.codes >= 0) & ~says_missing(other),
            f"{cause}, though {quoted(other.name)} is filled",
            "Fill it in.",
        )
    if len(column.take(np.flatnonzero(~rows)).labels.names) == 1:
        sieve.drop(
            rows,
            f"{cause}, whose other cells are all alike, so an empty one may mean the opposite",
            "Fill it in.",
        )
    sieve.drop_unlabelled(rows, cause)


def _other_truths(column: Column, rows: Bools, roles: Roles) -> list[Column]:
    """List the other column of the truth, and any that holds it on just the rows that lack it."""
    named = [c for c in roles.rest if any(c.key in tier for tier in names.GOLD[:3])]
    complements = [c for c in named if (c.labels.codes[~rows] < 0).all()]
    return [c for c in (roles.gold, roles.correct, *complements) if c and c is not column]
