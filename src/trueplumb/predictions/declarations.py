"""What rows declare about themselves: their type, kind of probability, id and weight."""

from collections.abc import Collection, Mapping

import numpy as np

from trueplumb.files.column import Column, name_key
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.roles import share_of, words
from trueplumb.predictions.rows import UNKNOWN, constant
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Ints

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


def _mostly(column: Column, codes: Mapping[str, int]) -> bool:
    return share_of(column, lambda label: name_key(label) in codes) > 0.5


def _codes(column: Column, codes: Mapping[str, int], sieve: Sieve, what: str) -> Ints:
    found = column.labels.mapped(lambda name: codes.get(name_key(name), UNKNOWN))
    known = ", ".join(list(codes)[:3])
    sieve.drop(
        np.asarray((found < 0) & (column.labels.codes >= 0)),
        lambda row: f"the {what} {quoted(column.cell(row))} is not one of {known}",
        "Correct it.",
    )
    return found


def require_unweighted(table: Table, used: Collection[str]) -> None:
    """Rows cannot be weighted, so stop at unequal weights in a column that was not `used`."""
    spare = [
        c for c in table.columns if c.name not in used and c.key not in names.INDEX and c.named
    ]
    for column in spare:
        if not _named_as_weights(column, spare) or column.shape != "number":
            continue
        values = column.numbers[np.isfinite(column.numbers)]
        if values.size and 0 <= values.min() < values.max():
            raise table.error(
                f"{quoted(column.name)} seems to weight the rows, and weights cannot be read yet. "
                "If it counts rows that are alike, write each row that many times. If it holds "
                "sampling weights, keep each row with a chance of its weight over "
                f"{values.max():g}. Then take the column out. If it is no weight of the rows, "
                f"rename it, as in {quoted('item_' + name_key(column.name).split('_')[-1])}."
            )


def _named_as_weights(column: Column, spare: list[Column]) -> bool:
    key = name_key(column.name.rpartition(".")[2])
    said = set(key.split("_"))
    if said & names.WEIGHT_WORDS and said <= names.WEIGHT_WORDS | names.WEIGHTING_WORDS:
        # Beside a height, a bare `weight` is that of a person or a thing.
        return key != "weight" or not any(words(other) & names.SIZES for other in spare)
    # Among other features, a `count` is one of them.
    return key in names.COUNTS and all(c is column or c.shape != "number" for c in spare)
