"""The code around a value: the functions that hold it, and what their files import and define."""

import ast
import builtins
import contextlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from trueplumb.errors import InputError
from trueplumb.refactor.inputs.libraries.schemas import texts_in
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.syntax import Definition, Function

# Plain data raises these too, so a handler for one may not be meant for a call.
_OF_DATA = re.compile(r"(Key|Index|Lookup|Value|Type|Attribute|Division|Decode)Error$|StopIter")
_ANY_FAULT = "RuntimeError"


class Module:
    """A file of one version of the program."""

    def __init__(self, program: Program, file: str, *, original: bool) -> None:
        self.program, self.file, self.original = program, file, original
        self.tree, self.name = program.tree(file), program.module(file)
        self.defined = {own.name: own for own in self.tree.body if isinstance(own, Definition)}
        self._modules: dict[str, Module] = program.memo.setdefault(("modules", original), {})
        self._modules.setdefault(file, self)

    @cached_property
    def imports(self) -> dict[str, tuple[str, str]]:
        """The module that each imported name comes from, and its name there if it is a member."""
        package = self.name if self.file.endswith("__init__.py") else self.name.rpartition(".")[0]
        found = {}
        for node in _statements(self.tree):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    top = alias.name.partition(".")[0]
                    found[alias.asname or top] = alias.name if alias.asname else top, ""
            elif isinstance(node, ast.ImportFrom):
                base = package.rsplit(".", node.level - 1)[0] if node.level else ""
                home = ".".join(filter(None, (base, node.module)))
                found |= {alias.asname or alias.name: (home, alias.name) for alias in node.names}
        return found

    @cached_property
    def packages(self) -> set[str]:
        """The top-level packages that it imports."""
        return {home.partition(".")[0] for home, _ in self.imports.values()}

    def find(self, name: str, home: str) -> "tuple[Module, Definition] | None":
        """Find a definition in the program's module `home`, or else in the package of that name."""
        for file in self._files(home) if name else ():
            if any(
                f"{word} {name}".encode() in self.program.files[file] for word in ("def", "class")
            ):
                with contextlib.suppress(InputError):
                    if file not in self._modules:
                        Module(self.program, file, original=self.original)
                    if node := self._modules[file].defined.get(name):
                        return self._modules[file], node
        return None

    def with_users(self, name: str, most: int) -> list[Definition]:
        """Return one of its definitions, and the shortest of those that call it."""
        if name not in self.defined:
            return []
        calls, lines = re.compile(rf"\b{name}\(").search, self.program.source(self.file).split("\n")
        others = (own for own in self.defined.values() if own.name != name)
        texts = {own: "\n".join(lines[own.lineno - 1 : own.end_lineno]) for own in others}
        users = sorted((n for n in texts if calls(texts[n])), key=lambda own: len(texts[own]))
        return [self.defined[name], *users[:most]]

    @cached_property
    def texts(self) -> list[str]:
        """Every text in it."""
        return [*texts_in(ast.walk(self.tree))]

    def _files(self, home: str) -> Iterator[str]:
        names = next(iter(self._modules.values()))._names
        return (file for name, file in names if name.startswith(f"{home}."))

    @cached_property
    def _names(self) -> list[tuple[str, str]]:
        files = sorted(filter(is_examined, self.program.files), key=len)
        return [(f"{self.program.module(file)}.", file) for file in files]

    def faults(self, node: ast.Try) -> list[str]:
        """Return the exceptions that a `try` expects of its calls, as a probe names them."""
        risky = [
            n for own in node.body for n in ast.walk(own) if isinstance(n, ast.Call | ast.Subscript)
        ]
        kinds = [own.type or ast.Name("Exception") for own in node.handlers]
        kinds = [k for own in kinds for k in (own.elts if isinstance(own, ast.Tuple) else [own])]
        faults = [_ANY_FAULT] if node.finalbody else []
        for text in map(ast.unparse, kinds):
            head, dot, rest = text.partition(".")
            if _OF_DATA.search(text) and (len(risky) > 1 or not self.original):
                continue
            if text in ("Exception", "BaseException"):
                faults.append(_ANY_FAULT)
            elif head in self.imports:
                home, member = self.imports[head]
                faults.append(f"load({home!r}){'.' * bool(member)}{member}{dot}{rest}")
            elif head in self.defined or head.isupper():
                faults.append(f"load({self.name!r}).{text}")
            elif hasattr(builtins, text):
                faults.append(text)
        return faults


class Scope:
    """A function of a `module`, or a method of `owner`. Its callers expect its `faults`."""

    def __init__(self, node: Function, module: Module, owner: str = "") -> None:
        self.node, self.module, self.owner = node, module, owner
        self.callees: dict[Scope, None] = {}
        self.faults: list[str] = []

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Its nodes, and those of the module's constants that it names."""
        nodes = [own for part in self.node.body for own in ast.walk(part)]
        names = {own.id for own in nodes if isinstance(own, ast.Name)}
        constants = (value for name, value in _assigned(self.module.tree.body) if name in names)
        return nodes + [own for value in constants for own in ast.walk(value)]

    @cached_property
    def words(self) -> set[str]:
        """The names, attributes and keywords in it."""
        fields = ("id", "attr", "arg")
        return {word for own in self.nodes for f in fields if (word := getattr(own, f, None))}

    @cached_property
    def repeats(self) -> bool:
        """Whether it can follow a value to any depth, in a `while` or by calling itself."""
        is_recursive = self.node.name in self.words or any(self in o.callees for o in self.callees)
        return is_recursive or any(isinstance(own, ast.While) for own in self.nodes)

    @cached_property
    def _values(self) -> dict[str, ast.expr]:
        return dict(_assigned([*self.module.tree.body, *self.nodes]))

    def texts(self, node: ast.AST | None, depth: int = 0) -> list[str]:
        """Return the texts that a literal holds, or a name that is given one."""
        match node:
            case ast.Constant(str(text)):
                return [text]
            case ast.List(items) | ast.Tuple(items) | ast.Set(items) | ast.Dict(items):
                return [text for item in items for text in self.texts(item, depth)]
            case ast.Name(name) if depth < 3:
                return self.texts(self._values.get(name), depth + 1)
        return []


def with_callees(scopes: Iterable[Scope]) -> list[Scope]:
    """Return some scopes, and all that they call."""
    seen = dict.fromkeys(scopes)
    for scope in (every := [*seen]):
        every += [own for own in scope.callees if own not in seen]
        seen |= scope.callees
    return every


def mention(scopes: Iterable[Scope], words: set[str]) -> bool:
    """Say whether some functions have any of these names, attributes or keywords."""
    return any(not scope.words.isdisjoint(words) for scope in scopes)


def is_named(name: str, words: str) -> bool:
    """Say whether the last word of a name is one of these."""
    return re.search(rf"(?i)(^|_)({words.replace(' ', '|')})\d*$", name) is not None


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for field in ("body", "orelse", "handlers"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


def _assigned(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        match node:
            case (
                ast.Assign([ast.Name(name)], value)
                | ast.AnnAssign(ast.Name(name), value=ast.expr() as value)
                | ast.For(ast.Name(name), value)
                | ast.comprehension(ast.Name(name), value)
            ):
                yield name, value
