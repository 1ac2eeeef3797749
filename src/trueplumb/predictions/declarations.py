"""What rows declare about themselves: their type, kind of probability, id and weight."""

from collections.abc import Collection

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column, name_key
from trueplumb.files.table import Sieve, Table
from trueplumb.phrases import quoted
from trueplumb.predictions.roles import holds_labels, share_of
from trueplumb.predictions.rows import UNKNOWN, constant
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Ints

_TELLING_ROWS = 10

TYPE_CODES: dict[str, int] = {name: at for at, name in enumerate(QUESTION_TYPES)}
TYPE_CODES["yes_no"] = TYPE_CODES["noul"]
_KIND_CODES: dict[str, int] = {name: at for at, name in enumerate(PROBABILITY_KINDS)}


def declared_types(sieve: Sieve, *, surely: bool = False) -> Ints:
    """Return each row's declared type, or UNKNOWN. A `type` column of other things is ignored.

    `surely` says that a `question_type` column holds these types whatever its values are.
    """
    columns = [column for column in sieve.table.columns if column.key in names.TYPE]
    sure = "question_type" if surely else None
    return _declared(sieve, columns, TYPE_CODES, "question type", sure)


def declared_kinds(sieve: Sieve) -> Ints:
    """Return each row's declared kind of probability, or UNKNOWN."""
    columns = [column for column in sieve.table.columns if column.words & {"kind", "semantics"}]
    return _declared(sieve, columns, _KIND_CODES, "kind of probability")


def _declared(
    sieve: Sieve, columns: list[Column], codes: dict[str, int], what: str, sure: str | None = None
) -> Ints:
    def code(label: str) -> int:
        return codes.get(name_key(label), UNKNOWN)

    for column in (c for c in columns if c.shape == "text"):
        if column.key == sure or share_of(column, lambda label: code(label) >= 0) > 0.5:
            stated, known = column.labels.mapped(code), ", ".join(list(codes)[:3])
            for row in np.flatnonzero((stated < 0) & (column.labels.codes >= 0)).tolist():
                sieve.drop_row(row, f"the {what} {quoted(column.cell(row))} is not one of {known}")
            return stated
    return constant(UNKNOWN, len(sieve.kept))


def identifier(table: Table) -> Column | None:
    """Return the column that identifies the rows, if there is one."""
    return next((c for c in table.columns if c.key in names.IDENTIFIER and holds_labels(c)), None)


def unique_columns(table: Table) -> list[Column]:
    """List the named columns whose values could tell the rows apart, likeliest first."""
    samples = {c: c.sample for c in table.columns if c.named and holds_labels(c)}
    varied = [c for c, sample in samples.items() if len(sample) == sample.distinct >= _TELLING_ROWS]
    unique = [column for column in varied if column.distinct == len(table)]
    return sorted(unique, key=lambda column: "id" not in column.words)


def require_unweighted(table: Table, used: Collection[str]) -> None:
    """Rows cannot be weighted, so stop at unequal weights in a column that was not `used`."""
    spare = [c for c in table.columns if c.named and not (c.name in used or c.key in names.INDEX)]
    for column in (c for c in spare if _named_as_weights(c, spare) and c.shape == "number"):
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
        return key != "weight" or not any(other.words & names.SIZES for other in spare)
    # Among other features, a `count` is one of them.
    return key in names.COUNTS and all(c is column or c.shape != "number" for c in spare)
