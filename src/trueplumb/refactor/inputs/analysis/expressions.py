"""Follow values through expressions, and note how each is used."""

import ast
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from trueplumb.refactor.inputs.analysis import evidence
from trueplumb.refactor.inputs.analysis.evidence import tested
from trueplumb.refactor.inputs.analysis.scopes import Scope
from trueplumb.refactor.inputs.uses import Use


class Expressions:
    """The part of a walk that needs no other function. `instances` has the use of each `self`."""

    def __init__(self, *, original: bool) -> None:
        self._names, self._original = ChainMap[str, Use](), original
        self.instances: dict[str, Use] = defaultdict(Use)
        self._scope: Scope | None = None
        self._sums: list[tuple[Use, ...]] = []

    def _call(self, node: ast.Call) -> Use:
        raise NotImplementedError

    def _given(self, node: ast.expr | None) -> Use:
        """A None that is passed is intended. One that the code makes only marks an absence."""
        return Use("None", weight=2 * self._original) if is_none(node) else self.value(node)

    def value(self, node: ast.expr | None) -> Use:
        """Return the use of an expression's value."""
        match node:
            case ast.Constant(value):
                return evidence.of_constant(value)
            case ast.Name(name):
                return self._named(self._names.get(name) or Use())
            case ast.Attribute(owner, name):
                return self._named(self._attribute(self.value(owner), name))
            case ast.Subscript(owner, key):
                return self._subscript(self.value(owner).flag("held"), key)
            case ast.Call():
                return self._call(node)
            case ast.Compare(left, operators, rights):
                for operator, pair in zip(operators, pairwise([left, *rights]), strict=True):
                    self._compare(operator, *pair)
                return Use("bool")
            case ast.BinOp(left, operator, right):
                return self._combined(self.value(left), operator, self.value(right))
            case ast.UnaryOp(operator, operand):
                use = self.value(operand)
                return tested(use) if isinstance(operator, ast.Not) else use.vote("number")
            case ast.BoolOp(ast.Or(), [first, ast.Constant() | ast.List() | ast.Dict() as last]):
                return self.value(first).vote("None", 1).same(self.value(last))
            case ast.BoolOp(_, values):
                return [tested(self.value(value)) for value in values][-1]
            case ast.IfExp(test, body, other):
                tested(self.value(test))
                return self.value(body).same(self.value(other))
            case ast.NamedExpr(target, value):
                return self._bind(target, self.value(value))
            case ast.JoinedStr(values):
                for part in (part for part in values if isinstance(part, ast.FormattedValue)):
                    use, form = self.value(part.value), part.format_spec
                    kind = form and {"f": "float", "d": "int"}.get(ast.unparse(form)[-2])
                    use.vote(kind or "shown", 1.5)
                return Use("str")
            case ast.Starred(value):
                return self.value(value).part("item")
            case ast.Await(value):
                return self.value(value)
        return self._collection(node)

    def _named(self, use: Use) -> Use:
        if self._scope:
            use.root.scopes[self._scope] = None
        return use.root

    def _combined(self, left: Use, operator: ast.operator, right: Use) -> Use:
        made = evidence.arithmetic(left, operator, right)
        if isinstance(operator, ast.Add):
            self._sums.append((left, right, made))
        return made

    def _collection(self, node: ast.expr | None) -> Use:
        made = Use()
        match node:
            case ast.Tuple(items) if _is_row(items):
                for at, item in enumerate(items):
                    made.part(("field", at)).same(self.value(item))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                made.vote("set" if isinstance(node, ast.Set) else "list", 1)
                for item in items:
                    made.part("item").same(self._given(item) if items[1:] else self.value(item))
            case ast.Dict(keys, values):
                made.vote("dict")
                for key, value in zip(keys, values, strict=True):
                    use = self._given(value)
                    if key is None:
                        use.vote("dict")
                    elif isinstance(key, ast.Constant) and isinstance(key.value, str):
                        made.part(("field", key.value)).same(use)
                    made.part("key").same(self.value(key))
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                self._names = self._names.new_child()
                for loop in node.generators:
                    self._bind(loop.target, self.value(loop.iter).flag("held").part("item"))
                    for test in loop.ifs:
                        tested(self.value(test))
                if isinstance(node, ast.DictComp):
                    made.vote("dict").part("key").same(self.value(node.key))
                    made.part("value").same(self.value(node.value))
                else:
                    made.part("item").same(self.value(node.elt))
                self._names = self._names.parents
            case ast.expr():
                for child in ast.iter_child_nodes(node):
                    self.value(child if isinstance(child, ast.expr) else None)
        return made.root

    def _bind(self, target: ast.expr, use: Use) -> Use:
        if isinstance(target, ast.Name):
            # A name that is given a new value goes on as that value, whose type may be another.
            self._names[target.id] = use.called(target.id)
        elif isinstance(target, ast.Tuple | ast.List):
            loose = any(isinstance(item, ast.Starred) for item in target.elts)
            use.vote("list" if loose else "row")
            for at, item in enumerate(target.elts):
                if isinstance(item, ast.Starred):
                    self._bind(item.value, use)
                else:
                    self._bind(item, use.part("item" if loose else ("field", at)))
        else:
            self.value(target).same(use)
            if isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant):
                self.value(target.value).optional.add(target.slice.value)
        return use.root

    def _attribute(self, owner: Use, name: str) -> Use:
        if self._original:
            owner.flag(f".{name}")
        if name in evidence.ATTRIBUTES and all(
            owner is not o.root for o in self.instances.values()
        ):
            evidence.has_member(owner, name)
            return Use("int")
        return owner.part(("attribute", name)).called(name)

    def _subscript(self, owner: Use, key: ast.expr) -> Use:
        if isinstance(key, ast.Slice):
            for end in (key.lower, key.upper, key.step):
                self.value(end).vote("int", 3)
            return owner.vote("sliced")
        if isinstance(key, ast.Constant) and isinstance(key.value, str | int):
            return owner.part(("field", key.value)).called(str(key.value))
        if isinstance(key, ast.UnaryOp):
            return owner.part("item")
        owner.part("key").same(self.value(key))
        return owner.part("value")

    def _compare(self, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> None:
        first, second = self.value(left), self.value(right)
        if isinstance(operator, ast.In | ast.NotIn):
            second.flag("held")
        if is_none(right):
            first.vote("None", 2 * (self._original and not first.votes["absent"]))
        elif not isinstance(operator, ast.In | ast.NotIn):
            kind = "equal" if isinstance(operator, ast.Eq | ast.NotEq) else "ordered"
            first.same(second).vote(kind)
        elif isinstance(left, ast.Constant) and isinstance(left.value, str):
            second.optional.add(left.value)
            second.vote("searched").constants.append(left.value)
        elif isinstance(right, ast.Constant) and isinstance(right.value, str):
            first.vote("str", 3).vote("character").constants.extend(right.value)
        elif second.votes["str"] >= 2:
            first.vote("str")
        else:
            second.part("key" if second.votes["dict"] else "item").same(first)


def _is_row(items: Sequence[ast.expr]) -> bool:
    """A tuple is a row of fields, unless it holds constants of one type."""
    kinds = {type(item.value) if isinstance(item, ast.Constant) else None for item in items}
    return None in kinds or len(kinds) > 1


def is_none(node: ast.expr | None) -> bool:
    """Say whether an expression is the constant None."""
    return isinstance(node, ast.Constant) and node.value is None
