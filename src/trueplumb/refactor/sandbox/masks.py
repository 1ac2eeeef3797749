"""Blank out whatever differs between runs of one probe, and keep the rest."""

import re
from collections.abc import Sequence
from itertools import zip_longest

from trueplumb.refactor.guest.descriptions import VARIES, Like, Seen, agrees

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+|.""", re.DOTALL)


def masked(runs: Sequence[list[Seen]]) -> list[Seen] | None:
    """Return what all runs have in common, or None if they do not even do the same things."""
    first = runs[0]
    if any([*map(set, run)] != [*map(set, first)] for run in runs):
        return None
    return [
        {aspect: _common([run[at][aspect] for run in runs]) for aspect in step}
        for at, step in enumerate(first)
    ]


def first_difference(
    original: list[Seen], candidate: list[Seen]
) -> tuple[int, Seen, Seen, list[str]]:
    """Return the first step that differs, what each version did there, and in which aspects."""
    steps = enumerate(zip_longest(original, candidate, fillvalue=Seen()))
    at, ours, theirs = next((at, a, b) for at, (a, b) in steps if not agrees([a], [b]))
    aspects = [a for a in ours | theirs if Like(ours.get(a, "")) != theirs.get(a, "")]
    return at, ours, theirs, aspects


def varies(seen: list[Seen] | None) -> bool:
    """Say whether any part was blanked out, or all."""
    return seen is None or any(VARIES in text for step in seen for text in step.values())


def _common(texts: Sequence[str]) -> str:
    if len(set(texts)) == 1:
        return texts[0]
    first, *others = (_TOKEN.findall(text) for text in dict.fromkeys(texts))
    if any(len(own) != len(first) for own in others) or "and more, with the hash" in texts[0]:
        return _around(first, others)
    columns = [set(column) for column in zip(first, *others, strict=True)]
    moving = [column for column in columns if len(column) > 1]
    if sum(map(len, moving)) > len(set[str]().union(*moving)):
        # The same items turn up in other places, so those that stayed put may have by chance.
        return _around(first, others)
    return "".join(_blank(column) if len(column) > 1 else column.pop() for column in columns)


def _blank(tokens: set[str]) -> str:
    """A text that varies is still a text."""
    return f"'{VARIES}'" if all(token.startswith("'") for token in tokens) else VARIES


def _around(first: list[str], others: Sequence[list[str]]) -> str:
    """Blank out the innermost brackets that hold every difference."""

    def agreeing(step: int) -> int:
        columns = zip(*(own[::step] for own in (first, *others)), strict=False)
        return next((at for at, column in enumerate(columns) if len(set(column)) > 1), 0)

    start, end, opened = agreeing(1), len(first) - agreeing(-1), []
    for at, token in enumerate(first):
        if token in ("(", "[", "{"):
            opened.append(at)
        elif token in (")", "]", "}") and opened and (own := opened.pop()) < start and at >= end:
            return "".join([*first[: own + 1], VARIES, *first[at:]])
    return VARIES
