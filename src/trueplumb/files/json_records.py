"""JSON and JSON Lines to a table, in the shapes that programs and pandas save."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import jiter
import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import Column, name_key
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions import names

_FENCE = re.compile(r"\s*```\w*\s*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_WHOLE_MAPS = names.DESCRIPTIONS | {"state", "text", "provenance", "criteria"}


class _UnusableError(ValueError):
    """Well-formed JSON that cannot be used. The message is the cause."""


def looks_like_json(text: str) -> bool:
    """Say whether text opens as JSON does."""
    return re.match(r'\s*(```\w*\s*)?(\{\s*["\'}]|\[\s*[-\d\[{\]"])', text) is not None


def read_json(text: str, name: str) -> Table:
    """Read one JSON document, or one record a line."""
    try:
        document = load_json(text, name)
    except InputError:
        raise
    except ValueError as error:
        numbered, unread = values_by_line(text, name, error)
        numbers, records = zip(*numbered, strict=True)
        table = table_of_records(records, numbers, name, "JSON Lines", "line")
        table.unread.extend(unread)
        # A lone list among broken lines is a whole document with something stray around it.
        lone_list = len(table) == 1 and [c.name for c in table.columns] == ["scores"]
        if len(table) < max(len(table.unread), 1) or lone_list:
            raise not_json(name, error) from None
        return table
    return _read_document(document, name)


def values_by_line(
    text: str, name: str, whole: ValueError
) -> tuple[list[tuple[int, object]], list[SetAside]]:
    """Return each line's value with its number, and the lines that have none.

    If the text is rather one broken document, `whole` is the fault that is reported.
    """
    lines = list(filled_lines(re.split(r"\r\n|\r|\n", text)))
    values = [(number, _value_of(line, number, name)) for number, line in lines]
    unread = [value for _, value in values if isinstance(value, SetAside)]
    if not lines or 2 * len(unread) > len(lines) or lines[0][1].strip() in "[{":
        raise not_json(name, whole) from None
    return [pair for pair in values if not isinstance(pair[1], SetAside)], unread


def filled_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Number the lines of JSON Lines, and pass over blank ones and code fences."""
    numbered = enumerate(lines, 1)
    return ((at, line) for at, line in numbered if line.strip() and not _FENCE.fullmatch(line))


def not_json(name: str, error: ValueError) -> InputError:
    """Build the error for a whole file that `load_json` refused."""
    where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
    return InputError(
        f"{name}{where}: {fault_in(error)}. Correct it, or save one JSON object a line."
    )


def record_of(line: str, number: int, name: str) -> tuple[int, dict[str, Any]] | SetAside:
    """Read one line of JSON Lines, which must be an object."""
    return as_object(_value_of(line, number, name), number)


def as_object(value: object, number: int) -> tuple[int, dict[str, Any]] | SetAside:
    """Return a record with its number, or why it is set aside."""
    if isinstance(value, dict):
        return number, value
    return value if isinstance(value, SetAside) else _not_an_object(number)


def _value_of(line: str, number: int, name: str) -> object:
    """Return a line's value, or a SetAside if it has none."""
    try:
        return load_json(line.strip().removesuffix(","), f"{name}, line {number}")
    except InputError:
        raise
    except ValueError as error:
        return SetAside(line=number, cause=fault_in(error), mend="Correct the line.")


def _not_an_object(line: int) -> SetAside:
    return SetAside(line=line, cause="it is not a JSON object", mend="Write it as the others are.")


def table_of_records(
    records: Sequence[Any], lines: Sequence[int], name: str, form: str, unit: str
) -> Table:
    """Make a column of each key. Keys that differ only in case or spacing share a column."""
    if all(isinstance(record, list) for record in records):
        return Table(
            name, form, [Column.of("scores", records)], np.array(lines, dtype=np.int64), unit
        )
    if not any(isinstance(record, dict) for record in records):
        column = Column.of("values", records, named=False)
        return Table(name, form, [column], np.array(lines, dtype=np.int64), unit)
    kept = [at for at, record in enumerate(records) if isinstance(record, dict)]
    unread = [
        _not_an_object(line)
        for line, record in zip(lines, records, strict=True)
        if not isinstance(record, dict)
    ]
    columns = _columns([records[at] for at in kept], name)
    return Table(name, form, columns, np.array(lines, dtype=np.int64)[kept], unit, unread)


def _columns(records: Sequence[dict[str, Any]], name: str, parent: str = "") -> list[Column]:
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        plain = name_key(key)
        spellings.setdefault(plain if names.is_known(plain) else key, []).append(key)
    limits.check_shape(name, len(records), len(spellings))
    columns = []
    for keys in spellings.values():
        shared = len(keys) > 1 and any(sum(k in r for k in keys) > 1 for r in records)
        for group in [[key] for key in keys] if shared else [keys]:
            cells = [record.get(group[0]) for record in records]
            for other in group[1:]:
                cells = [record.get(other, c) for record, c in zip(records, cells, strict=True)]
            column = Column.of(parent + group[0].strip(), cells)
            columns.append(column)
            # The parts of {"prediction": {"label": ..., "score": ...}} are columns too.
            if not parent and column.shape == "map" and column.key not in _WHOLE_MAPS:
                parts = [cell if isinstance(cell, dict) else {} for cell in cells]
                if len({key for part in parts for key in part}) <= 100:
                    columns += _columns(parts, name, f"{column.name}.")
    return columns


def _read_document(document: object, name: str) -> Table:
    if isinstance(document, dict):
        if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
            document = _from_split(document["columns"], document["data"], name)
        elif (table := _from_parts(document, name)) is not None:
            return table
        elif len(document) > 1 and all(isinstance(part, dict) for part in document.values()):
            document = _from_maps(document)
        else:
            return table_of_records([document], [1], name, "JSON", "line")
    records = document if isinstance(document, list) else [document]
    return table_of_records(records, range(1, len(records) + 1), name, "JSON", "record")


def _from_split(header: list[Any], data: list[Any], name: str) -> list[dict[str, Any]]:
    for number, row in enumerate(data, 1):
        if not isinstance(row, list) or len(row) != len(header):
            raise InputError(f"{name}, record {number}: it does not follow `columns`. Correct it.")
    return [dict(zip(map(str, header), row, strict=True)) for row in data]


def _from_maps(document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Read a map of columns by row, or a map of rows by their identifier."""
    if not any(names.is_known(name_key(key)) for key in document):
        # Keys that are all numbers may be a data frame's index, which names no row elsewhere.
        own = {name_key(field) for row in document.values() for field in row} & names.IDENTIFIER
        if own or all(key.isdecimal() for key in document):
            return list(document.values())
        return [{"id": key} | row for key, row in document.items()]
    rows = dict.fromkeys(row for column in document.values() for row in column)
    return [{key: column.get(row) for key, column in document.items()} for row in rows]


def _from_parts(document: dict[str, Any], name: str) -> Table | None:
    """Read an object that wraps a list of records, or that holds a list for each column."""
    lists = {key: part for key, part in document.items() if isinstance(part, list) and part}
    scalars = {name_key(key) for key, part in document.items() if not isinstance(part, list | dict)}
    if not lists or scalars & names.GOLD[0].union(names.GOLD[2], names.TEXT[0], names.CORRECT):
        return None
    wrapped = [key for key, part in lists.items() if isinstance(part[0], dict)]
    # An Inspect log repeats its samples' scores under "reductions".
    wrapped = ["samples"] if "samples" in wrapped and "eval" in document else wrapped
    height = max(map(len, lists.values()))
    tall = {key: part for key, part in lists.items() if len(part) == height}
    if wrapped and not any(names.is_known(name_key(key)) for key in tall.keys() - set(wrapped)):
        if len(wrapped) > 1:
            raise InputError(
                f"{name}: it holds several lists of records ({listed(map(quoted, wrapped))}). "
                "Save the one to measure as a file of its own."
            )
        records = lists[wrapped[0]]
        form = f"JSON, under {quoted(wrapped[0])}"
        return table_of_records(records, range(1, len(records) + 1), name, form, "record")
    classes = next((k for k in lists if name_key(k) in names.OPTIONS - {"labels"}), None)
    for key, part in lists.items():
        if key not in tall and key != classes and names.is_known(name_key(key)):
            raise InputError(
                f"{name}: {quoted(key)} has {len(part):,} values and {quoted(next(iter(tall)))} "
                f"has {height:,}. Give every list one value a row."
            )
    flat = classes is not None and not isinstance(lists[classes][0], list)
    return Table(
        name,
        "JSON, a list per column",
        [Column.of(key, part) for key, part in tall.items() if not (flat and key == classes)],
        np.arange(1, height + 1),
        "record",
        classes=tuple(map(str, lists[classes])) if classes and flat else (),
    )


def load_json(text: str, where: str) -> object:
    """Parse JSON. What cannot be used raises a ValueError, which `fault_in` puts into words."""
    try:
        value = _parsed(text)
        too_deep = text.count("[") + text.count("{") > limits.NESTING and _too_deep(value)
    except RecursionError:
        too_deep = True
    if too_deep:
        raise InputError(
            f"{where}: the JSON is nested more than {limits.NESTING} levels deep, which is the "
            "limit. Flatten it, or keep only the fields that are needed."
        )
    return value


def _parsed(text: str) -> object:
    with suppress(ValueError):
        return jiter.from_json(text.encode(), catch_duplicate_keys=True)
    # Python's parser is slower. It forgives a tab in a text, and a key said twice alike.
    value = _DECODER.decode(text)
    if _SURROGATE.search(text):
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise _UnusableError("it holds half of a Unicode character (a lone \\ud…)") from None
    return value


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        nests = [item for item in level if isinstance(item, dict | list)]
        if not nests:
            return False
        level = [x for nest in nests for x in (nest.values() if isinstance(nest, dict) else nest)]
    return True


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if value != record[key]:
                raise _UnusableError(f"the key {quoted(key)} is given twice, with two values")
    return record


def fault_in(error: ValueError) -> str:
    """Say why `load_json` failed."""
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    return str(error) if isinstance(error, _UnusableError) else "it holds a number too long to read"


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
