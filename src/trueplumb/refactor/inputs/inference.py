"""Walk a program, and note how it uses each value. Nothing is run."""

import ast
import contextlib
import doctest
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from trueplumb.refactor.inputs import uses as evidence
from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.inputs.uses import Use, read_docstring, tested
from trueplumb.refactor.source.syntax import Function, members_of

_ANNOTATIONS = ("int", "float", "str", "bool", "date", "datetime", "Decimal", "list", "dict", "set")


class Uses:
    """The uses of every parameter, by function and by position, over all versions of a module.

    Only the first, the original, can show that None or a second type is intended.
    """

    def __init__(self, trees: Sequence[ast.Module]) -> None:
        self._parameters: dict[tuple[str, int | str], Use] = defaultdict(Use)
        self._walks = [_Walk(tree, self, original=not at) for at, tree in enumerate(trees)]

    def of(self, function: str, place: int | str) -> Use:
        """Return the use of a parameter: by its position after any `self`, or else by its name."""
        return self._parameters[function, place].root

    def attribute(self, owner: str, name: str) -> Use:
        """Return the use of an attribute of the original's class."""
        return self._walks[0].instances[owner].part(("attribute", name))

    def add_call(self, target: str, step: str) -> None:
        """Take a recorded step's arguments as evidence."""
        call, name = call_of(step), f"{target}.__init__" if step.startswith("see.new") else target
        self._walks[0].called(name, call.args[1:], call.keywords)


class _Walk:
    def __init__(self, tree: ast.Module, uses: Uses, *, original: bool) -> None:
        self._uses, self._names, self._original = uses, ChainMap[str, Use](), original
        self.instances: dict[str, Use] = defaultdict(Use)
        self._results: dict[str, Use] = defaultdict(Use)
        self._functions: dict[str, Function] = {}
        self._current = ""
        self._sums: list[tuple[Use, ...]] = []
        for node in tree.body:
            owner = f"{node.name}." if isinstance(node, ast.ClassDef) else ""
            functions = (own for own in members_of(node) if isinstance(own, Function))
            self._functions |= {owner + own.name: own for own in functions}
        self._block([node for node in tree.body if not isinstance(node, Function | ast.ClassDef)])
        for name, function in self._functions.items():
            self._function(name, function)
        for holder in (tree, *tree.body, *self._functions.values()):
            if isinstance(holder, ast.Module | ast.ClassDef | Function):
                self._block(_examples_in(ast.get_docstring(holder) or ""))
        # A sum may only later turn out to hold a text, and then each of its parts is one.
        while texts := [s for s in self._sums if any(use.root.votes["str"] >= 3 for use in s)]:
            self._sums = [own for own in self._sums if own not in texts]
            for use in chain(*texts):
                use.vote("str", 3)

    def called(self, name: str, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> Use:
        known = self._parameters(name) if name in self._functions else {}
        passed = [*zip(known.values(), args, strict=False)]
        passed += [(known[word.arg], word.value) for word in keywords if word.arg in known]
        for use, node in passed:
            use.same(self._given(node))
        return self._results[name].root

    def _given(self, node: ast.expr | None) -> Use:
        """A None that is passed is intended. One that the code makes only marks an absence."""
        return Use("None", weight=2 * self._original) if _is_none(node) else self.value(node)

    def value(self, node: ast.expr | None) -> Use:
        match node:
            case ast.Constant(value):
                return evidence.of_constant(value)
            case ast.Name(name):
                return self._names.get(name, Use()).root
            case ast.Attribute(owner, name):
                return self._attribute(self.value(owner), name)
            case ast.Subscript(owner, key):
                return self._subscript(self.value(owner), key)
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
            case ast.Await():
                return Use()
        return self._collection(node)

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
                    self._bind(loop.target, self.value(loop.iter).part("item"))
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

    def _parameters(self, name: str) -> dict[str, Use]:
        function = self._functions[name]
        static = any(ast.unparse(own) == "staticmethod" for own in function.decorator_list)
        placed = [*function.args.posonlyargs, *function.args.args]["." in name and not static :]
        by_name = {arg.arg: self._uses.of(name, at) for at, arg in enumerate(placed)}
        others = (*function.args.kwonlyargs, function.args.vararg)
        return by_name | {arg.arg: self._uses.of(name, arg.arg) for arg in others if arg}

    def _function(self, name: str, function: Function) -> None:
        parameters, args = self._parameters(name), function.args
        outer, self._current = self._current, name
        self._names = self._names.new_child({**parameters})
        placed = [*args.posonlyargs, *args.args]
        if placed and placed[0].arg not in parameters:
            self._names[placed[0].arg] = self.instances[name.partition(".")[0]]
        defaults = [*zip(placed[::-1], args.defaults[::-1], strict=False)]
        for arg, default in (*defaults, *zip(args.kwonlyargs, args.kw_defaults, strict=True)):
            self._names[arg.arg].same(self._given(default))
        for arg in (*placed, *args.kwonlyargs):
            self._names[arg.arg].called(arg.arg)
            if (hint := ast.unparse(arg.annotation or ast.Name("")).split("[")[0]) in _ANNOTATIONS:
                self._names[arg.arg].vote(hint, 4)
        read_docstring(ast.get_docstring(function) or "", parameters)
        self._block(function.body)
        self._names, self._current = self._names.parents, outer

    def _block(self, statements: Iterable[ast.AST]) -> None:
        for node in statements:
            match node:
                case ast.Assign(targets, value):
                    use = self.value(value)
                    for target in targets:
                        self._bind(target, use)
                case ast.AnnAssign(target, _, value):
                    self._bind(target, self.value(value))
                case ast.AugAssign(target, operator, value):
                    use = self.value(target)
                    use.near.append(self._combined(use, operator, self.value(value)))
                case ast.For(target, source, body, other):
                    self._bind(target, self.value(source).part("item"))
                    self._block([*body, *other])
                case ast.If(test, body, other) | ast.While(test, body, other):
                    tested(self.value(test))
                    self._block([*body, *other])
                case ast.Return(value) if not _is_none(value):
                    self._results[self._current].same(self.value(value))
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._functions = self._functions | {node.name: node}
                    self._function(node.name, node)
                case ast.Expr(ast.Call(ast.Name() | ast.Attribute(ast.Name("self"))) as call):
                    self.value(call)
                    self.value(call.func).vote("called for effect")
                case ast.expr():
                    self.value(node)
                case _:
                    self._block(ast.iter_child_nodes(node))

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
        if _is_none(right):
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

    def _call(self, node: ast.Call) -> Use:
        function, owner = node.func, None
        name = function.attr if isinstance(function, ast.Attribute) else ast.unparse(function)
        if isinstance(function, ast.Attribute):
            owner = self.value(function.value)
            for kind, instance in self.instances.items():
                if instance.root is owner and f"{kind}.{name}" in self._functions:
                    return self.called(f"{kind}.{name}", node.args, node.keywords)
        elif name in self._functions and name not in self._names:
            return self.called(name, node.args, node.keywords)
        elif f"{name}.__init__" in self._functions:
            self.called(f"{name}.__init__", node.args, node.keywords)
            return self.instances[name].root
        elif name in self._names:
            self._names[name].vote("callable", 4)
        elif name == "isinstance" and not self._original:
            return Use("bool")
        arguments = (*node.args, *(word.value for word in node.keywords))
        lambdas = [own for own in arguments if isinstance(own, ast.Lambda)]
        args = [self.value(arg) for arg in node.args if arg not in lambdas]
        for callback in lambdas:
            self._names = self._names.new_child()
            source = args[-1] if args else owner or Use()
            for arg in callback.args.args[-1:]:
                self._bind(ast.Name(arg.arg), source.part("item"))
            self.value(callback.body)
            self._names = self._names.parents
        named = [self.value(k.value) for k in node.keywords if k.arg and k.value not in lambdas]
        result = evidence.call_of_method(owner, name, args, node) if owner else None
        result = result or evidence.call_of_function(name, args, named, node)
        if result is None and owner:
            owner.part(("attribute", name)).vote("callable")
        return (result or Use()).root


def _examples_in(docstring: str) -> Iterator[ast.stmt]:
    with contextlib.suppress(ValueError, SyntaxError):
        for example in doctest.DocTestParser().get_examples(docstring):
            yield from ast.parse(example.source).body


def _is_row(items: Sequence[ast.expr]) -> bool:
    """A tuple is a row of fields, unless it holds constants of one type."""
    kinds = {type(item.value) if isinstance(item, ast.Constant) else None for item in items}
    return None in kinds or len(kinds) > 1


def _is_none(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
