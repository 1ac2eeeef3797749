"""Tell the messages of a failing service from a model's responses."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.identity.archives.cells import CALL_MARK
from trueplumb.identity.text.features import digest
from trueplumb.stats.arrays import Bools

_LONGEST, _OPENING = 1_000, 200
_REPLY, _MOST_CACHED = 200, 0.2
_ANY_NUMBER = re.compile(r"(?<![\w-])(?=[\w-]*\d)[\w-]+")
_AN_ID = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[^\W\d]|\d{9})[\w-]{6,}")
_CERTAIN = re.compile(r"""\{\s*(["']type["']: ?["']error["'],\s*)?["']error["']\s*:\s*\{""")
_LIKELY = re.compile(
    r"\W*([\w.]*(error|exception)(\]|:|\W*$| code)|traceback \(|(http\S* )[45]\d\d\b)"
)
_TROUBLES = (
    *("rate limit", "rate_limit", "too many requests", "quota", "timed out", "overloaded"),
    *("bad gateway", "gateway time", "service unavailable", "temporarily unavailable"),
    *("server error", "internal error", "error occurred", "error has occurred", "try again later"),
    *("invalid api key", "request failed", "upstream connect", "connection error"),
    *("unauthorized", "access denied", "403 forbidden", "404 not found"),
)


class Look(NamedTuple):
    """A response without its ids, and how much it reads like an error, from 0 to 2."""

    form: int
    alarm: int
    length: int
    is_call: bool = False


def look_at(text: str) -> Look:
    """Note what is needed of a plain response to judge it among the others."""
    if text.startswith(CALL_MARK):
        return Look(digest(text), 0, len(text), is_call=True)
    page = text.startswith("<")
    opening = text[: _LONGEST if page else _OPENING].lower()
    likely = _LIKELY.match(opening) is not None or (
        (page or len(text) <= _LONGEST) and any(words in opening for words in _TROUBLES)
    )
    if alarm := 2 if _CERTAIN.match(text) else int(likely):
        return Look(digest(_ANY_NUMBER.sub("0", opening[:_OPENING])), alarm, len(text))
    return Look(digest(text if len(text) > _LONGEST else _AN_ID.sub("0", text)), 0, len(text))


def errors_among(
    looks: Sequence[Look],
    clusters: Sequence[int],
    known: Collection[int],
    *,
    repetitive: bool,
    shortest: int = 0,
    may_be_cached: bool = False,
) -> Bools:
    """Mark the responses that are repeated errors.

    One that reads like an error counts from its second cluster on. Any other counts if it is not
    `known` as an answer and fills half of the clusters or, where answers seldom repeat, three.
    With no prompts to tell, a reply `may_be_cached`: a long one then counts only if it fills a
    fifth of the clusters, and a short one only if it comes more often than any such long one.
    """
    places = {(look.form, cluster) for look, cluster in zip(looks, clusters, strict=True)}
    spread = Counter(form for form, _ in places)
    total = len(set(clusters))
    many = max(3, total // 2 if repetitive else 0)
    if may_be_cached:
        replies = (spread[look.form] for look in looks if look.length >= _REPLY and not look.alarm)
        cached = (count for count in replies if count <= _MOST_CACHED * total)
        many = max(many, max(cached, default=0) + 1)
    marks = [
        look.alarm + (spread[look.form] > 1) > 1
        or (
            look.length >= shortest
            and spread[look.form] >= many
            and not (look.is_call or look.form in known)
        )
        for look in looks
    ]
    return np.array(marks, dtype=bool)
