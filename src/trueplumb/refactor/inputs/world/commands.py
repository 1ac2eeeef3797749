"""Command lines, from the arguments and options that a command declares."""

from collections.abc import Iterator

from trueplumb.refactor.inputs.compounds import ABSENT, Either, Fixed, OneOf, Parts
from trueplumb.refactor.inputs.guesser import Guesser
from trueplumb.refactor.inputs.values import Draw, Kind, Value
from trueplumb.refactor.inputs.world.chains import Listed, Some
from trueplumb.refactor.inputs.world.facts import Outline, World
from trueplumb.refactor.inputs.world.schemas import of_schema

# About so many options are given at once.
_USUAL_OPTIONS = 2.5


def command_line(head: str, entry: Outline, world: World, guesser: Guesser) -> Kind:
    """Return a step that is written after `head`, with the words of each group and the command."""
    function, parts = entry["function"].partition(":")[2], list[Kind]()
    for name, parameters in entry["levels"]:
        parts += [OneOf([repr(name)])] if name else []
        share = min(_USUAL_OPTIONS / (len(parameters) + 1), 0.5)
        for own in sorted(parameters, key=lambda own: bool(own["flags"]) == bool(name)):
            use = world.reads.parameter(function, own["name"])
            values = [of_schema(schema, use, guesser) for schema in own["schema"]]
            values = [Some(values[0])] if own.get("several") else values
            flags = [OneOf([*map(repr, own["flags"])])] if own["flags"] else []
            words: Kind = Listed("", [*flags, *values], "")
            words = Some(words, (1, 1, 2, 3)) if own["many"] else words
            parts.append(_Perhaps(words, 0.97 if own["needed"] else share if flags else 0.6))
    return Listed(head, parts, ")")


def variables_of(entry: Outline, world: World, guesser: Guesser) -> Iterator[Kind]:
    """Yield the steps that set the environment variables which stand in for options."""
    for own in (own for _, parameters in entry["levels"] for own in parameters):
        if own.get("variable"):
            use = world.reads.parameter(entry["function"].partition(":")[2], own["name"])
            value = of_schema(next(iter(own["schema"]), {"type": "boolean"}), use, guesser)
            step = Fixed(f"see.setenv({own['variable']!r}, str({{}}))", [value])
            yield _Perhaps(step, 0.25)


class _Perhaps(Either):
    """What is there in some `share` of the draws."""

    def __init__(self, kind: Kind, share: float) -> None:
        super().__init__([kind])
        self._share = share

    def draw(self, draw: Draw) -> Parts:
        return super().draw(draw) if draw.chance(self._share) else (Value(ABSENT, ""),)

    def nudge(self, data: Parts, draw: Draw) -> Parts:
        return (Value(ABSENT, ""),) if str(data[0]) else super().draw(draw)

    def simpler(self, _: Parts) -> Iterator[Parts]:
        yield (Value(ABSENT, ""),)
