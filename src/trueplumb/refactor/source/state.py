"""What a function shares with its surroundings: globals, environment variables and the clock."""

import ast
from collections.abc import Iterator, Sequence

from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.survey import Survey, Target
from trueplumb.refactor.source.units import Unit, nodes_in, risks_of


class State:
    """What a target shares, as far as the user's candidate has it too.

    `functions` use a global that it may alter or see altered. `public` are the globals that it
    alters itself, and that anybody may read. `clock` says whether either version may read the time.
    """

    def __init__(self, target: Target, survey: Survey, change: Change | None) -> None:
        def is_kept(name: str) -> bool:
            return name[0] != "_" and (not change or bool(change.units.binding(target.file, name)))

        neighbours = [unit for unit in survey.units.every if unit.file == target.file]
        altered = {n for u in neighbours if u.definitions or u.owner for n in u.alters & u.uses}
        own_values = (unit for unit in _assignments(target.units) if unit.file == target.file)
        shared = {unit for unit in own_values if unit.binds & altered}
        kept = (t for t in survey.every if shared and t.file == target.file and is_kept(t.name))
        functions = (t for t in kept if t is not target and not (t.method or t.is_class))
        self.functions = [own.name for own in functions if not shared.isdisjoint(own.units)]
        names = {name for unit in shared for name in unit.binds if is_kept(name)}
        self.public = sorted(names & {n for u in survey.units.used(target.own) for n in u.alters})
        both = [*target.units, *(change.targets.get(target, ()) if change else ())]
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
