"""What a function shares with its surroundings: globals, environment variables and the clock."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from trueplumb.refactor.source.risks import risks_of
from trueplumb.refactor.source.survey import Change, Survey, Target
from trueplumb.refactor.source.units import Function, Unit


class State(NamedTuple):
    """The other `functions` that use a global that it may alter or see altered.

    `public` are the globals that it alters itself, and that anybody may read. `clock` says whether
    either version may read the time.
    """

    functions: list[str]
    public: list[str]
    variables: list[str]
    clock: bool


def state_of(target: Target, survey: Survey, change: Change | None) -> State:
    """Return what a target shares, as far as the user's candidate has it too."""

    def is_kept(name: str) -> bool:
        return name[0] != "_" and (not change or bool(change.units.binding(target.file, name)))

    def alters(*targets: Target) -> set[str]:
        used = {unit for own in targets for unit in survey.units.used_by(own.file, own.name)}
        return {name for unit in used for name in unit.alters}

    theirs = change.units.needed(target.file, target.name) if change else []
    neighbours = [own for own in survey.every if own.file == target.file]
    altered = alters(*(own for own in neighbours if is_kept(own.name)))
    shared = [
        unit
        for unit in target.units
        if unit.file == target.file
        and isinstance(unit.node, ast.Assign | ast.AnnAssign)
        and unit.binds & altered
    ]
    functions = [
        own.name
        for own in neighbours
        if own is not target
        and isinstance(own.node, Function)
        and any(unit in own.units for unit in shared)
    ]
    return State(
        [name for name in functions if is_kept(name)],
        sorted({name for unit in shared for name in unit.binds if is_kept(name)} & alters(target)),
        _variables_in([*target.units, *theirs]),
        "clock" in risks_of(unit.node for unit in (*target.units, *theirs)),
    )


def _variables_in(units: Sequence[Unit]) -> list[str]:
    """Return the environment variables that some code reads, by name or through a constant."""
    constants = {
        name: own.node.value
        for own in units
        if isinstance(own.node, ast.Assign | ast.AnnAssign)
        for name in own.binds
    }
    found = set()
    for node in (node for unit in units for node in ast.walk(unit.node)):
        match node:
            case (
                ast.Call(reader, [key, *_])
                | ast.Subscript(reader, key)
                | ast.Compare(key, [ast.In() | ast.NotIn()], [reader])
            ) if ast.unparse(reader).endswith(("getenv", "environ", "environ.get")):
                match constants.get(key.id) if isinstance(key, ast.Name) else key:
                    case ast.Constant(str(name)):
                        found.add(name)
    return sorted(name for name in found if name.isidentifier())
