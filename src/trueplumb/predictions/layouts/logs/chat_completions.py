"""OpenAI's chat completions with log-probabilities, alone or in a batch's output."""

import re
from collections.abc import Iterator
from typing import Any

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import as_log, unread

# What may follow an answer of one token: punctuation, and marks such as <|eot_id|>.
_NO_WORD = re.compile(r"\W*|<[^<>]*>")


def recast(table: Table, hints: Hints) -> tuple[Table, Hints] | None:
    """Read replies of one token."""
    nested = (c for c in table.columns if c.shape in ("map", "text_list", "number_map"))
    source = next((c for c in nested if any(next(_replies(x), 0) for x in c.sample.nested)), None)
    if source is None:
        return None
    replies = [list(_replies(cell)) for cell in source.nested]
    tokens = [
        found[0][0] if len(found) == 1 and _is_one_word(found[0]) else None for found in replies
    ]
    if 2 * sum(token is not None for token in tokens) < sum(map(bool, replies)):
        raise unread(
            table,
            "OpenAI's format of chat completions with replies of several tokens",
            '"label", and the "top_logprobs" of the token that holds the answer',
        )
    columns = [
        Column.of("top_logprobs", [token and _alternatives(token) for token in tokens]),
        Column.of("predicted", [token and token["token"] for token in tokens]),
    ]
    rest = [c for c in table.columns if not f"{c.name}.".startswith(f"{source.name}.")]
    own = {column.key for column in columns}
    columns += [column for column in rest if column.key not in own]
    return as_log(table, "OpenAI's chat completions", columns), hints


def _replies(value: object) -> Iterator[list[dict[str, Any]]]:
    """Find the lists of generated tokens, however deep they lie."""
    if isinstance(value, list) and value and all(map(_is_generated_token, value)):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _replies(part)


def _is_generated_token(value: object) -> bool:
    return isinstance(value, dict) and {"token", "logprob", "top_logprobs"} <= value.keys()


def _is_one_word(reply: list[dict[str, Any]]) -> bool:
    return all(_NO_WORD.fullmatch(str(token["token"])) for token in reply[1:])


def _alternatives(token: dict[str, Any]) -> list[Any]:
    """Return the likeliest tokens, and the one that was sampled if it is not among them."""
    top = token["top_logprobs"] if isinstance(token["top_logprobs"], list) else []
    if any(isinstance(other, dict) and other.get("token") == token["token"] for other in top):
        return top
    return [*top, {"token": token["token"], "logprob": token["logprob"]}]
