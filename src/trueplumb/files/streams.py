"""Records a batch at a time, in one pass, from a file that may be too large to hold."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from typing import Any, NamedTuple, TextIO

import jiter
import polars as pl

from trueplumb.files import arrays, limits
from trueplumb.files.column import Column
from trueplumb.files.encoding import UTF8
from trueplumb.files.file import File
from trueplumb.files.json_records import as_object
from trueplumb.files.json_values import JsonError, load_quickly
from trueplumb.files.table import SetAside, Table

# A batch that fits the processor's cache is parsed in half the time.
_BATCH_BYTES, _WINDOW, _BATCH_ROWS, _LONGEST_LINE = 2**16, 2**20, 500, 2**25
# A file up to this size is searched for its encoding, and for keys that are given twice.
_SMALL = 2**22
# A document is streamed only if it opens as a log does, or with a list of records.
_WRAPS = re.compile(rb'\[\s*\{|"(eval|results)"\s*:\s*\{')
# These maps hold lists of records in their turn.
_ENTERED = ((), ("results",), ("samples",))
_SPACE = re.compile(r"\s*")


class Batch(NamedTuple):
    """Records with their numbers, the broken ones among them, and the keys that they lie under."""

    lines: Sequence[int]
    records: list[dict[str, Any]]
    unread: list[SetAside]
    under: tuple[str, ...] = ()


@dataclass
class Stream:
    """`header` gathers, as the batches go by, what a document holds beside its lists of records."""

    name: str
    form: str
    unit: str
    batches: Iterator[Batch]
    header: dict[str, Any] = field(default_factory=dict)


def json_stream(file: File) -> Stream | None:
    """Stream JSON Lines, or a document's lists of records. None if it is plainly neither."""
    if file.is_binary or not re.match(rb"[^\w,;]*[\[{`]", file.head):
        return None
    wide, fenced = b"\0" in file.head, file.head.lstrip().startswith(b"`")
    small = not file.is_larger_than(_SMALL)
    if fenced or ((wide or small) and file.encoding != UTF8):
        file = File(file.name, file.content.encode())
    with file.open() as stream:
        lines = iter(partial(stream.readline, _LONGEST_LINE), b"")
        short = takewhile(lambda line: len(line) < _LONGEST_LINE, lines)
        head = [line.removeprefix(BOM_UTF8) for line in islice(filter(bytes.strip, short), 3)]
    # No document has two lines among its first three that are whole records, with no comma.
    whole = [line for line in head if len(head) > 1 and line.rstrip().endswith(b"}")]
    if len(_batch(file.name, enumerate(whole), parse=True).records) > 1:
        return Stream(file.name, "JSON Lines", "line", _lines(file, checked=small))
    if not _WRAPS.search(file.head):
        return None
    header: dict[str, Any] = {}
    return Stream(file.name, "JSON", "record", _listed(file, header), header)


def parquet_stream(file: File, skipped: Collection[str]) -> Stream:
    """Stream a Parquet file, less the columns and their fields that have these names."""

    def batches() -> Iterator[Batch]:
        with arrays.scanned_parquet(file) as scan:
            wanted, line = [], 1
            for name, dtype in scan.collect_schema().items():
                own = dtype.fields if isinstance(dtype, pl.Struct) else []
                if parts := [pl.col(name).struct[f.name] for f in own if f.name not in skipped]:
                    wanted.append(pl.struct(parts).alias(name))
                elif name not in skipped:
                    wanted.append(pl.col(name))
            for frame in scan.select(wanted).collect_batches(chunk_size=_BATCH_ROWS):
                yield Batch(range(line, line := line + len(frame)), frame.to_dicts(), [])

    return Stream(file.name, "Parquet", "row", batches())


def table_stream(table: Table, columns: Sequence[Column]) -> Stream:
    """Give a table's rows as records, with the lists and maps that were saved as text parsed."""
    keys, cells = [c.name for c in columns], zip(*(c.nested for c in columns), strict=True)
    records = [dict(zip(keys, row, strict=True)) for row in cells]
    batch = Batch(table.lines.tolist(), records, table.unread)
    return Stream(table.name, table.form, table.unit, iter([batch]))


def batched(name: str, values: Iterator[tuple[int, Any] | SetAside], size: int) -> Iterator[Batch]:
    """Gather numbered values."""
    while some := list(islice(values, size)):
        yield _batch(name, some)


def _batch(
    name: str, values: Iterable[tuple[int, Any] | SetAside], *, parse: bool = False
) -> Batch:
    lines: list[int] = []
    batch = Batch(lines, [], [])
    for value in values:
        if parse and isinstance(value, tuple):
            try:
                value = value[0], load_quickly(value[1], f"{name}, line {value[0]}")  # noqa: PLW2901
            except JsonError as error:
                value = SetAside(line=value[0], cause=error.cause, mend="Correct the line.")  # noqa: PLW2901
        if isinstance(record := as_object(value), SetAside):
            batch.unread.append(record)
        else:
            lines.append(record[0])
            batch.records.append(record[1])
    return batch


def _lines(file: File, *, checked: bool) -> Iterator[Batch]:
    parse = partial(jiter.from_json, catch_duplicate_keys=True) if checked else jiter.from_json
    with file.open() as opened:
        # A gzip file's own `readlines` makes a call in Python for each line.
        stream, number = io.BufferedReader(opened, _WINDOW), 1
        while lines := stream.readlines(_BATCH_BYTES):
            numbers = range(number, number := number + len(lines))
            try:
                records = list(map(parse, lines))
            except ValueError:
                records = []
            if set(map(type, records)) == {dict}:
                yield Batch(numbers, records, [])
            else:
                bare = (line.removeprefix(BOM_UTF8).strip() for line in lines)
                filled = ((at, line) for at, line in zip(numbers, bare, strict=True) if line)
                yield _batch(file.name, filled, parse=True)


def _listed(file: File, header: dict[str, Any]) -> Iterator[Batch]:
    with file.open() as stream:
        document = _Document(file.name, io.TextIOWrapper(stream, UTF8, "replace"))
        yield from document.batches((), header)
        if document.next_mark():
            raise document.error("more follows the end of the JSON")


class _Document:
    """JSON text, of which a window is held. Whole values are left to the standard parser."""

    def __init__(self, name: str, source: TextIO) -> None:
        self.name, self.source = name, source
        self.text, self.at, self.passed, self.lines = "", 0, 0, 1
        self._decode = json.JSONDecoder(strict=False).raw_decode

    def batches(self, under: tuple[str, ...], header: dict[str, Any]) -> Iterator[Batch]:
        """Yield the records within the next value, and put the rest of it in `header`."""
        mark, key = self.next_mark(), under[-1] if under else ""
        if mark == "{" and under in _ENTERED:
            inner = header.setdefault(key, {}) if under else header
            for _ in self._members("}"):
                name = self._value()
                self._expect(":")
                yield from self.batches((*under, str(name)), inner)
        elif mark == "[" and self._opens_records():
            values, end = [], self.passed + self.at + _BATCH_BYTES
            for number in self._members("]"):
                values.append((number, self._value()))
                if self.passed + self.at > end:
                    yield _batch(self.name, values)._replace(under=under)
                    values, end = [], self.passed + self.at + _BATCH_BYTES
            yield _batch(self.name, values)._replace(under=under)
        elif under:
            header[key] = self._value()

    def next_mark(self) -> str:
        """Move on to the next character that is not a space, and return it."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.at = space.end()
            if self.at < len(self.text) or not self._read_on():
                return self.text[self.at : self.at + 1]

    def error(self, cause: str, at: int | None = None) -> JsonError:
        """Build the error for a fault at this place."""
        line = self.lines + self.text.count("\n", 0, self.at if at is None else at)
        return JsonError(f"{self.name}, line {line}", cause)

    def _opens_records(self) -> bool:
        if len(self.text) - self.at < 2**10:
            self._read_on()
        return re.compile(r"\[\s*\{").match(self.text, self.at) is not None

    def _members(self, end: str) -> Iterator[int]:
        self.at, number = self.at + 1, 0
        while self.next_mark() != end:
            if number:
                self._expect(",")
            yield (number := number + 1)
        self.at += 1

    def _expect(self, mark: str) -> None:
        if (found := self.next_mark()) != mark:
            raise self.error(
                f"it is not valid JSON ({mark} is missing)" if found else "it is cut short"
            )
        self.at += 1

    def _value(self) -> Any:
        self.next_mark()
        while True:
            try:
                value, end = self._decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # Only a fault at the window's edge may be the window's own.
                edge = "Unterminated" in error.msg or error.pos > len(self.text) - 16
                if not (edge and self._read_on()):
                    cause = "it is cut short" if edge else f"it is not valid JSON ({error.msg})"
                    raise self.error(cause, error.pos) from None
            except (ValueError, RecursionError):
                raise self.error("it holds a value too long or too deep to read") from None
            else:
                # A number may go on past the edge.
                if end < len(self.text) - 2 or not self._read_on():
                    self.at = end
                    return value

    def _read_on(self) -> bool:
        rest = len(self.text) - self.at
        limits.check_bytes(self.name, rest, limits.TEXT_BYTES)
        if more := self.source.read(max(_WINDOW, rest)):
            self.lines += self.text.count("\n", 0, self.at)
            self.text, self.passed, self.at = self.text[self.at :] + more, self.passed + self.at, 0
        return bool(more)
