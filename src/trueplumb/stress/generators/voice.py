"""Seeded draws, and the wording of one item from a bank of phrases.

A bank in `phrases/` gives each slot one phrase a line. In a phrase, `[a|b]` is one of the two,
`<2-9>` is a number, `¶` is a line break, `{NAME}` and `{TERM}` are invented names, and `{slot}` is
another slot. Braces that name no slot are a hole, which the generator fills with a fact.
"""

import random
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import resources
from typing import Any, TypeAlias, TypeVar

import yaml

T = TypeVar("T")

_STARTS = """
    Bal Bex Bor Bran Brel Cal Cav Cor Crel Dal Dav Dor Drav Drel Elv Fal Fen Fev Fral Gal Gav Glen
    Gor Hal Hav Hel Hov Isk Jal Jor Jev Kal Kav Kel Kor Kren Lav Lir Lor Lum Mal Mav Mer Mov Nal
    Nev Nor Olv Orm Pal Pev Pral Quel Quor Ral Ren Rov Sav Sel Skel Sor Stav Tal Tev Tor Trel Ulm
    Val Vel Vor Vren Wel Wen Wyv Yal Yor Zal Zev Zor Zum
""".split()  # noqa: SIM905
_MIDDLES = "ab ad am an av eb ed em ev ib id im in iv ob od om ov ub ud um".split()  # noqa: SIM905
# Things that a policy looks up end otherwise than people and firms, so the two never coincide.
_TERM_ENDS = ("ar", "ax", "ek", "el", "ia", "ik", "ix", "on", "or", "os", "um", "yn")
_NAME_ENDS = ("croft", "ford", "ley", "sen", "stead", "ton", "well", "worth")
# Text or a slot; a number; or alternatives.
_Part: TypeAlias = "str | range | tuple[list[_Part], ...]"

_MARKS = re.compile(r"([\[|\]]|<\d+-\d+>|\{[\w.]+\})")
_LOOSE_SPACES = re.compile(r" +(?=[ \n])|(?<=\n) +")


class Dice:
    """Draws that use only `random()`, the one method whose stream Python promises to keep."""

    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed).random  # noqa: S311
        self._starts = list(_STARTS)

    def chance(self, share: float) -> bool:
        """Say yes on this share of draws."""
        return self._random() < share

    def between(self, low: int, high: int) -> int:
        """Draw a whole number; both ends are possible."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, choices: Sequence[T]) -> T:
        """Draw one of the choices."""
        return choices[int(self._random() * len(choices))]

    def shuffled(self, things: Iterable[T]) -> list[T]:
        """Return the things in a random order."""
        return sorted(things, key=lambda _: self._random())

    def rising(self, levels: int) -> list[int]:
        """Draw three of the levels, lowest first."""
        return sorted(self.shuffled(range(levels))[:3])

    def name(self) -> str:
        """Invent a surname or the name of a firm."""
        return self.pick(_STARTS) + self.pick("aeio") + self.pick(_NAME_ENDS)

    def term(self) -> str:
        """Invent a name for a thing. No two from these dice begin alike, so none is misread."""
        start = self._starts.pop(self.between(0, len(self._starts) - 1))
        return start + self.pick(_MIDDLES) + self.pick(_TERM_ENDS)


def read_yaml(folder: str, stem: str) -> Any:
    """Read a packaged file. Every value stays a string, so that `true` and `0` name options."""
    file = resources.files(__package__) / folder / f"{stem}.yaml"
    return yaml.load(file.read_text("utf-8"), getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # noqa: S506


def _alternatives(marks: Iterator[str]) -> tuple[list[_Part], ...]:
    found: list[list[_Part]] = [[]]
    for mark in marks:
        if mark == "]":
            break
        if mark == "|":
            found.append([])
        elif mark == "[":
            found[-1].append(_alternatives(marks))
        elif bounds := re.fullmatch(r"<(\d+)-(\d+)>", mark):
            found[-1].append(range(int(bounds[1]), int(bounds[2]) + 1))
        elif mark:
            found[-1].append(mark.replace("¶", "\n"))
    return tuple(found)


@cache
def _bank(stem: str) -> dict[str, tuple[list[_Part], ...]]:
    slots = read_yaml("phrases", "common") | read_yaml("phrases", stem)
    return {
        f"{{{slot}}}": _alternatives(iter(_MARKS.split("|".join(lines.splitlines()))))
        for slot, lines in slots.items()
    }


class Voice:
    """One item's wording. A slot keeps its first wording, so twins differ only in their facts."""

    def __init__(self, bank: str, dice: Dice, reference: int) -> None:
        self.dice = dice
        self.reference = reference
        self._bank = _bank(bank)
        self._said: dict[str, str] = {}

    def __call__(self, slot: str, /, *, afresh: bool = False, **facts: object) -> str:
        """Word a slot, and put the facts in its holes. An empty fact leaves no gap.

        It is worded `afresh` for each of several passages.
        """
        text = self._word(self._bank[f"{{{slot}}}"] if afresh else f"{{{slot}}}").format_map(facts)
        return _LOOSE_SPACES.sub("", text).strip()

    def _word(self, part: _Part) -> str:
        if isinstance(part, tuple):
            return "".join([self._word(piece) for piece in self.dice.pick(part)])
        if isinstance(part, range):
            return str(self.dice.pick(part))
        if part in self._bank:
            if part not in self._said:
                self._said[part] = self._word(self._bank[part])
            return self._said[part]
        if part == "{NAME}":
            return self.dice.name()
        return self.dice.term() if part == "{TERM}" else part
