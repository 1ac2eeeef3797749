"""Alter a program's functions in place, so that every caller and every registry sees that."""

import contextlib
import gc
import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType
from typing import Any, cast

# It is given the real function, and a call's arguments.
Hook = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

NESTED, _REAL = ".<locals>.", "__real__"
# A function's kind is kept, since frameworks look at it.
_RELAYS = {
    inspect.CO_COROUTINE: ("async", "return await hook(args, kwargs)"),
    inspect.CO_GENERATOR: ("", "return (yield from hook(args, kwargs))"),
    inspect.CO_ASYNC_GENERATOR: (
        "async",
        """step = (inner := hook(args, kwargs)).asend(None)
        while True:
            try: item = await step
            except StopAsyncIteration: return
            try: step = inner.asend((yield item))
            except BaseException as error: step = inner.athrow(error)""",
    ),
    0: ("", "return hook(args, kwargs)"),
}
_RELAY = """\
def outer({names}):
    {kind} def relay(*args, **kwargs):
        hook = "hook"
        if not hook: [{names}]
        {body}
    return relay
"""


class Functions:
    """The functions that exist, of the files under `root`."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._live = defaultdict[str, dict[int, FunctionType]](dict)
        self._modules: dict[str, CodeType] = {}

    def load(self, modules: dict[str, str]) -> None:
        """Import each file's module, if the tests would only do so as they run, and `look`."""
        files = {getattr(own, "__dict__", {}).get("__file__") for own in [*sys.modules.values()]}
        for file, module in modules.items():
            if f"{self.root}/{file}" not in files:
                with contextlib.suppress(BaseException):
                    import_module(module)
        self.look()

    def look(self) -> None:
        """Take in the functions that were made since the collector was last frozen."""
        for value in gc.get_objects():
            if type(value) is FunctionType and value.__code__.co_filename.startswith(self.root):
                self._live[value.__code__.co_filename][id(value)] = value

    def of(self, file: str) -> list[FunctionType]:
        """Return a file's functions."""
        return [*self._live[f"{self.root}/{file}"].values()]

    def code(self, file: str, text: str | None = None) -> CodeType:
        """Compile a file, or a text in its place."""
        loader = SourceFileLoader("", f"{self.root}/{file}")
        if text is not None:
            return loader.source_to_code(text, loader.path)
        if file not in self._modules:
            self._modules[file] = cast(CodeType, loader.get_code(""))
        return self._modules[file]

    def watch(self, name: str, hook: Callable[[str], Hook]) -> None:
        """Pass each call of `file:qualname` to the hook for that name.

        Calls of a function that it makes and returns go to the hook for `file:qualname()`.
        A nested function is watched from when the call that made it has ended.
        """
        file, _, qualname = name.partition(":")
        codes = [self.code(file)]
        for part in qualname.replace(NESTED, ".").split("."):
            codes = [inner for code in codes for inner in _named_in(code) if inner.co_name == part]

        def returning(inner: Hook) -> Hook:
            def called(real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
                result = inner(real, args, kwargs)
                if type(result) is FunctionType and result.__code__ in _closures(real.__code__):
                    intercept(result, returning(hook(f"{name}()")))
                return result

            return called

        def making(real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            result = real(*args, **kwargs)
            inner = [own for own in _named_in(real.__code__) if own.co_name == codes[0].co_name]
            for function in gc.get_referrers(*inner) if inner else ():
                if type(function) is FunctionType and _REAL not in vars(function):
                    intercept(function, hook(name))
            return result

        if NESTED in name and codes:
            self.look()  # Its maker may be watched already, and so have a twin.
            self.watch(name.partition(NESTED)[0], lambda own: _plain if own[-1] == ")" else making)
        made = [closure for code in codes for closure in _closures(code)]
        for function in self.of(file):
            if function.__code__ in codes:
                intercept(function, returning(hook(name)))
            elif function.__code__ in made and function.__code__.co_name != "<lambda>":
                intercept(function, returning(hook(f"{name}()")))

    def pairs(self, file: str, text: str) -> dict[CodeType, CodeType]:
        """Return what each piece of a file's code is in another text of the same outline."""
        return dict(_paired(self.code(file), self.code(file, text)))

    def recode(self, file: str, pairs: dict[CodeType, CodeType]) -> None:
        """Give a file's functions their other code."""
        for function in self.of(file):
            if (code := pairs.get(function.__code__)) is None:
                continue
            cells = dict(
                zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
            )
            if code.co_freevars == tuple(cells):
                function.__code__ = code
            elif cells.keys() >= {*code.co_freevars}:
                _relay(function, _like(function, code, tuple(map(cells.get, code.co_freevars))))


def intercept(function: FunctionType, hook: Hook) -> None:
    """Have a function pass each of its calls to a hook."""
    real = _like(function, function.__code__, function.__closure__)
    vars(real)[_REAL] = True
    _relay(function, lambda *args, **kwargs: hook(real, args, kwargs))


def _plain(real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return real(*args, **kwargs)


def _like(function: FunctionType, code: CodeType, cells: Any) -> FunctionType:
    twin = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, cells)
    twin.__kwdefaults__, twin.__qualname__ = function.__kwdefaults__, function.__qualname__
    return twin


def _relay(function: Any, to: Callable[..., Any]) -> None:
    old = function.__code__
    kind, body = _RELAYS[next((flag for flag in _RELAYS if old.co_flags & flag), 0)]
    names = ", ".join(f"cell{at}" for at in range(len(old.co_freevars)))
    text = _RELAY.format(names=names, kind=kind, body=body).replace("     def", "    def")
    (outer,) = _inner(compile(text, "<trueplumb>", "exec"))
    (code,) = _inner(outer)
    with contextlib.suppress(Exception):
        function.__signature__ = inspect.signature(function)

    def hook(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return to(*args, **kwargs)

    constants = tuple(hook if value == "hook" else value for value in code.co_consts)
    function.__code__ = code.replace(co_consts=constants, co_name=old.co_name)


def _inner(code: CodeType) -> list[CodeType]:
    return [value for value in code.co_consts if type(value) is CodeType]


def _named_in(code: CodeType) -> Iterator[CodeType]:
    for inner in _inner(code):
        yield from _named_in(inner) if inner.co_name.startswith("<generic") else [inner]


def _closures(code: CodeType) -> list[CodeType]:
    """Return the functions that some code makes, but for those that only serve the others."""
    kept = [inner for inner in _named_in(code) if inner.co_name not in code.co_cellvars]
    return [*kept, *(deeper for inner in kept for deeper in _closures(inner))]


def _paired(old: CodeType, new: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    yield old, new
    named = defaultdict[str, tuple[list[CodeType], list[CodeType]]](lambda: ([], []))
    for side, code in enumerate((old, new)):
        for inner in _inner(code):
            named[inner.co_name][side].append(inner)
    for ours, theirs in named.values():
        for pair in zip(ours, theirs, strict=True) if len(ours) == len(theirs) else ():
            yield from _paired(*pair)
