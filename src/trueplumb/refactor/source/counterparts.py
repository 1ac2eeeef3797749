"""Which units of two versions are the same, though they were respelled, moved or renamed."""

import ast
import builtins
import contextlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache

from trueplumb.errors import InputError
from trueplumb.refactor.source.normal import STOPS, normal
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.syntax import Function, is_private, own_decorators, parameters_of
from trueplumb.refactor.source.units import Unit, Units

Key = tuple[str, ...]

# A release changes these on purpose.
VERSION = re.compile(r"(__)?(version|VERSION)(_info|_INFO|_tuple)?(__)?")
_OF_A_RELEASE = re.compile(r"__version|(version|about)_*\.py |\d+(\.|, )\d+(\.|, )\d+")
_LIKE_A_TEST = r"(^|/)(test_\w*|\w*_test)\.py$"
_PLACED = ("__file__", "__name__", "__package__", "__spec__", "globals")


class Counterparts:
    """Units with one `key` are the same. `renamed` gives the new name of a function or constant."""

    def __init__(self, ours: Units, theirs: Units) -> None:
        self._ours, self._theirs = ours, theirs
        self._defining = defaultdict[str, set[str]](set)
        for unit in (unit for unit in ours.every if not unit.is_import):
            for name in unit.binds:
                self._defining[name].add(unit.file)
        self._is_ours, self.renamed = {*ours.every}.__contains__, dict[str, str]()
        old, new = ({_written(unit) for unit in side.every} for side in (ours, theirs))
        self._kept = old & new
        self.key, self._is_passed = cache(self._key), cache(self._passed)
        self._constants = {**self._lone(ours, theirs.program), **self._lone(theirs, ours.program)}
        self.renamed = self._renamed()

    def keys(self, units: Iterable[Unit]) -> set[Key]:
        """Return the keys of some units."""
        return {*map(self.key, units)} - {()}

    def missing(self, units: Iterable[Unit], others: Iterable[Unit]) -> list[Unit]:
        """Return those of some units that are not among some of the other version's."""
        kept = self.keys(others) | {()}
        return [unit for unit in units if self.key(unit) not in kept]

    def is_rewritten(self, unit: Unit) -> bool:
        """Say whether the other version lacks a unit as it is written."""
        return _written(unit) not in self._kept

    def home(self, unit: Unit) -> str:
        """Return the original's file of a unit, which may have moved to another."""
        name = unit.owner or min(unit.binds, default="")
        if self._is_ours(unit) or not name or not unit.uses.isdisjoint(_PLACED):
            return unit.file
        name = next((old for old, new in self.renamed.items() if new == name), name)
        files = self._defining[name]
        left = [
            file
            for file in sorted(files)
            if all(
                own.is_import for own in self._theirs.binding(file, self.renamed.get(name, name))
            )
        ]
        return left[0] if len(left) == 1 and unit.file not in files else unit.file

    def now(self, unit: Unit) -> list[Unit]:
        """Return the candidate's units that define what one of the original's does."""
        names = {self.renamed.get(name, name) for name in unit.binds | unit.members}
        found = (own for own in self._theirs.every if names & (own.binds | own.members))
        alike = (own for own in found if own.owner == unit.owner and not own.is_import)
        return [own for own in alike if unit.file in (own.file, self.home(own))]

    def _key(self, unit: Unit) -> Key:
        units = self._ours if self._is_ours(unit) else self._theirs
        if unit.is_import:
            origin, name = units.origin(unit), min(unit.binds, default="*")
            # What it leads to is compared instead.
            is_followed = units.imported(unit) and origin.endswith(f".{name}")
            return () if is_followed else (name, origin)
        if is_version(unit):
            return ("version", *unit.binds)
        if not self.is_rewritten(unit):
            return _written(unit)
        if unit in self._constants and self._is_written_out(unit, units):
            return ()
        return self.home(unit), unit.owner, self._normal(unit, self.renamed)

    def _normal(self, unit: Unit, renamed: dict[str, str]) -> str:
        units = self._ours if self._is_ours(unit) else self._theirs
        heads = units.binding(unit.file, unit.owner) if unit.owner else []
        nodes = [unit.node, *(head.node for head in heads)]
        if isinstance(unit.node, Function):
            called = unit.owner if unit.name in ("__init__", "__call__") else unit.name
            is_read = any(map(own_decorators, nodes)) or self._is_passed(called)
        else:
            is_read = any(getattr(n, f, 0) for n in nodes[1:] for f in ("bases", "decorator_list"))
            is_read |= bool(unit.owner) and is_mixin(units.program, unit.owner)
        taken = {name for name in unit.uses if units.binding(unit.file, name)}
        if re.search(r"GeneratorExp|'map'", unit.text):
            stops = (own for own in units.used([unit]) if own.uses & {"next", STOPS})
            taken |= {STOPS} if any(stops) else set()
        return normal(
            unit.node,
            # A decorator may put another class in its place, which `super()` does not know of.
            owner=""
            if any(vars(head.node).get("decorator_list") for head in heads)
            else unit.owner,
            taken=taken,
            renamed=renamed,
            constants=self._constants_of(unit, units),
            annotated=is_read,
            postponed=bool(units.binding(unit.file, "annotations")),
        )

    def _lone(self, units: Units, other: Program) -> dict[Unit, ast.expr]:
        """Return the plain constants that only one version has, and that nothing assigns again."""
        constants = {}
        for unit in filter(self.is_rewritten, units.every):
            match unit.node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), value=ast.expr() as value
                ) if _is_literal(value) and not name.endswith("__") and not mentioning(other, name):
                    texts = (units.program.source(file) for file in mentioning(units.program, name))
                    stored = (
                        rf"\b{name}\b *(:[^=\n]+|[-+*/|&%^]|//|<<|>>)?=(?!=)|global .*\b{name}\b"
                    )
                    heads = units.binding(unit.file, unit.owner) if unit.owner else []
                    # A base or a decorator may make something else of it, as of an enum's member.
                    is_plain = name.startswith("__") or not any(
                        vars(head.node).get("bases") or vars(head.node).get("decorator_list")
                        for head in heads
                    )
                    # Other code may read or override the public attribute of a class.
                    is_plain &= not (heads and self._is_ours(unit)) or name.startswith("_")
                    if is_plain and sum(len(re.findall(stored, text)) for text in texts) == 1:
                        constants[unit] = value
        return constants

    def _constants_of(self, unit: Unit, units: Units) -> dict[str, ast.expr]:
        constants = {}
        for own, value in self._constants.items():
            (name,) = own.binds | own.members
            if own.owner and (own.file, own.owner) == (unit.file, unit.owner):
                constants[f".{name}"] = value
            elif name in unit.uses and units.defining(unit.file, name) == [own]:
                constants[name] = value
        return constants

    def _is_written_out(self, constant: Unit, units: Units) -> bool:
        """Say whether a constant is in no normal form, and so need not be compared itself."""
        (name,) = constant.binds | constant.members
        users = [u for u in units.every if u is not constant and repr(name) in u.text]
        if not (users or name.startswith("_")):
            return False
        return not any(repr(name) in self._normal(u, {}) for u in users if not u.is_import)

    def _renamed(self) -> dict[str, str]:
        """Pair the names that only one version mentions at all, where their code is the same."""
        sides = (self._ours, self._theirs.program), (self._theirs, self._ours.program)
        lone = [
            {
                name: unit
                for unit in units.every
                if self.is_rewritten(unit) and not (unit.is_import or unit.classes)
                if unit not in self._constants
                for name in unit.binds | unit.members
                if not (name.endswith("__") or mentioning(other, name))
                and not own_decorators(unit.node)
                and (not unit.owner or name.startswith("_"))
                and not units.may_look_up(name)
            }
            for units, other in sides
        ]
        blank = dict.fromkeys([*lone[0], *lone[1]], "?")
        alike = defaultdict[Key, tuple[list[str], list[str]]](lambda: ([], []))
        for at, side in enumerate(lone if all(lone) else ()):
            for name, unit in side.items():
                if not (unit.name and self._is_passed(name)):
                    alike[unit.owner, self._normal(unit, blank)][at].append(name)
        return {old[0]: new[0] for old, new in alike.values() if len(old) == len(new) == 1}

    def _passed(self, name: str) -> bool:
        """Say whether a function is handed to another, which may read its name or annotations."""
        for program in (self._ours.program, self._theirs.program):
            # A parameter such as `page: Page = Depends()` hands over its annotation.
            if mentioning(program, name, r"[:\[]\s*(\w+\.)*", r"\s*[=,]\s*Depends\(\)"):
                return True
            for file in mentioning(program, name, r"[(,=:{\[]\s*(\w+\.)*", r"\s*[,)}\]]"):
                with contextlib.suppress(InputError):
                    if any(name in _handed(node) for node in ast.walk(program.tree(file))):
                        return True
        return False


def is_version(unit: Unit) -> bool:
    """Say whether a statement only writes down the program's version, and not that of a format."""
    is_named = bool(unit.binds) and all(map(VERSION.fullmatch, unit.binds))
    return (
        is_named
        and isinstance(unit.node, ast.Assign | ast.AnnAssign)
        and not (unit.uses - unit.binds - {"str"})
        and bool(_OF_A_RELEASE.search(f"{unit.file} {ast.unparse(unit.node)}"))
    )


def is_mixin(program: Program, name: str) -> bool:
    """Say whether a class is one of several bases, of which another may read its fields."""
    start = r"\bclass \w+\("
    first = mentioning(program, name, rf"{start}\s*(\w+\.)*", r"\s*,\s*\w")
    return bool(first or mentioning(program, name, rf"{start}[^):]*,\s*(\w+\.)*"))


def _is_literal(node: ast.expr) -> bool:
    kinds = ast.Constant | ast.Tuple | ast.UnaryOp | ast.BinOp | ast.unaryop | ast.operator
    return all(isinstance(own, kinds | ast.Load) for own in ast.walk(node))


def _handed(node: ast.AST) -> set[str]:
    """Return the names that a call is given, or that a collection holds."""
    match node:
        case ast.Call(callee, args, words) if not hasattr(builtins, getattr(callee, "id", "")):
            values = [*args, *(word.value for word in words)]
        case ast.List(values) | ast.Tuple(values) | ast.Set(values) | ast.Dict(_, values):
            pass
        case _:
            return set()
    return {getattr(value, "id", None) or getattr(value, "attr", "") for value in values}


def mentioning(program: Program, name: str, before: str = r"\b", after: str = r"\b") -> list[str]:
    """Return the program's own files whose text has a name, between two patterns."""
    pattern, word = re.compile(f"{before}{re.escape(name)}{after}".encode()), name.encode()
    files = ((f, own) for f, own in program.files.items() if is_examined(f) or f in program.loose)
    return [file for file, content in files if word in content and pattern.search(content)]


def _written(unit: Unit) -> Key:
    return unit.file, unit.owner, unit.text


def importers(
    original: Program, candidate: Program, files: Sequence[str], *, named: bool
) -> list[str]:
    """Return `files`, and the others that import a changed name which gets no verdict of its own.

    When only `named` functions get one, that is any name which a change reaches, however far.
    """
    # A module may be named like a test, and yet be a part of the program.
    differing = (own for own in original.differing(candidate) if own not in files)
    stems = {own: own.rpartition("/")[2][:-3] for own in differing if re.search(_LIKE_A_TEST, own)}
    files = [*files, *(f for f in stems if mentioning(original, stems[f], r"(from|import) [\w.]*"))]
    after, surveyed = Units(candidate, files), [*files]
    kept = {*map(_written, after.every)}
    while True:
        before = Units(original, surveyed)
        changed = {u for u in before.every if u.file in files and _written(u) not in kept}
        if named:
            changed = {u for u in before.every if not changed.isdisjoint(before.used([u]))}
        names = {
            (original.module(unit.file).rpartition(".")[2], name)
            for unit in changed
            if not is_version(unit)
            for name in unit.binds or {unit.owner} - {""}
            if named
            or name[0] == "_"
            or not (unit.definitions or unit.owner)
            or not after.binding(unit.file, name)
        }
        others = {file for _, name in names for file in mentioning(original, name)}
        others = (others & candidate.files.keys()) - {*surveyed}
        more = [file for file in sorted(others) if names & _imports(original, file)]
        # An heir or a friend in another file may still call a private method in the old way.
        for unit in (own for own in changed if own.owner and is_private(own.name)):
            heads = after.binding(unit.file, unit.owner)
            now = (own for head in heads for own in after.members(head) if own.name == unit.name)
            if any(parameters_of(own.node) != parameters_of(unit.node) for own in now):
                calling = {*mentioning(original, unit.name, r"\.")} & candidate.files.keys()
                more += sorted(calling - {*surveyed, *more})
        surveyed += more
        if not (more and named):
            return surveyed


def _imports(program: Program, file: str) -> set[tuple[str, str]]:
    """Return each name that a file takes from a module, after the last part of that one's name."""
    taken = set[tuple[str, str]]()
    with contextlib.suppress(InputError):
        for node in ast.walk(program.tree(file)):
            match node:
                case ast.ImportFrom(module, names):
                    source = (module or f"/{file}".split("/")[-2]).rpartition(".")[2]
                    taken |= {(source, alias.name) for alias in names}
                case ast.Attribute(ast.Name(source) | ast.Attribute(attr=source), name):
                    taken.add((source, name))
    return taken
