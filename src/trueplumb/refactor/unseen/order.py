"""Statements that are the same in both versions, and run in another order at import."""

import ast
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from trueplumb.refactor.records import Doubt
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.syntax import decorators, own_decorators
from trueplumb.refactor.source.units import Unit, Units

# A command is chosen by its name, whenever it was added.
_BY_NAME = ("command", "group", "option", "argument", "pass_context", "pass_obj")


def reordered(change: Change, acts: Callable[[Unit], bool]) -> Iterator[Doubt]:
    """Name two such statements in each file, if their order may matter.

    It may for two that bind one name, for two that one decorator registers, as routes are, and for
    one that `acts` beside another or an import.
    """
    ours = change.survey.units
    for file in change.survey.files:
        old, new = ([u for u in own.every if u.file == file] for own in (ours, change.units))
        before, after = _turns(old), _turns(new)
        kept = {unit: after[key] for key, unit in before.items() if key in after}
        places = {unit: at for at, unit in enumerate(new)}
        if (order := [places[own] for own in kept.values()]) == sorted(order):
            continue
        acting = {unit for unit in kept if not unit.is_script and acts(unit)}
        for first, second in combinations(kept, 2):
            if places[kept[first]] > places[kept[second]] and _bear(first, second, acting, ours):
                text = (
                    f"{file}: the statements of lines {first.node.lineno} and {second.node.lineno} "
                    "run in the other order, and what that does was not compared."
                )
                yield Doubt(cause="outside", text=text)
                break


def _turns(units: Sequence[Unit]) -> dict[tuple[object, ...], Unit]:
    """Name each unit as the other version would. A decorated function may have been edited too."""
    turns = dict[tuple[object, ...], Unit]()
    for unit in units:
        key: tuple[object, ...] = unit.owner, unit.name if _registries(unit) else unit.text
        while key in turns:
            key = (*key, "again")
        turns[key] = unit
    return turns


def _bear(first: Unit, second: Unit, acting: set[Unit], units: Units) -> bool:
    if first.owner != second.owner:
        return False
    if first.is_import and second.is_import:
        is_one = first.binds == second.binds and isinstance(first.node, ast.ImportFrom)
        return is_one and units.origin(first) != units.origin(second)
    if (first.binds | first.members) & (second.binds | second.members):
        return True
    imports = (own for own in (first, second) if own.is_import)
    loud = [
        own for own in imports if units.origin(own).split(".")[0] not in sys.stdlib_module_names
    ]
    is_felt = acting.issuperset({first, second} - {*loud})
    return is_felt or not _registries(first).isdisjoint(_registries(second))


def _registries(unit: Unit) -> set[str]:
    """Return the first name of each decorator that may add a definition to something."""
    own = own_decorators(unit.node)
    names = (ast.unparse(name).split(".") for whole, name in decorators(unit.node) if whole in own)
    return {name[0] for name in names if name[-1] not in _BY_NAME}
