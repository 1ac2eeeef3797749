"""Dotted paths, such as `choices.0.score` or `choices[0].score`, to a value in a nested record."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from trueplumb.files.column import Column, parsed

_BRACKETED = re.compile(r"""\[["']?([^\[\]"']+)["']?\]""")
_INDEX = re.compile(r"-?\d{1,9}")


def steps_of(path: str) -> list[str]:
    """Split a path into its keys and positions."""
    return _BRACKETED.sub(r".\1", path).removeprefix("$").removeprefix(".").split(".")


def value_at(value: Any, steps: Sequence[str]) -> Any:
    """Follow a path, or return None. A key may hold dots, and a text may hold JSON."""
    if not steps:
        return value
    if isinstance(value, str):
        value = parsed(value)
    if isinstance(value, list) and _INDEX.fullmatch(steps[0]):
        at = int(steps[0])
        return value_at(value[at], steps[1:]) if -len(value) <= at < len(value) else None
    for end in range(1, len(steps) + 1) if isinstance(value, dict) else ():
        if (found := value_at(value.get(".".join(steps[:end])), steps[end:])) is not None:
            return found
    return None


def getter(path: str) -> Callable[[Any], Any]:
    """Return `value_at` for one path, made quick for the records that have it as it is spelt."""
    steps = steps_of(path)
    keys = [int(step) if _INDEX.fullmatch(step) else step for step in steps]

    def get(record: Any) -> Any:
        value = record
        try:
            for key in keys:
                if type(value) is str:
                    return value_at(record, steps)
                value = value[key]
        except (LookupError, TypeError):
            return value_at(record, steps)
        return value

    return get


def paths_in(value: Any, path: str, depth: int = 4) -> Iterator[str]:
    """Yield the paths to the plain values within one, for a person to choose from."""
    parts = dict(enumerate(value[:3])) if isinstance(value, list) else value
    for key, part in parts.items() if isinstance(parts, dict) and depth else ():
        if not isinstance(part, dict):
            yield f"{path}.{key}"
        yield from paths_in(part, f"{path}.{key}", depth - 1)


def column_at(columns: Sequence[Column], path: str) -> Column | None:
    """Make a column, named by its path, of the values that lie within another's cells."""
    steps = steps_of(path)
    for column in columns:
        own = column.name.split(".")
        if len(own) < len(steps) and own == steps[: len(own)]:
            cells = list(map(getter(".".join(steps[len(own) :])), column.values.to_list()))
            if any(cell is not None for cell in cells):
                return Column.of(path, cells)
    return None
