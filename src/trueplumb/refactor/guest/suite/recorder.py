"""Write down, as ordinary probes, the calls of a test whose arguments are plain data."""

import collections
import contextlib
import dataclasses
import datetime
import decimal
import enum
import fractions
import math
import re
from collections.abc import Iterator
from typing import Any

from ..annotations import is_own, source_of
from .functions import NESTED
from .records import fields_of

_MOST_EACH, _MOST_STEPS, _LONGEST = 20, 30, 2_000
_UNWRITABLE = (TypeError, ValueError, RecursionError, AttributeError)
_BY_REPR = (int, str, bytes, bool, type(None), range, decimal.Decimal, fractions.Fraction)
_OF_FIELDS = (int, float, str, bool, decimal.Decimal, datetime.date, list)
_OF_TIME = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class Recorder:
    """`modules` has the module of each file. A function is named as `file:qualname`."""

    def __init__(self, modules: dict[str, str]) -> None:
        self._modules = modules
        self._probes: dict[str, list[list[str]]] = collections.defaultdict(list)
        self._objects: dict[int, tuple[object, list[str], str]] = {}
        self._receivers: list[object] = []

    def taken(self) -> dict[str, list[list[str]]]:
        """Return the probes of each top-level function or class, and start again."""
        probes, self._probes, self._objects = self._probes, collections.defaultdict(list), {}
        return probes

    def plain(self, name: str, args: Any, kwargs: dict[str, Any]) -> list[tuple[int | str, str]]:
        """Return the position or name of each argument that can be written, with its text.

        A record's field goes by both, as in `0.width`.
        """
        module, written = self._modules[name.partition(":")[0]], list[tuple[Any, str]]()
        given: dict[int | str, Any] = dict([*enumerate(args), *kwargs.items()])
        for key, value in [*given.items()]:
            fields = fields_of(value).items()
            given |= {f"{key}.{name}": own for name, own in fields if type(own) in _OF_FIELDS}
        for key, value in given.items():
            with contextlib.suppress(*_UNWRITABLE):
                text = self.source(value, module)
                is_plain = len(text) < _LONGEST and not re.search(r"\bm\.|\bload\(", text)
                written += [(key, text)] if is_plain and value is not None else []
        return written

    @contextlib.contextmanager
    def calling(self, name: str, args: Any, kwargs: dict[str, Any]) -> Iterator[None]:
        """Take a call. One that an object's method makes of that object is no step of a probe."""
        file, _, qualname = name.partition(":")
        owner = qualname.rpartition(".")[0]
        first = args[0] if owner and args else None
        kinds = first.__mro__ if isinstance(first, type) else type(first).__mro__
        it = first if any(kind.__name__ == owner for kind in kinds) else None
        is_reachable = not name.endswith("()") and NESTED not in name
        if is_reachable and not any(it is other for other in self._receivers):
            try:
                self._take(file, qualname, it, args[it is not None :], kwargs)
            except _UNWRITABLE:
                self._objects.pop(id(it), None)
        self._receivers.append(self if it is None else it)
        try:
            yield
        finally:
            self._receivers.pop()

    def _take(self, file: str, qualname: str, it: Any, args: Any, kwargs: dict[str, Any]) -> None:
        module, method = self._modules[file], qualname.rpartition(".")[2]
        probes = self._probes[f"{file}:{qualname.partition('.')[0]}"]
        if len(probes) >= _MOST_EACH:
            return
        written = [self.source(arg, module) for arg in args]
        written += [f"{key}={self.source(arg, module)}" for key, arg in kwargs.items()]
        if sum(map(len, written)) > _LONGEST:
            raise ValueError(qualname)
        if it is None or isinstance(it, type):
            probes.append([f"see({', '.join([f'm.{qualname}', *written])})"])
        elif method == "__init__" and f"{type(it).__qualname__}.{method}" == qualname:
            made = f"m.{type(it).__qualname__}"
            probes.append(steps := [f"see.new({', '.join([made, *written])})"])
            self._objects[id(it)] = (it, steps, f"{made}({', '.join(written)})")
        elif id(it) in self._objects and len(steps := self._objects[id(it)][1]) < _MOST_STEPS:
            how = "method" if callable(getattr(type(it), method, None)) else "attribute"
            steps.append(f"see.{how}({', '.join([repr(method), *written])})")

    def source(self, value: Any, module: str) -> str:
        """Write a value as a probe of `module` would, or raise TypeError."""

        def each(items: Any) -> str:
            return ", ".join(self.source(item, module) for item in items)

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
        if "<locals>" in kind.__qualname__:
            raise TypeError(kind)
        if is_own(kind) and isinstance(value, tuple):
            return f"{source_of(kind, module)}({each(value)})"
        if is_own(kind) and dataclasses.is_dataclass(value):
            names = [field.name for field in dataclasses.fields(value) if field.init]
            fields = ", ".join(f"{name}={each([getattr(value, name)])}" for name in names)
            return f"{source_of(kind, module)}({fields})"
        raise TypeError(kind)
