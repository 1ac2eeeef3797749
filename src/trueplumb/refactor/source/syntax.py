"""Small questions about a syntax tree."""

import ast
import copy
import re
from collections.abc import Iterator
from typing import Any, TypeVar

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Lines = set[tuple[str, int]]
_Node = TypeVar("_Node", bound=ast.AST)
# Whatever these decorators do, calls of the function show.
_EVIDENT = re.compile(
    r"((functools|dataclasses|typing|abc|enum)\.)?(property|staticmethod|classmethod|dataclass|wraps"
    r"|cache|lru_cache|cached_property|total_ordering|overload|override|final|abstractmethod|unique)"
    r"|(contextlib\.)?(async)?contextmanager"
    r"|\w+\.(setter|getter|deleter)"
)


def lines_of(file: str, node: ast.stmt) -> Lines:
    """Return the lines that a statement spans, each with its file."""
    return {(file, line) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def names_in(*nodes: ast.AST) -> set[str]:
    """Return the names that some nodes mention."""
    return {own.id for node in nodes for own in ast.walk(node) if isinstance(own, ast.Name)}


def is_docstring(node: object) -> bool:
    """Say whether a statement is a bare constant, which does nothing."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def definitions(node: ast.AST) -> Iterator[Definition]:
    """Yield what a module or a statement defines, even under an `if` or a `try`."""
    for child in [node] if isinstance(node, Definition) else ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from definitions(child)


def members_of(node: ast.stmt) -> list[ast.stmt]:
    """Return the statements of a class, or else the statement itself."""
    return node.body if isinstance(node, ast.ClassDef) else [node]


def decorators(node: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """Return each decorator of a definition, and the same without its arguments."""
    every = getattr(node, "decorator_list", ())
    return [(own, own.func if isinstance(own, ast.Call) else own) for own in every]


def own_decorators(node: ast.AST) -> list[ast.expr]:
    """Return a definition's decorators, but for Python's own that hide nothing from a call."""
    return [own for own, name in decorators(node) if not _EVIDENT.fullmatch(ast.unparse(name))]


def locals_of(scope: ast.AST) -> dict[str, bool]:
    """Return the names of a function or a comprehension, and whether each is a mere variable."""
    if generators := getattr(scope, "generators", None):
        stored = (n for own in generators for n in ast.walk(own.target) if isinstance(n, ast.Name))
        return {node.id: True for node in stored if isinstance(node.ctx, ast.Store)}
    body = getattr(scope, "body", [])
    waiting = [*body] if isinstance(body, list) else [body]
    variables, shared = set[str](), set[str]()
    named = {n.arg for n in ast.iter_child_nodes(vars(scope)["args"]) if isinstance(n, ast.arg)}
    for node in waiting:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.ExceptHandler(name=str(name)):
                variables.add(name)
            case ast.Global(names) | ast.Nonlocal(names):
                shared.update(names)
            case ast.alias(name, alias):
                named.add((alias or name).partition(".")[0])
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
                named.add(name)
            case ast.MatchMapping(rest=str(name)):
                named.add(name)
        if isinstance(node, Definition):
            named.add(node.name)
        elif isinstance(node, ast.comprehension):
            waiting += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return {name: name not in named for name in (variables | named) - shared}


def is_private(name: str) -> bool:
    """Say whether a name starts with an underscore, and is none of Python's special names."""
    return name.startswith("_") and not (name.startswith("__") and name.endswith("__"))


def but(node: _Node, **fields: Any) -> _Node:
    """Return a copy of a node, with other values in some fields."""
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def type_text(hint: ast.expr) -> str:
    """Return an annotation's text, which is the same for the spellings of one type."""
    match hint:
        case ast.Constant(str(text)) if re.fullmatch(r"[\w.]+(\[.*\])?( \| .*)?", text):
            try:
                return type_text(ast.parse(text, mode="eval").body)
            except SyntaxError:
                return text
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{type_text(left)} | {type_text(right)}"
        case ast.Subscript(generic, inner):
            name, parts = (
                type_text(generic),
                inner.elts if isinstance(inner, ast.Tuple) else [inner],
            )
            texts = [*map(ast.unparse if name == "Literal" else type_text, parts)]
            if name in ("Optional", "Union"):
                return " | ".join([*texts, "None"] if name == "Optional" else texts)
            return f"{name}[{', '.join(texts)}]"
        case ast.Name(name) | ast.Attribute(ast.Name("typing" | "t" | "abc"), name):
            is_alias = name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")
            return name.lower() if is_alias else name
    return ast.unparse(hint)


def parameters_of(node: ast.stmt) -> list[str]:
    """Return a function's parameters and their kinds, and how it is reached from its class."""
    if not isinstance(node, Function):
        return []
    args = node.args
    kinds = (args.posonlyargs, args.args, [args.vararg], args.kwonlyargs, [args.kwarg])
    marks = {*map(ast.unparse, node.decorator_list)} & {"property", "staticmethod", "classmethod"}
    names = [" ".join(arg.arg for arg in own if arg) for own in kinds]
    return [type(node).__name__, *names, str(len(args.defaults)), *marks]
