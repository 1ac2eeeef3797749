"""What marked code reports as it runs: where it went, and how close each comparison came.

A feature is a place times `SPAN`, plus a bucket. A search keeps any input that shows a new one.
"""

import builtins
import datetime
import decimal
import fractions
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

MARK, LEFT, RIGHT, CALLED = "__mark__", "__left__", "__right__", "__called__"
SPAN = 128
EQUAL = 8
_NUMBERS = frozenset({int, float, decimal.Decimal, fractions.Fraction})
_MOST_COMPARED = 2_000


class Trace:
    """The features of one probe."""

    def __init__(self) -> None:
        self.marks: list[int] = []
        self._lefts: dict[int, Any] = {}
        self._compared: list[tuple[int, Any, Any]] = []
        vars(builtins).update({MARK: self.marks.append, LEFT: self._left, RIGHT: self._right})

    def clear(self) -> None:
        """Start again."""
        self.marks.clear()
        self._compared.clear()

    def reached(self) -> frozenset[int]:
        """Return the places that were run."""
        return frozenset(self.marks)

    def features(self) -> set[int]:
        """Return how often each place was run, and how far apart each pair of operands was."""
        counts = Counter(self.marks).items()
        found = {place * SPAN + min(count.bit_length(), EQUAL - 1) for place, count in counts}
        for place, left, right, gap in self._gaps():
            bucket = EQUAL + (left != right) * (1 + int(gap)) if type(left) is str else _bucket(gap)
            found.add(place * SPAN + bucket)
        return found

    def operands(self) -> list[list[Any]]:
        """Return the closest pair of operands at each place, as numbers or as short texts."""
        best: dict[int, tuple[float, list[Any]]] = {}
        for place, left, right, gap in self._gaps():
            is_long = type(left) is str and len(left) + len(right) >= 200
            if not is_long and (place not in best or abs(gap) < best[place][0]):
                best[place] = abs(gap), [place, left, right]
        return [pair for _, pair in best.values()]

    def _gaps(self) -> Iterator[tuple[int, Any, Any, float]]:
        for place, left, right in self._compared:
            if type(left) is str and type(right) is str:
                wrong = sum(map(str.__ne__, left, right)) + abs(len(left) - len(right))
                yield place, left, right, min(wrong, 6)
            elif (a := _as_number(left)) is not None and (b := _as_number(right)) is not None:
                yield place, a, b, a - b

    def _left(self, place: int, value: Any) -> Any:
        self._lefts[place] = value
        return value

    def _right(self, place: int, value: Any) -> Any:
        if len(self._compared) < _MOST_COMPARED:
            self._compared.append((place, self._lefts.get(place), value))
        return value


def _as_number(value: Any) -> float | None:
    """Return a number as it is, and a time in days."""
    kind = type(value)
    if kind is int:
        return value if value.bit_length() < 200 else None
    if kind in _NUMBERS:
        try:
            number = float(value)
        except (ValueError, OverflowError):
            return None
        return number if abs(number) < 1e60 else None
    if kind is datetime.timedelta:
        return float(value.total_seconds() / 86_400)
    if kind is datetime.datetime:
        return float(value.toordinal() + (value.hour * 3_600 + value.minute * 60) / 86_400)
    return int(value.toordinal()) if kind is datetime.date else None


def _bucket(gap: float) -> int:
    """Buckets grow with the gap, from `EQUAL`."""
    if not gap:
        return EQUAL
    size = min(max(math.frexp(gap)[1], -12), 24) + 12
    return EQUAL + 1 + 2 * (size // 2) + (gap < 0)
