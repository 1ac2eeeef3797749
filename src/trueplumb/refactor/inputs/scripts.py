"""The scripts that exercise a target: calls of a function, or the life of an instance."""

from collections.abc import Iterator
from contextlib import suppress

from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Script, Slots
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.moments import WAITS
from trueplumb.refactor.inputs.scalars import Int
from trueplumb.refactor.inputs.texts import Text, numeral
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.source.state import State

_BINARY = {"eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "and", "or", "xor", "iadd", "isub"}
_PROTOCOLS = _BINARY | {"len", "iter", "next", "reversed", "contains", "call", "enter", "format"}
_PROTOCOLS |= {"getitem", "setitem", "delitem", "bool", "str", "repr", "int", "float", "round"}
_PROTOCOLS |= {"neg", "abs", "invert", "mul", "rmul", "truediv", "floordiv", "mod"}
_AGAIN, _CLEAR, _UNTIL = OneOf(["see.again()"]), OneOf(["see.clear()"]), OneOf(WAITS)


class Scripts:
    """The `kinds` of script for a target, and each of its `signatures` as it was understood."""

    def __init__(self, name: str, guesser: Guesser, state: State) -> None:
        self._name, self.guesser = name, guesser
        about, others = guesser.members[name], [*self._around(state)]
        how, callee = ("see.new", f"{name}.__init__") if "members" in about else ("see", name)
        first = guesser.call(f"{how}(m.{name}, ", callee, about["parameters"])
        self.signatures = [f"{name}({first.listing})"]
        if "members" in about:
            self.kinds = self._of_class(about, first, others)
            return
        self.kinds = [_repeated(first)]
        if others:
            self.kinds.append(Script(first, [first, _AGAIN, *others], (1, 2, 2, 3, 4, 6)))
        if state.clock:
            self.kinds.append(Script(_UNTIL, [first], (1,)))

    def _of_class(self, about: Shape, new: Kind, others: list[Kind]) -> list[Kind]:
        static, steps = list[Kind](), list[Kind]()
        for member, method in about["members"].items():
            special = member[2:-2] if member.startswith("__") and member.endswith("__") else None
            if member.startswith("_") and special not in _PROTOCOLS:
                continue
            # A method that cannot be called leaves its lines unreached, and that is reported.
            with suppress(UnbuildableError):
                call = self._member(member, method, about["shape"] if special in _BINARY else None)
                self.signatures.append(f"{member}({call.listing})")
                if method.get("static"):
                    static.append(_repeated(call))
                else:
                    steps += [call] * (4 if call.listing else 2)
        if fields := [f"see.attribute({field!r})" for field in about["fields"]]:
            steps += [OneOf(fields)] * min(len(fields) + 1, 4)
        steps = [*steps * 2, *others, new, _CLEAR] if steps else [new]
        return [*[Script(new, steps, (1, 2, 3, 4, 6, 8, 12))] * max(len(static), 1), *static]

    def _member(self, member: str, about: Shape, operand: Shape | None) -> Slots:
        parameters = [*about.get("setter", about.get("parameters", ()))]
        if operand and parameters and parameters[0]["shape"]["is"] == "unknown":
            parameters[0] = parameters[0] | {"shape": operand}
        name, how = f"{self._name}.{member}", "attribute" if "setter" in about else "method"
        head = f"see(m.{name}, " if about.get("static") else f"see.{how}({member!r}, "
        return self.guesser.call(head, name, parameters)

    def _around(self, state: State) -> Iterator[Kind]:
        """Yield the steps that set or show what a target shares with the rest of its program."""
        members = self.guesser.members
        for name in (name for name in state.functions if name in members):
            with suppress(UnbuildableError):
                yield self.guesser.call(f"see(m.{name}, ", name, members[name]["parameters"])
        yield from (OneOf([f"see(getattr, m, {name!r})"]) for name in state.public)
        value = Either([Text(styles=[numeral]), Text(["1", "0", "true", "false"])])
        yield from (Fixed(f"see.setenv({name!r}, {{}})", [value]) for name in state.variables)
        if state.clock:
            yield _UNTIL
            yield from (Fixed(f"see.wait({u}={{}})", [Int()]) for u in ("seconds", "hours", "days"))


def _repeated(call: Kind) -> Kind:
    return Script(call, [call, call, _AGAIN, _AGAIN], (0, 0, 0, 0, 0, 0, 1, 1, 2))
