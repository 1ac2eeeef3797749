"""Records a batch at a time, in one pass, from a file that may be too large to hold."""

import gc
import io
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, takewhile
from typing import Any, NamedTuple

import jiter
import polars as pl

from trueplumb.files import arrays, limits
from trueplumb.files.column import Column
from trueplumb.files.encoding import UTF8, is_utf8
from trueplumb.files.file import File
from trueplumb.files.json_records import Records, Value, as_object, filled_lines, values_of
from trueplumb.files.json_values import JsonWindow
from trueplumb.files.table import SetAside, Table

# A batch that fits the processor's cache is parsed in half the time.
_BATCH_BYTES, _WINDOW, _BATCH_ROWS, _LONGEST_LINE = 2**16, 2**20, 500, 2**25
# A document is streamed only if it opens as a log does, or with a list of records.
_WRAPS = re.compile(rb'\[\s*\{|"(eval|results)"\s*:\s*\{')
# These maps hold lists of records in their turn.
_ENTERED = ((), ("results",), ("samples",))
_parse = partial(jiter.from_json, catch_duplicate_keys=True, cache_mode="keys")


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
    small = not file.is_larger_than(limits.WHOLE_BYTES)
    if fenced or ((wide or small) and file.encoding != UTF8):
        file = File(file.name, file.content.encode())
    with file.open() as stream:
        lines = iter(partial(stream.readline, _LONGEST_LINE), b"")
        short = takewhile(lambda line: len(line) < _LONGEST_LINE, lines)
        head = list(islice(filter(bytes.strip, short), 3))
    # No document has two lines among its first three that are whole records, with no comma.
    least = 1 if len(head) == 1 and file.name.removesuffix(".gz").endswith(".jsonl") else 2
    whole = [line for line in head if len(head) >= least and line.rstrip().endswith(b"}")]
    if len(_batch(_values(file, whole)).records) >= least:
        return Stream(file.name, "JSON Lines", "line", _lines(file))
    if not _WRAPS.search(file.head):
        return None
    header: dict[str, Any] = {}
    return Stream(file.name, "JSON", "record", _listed(file, header), header)


def large_document(file: File) -> Records | None:
    """Stream large JSON Lines, a list of records, an Inspect log's samples, or objects in a row."""
    if not file.is_larger_than(limits.WHOLE_BYTES) or file.is_binary or b"\0" in file.head:
        return None
    with file.open() as stream:
        start = stream.read(_WINDOW).removeprefix(BOM_UTF8).lstrip()
    if start.startswith(b"{") and (lines := json_stream(file)) and lines.unit == "line":
        return Records(file.name, lines.form, lines.unit, partial(_each_line, file))
    if re.match(rb"\{\s*\n", start) and re.search(rb"\n\}\s*\n\{", start):
        return Records(file.name, "JSON", "record", partial(_one_after_another, file))
    is_log = re.match(rb'\{\s*"version":[^{]*"eval":', start) is not None
    if not (is_log or re.match(rb"\[\s*\{", start)):
        return None
    header: dict[str, Any] = {}

    def values() -> Iterator[Value]:
        for batch in _listed(file, header):
            if batch.under in ((), ("samples",)):
                yield from chain(zip(batch.lines, batch.records, strict=True), batch.unread)

    return Records(file.name, "JSON", "record", values, header=header)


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
            for frame in arrays.batches_of(scan.select(wanted), _BATCH_ROWS):
                yield Batch(range(line, line := line + len(frame)), frame.to_dicts(), [])

    return Stream(file.name, "Parquet", "row", batches())


def table_stream(table: Table, columns: Sequence[Column]) -> Stream:
    """Give a table's rows as records, with the lists and maps that were saved as text parsed."""
    keys, cells = [c.name for c in columns], zip(*(c.nested for c in columns), strict=True)
    records = [dict(zip(keys, row, strict=True)) for row in cells]
    batch = Batch(table.lines.tolist(), records, table.unread)
    return Stream(table.name, table.form, table.unit, iter([batch]))


def record_stream(records: Records) -> Stream:
    """Stream records whose largest size is known."""
    values, size = records.values(), max(_BATCH_BYTES // max(records.largest, 2**10), 1)
    batches = (_batch(some) for some in iter(lambda: [*islice(values, size)], []))
    return Stream(records.name, records.form, records.unit, batches, records.header)


def _batch(values: Iterable[Value]) -> Batch:
    lines: list[int] = []
    batch = Batch(lines, [], [])
    for record in map(as_object, values):
        if isinstance(record, SetAside):
            batch.unread.append(record)
        else:
            lines.append(record[0])
            batch.records.append(record[1])
    return batch


def _lines(file: File) -> Iterator[Batch]:
    with file.open() as opened:
        # A gzip file's own `readlines` makes a call in Python for each line.
        stream, number = io.BufferedReader(opened, _WINDOW), 1
        while lines := stream.readlines(_BATCH_BYTES):
            numbers = range(number, number := number + len(lines))
            try:
                records = _parse(b"[%b]" % b",".join(lines))
            except ValueError:
                records = []
            if len(records) == len(lines) and set(map(type, records)) == {dict}:
                yield Batch(numbers, records, [])
            else:
                yield _batch(_values(file, lines, numbers[0]))


def _each_line(file: File) -> Iterator[Value]:
    with file.open() as opened:
        yield from _values(file, io.BufferedReader(opened, _WINDOW))


def _values(file: File, lines: Iterable[bytes], first: int = 1) -> Iterator[Value]:
    """Only a line that is not UTF-8 makes it worth a pass to find the file's encoding."""
    for number, line in enumerate(lines, first):
        try:
            yield number, _parse(line)
        except ValueError:
            text = line.decode(UTF8 if is_utf8(line) else file.encoding, "replace")
            yield from values_of(filled_lines([text], number))


def _listed(file: File, header: dict[str, Any]) -> Iterator[Batch]:
    with file.open() as stream:
        document = JsonWindow(file.name, stream)
        yield from _within(document, (), header)
        if document.next_mark():
            raise document.error("more follows the end of the JSON")


def _within(
    document: JsonWindow, under: tuple[str, ...], header: dict[str, Any]
) -> Iterator[Batch]:
    """Yield the records within the next value, and put the rest of it in `header`.

    Only a tool's own document holds them under a key, and no tool writes a key twice.
    """
    if document.next_mark() == "{" and under in _ENTERED:
        inner = header.setdefault(under[-1], {}) if under else header
        for _ in document.members("}"):
            key = str(document.value())
            document.expect(":")
            yield from _within(document, (*under, key), inner)
    elif document.opens_records():
        values, start = [], document.position
        for number in document.members("]"):
            values.append((number, document.value(checked=not under)))
            if document.position > start + _BATCH_BYTES:
                yield _batch(values)._replace(under=under)
                values, start = [], document.position
        yield _batch(values)._replace(under=under)
    elif under:
        header[under[-1]] = document.value(checked=False)


def _one_after_another(file: File) -> Iterator[Value]:
    with file.open() as stream:
        document = JsonWindow(file.name, stream)
        for number, _ in enumerate(iter(document.next_mark, ""), 1):
            yield number, document.value()


@contextmanager
def uncollected() -> Iterator[None]:
    """Pause the search for cycles. Records hold none, and it would double their reading time."""
    if was_on := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
