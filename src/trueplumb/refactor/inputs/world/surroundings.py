"""The definitions that a function may run, and those that may run it, in any file."""

import ast
import contextlib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from trueplumb.errors import InputError
from trueplumb.refactor.inputs.analysis.functions import resolved
from trueplumb.refactor.inputs.analysis.scopes import Module
from trueplumb.refactor.source.program import Program, is_examined
from trueplumb.refactor.source.syntax import Definition, Function, but, definitions, names_in

_MOST_LINES, _FARTHEST, _MOST_USERS = 900, 4, 200


class Piece(NamedTuple):
    """A definition or an assignment, with its module."""

    module: Module
    node: ast.stmt

    def imported(self) -> set[str]:
        """Return what it names of other modules, such as "flask.request" or "requests."."""
        imports = self.module.imports
        return {".".join(imports[name]) for name in names_in(self.node) if name in imports}


def code_of(program: Program, starts: Collection[tuple[str, str, str | None]]) -> list[Piece]:
    """Return some functions, by file, name and method, and then the nearest of what they use."""
    pieces = []
    for file, name, method in (own for own in starts if own[0] in program.files):
        module = Module(program, file, original=True)
        nodes = (own for own in definitions(module.tree) if own.name == name)
        pieces += [Piece(module, _around(node, method)) for node in nodes]
    seen, lines = {(own.module.file, own.node.lineno) for own in pieces}, 0
    for piece in pieces:
        for other in _used_by(piece) if lines < _MOST_LINES else ():
            size = (other.node.end_lineno or 0) - other.node.lineno
            if (other.module.file, other.node.lineno) not in seen and lines + size < _MOST_LINES:
                seen.add((other.module.file, other.node.lineno))
                pieces.append(other)
                lines += size + 5
    return pieces


def users_of(program: Program, names: Collection[str]) -> list[tuple[str, str]]:
    """Return the file and name of each definition that mentions a name, or one of those in turn."""
    users, edge = dict[tuple[str, str], None](), {*names}
    for _ in range(_FARTHEST):
        if not edge or len(users) > _MOST_USERS:
            break
        files = files_with(program, rf"\b({'|'.join(edge)})\b")
        every = ((file, node) for file, tree in files for node in definitions(tree))
        found = [(f, n.name) for f, n in every if (f, n.name) not in users and _words(n) & edge]
        users |= dict.fromkeys(found)
        edge = {name for _, name in found}
    return [*users]


def files_with(program: Program, pattern: str) -> Iterator[tuple[str, ast.Module]]:
    """Yield the program's own files whose text has a pattern."""
    search = re.compile(pattern.encode(), re.MULTILINE).search
    for file in sorted(program.files, key=len):
        if (is_examined(file) or file in program.loose) and search(program.files[file]):
            with contextlib.suppress(InputError):
                yield file, program.tree(file)


def edited_names(original: Program, candidate: Program) -> set[str]:
    """Return the names of the definitions whose text differs."""
    texts = Counter[tuple[str, str]]()
    for file in filter(original.is_code, original.differing(candidate)):
        with contextlib.suppress(InputError):
            for program in (original, candidate):
                texts.update((own.name, _dumped(own)) for own in definitions(program.tree(file)))
    return {name for (name, _), count in texts.items() if count % 2}


_dumped = lru_cache(5_000)(ast.dump)


def client_at(programs: Sequence[Program], file: str, line: int) -> str | None:
    """Return the global whose method a line calls, if both versions make it alike."""
    text = "".join(programs[0].source(file).split("\n")[line - 1 : line])
    for name in re.findall(r"(?<![\w.])(\w+)\.\w+", text):
        makers = []
        for tree in (program.tree(file) for program in programs):
            tops = (own for own in tree.body if not isinstance(own, Definition | ast.Import))
            makers.append([ast.dump(own) for own in tops if name in _bound_by(own)])
        is_module = any(
            f"/{own}".endswith((f"/{name}.py", f"/{name}/__init__.py")) for own in programs[0].files
        )
        if makers[0] and makers[0] == makers[-1] and not is_module and name[0].islower():
            return str(name)
    return None


def _bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.ImportFrom):
        return {own.asname or own.name for own in node.names}
    names = (own for own in ast.walk(node) if isinstance(own, ast.Name))
    return {own.id for own in names if isinstance(own.ctx, ast.Store)}


def neighbours_of(module: Module, name: str, method: str | None) -> dict[str, int]:
    """Count the attributes that each method of a class shares with one of them."""
    kind = module.defined.get(name)
    if not isinstance(kind, ast.ClassDef) or method is None:
        return {}
    used = _attributes(_around(kind, method, making=False))
    return {
        own.name: len(_attributes(own) & used) for own in kind.body if isinstance(own, Function)
    }


def _around(node: Definition, method: str | None, *, making: bool = True) -> Definition:
    """Return a class with one method, those that it calls, and what makes an instance."""
    if method is None or not isinstance(node, ast.ClassDef):
        return node
    names = [method, *["__init__"] * making]
    for name in names:
        for own in (own for own in node.body if isinstance(own, Function) and own.name == name):
            names += sorted(_attributes(own) - {*names})
    kept = [own for own in node.body if not isinstance(own, Function) or own.name in names]
    return but(node, body=kept or [ast.Pass()])


def _used_by(piece: Piece) -> Iterator[Piece]:
    module, names = piece.module, names_in(piece.node)
    nodes = (own for own in ast.walk(piece.node) if isinstance(own, ast.Name | ast.Attribute))
    yield from (Piece(*found) for own in nodes if (found := resolved(module, own)))
    for node in module.tree.body:
        match node:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name in names:
                yield Piece(module, node)


def _attributes(node: ast.AST) -> set[str]:
    every = (own for own in ast.walk(node) if isinstance(own, ast.Attribute))
    return {own.attr for own in every if getattr(own.value, "id", "") in ("self", "cls")}


@lru_cache(5_000)
def _words(node: ast.AST) -> set[str]:
    return {getattr(own, "id", None) or getattr(own, "attr", "") for own in ast.walk(node)}
