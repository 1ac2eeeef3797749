"""Walk a program, and note how it uses each value. Nothing is run."""

import ast
import contextlib
import doctest
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from trueplumb.refactor.inputs import evidence
from trueplumb.refactor.inputs.calls import awaited_in, collaborators_in, discarded_in
from trueplumb.refactor.inputs.evidence import read_docstring, tested
from trueplumb.refactor.inputs.functions import Functions
from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.inputs.scopes import Module, Scope, with_callees
from trueplumb.refactor.inputs.uses import Call, Use
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Definition

_ANNOTATIONS = ("int", "float", "str", "bool", "date", "datetime", "Decimal", "list", "dict", "set")
_OF_MAPPINGS = ("get", "pop", "setdefault", "items", "keys", "values")


class Uses:
    """The uses of every parameter, by function and by position, over all versions of a file.

    Only the first, the original, can show that None or a second type is intended. The program's
    other files are walked as far as this one calls into them.
    """

    def __init__(self, programs: Sequence[Program], file: str) -> None:
        self.parameters: dict[tuple[str, int | str], Use] = defaultdict(Use)
        modules = [Module(own, file, original=not at) for at, own in enumerate(programs)]
        self.module, self._walks = modules[0], [_Walk(own, self) for own in modules]

    def of(self, function: str, place: int | str) -> Use:
        """Return the use of a parameter: by its position after any `self`, or else by its name.

        That of `**kwargs` is "**".
        """
        for walk in self._walks:
            walk.need(function)
        return self.parameters[function, place].root

    def attribute(self, owner: str, name: str) -> Use:
        """Return the use of an attribute of the original's class."""
        return self._walks[0].instances[owner].part(("attribute", name))

    def result(self, function: str) -> Use:
        """Return the use of what a function of the original returns."""
        return self._walks[0].called(function, [], [])

    def add_call(self, target: str, step: str) -> None:
        """Take a recorded step's arguments as evidence."""
        call, name = call_of(step), f"{target}.__init__" if step.startswith("see.new") else target
        self._walks[0].called(name, call.args[1:], call.keywords)


class _Walk:
    def __init__(self, module: Module, uses: Uses) -> None:
        self._uses, self._names, self._original = uses, ChainMap[str, Use](), module.original
        self.instances: dict[str, Use] = defaultdict(Use)
        self._results: dict[str, Use] = defaultdict(Use)
        self._functions, self._current = Functions(module), ""
        self._scope: Scope | None = None
        self._sums: list[tuple[Use, ...]] = []
        self._faults: list[str] = []
        self._awaited, self._discarded = set[ast.expr](), set[ast.expr]()
        self._collaborators: set[tuple[str, str]] = set()
        self._block([node for node in module.tree.body if not isinstance(node, Definition)])
        self._walk()
        for holder in (module.tree, *ast.walk(module.tree)):
            if isinstance(holder, ast.Module | Definition):
                self._block(_examples_in(ast.get_docstring(holder) or ""))

    def need(self, function: str) -> None:
        """Walk a function or a class of another file, and what a class inherits."""
        self._functions.need(function.partition(".")[0])
        self._walk()

    def _walk(self) -> None:
        while waiting := self._functions.taken():
            for name, scope in waiting.items():
                self._collaborators |= {_within(name, own) for own in collaborators_in(scope)}
                self._awaited.update(awaited_in(scope))
                self._discarded.update(discarded_in(scope))
            for name in waiting:
                self._function(name)
        # A sum may only later turn out to hold a text, and then each of its parts is one.
        while texts := [s for s in self._sums if any(use.root.votes["str"] >= 3 for use in s)]:
            self._sums = [own for own in self._sums if own not in texts]
            for use in chain(*texts):
                use.vote("str", 3)

    def called(self, name: str, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> Use:
        scope = self._functions.scopes.get(name)
        known = self._parameters(name) if scope else {}
        others = self._uses.parameters[name, "**"]
        passed = [*zip(known.values(), args, strict=False)]
        for word in (word for word in keywords if word.arg):
            passed.append(
                (known.get(str(word.arg)) or others.part(("field", word.arg)), word.value)
            )
            others.root.optional.add(word.arg if word.arg not in known else None)
        for use, node in passed:
            use.same(self._given(node))
        for mapping in (self.value(word.value) for word in keywords if scope and not word.arg):
            given = {*[*known][: len(args)], *(word.arg for word in keywords)}
            for key, is_optional in self._functions.keywords(name).items():
                if key in known and key not in given:
                    mapping.vote("dict", 3).part(("field", key)).same(known[key])
                    mapping.root.optional.add(key if is_optional else None)
            if scope and scope.node.args.kwarg:
                mapping.same(others)
        if scope and self._scope:
            self._scope.callees[scope] = None
            for callee in with_callees([scope]) if self._faults else ():
                callee.faults += self._faults
        return self._results[name].root

    def _given(self, node: ast.expr | None) -> Use:
        """A None that is passed is intended. One that the code makes only marks an absence."""
        return Use("None", weight=2 * self._original) if _is_none(node) else self.value(node)

    def value(self, node: ast.expr | None) -> Use:
        match node:
            case ast.Constant(value):
                return evidence.of_constant(value)
            case ast.Name(name):
                return self._named(self._names.get(name, Use()))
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

    def _parameters(self, name: str) -> dict[str, Use]:
        function, every = self._functions.scopes[name].node, self._uses.parameters
        static = any(ast.unparse(own) == "staticmethod" for own in function.decorator_list)
        placed = [*function.args.posonlyargs, *function.args.args]["." in name and not static :]
        by_name = {arg.arg: every[name, at].root for at, arg in enumerate(placed)}
        others = (*function.args.kwonlyargs, function.args.vararg)
        return by_name | {arg.arg: every[name, arg.arg].root for arg in others if arg}

    def _function(self, name: str) -> None:
        scope = self._functions.scopes[name]
        parameters, function, args = self._parameters(name), scope.node, scope.node.args
        outer, self._current, self._scope = (self._current, self._scope), name, scope
        self._names = self._names.new_child({**parameters})
        if args.kwarg:
            self._names[args.kwarg.arg] = self._uses.parameters[name, "**"].vote("dict", 4)
        placed = [*args.posonlyargs, *args.args]
        if placed and placed[0].arg not in parameters:
            self._names[placed[0].arg] = self.instances[name.partition(".")[0]]
        defaults = [*zip(placed[::-1], args.defaults[::-1], strict=False)]
        for arg, default in (*defaults, *zip(args.kwonlyargs, args.kw_defaults, strict=True)):
            self._names[arg.arg].same(self._given(default))
        for arg in (*placed, *args.kwonlyargs):
            stated = self._names[arg.arg].called(arg.arg).stated
            stated += [(name, arg.arg)] if arg.annotation and self._original else []
            if (hint := ast.unparse(arg.annotation or ast.Name("")).split("[")[0]) in _ANNOTATIONS:
                self._names[arg.arg].vote(hint, 4)
        read_docstring(ast.get_docstring(function) or "", parameters)
        self._block(function.body)
        self._names, (self._current, self._scope) = self._names.parents, outer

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
                case ast.For() | ast.AsyncFor():
                    source = self.value(node.iter).flag("held")
                    self._bind(node.target, source.flag(type(node).__name__).part("item"))
                    self._block([*node.body, *node.orelse])
                case ast.withitem(context, target):
                    use = self.value(context).flag("entered")
                    if target:
                        self._bind(target, use)
                case ast.Try(body, handlers, other, last) if self._scope:
                    outer, self._faults = (
                        self._faults,
                        self._faults + self._scope.module.faults(node),
                    )
                    self._block(body)
                    self._faults = outer
                    self._block([*handlers, *other, *last])
                case ast.If(test, body, other) | ast.While(test, body, other):
                    tested(self.value(test))
                    self._block([*body, *other])
                case ast.Return(value) if not _is_none(value):
                    self._results[self._current].same(self.value(value))
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._function(self._functions.inner(node, self._scope))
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
        kind = next((kind for kind, own in self.instances.items() if own.root is owner), None)
        is_variable = isinstance(function, ast.Name) and name in self._names
        if not is_variable and (callee := self._functions.callee(node, self._current, kind)):
            result = self.called(callee, node.args, node.keywords)
            is_made = callee.endswith(".__init__") and name != "__init__"
            return self.instances[callee.partition(".")[0]].root if is_made else result
        if name == "isinstance" and not self._original:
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
        for word in (word for word in node.keywords if not word.arg):
            self.value(word.value).flag("handed on")
        if kind is not None or is_variable or isinstance(function, ast.Subscript):
            return self._noted(self.value(function).vote("callable", 4), "__call__", node, args)
        if not isinstance(function, ast.Attribute) or not owner:
            return (evidence.call_of_function(name, args, named, node) or Use()).root
        is_plain = _within(self._current, ast.unparse(function.value)) not in self._collaborators
        result = None
        if is_plain or name in _OF_MAPPINGS:
            result = evidence.call_of_method(owner, name, args, node)
        start = next(
            own.id for own in (*ast.walk(function), ast.Name("")) if isinstance(own, ast.Name)
        )
        is_local = any(start in own for own in self._names.maps[:-1])
        if not is_local or name in evidence.SEARCHES:
            result = result or evidence.call_of_function(name, args, named, node)
        for arg in args[:1] if start in ("np", "numpy") else ():
            arg.flag(f"numpy.{name}")
        return self._noted(owner, name, node, args, result)

    def _noted(
        self, owner: Use, name: str, node: ast.Call, args: list[Use], reply: Use | None = None
    ) -> Use:
        reply, how = reply or Use(), (node in self._awaited, node in self._discarded)
        if self._scope:
            owner.root.calls.append(Call(name, node, args, reply, self._scope, self._faults, *how))
        return reply.root


def _within(function: str, expression: str) -> tuple[str, str]:
    """An attribute of `self` is the same throughout a class."""
    return function.partition(".")[0] if expression.startswith("self.") else function, expression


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
