"""Differences that may be a fake's doing, since it cannot know how its members relate."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from trueplumb.refactor.guest.descriptions import Seen

_SQL = re.compile(r"""(?i)\(['"](?:\s|\\n)*(select|insert|update|delete|with|create)(\s|\\n).*""")
_KEYWORD = re.compile(r"\b\w+=")
_OF_FAKES = ("asks", "improvises")


def excuse(original: Sequence[Seen], candidate: Sequence[Seen]) -> str | None:
    """Say why a difference is no witness, if it is none. It then leaves the rewrite in doubt."""
    steps = zip_longest(original, candidate, fillvalue=Seen())
    ours, theirs = next(((a, b) for a, b in steps if a != b), ({}, {}))
    if theirs.get("arguments", "").startswith(("raise AttributeError", "raise ModuleNotFound")):
        return "is given an instance of a class that the rewrite no longer has in that place"
    if (
        all(own.get("carries", "").startswith("faults in") for own in (ours, theirs))
        and ours["carries"] != theirs["carries"]
    ):
        return "is refused by both versions, but for other fields"
    if new := sorted({*_listed(theirs, "improvises")} - {*_listed(ours, "improvises")}):
        return f"uses {new[0]}, and a fake cannot tell whether that does the same"
    old, now = (Counter(_listed(own, "calls") + _listed(own, "asks")) for own in (ours, theirs))
    lost, gained = (
        [own for own in calls if not own.endswith("(...)")] for calls in (old - now, now - old)
    )
    if any(map(_SQL.search, lost)) and any(map(_SQL.search, gained)):
        texts = [
            {found[0].partition("', ")[0] for own in side if (found := _SQL.search(own))}
            for side in (lost, gained)
        ]
        if texts[0] != texts[1]:
            return "sends other SQL to a database that is not SQLite, so it was not run"
    if lost and _values(lost) == _values(gained) and _keywords(lost) != _keywords(gained):
        return "names other arguments in a call of a fake, whose signature is unknown"
    is_else_alike = all(ours.get(a) == theirs.get(a) for a in {*ours, *theirs} - {*_OF_FAKES})
    asks_otherwise = {own.partition("(")[0] for own in lost} & {
        own.partition("(")[0] for own in gained
    }
    if ours != theirs and is_else_alike and not asks_otherwise:
        return (
            "asks a fake for more, for less or in another order, which matters if that has effects"
        )
    return None


def _listed(seen: Seen, aspect: str) -> list[str]:
    return seen[aspect].split("; ") if aspect in seen else []


def _values(calls: Sequence[str]) -> list[str]:
    """Return the words of some calls, less their keywords and any None that one passes."""
    text = _KEYWORD.sub("", re.sub(r"\w+=None\b", "", " ".join(calls)))
    return sorted(re.findall(r"[^\s,()]+", text))


def _keywords(calls: Sequence[str]) -> int:
    return len(_KEYWORD.findall(" ".join(calls)))
