"""What fastText's `predict-prob` prints: the k likeliest labels, each with its probability."""

import re
from dataclasses import replace

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints

_PAIRS = re.compile(r"(?:__label__\S+\s+[-+\d.eE]+\s*)+")


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Read one label as an answer and its confidence, and several as a map."""
    own = [column for column in table.columns if not column.named]
    if len(own) != 2 or not own[0].cell(0).startswith("__label__"):
        return None
    lines = [f"{a} {b}" for a, b in zip(own[0].strings, own[1].strings, strict=True)]
    words = [line.split() if _PAIRS.fullmatch(line) else [] for line in lines]
    if 2 * words.count([]) > len(words):
        return None
    if max(map(len, words)) == 2:
        columns = [Column("predicted", own[0].values), Column("confidence", own[1].values)]
    else:
        maps = [dict(zip(w[::2], w[1::2], strict=True)) or None for w in words]
        columns = [Column.of("probabilities", maps)]
    columns += [column for column in table.columns if column.named]
    return replace(table, columns=columns, form=f"{table.form}, fastText's predictions"), hints
