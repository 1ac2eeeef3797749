"""Texts: words, the code's own strings, what it parses, and the characters that upset it."""

import csv
import importlib
import io
import re
import string
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from trueplumb.refactor.inputs.scalars import Date, Float, Int
from trueplumb.refactor.inputs.values import Draw, Kind, cuts

Style = Callable[[Draw], str]

_WORDS = ("a", "b", "c", "ab", "A", "B", "x1", "tea", "Tea", "TEA", "red", "oak", "McKay", "it's")
_PLAIN = "abcxyzABZ0129" + "   ..,,--__//::;@#'\"+*()[]{}<>=&%$!?|\\"
# Their cases differ in length or do not come back; they are digits, spaces or line ends to some
# functions and not to others; or they take more than one code point or byte.
_ODD = (
    *"\xdf\u1e9e\u0130\u0131\u017f\u01c5\u03a3\u03c2\ufb01\u212a\xb5\xe9\xc9\xf1\u4e2d",
    *"\u0663\xb2\xbd\uff11\u2167\xa0\u2003\u200b\t\t\n\n\r\x0b\x0c\x1c\x85\u2028\x00",
    *("\r\n", "e\u0301", "\U0001f600", "ss", "SS", "  "),
)
_ALIKE = (("ss", "\xdf"), ("s", "\u017f"), ("i", "\u0131"), ("e", "\xe9"), ("k", "\u212a"))
_CASES: tuple[Callable[[str], str], ...] = (str.upper, str.lower, str.title, str.casefold)
_CLASSES = {"DIGIT": "0123456789" * 2 + "\u0663", "SPACE": "    \t\n\xa0", "WORD": "abcXYZ019_\xe9"}


class Text(Kind):
    """`met` are the strings that it is compared with, and `styles` the forms it is parsed in.

    It is nearly `always` in one of those, if so asked.
    """

    name = family = "str"

    def __init__(
        self, met: Sequence[str] = (), styles: Sequence[Style] = (), *, always: bool = False
    ) -> None:
        self._met, self._styles, self._share = [*met], styles, 1 if always else 0.65

    def draw(self, draw: Draw) -> str:
        """Draw a text that the code expects, or one that is nearly so, or any."""
        if self._styles and draw.chance(self._share):
            text: str = draw.pick(self._styles)(draw)
        elif self._met and draw.chance(0.6):
            text = draw.pick(self._met)
        else:
            text = _any(draw)
        return self.nudge(text, draw) if draw.chance(0.2 if self._share < 1 else 0.03) else text

    def nudge(self, data: str, draw: Draw) -> str:
        """Change its case or its edges, or one place in it."""
        roll, at = draw.rng.random(), draw.between(0, len(data))
        if roll < 0.15:
            return str(draw.pick(_CASES)(data))
        if roll < 0.22:
            plain, odd = draw.pick(_ALIKE)
            return data.replace(odd, plain) if odd in data else data.replace(plain, odd, 1)
        if roll < 0.34:
            return data[:at] + data[at + draw.pick((1, 1, 2, 9)) :]
        if roll < 0.42:
            return data[:at] + data[max(at - draw.pick((1, 1, 3, 30)), 0) :]
        if roll < 0.5 and (digits := list(re.finditer("[0-9]{1,9}", data))):
            run = draw.pick(digits)
            moved = str(abs(Int().nudge(int(run[0]), draw))).zfill(len(run[0]))
            return data[: run.start()] + moved + data[run.end() :]
        if roll < 0.7:
            piece = draw.pick((" ", "\n", _character(draw), _token(draw)))
            return str(draw.pick((piece + data, data + piece)))
        return data[:at] + _character(draw) + data[at + draw.pick((0, 1)) :]

    def simpler(self, data: str) -> Iterator[str]:
        """Yield it with parts cut out, then with plainer characters."""
        yield from ("", "a", "b")
        yield from filter(None, cuts(data))
        for at, old in enumerate(data[:40]):
            plainer = "01" if old.isdigit() else "A" if old.isupper() else "a"
            yield from (data[:at] + new + data[at + 1 :] for new in plainer)


def joined(separator: str | None, parts: Sequence[Kind], draw: Draw) -> str:
    """Draw a text that the code splits into these parts or, if there is one, into any number."""
    if len(parts) == 1:
        parts = [draw.pick(parts) for _ in range(draw.pick((1, 2, 2, 3, 4, 6)))]
    between = separator or draw.pick((" ", " ", " ", "  ", "\t", "\n"))
    return between.join(draw.value(part).data for part in parts)


def tabled(header: Sequence[str], cells: Sequence[Kind], draw: Draw) -> str:
    """Draw the text of a CSV file."""
    text = io.StringIO()
    rows = [[draw.value(cell).data for cell in cells] for _ in range(draw.between(0, 4))]
    csv.writer(text, lineterminator="\n").writerows([header, *rows] if header else rows)
    return text.getvalue()


def matching(pattern: str, draw: Draw) -> str:
    """Draw a text that is likely to match a regular expression."""
    return _matching(_parsed(pattern), draw)


def numeral(draw: Draw) -> str:
    """Draw the text of a number."""
    roll = draw.rng.random()
    if roll < 0.7:
        return str(Int().draw(draw)).zfill(draw.pick((0, 0, 2)))
    return f"{Float().draw(draw):{draw.pick(('', '.2f', '.2f', ',.2f', '+.1f'))}}"


def address(draw: Draw) -> str:
    """Draw the text of an email address."""
    return f"{_token(draw)}@{draw.pick(('example.com', 'Example.org', 'a.b'))}"


def dated(form: str, draw: Draw) -> str:
    """Draw the text of a date that the code reads in this form."""
    midnight = datetime.fromordinal(Date().draw(draw))
    return (midnight + timedelta(minutes=draw.between(0, 1_439))).strftime(form)


def _any(draw: Draw) -> str:
    roll, pool = draw.rng.random(), draw.pool
    if roll < 0.05:
        return ""
    if pool.patterns and draw.chance(0.35):
        return matching(draw.pick(pool.patterns), draw)
    if roll < 0.4:
        return _token(draw)
    if roll < 0.75:
        marks = [text for text in pool.texts if len(text) < 4 and not text.isalnum()]
        between = draw.pick(marks) if marks and draw.chance(0.6) else draw.pick(("", " ", " ", "-"))
        return str(between.join(_token(draw) for _ in range(draw.pick((2, 2, 3, 3, 4, 8)))))
    lengths = [round(n) for n in pool.numbers if 1 < n < 300] or [16]
    length = draw.pick(lengths) + draw.between(-1, 1) if draw.chance(0.5) else draw.between(1, 8)
    letters = draw.pick((string.digits, string.ascii_lowercase, "ab ", "ABC123", _token(draw), ""))
    return "".join(draw.pick(letters) if letters else _character(draw) for _ in range(length))


def _token(draw: Draw) -> str:
    roll = draw.rng.random()
    if roll < 0.35 and draw.pool.texts:
        return str(draw.pick(draw.pool.texts))
    if roll < 0.75:
        return str(draw.pick(_WORDS))
    return numeral(draw) if roll < 0.88 else draw.pick(("", "a", "Ma")) + _character(draw)


def _character(draw: Draw) -> str:
    if draw.pool.texts and draw.chance(0.3):
        return str(draw.pick(draw.pick(draw.pool.texts) or " "))
    return str(draw.pick(_ODD if draw.size >= 1 and draw.chance(0.45) else _PLAIN))


@cache
def _parsed(pattern: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module("re._parser").parse(pattern)
    except (re.error, OverflowError, RecursionError):
        return []


def _matching(parsed: Any, draw: Draw) -> str:
    """Draw a text that is likely to match a parsed regular expression."""
    text = ""
    for code, part in parsed:
        match str(code):
            case "LITERAL":
                text += chr(part)
            case "RANGE":
                text += chr(draw.pick((*part, draw.between(*part), draw.between(*part))))
            case "IN" if str(part[0][0]) != "NEGATE":
                text += _matching([draw.pick(part)], draw)
            case "CATEGORY":
                text += draw.pick(_CLASSES.get(str(part).removeprefix("CATEGORY_"), _PLAIN))
            case "IN" | "ANY" | "NOT_LITERAL":
                text += draw.pick(_PLAIN)
            case "BRANCH":
                text += _matching(draw.pick(part[1]), draw)
            case "SUBPATTERN":
                text += _matching(part[-1], draw)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                times = min(part[0] + draw.pick((0, 0, 1, 1, 2, 4)), part[1], 300)
                text += "".join(_matching(part[2], draw) for _ in range(times))
    return text
