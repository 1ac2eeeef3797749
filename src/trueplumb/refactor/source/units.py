"""A program as top-level statements, and which of them each one depends on."""

import ast
import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from trueplumb.errors import InputError
from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.risks import altered_by, risks_in
from trueplumb.refactor.source.syntax import Definition, Function, Import, definitions, names_in

_DYNAMIC = ("globals", "vars", "locals", "exec", "eval", "__import__")
_LOOKING_UP = ("importlib", "import_module", "__import__", "getattr", "globals")


class Unit:
    """A top-level statement. `text` is the same for any comments, docstrings and layout.

    One that `is_script` runs only when its file is run as a script.
    """

    def __init__(self, file: str, node: ast.stmt, imported: set[str]) -> None:
        self.file, self.node, self.text = file, node, _text(node)
        self.nodes, self.definitions = [*ast.walk(node)], [*definitions(node)]
        self.classes = [own.name for own in self.definitions if isinstance(own, ast.ClassDef)]
        self.is_import = isinstance(node, Import)
        self.is_script = isinstance(node, ast.If) and "__name__" in names_in(node.test)
        # A decorator may register a function, as singledispatch does, under what it names.
        registries = (own for _, own in syntax.decorators(node) if isinstance(own, ast.Attribute))
        self.binds = _bound(node) | names_in(*registries) - imported
        self.uses, self.risks = names_in(node), risks_in(node)
        self.alters = {name for own in self.nodes for name in altered_by(own)}
        modules = imported.union(*(_bound(own) for own in self.nodes if isinstance(own, Import)))
        # A module or a member that is looked up by a text may be any.
        looks_up = not self.uses.isdisjoint(_LOOKING_UP)
        for part in self.nodes:
            match part:
                case ast.Attribute(owner, name) if looks_up or names_in(owner) & modules:
                    self.uses.add(f".{name}")
                case ast.Constant(str(name)) if looks_up and name.isidentifier():
                    self.uses.add(name)
                case ast.ImportFrom(names=aliases):
                    self.uses |= {f".{alias.name}" for alias in aliases}


class Units:
    """The units of some of a program's files. An import has one for each name."""

    def __init__(self, program: Program, files: Sequence[str]) -> None:
        self.every = [unit for file in files for unit in _units(file, program.tree(file))]
        self._binding = defaultdict[str, list[Unit]](list)
        for unit in self.every:
            for name in () if unit.is_script else unit.binds or [""]:
                self._binding[name].append(unit)
        self._altering = {unit: self._altered(unit) for unit in self._binding[""]}

    def binding(self, file: str, name: str) -> list[Unit]:
        """Return the units that bind a name in a file."""
        return [unit for unit in self._binding[name] if unit.file == file]

    def missing_from(self, other: "Units") -> list[Unit]:
        """Return the units that another version lacks."""
        kept = {(unit.file, unit.text) for unit in other.every}
        return [unit for unit in self.every if (unit.file, unit.text) not in kept]

    def listed_in_all(self, file: str) -> set[str]:
        """Return the names in a file's `__all__`."""
        nodes = nodes_in(self.binding(file, "__all__"))
        return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}

    def is_public(self, file: str, name: str) -> bool:
        """Say whether a name is meant for code outside the program."""
        if listed := self.listed_in_all(file):
            return name in listed
        return not name.startswith("_") and not re.match(r"_[^_]", PurePosixPath(file).name)

    def used_by(self, file: str, name: str) -> list[Unit]:
        """Return a name's units and all that they use. An import is followed by name alone."""
        return _closure(self.binding(file, name), self._used)

    def users_of(self, units: Sequence[Unit]) -> list[Unit]:
        """Return some units, and all that use them."""
        used = {unit: set(self._used(unit)) for unit in self.every}
        return _closure(units, lambda unit: (user for user in used if unit in used[user]))

    def needed(self, file: str, name: str) -> list[Unit]:
        """Return the units that a name uses, and the statements that may alter them at import."""
        units = self.used_by(file, name)
        while more := [
            unit
            for unit in self.binding(file, "")
            if unit not in units
            and ((altered := self._altering[unit]) is None or not altered.isdisjoint(units))
        ]:
            units = _closure([*units, *more], self._used)
        return units

    def _used(self, unit: Unit) -> Iterator[Unit]:
        for used in sorted(unit.uses):
            others = (own for own in self._binding[used.removeprefix(".")] if not own.is_import)
            yield from self.binding(unit.file, used) or (o for o in others if o.file != unit.file)

    def _altered(self, unit: Unit) -> set[Unit] | None:
        """Return what a statement that binds no name can alter, or None if that may be anything."""
        if not isinstance(unit.node, ast.Expr | ast.Assign | ast.AugAssign):
            return None
        nodes = nodes_in(used := _closure([unit], self._used))
        is_dynamic = any(getattr(node, "id", "") in _DYNAMIC for node in nodes)
        if is_dynamic or any(isinstance(node, Import | ast.Global) for node in nodes):
            return None
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        handled = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        return {own for own in used if not isinstance(own.node, Function) or own.binds & handled}


def importers(
    original: Program, candidate: Program, files: Sequence[str], *, named: bool
) -> list[str]:
    """Return `files`, and the others that import a changed name which gets no verdict of its own.

    When only `named` functions get one, that is any name which a change reaches, however far.
    """
    after, surveyed = Units(candidate, files), [*files]
    while True:
        before = Units(original, surveyed)
        changed = [unit for unit in before.missing_from(after) if unit.file in files]
        names = {
            (original.module(unit.file).rpartition(".")[2], name)
            for unit in (before.users_of(changed) if named else changed)
            for name in unit.binds
            if named or name[0] == "_" or not unit.definitions or not after.binding(unit.file, name)
        }
        others = (f for f in original.files if f in candidate.files and f not in surveyed)
        more = [f for f in others if names and is_examined(f) and names & {*_imports(original, f)}]
        surveyed += more
        if not (more and named):
            return surveyed


def _imports(program: Program, file: str) -> Iterator[tuple[str, str]]:
    """Yield each name that a file takes from a module, after the last part of that one's name."""
    with contextlib.suppress(InputError):
        for node in ast.walk(program.tree(file)):
            match node:
                case ast.ImportFrom(module, names):
                    source = (module or PurePosixPath(file).parent.name).rpartition(".")[2]
                    yield from ((source, alias.name) for alias in names)
                case ast.Attribute(ast.Name(source) | ast.Attribute(attr=source), name):
                    yield source, name


def _closure(items: Iterable[Unit], following: Callable[[Unit], Iterable[Unit]]) -> list[Unit]:
    """Return some items and all that follow from them, each once, the nearest first."""
    seen = dict.fromkeys(items)
    for item in (waiting := [*seen]):
        new = dict.fromkeys(own for own in following(item) if own not in seen)
        waiting += new
        seen |= new
    return waiting


def nodes_in(units: Iterable[Unit]) -> list[ast.AST]:
    """Return every node of some units."""
    return [node for unit in units for node in unit.nodes]


def risks_of(units: Iterable[Unit]) -> set[str]:
    """Return the risks of any of some units."""
    return {risk for unit in units for risk in unit.risks}


def _units(file: str, tree: ast.Module) -> Iterator[Unit]:
    imported = {name for node in tree.body if isinstance(node, Import) for name in _bound(node)}
    for node in tree.body:
        if isinstance(node, Import):
            for alias in node.names:
                yield Unit(file, syntax.but(node, names=[alias]), imported)
        elif not syntax.is_docstring(node):
            yield Unit(file, node, imported)


def _bound(node: ast.AST) -> set[str]:
    """Return the names that a statement binds or alters. With none, it may bear on any."""
    if isinstance(node, Definition):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]} - {"*"}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.For | ast.While | ast.With | ast.Expr | ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in _bound(child)}


def _text(node: object) -> str:
    if isinstance(node, list):
        return f"[{','.join(_text(own) for own in node if not syntax.is_docstring(own))}]"
    if isinstance(node, ast.AST):
        fields = (_text(value) for name, value in ast.iter_fields(node) if name != "kind")
        return f"{type(node).__name__}({','.join(fields)})"
    return hex(node) if type(node) is int else repr(node)
