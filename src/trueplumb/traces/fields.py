"""A record's fields, however their names are spelt and whether a table holds them as text."""

import re
from collections.abc import Iterable, Mapping, Sized
from contextlib import suppress
from functools import lru_cache
from typing import Any

from trueplumb.files.column import name_key, parsed
from trueplumb.files.json_values import JsonError, load_quickly

Fields = Mapping[str, Any]

_JSON = re.compile(r'\s*[\[{"]')
key_of = lru_cache(maxsize=4096)(name_key)


class UnusableError(ValueError):
    """A record cannot be read whole. Its arguments are the cause and the mend."""


@lru_cache(maxsize=1024)
def _respelt(keys: tuple[object, ...]) -> tuple[str, ...] | None:
    spelt = tuple(key_of(str(key)) for key in keys)
    return None if spelt == keys else spelt


def by_key(record: Mapping[Any, Any]) -> Fields:
    """Key a record by lower-case words."""
    keys = _respelt(tuple(record))
    return record if keys is None else dict(zip(keys, record.values(), strict=True))


def keyed(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Key a record by lower-case words. The parts of `metadata` count as fields too."""
    fields = by_key(record)
    inner = next((own for k in ("metadata", "meta") if isinstance(own := fields.get(k), dict)), {})
    return {**by_key(inner), **fields}


def name_in(fields: Fields, keys: Iterable[str]) -> str | None:
    """Return the first of these fields that holds a name. A spreadsheet's 7.0 is 7."""
    for key in keys:
        if (value := fields.get(key)) is None:
            continue
        if type(value) is not str:
            value = str(value) if isinstance(value, (str, int, float)) and value == value else ""
        if text := value.strip():
            return (
                text[:-2] if "." in text and text[-2:] == ".0" and text[:-2].isdecimal() else text
            )
    return None


def is_blank(value: object) -> bool:
    """Say whether a field holds nothing."""
    if isinstance(value, str):
        return not value or value.isspace()
    if value is None or isinstance(value, (dict, list, Sized)):
        return value is None or not len(value)
    return str(value) in ("nan", "<NA>")


def is_true(value: object) -> bool:
    """Read a flag, which a table holds as text."""
    return value is not None and str(value).lower() in ("true", "yes", "1")


def filled(fields: Fields, keys: Iterable[str]) -> dict[str, Any]:
    """Return those of these fields that hold something."""
    return {key: fields[key] for key in keys if key in fields and not is_blank(fields[key])}


def first_in(fields: Fields, keys: Iterable[str]) -> Any:
    """Return the first of these fields that holds something, or None."""
    for key in keys:
        if (value := fields.get(key)) is not None and not is_blank(value):
            return value
    return None


def list_in(value: object) -> list[Any] | None:
    """Return a list, which a table's cell may hold as JSON or as Python."""
    if isinstance(value, str) and re.match(r"\s*\[\s*(\{|\]\s*$)", value):
        value = parsed(value)
    return list(value) if isinstance(value, (list, tuple)) else None


def map_in(value: object) -> Fields:
    """Return a map by lower-case words, which a cell may hold as JSON; else an empty one."""
    if value is None:
        return {}
    value = decoded(value) if isinstance(value, str) else value
    return by_key(value) if isinstance(value, dict) else {}


def unquoted(cell: object) -> object:
    """Return the text that a cell holds as a JSON string."""
    if isinstance(cell, str) and cell[:1] == cell[-1:] == '"':
        with suppress(JsonError):
            return load_quickly(cell, "a cell")
    return cell


def decoded(value: object) -> Any:
    """Return the value that a text spells as JSON, which some exports have encoded twice."""
    if isinstance(value, str) and _JSON.match(value):
        try:
            return decoded(load_quickly(value, "a cell"))
        except JsonError:
            return parsed(value) if value.startswith(("[{'", "{'")) else value
    return None if value == "null" else value
