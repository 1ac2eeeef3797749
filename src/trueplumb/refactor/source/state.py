"""What a function shares with its surroundings: globals, environment variables and the clock."""

import ast
from collections.abc import Iterator, Sequence

from trueplumb.refactor.source.survey import Change, Survey, Target
from trueplumb.refactor.source.syntax import Function
from trueplumb.refactor.source.units import Unit, nodes_in, risks_of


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
