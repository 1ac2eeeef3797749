"""A program as top-level statements, and which of them each one depends on."""

import ast
import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from trueplumb.errors import InputError
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.risks import altered_by

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_FAR_REACHING = (ast.Import, ast.ImportFrom, ast.Global)
_DYNAMIC = ("globals", "vars", "locals", "exec", "eval", "__import__")
_LOOKING_UP = ("importlib", "import_module", "__import__", "getattr", "globals")
# Whatever these decorators do, calls of the function show.
_EVIDENT = re.compile(
    r"((functools|dataclasses|typing|abc|enum)\.)?(property|staticmethod|classmethod|dataclass|wraps"
    r"|cache|lru_cache|cached_property|total_ordering|overload|override|final|abstractmethod|unique)"
    r"|\w+\.(setter|getter|deleter)"
)


@dataclass(frozen=True, eq=False)
class Unit:
    """A top-level statement. `text` is the same for any comments, docstrings and layout."""

    file: str
    node: ast.stmt
    binds: frozenset[str]
    uses: frozenset[str]
    text: str

    @cached_property
    def alters(self) -> set[str]:
        """The names whose values it alters, or that it declares global."""
        return altered_by(self.node)

    @property
    def is_import(self) -> bool:
        """Whether it only imports."""
        return _is_import(self.node)

    @property
    def is_script(self) -> bool:
        """Whether it runs only when its file is run as a script."""
        return isinstance(self.node, ast.If) and "__name__" in names_in(self.node.test)


class Units:
    """The units of some of a program's files."""

    def __init__(self, program: Program, files: Sequence[str]) -> None:
        self.every = [unit for file in files for unit in _units(file, program.tree(file))]
        self._binding: dict[str, list[Unit]] = {}
        for unit in self.every:
            for name in () if unit.is_script else unit.binds or [""]:
                self._binding.setdefault(name, []).append(unit)
        self._altering = {unit: self._altered(unit) for unit in self._binding.get("", ())}

    def binding(self, file: str, name: str) -> list[Unit]:
        """Return the units that bind a name in a file."""
        return [unit for unit in self._binding.get(name, ()) if unit.file == file]

    def listed_in_all(self, file: str) -> set[str]:
        """Return the names in a file's `__all__`."""
        nodes = (node for unit in self.binding(file, "__all__") for node in ast.walk(unit.node))
        return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}

    def is_public(self, file: str, name: str) -> bool:
        """Say whether a name is meant for code outside the program."""
        if listed := self.listed_in_all(file):
            return name in listed
        return not name.startswith("_") and not re.match(r"_[^_]", PurePosixPath(file).name)

    def used_by(self, file: str, name: str) -> list[Unit]:
        """Return a name's units and all that they use. An import is followed by name alone."""
        return self._with_used(self.binding(file, name))

    def needed(self, file: str, name: str) -> list[Unit]:
        """Return the units that a name uses, and the statements that may alter them at import."""
        found = self.used_by(file, name)
        while more := [
            unit
            for unit in self.binding(file, "")
            if unit not in found
            and ((altered := self._altering[unit]) is None or not altered.isdisjoint(found))
        ]:
            found = self._with_used([*found, *more])
        return found

    def reached_by(self, changed: set[tuple[str, str]]) -> set[Unit]:
        """Return the units with these files and texts, and all that use them."""
        reached = {unit for unit in self.every if (unit.file, unit.text) in changed}
        used = {unit: set(self._used(unit)) for unit in self.every}
        while more := {unit for unit in used.keys() - reached if used[unit] & reached}:
            reached |= more
        return reached

    def _with_used(self, units: Sequence[Unit]) -> list[Unit]:
        found = dict.fromkeys(units)
        for unit in (waiting := list(found)):
            new = dict.fromkeys(own for own in self._used(unit) if own not in found)
            waiting += new
            found |= new
        return list(found)

    def _used(self, unit: Unit) -> Iterator[Unit]:
        for used in sorted(unit.uses):
            others = self._binding.get(used.removeprefix("."), ())
            yield from self.binding(unit.file, used) or (
                own for own in others if own.file != unit.file and not own.is_import
            )

    def _altered(self, unit: Unit) -> set[Unit] | None:
        """Return what a statement that binds no name can alter, or None if that may be anything."""
        if not isinstance(unit.node, ast.Expr | ast.Assign | ast.AugAssign):
            return None
        used = self._with_used([unit])
        nodes = [node for own in used for node in ast.walk(own.node)]
        if any(isinstance(n, _FAR_REACHING) or getattr(n, "id", "") in _DYNAMIC for n in nodes):
            return None
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        handled = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        return {own for own in used if not isinstance(own.node, Function) or own.binds & handled}


def importers(
    original: Program, candidate: Program, files: Sequence[str], *, named: bool
) -> list[str]:
    """Return the other files that import a changed name which gets no verdict of its own.

    When only `named` functions get one, that is any name which a change reaches, however far.
    """
    before, after = Units(original, files), Units(candidate, files)
    texts = {(unit.file, unit.text) for unit in after.every}
    changed = {(unit.file, unit.text) for unit in before.every} - texts
    others = [f for f in original.files if is_examined(f) and f in candidate.files]

    def home(unit: Unit) -> str:
        return original.module(unit.file).rpartition(".")[2]

    if not named:
        wanted = {
            (home(unit), name)
            for unit in before.every
            if (unit.file, unit.text) in changed
            for name in unit.binds
            if name[0] == "_"
            or not any(definitions(unit.node))
            or not after.binding(unit.file, name)
        }
        return _importing(original, others, wanted, but=set(files))
    found: list[str] = []
    while True:
        wanted = {(home(unit), name) for unit in before.reached_by(changed) for name in unit.binds}
        if not (more := _importing(original, others, wanted, but={*files, *found})):
            return found
        found += more
        before = Units(original, [*files, *found])


def _importing(
    program: Program, files: Sequence[str], names: set[tuple[str, str]], but: set[str]
) -> list[str]:
    found = []
    for file in files:
        if names and file not in but:
            with contextlib.suppress(InputError):
                found += [file] * (not names.isdisjoint(_imports(program, file)))
    return found


def _imports(program: Program, file: str) -> Iterator[tuple[str, str]]:
    """Yield each name that a file takes from a module, after the last part of that one's name."""
    for node in ast.walk(program.tree(file)):
        match node:
            case ast.ImportFrom(module, names):
                source = (module or PurePosixPath(file).parent.name).rpartition(".")[2]
                yield from ((source, alias.name) for alias in names)
            case ast.Attribute(ast.Name(source) | ast.Attribute(attr=source), name):
                yield source, name


def lines_of(file: str, node: ast.stmt) -> set[tuple[str, int]]:
    """Return the lines that a statement spans, each with its file."""
    return {(file, line) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def names_in(node: ast.AST) -> set[str]:
    """Return the names that a node mentions."""
    return {own.id for own in ast.walk(node) if isinstance(own, ast.Name)}


def is_docstring(node: ast.AST) -> bool:
    """Say whether a statement is a bare constant, which does nothing."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def definitions(node: ast.stmt) -> Iterator[Definition]:
    """Yield what a statement defines, even under an `if` or a `try`."""
    if isinstance(node, Definition):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            own = child.body if isinstance(child, ast.ExceptHandler) else [child]
            yield from (d for part in own if isinstance(part, ast.stmt) for d in definitions(part))


def own_decorators(node: ast.AST) -> list[ast.expr]:
    """Return a definition's decorators, but for Python's own that hide nothing from a call."""
    return [
        own
        for own in getattr(node, "decorator_list", ())
        if not _EVIDENT.fullmatch(ast.unparse(own.func if isinstance(own, ast.Call) else own))
    ]


def _is_import(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _units(file: str, tree: ast.Module) -> Iterator[Unit]:
    imported = {name for node in tree.body if _is_import(node) for name in _bound(node)}
    for whole in tree.body:
        for node in _one_name_each(whole):
            if is_docstring(node):
                continue
            uses, inner = names_in(node), list(ast.walk(node))
            modules = imported.union(*map(_bound, filter(_is_import, inner)))
            # A module or a member that is looked up by a text may be any.
            looks_up = not uses.isdisjoint(_LOOKING_UP)
            for own in inner:
                if isinstance(own, ast.Attribute) and (looks_up or names_in(own.value) & modules):
                    uses.add(f".{own.attr}")
                elif looks_up and isinstance(own, ast.Constant) and isinstance(own.value, str):
                    uses |= {own.value} if own.value.isidentifier() else set()
                elif isinstance(own, ast.ImportFrom):
                    uses |= {f".{alias.name}" for alias in own.names}
            # A decorator may register a function, as singledispatch does, under what it names.
            registry = (
                d.func if isinstance(d, ast.Call) else d
                for d in getattr(node, "decorator_list", ())
            )
            owners = {n for d in registry if isinstance(d, ast.Attribute) for n in names_in(d)}
            binds = frozenset({*_bound(node), *(owners - imported)})
            yield Unit(file, node, binds, frozenset(uses), _text(node))


def _one_name_each(node: ast.stmt) -> Iterator[ast.stmt]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        yield node
        return
    for alias in node.names:
        own = copy.copy(node)
        own.names = [alias]
        yield own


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
        return f"[{','.join(_text(own) for own in node if not is_docstring(own))}]"
    if isinstance(node, ast.AST):
        fields = (_text(value) for name, value in ast.iter_fields(node) if name != "kind")
        return f"{type(node).__name__}({','.join(fields)})"
    return hex(node) if type(node) is int else repr(node)
