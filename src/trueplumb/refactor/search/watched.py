"""The functions whose calls by the tests can be compared for a target."""

import ast
import re
from collections.abc import Iterator, Sequence

from trueplumb.refactor.guest.suite.functions import NESTED
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Definition, Function, definitions

_ROUTE = re.compile(r"\w+\.(route|get|post|put|patch|delete)\(")


def _functions(program: Program, target: Target) -> dict[str, Function]:
    """Return a target's function, or the methods of its class, as a probe names them."""
    tops: Iterator[Definition] = definitions(program.tree(target.file))
    top = next((node for node in tops if node.name == target.name), None)
    if isinstance(top, ast.ClassDef):
        methods = (node for node in top.body if isinstance(node, Function))
        return {f"{target.file}:{top.name}.{node.name}": node for node in methods}
    return {f"{target.file}:{top.name}": top} if top else {}


def public_in(target: Target, programs: Sequence[Program]) -> Iterator[str]:
    """Yield the functions through which other code uses a target, or the objects of its class.

    A call is watched inside its decorators, so it cannot be compared if those differ.
    """
    ours, theirs = (_functions(program, target) for program in (programs[0], programs[-1]))
    for name, node in ours.items():
        is_public = node.name[0] != "_" or node.name.endswith("__")
        if name in theirs and (is_public or node.name == (target.method or target.name)):
            old, new = ([*map(ast.dump, own.decorator_list)] for own in (node, theirs[name]))
            yield from [name] if old == new else []


def watched_for(target: Target, programs: Sequence[Program]) -> Iterator[str]:
    """Yield a target's functions, and those nested in it that it hands over, such as routes."""
    ours, theirs = (_functions(program, target) for program in (programs[0], programs[-1]))
    for name in public_in(target, programs):
        if not target.method or name.endswith(f".{target.method}"):
            yield name
            alike = _handed_over(ours[name]) & _handed_over(theirs[name])
            yield from sorted(f"{name}{NESTED}{own}" for own, _ in alike)


def _handed_over(maker: Function) -> set[tuple[str, str]]:
    """Return each function that one makes, and neither calls nor returns, with its parameters."""
    nodes = [*ast.walk(maker)]
    used: list[ast.AST] = [n.func for n in nodes if isinstance(n, ast.Call)]
    used += [n for own in nodes if isinstance(own, ast.Return) for n in ast.walk(own)]
    names = {node.id for node in used if isinstance(node, ast.Name)}
    return {
        (node.name, str([*(arg.arg for arg in node.args.args), *_wrappers(node)]))
        for node in nodes[1:]
        if isinstance(node, Function) and node.name not in names
    }


def _wrappers(function: Function) -> list[str]:
    """Return its decorators, but for those that only register it as a route."""
    return [text for text in map(ast.unparse, function.decorator_list) if not _ROUTE.match(text)]
