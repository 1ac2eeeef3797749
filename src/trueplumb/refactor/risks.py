"""What in a piece of code makes a rewrite likely to go wrong, or its results likely to vary."""

import ast
from collections.abc import Iterable

_BY_NAME = {
    "rounding": "round quantize floor ceil trunc float Decimal divmod fsum",
    "order": "sorted sort set frozenset reversed reverse most_common heappush heappop heapify "
    "nlargest nsmallest popitem hash min max listdir glob",
    "clock": "now today utcnow time_ns monotonic perf_counter localtime gmtime ctime sleep",
    "randomness": "random randint randrange shuffle uuid1 uuid4 urandom secrets",
    "I/O": "open print input read_text write_text read_bytes write_bytes urlopen socket subprocess "
    "environ getenv stdout stderr stdin logging logger requests",
}
_RISK_OF = {name: risk for risk, names in _BY_NAME.items() for name in names.split()}
_CHANGING = {"append", "extend", "insert", "pop", "remove", "clear", "update", "setdefault"}
_CHANGING |= {"sort", "reverse", "add", "discard", "popitem", "popleft", "appendleft"}
RISKS = ("rounding", "order", "mutation", "clock", "randomness", "I/O")


def risks_of(nodes: Iterable[ast.AST]) -> list[str]:
    """Name the risks that the code shows. They are read from names, so some may be missed."""
    found: set[str | None] = set()
    for top in nodes:
        given = {node.arg for node in ast.walk(top) if isinstance(node, ast.arg)}
        for node in ast.walk(top):
            match node:
                case ast.Attribute(ast.Name("time"), "time") | ast.Call(ast.Name("time"), [], []):
                    found.add("clock")
                case ast.Name(name) | ast.Attribute(attr=name) if name in _RISK_OF:
                    found.add(_RISK_OF[name])
                case ast.Div() | ast.FloorDiv() | ast.Constant(float()):
                    found.add("rounding")
                case ast.Set() | ast.SetComp():
                    found.add("order")
            if _changes(node, given):
                found.add("mutation")
    return [risk for risk in RISKS if risk in found]


def _changes(node: ast.AST, given: set[str]) -> bool:
    """Say whether a node alters a global, or something that was passed in."""
    if not isinstance(node, ast.Attribute | ast.Subscript):
        return isinstance(node, ast.Global | ast.Nonlocal)
    if isinstance(node.ctx, ast.Load) and getattr(node, "attr", None) not in _CHANGING:
        return False
    owner = node.value
    while isinstance(owner, ast.Attribute | ast.Subscript):
        owner = owner.value
    return isinstance(owner, ast.Name) and owner.id in given


def may_vary(nodes: Iterable[ast.AST]) -> bool:
    """Say whether the code uses a set or chance, by which a few runs could agree by luck."""
    nodes = list(nodes)
    every = (node for top in nodes for node in ast.walk(top))
    sets = (
        isinstance(n, ast.Set | ast.SetComp) or getattr(n, "id", "") in ("set", "frozenset", "hash")
        for n in every
    )
    return any(sets) or "randomness" in risks_of(nodes)
