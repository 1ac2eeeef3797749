"""Walk a program, and note how it uses each value. Nothing is run."""

import ast
import contextlib
import doctest
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from trueplumb.refactor.inputs.analysis import evidence
from trueplumb.refactor.inputs.analysis.calls import (
    awaited_in,
    collaborators_in,
    discarded_in,
    model_of,
)
from trueplumb.refactor.inputs.analysis.evidence import read_docstring, tested
from trueplumb.refactor.inputs.analysis.expressions import Expressions, is_none
from trueplumb.refactor.inputs.analysis.functions import Functions
from trueplumb.refactor.inputs.analysis.scopes import Module, Scope
from trueplumb.refactor.inputs.analysis.sites import Site, connect
from trueplumb.refactor.inputs.literals import call_of
from trueplumb.refactor.inputs.uses import Call, Use
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.syntax import Definition

_LARGE = 800
_OF_MAPPINGS = ("get", "pop", "setdefault", "items", "keys", "values")


class Uses:
    """The uses of every parameter, by function and by position, over all versions of a file.

    Only the first, the original, can show that None or a second type is intended. The program's
    other files are walked as far as this one calls into them. So is a large file itself, from the
    functions that are asked about, unless it must be walked `whole`.
    """

    def __init__(self, programs: Sequence[Program], file: str, *, whole: bool = False) -> None:
        self.parameters: dict[tuple[str, int | str], Use] = defaultdict(Use)
        modules = [Module(own, file, original=not at) for at, own in enumerate(programs)]
        self.sites, self._counts = list[Site](), Counter[tuple[bool, str]]()
        whole = whole or programs[0].files[file].count(b"\n") < _LARGE
        self.module, self._walks = modules[0], [_Walk(own, self, whole) for own in modules]
        self._connect()

    def of(self, function: str, place: int | str) -> Use:
        """Return the use of a parameter: by its position after any `self`, or else by its name.

        That of `**kwargs` is "**".
        """
        if sum(walk.need(function) for walk in self._walks):
            self._connect()
        return self.parameters[function, place].root

    def attribute(self, owner: str, name: str) -> Use:
        """Return the use of an attribute of the original's class."""
        self.of(owner, 0)
        return self._walks[0].instances[owner].part(("attribute", name))

    def scope(self, function: str) -> Scope | None:
        """Return a function of the original, if it was walked."""
        return self._walks[0].functions.scopes.get(function)

    def result(self, function: str) -> Use:
        """Return the use of what a function of the original returns."""
        return self._walks[0].results[function].root

    def add_call(self, target: str, step: str) -> None:
        """Take a recorded step's arguments as evidence."""
        call, name = call_of(step), f"{target}.__init__" if step.startswith("see.new") else target
        self.of(name, 0)
        self._walks[0].called(name, call.args[1:], call.keywords)
        self._connect()

    def _connect(self) -> None:
        for walk in self._walks:
            walk.conclude()
        sites, self.sites = self.sites, []
        connect(sites, self._counts, [own for w in self._walks for own in w.instances.values()])
        for walk in self._walks:
            walk.conclude()


class _Walk(Expressions):
    def __init__(self, module: Module, uses: Uses, whole: bool) -> None:
        super().__init__(original=module.original)
        self._uses = uses
        self.results: dict[str, Use] = defaultdict(Use)
        self.functions, self._current = Functions(module, whole=whole), ""
        self._entered: list[tuple[Use, Use]] = []
        self._faults: list[str] = []
        self._awaited, self._discarded = set[ast.expr](), set[ast.expr]()
        self._collaborators: set[tuple[str, str]] = set()
        self._block([node for node in module.tree.body if not isinstance(node, Definition)])
        self._walk()

    def need(self, function: str) -> bool:
        """Walk a function or a class of another file, and what a class inherits, if that is new."""
        if is_new := self.functions.need(function.partition(".")[0]):
            self._walk()
        return is_new

    def _walk(self) -> None:
        while (waiting := self.functions.taken()) or self.functions.documented:
            for name, scope in waiting.items():
                self._collaborators |= {_within(name, own) for own in collaborators_in(scope)}
                self._awaited.update(awaited_in(scope))
                self._discarded.update(discarded_in(scope))
            for name in waiting:
                self._function(name)
            documented, self.functions.documented = self.functions.documented, []
            for holder in documented:
                self._block(_examples_in(ast.get_docstring(holder) or ""))

    def conclude(self) -> None:
        """Draw the conclusions that need the evidence of later lines."""
        # What `with` gives is taken for the context itself, unless it is plain data.
        for context, given in self._entered:
            if given.root.calls or given.root.parts:
                context.same(given)
        # A sum may only later turn out to hold a text, and then each of its parts is one.
        while texts := [s for s in self._sums if any(use.root.votes["str"] >= 3 for use in s)]:
            self._sums = [own for own in self._sums if own not in texts]
            for use in chain(*texts):
                use.vote("str", 3)

    def called(self, name: str, args: Sequence[ast.expr], keywords: Sequence[ast.keyword]) -> Use:
        scope = self.functions.scopes.get(name)
        known = self._parameters(name) if scope else {}
        others = self._uses.parameters[name, "**"]
        passed = [*zip(known.values(), args, strict=False)]
        for key, value in ((word.arg, word.value) for word in keywords if word.arg):
            passed.append((known.get(key) or others.part(("field", key)), value))
        pairs = [(use, self._given(node)) for use, node in passed]
        for mapping in (self.value(word.value) for word in keywords if scope and not word.arg):
            given = {*[*known][: len(args)], *(word.arg for word in keywords)}
            for key, is_optional in self.functions.keywords(name).items():
                if key in known and key not in given:
                    pairs.append((known[key], mapping.vote("dict", 3).part(("field", key))))
                    mapping.root.optional.update([key] * is_optional)
            if scope and scope.node.args.kwarg:
                pairs.append((others, mapping))
        if scope and self._scope:
            self._scope.callees[scope] = None
            scope.faults += self._faults
        pairs.append((self.results[name], result := Use()))
        self._uses.sites.append(Site(self._original, self._current, name, pairs))
        return result

    def _parameters(self, name: str) -> dict[str, Use]:
        function, every = self.functions.scopes[name].node, self._uses.parameters
        static = any(ast.unparse(own) == "staticmethod" for own in function.decorator_list)
        placed = [*function.args.posonlyargs, *function.args.args]["." in name and not static :]
        by_name = {arg.arg: every[name, at].root for at, arg in enumerate(placed)}
        others = (*function.args.kwonlyargs, function.args.vararg)
        return by_name | {arg.arg: every[name, arg.arg].root for arg in others if arg}

    def _function(self, name: str) -> None:
        scope = self.functions.scopes[name]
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
            evidence.read_annotation(arg.annotation, self._names[arg.arg])
        read_docstring(ast.get_docstring(function) or "", parameters)
        self._block(function.body)
        self._names, (self._current, self._scope) = self._names.parents, outer

    def _block(self, statements: Iterable[ast.AST]) -> None:
        for node in statements:
            match node:
                case ast.Assign(
                    [target], ast.BoolOp(ast.Or(), [ast.Name() as given, ast.Call() as usual])
                ):
                    self._bind(target, self.value(given).vote("None", 1).same(self.value(usual)))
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
                        self._entered.append((use, self._bind(target, Use())))
                case ast.Try(body, handlers, other, last) if self._scope:
                    outer = self._faults
                    self._faults = outer + self._scope.module.faults(node)
                    self._block(body)
                    self._faults = outer
                    self._block([*handlers, *other, *last])
                case ast.If(test, body, other) | ast.While(test, body, other):
                    tested(self.value(test))
                    self._block([*body, *other])
                case ast.Return(value) if not is_none(value):
                    self.results[self._current].same(self.value(value))
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self._function(self.functions.inner(node, self._scope))
                case ast.expr():
                    self.value(node)
                case _:
                    self._block(ast.iter_child_nodes(node))

    def _call(self, node: ast.Call) -> Use:
        function, owner = node.func, None
        name = function.attr if isinstance(function, ast.Attribute) else ast.unparse(function)
        if isinstance(function, ast.Attribute):
            owner = self.value(function.value)
        kind = next((kind for kind, own in self.instances.items() if own.root is owner), None)
        is_variable = isinstance(function, ast.Name) and name in self._names
        if not is_variable and (callee := self.functions.callee(node, self._current, kind)):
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
        is_known = is_plain or name in _OF_MAPPINGS
        reply = evidence.call_of_method(owner, name, args, node) if is_known else None
        start = next((own.id for own in ast.walk(function) if isinstance(own, ast.Name)), "")
        is_local = any(start in own for own in self._names.maps[:-1])
        if not is_local or name in evidence.SEARCHES:
            reply = reply or evidence.call_of_function(name, args, named, node)
        if args and start in ("np", "numpy"):
            args[0].flag(f"numpy.{name}")
        return self._noted(owner, name, node, args, reply)

    def _noted(
        self, owner: Use, name: str, node: ast.Call, args: list[Use], reply: Use | None = None
    ) -> Use:
        reply, how = reply or Use(), (node in self._awaited, node in self._discarded)
        if self._scope:
            if model := model_of(node, self._scope):
                (reply.vote("list", 4).part("item") if name == "all" else reply).flag(f"is {model}")
            owner.root.calls.append(Call(name, node, args, reply, self._scope, self._faults, *how))
        return reply.root


def _within(function: str, expression: str) -> tuple[str, str]:
    """An attribute of `self` is the same throughout a class."""
    return function.partition(".")[0] if expression.startswith("self.") else function, expression


def _examples_in(docstring: str) -> Iterator[ast.stmt]:
    with contextlib.suppress(ValueError, SyntaxError):
        for example in doctest.DocTestParser().get_examples(docstring):
            yield from ast.parse(example.source).body
