"""Kinds that write several steps of a probe."""

from collections.abc import Callable, Iterator, Sequence

from trueplumb.refactor.inputs.compounds import ABSENT, Fixed, Many, Parts, Script
from trueplumb.refactor.inputs.values import Draw, Kind, Value, cuts

_EMPTY = ("query={}", "headers={}", "cookies={}")


class Lines(Fixed):
    """One kind after another. The first few may only set the `scene`, and so be left out."""

    def __init__(self, *parts: Kind, scene: int = 0) -> None:
        super().__init__("", parts, "steps")
        self._scene = scene

    def write(self, data: Parts) -> str:
        """Write the steps."""
        return "\n".join(filter(None, map(str, data)))

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it without each part of the scene."""
        for at in range(min(self._scene, len(data))):
            yield (*data[:at], Value(ABSENT, ""), *data[at + 1 :])


class Chain(Script):
    """A step that stays, and some that follow it."""

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it with later steps cut out."""
        yield from ((data[0], *own) for own in cuts(data[1:]))

    def write(self, data: Parts) -> str:
        """Write the steps."""
        return "\n".join(filter(None, map(str, data)))


class Some(Many):
    """One argument or more."""

    def __init__(self, item: Kind, lengths: Sequence[int] = (1, 1, 1, 2, 2, 3, 4)) -> None:
        super().__init__(item, "bare")
        self._lengths = lengths

    def draw(self, draw: Draw) -> Parts:
        """Draw a few."""
        return tuple(draw.value(self._item) for _ in range(draw.pick(self._lengths)))

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        """Change them, and keep one at least."""
        return super().nudge(data, draw)[:12] or data

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield fewer."""
        yield from filter(None, cuts(data))


class Listed(Fixed):
    """The arguments of a step, of which any may be empty."""

    def __init__(self, head: str, parts: Sequence[Kind], tail: str) -> None:
        super().__init__("", parts, "step")
        self._head, self._tail = head, tail

    def write(self, data: Parts) -> str:
        """Write those that say something."""
        texts = (own for own in map(str, data) if own and own not in _EMPTY)
        return (self._head + ", ".join(texts)).removesuffix(", ") + self._tail


class Mapped(Fixed):
    """A kind whose text is then changed."""

    def __init__(self, kind: Kind, change: Callable[[str], str]) -> None:
        super().__init__("{}", [kind])
        self._change = change

    def write(self, data: Parts) -> str:
        """Write it, and change that."""
        return self._change(str(data[0]))
