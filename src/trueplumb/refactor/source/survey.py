"""What there is to examine in a program, and what a candidate changes."""

import ast
import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import risks_of
from trueplumb.refactor.source.units import (
    Definition,
    Function,
    Unit,
    Units,
    definitions,
    names_in,
    own_decorators,
)

_COLLECTIONS = ("dict", "list", "set", "defaultdict", "OrderedDict", "Counter", "deque")
# These values serve their own module, whatever their names.
_HOUSEKEEPING = ("getLogger", "TypeVar", "ParamSpec")
# How an author tells a linter that an unused import is meant.
_MEANT = re.compile(r"#.*(noqa(?!:)|F401|unused-?import|W0611|side.effect)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Target:
    """A function or a class of the original, with the `units` that it depends on."""

    label: str
    file: str
    module: str
    node: Definition
    units: Sequence[Unit]

    @property
    def name(self) -> str:
        """Its name in its module."""
        return self.node.name


@dataclass(frozen=True)
class Change:
    """The targets that a candidate may alter. `gaps` are the changes that no probe can examine."""

    targets: list[Target]
    gaps: list[str]
    notes: list[str]
    units: Units


class Survey:
    """The functions and classes of some files.

    A private one is examined through its callers, since only they must behave as before.
    """

    def __init__(
        self, original: Program, files: Sequence[str], wanted: Sequence[str], data: Sequence[str]
    ) -> None:
        self._data = data
        self._original, self._files, self._wanted = original, files, wanted
        self.units = Units(original, files)
        nodes = {
            (u.file, d.name): d
            for u in self.units.every
            for d in definitions(u.node)
            if not u.is_script
        }
        several = len({file for file, _ in nodes}) > 1
        self.every = [
            Target(
                f"{module}.{name}" if several else name,
                file,
                module,
                node,
                self.units.needed(file, name),
            )
            for (file, name), node in nodes.items()
            for module in [original.module(file)]
        ]
        self.targets = list(dict.fromkeys(t for name in wanted for t in self._named(name)))
        if not wanted:
            public = [target for target in self.every if not target.name.startswith("_")]
            users = _users(public or self.every)
            self.targets = [
                t for t in self.every if not t.name.startswith("_") or not self._is_used(t, users)
            ]

    def change(self, candidate: Program) -> Change:
        """Compare a candidate with the original, by its text alone."""
        after = Units(candidate, self._files)
        change = Change([], [], [], after)
        covered: set[Unit] = set()
        for target in self.targets:
            theirs = after.needed(target.file, target.name)
            covered |= {*target.units, *theirs}
            if not after.binding(target.file, target.name):
                is_helper = (
                    not self._wanted
                    and not self.units.is_public(target.file, target.name)
                    and self._is_used(target, _users(self.every))
                )
                if not is_helper:
                    change.gaps.append(
                        f"The rewrite has no {target.label}, so any caller elsewhere would break."
                    )
            elif _texts(theirs) != _texts(target.units) or _is_reordered(target.units, theirs):
                change.targets.append(target)
        if not self._wanted:
            self._uncovered(change, covered, candidate)
        if data := self._changed_data(candidate, covered):
            change.gaps.append(f"What changed in {listed(data, most=3)} was not examined.")
        change.gaps[:], change.notes[:] = dict.fromkeys(change.gaps), dict.fromkeys(change.notes)
        return change

    def _changed_data(self, candidate: Program, covered: set[Unit]) -> list[str]:
        """Return the changed files that are not surveyed. Named functions must mention theirs."""
        found = [
            file
            for file in self._original.differing(candidate)
            if not self._original.is_code(file) and not file.endswith(("py.typed", ".pyi"))
        ]
        return [
            file
            for file in dict.fromkeys([*found, *self._data])
            if not self._wanted or any(PurePosixPath(file).name in unit.text for unit in covered)
        ]

    def _named(self, wanted: str) -> list[Target]:
        names = {
            target: [
                f"{start}{target.name}{end}" for start in ("", f"{target.module}.") for end in ends
            ]
            for target in self.every
            for ends in [["", *(f".{method.name}" for method in methods_of(target.node))]]
        }
        found = [target for target, own in names.items() if wanted in own]
        found = found or [t for t, own in names.items() if f"{t.name}.{wanted}" in own]
        if not found:
            labels = [target.label for target in self.every]
            raise UsageError(
                f"There is no function or class {quoted(wanted)} in "
                f"{listed(self._files) or 'what changed'}. "
                "Name one of: "
                f"{listed(difflib.get_close_matches(wanted, labels) or labels, most=12) or 'none'}."
            )
        return found

    def _is_used(self, target: Target, users: Mapping[Unit, Sequence[Target]]) -> bool:
        own = self.units.binding(target.file, target.name)
        return any(
            user.node is not target.node and user.units[0] not in target.units
            for user in users.get(own[0], ())
        )

    def _uncovered(self, change: Change, covered: set[Unit], candidate: Program) -> None:
        before, after = set(_texts(self.units.every)), set(_texts(change.units.every))
        gone = [unit for unit in self.units.every if (unit.file, unit.text) not in after]
        come = [unit for unit in change.units.every if (unit.file, unit.text) not in before]
        for unit in (*gone, *come):
            units = change.units if unit in come else self.units
            file = candidate.name(unit.file) if unit in come else unit.file
            names = listed(sorted(name for name in unit.binds if not name.startswith("_")))
            is_new = unit in come and not any(self.units.binding(unit.file, n) for n in unit.binds)
            if lost := listed(self._lost(unit, change.units) if unit in gone else []):
                change.gaps.append(f"{candidate.name(file)} no longer exports {lost}.")
            elif unit.is_script or _acts(unit, units, is_covered=unit in covered):
                change.gaps.append(
                    f"{file}: code outside any function changed, at line "
                    f"{unit.node.lineno}, and what it does was not compared."
                )
            elif unit in gone and self._registers(unit, change.units):
                change.gaps.append(
                    f"{candidate.name(file)} no longer imports {listed(sorted(unit.binds))}, "
                    "which does more at import than define names."
                )
            elif unit in gone and self._is_meant(unit) and not self._has_moved(unit, change.units):
                change.gaps.append(
                    f"{candidate.name(file)} no longer has `{ast.unparse(unit.node)}`, which it "
                    "did not use itself, and so had for other code or for its effect."
                )
            elif unit.is_import or unit in covered:
                continue
            elif unit in come and any(map(own_decorators, definitions(unit.node))):
                change.gaps.append(
                    f"{file}: what the decorator of {listed(sorted(unit.binds))} does with it was "
                    "not examined."
                )
            elif names and is_new:
                change.notes.append(f"{file}: there is nothing to compare the new {names} with.")

    def _registers(self, unit: Unit, after: Units) -> bool:
        """Say whether a dropped import was there only to run one of the program's modules."""
        if not isinstance(unit.node, ast.Import | ast.ImportFrom):
            return False
        name = unit.node.names[0].name.rpartition(".")[2]
        if self._is_read(unit, name):
            return False
        if any(own.is_import and own.file == unit.file and name in own.text for own in after.every):
            return False
        files = [file for file in self._original.files if f"/{file}".endswith(f"/{name}.py")]
        return any(
            not own.is_script and (not own.binds or any(map(own_decorators, definitions(own.node))))
            for own in Units(self._original, files).every
        )

    def _is_meant(self, unit: Unit) -> bool:
        """Say whether an import that its module does not use is plainly no leftover.

        It is if it gives a member a public name or a module a private one, or a comment says so.
        """
        if not isinstance(node := unit.node, ast.Import | ast.ImportFrom):
            return False
        (alias,), name = node.names, min(unit.binds, default="*")
        is_member = isinstance(node, ast.ImportFrom)
        is_offered = is_member and self.units.is_public(unit.file, name)
        if alias.asname == alias.name:
            return self.units.is_public(unit.file, name)
        if name == "*" or self._is_read(unit, name):
            return False
        if alias.asname and (is_offered or (not is_member and name[0] == "_")):
            return True
        lines = self._original.source(unit.file).split("\n")
        return any(_MEANT.search(lines[own.lineno - 1]) for own in (node, alias))

    def _has_moved(self, unit: Unit, after: Units) -> bool:
        """Say whether a member that came from one of the program's modules is still on offer."""
        match unit.node:
            case ast.ImportFrom(module, [alias], level) if (
                level or (module or "").partition(".")[0] in self._original.tops()
            ):
                kept = after.binding(unit.file, alias.asname or alias.name)
                return any(repr(alias.name) in own.text for own in kept)
        return False

    def _is_read(self, unit: Unit, name: str) -> bool:
        others = (own for own in self.units.every if own is not unit)
        return any(own.file == unit.file and name in own.uses for own in others)

    def _lost(self, unit: Unit, after: Units) -> list[str]:
        """Return the public values and the exports that went with one of the original's units."""
        file, listing = unit.file, self.units.listed_in_all(unit.file)
        if "__all__" in unit.binds:
            return sorted(listing - after.listed_in_all(file))
        if any(definitions(unit.node)) or unit.is_script or _callee(unit) in _HOUSEKEEPING:
            return []
        names = sorted(name for name in unit.binds if not after.binding(file, name))
        if not unit.is_import:
            return [
                name for name in names if self.units.is_public(file, name) or name == "__version__"
            ]
        return [name for name in names if name in listing or (_gathers(unit) and name[0] != "_")]


def methods_of(node: Definition) -> list[Function]:
    """Return a class's own methods. A function has none."""
    return (
        [own for own in node.body if isinstance(own, Function)]
        if isinstance(node, ast.ClassDef)
        else []
    )


def _users(targets: Sequence[Target]) -> dict[Unit, list[Target]]:
    found: dict[Unit, list[Target]] = {}
    for target in targets:
        for unit in target.units:
            found.setdefault(unit, []).append(target)
    return found


def _gathers(unit: Unit) -> bool:
    """Say whether an import is a package's, and there for other modules' sake."""
    match unit.node:
        case ast.ImportFrom(module, _, level) if unit.file.endswith("__init__.py"):
            return bool(level) or (module or "").partition(".")[0] in unit.file.split("/")
    return False


def _callee(unit: Unit) -> str:
    """Return the last name of what an assignment calls."""
    match unit.node:
        case ast.Assign(value=ast.Call(callee)) | ast.AnnAssign(value=ast.Call(callee)):
            return ast.unparse(callee).rpartition(".")[2]
    return ""


def _acts(unit: Unit, units: Units, *, is_covered: bool) -> bool:
    """Say whether a statement may do more at import than prepare what the functions use."""
    if unit.is_import or any(definitions(unit.node)):
        return not unit.binds and not is_covered
    if not unit.binds and not is_covered:
        return True
    for node in ast.walk(unit.node):
        match node:
            case ast.Expr(ast.Call(ast.Name())) if node is unit.node:
                return True
            case ast.Expr(ast.Call(ast.Attribute(owner))) | (
                ast.Attribute(owner, ctx=ast.Store()) | ast.Subscript(owner, ctx=ast.Store())
            ):
                names = names_in(owner)
                if not all(_is_data(own) for n in names for own in units.binding(unit.file, n)[:1]):
                    return True
    return _callee(unit) not in _HOUSEKEEPING and "I/O" in risks_of([unit.node])


def _is_data(unit: Unit) -> bool:
    """Say whether a statement makes a plain collection, whose contents can be compared."""
    return isinstance(unit.node, ast.Assign | ast.AnnAssign) and _callee(unit) in (
        "",
        *_COLLECTIONS,
    )


def _is_reordered(ours: Sequence[Unit], theirs: Sequence[Unit]) -> bool:
    """Say whether the same statements run in another order at import, where that may matter."""
    old, new = (
        sorted(
            (unit for unit in own if not unit.is_import and not any(definitions(unit.node))),
            key=lambda unit: (unit.file, unit.node.lineno),
        )
        for own in (ours, theirs)
    )
    names = [name for unit in old for name in unit.binds]
    is_plain = all(unit.binds for unit in old) and len(names) == len(set(names))
    return not is_plain and [unit.text for unit in old] != [unit.text for unit in new]


def _texts(units: Sequence[Unit]) -> list[tuple[str, str]]:
    return sorted((unit.file, unit.text) for unit in units)
