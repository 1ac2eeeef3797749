"""Run a test up to one of its calls, and make that call under watch, with its real objects."""

import dis
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from ..descriptions import Seen
from ..watch import Watch
from .functions import Functions, Hook, intercept
from .patches import on_calls_of_mocks
from .records import remade
from .session import Session

_VARIED, _MOST_LITERALS = (str, int, float), 12


class Call(NamedTuple):
    """A call that a test is about to make."""

    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def given(self, see: Watch) -> str:
        """Describe the arguments. An object that is not yet set up is left out."""
        texts = [*map(see.text, self.args[self.makes :])]
        texts += [f"{name}={see.text(self.kwargs[name])}" for name in sorted(self.kwargs)]
        return see.shortened(", ".join(texts))

    @property
    def makes(self) -> bool:
        """Whether it sets up a new object, which is then its result."""
        return bool(self.args) and self.function.__name__ in ("__init__", "__post_init__")

    def seen(self, see: Watch, *, listens: bool = True) -> Seen:
        """Make it, and perhaps listen to its collaborators. The test must not go on afterwards."""
        # The call gets an event loop of its own.
        if (asyncio := sys.modules.get("asyncio")) and (loop := asyncio._get_running_loop()):
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
            asyncio._set_running_loop(None)
        mocked = _listen(self, see) if listens else set()

        def make(*args: Any, **kwargs: Any) -> Any:
            self.function(self.args[0], *args, **kwargs)
            return self.args[0]

        seen = see(make if self.makes else self.function, *self.args[self.makes :], **self.kwargs)
        return seen | ({"calls mocks": see.shortened(", ".join(sorted(mocked)))} if mocked else {})


class Replay(NamedTuple):
    """The call of `name` with this `number` in a `test`, as the step `see.test` gives it.

    `arguments` replace the call's, by position or name, or their fields. `literals` replace those
    in the test's code.
    """

    test: str
    name: str
    number: int
    arguments: Mapping[int | str, Any] = {}
    literals: Mapping[Any, Any] = {}

    def run(self, session: Session, functions: Functions, take: Callable[[Call], None]) -> None:
        """Run the test, and pass the call to `take`, which must end the process."""
        count, depth = 0, 0

        def counted(real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            nonlocal count, depth
            if not depth and (count := count + 1) == self.number:
                placed = tuple(self._placed(at, value) for at, value in enumerate(args))
                take(Call(real, placed, {n: self._placed(n, own) for n, own in kwargs.items()}))
            depth += 1
            try:
                return real(*args, **kwargs)
            finally:
                depth -= 1

        def hook(name: str) -> Hook:
            return counted if name == self.name else lambda real, args, named: real(*args, **named)

        if (item := session.items.get(self.test)) is not None:
            functions.watch(self.name.removesuffix("()"), hook)
            if self.literals:
                _substitute(item, {(type(old), old): new for old, new in self.literals.items()})
            session.run(self.test)

    def _placed(self, key: int | str, value: Any) -> Any:
        parts = ((*str(name).partition("."), own) for name, own in self.arguments.items())
        fields = {field: own for owner, _, field, own in parts if field and owner == str(key)}
        return remade(self.arguments.get(key, value), fields)


def literals_of(item: Any) -> list[Any]:
    """Return the texts and numbers of a test, but for those that it only compares with.

    A test that touches private names gives none, since other values there could be impossible.
    """
    if (function := _own_function(item)) is None:
        return []
    code, values = function.__code__, [*_leaves(_parameters(item))]
    if any(name[0] == "_" and name[:2] != "__" for name in code.co_names):
        return []
    for step, after in itertools.pairwise(dis.get_instructions(code)):
        if step.opname == "LOAD_CONST" and after.opname not in ("COMPARE_OP", "IMPORT_NAME"):
            is_list = after.opname == "LIST_EXTEND"
            values += step.argval if is_list else [step.argval]
    plain = (own for own in values if type(own) in _VARIED and len(repr(own)) < 200)
    finite = (own for own in plain if repr(own) not in ("nan", "inf", "-inf"))
    return [*dict.fromkeys(finite)][:_MOST_LITERALS]


def _own_function(item: Any) -> FunctionType | None:
    function = inspect.unwrap(getattr(item, "function", len))
    return function if type(function) is FunctionType else None


def _parameters(item: Any) -> dict[str, Any]:
    return item.callspec.params if hasattr(item, "callspec") else {}


def _leaves(value: Any) -> Iterator[Any]:
    if type(value) in (list, tuple, dict):
        for part in value.values() if type(value) is dict else value:
            yield from _leaves(part)
    else:
        yield value


def _substitute(item: Any, literals: dict[tuple[type, Any], Any]) -> None:
    def other(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(other, value))
        if type(value) is dict:
            return {key: other(part) for key, part in value.items()}
        if type(value) is CodeType:
            return value.replace(co_consts=other(value.co_consts))
        return literals.get((type(value), value), value) if type(value) in _VARIED else value

    _parameters(item).update(other(_parameters(item)))
    if function := _own_function(item):
        function.__code__ = other(function.__code__)


def _listen(call: Call, see: Watch) -> set[str]:
    """Note what a call tells the functions that it was given. One that answers is only asked.

    Return a set that grows with its calls of mocks. Those may be questions, so each counts once.
    """
    mocked = set[str]()

    def written(name: str, args: Any, kwargs: dict[str, Any]) -> str:
        values = (*args, *(kwargs[key] for key in sorted(kwargs)))
        return f"{name}({', '.join(map(see.text, values))})"

    def heard(name: str, real: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        text = written(name, args, kwargs)

        def ended(result: Any) -> Any:
            if result is None:
                see.note("calls", text)
            return result

        async def awaited() -> Any:
            return ended(await result)

        return awaited() if inspect.iscoroutine(result := real(*args, **kwargs)) else ended(result)

    for key, value in (*enumerate(call.args[call.makes :], 1), *call.kwargs.items()):
        if type(value) is FunctionType:
            intercept(value, functools.partial(heard, f"<argument {key}>"))

    def note(_: Any, name: str, args: Any, kwargs: dict[str, Any]) -> None:
        if not name.rpartition(".")[2].startswith("_"):
            mocked.add(written(name, args, kwargs))

    on_calls_of_mocks(note)
    return mocked
