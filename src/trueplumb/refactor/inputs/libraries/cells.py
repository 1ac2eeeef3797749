"""The values in a column of an array, a frame or a table."""

import math

from trueplumb.refactor.inputs.compounds import Many, Parts
from trueplumb.refactor.inputs.scalars import Float, Int
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.values import Draw, Kind, Value

GAP = "float('nan')"
# Code that names one of these may be meant for columns of different lengths.
OF_ANY_LENGTH = {"searchsorted", "concatenate", "convolve", "isin", "digitize", "interp", "outer"}
OF_ANY_LENGTH |= {"append", "intersect1d", "setdiff1d", "concat", "histogram", "newaxis", "align"}
_LENGTHS = (0, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 12)


class Cell(Float):
    """A number of the sort that a table holds: mostly small and round, and so often tied."""

    def draw(self, draw: Draw) -> float:
        """Draw a whole number or a half, or else as any float."""
        return super().draw(draw) if draw.chance(0.3) else draw.between(-2, 20) / draw.pick((1, 2))

    def write(self, data: float) -> str:
        """Write no negative zero, since which of two equal cells a library picks is its own."""
        return super().write(data + 0.0)


class Label(Text):
    """A text of the sort that rows are grouped by."""

    def draw(self, draw: Draw) -> str:
        """Draw one of a few, or else as any text."""
        return super().draw(draw) if draw.chance(0.25) else draw.pick([*self._met * 2, *"abc"])


class Cells(Many):
    """The items of a column. Those that are `aligned` are as many as the others of their call."""

    def __init__(self, item: Kind, *, aligned: bool = False) -> None:
        super().__init__(item, "bare")
        self.is_aligned = aligned

    def draw(self, draw: Draw) -> Parts:
        """Draw a few, or enough for one of the code's windows. They may be flat, or in runs."""
        windows = [round(n) for n in draw.pool.numbers if 3 < n <= 250] or [20]
        length = (
            draw.pick(windows) + draw.between(0, 9) if draw.chance(0.2) else draw.pick(_LENGTHS)
        )
        if self.is_aligned:
            length = draw.shared.setdefault("length", length)
        stay, items = draw.pick((0, 0, 0, 0.3, 0.7, 1)), list[Value]()
        while len(items) < length:
            items.append(items[-1] if items and draw.chance(stay) else draw.value(self._item))
        return tuple(items)


class Count(Int):
    """A whole number that fits in a machine's word, even when it is squared."""

    def draw(self, draw: Draw) -> int:
        """Draw one of a few, or else as any whole number."""
        number = super().draw(draw)
        return number if abs(number) < 10**6 and draw.chance(0.6) else draw.between(0, 5)

    def write(self, data: int) -> str:
        """Keep its last nine digits."""
        return str(int(math.fmod(data, 10**9)))
