"""A value is a tree, and each node knows its kind. So any can be varied or made simpler."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_Path = tuple[int, ...]
_MOST_PARTS = 2_000


class Value(NamedTuple):
    """The `data` of a compound kind is a tuple of values."""

    kind: "Kind"
    data: Any

    def __str__(self) -> str:
        return self.kind.write(self.data)

    @property
    def steps(self) -> list[str]:
        """A probe, as it is run."""
        return str(self).split("\n")


class Pool(NamedTuple):
    """What the code itself holds: both versions' constants, and its regular expressions."""

    numbers: list[float]
    texts: list[str]
    patterns: list[str]
    dates: list[int]


class Draw:
    """The source of chance. No number is drawn above `most`, which falls if the code is slow.

    `shared` has what the values of one probe agree on, such as the length of its series.
    `nesting` counts the calls and records that the next value lies in.
    """

    def __init__(self, seed: int | str, pool: Pool) -> None:
        self.rng, self.pool = random.Random(seed), pool  # noqa: S311
        self.most: float = 10**20
        self.size, self.depth = 1.0, 0
        self._ties = 0.0
        self.nesting = self._drawn = 0
        self.shared: dict[str, Any] = {}
        self._earlier: dict[object, list[Any]] = defaultdict(list)

    def begin(self, around: Sequence[Value] = ()) -> None:
        """Start on another probe, or on a change to the one that holds these values."""
        self._ties = self.pick((0.0, 0.1, 0.3, 0.3, 0.6))
        self._earlier.clear()
        self.shared.clear()
        self.nesting = self._drawn = 0
        for value in around:
            self._remember(value)

    def probe(self, scripts: Sequence["Kind"]) -> Value:
        """Draw a new probe."""
        self.begin()
        return self.value(self.pick(scripts))

    def value(self, kind: "Kind") -> Value:
        """Draw a value, which is often a repeat or a near miss of an earlier one."""
        data, roll = None, self.rng.random()
        self._drawn += 1
        if roll < self._ties:
            like = self._earlier[kind if roll < self._ties / 2 else kind.family or kind]
            data = self.pick(like) if like else None
        if data is None:
            data = kind.draw(self)
        elif self.chance(0.3):
            data = kind.nudge(data, self)
        self._remember(value := Value(kind, data))
        return value

    @property
    def is_spent(self) -> bool:
        """Whether a probe has so many parts that what it may do without must be left out."""
        return self._drawn > _MOST_PARTS

    def chance(self, share: float) -> bool:
        """Toss a coin."""
        return self.rng.random() < share

    def pick(self, among: Sequence[Any]) -> Any:
        """Choose one."""
        return among[int(self.rng.random() * len(among))]

    def between(self, low: int, high: int) -> int:
        """Choose a whole number, from low to high."""
        return low + int(self.rng.random() * (high - low + 1))

    def _remember(self, value: Value) -> None:
        self._earlier[value.kind].append(value.data)
        if value.kind.family:
            self._earlier[value.kind.family].append(value.data)


class Kind:
    """A type of input. Kinds of one `family` can share their data, which fill the `template`.

    In one call, all that are `is_aligned` have one length, and all that are `is_shared` one value.
    """

    name, family, template = "anything", "", "{!r}"
    compound = is_aligned = is_shared = False

    def draw(self, draw: Draw) -> Any:
        """Return new data."""
        raise NotImplementedError

    def write(self, data: Any) -> str:
        """Return data as a Python expression."""
        return self.template.format(data)

    def nudge(self, data: Any, draw: Draw) -> Any:  # noqa: ARG002
        """Return data that is close to this."""
        return self.draw(draw)

    def simpler(self, data: Any) -> Iterator[Any]:  # noqa: ARG002
        """Yield simpler data, the simplest first."""
        yield from ()

    def number(self, data: Any) -> float | None:  # noqa: ARG002
        """Return where data lies on the number line, if it does."""
        return None

    def nearest(self, number: float) -> Any:
        """Return the data that lies closest to a number."""
        return round(number)


def nodes(value: Value) -> list[tuple[_Path, Value]]:
    """Return every node of a value with its path, the outer ones first."""
    parts: list[tuple[_Path, Value]] = [((), value)]
    for path, node in parts:
        if node.kind.compound:
            parts += [((*path, at), child) for at, child in enumerate(node.data)]
    return parts


def replaced(value: Value, changes: dict[_Path, Any]) -> Value:
    """Return a value with other data at some nodes."""
    if () in changes:
        return Value(value.kind, changes[()])
    parts = [*value.data]
    for (at, *rest), data in changes.items():
        parts[at] = replaced(parts[at], {tuple(rest): data})
    return Value(value.kind, tuple(parts))


def varied(value: Value, draw: Draw) -> Value:
    """Change a value in one place, or in a few."""
    for turn in range(draw.pick((1, 1, 1, 2, 2, 4))):
        parts = nodes(value)
        if not turn:
            draw.begin([node for _, node in parts[:60]])
        path, (kind, data) = draw.pick(parts)
        afresh = len(path) > 1 and draw.chance(0.4)
        value = replaced(value, {path: draw.value(kind).data if afresh else kind.nudge(data, draw)})
    return value


def steered(value: Value, left: Any, right: Any, draw: Draw) -> Value:
    """Change one part of a value, in the hope that two operands that it led to become equal."""
    left, right = (left, right) if draw.chance(0.5) else (right, left)
    parts = nodes(value)
    if isinstance(left, str):
        texts = [(path, node) for path, node in parts if node.kind.family == "str"]
        if not texts:
            return varied(value, draw)
        path, node = draw.pick([own for own in texts if left and left in own[1].data] or texts)
        within = left and left in node.data
        return replaced(value, {path: node.data.replace(left, right, 1) if within else right})
    numbers = [(p, n, at) for p, n in parts if (at := n.kind.number(n.data)) is not None]
    if not numbers:
        return varied(value, draw)
    same = [own for own in numbers if own[2] == left]
    path, node, at = draw.pick(same if same and draw.chance(0.7) else numbers)
    if left and draw.chance(0.25):
        aim = at * right / left
    else:
        factor = draw.pick([*draw.pool.numbers[:20], *(own[2] for own in numbers[:20])]) or 1
        aim = at + (right - left) * draw.pick((1, 1, 1, -1, 1 / factor, factor))
    if not abs(aim) <= max(draw.most, 1e6):
        return varied(value, draw)
    data = node.kind.nearest(aim)
    return replaced(value, {path: node.kind.nudge(data, draw) if draw.chance(0.2) else data})


def simplifications(value: Value) -> Iterator[Value]:
    """Yield values that are one step simpler. Equal parts also change together, to keep a tie."""
    parts = nodes(value)
    for path, (kind, data) in parts:
        twins = [p for p, n in parts if (n.kind.family, n.data) == (kind.family or None, data)]
        for simple in kind.simpler(data):
            if twins[1:] and twins[0] == path:
                yield replaced(value, dict.fromkeys(twins, simple))
            yield replaced(value, {path: simple})
    # Texts that are nearly equal stay so only if a character goes from all of them.
    texts = {path: node.data for path, node in parts if node.kind.family == "str"}
    for character in dict.fromkeys("".join(texts.values())) if len(texts) > 1 else ():
        yield replaced(value, {path: text.replace(character, "") for path, text in texts.items()})


def cuts(data: Any) -> Iterator[Any]:
    """Yield a text or a tuple with all of it cut out, then each half, each quarter and so on."""
    size = len(data)
    while size:
        yield from (data[:at] + data[at + size :] for at in range(0, len(data), size))
        size //= 2


def scaled(value: Value, factor: float) -> Value:
    """Return a value with each of its numbers multiplied."""
    return replaced(value, {path: kind.nearest(at * factor) for path, kind, at in _numbers(value)})


def largest_number(value: Value) -> float:
    """Return the size of the largest number in a value."""
    return max((abs(at) for _, _, at in _numbers(value)), default=0)


def _numbers(value: Value) -> Iterator[tuple[_Path, Kind, float]]:
    for path, (kind, data) in nodes(value):
        if kind.family in ("int", "float") and (number := kind.number(data)) is not None:
            yield path, kind, number
