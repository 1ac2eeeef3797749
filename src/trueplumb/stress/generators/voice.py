"""Word one item from a bank of phrases.

A bank in `phrases/` gives each slot one phrase a line. In a phrase, `[a|b]` is one of the two,
`<2-9>` is a number, `¶` is a line break, `{NAME}` and `{TERM}` are invented names, and `{slot}` is
another slot. Braces that name no slot are a hole, which the generator fills with a fact.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import resources
from typing import Any, TypeAlias

import yaml

from trueplumb.stress.generators.dice import Dice

# Text or a slot; a number; or alternatives.
_Part: TypeAlias = "str | range | tuple[list[_Part], ...]"

_MARKS = re.compile(r"([\[|\]]|<\d+-\d+>|\{[\w.]+\})")
_LOOSE_SPACES = re.compile(r" +(?=[ \n])|(?<=\n) +")


def read_yaml(folder: str, stem: str) -> Any:
    """Read a packaged file. Every value stays a string, so that `true` and `0` name options."""
    file = resources.files(__package__) / folder / f"{stem}.yaml"
    return yaml.load(file.read_text("utf-8"), getattr(yaml, "CBaseLoader", yaml.BaseLoader))  # noqa: S506


def _alternatives(marks: Iterator[str]) -> tuple[list[_Part], ...]:
    choices: list[list[_Part]] = [[]]
    for mark in marks:
        if mark == "]":
            break
        if mark == "|":
            choices.append([])
        elif mark == "[":
            choices[-1].append(_alternatives(marks))
        elif bounds := re.fullmatch(r"<(\d+)-(\d+)>", mark):
            choices[-1].append(range(int(bounds[1]), int(bounds[2]) + 1))
        elif mark:
            choices[-1].append(mark.replace("¶", "\n"))
    return tuple(choices)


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
        if "  " in text or " \n" in text or "\n " in text:
            text = _LOOSE_SPACES.sub("", text)
        return text.strip()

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
