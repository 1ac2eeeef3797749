"""lm-evaluation-harness's samples."""

from trueplumb.files.column import Column, as_number
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import as_log, has_keys, unread
from trueplumb.spelling import named


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Read multiple choice. `target` has several meanings, so the truth is taken from `acc`."""
    if not has_keys(table, "filtered_resps"):
        return None
    logits, acc = [*map(_log_likelihoods, table.column("filtered_resps").nested)], table.find("acc")
    # With mutual information, each choice is scored a second time without its question.
    twice = has_keys(table, "acc_mutual_info")
    if twice or acc is None or acc.fractional or 2 * logits.count(None) > len(logits):
        raise unread(
            table,
            "lm-evaluation-harness's log of a task that is not plain multiple choice",
            '"correct" from its metric, and "confidence", the probability of the answer given',
        )
    if hints.correct is not None and table.find(hints.correct) is not acc:
        raise table.error(
            'in lm-evaluation-harness\'s log, only "acc" is about the likeliest choice. '
            f"Leave out {named('correct')}."
        )
    truth = table.column(hints.gold) if hints.gold else acc
    columns = [Column.of("logits of filtered_resps", logits), truth]
    return as_log(table, "lm-evaluation-harness's samples", columns), hints


def _log_likelihoods(cell: object) -> list[float] | None:
    if isinstance(cell, list) and len(cell) > 1 and all(isinstance(c, list) and c for c in cell):
        return [as_number(choice[0]) for choice in cell]
    return None
