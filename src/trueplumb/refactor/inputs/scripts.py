"""The scripts that exercise a target: calls of a function, or the life of an instance."""

import contextlib
from collections.abc import Iterator, Mapping

from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Script, Slots
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.moments import WAITS
from trueplumb.refactor.inputs.numbers import Int
from trueplumb.refactor.inputs.texts import Text, numeral
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.search.state import State

_BINARY = ("eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "and", "or", "xor", "iadd", "isub")
_PROTOCOLS: tuple[str, ...] = (
    *_BINARY,
    "len",
    "iter",
    "next",
    "reversed",
    "contains",
    "getitem",
    "setitem",
)
_PROTOCOLS += ("delitem", "bool", "str", "repr", "call", "int", "float", "neg", "abs", "mul")
_PROTOCOLS += ("rmul", "truediv", "floordiv", "mod", "enter", "format", "round", "invert")
_AGAIN, _CLEAR = OneOf(["see.again()"]), OneOf(["see.clear()"])
_UNTIL = OneOf(WAITS)


def scripts_of(
    name: str, members: Mapping[str, Shape], guesser: Guesser, state: State
) -> tuple[list[Kind], list[str]]:
    """Return the kinds of script, and each signature as it was understood."""
    about, others = members[name], list(_around(state, members, guesser))
    if "members" not in about:
        call = guesser.call(f"see(m.{name}, ", name, about["parameters"])
        mixed = [Script(call, [call, _AGAIN, *others], (1, 2, 2, 3, 4, 6))] * bool(others)
        mixed += [Script(_UNTIL, [call], (1,))] * state.clock
        return [_repeated(call), *mixed], [f"{name}({call.listing})"]
    new = guesser.call(f"see.new(m.{name}, ", f"{name}.__init__", about["parameters"])
    scripts, steps, listings = list[Kind](), list[Kind](), [f"{name}({new.listing})"]
    for member, own in about["members"].items():
        if member.startswith("_") and member not in [f"__{word}__" for word in _PROTOCOLS]:
            continue
        # A method that cannot be called leaves its lines unreached, and that is reported.
        with contextlib.suppress(UnbuildableError):
            call = _member(name, member, own, about["shape"], guesser)
            listings.append(f"{member}({call.listing})")
            scripts += [_repeated(call)] * bool(own.get("static"))
            steps += [call] * (0 if own.get("static") else 4 if call.listing else 2)
    if fields := [f"see.attribute({field!r})" for field in about.get("fields", ())]:
        steps += [OneOf(fields)] * min(len(fields) + 1, 4)
    life = Script(
        new, [*steps * 2, *others, new, _CLEAR] if steps else [new], (1, 2, 3, 4, 6, 8, 12)
    )
    return [*[life] * max(len(scripts), 1), *scripts], listings


def _around(state: State, members: Mapping[str, Shape], guesser: Guesser) -> Iterator[Kind]:
    """Yield the steps that set or show what a target shares with the rest of its program."""
    for name in (name for name in state.functions if name in members):
        with contextlib.suppress(UnbuildableError):
            yield guesser.call(f"see(m.{name}, ", name, members[name]["parameters"])
    yield from (OneOf([f"see(getattr, m, {name!r})"]) for name in state.public)
    value = Either([Text(styles=[numeral]), Text(["1", "0", "true", "false"])])
    yield from (Fixed(f"see.setenv({name!r}, {{}})", [value]) for name in state.variables)
    if state.clock:
        yield _UNTIL
        for unit in ("seconds", "hours", "days"):
            yield Fixed(f"see.wait({unit}={{}})", [Int()])


def _repeated(call: Kind) -> Script:
    return Script(call, [call, call, _AGAIN, _AGAIN], (0, 0, 0, 0, 0, 0, 1, 1, 2))


def _member(name: str, member: str, own: Shape, shape: Shape, guesser: Guesser) -> Slots:
    parameters = list(own.get("setter", own.get("parameters", ())))
    if member.strip("_") in _BINARY and member[0] == "_" and parameters:
        unknown = parameters[0]["shape"]["is"] == "unknown"
        parameters[0] = parameters[0] | ({"shape": shape} if unknown else {})
    how = "attribute" if "setter" in own else "method"
    head = f"see(m.{name}.{member}, " if own.get("static") else f"see.{how}({member!r}, "
    return guesser.call(head, f"{name}.{member}", parameters)
