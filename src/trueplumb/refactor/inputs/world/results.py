"""Calls, with the steps that use what they return: a function, a context manager or an app."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from trueplumb.refactor.inputs.compounds import Either, Fixed, OneOf, Slots
from trueplumb.refactor.inputs.guesser import UNKNOWN, Guesser, Shape, UnbuildableError
from trueplumb.refactor.inputs.scalars import Int
from trueplumb.refactor.inputs.texts import Text
from trueplumb.refactor.inputs.uses import Use
from trueplumb.refactor.inputs.values import Kind
from trueplumb.refactor.inputs.world.chains import Chain, Lines, Some
from trueplumb.refactor.inputs.world.facts import Outline, World
from trueplumb.refactor.inputs.world.routes import any_app, any_request
from trueplumb.refactor.source.syntax import Function

_OF_FUNCTIONS = ("fn", "func", "function", "view_func", "coro_func")
_WRAPPING = ("wraps", "update_wrapper", "iscoroutinefunction")
_OF_ASYNC = {"iscoroutinefunction", "isawaitable", "iscoroutine", "is_async_callable"}
_A_KEYWORD: Shape = {"name": "key", "form": "keyword", "optional": True, "named": False}
_LAST = "i"


class Calls:
    """Makes the kinds of calls. `leads` has the steps up to each call, and its result's name."""

    def __init__(self, guesser: Guesser, world: World) -> None:
        self._guesser, self._world = guesser, world
        self.leads: dict[str, tuple[Kind, str]] = {}
        # What makes the object of a method, and what may be done inside a `with` block.
        self.opening: list[Kind] = []
        self.body: list[Kind] = []

    def call(
        self, head: str, function: str, parameters: Sequence[Shape], wrapped: Kind | None = None
    ) -> Slots:
        """Return a call, in which a function to wrap or an app to serve is a recording one."""
        filled = []
        for own in parameters:
            kind = any_app(self._world) if own["name"] == "app" else None
            if not kind and self._is_wrapped(function, own):
                kind = wrapped or self._function(own["name"], own["shape"])
            filled.append({**own, "shape": {"is": "given", "kind": kind}} if kind else own)
        return self._guesser.call(head, function, filled)

    def followed(
        self,
        head: str,
        function: str,
        parameters: Sequence[Shape],
        before: Sequence[Kind] = (),
        key: str = "",
        name: str = "f",
    ) -> Kind:
        """Return a call, whose result has this `name`, and what follows it."""
        key, call = key or function, self.call(head, function, parameters)
        self.leads[key] = Lines(*self.opening, *before, call), name
        first: Kind = call
        if not (uses := [*self.uses(key, name, [*before, call])]):
            return call
        if any(self._is_wrapped(function, own) for own in parameters):
            again = self.call(head, function, parameters, OneOf([f"see.made[{name!r}]"]))
            first = Chain(call, [Lines(*before, again)], (0, 0, 0, 1))
        is_block = self._world.results[key].get(name, {}).get("is") == "context"
        return _Block(first, uses, (1,)) if is_block else Chain(first, uses, (1, 1, 2, 2, 3, 4, 6))

    def uses(self, key: str, name: str, before: Sequence[Kind]) -> Iterator[Kind]:
        """Yield the steps that use a result."""
        following = "f" if name == "it" else chr(ord(name) + 1)
        for path, outline in self._world.results.get(key, {}).items() if name != _LAST else ():
            if outline["is"] == "app":
                yield any_request(path, self._world, self._guesser, is_asgi=outline["asgi"])
            elif outline["is"] == "context":
                yield self._block(path, f"{key} {path}", following, before)
            elif path != "it":
                head, parameters = f"see.returned.call({path!r}, ", _parameters(outline)
                with suppress(UnbuildableError):
                    about = before, f"{key} {path}", following
                    yield self.followed(head, outline["name"], parameters, *about)

    def _block(self, path: str, key: str, name: str, before: Sequence[Kind]) -> Kind:
        enter = OneOf([f"see.returned.enter({path!r})"])
        self.leads[key] = Lines(*self.opening, *before, enter), name
        errors = ["", *self._errors(), "", ""]
        leave = OneOf([f"see.returned.leave({error})" for error in errors])
        inner = self._world.results.get(key, {}).get(name, {}).get("is") != "context"
        body = [*(self.uses(key, name, [*before, enter]) if inner else ()), *self.body]
        nested = [Lines(*before, enter, leave)] if path != "it" else []
        return Lines(Chain(enter, [*body, *nested], (0, 0, 1, 1, 2, 3)), leave)

    def _errors(self) -> list[str]:
        return [*dict.fromkeys(["ValueError", *self._world.errors, "KeyError", "RuntimeError"])]

    def _function(self, parameter: str, shape: Shape) -> Kind:
        """Return the kind of a function that succeeds, fails a few times, or always fails."""
        world = self._world
        value: Kind = Either([Int(), Int(), Text(), OneOf(["None", "0"])])
        forms = (own for own in (shape, *shape.get("of", ())) if own["is"] == "callable")
        for stated in (own for form in forms for own in form.get("of", ()) if own != UNKNOWN):
            with suppress(UnbuildableError):
                value = self._guesser.kind(_awaited(stated), Use())
        error = OneOf([*self._errors(), *world.errors * 2])
        outcomes = Either([Some(value), Some(Either([error, error, value])), error])
        awaits = any(isinstance(own, ast.AsyncFunctionDef) for own in world.nodes)
        calls = {own for own in world.nodes if isinstance(own, ast.Call) and _is_of(own, parameter)}
        awaited = {own.value for own in world.nodes if isinstance(own, ast.Await)}
        names = (
            [] if calls and calls <= awaited and not world.words & _OF_ASYNC else ["a_function"] * 4
        )
        names += ["an_async_function"] * 4 * (awaits or bool(world.words & _OF_ASYNC))
        if any(isinstance(own, ast.Yield | ast.YieldFrom) for own in world.own.nodes):
            names += ["a_generator_function", *["an_async_generator_function"] * awaits] * 2
        kinds = {
            name: Fixed(f"see.returned.{name}({{}})", [outcomes], "function") for name in names
        }
        return Either([kinds[name] for name in names])

    def _is_wrapped(self, function: str, parameter: Shape) -> bool:
        """Say whether the calls of a function that is passed are effects, unlike those of a key."""
        shape, name, last = parameter["shape"], parameter["name"], function.rpartition(".")[2]
        forms = {own["is"] for own in (shape, *shape.get("of", ()))}
        if parameter["form"] != "plain" or not (shape["is"] == "unknown" or "callable" in forms):
            return False
        verdicts = {_wraps(node, name) for node in self._world.functions.get(last, ())}
        return True in verdicts or (False not in verdicts and name in _OF_FUNCTIONS)


class _Block(Chain):
    """A context manager that a call made is entered only once."""

    def nudge(self, data: Any, _: object) -> Any:
        return data


def _awaited(shape: Shape) -> Shape:
    """Return what a function gives, whether that must be awaited or not."""
    if shape["is"] == "awaitable":
        return _awaited([UNKNOWN, *shape["of"]][-1])
    return {**shape, "of": [*map(_awaited, shape["of"])]} if shape["is"] == "union" else shape


def _is_of(call: ast.Call, name: str) -> bool:
    return isinstance(call.func, ast.Name) and call.func.id == name


@lru_cache(2_000)
def _wraps(function: Function, name: str) -> bool | None:
    """Say whether a function wraps or marks a parameter, or only applies it. It may do neither."""
    inner = (own for own in ast.walk(function) if isinstance(own, Function | ast.Lambda))
    later = {node for own in inner if own is not function for node in ast.walk(own)}
    later |= {n for own in ast.walk(function) if isinstance(own, ast.Try) for n in ast.walk(own)}
    is_applied = False
    for node in ast.walk(function):
        match node:
            case ast.Call(ast.Name(callee), args) if callee == name:
                if node in later or not args or any(isinstance(a, ast.Starred) for a in args):
                    return True
                is_applied = True
            case ast.Call(callee, [*_, ast.Name(last)]) if last == name:
                if ast.unparse(callee).endswith(_WRAPPING):
                    return True
            case ast.Attribute(ast.Name(owner), "__name__" | "__qualname__") if owner == name:
                return True
    return False if is_applied else None


def _parameters(outline: Outline) -> list[Shape]:
    """The names of a returned function's parameters are its own, so arguments go by place."""
    every = outline["parameters"]
    kept: list[Shape] = [
        {**own, "named": False} for own in every if own["form"] != "keyword" or not own["optional"]
    ]
    takes_any = any(own["form"] == "keywords" for own in every) and kept[0]["form"] != "keywords"
    is_wrapper = takes_any and any(own["form"] == "many" for own in every)
    return [*kept[:-1], {**_A_KEYWORD, "shape": {"is": "int"}}] if is_wrapper else kept
