"""Seeded draws that are the same on every Python, and the names that they invent."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeVar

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
