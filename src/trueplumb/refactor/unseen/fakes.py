"""Differences that may be a fake's doing, since it cannot know how its members relate."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from trueplumb.refactor.guest.descriptions import Seen

_SQL = re.compile(
    r"""(?i)(?<=SQL\()'[^']*|(?<=\()(['"])(?:\s|\\n)*"""
    r"""(?:select|insert|update|delete|with|create)(?:\s|\\n)(?:\\.|(?!\1).)*"""
)
_KEYWORD = re.compile(r"\b\w+=")
_OF_FAKES = {"asks", "improvises"}


def excuse(original: Sequence[Seen], candidate: Sequence[Seen]) -> str | None:
    """Say why a difference is no witness, if it is none. It then leaves the rewrite in doubt."""
    steps = zip_longest(original, candidate, fillvalue=Seen())
    ours, theirs = next(((a, b) for a, b in steps if a != b), ({}, {}))
    if theirs.get("arguments", "").startswith(("raise AttributeError", "raise ModuleNotFound")):
        return "is given an instance of a class that the rewrite no longer has in that place"
    carried = {own.get("carries", "") for own in (ours, theirs)}
    if len(carried) > 1 and all(own.startswith("faults in") for own in carried):
        return "is refused by both versions, but for other fields"
    if new := sorted({*_listed(theirs, "improvises")} - {*_listed(ours, "improvises")}):
        return f"uses {new[0]}, and a fake cannot tell whether that does the same"
    old, now = _calls(ours), _calls(theirs)
    lost, gained = [*(old - now).elements()], [*(now - old).elements()]
    if _statements(lost) - _statements(gained) and _statements(gained) - _statements(lost):
        return "gives other SQL to a fake, which cannot run it"
    if lost and _values(lost) == _values(gained) and _keywords(lost) != _keywords(gained):
        return "names other arguments in a call of a fake, whose signature is unknown"
    differing = {aspect for aspect in {*ours, *theirs} if ours.get(aspect) != theirs.get(aspect)}
    if differing and differing <= _OF_FAKES and _callees(lost).isdisjoint(_callees(gained)):
        return "asks a fake for more, for less or in another order, which may have effects"
    return None


def _calls(seen: Seen) -> Counter[str]:
    asked = (own for own in _listed(seen, "asks") if not own.endswith("(...)"))
    return Counter([*_listed(seen, "calls"), *asked])


def _callees(calls: Sequence[str]) -> set[str]:
    return {own.partition("(")[0] for own in calls}


def _statements(calls: Sequence[str]) -> set[str]:
    return {own[0] for own in _SQL.finditer("; ".join(calls))}


def _listed(seen: Seen, aspect: str) -> list[str]:
    return seen[aspect].split("; ") if aspect in seen else []


def _values(calls: Sequence[str]) -> list[str]:
    """Return the words of some calls, less their keywords and any None that one passes."""
    text = _KEYWORD.sub("", re.sub(r"\w+=None\b", "", " ".join(calls)))
    return sorted(re.findall(r"[^\s,()]+", text))


def _keywords(calls: Sequence[str]) -> int:
    return len(_KEYWORD.findall(" ".join(calls)))
