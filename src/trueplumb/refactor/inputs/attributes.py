"""The attributes that a constructor leaves at a default, and that an instance's users then set."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from trueplumb.refactor.inputs.shapes import UNKNOWN, Shape, UnbuildableError
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.source.program import Program, is_examined

if TYPE_CHECKING:
    from trueplumb.refactor.inputs.guesser import Guesser

_SET_BY_OTHERS = re.compile(rb"\.(?<!self\.)(\w+) = ")


def settable(
    guesser: "Guesser", owner: str, about: Shape, read: Mapping[str, Use]
) -> Iterator[tuple[str, Kind]]:
    """Yield those that are `read`, directly or by a member that is, with the kind of each.

    Only what the program itself sets from outside counts, or an instance might be one that no
    caller could have.
    """
    uses = guesser.uses
    if (making := uses.scope(f"{owner}.__init__")) is None:
        return
    members = filter(None, (uses.scope(f"{owner}.{name}") for name in read))
    wanted = {*read}.union(*(member.words for member in members))
    for node in making.node.body:
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value) | ast.AnnAssign(
                ast.Attribute(ast.Name("self"), name), value=value
            ) if name in wanted and name[0] != "_":
                is_default = isinstance(value, ast.Constant | ast.List | ast.Dict)
                if is_default and name in _set_by_others(making.module.program):
                    shape = about.get("attributes", {}).get(name, UNKNOWN)
                    use = uses.attribute(owner, name).same(read.get(name, Use()))
                    with suppress(UnbuildableError):
                        yield name, guesser.kind(shape, use)


def _set_by_others(program: Program) -> set[str]:
    if "set by others" not in program.memo:
        texts = (text for file, text in program.files.items() if is_examined(file))
        names = (name for text in texts for name in _SET_BY_OTHERS.findall(text))
        program.memo["set by others"] = {name.decode() for name in names}
    return set(program.memo["set by others"])
