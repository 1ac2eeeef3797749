"""The samples of an Inspect log."""

from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import has_keys, unread

_FIELDS = (
    '"correct" from whether the score is "C", and "confidence" from output.choices[].logprobs, '
    "which it holds only if the eval asked for them"
)


def recast(table: Table, _: Hints) -> None:
    """Stop, and say where the log keeps what is needed."""
    if has_keys(table, "epoch", "target", "output", "scores"):
        raise unread(table, "an Inspect log", _FIELDS)
