"""What in a piece of code makes a rewrite likely to go wrong, or its results likely to vary."""

import ast
import re
from collections.abc import Iterable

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
_ENCODING = re.compile(r"encod|decod|bytes|utf|latin|ascii|cp\d|iso.?8859|'[rwax]b'", re.IGNORECASE)
RISKS = ("rounding", "order", "mutation", "clock", "randomness", "I/O")


def risks_of(nodes: Iterable[ast.AST]) -> list[str]:
    """Name the risks that the code shows. They are read from names, so some may be missed."""
    found: set[str | None] = set()
    for top in nodes:
        given = {node.arg for node in ast.walk(top) if isinstance(node, ast.arg)}
        for node in ast.walk(top):
            match node:
                case ast.Attribute(ast.Name("time"), "time" | "strftime") | ast.Call(
                    ast.Name("time"), [], []
                ):
                    found.add("clock")
                case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name) if (
                    name in _RISK_OF
                ):
                    found.add(_RISK_OF[name])
                case ast.Div() | ast.FloorDiv() | ast.Constant(float()):
                    found.add("rounding")
                case ast.Set() | ast.SetComp():
                    found.add("order")
            if isinstance(node, ast.Global | ast.Nonlocal) or given & {*_altered(node)}:
                found.add("mutation")
    return [risk for risk in RISKS if risk in found]


def altered_by(top: ast.AST) -> set[str]:
    """Return the names whose values some code alters, or that it declares global."""
    return {name for node in ast.walk(top) for name in _altered(node)}


def _altered(node: ast.AST) -> list[str]:
    if not isinstance(node, ast.Attribute | ast.Subscript):
        return node.names if isinstance(node, ast.Global | ast.Nonlocal) else []
    if isinstance(node.ctx, ast.Load) and getattr(node, "attr", None) not in _CHANGING:
        return []
    owner = node.value
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return [owner.id] if isinstance(owner, ast.Name) else []


def names_encoding(nodes: Iterable[ast.AST]) -> bool:
    """Say whether the code may choose how a text is encoded."""
    return any(_ENCODING.search(ast.unparse(node)) for node in nodes)


def uses_sets(nodes: Iterable[ast.AST]) -> bool:
    """Say whether the code may depend on the hash seed."""
    return any(
        isinstance(node, ast.Set | ast.SetComp)
        or getattr(node, "id", "") in ("set", "frozenset", "hash")
        for top in nodes
        for node in ast.walk(top)
    )
