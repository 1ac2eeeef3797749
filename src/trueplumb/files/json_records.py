"""JSON and JSON Lines to records and to a table, in the shapes that programs and pandas save."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np

from trueplumb.errors import InputError
from trueplumb.files import limits, names
from trueplumb.files.column import Column, name_key
from trueplumb.files.file import File
from trueplumb.files.json_values import JsonError, load_json, load_quickly
from trueplumb.files.table import SetAside, Table
from trueplumb.phrases import listed, quoted

Value = tuple[int, Any] | SetAside
Record = tuple[int, dict[str, Any]] | SetAside
Unwrap = Callable[[dict[str, Any]], list[Any] | None] | None

_FENCE = re.compile(r"```\w*")
_WHOLE_MAPS = names.DESCRIPTIONS | {"state", "text", "provenance", "criteria"}


@dataclass(frozen=True, eq=False)
class Records:
    """Records that can be read more than once. `unit` is what a record's number counts.

    `values` yields each with its number, or why it is set aside. Iterating does too, but lets
    only objects through. `classes` are named beside the records; `header` is what an Inspect
    log that is streamed says of its run. The `largest` record has so many bytes, if known.
    """

    name: str
    form: str
    unit: str
    values: Callable[[], Iterator[Value]]
    classes: tuple[str, ...] = ()
    file: File | None = None
    largest: int = 0
    header: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def sha256(self) -> str:
        """The digest of the stored bytes; empty for records that came from no file."""
        if self.file is None:
            return ""
        with self.file.open(unpack=False) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def __iter__(self) -> Iterator[Record]:
        return map(as_object, self.values())


def listed_records(name: str, records: Sequence[Any], form: str = "JSON") -> Records:
    """Number records that are in memory."""
    return Records(name, form, "record", lambda: enumerate(records, 1))


def read_json(file: File, unwrap: Unwrap = None) -> Records:
    """Read a value a line, one document, or objects one after another as jq prints them."""
    name, head = file.name, list(islice(filled_lines(file.lines()), 3))
    by_line = Records(name, "JSON Lines", "line", lambda: values_of(filled_lines(file.lines())))
    # No document has two lines among its first three that are whole values, with no comma.
    bare = values_of(line for line in head if len(head) > 1 and not line[1].endswith(","))
    if sum(isinstance(value, tuple) for value in bare) > 1:
        return by_line
    text, first = file.content, head[0][1] if head else ""
    if first == "{" and (joined := re.subn(r"(?m)^\}(?=\s*^\{)", "},", text))[1]:
        text = f"[{joined[0]}]"
    try:
        document = load_json(text, name)
    except JsonError:
        values = list(by_line.values())
        whole = [value[1] for value in values if isinstance(value, tuple)]
        # A lone list among broken lines is a whole document with something stray around it.
        lone_list = len(whole) == 1 and isinstance(whole[0], list)
        if 2 * len(whole) < len(values) or first in "[{" or lone_list:
            raise
        return by_line
    if not isinstance(document, dict):
        return listed_records(name, document if isinstance(document, list) else [document])
    records = unwrap(document) if unwrap else None
    if records is None and len(head) == 1 and _is_a_lone_line(document, name):
        return by_line
    return _of_object(document, name) if records is None else listed_records(name, records)


def json_table(json: Records) -> Table:
    """Make a column of each key or, if no early value is an object, one column of the values."""
    early = islice((value[1] for value in json.values() if isinstance(value, tuple)), 1_000)
    keyed, lines, records, unread = any(isinstance(value, dict) for value in early), [], [], []
    for value in json if keyed else json.values():
        if isinstance(value, tuple):
            lines.append(value[0])
            records.append(value[1])
        else:
            unread.append(value)
    if keyed:
        columns = _columns(records, json.name)
    else:
        scores = all(isinstance(record, list) for record in records)
        columns = [Column.of("scores" if scores else "values", records, named=scores)]
    numbers = np.array(lines, dtype=np.int64)
    return Table(json.name, json.form, columns, numbers, json.unit, unread, json.classes)


def filled_lines(lines: Iterable[str], first: int = 1) -> Iterator[tuple[int, str]]:
    """Number the lines, and pass over blank ones and code fences."""
    for number, line in enumerate(map(str.strip, lines), first):
        if line and not (line[0] == "`" and _FENCE.fullmatch(line)):
            yield number, line


def values_of(lines: Iterable[tuple[int, str]]) -> Iterator[Value]:
    """Parse each line, or say why it is set aside."""
    for number, line in lines:
        try:
            yield number, load_quickly(line.removesuffix(","), "a line")
        except JsonError as error:
            yield SetAside(line=number, cause=error.cause, mend="Correct the line.")


def as_object(value: Value) -> Record:
    """Set aside a value that is no object."""
    if not isinstance(value, tuple) or isinstance(value[1], dict):
        return value
    mend = "Write it as the others are."
    return SetAside(line=value[0], cause="it is not a JSON object", mend=mend)


def _columns(records: Sequence[dict[str, Any]], name: str, parent: str = "") -> list[Column]:
    """Keys that differ only in case or spacing share a column, unless a record has both."""
    spellings: dict[str, list[str]] = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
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


def _is_a_lone_line(record: dict[str, Any], name: str) -> bool:
    """Tell a row of JSON Lines, with its list of probabilities, from a list for each column."""
    lists = {name_key(key): part for key, part in record.items() if isinstance(part, list) and part}
    labelled = lists.keys() & (names.PREDICTED | names.CORRECT).union(*names.GOLD, *names.TEXT)
    wraps = any(isinstance(part[0], dict | list) for part in lists.values())
    return name.lower().endswith((".jsonl", ".ndjson")) and bool(lists) and not (labelled or wraps)


def _of_object(document: dict[str, Any], name: str) -> Records:
    """Find the records in a document that is one object."""
    header, data = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(data, list):
        for at, row in enumerate(data, 1):
            if not isinstance(row, list) or len(row) != len(header):
                raise InputError(f"{name}, record {at}: it does not follow `columns`. Correct it.")
        return listed_records(name, [dict(zip(map(str, header), row, strict=True)) for row in data])
    if len(document) > 1 and all(isinstance(part, dict) for part in document.values()):
        return listed_records(name, _of_maps(document))
    lists = {key: part for key, part in document.items() if isinstance(part, list) and part}
    scalars = {name_key(key) for key, part in document.items() if not isinstance(part, list | dict)}
    if not lists or scalars & names.GOLD[0].union(names.GOLD[2], names.TEXT[0], names.CORRECT):
        return replace(listed_records(name, [document]), unit="line")
    return _of_lists(lists, name, is_inspect="eval" in document)


def _of_maps(document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """Read a map of columns by row, or a map of rows by their identifier."""
    if not any(names.is_known(name_key(key)) for key in document):
        # Keys that are all numbers may be a data frame's index, which names no row elsewhere.
        ids = {name_key(key) for row in document.values() for key in row} & names.IDENTIFIER
        if ids or all(key.isdecimal() for key in document):
            return list(document.values())
        return [{"id": key} | row for key, row in document.items()]
    rows = dict.fromkeys(row for column in document.values() for row in column)
    return [{key: column.get(row) for key, column in document.items()} for row in rows]


def _of_lists(lists: dict[str, list[Any]], name: str, *, is_inspect: bool) -> Records:
    """Read an object that wraps a list of records, or that holds a list for each column."""
    wrapped = [key for key, part in lists.items() if isinstance(part[0], dict)]
    # An Inspect log repeats its samples' scores under "reductions".
    wrapped = ["samples"] if "samples" in wrapped and is_inspect else wrapped
    height = max(map(len, lists.values()))
    tall = {key: part for key, part in lists.items() if len(part) == height}
    if wrapped and not any(names.is_known(name_key(key)) for key in tall.keys() - set(wrapped)):
        if len(wrapped) > 1:
            raise InputError(
                f"{name}: it holds several lists of records ({listed(map(quoted, wrapped))}). "
                "Save the one to measure as a file of its own."
            )
        return listed_records(name, lists[wrapped[0]], f"JSON, under {quoted(wrapped[0])}")
    classes = next((k for k in lists if name_key(k) in names.OPTIONS - {"labels"}), None)
    for key, part in lists.items():
        if key not in tall and key != classes and names.is_known(name_key(key)):
            raise InputError(
                f"{name}: {quoted(key)} has {len(part):,} values and {quoted(next(iter(tall)))} "
                f"has {height:,}. Give every list one value a row."
            )
    stated: tuple[str, ...] = ()
    if classes is not None and not isinstance(lists[classes][0], list):
        stated = tuple(map(str, lists[classes]))
        tall.pop(classes, None)
    records = [dict(zip(tall, row, strict=True)) for row in zip(*tall.values(), strict=True)]
    return replace(listed_records(name, records, "JSON, a list per column"), classes=stated)
