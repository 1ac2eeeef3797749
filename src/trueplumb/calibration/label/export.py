"""A loop's labels as an ordinary table, with the weights that undo how the rows were chosen."""

import numpy as np
import polars as pl
import polars.selectors as cs

from trueplumb.calibration.label.loop import Loop
from trueplumb.files.table import Reading, Table

ROW, LABEL, CORRECT, WEIGHT = "row", "true_label", "correct", "sample_weight"
_TRUTH_ROLES = ("true label", "right or wrong")


def labelled_columns(loop: Loop, table: Table, reading: Reading) -> pl.DataFrame:
    """Return the labelled and the skipped rows, with their own columns, a label and a weight.

    The label is the true class if every row has one, and else whether the answer was right. A
    skipped row lacks its probability, so that `measure` counts it against a pass too.
    """
    pool, weights = loop.pool, loop.weights()
    rows = np.array(sorted(weights), np.int64)
    labels = [loop.labels.get(row) for row in rows.tolist()]
    came = [label and label.came for label in labels]
    if pool.yes_no:
        sets = pool.rows.option_set[pool.index[rows]].tolist()
        pairs = zip(labels, came, sets, strict=True)
        names = [
            None if yes is None else (label and label.name) or _class(loop, at, yes=yes)
            for label, yes, at in pairs
        ]
        truth = pl.Series(LABEL, names, pl.String)
    elif pool.classes and all(label.name for label in labels if label and label.came is not None):
        truth = pl.Series(LABEL, [label and label.name for label in labels], pl.String)
    else:
        truth = pl.Series(CORRECT, came, pl.Boolean)
    ours = [truth, pl.Series(WEIGHT, [weights[row] for row in rows.tolist()], pl.Float64)]
    replaced = [name for name, role in reading.roles.items() if role in _TRUTH_ROLES]
    kept = [c for c in table.columns if c.name not in {*replaced, LABEL, CORRECT, WEIGHT}]
    theirs = [column.take(rows).values.alias(column.name) for column in kept]
    numbers = [] if table.find(ROW) else [pl.Series(ROW, rows)]
    stated = [name for name, role in reading.roles.items() if role == "probability"]
    given = pl.Series([own is not None for own in came], dtype=pl.Boolean)
    blanked = pl.when(given).then(cs.by_name(stated, require_all=False)).name.keep()
    return pl.DataFrame([*numbers, *theirs, *ours]).with_columns(blanked)


def _class(loop: Loop, option_set: int, *, yes: bool) -> str:
    return loop.pool.rows.option_sets[option_set][yes]
