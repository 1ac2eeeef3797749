"""Other tools' logs: to plain columns where that is sure, or else a stop.

To read another, write a function that returns its plain columns, and list it in `recast`.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import Column, as_number
from trueplumb.files.table import Table
from trueplumb.predictions.roles import Hints
from trueplumb.spelling import named

# Logs that are not read: the keys that tell each, and where it keeps what is needed.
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


def recast(table: Table, hints: Hints) -> Table | None:
    """Read the first log that fits. Chat completions come last, since the others may hold them."""
    for log, (signs, fields) in _UNREAD.items():
        if any(keys <= {column.key for column in table.columns} for keys in signs):
            raise _unread(table, log, fields)
    if columns := _lm_eval(table, hints):
        tool = "lm-evaluation-harness's samples"
    elif columns := _fasttext(table):
        tool = "fastText's predictions"
    elif columns := _chat_completions(table):
        tool = "OpenAI's chat completions"
    else:
        return None
    return replace(table, columns=columns, form=f"{table.form}, {tool}")


def _unread(table: Table, log: str, fields: str) -> InputError:
    mend = f"Save a table with a row for each question: {fields}."
    return table.error(f"this is {log}, which cannot be read yet. {mend}")


def _lm_eval(table: Table, hints: Hints) -> list[Column] | None:
    """Read multiple choice. `target` has several meanings, so the truth is taken from `acc`."""
    if (responses := table.find("filtered_resps")) is None:
        return None
    logits, acc = [*map(_log_likelihoods, responses.nested)], table.find("acc")
    # With mutual information, each choice is scored a second time without its question.
    twice = table.find("acc_mutual_info") is not None
    if twice or acc is None or acc.fractional or 2 * logits.count(None) > len(logits):
        log = "lm-evaluation-harness's log of a task that is not plain multiple choice"
        fields = '"correct" from its metric, and "confidence", the probability of the answer given'
        raise _unread(table, log, fields)
    if hints.correct is not None and table.find(hints.correct) is not acc:
        raise table.error(
            'in lm-evaluation-harness\'s log, only "acc" is about the likeliest choice. '
            f"Leave out {named('correct')}."
        )
    truth = table.column(hints.gold) if hints.gold else acc
    return [Column.of("logits of filtered_resps", logits), truth]


def _log_likelihoods(cell: object) -> list[float] | None:
    if isinstance(cell, list) and len(cell) > 1 and all(isinstance(c, list) and c for c in cell):
        return [as_number(choice[0]) for choice in cell]
    return None


def _fasttext(table: Table) -> list[Column] | None:
    """Read `predict-prob`: one label as an answer and its confidence, and several as a map."""
    bare, rest = [c for c in table.columns if not c.named], [c for c in table.columns if c.named]
    if len(bare) != 2 or not bare[0].cell(0).startswith("__label__"):
        return None
    lines = [f"{a} {b}" for a, b in zip(bare[0].strings, bare[1].strings, strict=True)]
    words = [line.split() if _FASTTEXT_PAIRS.fullmatch(line) else [] for line in lines]
    if 2 * words.count([]) > len(words):
        return None
    if max(map(len, words)) == 2:
        return [Column("predicted", bare[0].values), Column("confidence", bare[1].values), *rest]
    maps = [dict(zip(w[::2], w[1::2], strict=True)) or None for w in words]
    return [Column.of("probabilities", maps), *rest]


def _chat_completions(table: Table) -> list[Column] | None:
    """Read replies of one token, alone or in a batch's output."""
    nested = (c for c in table.columns if c.shape in ("map", "text_list", "number_map"))
    source = next((c for c in nested if any(next(_replies(x), 0) for x in c.sample.nested)), None)
    if source is None:
        return None
    replies = [list(_replies(cell)) for cell in source.nested]
    tokens = list(map(_only_token, replies))
    if 2 * sum(map(bool, tokens)) < sum(map(bool, replies)):
        log = "OpenAI's format of chat completions with replies of several tokens"
        fields = '"label", and the "top_logprobs" of the token that holds the answer'
        raise _unread(table, log, fields)
    rest = [c for c in table.columns if not f"{c.name}.".startswith(f"{source.name}.")]
    return [
        Column.of("top_logprobs", [token and _alternatives(token) for token in tokens]),
        Column.of("predicted", [token and token["token"] for token in tokens]),
        *(column for column in rest if column.key not in ("top_logprobs", "predicted")),
    ]


def _replies(value: object) -> Iterator[list[dict[str, Any]]]:
    """Find the lists of generated tokens, however deep they lie."""
    keys = {"token", "logprob", "top_logprobs"}
    if isinstance(value, dict):
        yield from chain.from_iterable(map(_replies, value.values()))
    elif isinstance(value, list) and value:
        are_tokens = all(isinstance(part, dict) and keys <= part.keys() for part in value)
        yield from [value] if are_tokens else chain.from_iterable(map(_replies, value))


def _only_token(replies: list[list[dict[str, Any]]]) -> dict[str, Any] | None:
    if len(replies) == 1 and all(_NO_WORD.fullmatch(str(t["token"])) for t in replies[0][1:]):
        return replies[0][0]
    return None


def _alternatives(token: dict[str, Any]) -> list[Any]:
    """Return the likeliest tokens, and the one that was sampled if it is not among them."""
    top = token["top_logprobs"] if isinstance(token["top_logprobs"], list) else []
    if any(isinstance(other, dict) and other.get("token") == token["token"] for other in top):
        return top
    return [*top, {"token": token["token"], "logprob": token["logprob"]}]
