"""What a function's text says of the calls in it, before any value is followed."""

import ast
import collections
import datetime
import decimal
from collections.abc import Iterable, Iterator

from trueplumb.refactor.inputs.analysis.scopes import Scope, is_named
from trueplumb.refactor.source.syntax import names_in

_PLAIN = (str, bytes, int, float, list, set, collections.Counter, collections.OrderedDict)
_TIMES = (datetime.datetime, datetime.timedelta)
_OF_PLAIN_DATA = {
    n for kind in (*_PLAIN, *_TIMES, collections.deque, decimal.Decimal) for n in dir(kind)
}
# Plain data has these too, but a collaborator is likelier to.
_OF_PLAIN_DATA -= {"max", "min", "fromkeys", "now", "today", "compare", "shift", "normalize"}
_COLLABORATORS = "client session store repo repository service api gateway db backend provider "
_COLLABORATORS += "mailer bus storage dao manager http redis cache conn connection"
_BY_KEY = ("get", "get_one", "get_or_404")
_OF_QUERIES = ("all", "first", "one", "one_or_none", "scalar_one", "scalar_one_or_none")
_AWAITING = {"gather", "wait", "wait_for", "as_completed", "create_task", "ensure_future", "shield"}


def is_foreign(call: ast.Call) -> bool:
    """Say whether no plain data has the method that is called."""
    name = getattr(call.func, "attr", "__call__")
    return name not in _OF_PLAIN_DATA or (name in ("get", "add") and bool(call.keywords))


def is_collaborator(name: str) -> bool:
    """Say whether a name is that of an object which does work for others."""
    return is_named(name, _COLLABORATORS)


def is_tried_again(call: ast.Call, scope: Scope) -> bool:
    """Say whether a loop makes the very same call until it is content, as one that retries does."""
    loops = [own for own in scope.nodes if isinstance(own, ast.For | ast.While)]
    for loop in loops[::-1]:
        if call in (inside := {node for own in loop.body for node in ast.walk(own)}):
            stored = (n for n in ast.walk(loop) if isinstance(getattr(n, "ctx", None), ast.Store))
            is_same = names_in(*stored).isdisjoint(names_in(call))
            is_counted = isinstance(loop, ast.While) or "range" in names_in(loop.iter)
            ends = any(isinstance(own, ast.Return | ast.Break) for own in inside)
            return is_same and is_counted and ends
    return False


def model_of(call: ast.Call, scope: Scope) -> str | None:
    """Name the class whose rows a call gives, as `session.get(Item, 1)` does, or a query's end."""
    match call:
        case ast.Call(ast.Attribute(attr=name), [ast.Name(model), _]) if name in _BY_KEY:
            return model if model[0].isupper() else None
        case ast.Call(ast.Attribute(attr=name), []) if name in _OF_QUERIES:
            models = {*_queried(ast.walk(call))} or {*_queried(scope.nodes)}
            return models.pop() if len(models) == 1 else None
    return None


def _queried(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Call(ast.Name("select") | ast.Attribute(attr="query" | "select"), args):
                yield ", ".join(map(ast.unparse, args))


def collaborators_in(scope: Scope) -> Iterator[str]:
    """Yield the expressions whose `find` or `update` is unlikely to be a text's or a dict's."""
    for arg in scope.node.args.args:
        if isinstance(arg.annotation, ast.Name) and arg.annotation.id in scope.module.defined:
            yield arg.arg
    for node in scope.nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name(name) | ast.Attribute(attr=name) as owner)):
                if is_foreign(node) or is_collaborator(name):
                    yield ast.unparse(owner)


def awaited_in(scope: Scope) -> Iterator[ast.expr]:
    """Yield the expressions that give something to await."""
    gathers = not scope.words.isdisjoint(("gather", "as_completed"))
    for node in scope.nodes:
        match node:
            case ast.Await(value):
                yield value
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), args):
                yield from args if name in _AWAITING or (gathers and name == "append") else ()
            case ast.ListComp(item) | ast.GeneratorExp(item) if gathers:
                yield item


def discarded_in(scope: Scope) -> Iterator[ast.expr]:
    """Yield the expressions whose value is not used."""
    for node in scope.nodes:
        if isinstance(node, ast.Expr):
            yield node.value.value if isinstance(node.value, ast.Await) else node.value
