"""Steps that use what an earlier one returned, and functions to hand to a decorator."""

import contextlib
import functools
from collections.abc import AsyncIterator, Iterator
from itertools import chain, repeat
from typing import Any

from ..descriptions import Seen
from ..streams import Endless

# Each call of a function that is handed over takes so many seconds, for those that time it.
_TAKES = 0.25
_MOST = 40


class ReturnedSteps:
    """A plain step's result is named f. Calling or entering f gives g, and g gives h.

    A step may also name a part, such as `f[0]` or `f.reset`. With no such thing, it does nothing.
    """

    def __init__(self, see: Any) -> None:
        self._see, self._entered, self._count = see, list[Any](), 0

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> Seen:
        """Call a result. What it keeps in its attributes, such as a count, is seen too."""
        if not callable(function := self.named(name)):
            return {}
        see, before = self._see, self._see.attributes(function)
        seen: Seen = see.into(_following(name), function, *args, **kwargs)
        return seen if (after := see.attributes(function)) == before else seen | {"keeps": after}

    def enter(self, name: str) -> Seen:
        """Begin a `with` block."""
        manager = self.named(name)
        kind = "" if hasattr(manager, "__enter__") else "a"
        if not hasattr(manager, f"__{kind}enter__"):
            return {}
        seen = self._once(_following(name), getattr(manager, f"__{kind}enter__"))
        if "returns" in seen:
            self._entered.append(getattr(manager, f"__{kind}exit__"))
        return seen

    def leave(self, error: Any = None) -> Seen:
        """End the innermost block, whose body may have raised an exception."""
        if not self._entered:
            return {}
        leave = self._entered.pop()

        def left() -> None:
            try:
                if error is not None:
                    raise _raised(error)
            except BaseException as raised:
                if not self._see.awaited(leave(type(raised), raised, raised.__traceback__)):
                    raise
            else:
                self._see.awaited(leave(None, None, None))

        return self._once("left", left)

    def _once(self, name: str, function: Any) -> Seen:
        """A block is begun and ended once, even if the next step is to do the same again."""
        waiting = [function]
        seen: Seen = self._see.into(name, lambda: waiting.pop()() if waiting else None)
        return seen

    def named(self, name: str) -> Any:
        """Return a result, or None."""
        with contextlib.suppress(Exception):
            return eval(name, {}, self._see.made)  # noqa: S307 - this is the sandbox
        return None

    def a_function(self, *outcomes: Any) -> Any:
        """Return a function that raises or returns each outcome in turn, and the last for ever."""
        act = self._actor(outcomes)

        def work(*args: Any, **kwargs: Any) -> Any:
            """Do some work."""
            return act(args, kwargs)

        return _as_a_users(work)

    def an_async_function(self, *outcomes: Any) -> Any:
        """Return the like, to be awaited."""
        act = self._actor(outcomes)

        async def work(*args: Any, **kwargs: Any) -> Any:
            """Do some work."""
            return act(args, kwargs)

        return _as_a_users(work)

    def a_generator_function(self, *outcomes: Any) -> Any:
        """Return a function whose every call yields or raises the outcomes."""

        def work(*args: Any, **kwargs: Any) -> Iterator[Any]:
            """Do some work."""
            self._actor([None])(args, kwargs)
            yield from map(_given, outcomes)

        return _as_a_users(work)

    def an_async_generator_function(self, *outcomes: Any) -> Any:
        """Return the like, for `async for`."""
        items = self.a_generator_function(*outcomes)

        @functools.wraps(items)
        async def work(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
            for item in items(*args, **kwargs):
                yield item

        del work.__wrapped__
        return work

    def _actor(self, outcomes: Any) -> Any:
        left, see = chain(outcomes, repeat(outcomes[-1] if outcomes else None)), self._see

        def act(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            texts = [*map(see.text, args), *(f"{k}={see.text(kwargs[k])}" for k in sorted(kwargs))]
            see.note("runs", f"work({', '.join(texts)})")
            see.clock.elapsed += _TAKES
            self._count += 1
            if self._count > _MOST:
                raise Endless(f"after {_MOST} calls of work")
            return _given(next(left))

        return act


def _following(name: str) -> str:
    return "f" if name.startswith("it") else chr(ord(name[0]) + 1)


def _given(outcome: Any) -> Any:
    if isinstance(outcome, type) and issubclass(outcome, BaseException):
        raise _raised(outcome)
    return outcome


def _raised(kind: Any) -> BaseException:
    error: BaseException = kind("it failed")
    return error


def _as_a_users(work: Any) -> Any:
    """Name a function alike in the sandbox and in a file of pins."""
    work.__qualname__, work.__module__ = "work", "__main__"
    return work
