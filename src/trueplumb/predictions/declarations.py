"""What rows declare about themselves: their type of question, kind of probability and id."""

from collections.abc import Mapping

import numpy as np

from trueplumb.files.column import Column, name_key
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.rows import UNKNOWN, constant
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Bools, Ints

_TELLING_ROWS = 10

TYPE_CODES: dict[str, int] = {name: at for at, name in enumerate(QUESTION_TYPES)}
TYPE_CODES["yes_no"] = TYPE_CODES["noul"]
_KIND_CODES: dict[str, int] = {name: at for at, name in enumerate(PROBABILITY_KINDS)}


def declared_types(table: Table, sieve: Sieve, *, surely: bool = False) -> Ints:
    """Return each row's declared type, or UNKNOWN. A `type` column of other things is ignored.

    `surely` says that a `question_type` column holds these types whatever its values are.
    """
    for column in table.columns:
        named = column.key in names.TYPE and column.shape == "text"
        if named and (_mostly(column, TYPE_CODES) or (surely and column.key == "question_type")):
            return _codes(column, TYPE_CODES, sieve, "question type")
    return constant(UNKNOWN, len(table))


def declared_kinds(table: Table, sieve: Sieve) -> Ints:
    """Return each row's declared kind of probability, or UNKNOWN."""
    for column in table.columns:
        named = {"kind", "semantics"} & set(column.key.split("_")) and column.shape == "text"
        if named and _mostly(column, _KIND_CODES):
            return _codes(column, _KIND_CODES, sieve, "kind of probability")
    return constant(UNKNOWN, len(table))


def identifier(table: Table) -> Column | None:
    """Return the column that identifies the rows, if there is one."""
    found = (c for c in table.columns if c.key in names.IDENTIFIER and not c.fractional)
    return next((c for c in found if c.shape in ("text", "number")), None)


def unique_columns(table: Table) -> list[Column]:
    """List the named columns whose values could tell the rows apart, likeliest first."""
    found = [
        c
        for c in table.columns
        if c.named
        and (c.shape == "text" or (c.shape == "number" and not c.fractional))
        and len(c.sample) == c.sample.values.n_unique() >= _TELLING_ROWS
        and c.values.n_unique() == len(table)
    ]
    return sorted(found, key=lambda column: "id" not in column.key.split("_"))


def repeats(column: Column) -> Bools:
    """Mark the rows whose value an earlier row has."""
    first: Bools = column.strings.str.strip_chars().is_first_distinct().to_numpy()
    return ~first & ~column.blank


def _mostly(column: Column, codes: Mapping[str, int]) -> bool:
    counts = column.sample.labels.counts()
    return 2 * sum(n for name, n in counts.items() if name_key(name) in codes) > counts.total()


def _codes(column: Column, codes: Mapping[str, int], sieve: Sieve, what: str) -> Ints:
    found = column.labels.mapped(lambda name: codes.get(name_key(name), UNKNOWN))
    known = ", ".join(list(codes)[:3])
    sieve.drop(
        np.asarray((found < 0) & (column.labels.codes >= 0)),
        lambda row: f"the {what} {quoted(column.cell(row))} is not one of {known}",
        "Correct it.",
    )
    return found
