"""Conversations that are not independent, such as the trials of one task."""

import hashlib
import json
import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from trueplumb.files.column import name_key
from trueplumb.judge.checks.conditions import ABSENT, at_path, decoded
from trueplumb.judge.transcripts.conversation import Conversation, Scalar
from trueplumb.judge.transcripts.records import ID, MESSAGES, MODEL, PROMPT, RESPONSE, SYSTEM, TRIAL
from trueplumb.predictions.groups import NOBODY, fewest_groups, first_places, joined_groups
from trueplumb.traces.fields import Fields, by_key, key_of, name_in
from trueplumb.traces.messages import CONTENT, ROLE

_TASKS = re.compile(
    r"(task|scenario|problem|question|test|test_case|instance)_(id|idx|index|name)"
    r"|scenario|group|(group|cluster|persona)_id"
)
# These hold what was said, or tell a task's trials apart.
_NO_TIES = (*PROMPT, *MESSAGES, *ROLE, *TRIAL, "message_id")
_KEPT_ELSEWHERE = {*PROMPT, *RESPONSE, *MESSAGES, *SYSTEM, *CONTENT, *ROLE, *MODEL, "category"}
_PRIVATE = re.compile(
    r"(^|_)(api_?key|key|token|secret|password|auth(orization)?|cookie|credentials?|headers?|url|base"
    r"|error|user(_?name)?|customer|client|account|patient|person|session|e?mail|phone|ip|address"
    r"|(first|last|full)_name|ssn|card|iban|birth|dob)(_|$)|^name$"
)
# An object as text, a key, or an address of any kind.
_GUARDED = re.compile(r"^[\[{]|\b(sk|pk|hf|gsk|xai)[-_]\w|^Bearer |^AIza|\w@\w+\.\w|://")
_KEY = re.compile(
    r'(?i:(api.?key|secret|password|authorization|cookie|credentials?|(?<![a-z])token)":)'
    r"|\b(sk|pk|hf|gsk|xai)[-_][\w-]{12}|\bBearer \S{12}|\bAIza"
)
_VERDICTS = {own for word in ("fail", "pass", "n/a") for own in (word, word.upper(), word.title())}
_LONGEST_FIELD, _LONGEST_TIE = 100, 250
_NO_SCALARS = {type(None), dict, list}
_COPIES, _PROMPTS = "text", "user's words"
_GREETING = re.compile(r"([^\d\s]+( [^\d\s]+)?)?")
_LONGEST_GREETING = 24
_NEARLY_ALL = 0.9


class Groups(NamedTuple):
    """Each conversation's group, as the place of its first member; and what ties any together."""

    n: int
    of: list[int]
    by: list[str]


def ties_in(fields: Fields, column: str | None) -> dict[str, str]:
    """Return a record's values in the columns that usually make groups, and in the named one."""
    values = {key: name_in(fields, [key]) for key in fields if key == column or _fewest(key)}
    return {
        key: tie(value)
        for key, value in values.items()
        if value and (key == column or value.lower() not in NOBODY)
    }


def own_fields(fields: Fields, column: str | None) -> dict[str, Scalar]:
    """Return a record's numbers, flags and short texts, but none that names a person or a key."""
    if isinstance(labels := fields.get("labels"), dict):
        fields = {**by_key(labels), **fields}
    return {
        key: value
        for key, value in fields.items()
        if (_is_public(key) and (key != column or is_task(key)) and _is_scalar(value))
        or (_fewest(key) is None and _is_verdict(value) and key not in _KEPT_ELSEWHERE)
    }


def named_fields(fields: Fields, paths: Sequence[str]) -> dict[str, Scalar]:
    """Return what a record holds at some dotted paths, unless it is a key. Lists become JSON."""
    found: dict[str, Scalar] = {}
    for path in paths:
        first, *rest = path.split(".")
        whole = next((key for key in (path, key_of(path)) if key in fields), None)
        inner = fields.get(key_of(first), ABSENT)
        values = [fields[whole]] if whole else at_path(decoded(inner), rest) if rest else [ABSENT]
        value = values if "*" in rest else values[0]
        if isinstance(value, list | tuple | dict):
            if ABSENT not in values:
                found[path] = json.dumps(value, ensure_ascii=False, default=str)
        elif value not in (None, ABSENT, "") and (
            not isinstance(value, float) or math.isfinite(value)
        ):
            found[path] = value if isinstance(value, Scalar) else str(value)
    return {path: own for path, own in found.items() if not _KEY.search(f'{path}": {own}')}


def worth_keeping(fields: Fields, column: str | None) -> dict[str, Any]:
    """Return a record's fields less its long texts, lists and maps, which no tie or field is."""
    return {
        key: value
        for key, value in fields.items()
        if (kind := type(value)) not in _NO_SCALARS
        and (kind is not str or len(value) <= _LONGEST_TIE or key == column)
    } | ({"labels": fields["labels"]} if "labels" in fields else {})


@cache
def is_task(key: str) -> bool:
    """Say whether a column names the task, which its trials share."""
    return _TASKS.fullmatch(key) is not None


def _is_scalar(value: object) -> bool:
    if isinstance(value, str):
        return (
            0 < len(value) <= _LONGEST_FIELD and value.isprintable() and not _GUARDED.search(value)
        )
    return isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


@cache
def _is_public(key: str) -> bool:
    is_tie = _fewest(key) is not None and not is_task(key)
    return not (key in _KEPT_ELSEWHERE or is_tie or _PRIVATE.search(key))


def _is_verdict(value: object) -> bool:
    """Say whether a value is a label, which tells nothing of a person under any name."""
    return isinstance(value, bool) or (isinstance(value, str) and value in _VERDICTS)


@cache
def _fewest(key: str) -> int | None:
    """Return how many values a column needs to make groups. One alone names the whole file."""
    if key in _NO_TIES:
        return None
    return 2 if key in ID or is_task(key) else fewest_groups(key)


def tie(value: str) -> str:
    """Hash a value, so that a run keeps no customer's id."""
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12]


def groups_of(conversations: Sequence[Conversation], column: str | None) -> Groups | None:
    """Join the conversations that share a tie or their text, through any chain of others.

    With a `column`, only its ties count.
    """
    columns: dict[str, list[Hashable]] = {}
    for name in dict.fromkeys(name for own in conversations for name in own.ties):
        ties: list[Hashable] = [conversation.ties.get(name) for conversation in conversations]
        if name == name_key(column) if column else len(set(ties)) >= (_fewest(name) or math.inf):
            columns[name] = ties
    columns[_COPIES] = [conversation.said for conversation in conversations]
    if not column:
        columns[_PROMPTS] = _tasks(conversations)
    codes, by = np.arange(len(conversations)), []
    for name, values in columns.items():
        places = first_places(values)
        if (codes[places] != codes).any():
            codes = joined_groups([codes, places])
            by.append(name)
    firsts = np.unique(codes, return_index=True)[1]
    return Groups(len(firsts), firsts[codes].tolist(), by) if by else None


def _tasks(conversations: Sequence[Conversation]) -> list[Hashable]:
    """Return all that each user said, or None where that sets no task.

    A greeting sets none, nor do words that nearly all share, unless the run is mostly trials.
    """
    prompts = [
        tuple(" ".join(m.content.lower().split()) for m in c.messages if m.role == "user")
        for c in conversations
    ]
    counts = Counter(prompts)
    if sum(n > 1 for n in counts.values()) >= max(len(counts) / 2, 2):
        return list(prompts)
    stock = {prompt for prompt, n in counts.items() if n >= _NEARLY_ALL * len(prompts)}
    # A greeting is two short words with no number. Bytes measure a script with no spaces too.
    short = (p for p in counts if len(" ".join(p).encode(errors="replace")) <= _LONGEST_GREETING)
    stock |= {prompt for prompt in short if _GREETING.fullmatch(" ".join(prompt))}
    return [None if prompt in stock else prompt for prompt in prompts]
