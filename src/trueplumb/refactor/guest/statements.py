"""What code reports of the statements that it runs for their effect alone."""

import builtins
import collections
import contextlib
from collections.abc import Iterator
from typing import Any

from .descriptions import CONTAINERS, Describer

RUNS, CALLS, STORES, ENTERS = "__runs__", "__calls__", "__stores__", "__enters__"
REPORTS = "__reports__"
# What these do is either compared already, or no behaviour.
_PLAIN_MODULES = ("builtins", "_heapq", "_bisect", "random")
_PLAIN_NAMES = ("__init__", "close", "flush", "release", "warn", "sleep", "_sleep")
_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log")
_MOST = 200


class Statements:
    """Keeps what each statement was given, by its number. The one that is `omitted` is not run."""

    def __init__(self, fields: dict[str, list[str]]) -> None:
        self.omitted, self._fields = -1, fields
        self._given: list[tuple[str, int]] = []
        hooks = {CALLS: self._calls, STORES: self._stores, ENTERS: self._enters}
        vars(builtins).update(hooks | {RUNS: lambda number: number != self.omitted})

    def taken(self, root: str) -> list[tuple[str, int]]:
        """Return what was kept of the version under `root`, and start again."""
        given, self._given = self._given, []
        return [(text.replace(root, ""), number) for text, number in given]

    def _calls(self, number: int, is_local: bool, function: Any) -> Any:
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        is_plain = (
            name in (*_PLAIN_NAMES, *_LOGGING)
            or getattr(function, "__module__", "") in _PLAIN_MODULES
            or (is_local and isinstance(owner, CONTAINERS))
            # A function whose file reports its own statements answers for itself.
            or REPORTS in getattr(function, "__globals__", ())
        )

        def call(*args: Any, **kwargs: Any) -> Any:
            if name == "acquire":
                self._enters(number, owner)
            else:
                self._keep(number, name, (args, sorted(kwargs.items())))
            return function(*args, **kwargs)

        return function if is_plain else call

    def _stores(self, number: int, name: str, value: Any) -> Any:
        self._keep(number, name, value)
        return value

    def _enters(self, number: int, context: Any) -> Any:
        if not isinstance(context, contextlib.suppress):
            self._keep(number, "with", type(context).__name__)
        return context

    def _keep(self, number: int, name: str, value: Any) -> None:
        if len(self._given) < _MOST:
            self._given.append((f"{name} {Describer(self._fields)(value, '')}", number))


def unmatched(ours: list[tuple[str, int]], theirs: list[tuple[str, int]]) -> Iterator[int]:
    """Yield the statements of each version that were given what none of the other's was."""
    for own, others in ((ours, theirs), (theirs, ours)):
        left = collections.Counter(text for text, _ in others)
        for text, number in own:
            left[text] -= 1
            if left[text] < 0:
                yield number
