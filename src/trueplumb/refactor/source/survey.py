"""What there is to examine in a program, and what a candidate's text changes of it."""

import ast
import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from trueplumb.errors import UsageError
from trueplumb.phrases import listed, quoted
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import (
    Definition,
    Function,
    Import,
    members_of,
    names_in,
    own_decorators,
)
from trueplumb.refactor.source.units import Unit, Units

# Assignments that call one of these, or nothing, make data whose contents can be compared.
_PLAIN = ("", "dict", "list", "set", "defaultdict", "OrderedDict", "Counter", "deque")
# These values serve their own module, whatever their names.
_HOUSEKEEPING = ("getLogger", "TypeVar", "ParamSpec")
# How an author tells a linter that an unused import is meant.
_MEANT = re.compile(r"#.*(noqa(?!:)|F401|unused-?import|W0611|side.effect)", re.IGNORECASE)


class Target:
    """A function or a class of the original, with the `units` that it depends on."""

    def __init__(self, survey: "Survey", file: str, node: Definition, qualified: bool) -> None:
        self.file, self.node, self.name = file, node, node.name
        self.module, self.units = survey.original.module(file), survey.units.needed(file, node.name)
        self.method: str | None = None
        self.qualname = node.name
        self.label = f"{self.module}.{node.name}" if qualified else node.name
        members = (own for own in members_of(node) if own is not node)
        self.methods = [own.name for own in members if isinstance(own, Function)]


class Survey:
    """The functions and classes of some files. The `targets` are the `wanted` ones, if any are.

    A private one is examined through its callers, since only they must behave as before.
    """

    def __init__(self, original: Program, files: Sequence[str], wanted: Sequence[str]) -> None:
        self.original, self.files, self.wanted = original, files, wanted
        self.units = Units(original, files)
        units = (unit for unit in self.units.every if not unit.is_script)
        nodes = {(unit.file, node.name): node for unit in units for node in unit.definitions}
        qualified = len({file for file, _ in nodes}) > 1
        self.every = [Target(self, file, node, qualified) for (file, _), node in nodes.items()]
        self.targets = list(dict.fromkeys(t for name in wanted for t in self._named(name)))
        if not wanted:
            public = [target for target in self.every if not target.name.startswith("_")]
            helpers = self.helpers_of(public or self.every) - {*public}
            self.targets = [target for target in self.every if target not in helpers]

    def helpers_of(self, callers: Sequence[Target]) -> set[Target]:
        """Return the targets that one of `callers` needs, and that do not need it in turn."""
        users = defaultdict[Unit, list[Target]](list)
        for caller in callers:
            for unit in caller.units:
                users[unit].append(caller)
        bound = (target for target in self.every if target.units)
        return {t for t in bound if any(user.units[0] not in t.units for user in users[t.units[0]])}

    def _named(self, wanted: str) -> list[Target]:
        """Find a target by its name or a method's, with or without what holds that."""
        names = {t: [t.name, *(f"{t.name}.{method}" for method in t.methods)] for t in self.every}
        targets = [t for t in names if {wanted, wanted.removeprefix(f"{t.module}.")} & {*names[t]}]
        if targets := targets or [target for target in self.every if wanted in target.methods]:
            return targets
        labels = [target.label for target in self.every]
        near = listed(difflib.get_close_matches(wanted, labels) or labels, most=12)
        raise UsageError(
            f"There is no function or class {quoted(wanted)} in "
            f"{listed(self.files) or 'what changed'}. Name one of: {near or 'none'}."
        )


class Change:
    """`targets` are those that a candidate may alter, each with the candidate's units for it.

    `gaps` are the changes that no probe can examine. `data` are changed files beside the program.
    """

    def __init__(self, survey: Survey, candidate: Program, data: Sequence[str]) -> None:
        self._original, self._before = survey.original, survey.units
        self.program, self.units = candidate, Units(candidate, survey.files)
        self.targets: dict[Target, list[Unit]] = {}
        self.notes: list[str] = []
        gaps, covered = [], set[Unit]()
        helpers = set() if survey.wanted else survey.helpers_of(survey.every)
        for target in survey.targets:
            theirs = self.units.needed(target.file, target.name)
            covered |= {*target.units, *theirs}
            if self.units.binding(target.file, target.name):
                if _differ(target.units, theirs):
                    self.targets[target] = theirs
            elif target not in helpers or survey.units.is_public(target.file, target.name):
                gaps.append(
                    f"The rewrite has no {target.label}, so any caller elsewhere would break."
                )
        if not survey.wanted:
            gaps += [*self._gone(covered), *self._come(covered)]
        differing = (f for f in self._original.differing(candidate) if not candidate.is_code(f))
        files = [*(file for file in differing if not file.endswith(("py.typed", ".pyi"))), *data]
        if survey.wanted:
            files = [f for f in files if any(PurePosixPath(f).name in u.text for u in covered)]
        if files:
            gaps.append(f"What changed in {listed(dict.fromkeys(files), most=3)} was not examined.")
        self.gaps, self.notes = [*dict.fromkeys(gaps)], [*dict.fromkeys(self.notes)]

    def _gone(self, covered: set[Unit]) -> Iterator[str]:
        for unit in self._before.missing_from(self.units):
            file = self.program.name(unit.file)
            if lost := self._lost(unit):
                yield f"{file} no longer exports {listed(sorted(lost))}."
            elif _acts(unit, self._before, covered):
                yield _outside(unit.file, unit)
            elif isinstance(unit.node, Import) and self._registers(unit, unit.node):
                yield (
                    f"{file} no longer imports {listed(sorted(unit.binds))}, which does more at "
                    "import than define names."
                )
            elif isinstance(unit.node, Import) and self._is_meant(unit, unit.node):
                yield (
                    f"{file} no longer has `{ast.unparse(unit.node)}`, which it did not use "
                    "itself, and so had for other code or for its effect."
                )

    def _come(self, covered: set[Unit]) -> Iterator[str]:
        for unit in self.units.missing_from(self._before):
            file, names = self.program.name(unit.file), sorted(unit.binds)
            public = listed(name for name in names if not name.startswith("_"))
            if _acts(unit, self.units, covered):
                yield _outside(file, unit)
            elif unit.is_import or unit in covered:
                continue
            elif any(map(own_decorators, unit.definitions)):
                what = f"what the decorator of {listed(names)} does with it"
                yield f"{file}: {what} was not examined."
            elif public and not any(self._before.binding(unit.file, name) for name in names):
                self.notes.append(f"{file}: there is nothing to compare the new {public} with.")

    def _lost(self, unit: Unit) -> set[str]:
        """Return the public values and the exports that went with one of the original's units."""
        file, listing = unit.file, self._before.listed_in_all(unit.file)
        if "__all__" in unit.binds:
            return listing - self.units.listed_in_all(file)
        if unit.definitions or unit.is_script or _callee(unit) in _HOUSEKEEPING:
            return set()
        names = {name for name in unit.binds if not self.units.binding(file, name)}
        if not unit.is_import:
            return {n for n in names if self._before.is_public(file, n) or n == "__version__"}
        # A package imports its own members for other modules' sake.
        gathers = file.endswith("__init__.py") and _is_from(unit.node, file.split("/"))
        return {name for name in names if name in listing or (gathers and name[0] != "_")}

    def _registers(self, unit: Unit, node: Import) -> bool:
        """Say whether a dropped import was there only to run one of the program's modules."""
        name = node.names[0].name.rpartition(".")[2]
        kept = (own for own in self.units.every if own.is_import and own.file == unit.file)
        if self._is_read(unit, name) or any(name in own.text for own in kept):
            return False
        files = [file for file in self._original.files if f"/{file}".endswith(f"/{name}.py")]
        return any(
            not own.is_script and (not own.binds or any(map(own_decorators, own.definitions)))
            for own in Units(self._original, files).every
        )

    def _is_meant(self, unit: Unit, node: Import) -> bool:
        """Say whether a dropped import that its module does not use is plainly no leftover.

        It is if it gives a member a public name or a module a private one, or a comment says so.
        A member that came from one of the program's modules may have moved, and still be on offer.
        """
        (alias,), name = node.names, min(unit.binds, default="*")
        is_kept = any(repr(alias.name) in own.text for own in self.units.binding(unit.file, name))
        if is_kept and _is_from(node, [*self._original.tops()]):
            return False
        is_public = self._before.is_public(unit.file, name)
        if alias.asname == alias.name:
            return is_public
        if name == "*" or self._is_read(unit, name):
            return False
        if alias.asname and (is_public if isinstance(node, ast.ImportFrom) else name[0] == "_"):
            return True
        lines = self._original.source(unit.file).split("\n")
        return any(_MEANT.search(lines[own.lineno - 1]) for own in (node, alias))

    def _is_read(self, unit: Unit, name: str) -> bool:
        others = (own for own in self._before.every if own is not unit)
        return any(own.file == unit.file and name in own.uses for own in others)


def changed_names(ours: Sequence[Unit], theirs: Sequence[Unit]) -> set[str]:
    """Return the names of the constants and imports that differ."""
    same = {unit.text for unit in ours} & {unit.text for unit in theirs}
    changed = (unit for unit in (*ours, *theirs) if unit.text not in same and not unit.definitions)
    return {name for unit in changed for name in unit.binds}


def _outside(file: str, unit: Unit) -> str:
    return (
        f"{file}: code outside any function changed, at line {unit.node.lineno}, and what it does "
        "was not compared."
    )


def _is_from(node: ast.stmt, packages: Sequence[str]) -> bool:
    """Say whether a statement imports a member of its own package, or of one of some others."""
    top = str(getattr(node, "module", "")).partition(".")[0]
    return isinstance(node, ast.ImportFrom) and (node.level > 0 or top in packages)


def _callee(unit: Unit) -> str | None:
    """Return the last name of what an assignment calls, if anything. Another statement has None."""
    if not isinstance(unit.node, ast.Assign | ast.AnnAssign):
        return None
    value = unit.node.value
    return ast.unparse(value.func).rpartition(".")[2] if isinstance(value, ast.Call) else ""


def _acts(unit: Unit, units: Units, covered: set[Unit]) -> bool:
    """Say whether a statement may do more at import than prepare what the functions use."""
    if unit.is_script or not (unit.binds or unit in covered):
        return True
    if unit.is_import or unit.definitions:
        return False
    for node in unit.nodes:
        match node:
            case ast.Expr(ast.Call(ast.Name())) if node is unit.node:
                return True
            case ast.Expr(ast.Call(ast.Attribute(owner))) | (
                ast.Attribute(owner, ctx=ast.Store()) | ast.Subscript(owner, ctx=ast.Store())
            ):
                makers = (own for n in names_in(owner) for own in units.binding(unit.file, n)[:1])
                if any(_callee(maker) not in _PLAIN for maker in makers):
                    return True
    return _callee(unit) not in _HOUSEKEEPING and "I/O" in unit.risks


def _differ(ours: Sequence[Unit], theirs: Sequence[Unit]) -> bool:
    """Say whether other statements run, or the same in another order where that may matter."""
    if sorted((u.file, u.text) for u in ours) != sorted((u.file, u.text) for u in theirs):
        return True
    ordered = (sorted(own, key=lambda u: (u.file, u.node.lineno)) for own in (ours, theirs))
    old, new = ([u for u in own if not (u.is_import or u.definitions)] for own in ordered)
    names = [name for unit in old for name in unit.binds]
    is_plain = all(unit.binds for unit in old) and len(names) == len(set(names))
    return not is_plain and [unit.text for unit in old] != [unit.text for unit in new]
