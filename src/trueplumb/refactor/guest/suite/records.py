"""Objects that hold what their constructor was given and no more, and so can be made anew."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ..annotations import is_own


def fields_of(value: Any) -> dict[str, Any]:
    """Return the keywords that would make a record again. Any other object has none."""
    kind: Any = type(value)
    if kind is SimpleNamespace:
        return dict(vars(value))
    with contextlib.suppress(Exception):
        if is_own(kind) and (names := _parameters(kind)):
            if isinstance(value, tuple) or dataclasses.is_dataclass(value):
                held = {name: getattr(value, name) for name in names}
            else:
                held = {name.removeprefix("_"): own for name, own in vars(value).items()}
            return held if held.keys() == names else {}
    return {}


def remade(value: Any, changes: Mapping[str, Any]) -> Any:
    """Return a record with other fields. Its constructor may refuse them, and so keeps it valid."""
    return type(value)(**{**fields_of(value), **changes}) if changes else value


@functools.cache
def _parameters(kind: type) -> set[str]:
    return {*inspect.signature(kind).parameters}
