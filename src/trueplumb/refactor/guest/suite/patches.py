"""What a test puts in the place of other things, and which of its mocks are then called."""

import inspect
import sys
from collections.abc import Callable
from typing import Any


class Patches:
    """Listens for the rest of this process. `called` has each call of a mock, in brief."""

    def __init__(self) -> None:
        self._placed, self.called = list[object](), list[tuple[object, str]]()
        if module := sys.modules.get("_pytest.monkeypatch"):
            _follow(module.MonkeyPatch, "setattr", lambda args, _: self._place(None, args[-1]))
        for module in _of_mocks():
            _follow(module._patch, "__enter__", lambda a, new: self._place(a[0].temp_original, new))
        on_calls_of_mocks(self._take)

    def __bool__(self) -> bool:
        return bool(self._placed or self.called)

    def clear(self) -> None:
        """Start on another test."""
        self._placed.clear()
        self.called.clear()

    def used_since(self, start: int) -> list[str] | None:
        """Name the mocks that were called, or return None if any patch may have been bypassed."""
        roots = {id(None), *(id(root) for root, _ in self.called[start:])}
        is_whole = all(id(own) in roots for own in self._placed)
        return sorted({name for _, name in self.called[start:]}) if is_whole else None

    def _place(self, old: object, new: object) -> None:
        """A mock in a function's place can only be called, so neither version need use it."""
        is_heard = inspect.isroutine(old) and hasattr(type(new), "_increment_mock_call")
        self._placed.append(None if is_heard else new if new is not None else self)

    def _take(self, mock: Any, name: str, *_: Any) -> None:
        while (parent := mock._mock_new_parent) is not None:
            mock = parent
        self.called.append((mock, name))


def on_calls_of_mocks(listener: Callable[[Any, str, Any, dict[str, Any]], None]) -> None:
    """Tell a listener of each mock that is called, with its name and its arguments."""

    def listen(kind: Any) -> None:
        counted = kind._increment_mock_call

        def increment(it: Any, /, *args: Any, **kwargs: Any) -> None:
            listener(it, it._extract_mock_name(), args, kwargs)
            counted(it, *args, **kwargs)

        kind._increment_mock_call = increment

    for module in _of_mocks():
        if hasattr(module.CallableMixin, "_increment_mock_call"):
            listen(module.CallableMixin)


def _of_mocks() -> list[Any]:
    """Return those that are in use of the standard library's module, and of its backport."""
    return [sys.modules[name] for name in ("unittest.mock", "mock.mock") if name in sys.modules]


def _follow(owner: Any, name: str, listener: Callable[[tuple[Any, ...], Any], None]) -> None:
    method = getattr(owner, name)

    def followed(*args: Any, **kwargs: Any) -> Any:
        listener(args, result := method(*args, **kwargs))
        return result

    setattr(owner, name, followed)
