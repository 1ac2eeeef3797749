"""The scripts that exercise a target: calls, the life of an instance, and the steps between."""

import ast
from calendar import monthrange
from collections.abc import Iterator, Sequence
from contextlib import suppress

from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Script, Slots
from trueplumb.refactor.inputs.guesser import Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.scalars import Int
from trueplumb.refactor.inputs.texts import Text, numeral
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.source.survey import Change, Survey, Target
from trueplumb.refactor.source.syntax import Function
from trueplumb.refactor.source.units import Unit, nodes_in, risks_of

_NOON, _FIRST, _LAST = "12:00:00", "00:00:00", "23:59:59"
# In ISO's calendar, these days lie in another year or in a 53rd week, or are next to one that does.
_YEARS_ENDS = ("2024-12-29", "2024-12-30", "2025-12-29", "2026-12-31", "2027-01-01", "2027-01-03")
_LEAP_YEARS_NEIGHBOURS = ("2024-02-28", "2025-02-28", "2025-03-01", "2027-03-01", "2028-02-29")
_SUMMER_TIME = (
    *("2024-03-09 12:00:00", "2024-03-10 01:59:59", "2024-03-10 03:00:00", "2024-03-10 23:30:00"),
    *("2024-11-02 12:00:00", "2024-11-03 01:30:00-04:00", "2024-11-03 01:30:00-05:00"),
    "2024-11-03 23:30:00",
)

MOMENTS = (
    *(f"{day} {_NOON}" for day in (*_YEARS_ENDS, *_LEAP_YEARS_NEIGHBOURS)),
    *(
        f"2024-{month:02}-{monthrange(2024, month)[1]} {time}"
        for month in range(1, 13)
        for time in (_NOON, _LAST)
    ),
    *(f"{2024 + month // 12}-{month % 12 + 1:02}-01 {_FIRST}" for month in range(1, 13)),
    *(f"2024-12-31 {_LAST}+00:00", f"2025-01-01 {_FIRST}+00:00"),
    *_SUMMER_TIME,
    # Each day of a month and of a week, and each hour.
    *(f"2025-07-{day:02} {day % 24:02}:{2 * day - 1:02}:07" for day in range(1, 31)),
)
# The steps of a probe that let time pass until each.
WAITS = tuple(f"see.until({moment!r})" for moment in MOMENTS)
_BINARY = {"eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "and", "or", "xor", "iadd", "isub"}
_PROTOCOLS = _BINARY | {"len", "iter", "next", "reversed", "contains", "call", "enter", "format"}
_PROTOCOLS |= {"getitem", "setitem", "delitem", "bool", "str", "repr", "int", "float", "round"}
_PROTOCOLS |= {"neg", "abs", "invert", "mul", "rmul", "truediv", "floordiv", "mod"}
_AGAIN, _CLEAR, _UNTIL = OneOf(["see.again()"]), OneOf(["see.clear()"]), OneOf(WAITS)


class State:
    """What a target shares, as far as the user's candidate has it too.

    `functions` use a global that it may alter or see altered. `public` are the globals that it
    alters itself, and that anybody may read. `clock` says whether either version may read the time.
    """

    def __init__(self, target: Target, survey: Survey, change: Change | None) -> None:
        def is_kept(name: str) -> bool:
            return name[0] != "_" and (not change or bool(change.units.binding(target.file, name)))

        def alters(own: Target) -> set[str]:
            return {name for u in survey.units.used_by(own.file, own.name) for name in u.alters}

        kept = [own for own in survey.every if own.file == target.file and is_kept(own.name)]
        altered = {name for own in kept for name in alters(own)}
        own_values = (unit for unit in _assignments(target.units) if unit.file == target.file)
        shared = {unit for unit in own_values if unit.binds & altered}
        sharing = (own for own in kept if own is not target and not shared.isdisjoint(own.units))
        self.functions = [own.name for own in sharing if isinstance(own.node, Function)]
        names = {name for unit in shared for name in unit.binds if is_kept(name)}
        self.public = sorted(names & alters(target))
        both = [*target.units, *(change.targets[target] if change else ())]
        self.variables, self.clock = sorted({*_variables_in(both)}), "clock" in risks_of(both)


def _assignments(units: Sequence[Unit]) -> dict[Unit, ast.expr | None]:
    return {u: u.node.value for u in units if isinstance(u.node, ast.Assign | ast.AnnAssign)}


def _variables_in(units: Sequence[Unit]) -> Iterator[str]:
    """Yield the environment variables that some code reads, by name or through a constant."""
    constants = {name: value for u, value in _assignments(units).items() for name in u.binds}
    for node in nodes_in(units):
        match node:
            case (
                ast.Call(reader, [key, *_])
                | ast.Subscript(reader, key)
                | ast.Compare(key, [ast.In() | ast.NotIn()], [reader])
            ) if ast.unparse(reader).endswith(("getenv", "environ", "environ.get")):
                match constants.get(key.id) if isinstance(key, ast.Name) else key:
                    case ast.Constant(str(name)) if name.isidentifier():
                        yield name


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
