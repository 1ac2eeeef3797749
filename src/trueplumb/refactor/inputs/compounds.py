"""Kinds that hold others: collections, records, calls, and the scripts that a probe runs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from trueplumb.phrases import shortened
from trueplumb.refactor.inputs.values import Draw, Kind, Value, cuts, nodes, replaced

Parts = tuple[Value, ...]

_LENGTHS = (0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 9)
_FORMS = {"list": "[{}]", "iterator": "iter([{}])", "dict": "{{{}}}", "set": "{{{}}}"}
_FORMS |= {"Counter": "Counter({{{}}})", "OrderedDict": "OrderedDict({{{}}})", "bare": "{}"}
_KEYED = ("dict", "Counter", "OrderedDict")


class OneOf(Kind):
    """One of a few fixed expressions."""

    template = "{}"

    def __init__(self, sources: Sequence[str], name: str = "") -> None:
        self._sources = sources
        self.name = name or " | ".join(source.removeprefix("m.") for source in sources[:6])

    def draw(self, draw: Draw) -> str:
        """Choose one."""
        return str(draw.pick(self._sources))

    def simpler(self, data: str) -> Iterator[str]:  # noqa: ARG002
        """Yield the first few."""
        yield from self._sources[:4]


class Fixed(Kind):
    """So many parts, in a template that has a {} for each."""

    compound = True

    def __init__(self, template: str, parts: Sequence[Kind], name: str = "") -> None:
        self.template, self._parts = template, parts
        self.name = name or template.format(*(part.name for part in parts))

    def draw(self, draw: Draw) -> Parts:
        """Draw each part."""
        return tuple(map(draw.value, self._parts))

    def write(self, data: Parts) -> str:
        """Fill the template."""
        return self.template.format(*data)

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        """Draw one part again, so that the others tie."""
        if not data:
            return data
        at = draw.between(0, len(data) - 1)
        return (*data[:at], draw.value(data[at].kind), *data[at + 1 :])


class Either(Kind):
    """One of several kinds. To list one twice makes it likelier."""

    compound, template = True, "{0[0]}"

    def __init__(self, kinds: Sequence[Kind]) -> None:
        self._kinds, self.name = (
            kinds,
            " | ".join(dict.fromkeys(own.name for own in kinds if own.name)),
        )

    def draw(self, draw: Draw) -> Parts:
        """Choose a kind, and draw from it."""
        return (draw.value(draw.pick(self._kinds)),)


class Many(Kind):
    """A collection in some `form`. The items of a mapping are pairs."""

    compound = True

    def __init__(self, item: Kind, form: str = "list", lengths: Sequence[int] = ()) -> None:
        self._lengths = lengths
        self._item, self._form, self.name = item, form, f"{form}[{item.name}]"

    def of_about(self, length: int) -> "Many":
        """Return the like of it with so many items, or a few more."""
        return Many(self._item, self._form, (length, length, length + 1, length + 2))

    def draw(self, draw: Draw) -> Parts:
        """Draw a few items, or about as many as one of the code's constants."""
        length = draw.pick(self._lengths or _LENGTHS[: (None, 9, 9, 4)[min(draw.depth, 3)]])
        if (
            not (draw.depth or self._lengths)
            and draw.size >= 1
            and draw.most > 300
            and draw.chance(0.05)
        ):
            lengths = [round(n) for n in draw.pool.numbers if 3 < n <= 300] or [12, 20, 40]
            length = draw.pick(lengths) + draw.between(-1, 1)
        draw.depth += 1
        length = min(self._lengths, default=0) if draw.is_spent else length
        items = [draw.value(self._item) for _ in range(length)]
        draw.depth -= 1
        return _sorted(items) if draw.chance(0.12) else tuple(items)

    def write(self, data: Parts) -> str:
        """Write it, with each key of a mapping or a set once."""
        kept = {str(own.data[0]): own for own in data}.values() if self._form in _KEYED else data
        items = [str(item) for item in kept]
        inner = ", ".join(dict.fromkeys(items) if self._form == "set" else items)
        if self._form == "tuple":
            return f"({inner},)" if len(items) == 1 else f"({inner})"
        if self._form == "set" and not items:
            return "set()"
        return _FORMS.get(self._form, f"{self._form}([{{}}])").format(inner)

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        """Add, repeat, drop or move an item."""
        roll, at = draw.rng.random(), draw.between(0, len(data))
        if roll < 0.35 or not data:
            return (*data[:at], draw.value(self._item), *data[at:])
        if roll < 0.6:
            kind, twin = draw.pick(data)
            twin = kind.nudge(twin, draw) if draw.chance(0.6) else twin
            return (*data[:at], Value(kind, twin), *data[at:])
        if roll < 0.8 and len(data) > min(self._lengths, default=0):
            return (*data[: max(at - 1, 0)], *data[at:])
        moved = (data[::-1], _sorted(data), data[at:] + data[:at], (data * 2)[:300])
        return tuple(draw.pick(moved))

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it with ever fewer items cut out."""
        yield from (own for own in cuts(data) if len(own) >= min(self._lengths, default=0))


class Slot(NamedTuple):
    """An argument or a field. It is written after its `label`, which is empty if it has none.

    An argument by position that may be `named` is, once one before it is left out.
    """

    name: str
    label: str
    kind: Kind
    optional: bool = False
    named: bool = False


class Slots(Fixed):
    """A call's arguments or a record's fields, of which some may be left out."""

    def __init__(self, head: str, slots: Sequence[Slot], tail: str, name: str = "") -> None:
        self._head, self._slots, self._tail = head, slots, tail
        self.listing = ", ".join(
            f"{slot.name}: {slot.kind.name}".removeprefix(": ") for slot in slots
        )
        kinds = [Either([s.kind, s.kind, ABSENT]) if s.optional else s.kind for s in slots]
        super().__init__("", kinds, name or f"{{{shortened(self.listing, 300)}}}")
        self._aligns = (
            sum(own.kind.name.count("Series") + own.kind.name.count("array") for own in slots) > 1
        )

    def draw(self, draw: Draw) -> Parts:
        """Where many may be left out, a call often gives only a few of them."""
        count = sum(slot.optional for slot in self._slots)
        given = draw.pick((0, 1, 1, 2, 3) if draw.nesting else (0, 1.5, 1.5, 3, 4.5, count))
        share = given / count if count > 3 else 1
        draw.nesting += 1
        parts = tuple(
            self._absent(at)
            if slot.optional and (draw.is_spent or not draw.chance(share))
            else draw.value(self._parts[at])
            for at, slot in enumerate(self._slots)
        )
        draw.nesting -= 1
        return parts

    def write(self, data: Parts) -> str:
        """Write it. Once an argument by position is left out, those after it need their names."""
        written, ended = [], False
        data = _aligned(Value(self, data)).data if self._aligns else data
        for slot, value in zip(self._slots, data, strict=True):
            text = str(value)
            ended |= not text and not slot.label
            if text and (slot.label or not ended):
                written.append(slot.label + text)
            elif text and slot.named:
                written.append(f"{slot.name}={text}")
        return (self._head + ", ".join(written)).removesuffix(", ") + self._tail

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it without each optional slot."""
        for at, slot in enumerate(self._slots):
            if slot.optional:
                yield (*data[:at], self._absent(at), *data[at + 1 :])

    def _absent(self, at: int) -> Value:
        return Value(self._parts[at], (Value(ABSENT, ""),))


class Script(Kind):
    """A probe: an `opening` step, then others. It is written one step to a line."""

    compound = True

    def __init__(self, opening: Kind, steps: Sequence[Kind], lengths: Sequence[int]) -> None:
        self._opening, self._steps, self._lengths = opening, steps, lengths

    def draw(self, draw: Draw) -> Parts:
        """Draw the steps, often from a few kinds alone, so that each comes up several times."""
        kinds = self._steps
        if len(kinds) > 4 and draw.chance(0.5):
            kinds = [draw.pick(kinds) for _ in range(4)]
        first, length = draw.value(self._opening), draw.pick(self._lengths) if kinds else 0
        return (first, *(draw.value(draw.pick(kinds)) for _ in range(length)))

    def write(self, data: Parts) -> str:
        """Write the steps."""
        return "\n".join(map(str, data))

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        """Add, repeat or drop a step."""
        at = draw.pick((len(data), draw.between(1, len(data))))
        if not self._steps or len(data) > 2 * max(self._lengths) or draw.chance(0.2):
            return (*data[: max(at - 1, 1)], *data[at:])
        again = [step for step in data if step.kind in self._steps]
        if again and draw.chance(0.5):
            kind, own = draw.pick(again)
            step = Value(kind, kind.nudge(own, draw) if draw.chance(0.5) else own)
            return (*data[:at], *[step] * draw.pick((1, 1, 1, 3)), *data[at:])
        return (*data[:at], draw.value(draw.pick(self._steps)), *data[at:])

    def simpler(self, data: Parts) -> Iterator[Parts]:
        """Yield it with steps cut out, so long as the first can stand alone."""
        yield from (own for own in cuts(data) if own and str(own[0]).startswith(OPENINGS))


ABSENT = OneOf([""])
OPENINGS = ("see(", "see.new(", "see.until(")


def _aligned(call: Value) -> Value:
    """Cut a call's series to one length, and give them one index, as columns of a table have."""
    parts = nodes(call)
    columns = {path: node.data for path, node in parts if node.kind.is_aligned}
    indexes = {path: node.data for path, node in parts if node.kind.is_shared}
    length = min(map(len, columns.values()), default=0)
    changes = {path: data[:length] for path, data in columns.items()}
    return replaced(call, changes | dict.fromkeys(indexes, next(iter(indexes.values()), None)))


def _sorted(items: Sequence[Value]) -> Parts:
    def place(value: Value) -> tuple[float, str]:
        while value.kind.compound and value.data:
            value = value.data[0]
        return value.kind.number(value.data) or 0, str(value)

    return tuple(sorted(items, key=place))
