"""Rows cannot be weighted yet, so a column that may hold their weights stops the run."""

from collections.abc import Collection

import numpy as np

from trueplumb.files.column import Column, name_key
from trueplumb.files.table import Table
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.roles import words


def require_unweighted(table: Table, used: Collection[str]) -> None:
    """Stop at a column of unequal weights, among those that were not `used` for anything."""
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
