"""What fastText prints: the k likeliest labels, and from `predict-prob` their probabilities."""

from dataclasses import replace

from trueplumb.files.column import Column
from trueplumb.files.delimited import FASTTEXT_PAIRS
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints

_TOOL = "fastText's predictions"
_ADVICE = "To get probabilities, run `fasttext predict-prob` in place of `fasttext predict`."


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Read one label as an answer and any confidence, and several as a map."""
    own = [column for column in table.columns if not column.named]
    if not (own and len(first := own[0].sample) and first.cell(0).startswith("__label__")):
        return None
    others, answers = [c for c in table.columns if c.named], Column("predicted", own[0].values)
    table = replace(table, form=f"{table.form}, {_TOOL}")
    if len(own) == 1 and hints.gold_in_file:
        table = replace(table, columns=[answers, *others], tool=_TOOL, advice=_ADVICE)
        return table, replace(hints, no_probabilities=True)
    if len(own) != 2:
        return None
    lines = [f"{a} {b}" for a, b in zip(own[0].strings, own[1].strings, strict=True)]
    words = [line.split() if FASTTEXT_PAIRS.fullmatch(line) else [] for line in lines]
    if 2 * sum(map(bool, words)) < len(lines) - lines.count(" "):
        return None
    if max(map(len, words)) == 2:
        columns = [answers, Column("confidence", own[1].values)]
    else:
        maps = [dict(zip(w[::2], w[1::2], strict=True)) or None for w in words]
        columns = [Column.of("probabilities", maps)]
        # A threshold leaves only the likeliest labels, unless a text may have several true ones.
        if len({*map(len, words)} - {0}) > 1 and all(c.shape != "text_list" for c in others):
            table = replace(table, tool=_TOOL)
    return replace(table, columns=[*columns, *others]), hints
