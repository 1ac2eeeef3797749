"""promptfoo's output, whole or as its rows."""

from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import has_keys, unread

_KEYS = ("eval_id", "results"), ("prompt", "provider", "response", "grading_result")
_FIELDS = (
    '"correct" from success, and "confidence" from the model\'s log-probabilities. Its "score" is '
    "a grade, and no probability"
)


def recast(table: Table, _: Hints) -> None:
    """Stop, and say where the log keeps what is needed."""
    if any(has_keys(table, *keys) for keys in _KEYS):
        raise unread(table, "promptfoo's output", _FIELDS)
