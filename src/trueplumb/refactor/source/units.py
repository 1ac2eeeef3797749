"""A program as top-level statements and members of classes, and which of them each depends on."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath

from trueplumb.refactor.source import syntax
from trueplumb.refactor.source.normal import text_of
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.risks import altered_by, risks_in
from trueplumb.refactor.source.syntax import Definition, Function, Import, definitions, names_in

_DYNAMIC = ("globals", "vars", "locals", "exec", "eval", "__import__")
_LOOKING_UP = ("importlib", "import_module", "__import__", "getattr", "globals")
_BY_TEXT = re.compile(rb"\b(getattr|hasattr|globals|getmembers|dir|vars)\(")
# A text that starts or ends a name: "_on_" + kind, f"visit_{kind}", kind + "_handler".
_AFFIX = re.compile(
    r"""["'](\w*[^\W_]\w*_)(?=["'{%])|(?:\}|%s|\+ *["']|endswith\(["'])(_\w*[^\W_])(?=["'])"""
)
# Such an attribute of an unknown object is far likelier one of Python's than one of the program's.
_COMMON = frozenset(name for kind in (dict, list, set, str) for name in dir(kind))


class Unit:
    """A top-level statement, a class without its body, or a member of the class `owner`.

    It `binds` names in its module, or `members` in its class. One that `is_script` runs only when
    its file is run as a script. `modules` are the names that its file imports from the program.
    """

    def __init__(self, file: str, node: ast.stmt, modules: set[str], owner: str = "") -> None:
        self.file, self.node, self.owner, self._modules = file, node, owner, modules
        self.name = node.name if isinstance(node, Definition) else ""
        self.definitions = [] if owner else [*definitions(node)]
        self.classes = [own.name for own in self.definitions if isinstance(own, ast.ClassDef)]
        self.is_import = isinstance(node, Import)
        self.is_script = isinstance(node, ast.If) and "__name__" in names_in(node.test)
        names = _bound(node)
        self.binds, self.members = (set[str](), names) if owner else (names, set[str]())

    @cached_property
    def text(self) -> str:
        """It is the same for any comments, docstrings and layout."""
        return text_of(self.node)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node of it."""
        return [*ast.walk(self.node)]

    @cached_property
    def risks(self) -> set[str]:
        """The risks that its code shows."""
        return risks_in(self.node)

    @cached_property
    def alters(self) -> set[str]:
        """The names whose values it alters."""
        return {name for own in self.nodes for name in altered_by(own)}

    @cached_property
    def uses(self) -> set[str]:
        """The globals that it mentions and, after a dot, what it may take from other modules."""
        uses = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        if isinstance(node := self.node, Function):
            uses -= syntax.locals_of(node).keys() - names_in(node.args, *node.decorator_list)
        modules = self._modules.union(*(_bound(n) for n in self.nodes if isinstance(n, Import)))
        # A module or a member that is looked up by a text may be any.
        looks_up = not uses.isdisjoint(_LOOKING_UP)
        for part in self.nodes:
            if isinstance(part, ast.Attribute):
                uses |= {f".{part.attr}"} if looks_up or _root(part) in modules else set()
            elif isinstance(part, ast.ImportFrom) and part is not self.node:
                uses |= {f".{alias.name}" for alias in part.names}
            elif looks_up and isinstance(part, ast.Constant) and str(part.value).isidentifier():
                uses |= {str(part.value), f".{part.value!s}"}
        return uses | {self.owner} - {""}

    @cached_property
    def hinted(self) -> set[str]:
        """The names that only a function's annotations mention, if no decorator may read those."""
        if not isinstance(self.node, Function) or syntax.own_decorators(self.node):
            return set()
        hints = (getattr(n, "annotation", None) or getattr(n, "returns", None) for n in self.nodes)
        inside = {node for hint in hints if hint for node in ast.walk(hint)}
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        is_run = any(isinstance(node, ast.Call) for node in inside)
        others = {node.id for node in names if is_run or node not in inside} | {self.owner}
        return {node.id for node in names} - others

    @cached_property
    def attributes(self) -> dict[str, bool]:
        """The attributes that it mentions, and whether each may be any other object's."""
        node, attributes = self.node, dict[str, bool]()
        if self.owner:
            outside = [node.args, *node.decorator_list] if isinstance(node, Function) else [node]
            attributes = dict.fromkeys(names_in(*outside), False)
        for part in self.nodes:
            if isinstance(part, ast.Attribute):
                holder = part.value.func if isinstance(part.value, ast.Call) else part.value
                is_own = self.owner and getattr(holder, "id", "") in ("self", "cls", "super")
                attributes[part.attr] = attributes.get(part.attr) or not is_own
        return attributes | {use[1:]: True for use in self.uses if use[0] == "."}

    @property
    def is_implicit(self) -> bool:
        """Whether it is a member that may bear on an instance with no code that names it."""
        is_special = any(name.startswith("__") and name.endswith("__") for name in self.members)
        return is_special or not isinstance(self.node, Function)


class Units:
    """The units of some of a program's files. An import has one for each name."""

    def __init__(self, program: Program, files: Sequence[str]) -> None:
        self.program, self.tops = program, program.tops()
        self.every = [
            unit for file in files for unit in _units(file, program.tree(file), self.tops)
        ]
        self._files = {program.module(file): file for file in files if file in program.files}
        self._binding = defaultdict[str, list[Unit]](list)
        self._named = defaultdict[str, list[Unit]](list)
        self._members = defaultdict[tuple[str, str], list[Unit]](list)
        for unit in self.every:
            for name in () if unit.is_script or unit.owner else unit.binds or [""]:
                self._binding[name].append(unit)
            for name in unit.members:
                self._named[name].append(unit)
            self._members[unit.file, unit.owner].append(unit)
        self._used, self._altered = cache(self._used_by), cache(self._altered_by)
        self._bases = cache(self._bases_of)

    def binding(self, file: str, name: str) -> list[Unit]:
        """Return the units that bind a name in a file."""
        return [unit for unit in self._binding.get(name, ()) if unit.file == file]

    def defining(self, file: str, name: str) -> list[Unit]:
        """Return the units that bind a name, in the file that it is imported from if it is."""
        units = self.binding(file, name)
        for _ in self._files:
            units = [own for unit in units for own in self.imported(unit) or [unit]]
        return units

    def imported(self, unit: Unit) -> list[Unit]:
        """Return what an import takes from these files. Any other of the program's may hand on."""
        if not isinstance(unit.node, ast.ImportFrom):
            return []
        module, _, name = self.origin(unit).rpartition(".")
        if file := self._files.get(module):
            return [own for own in self.binding(file, name) if own is not unit]
        return self._elsewhere(unit.file, name) if module.partition(".")[0] in self.tops else []

    def origin(self, unit: Unit) -> str:
        """Return the full name of what an import takes."""
        match unit.node:
            case ast.ImportFrom(module, [alias], level):
                package = self.program.module(unit.file).split(".")
                package += ["__init__"] if unit.file.endswith("__init__.py") else []
                start = package[:-level] if level else []
                return ".".join(filter(None, [*start, module, alias.name]))
            case ast.Import([alias]):
                return alias.name
        return ""

    def members(self, unit: Unit) -> list[Unit]:
        """Return the members of a class."""
        return self._members.get((unit.file, unit.name), []) if unit.name else []

    def bases(self, unit: Unit) -> list[Unit]:
        """Return the classes of these files that a class comes from directly."""
        return self._bases(unit)

    def _bases_of(self, unit: Unit) -> list[Unit]:
        named = [ast.unparse(own).partition("[")[0] for own in getattr(unit.node, "bases", ())]
        found = (
            self._elsewhere(unit.file, name.rpartition(".")[2])
            if "." in name
            else self.defining(unit.file, name)
            for name in named
        )
        return [base for own in found for base in own if base.classes and base is not unit]

    def listed_in_all(self, file: str) -> set[str]:
        """Return the names in a file's `__all__`."""
        nodes = nodes_in(self.binding(file, "__all__"))
        return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}

    def is_public(self, file: str, name: str) -> bool:
        """Say whether a name is meant for code outside the program."""
        if listed := self.listed_in_all(file):
            return name in listed
        return not name.startswith("_") and not re.match(r"_[^_]", PurePosixPath(file).name)

    def may_look_up(self, name: str) -> bool:
        """Say whether some code may put a name together, as `getattr(self, "_on_" + kind)` does."""
        return any(name.startswith(own) or name.endswith(own) for own in self._affixes)

    @cached_property
    def _affixes(self) -> set[str]:
        if "affixes" not in self.program.memo:
            files = (own for file, own in self.program.files.items() if is_examined(file))
            texts = (own.decode("latin-1") for own in files if _BY_TEXT.search(own))
            found = (found for text in texts for found in _AFFIX.findall(text))
            self.program.memo["affixes"] = {"".join(own) for own in found}
        return {*self.program.memo["affixes"]}

    def needed(self, roots: Sequence[Unit], stops: Collection[Unit] = ()) -> list[Unit]:
        """Return what some units use, and the statements that may alter that at import."""
        units = self.used(roots, stops)
        loose = [unit for file in {own.file for own in roots} for unit in self.binding(file, "")]
        while more := [
            unit
            for unit in loose
            if unit not in units
            and ((altered := self._altered(unit)) is None or not altered.isdisjoint(units))
        ]:
            units = self.used(roots := [*roots, *more], stops)
        return units

    def used(self, roots: Sequence[Unit], stops: Collection[Unit] = ()) -> list[Unit]:
        """Return some units and all that they use, the nearest first, but not what `stops` use.

        With any `stops`, only what may run is followed, and a class among them gives no member that
        is not named.
        """
        seen, attributes, classes = dict.fromkeys(roots), set[str](), set[tuple[str, str]]()
        for unit in (waiting := [*seen]):
            is_stop, following = unit in stops and unit not in roots, list[Unit]()
            if isinstance(unit.node, ast.ClassDef) and not unit.owner:
                classes.add((unit.file, unit.name))
                for member in self.members(unit):
                    is_due = member.is_implicit and not is_stop
                    following += [member] if is_due or member.members & attributes else []
                following += self.bases(unit)
            if not is_stop:
                following += self._used(unit, bool(stops))
                for name, is_anyones in unit.attributes.items():
                    attributes.add(name)
                    following += [
                        member
                        for member in self._named.get(name, ())
                        if (member.file, member.owner) in classes
                        or (is_anyones and name not in _COMMON)
                        or (syntax.is_private(name) and self._descends(member, unit))
                    ]
            new = dict.fromkeys(own for own in following if own not in seen)
            waiting += new
            seen |= new
        return waiting

    def _used_by(self, unit: Unit, if_run: bool) -> list[Unit]:
        used = self.imported(unit)
        is_starred = any(own.is_import for own in self.binding(unit.file, ""))
        for name in sorted(unit.uses - unit.hinted if if_run else unit.uses):
            used += (here := self.binding(unit.file, name))
            if not here and (name[0] == "." or is_starred):
                used += self._elsewhere(unit.file, name.removeprefix("."))
        return used

    def _descends(self, member: Unit, other: Unit) -> bool:
        """Say whether one member's class comes from another's."""
        for head in (classes := self.binding(member.file, member.owner)):
            classes += [base for base in self._bases(head) if base not in classes]
        return any((head.file, head.name) == (other.file, other.owner) for head in classes)

    def _elsewhere(self, file: str, name: str) -> list[Unit]:
        return [
            own for own in self._binding.get(name, ()) if not own.is_import and own.file != file
        ]

    def _altered_by(self, unit: Unit) -> set[Unit] | None:
        """Return what a statement that binds no name can alter, or None if that may be anything."""
        if not isinstance(unit.node, ast.Expr | ast.Assign | ast.AugAssign):
            return None
        nodes = nodes_in(used := self.used([unit]))
        is_dynamic = any(getattr(node, "id", "") in _DYNAMIC for node in nodes)
        if is_dynamic or any(isinstance(node, Import | ast.Global) for node in nodes):
            return None
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        handled = {node.id for node in nodes if isinstance(node, ast.Name) and node not in called}
        return {own for own in used if not isinstance(own.node, Function) or own.binds & handled}


def nodes_in(units: Iterable[Unit]) -> list[ast.AST]:
    """Return every node of some units."""
    return [node for unit in units for node in unit.nodes]


def risks_of(units: Iterable[Unit]) -> set[str]:
    """Return the risks of any of some units."""
    return {risk for unit in units for risk in unit.risks}


def _units(file: str, tree: ast.Module, tops: set[str]) -> Iterator[Unit]:
    body, modules = [*_running(tree.body)], set[str]()
    functions = [node.name for node in body if isinstance(node, Function)]
    for line in (own for own in body if isinstance(own, Import)):
        sources = [line.module or ""] if isinstance(line, ast.ImportFrom) else []
        sources += [alias.name for alias in line.names if not sources]
        if getattr(line, "level", 0) or tops & {name.partition(".")[0] for name in sources}:
            modules |= _bound(line)
    for node in body:
        if isinstance(node, Import):
            yield from (Unit(file, syntax.but(node, names=[own]), modules) for own in node.names)
        elif isinstance(node, ast.ClassDef):
            yield Unit(file, syntax.but(node, body=[], end_lineno=node.lineno), modules)
            yield from (Unit(file, own, modules, node.name) for own in _running(node.body))
        else:
            unit = Unit(file, node, modules)
            # A function that singledispatch registers is a part of the one that it names.
            named = {ast.unparse(own) for _, own in syntax.decorators(node)}
            unit.binds |= {name for name in functions if f"{name}.register" in named}
            yield unit


def _running(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield the statements that do something, and are not only for a type checker."""
    for node in body:
        marks = {ast.unparse(own).rpartition(".")[2] for own, _ in syntax.decorators(node)}
        if isinstance(node, ast.If) and re.match(r"(\w+\.)?TYPE_CHECKING$", ast.unparse(node.test)):
            yield from _running(node.orelse)
        elif not (syntax.is_docstring(node) or isinstance(node, ast.Pass) or "overload" in marks):
            yield node


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", "")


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
