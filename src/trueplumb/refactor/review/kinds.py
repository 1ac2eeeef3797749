"""The kind of a drift: what differs, through which code, and on how odd an input."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from trueplumb.refactor.guest.descriptions import Like, Seen

ROUNDING = "rounding"
_TOKEN = re.compile(r"""float\d+\('[^']*'\)|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\w.+-]+|\S""")
_FLOAT = re.compile(r"(float\d+\(')?(-?\d+(?:\.\d+(?:e[+-]\d+)?|e[+-]\d+))(?:'\))?")
_LARGE, _SMALL, _DIGITS = 2**53 - 2, 1e-12, 16


class Tolerance(NamedTuple):
    """Two floats are alike if they are within a `relative` or an `absolute` distance."""

    relative: float
    absolute: float

    def allows(self, ours: str, theirs: str) -> bool:
        """Say whether two descriptions differ in nothing but floats that are alike."""
        pairs = zip_longest(_TOKEN.findall(ours), _TOKEN.findall(theirs), fillvalue="")
        return all(old == new or self._is_close(old, new) for old, new in pairs)

    def _is_close(self, ours: str, theirs: str) -> bool:
        old, new = _FLOAT.fullmatch(ours), _FLOAT.fullmatch(theirs)
        if not (old and new and old[1] == new[1]):
            return False
        return math.isclose(
            float(old[2]), float(new[2]), rel_tol=self.relative, abs_tol=self.absolute
        )


# What another order of the same arithmetic may come to.
LAST_DIGITS = Tolerance(1e-9, 1e-9)


class Kind(NamedTuple):
    """`signs` say what differs. `through` is the code that only one of the versions ran.

    It is `odd` if its input holds a number that few programs meet, such as 1e308. `edits` are the
    changed places of the step that differs, of which any may be its cause.
    """

    signs: frozenset[str]
    through: frozenset[object]
    odd: bool
    edits: frozenset[object] = frozenset()

    def is_among(self, others: Sequence["Kind"]) -> bool:
        """Say whether it is like some others, which between them ran all of its changed places."""
        ran = frozenset[object]().union(*(own.edits for own in others))
        return not self.signs or (self.is_like(others) and self.edits <= ran)

    def is_like(self, others: Sequence["Kind"]) -> bool:
        """Say whether drifts that took no more code, on no odder input, show all of its signs."""
        simpler = (own for own in others if own.through <= self.through and own.odd <= self.odd)
        return self.signs <= frozenset[str]().union(*(own.signs for own in simpler))


def signs_of(
    original: Sequence[Seen],
    candidate: Sequence[Seen],
    keys: Collection[str] = (),
    tolerance: Tolerance | None = None,
) -> frozenset[str]:
    """Name what differs at the first step that does. There is nothing within a `tolerance`.

    Each field of a result has a sign of its own, as has each of these `keys` of a mapping. Other
    keys come from the input, and would make endless kinds.
    """
    signs = set[str]()
    for ours, theirs in zip_longest(original, candidate, fillvalue=Seen()):
        endings = [seen.get("raises", seen.get("ends", "")) for seen in (ours, theirs)]
        if endings[0] != endings[1]:
            return frozenset({" for ".join(endings)})
        for aspect in ours | theirs:
            old, new = ours.get(aspect, ""), theirs.get(aspect, "")
            if Like(old) == new or (tolerance and tolerance.allows(old, new)):
                continue
            if LAST_DIGITS.allows(old, new):
                signs.add(ROUNDING)
            else:
                signs.update(f"{aspect} {place}" for place in _places(old, new, keys, tolerance))
        if signs - {ROUNDING}:
            return frozenset(signs - {ROUNDING})
    return frozenset(signs)


def is_odd(steps: Sequence[str]) -> bool:
    """Say whether a probe holds a huge, minute or very exact number, an infinity or a NaN."""
    for node in ast.walk(ast.parse("\n".join(steps))):
        match node:
            case ast.Constant(int(number) | float(number)) if number:
                if not _SMALL < number < _LARGE or (number % 1 and len(repr(number)) > _DIGITS):
                    return True
            case ast.Call(ast.Name("float"), [ast.Constant("nan" | "inf" | "-inf")]):
                return True
    return False


def _places(
    ours: str, theirs: str, keys: Collection[str], tolerance: Tolerance | None
) -> Iterator[str]:
    if "None" in (ours, theirs):
        yield "None" if theirs == "None" else "for None"
        return
    old, new = _by_field(ours, keys), _by_field(theirs, keys)
    alike = tolerance.allows if tolerance else str.__eq__
    places = [at for at in old | new if not alike(" ".join(old[at]), " ".join(new[at]))]
    # With none, the fields are the same and their order is not.
    yield from places or ["order"]


def _by_field(text: str, keys: Collection[str]) -> defaultdict[str, list[str]]:
    """Group a description's tokens by the innermost field that each lies in."""
    words, fields, names = _TOKEN.findall(text), defaultdict[str, list[str]](list), [""]
    for word, following in zip_longest(words, words[1:]):
        if word in ("(", "[", "{"):
            names.append(names[-1])
        elif word in (")", "]", "}") and names[1:]:
            names.pop()
        elif word == ",":
            names[-1] = names[-2] if names[1:] else ""
            continue
        elif following == "=" or (following == ":" and word[1:-1] in keys):
            names[-1] = word
        fields[names[-1]].append(word)
    return fields
