"""Run the user's tests, and write down the calls that they make."""

import builtins
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import math
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .hooks import CALLED
from .reflection import is_own, source_of
from .versions import Version

_MOST_EACH, _MOST_STEPS, _LONGEST = 60, 30, 2_000
_BY_REPR = (int, str, bytes, bool, type(None), range, decimal.Decimal, fractions.Fraction)
_OF_TIME = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class _Recorder:
    def __init__(self) -> None:
        self.probes: dict[str, list[list[str]]] = collections.defaultdict(list)
        self.unwritable = 0
        self._objects: dict[int, tuple[object, list[str], str]] = {}

    def called(self, module: str, name: str, it: Any, /, *args: Any, **kwargs: Any) -> None:
        """Take a call. `it` is the receiver of a method, and `name` then holds its class's."""
        owner, _, method = name.rpartition(".")
        caller = sys._getframe(2)
        within = caller.f_code.co_varnames[: min(caller.f_code.co_argcount, 1)]
        if it is not None and any(caller.f_locals.get(first) is it for first in within):
            return
        try:
            written = [self._source(arg, module) for arg in args]
            written += [f"{key}={self._source(arg, module)}" for key, arg in kwargs.items()]
        except (TypeError, ValueError, RecursionError):
            self.unwritable += 1
            self._objects.pop(id(it), None)
            return
        if it is None:
            self._keep(f"{module}:{owner or name}", [f"see({', '.join([f'm.{name}', *written])})"])
        elif method == "__init__":
            made = source_of(type(it), module)
            steps = [f"see.new({', '.join([made, *written])})"]
            self._objects[id(it)] = (it, steps, f"{made}({', '.join(written)})")
            self._keep(f"{module}:{type(it).__name__}", steps)
        elif id(it) in self._objects and len(steps := self._objects[id(it)][1]) < _MOST_STEPS:
            steps.append(f"see.method({', '.join([repr(method), *written])})")

    def _keep(self, target: str, steps: list[str]) -> None:
        kept = self.probes[target]
        is_new = steps not in kept or steps[0].startswith("see.new(")
        if is_new and len(kept) < _MOST_EACH and len(steps[0]) < _LONGEST:
            kept.append(steps)

    def _source(self, value: Any, module: str) -> str:
        def each(items: Any) -> str:
            return ", ".join(self._source(item, module) for item in items)

        kind = type(value)
        if kind in _BY_REPR or (isinstance(value, enum.Enum) and is_own(kind)):
            return source_of(value, module)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind in _OF_TIME and "ZoneInfo" not in repr(value):
            return repr(value).replace("datetime.", "")
        if kind is list:
            return f"[{each(value)}]"
        if kind is tuple:
            return f"({each(value)},)" if len(value) == 1 else f"({each(value)})"
        if kind in (set, frozenset, collections.deque):
            return f"{kind.__name__}([{each(value)}])"
        if kind is dict:
            return "{" + ", ".join(f"{each([k])}: {each([v])}" for k, v in value.items()) + "}"
        if id(value) in self._objects:
            return self._objects[id(value)][2]
        if is_own(kind) and isinstance(value, tuple):
            return f"{source_of(kind, module)}({each(value)})"
        if is_own(kind) and dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            fields = ", ".join(f"{name}={each([getattr(value, name)])}" for name in names)
            return f"{source_of(kind, module)}({fields})"
        raise TypeError(kind)


def record(version: Version, tests: list[str]) -> Iterator[dict[str, Any]]:
    """Run pytest on a copy of the version's tests, where they may write. Yield its one result."""
    try:
        import pytest
    except ImportError:
        yield {"code": None}
        return
    recorder = _Recorder()
    vars(builtins)[CALLED] = recorder.called
    shutil.copytree(version.root, Path.cwd(), dirs_exist_ok=True)
    version.load()
    options = ["-q", "-p", "no:cacheprovider", "-o", "addopts=", "--capture=sys", "--rootdir=."]
    code = pytest.main([*options, "--confcutdir=.", "--continue-on-collection-errors", *tests])
    yield {"code": int(code), "probes": recorder.probes, "unwritable": recorder.unwritable}
