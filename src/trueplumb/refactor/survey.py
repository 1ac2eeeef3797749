"""What there is to examine in a program, and what a candidate changes."""

import ast
import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.program import Program
from trueplumb.refactor.risks import risks_of
from trueplumb.refactor.units import Definition, Function, Unit, Units, definitions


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
                helper = not self._wanted and self._is_used(target, _users(self.every))
                (change.notes if helper else change.gaps).append(
                    f"The rewrite has no {target.label}, so any caller elsewhere would break."
                )
            elif _texts(theirs) != _texts(target.units):
                change.targets.append(target)
                change.notes.extend(_renamed(target, after))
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
            file = candidate.name(unit.file) if unit in come else unit.file
            names = listed(sorted(name for name in unit.binds if not name.startswith("_")))
            if unit.is_script or (not unit.binds and (unit not in covered or _acts(unit))):
                change.gaps.append(
                    f"{file}: code outside any function changed, at line "
                    f"{unit.node.lineno}, and what it does was not compared."
                )
            elif names and _is_exported(unit, self.units) and not _binds_all(change.units, unit):
                change.gaps.append(f"{candidate.name(file)} no longer exports {names}.")
            elif not names or unit.is_import:
                continue
            elif unit in gone and not any(definitions(unit.node)):
                own = change.notes if unit in covered and not _acts(unit) else change.gaps
                own.append(f"{unit.file}: {names} changed, and its own value was not compared.")
            elif (
                unit in come
                and unit not in covered
                and not any(self.units.binding(unit.file, n) for n in unit.binds)
            ):
                change.notes.append(f"{file}: there is nothing to compare the new {names} with.")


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


def _binds_all(units: Units, unit: Unit) -> bool:
    return all(units.binding(unit.file, name) for name in unit.binds)


def _is_exported(unit: Unit, units: Units) -> bool:
    """Say whether an import is there for other modules' sake."""
    listing = "".join(own.text for own in units.binding(unit.file, "__all__"))
    match unit.node:
        case ast.ImportFrom(module, _, level) if unit.file.endswith("__init__.py"):
            if level or (module or "").partition(".")[0] in unit.file.split("/"):
                return True
    return unit.is_import and any(repr(name) in listing for name in unit.binds)


def _acts(unit: Unit) -> bool:
    """Say whether a statement may do more at import than prepare what the functions use."""
    match unit.node:
        case ast.Expr(ast.Call(ast.Name())):
            return True
    return "I/O" in risks_of([unit.node])


def _texts(units: Sequence[Unit]) -> list[tuple[str, str]]:
    return sorted((unit.file, unit.text) for unit in units)


def _renamed(target: Target, after: Units) -> Iterator[str]:
    def parameters(node: Definition) -> dict[str, list[str]]:
        own = [node] if isinstance(node, Function) else methods_of(node)
        return {
            f.name: [arg.arg for arg in f.args.args]
            for f in own
            if f is node or f.name[0] != "_" or f.name == "__init__"
        }

    nodes = [
        d
        for u in after.binding(target.file, target.name)
        for d in definitions(u.node)
        if d.name == target.name
    ]
    theirs = parameters(nodes[-1]) if nodes else {}
    for name, own in parameters(target.node).items():
        if lost := [arg for arg in own if arg not in theirs.get(name, own)]:
            yield (
                f"{name} no longer has the parameter {listed(lost)}. Probes pass it by position, "
                "but a caller that names it would break."
            )
