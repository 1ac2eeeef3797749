"""Tell the messages of a failing service from a model's responses."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.identity.features import digest
from trueplumb.stats.arrays import Bools

_LONGEST, _SHORTEST, _OPENING = 1_000, 20, 200
_VARYING = re.compile(r"\b(?:[^\W\d]++-?)*+\d[\w-]*")
_CERTAIN = re.compile(r"""\{\s*(["']type["']: ?["']error["'],\s*)?["']error["']\s*:\s*\{""")
_LIKELY = re.compile(
    r"\W*([\w.]*(error|exception)(\]|:|\W*$| code)|traceback \(|(http\S* )[45]\d\d\b)"
)
_TROUBLES = (
    *("rate limit", "rate_limit", "too many requests", "quota", "timed out", "overloaded"),
    *("bad gateway", "gateway time", "service unavailable", "temporarily unavailable"),
    *("server error", "internal error", "error occurred", "error has occurred", "try again later"),
    *("invalid api key", "request failed", "upstream connect", "connection error"),
)
_NULL_WORDS = frozenset({"null", "nan", "<na>", "#n/a", "undefined", "[object object]"})


class Look(NamedTuple):
    """A response without its ids and numbers, and how much it reads like an error, from 0 to 2."""

    form: int
    alarm: int
    length: int


def is_blank(text: str) -> bool:
    """Say whether a plain response is empty, or a program's word for nothing."""
    return len(text) < _SHORTEST and (
        not text.strip("\0\u200b\ufeff") or text.lower() in _NULL_WORDS
    )


def look_at(text: str) -> Look:
    """Note what is needed of a plain response to judge it among the others."""
    opening = text[:_OPENING].lower()
    alarm = 2 if _CERTAIN.match(text) else int(_LIKELY.match(opening) is not None)
    if len(text) > _LONGEST:
        return Look(digest(text), alarm, len(text))
    alarm = alarm or int(any(words in opening for words in _TROUBLES))
    return Look(digest(_VARYING.sub("0", text)), alarm, len(text))


def spreads(looks: Sequence[Look], clusters: Sequence[int]) -> dict[int, int]:
    """Count the clusters in which each form occurs."""
    found: defaultdict[int, int] = defaultdict(int)
    for form, _ in {(look.form, cluster) for look, cluster in zip(looks, clusters, strict=True)}:
        found[form] += 1
    return found


def errors_among(
    looks: Sequence[Look], clusters: Sequence[int], known: Collection[int], *, repetitive: bool
) -> Bools:
    """Mark the responses that are repeated errors.

    One that reads like an error counts from its second cluster on. Any other sentence counts if it
    is not `known` as an answer and fills half of the clusters or, where answers seldom repeat,
    three of them.
    """
    spread = spreads(looks, clusters)
    many = max(3, len(set(clusters)) // 2 if repetitive else 0)
    marks = [
        look.alarm + (spread[look.form] > 1) > 1
        or (look.length >= _SHORTEST and spread[look.form] >= many and look.form not in known)
        for look in looks
    ]
    return np.array(marks, dtype=bool)
