"""One spelling for code that Python runs alike. Code with one normal form behaves the same.

Every rule keeps what is evaluated, and the order of it, whatever the values are. So none touches
arithmetic or a comparison of anything but literals, since a class may define those as it likes.
"""

import ast
import copy
import re
from collections.abc import Collection, Mapping
from typing import Any

from trueplumb.refactor.source.strings import f_string, formatted, parts_of
from trueplumb.refactor.source.syntax import Function, is_docstring, locals_of, names_in

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Leaving = ast.Return | ast.Raise | ast.Continue | ast.Break
# Code that calls one of these may read its variables by their names, as pandas' `query` does.
_PRYING = re.compile(r"locals|vars|dir|eval|exec|query|_getframe|currentframe|stack")
_NEGATED = {ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot, ast.IsNot: ast.Is}
# It is among the names that are taken if the code may raise this, which a comprehension passes on
# and a `map` or a generator does not.
STOPS = "StopIteration"
_EMPTY = {"list": "[]", "tuple": "()", "dict": "{}"}
_ALIASES = {"IOError": "OSError", "EnvironmentError": "OSError"}


def text_of(node: object) -> str:
    """Return a text that is the same for any comments, docstrings and layout."""
    if isinstance(node, list):
        return f"[{','.join([text_of(own) for own in node if not is_docstring(own)])}]"
    if isinstance(node, ast.AST):
        fields = [text_of(getattr(node, name, None)) for name in node._fields if name != "kind"]
        return f"{type(node).__name__}({','.join(fields)})"
    return hex(node) if type(node) is int else repr(node)


def normal(
    node: ast.stmt,
    *,
    owner: str = "",
    taken: Collection[str] = (),
    renamed: Mapping[str, str] | None = None,
    constants: Mapping[str, ast.expr] | None = None,
    annotated: bool = False,
    postponed: bool = False,
) -> str:
    """Return the normal form of a statement of a module, or of the class `owner`.

    `taken` are the module's names, which hide Python's own. It stays `annotated` if something may
    read that. An inner function's annotations are run with the outer, unless they are `postponed`.
    `constants` are written out, and those of its class go by "." and their names.
    """
    node = copy.deepcopy(node)
    nodes = [*ast.walk(node)]
    prose = {part.value for part in nodes if isinstance(part, ast.Expr)}
    texts = (part for part in nodes if isinstance(part, ast.Constant) and part not in prose)
    # A library may look up a variable that a text names, as DuckDB does the frames of a query.
    phrases = (own.value for own in texts if isinstance(own.value, str) and " " in own.value)
    quoted = {*re.findall(r"\w+", " ".join(phrases))}
    for part in nodes:
        for field in ("id", "attr", "name"):
            if renamed and isinstance(name := getattr(part, field, None), str):
                setattr(part, field, renamed.get(name, name))
        if isinstance(part, Function) and not annotated:
            is_kept = part.decorator_list or part.name in names_in(*_arguments(nodes))
            _unannotate(part, part is node or (postponed and not is_kept))
    inner = [part for part in nodes[1:] if _is_scope(part) or isinstance(part, ast.ClassDef)]
    if not any(isinstance(part, ast.ClassDef) or _pries(part) for part in inner):
        bound = {name for part in nodes if _is_scope(part) for name in locals_of(part)}
        values = {name: own for name, own in (constants or {}).items() if name not in bound}
        keeps = annotated and not isinstance(node, Function)
        if is_open := _pries(node):
            quoted |= {*locals_of(node)} if isinstance(node, Function) else set()
        node = _Respelled({*taken, *bound}, keeps, values, is_open).visit(node)
        if isinstance(node, Function):
            _plain_super(node, owner)
        _number_variables(node, {}, [], quoted)
    return text_of(node)


def _pries(node: ast.AST) -> bool:
    calls = (part.func for part in ast.walk(node) if isinstance(part, ast.Call))
    return any(_PRYING.fullmatch(getattr(f, "id", "") or getattr(f, "attr", "")) for f in calls)


def _is_scope(node: ast.AST) -> bool:
    return isinstance(node, Function | ast.Lambda | _Comprehension)


def _arguments(nodes: list[ast.AST]) -> list[ast.AST]:
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return [*(arg for call in calls for arg in call.args), *(w for c in calls for w in c.keywords)]


def _unannotate(function: Function, may: bool) -> None:
    """An annotation that calls something, as in `Annotated[int, Query()]`, is there to be read."""
    holders = [arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)]
    for holder, field in (*((arg, "annotation") for arg in holders), (function, "returns")):
        if may and "Call(" not in text_of(getattr(holder, field)):
            setattr(holder, field, None)


def _plain_super(method: Function, owner: str) -> None:
    if owner and method.args.args and sum(map(_is_scope, ast.walk(method))) == 1:
        for node in ast.walk(method):
            match node:
                case ast.Call(ast.Name("super"), [ast.Name(kind), ast.Name(it)]):
                    node.args = [] if (kind, it) == (owner, method.args.args[0].arg) else node.args


class _Respelled(ast.NodeTransformer):
    """It `keeps` the annotations of fields, and the statements of code that `is_open` to prying."""

    def __init__(
        self, taken: set[str], keeps: bool, constants: Mapping[str, ast.expr], is_open: bool
    ) -> None:
        self._constants, self._is_open = constants, is_open
        self._taken, self._keeps, self._function = taken, keeps, list[Function]()

    def visit(self, node: ast.AST) -> Any:
        self._function += [node] if isinstance(node, Function) else []
        self.generic_visit(node)
        for field in () if self._is_open else ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, field, None), list):
                setattr(node, field, self._block(block))
        if isinstance(node, Function):
            self._function.pop()
            match node.body:
                case [*rest, ast.Return(None | ast.Constant(None))]:
                    node.body = rest
        return self._expression(node) if isinstance(node, ast.expr) else self._statement(node)

    def _expression(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Name(name, ast.Load()) if name in self._constants:
                return self._constants[name]
            case ast.Attribute(ast.Name("self" | "cls"), name) if f".{name}" in self._constants:
                return self._constants[f".{name}"]
            case ast.Name(name) if name in _ALIASES and not {name, "OSError"} & self._taken:
                return ast.Name(_ALIASES[name], node.ctx)
            case ast.UnaryOp(ast.Not(), ast.Compare(left, [op], rights)) if type(op) in _NEGATED:
                return ast.Compare(left, [_NEGATED[type(op)]()], rights)
            case ast.IfExp(test, body, orelse) if opposite := _affirmed(test):
                return ast.IfExp(opposite, orelse, body)
            case ast.Call(ast.Name(name), [], []) if name in _EMPTY and name not in self._taken:
                return ast.parse(_EMPTY[name], mode="eval").body
            case ast.Call(ast.Name("dict"), [], words) if "dict" not in self._taken:
                if all(word.arg for word in words):
                    return ast.Dict([ast.Constant(w.arg) for w in words], [w.value for w in words])
            case ast.Call(ast.Attribute(ast.Constant(str(template)), "format")):
                return formatted(template, node) or node
            case ast.Call(ast.Name(name), [given], []) if not {name, STOPS} & self._taken:
                given = given if "map" in self._taken else _unmapped(given, self._taken)
                return self._expression(own) if (own := _displayed(name, given)) else node
            case ast.ListComp(ast.Name(name), [ast.comprehension(ast.Name(it), items, [], 0)]):
                if name == it and "list" not in self._taken:
                    return ast.Call(ast.Name("list", ast.Load()), [items], [])
            case ast.JoinedStr([] | [ast.Constant()] as parts):
                return parts[0] if parts else ast.Constant("")
            case ast.BinOp(left, ast.Add(), right) if parts_of(left) and parts_of(right):
                return self._expression(f_string([*parts_of(left), *parts_of(right)]))
        return node

    def _statement(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.AnnAssign(target, _, value) if not self._keeps:
                if value:
                    return ast.Assign([target], value)
                return ast.AnnAssign(target, ast.Constant(None), None, 1)
            case ast.Return(None):
                return ast.Return(ast.Constant(None))
            case ast.ClassDef(bases=[ast.Name("object")]) if "object" not in self._taken:
                node.bases = []
            case ast.With(items, [ast.With(more, body)]):
                return ast.With([*items, *more], body)
            case ast.If(test, [ast.If(inner, body, [])], []):
                return ast.If(_both(test, inner), body, [])
        return node

    def _block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        """Put what follows an `if` that leaves under its `else`, and join what can be joined."""
        rest = list[ast.stmt]()
        for node in reversed(block):
            match node, rest:
                case ast.Pass() | ast.Expr(ast.Constant()), _:
                    pass
                case ast.If(test, body, orelse), _:
                    if _leaves(body):
                        orelse, rest = self._block([*orelse, *rest]), []
                    elif _leaves(orelse):
                        body, rest = self._block([*body, *rest]), []
                    rest = self._joined(_branch(test, body, orelse), rest)
                case _:
                    rest = self._joined(node, rest)
        return rest

    def _joined(self, node: ast.stmt, rest: list[ast.stmt]) -> list[ast.stmt]:
        match node, rest:
            case ast.Assign([ast.Name(name)], value), [ast.Return(ast.Name(returned))]:
                if name == returned and self._is_only_returned(name):
                    return [ast.Return(value)]
        return [node, *rest]

    def _is_only_returned(self, name: str) -> bool:
        """Say whether a variable is local in any case, and no handler or other scope reads it."""
        function = self._function[-1]
        nodes = [*ast.walk(function)][1:]
        readers = (n for n in nodes if _is_scope(n) or isinstance(n, ast.Try | ast.With))
        is_shared = any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes)
        returned = {node.value for node in nodes if isinstance(node, ast.Return)}
        mentions = [node for node in nodes if getattr(node, "id", "") == name]
        loads = [node for node in mentions if isinstance(vars(node)["ctx"], ast.Load)]
        # A `return` that is left with no assignment would read a global.
        is_read = not returned.issuperset(loads) or 2 * len(loads) > len(mentions)
        is_local = not is_read or locals_of(function).get(name) is False
        return is_local and not is_shared and name not in names_in(*readers)


def _leaves(block: list[ast.stmt]) -> bool:
    match block:
        case [*_, ast.If(_, body, orelse)]:
            return _leaves(body) and _leaves(orelse)
    return bool(block) and isinstance(block[-1], _Leaving)


def _affirmed(test: ast.expr) -> ast.expr | None:
    """Return the opposite of a test that denies."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [ast.NotIn() | ast.IsNot() as op], rights):
            return ast.Compare(left, [_NEGATED[type(op)]()], rights)
    return None


def _both(*tests: ast.expr) -> ast.expr:
    parts = (
        own.values if isinstance(own, ast.BoolOp) and isinstance(own.op, ast.And) else [own]
        for own in tests
    )
    return ast.BoolOp(ast.And(), [part for own in parts for part in own])


def _branch(test: ast.expr, body: list[ast.stmt], orelse: list[ast.stmt]) -> ast.stmt:
    if orelse and (opposite := _affirmed(test)):
        test, body, orelse = opposite, orelse, body
    match body, orelse:
        case [ast.Return(ast.expr() as first)], [ast.Return(ast.expr() as second)]:
            return ast.Return(ast.IfExp(test, first, second))
        case [ast.Assign([target], first)], [ast.Assign([other], second)]:
            if text_of(target) == text_of(other):
                return ast.Assign([target], ast.IfExp(test, first, second))
    return ast.If(test, body, orelse)


def _displayed(kind: str, given: ast.expr) -> ast.expr | None:
    """Return the display or the comprehension for a call of `set`, `list` or `dict`."""
    match kind, given:
        case "set", ast.List([_, *_] as items) | ast.Tuple([_, *_] as items):
            # A display of numbers may be in another order. That of texts varies anyway.
            are_texts = all(type(getattr(item, "value", None)) is str for item in items)
            return ast.Set(items) if are_texts else None
        case _, ast.GeneratorExp() if re.search(r"\b(next|await|async)\b", ast.unparse(given)):
            return None
        case "list", ast.GeneratorExp(item, loops):
            return ast.ListComp(item, loops)
        case "set", ast.GeneratorExp(item, loops):
            return ast.SetComp(item, loops)
        case "dict", ast.GeneratorExp(ast.Tuple([key, value]), loops):
            is_starred = ast.Starred in (type(key), type(value))
            return None if is_starred else ast.DictComp(key, value, loops)
    return None


def _unmapped(node: ast.expr, taken: set[str]) -> ast.expr:
    """Return the generator for a `map` of a lambda, a method or a builtin, or else the node."""
    match node:
        case ast.Call(ast.Name("map"), [ast.Lambda(args, item), items], []):
            if (name := ast.unparse(args)).isidentifier() and "NamedExpr" not in text_of(item):
                loop = ast.comprehension(ast.Name(name, ast.Store()), items, [], 0)
                # The items of a generator share its variable, and each call has its own.
                return (
                    node if any(map(_is_scope, ast.walk(item))) else ast.GeneratorExp(item, [loop])
                )
        case ast.Call(ast.Name("map"), [function, items], []) if type(items) is not ast.Starred:
            is_builtin = isinstance(function, ast.Name) and function.id not in taken
            if is_builtin or re.fullmatch(r"(self|cls|str)\.\w+", ast.unparse(function)):
                loop = ast.comprehension(ast.Name("each item", ast.Store()), items, [], 0)
                call = ast.Call(function, [ast.Name("each item", ast.Load())], [])
                return ast.GeneratorExp(call, [loop])
    return node


def _number_variables(
    node: ast.AST, scope: dict[str, str], order: list[str], kept: set[str]
) -> None:
    """Name each variable by its first mention, but for parameters, functions and those `kept`."""
    if isinstance(node, ast.Name):
        node.id = _numbered(node.id, scope, order)
    elif isinstance(node, ast.ExceptHandler) and node.name:
        node.name = _numbered(node.name, scope, order)
    elif isinstance(node, ast.Nonlocal):
        node.names = [_numbered(name, scope, order) for name in node.names]
    children, inner = [*ast.iter_child_nodes(node)], scope
    if _is_scope(node):
        outer, children = _outside_and_inside(node, children)
        for child in outer:
            _number_variables(child, scope, order, kept)
        own = locals_of(node)
        inner = scope | {n: f"{id(node)} {n}" if own[n] and n not in kept else n for n in own}
        shared = (part for part in ast.walk(node) if isinstance(part, ast.Global))
        inner |= {name: name for part in shared for name in part.names}
    for child in children:
        _number_variables(child, inner, order, kept)


def _outside_and_inside(scope: Any, children: list[ast.AST]) -> tuple[list[Any], list[Any]]:
    """A default, a decorator and a first iterable are evaluated outside their own scope."""
    if isinstance(scope, _Comprehension):
        first = scope.generators[0]
        return [first.iter], [first.target, *first.ifs, *(c for c in children if c is not first)]
    body = scope.body if isinstance(scope, Function) else [scope.body]
    return [own for own in children if own not in body], body


def _numbered(name: str, scope: dict[str, str], order: list[str]) -> str:
    if (variable := scope.get(name, name)) == name:
        return name
    if variable not in order:
        order.append(variable)
    return str(order.index(variable))
