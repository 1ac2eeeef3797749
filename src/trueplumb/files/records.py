"""A file's records one at a time. JSON Lines, Parquet and large CSV files are never held whole."""

import codecs
import csv
import gzip
import hashlib
import io
import json
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.arrays import is_frame
from trueplumb.files.decoding import decode_lines
from trueplumb.files.delimited import separator_of
from trueplumb.files.file import File, read_file
from trueplumb.files.json_records import (
    as_object,
    filled_lines,
    load_json,
    record_of,
    values_by_line,
)
from trueplumb.files.reader import STANDARD_INPUT, name_of, read_table, table_of_bytes, unreadable
from trueplumb.files.table import SetAside, Table

Record = tuple[int, dict[str, Any]] | SetAside
Opener = Callable[[], io.BufferedIOBase]

# Smaller text files go through the reader that knows every untidy form.
_LARGE, _HEAD_LINES, _SLICE = 2**25, 200, 5_000


@dataclass(frozen=True)
class Records:
    """Records that can be read more than once. `unit` is what a record's number counts."""

    name: str
    sha256: str
    unit: str
    read: Callable[[], Iterator[tuple[int, Any] | SetAside]]

    def values(self) -> Iterator[tuple[int, Any] | SetAside]:
        """Yield each record with its number, be it an object or not, or why it is set aside."""
        return self.read()

    def __iter__(self) -> Iterator[Record]:
        return (v if isinstance(v, SetAside) else as_object(v[1], v[0]) for v in self.values())


def read_records(
    source: Any,
    *,
    sheet: str | None = None,
    name: str = "the records",
    unwrap: Callable[[dict[str, Any]], list[Any] | None] = lambda _: None,
) -> Records:
    """Read a path, a `File`, a data frame or a list."""
    if isinstance(source, list | tuple):
        return Records(name, "", "record", lambda: enumerate(source, 1))
    if isinstance(source, str | os.PathLike):
        stream = open_records(os.fspath(source), sheet=sheet) if Path(source).is_file() else None
        source = read_file(source)
        found = read_records(source, sheet=sheet, unwrap=unwrap)
        return replace(found, sha256=stream.sha256 if stream else "")
    if isinstance(source, File) and source.is_json and sheet is None:
        name, text = source.name, source.content
        if re.match(r"\s*\{\s*\n", text) and re.search(r"(?m)^\}\s*^\{", text):
            text = "[" + re.sub(r"(?m)^\}(?=\s*^\{)", "},", text) + "]"
        try:
            document = load_json(text, name)
        except InputError:
            raise
        except ValueError as error:
            values, unread = values_by_line(text, name, error)
            both = sorted(
                [*values, *unread], key=lambda v: v[0] if isinstance(v, tuple) else v.line
            )
            return Records(name, "", "line", lambda: iter(both))
        listed = unwrap(document) if isinstance(document, dict) else document
        if isinstance(listed, list):
            return read_records(listed, name=name)
    if not (isinstance(source, File) or is_frame(source)):
        raise InputError(f"Give {name} as a path, a data frame or a list.")
    table = read_table(source, sheet=sheet, name=name)
    return Records(table.name, "", table.unit, lambda: rows_of(table))


def open_records(source: str, *, sheet: str | None = None) -> Records:
    """Open any supported file. Its hash is that of the bytes as they are stored."""
    name = name_of(source)
    try:
        stored = _opener(source)
        with stored() as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(source, error) from None
    with _unpacked(stored, name) as file:
        head = file.read(_LARGE)
    if (
        sheet is None
        and head.startswith(b"PAR1")
        and len(head) == _LARGE
        and Path(source).is_file()
    ):
        return Records(name, sha256, "row", lambda: _parquet(source))
    if sheet is None and _is_json_lines(head):
        return Records(name, sha256, "line", lambda: _json_lines(stored, name))
    if sheet is None and len(head) == _LARGE and (separator := _large_csv(head)):
        return Records(name, sha256, "line", lambda: _delimited(stored, name, separator))
    with _unpacked(stored, name) as file:
        content = file.read(limits.TEXT_BYTES + 1)
    limits.check_bytes(name, len(content), limits.TEXT_BYTES)
    table = table_of_bytes(content, name, sheet=sheet)
    return Records(name, sha256, table.unit, lambda: rows_of(table))


def _opener(source: str) -> Opener:
    if source != STANDARD_INPUT and Path(source).is_file():
        return lambda: Path(source).open("rb")
    # A pipe can be read only once.
    content = sys.stdin.buffer.read() if source == STANDARD_INPUT else Path(source).read_bytes()
    return lambda: io.BytesIO(content)


@contextmanager
def _unpacked(stored: Opener, name: str) -> Iterator[io.BufferedIOBase]:
    with stored() as file:
        packed = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        try:
            yield gzip.GzipFile(fileobj=file) if packed else file
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(
                f"{name}: the gzip file is damaged or cut short. Pack it again."
            ) from None


def _lines(stored: Opener, name: str) -> Iterator[str]:
    with _unpacked(stored, name) as file:
        yield from decode_lines(file)


def _head_lines(head: bytes) -> list[str]:
    lines = (line.removeprefix(codecs.BOM_UTF8) for line in io.BytesIO(head))
    return list(decode_lines(islice(filter(bytes.strip, lines), _HEAD_LINES)))


def _is_json_lines(head: bytes) -> bool:
    """Say whether two of the first three lines are whole objects."""
    whole = 0
    for line in _head_lines(head)[:3]:
        try:
            whole += isinstance(json.loads(line, strict=False), dict)
        except (ValueError, RecursionError):
            continue
    return whole >= 2


def _json_lines(stored: Opener, name: str) -> Iterator[Record]:
    for number, line in filled_lines(_lines(stored, name)):
        yield record_of(line, number, name)


def _large_csv(head: bytes) -> str | None:
    if b"\0" in head[:4096] or head.lstrip(codecs.BOM_UTF8 + b" \r\n").startswith((b"[", b"{")):
        return None
    return separator_of(_head_lines(head)[:1])


def _delimited(stored: Opener, name: str, separator: str) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    reader = csv.reader(_lines(stored, name), delimiter=separator, strict=True)
    header: list[str] = []
    line = 1
    try:
        for cells in reader:
            if not header:
                header = [cell.strip() for cell in cells]
            elif any(cells[len(header) :]):
                mend = "Put quotes around a cell that holds the separator."
                yield SetAside(line=line, cause="it has more cells than the header", mend=mend)
            elif any(cells):
                yield line, dict(zip(header, cells, strict=False))
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: its quotes cannot be followed ({error}). Correct it, or save "
            "the file as JSON Lines."
        ) from None


def _parquet(source: str) -> Iterator[Record]:
    number = 0
    try:
        for batch in pl.scan_parquet(source, glob=False).collect_batches(chunk_size=_SLICE):
            for record in batch.iter_rows(named=True):
                number += 1
                yield number, record
    except pl.exceptions.PolarsError:
        raise InputError(f"{source}: the file is damaged or cut short. Save it again.") from None


def rows_of(table: Table) -> Iterator[Record]:
    """Yield a table's rows, and then the lines that could not be read."""
    names = [column.name for column in table.columns]
    for start in range(0, len(table), _SLICE):
        columns = [column.values.slice(start, _SLICE).to_list() for column in table.columns]
        for line, *cells in zip(table.lines[start:].tolist(), *columns, strict=False):
            yield line, dict(zip(names, cells, strict=True))
    yield from table.unread
