"""What marked code reports: where it went, what it compared, and what its statements were given.

A feature is a place times `SPAN`, plus a bucket. A search keeps any input that shows a new one.
"""

import builtins
import contextlib
import datetime
import decimal
import fractions
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .descriptions import CONTAINERS, Describer

MARK, LEFT, RIGHT = "__mark__", "__left__", "__right__"
SPAN = 128
EQUAL = 8
_NUMBERS = frozenset({int, float, decimal.Decimal, fractions.Fraction})
_MOST_COMPARED = 2_000
RUNS, CALLS, STORES, ENTERS = "__runs__", "__calls__", "__stores__", "__enters__"
REPORTS = "__reports__"
# What these do is either compared already, or no behaviour.
_PLAIN_MODULES = ("builtins", "_heapq", "_bisect", "random")
_PLAIN_NAMES = ("__init__", "close", "flush", "release", "warn", "sleep", "_sleep")
_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log")
_MOST_GIVEN = 200


class Trace:
    """The features of one probe. `marks` are the places that it ran."""

    def __init__(self) -> None:
        self.marks: list[int] = []
        self._lefts: dict[int, Any] = {}
        self._compared: list[tuple[int, Any, Any]] = []
        vars(builtins).update({MARK: self.marks.append, LEFT: self._left, RIGHT: self._right})

    def clear(self) -> None:
        """Start again."""
        self.marks.clear()
        self._compared.clear()

    def features(self) -> set[int]:
        """Return how often each place was run, and how far apart each pair of operands was."""
        counts = Counter(self.marks).items()
        features = {place * SPAN + min(count.bit_length(), EQUAL - 1) for place, count in counts}
        for place, left, right, gap in self._gaps():
            bucket = EQUAL + (left != right) * (1 + int(gap)) if type(left) is str else _bucket(gap)
            features.add(place * SPAN + bucket)
        return features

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
        with contextlib.suppress(ValueError, OverflowError):
            return number if abs(number := float(value)) < 1e60 else None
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


class Statements:
    """Keeps what each statement was given, by its number. The one that is `omitted` is not run."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        self.omitted, self._fields = -1, fields
        self._given: list[tuple[str, int]] = []
        hooks = {CALLS: self._calls, STORES: self._stores, ENTERS: self._enters}
        vars(builtins).update(hooks | {RUNS: lambda number: number != self.omitted})

    def taken(self, root: str) -> list[tuple[str, int]]:
        """Return what was kept of the version under `root`, and start again."""
        given, self._given = self._given, []
        return [(text.replace(root, ""), number) for text, number in given]

    def _calls(self, number: int, is_local: bool, function: Any) -> Any:
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        is_plain = (
            name in (*_PLAIN_NAMES, *_LOGGING)
            or getattr(function, "__module__", "") in _PLAIN_MODULES
            or (is_local and isinstance(owner, CONTAINERS))
            # A function whose file reports its own statements answers for itself.
            or REPORTS in getattr(function, "__globals__", ())
        )

        def call(*args: Any, **kwargs: Any) -> Any:
            if name == "acquire":
                self._enters(number, owner)
            else:
                self._keep(number, name, (args, sorted(kwargs.items())))
            return function(*args, **kwargs)

        return function if is_plain else call

    def _stores(self, number: int, name: str, value: Any) -> Any:
        self._keep(number, name, value)
        return value

    def _enters(self, number: int, context: Any) -> Any:
        # What a fake or a database's transaction does is compared already.
        is_shown = type(context).__name__ == "Fake" or hasattr(type(context), "in_transaction")
        if not (is_shown or isinstance(context, contextlib.suppress)):
            self._keep(number, "with", type(context).__name__)
        return context

    def _keep(self, number: int, name: str, value: Any) -> None:
        if len(self._given) < _MOST_GIVEN:
            self._given.append((f"{name} {Describer(self._fields)(value, '')}", number))


def unmatched(ours: list[tuple[str, int]], theirs: list[tuple[str, int]]) -> Iterator[int]:
    """Yield the statements of each version that were given what none of the other's was."""
    for own, others in ((ours, theirs), (theirs, ours)):
        left = Counter(text for text, _ in others)
        for text, number in own:
            left[text] -= 1
            if left[text] < 0:
                yield number
