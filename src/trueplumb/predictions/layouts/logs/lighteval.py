"""lighteval's details."""

from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import has_keys, unread


def recast(table: Table, _: Hints) -> None:
    """Stop, and say where the log keeps what is needed."""
    if has_keys(table, "doc", "metric", "model_response"):
        fields = '"correct" from metric.acc, and "logits" from model_response.logprobs'
        raise unread(table, "lighteval's details", fields)
