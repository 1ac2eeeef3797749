"""Questions about a syntax tree: what it defines, what it risks, and what its classes show."""

import ast
import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from trueplumb.errors import InputError
from trueplumb.refactor.source.program import Program

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Lines = set[tuple[str, int]]
_Node = TypeVar("_Node", bound=ast.AST)
# Whatever these decorators do, calls of the function show.
_EVIDENT = re.compile(
    r"((functools|dataclasses|typing|abc|enum)\.)?(property|staticmethod|classmethod|dataclass|wraps"
    r"|cache|lru_cache|cached_property|total_ordering|overload|override|final|abstractmethod|unique)"
    r"|\w+\.(setter|getter|deleter)"
)
_BY_NAME = {
    "rounding": "round quantize floor ceil trunc float Decimal divmod fsum",
    "order": "sorted sort set frozenset reversed reverse most_common heappush heappop heapify "
    "nlargest nsmallest popitem hash min max listdir glob",
    "clock": "now today default_timer monotonic_ns perf_counter_ns "
    "utcnow time_ns monotonic perf_counter localtime gmtime ctime sleep",
    "randomness": "random randint randrange shuffle uuid1 uuid4 urandom secrets choice "
    "choices sample uniform",
    "I/O": "open print input read_text write_text read_bytes write_bytes urlopen socket subprocess "
    "environ getenv stdout stderr stdin logging logger requests",
}
_RISK_OF = {name: risk for risk, names in _BY_NAME.items() for name in names.split()}
_CHANGING = {"append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault"}
_CHANGING |= {"sort", "reverse", "add", "discard", "popitem", "popleft", "appendleft"}
RISKS = ("rounding", "order", "mutation", "clock", "randomness", "I/O")
_IMPURE = {"mutation", "clock", "randomness", "I/O"}


def lines_of(file: str, node: ast.stmt) -> Lines:
    """Return the lines that a statement spans, each with its file."""
    return {(file, line) for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def names_in(*nodes: ast.AST) -> set[str]:
    """Return the names that some nodes mention."""
    return {own.id for node in nodes for own in ast.walk(node) if isinstance(own, ast.Name)}


def is_docstring(node: ast.AST) -> bool:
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


def but(node: _Node, **fields: Any) -> _Node:
    """Return a copy of a node, with other values in some fields."""
    other = copy.copy(node)
    vars(other).update(fields)
    return other


def risks_in(top: ast.AST) -> set[str]:
    """Name the risks that code shows. They are read from names, so some may be missed.

    Besides `RISKS`, which a report lists, there is "hash seed".
    """
    risks, nodes = set[str](), [*ast.walk(top)]
    arguments = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name("time"), "time" | "strftime"):
                risks.add("clock")
            case ast.Call(ast.Name("time"), [], []):
                risks.add("clock")
            case ast.Set() | ast.SetComp() | ast.Name("set" | "frozenset" | "hash"):
                risks |= {"order", "hash seed"}
            case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name) if name in _RISK_OF:
                risks.add(_RISK_OF[name])
            case ast.Div() | ast.FloorDiv() | ast.Constant(float()):
                risks.add("rounding")
        if isinstance(node, ast.Global | ast.Nonlocal) or arguments & {*altered_by(node)}:
            risks.add("mutation")
    return risks


def altered_by(node: ast.AST) -> list[str]:
    """Return the names whose values one node alters, or that it declares global."""
    if not isinstance(node, ast.Attribute | ast.Subscript):
        return node.names if isinstance(node, ast.Global | ast.Nonlocal) else []
    if isinstance(node.ctx, ast.Load) and getattr(node, "attr", None) not in _CHANGING:
        return []
    owner = node.value
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return [owner.id] if isinstance(owner, ast.Name) else []


def fields_of(program: Program, examined: Sequence[str]) -> dict[str, list[str]]:
    """Return each class's public attributes, properties, and readers such as `total()`.

    Of classes with one name, that in an `examined` file counts.
    """
    fields: dict[str, list[str]] = {}
    for file in sorted(filter(program.is_code, program.files), key=examined.__contains__):
        # A file that cannot be parsed matters only if it is imported, and the sandbox reports that.
        with contextlib.suppress(InputError):
            fields |= {
                node.name: [name for name in dict.fromkeys(_fields(node)) if name[0] != "_"]
                for node in definitions(program.tree(file))
                if isinstance(node, ast.ClassDef)
            }
    return {name: own for name, own in fields.items() if own}


def _fields(node: ast.ClassDef) -> Iterator[str]:
    is_exception = any(ast.unparse(base).endswith(("Error", "Exception")) for base in node.bases)
    for member in node.body:
        if isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name):
            if "ClassVar" not in (hint := ast.unparse(member.annotation)) and "InitVar" not in hint:
                yield member.target.id
        elif isinstance(member, ast.Assign) and is_exception:
            yield from (target.id for target in member.targets if isinstance(target, ast.Name))
        elif isinstance(member, Function):
            if any(ast.unparse(d).endswith("property") for d in member.decorator_list):
                yield member.name
            elif _only_reads(member):
                yield f"{member.name}()"
            for part in ast.walk(member):
                match part:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        yield name


def _only_reads(method: Function) -> bool:
    """Say whether a method needs no argument, returns a value, and plainly changes nothing."""
    args = method.args
    if isinstance(method, ast.AsyncFunctionDef) or method.decorator_list or args.kwonlyargs:
        return False
    for node in ast.walk(method):
        match node:
            case ast.Expr(ast.Call()) | ast.Call(ast.Name("next" | "heappop")):
                return False
            case ast.Call(ast.Attribute(ast.Name("self") | ast.Call(ast.Name("super")))):
                return False
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(method))
    return returns and len(args.args) == 1 and _IMPURE.isdisjoint(risks_in(method))
