"""What in a piece of code makes a rewrite likely to go wrong, or its results likely to vary."""

import ast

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
