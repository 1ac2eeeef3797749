"""Other tools' logs: to plain columns where that is sure, else a stop that names the tool."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import Column, as_number
from trueplumb.files.table import Table
from trueplumb.predictions.hints import Hints
from trueplumb.spelling import named

# The keys that mark a format which is not read, and where it keeps what is needed.
_UNREAD = {
    "lighteval's details": (
        [{"doc", "metric", "model_response"}],
        '"correct" from metric.acc, and "logits" from model_response.logprobs',
    ),
    "an Inspect log": (
        [{"epoch", "target", "output", "scores"}],
        '"correct" from whether the score is "C", and "confidence" from output.choices[].logprobs, '
        "which it holds only if the eval asked for them",
    ),
    "promptfoo's output": (
        [{"eval_id", "results"}, {"prompt", "provider", "response", "grading_result"}],
        '"correct" from success, and "confidence" from the model\'s log-probabilities. Its "score" '
        "is a grade, and no probability",
    ),
}
_FASTTEXT_PAIRS = re.compile(r"(?:__label__\S+\s+[-+\d.eE]+\s*)+")
# What may follow an answer of one token: punctuation, and marks such as <|eot_id|>.
_NO_WORD = re.compile(r"\W*|<[^<>]*>")


def plain_columns(table: Table, hints: Hints) -> Table:
    """Return a log as columns that the layouts know, and any other table as it is."""
    if hints.probability:
        return table
    keys = {column.key for column in table.columns}
    for tool, (marks, fields) in _UNREAD.items():
        if any(mark <= keys for mark in marks):
            raise _unread(table, tool, fields)
    if "filtered_resps" in keys:
        return _harness(table, hints)
    return _fasttext(table) or _chat_completions(table) or table


def _unread(table: Table, what: str, fields: str) -> InputError:
    return table.error(
        f"this is {what}, which cannot be read yet. Save a table with a row for each question: "
        f"{fields}."
    )


def _as_log(table: Table, tool: str, columns: list[Column]) -> Table:
    return replace(table, columns=columns, form=f"{table.form}, {tool}")


def _harness(table: Table, hints: Hints) -> Table:
    """Read multiple choice. `target` has several meanings, so the truth is taken from `acc`."""
    replies, acc = table.column("filtered_resps"), table.find("acc")
    logits = [_log_likelihoods(cell) for cell in replies.nested]
    # With mutual information, each choice is scored a second time without its question.
    plain = table.find("acc_mutual_info") is None
    if not plain or acc is None or acc.fractional or 2 * logits.count(None) > len(logits):
        raise _unread(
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
    return _as_log(table, "lm-evaluation-harness's samples", columns)


def _log_likelihoods(cell: object) -> list[float] | None:
    if isinstance(cell, list) and len(cell) > 1 and all(isinstance(c, list) and c for c in cell):
        return [as_number(choice[0]) for choice in cell]
    return None


def _fasttext(table: Table) -> Table | None:
    """Read what `predict-prob` prints: the k likeliest labels, each with its probability."""
    own = [column for column in table.columns if not column.named]
    if len(own) != 2 or not own[0].cell(0).startswith("__label__"):
        return None
    lines = [f"{a} {b}" for a, b in zip(own[0].strings, own[1].strings, strict=True)]
    words = [line.split() if _FASTTEXT_PAIRS.fullmatch(line) else [] for line in lines]
    if 2 * words.count([]) > len(words):
        return None
    if max(map(len, words)) == 2:
        columns = [Column("predicted", own[0].values), Column("confidence", own[1].values)]
    else:
        maps = [dict(zip(w[::2], w[1::2], strict=True)) or None for w in words]
        columns = [Column.of("probabilities", maps)]
    return _as_log(
        table, "fastText's predictions", [*columns, *(c for c in table.columns if c.named)]
    )


def _chat_completions(table: Table) -> Table | None:
    """Read replies of one token, as OpenAI's chat completions and batch output hold them."""
    nested = (c for c in table.columns if c.shape in ("map", "text_list", "number_map"))
    source = next((c for c in nested if any(next(_replies(x), 0) for x in c.sample.nested)), None)
    if source is None:
        return None
    replies = [list(_replies(cell)) for cell in source.nested]
    tokens = [
        found[0][0] if len(found) == 1 and _is_one_word(found[0]) else None for found in replies
    ]
    if 2 * sum(token is not None for token in tokens) < sum(map(bool, replies)):
        raise _unread(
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
    return _as_log(
        table, "OpenAI's chat completions", [*columns, *(c for c in rest if c.key not in own)]
    )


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
