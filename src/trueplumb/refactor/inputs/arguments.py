"""The arguments of a call: one for each parameter, and the keys that `**kwargs` stands for."""

import keyword
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.analysis.ranks import ranked
from trueplumb.refactor.inputs.compounds import (
    ABSENT,
    Either,
    Fixed,
    Many,
    OneOf,
    Parts,
    Slot,
    Slots,
)
from trueplumb.refactor.inputs.libraries import fakes
from trueplumb.refactor.inputs.shapes import Shape, UnbuildableError
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_LEFT_OUT = OneOf([""], "left out")


def call(
    guesser: "Guesser", head: str, function: str, parameters: Sequence[Shape], name: str
) -> Slots:
    """Return the kind of a call. An abstract class is called through a subclass."""
    pairs = [(own, _use(guesser, function, at, own)) for at, own in enumerate(parameters)]
    # A frame says which other parameters name its columns, so it is made first.
    frames = {use: own["shape"] for own, use in pairs if _is_frame(own["shape"], use)}
    guesser.frames = [*frames] or guesser.frames
    for use, shape in frames.items():
        guesser.kind(shape, use)
    owner, slots = function.removesuffix(".__init__"), list[Slot]()
    if head == f"see.new(m.{owner}, " and (abstract := guesser.members[owner].get("abstract")):
        head, slots = "see.new(", [Slot("", "", fakes.subclass(guesser, owner, abstract))]
    is_public = not any(own.startswith("_") for own in owner.split("."))
    for own, use in pairs:
        if own["form"] == "keywords":
            taken = {other["name"] for other in parameters if other is not own}
            slots += _keywords(guesser, own["shape"], use, taken)
        else:
            slots.append(_slot(guesser, own, use)._replace(named=is_public and own["named"]))
    return Slots(head, slots, ")", name)


def _use(guesser: "Guesser", function: str, at: int, parameter: Shape) -> Use:
    """A constructor that has no text of its own is known by the attributes that it sets."""
    form, name, owner = parameter["form"], parameter["name"], function.removesuffix(".__init__")
    use = guesser.uses.of(function, at if form == "plain" else "**" if form == "keywords" else name)
    if not use.names and owner != function and form != "keywords":
        use = guesser.uses.attribute(owner, parameter.get("field", name))
    if like := parameter.get("like"):
        use.vote(like, 2 if like == "number" else 4)
    return use.called(name)


def _slot(guesser: "Guesser", parameter: Shape, use: Use) -> Slot:
    name, form, is_optional = parameter["name"], parameter["form"], parameter["optional"]
    if is_optional and (guesser.is_spent or parameter.get("like") == "fixed"):
        return Slot(name, "" if form == "plain" else f"{name}=", _LEFT_OUT, optional=True)
    try:
        use = use.part("item") if form == "many" else use
        kind = guesser.offered.get(name) or guesser.kind(parameter["shape"], use)
    except UnbuildableError:
        if not is_optional and form != "many":
            raise
        kind = _LEFT_OUT
    kind = _LEFT_OUT if is_optional and name.startswith("_") else kind
    if form == "keyword" and not _is_word(name):
        return Slot(name, "**", _Keyed(name, kind), is_optional)
    label = f"{name}=" if form == "keyword" else ""
    return Slot(name, label, Many(kind, "bare") if form == "many" else kind, is_optional)


def _keywords(guesser: "Guesser", shape: Shape, use: Use, taken: set[str]) -> Iterator[Slot]:
    """Yield the keys that `**kwargs` is read for or handed on to, and others if it takes any."""
    read = [*use.named("field"), *sorted(own for own in use.optional if isinstance(own, str))]
    stated = shape.get("fields") or dict.fromkeys(map(str, read), shape)
    for key in (
        key for key in stated if _is_word(key) and key not in taken and not guesser.is_spent
    ):
        with suppress(UnbuildableError):
            kind = guesser.kind(
                stated[key], use.part(("field", key)).called(key).flag(f"keyword {key}")
            )
            yield Slot(key, f"{key}=", kind, optional=True)
    # What it is handed on to may refuse a key that it does not know, so that is seldom tried.
    is_handed, is_read = "handed on" in use.flags, use.parts.keys() & {"key", "value", "item"}
    if (is_handed or is_read or (use.scopes and not stated)) and "fields" not in shape:
        met = [own for own in use.part("key").constants if isinstance(own, str) and _is_word(own)]
        for key in dict.fromkeys(["extra"] if is_handed or stated else [*met[:6], "b", "a"]):
            if key not in taken and key not in stated:
                kind = guesser.kind(shape, use.part("value"))
                rare = Either([kind, *[ABSENT] * 3 * (key == "extra")])
                rare.name = kind.name
                yield Slot(key, f"{key}=", rare, optional=True)


def _is_frame(shape: Shape, use: Use) -> bool:
    return bool((ranked(use)[0] if shape["is"] == "unknown" else shape["is"]) == "DataFrame")


class _Keyed(Fixed):
    """An argument whose name is no identifier. One that is left out is written as nothing."""

    def __init__(self, key: str, kind: Kind) -> None:
        super().__init__("", [kind], kind.name)
        self._key = key

    def write(self, data: Parts) -> str:
        return f"{{{self._key!r}: {text}}}" if (text := str(data[0])) else ""


def _is_word(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)
