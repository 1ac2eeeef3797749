"""A log as tables. A large file comes in pieces, so that memory does not grow with its size."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.files.arrays import collected, scanned_parquet
from trueplumb.files.column import Column
from trueplumb.files.file import PARQUET, File, open_file
from trueplumb.files.reader import read_table
from trueplumb.files.table import Table
from trueplumb.monitor.options import NONE, MonitorOptions
from trueplumb.monitor.watch.record import Record
from trueplumb.options import ColumnOrFile, Option, Options
from trueplumb.predictions.layouts.logs.reader import read_input

PIECE_BYTES, PIECE_ROWS = 2**24, 2**19
_SNIFFED_BYTES = 2**16
_SEPARATORS = {"CSV": ",", "TSV": "\t", "CSV with semicolons": ";", "text with bars": "|"}
_COLUMN = Option("", takes="column")


class _Wanted(Options):
    """What the reader of tools' logs is to keep. It takes `coverage` to ask for every class."""

    columns: Annotated[tuple[str, ...], _COLUMN] = ()
    probability: Annotated[tuple[str, ...], _COLUMN] = ()
    confidence: Annotated[str | None, _COLUMN] = None
    predicted: Annotated[str | None, _COLUMN] = None
    correct: Annotated[str | None, _COLUMN] = None
    gold: Annotated[ColumnOrFile | None, _COLUMN] = None
    labels: Annotated[bool, Option("")] = False
    coverage: Annotated[bool, Option("")] = False


def tables_of(source: Any, record: Record, options: MonitorOptions) -> Iterator[Table]:
    """Yield a path's or a table's rows, with a column for each dotted path that is needed."""
    made, terms = (record.content or {}).get("input", policy.NO_INPUT), record.terms
    context = options.id, options.time, record.id_column, terms.group, terms.weight, *terms.by
    paths = *made["columns"], made["answer"], *context, *(record.columns if record.content else ())
    wanted = _Wanted(
        columns=tuple(path for path in paths if path not in (None, NONE)),
        gold=None if options.gold in (None, NONE) else ColumnOrFile(str(options.gold), False),
        labels=bool(options.labels),
        coverage=any(policy.needs_every(r) or r["type"] == "noul" for r in record.rules),
        **{n: getattr(options, n) for n in ("probability", "confidence", "predicted", "correct")},
    )
    pieces = (read_input(piece, wanted) for piece in _pieces(source, options.sheet))
    # A tool's log is reduced as it is read, and its name and header bear on that.
    if (first := next(pieces, None)) is None or first.tool:
        yield read_input(source, wanted, sheet=options.sheet)
    else:
        yield first
        del first
        yield from pieces


def label_tables_of(source: Any) -> Iterator[Table]:
    """Yield the rows of a file of labels."""
    is_empty = True
    for piece in _pieces(source, None):
        is_empty = False
        yield piece
    if is_empty:
        yield source if isinstance(source, Table) else read_table(source, name="the labels")


def _pieces(source: Any, sheet: str | None) -> Iterator[Table]:
    """Yield nothing unless the source is large, and of a kind that can be cut."""
    if isinstance(source, Table):
        for start in range(0, len(source) if len(source) > PIECE_ROWS else 0, PIECE_ROWS):
            yield source.take(np.arange(start, min(start + PIECE_ROWS, len(source))))
    elif isinstance(source, str | os.PathLike) and sheet is None and Path(source).is_file():
        file = open_file(source)
        if file.head.startswith(PARQUET):
            yield from _of_parquet(file)
        elif not file.is_binary and file.is_larger_than(PIECE_BYTES):
            yield from _of_text(file)


def _of_parquet(file: File) -> Iterator[Table]:
    with scanned_parquet(file) as scan:
        height = collected(scan.select(pl.len())).item()
        for start in range(0, height if height > PIECE_ROWS else 0, PIECE_ROWS):
            frame = collected(scan.slice(start, PIECE_ROWS))
            columns = [Column(series.name, series) for series in frame.get_columns()]
            yield Table(file.name, "Parquet", columns, start + 1 + np.arange(frame.height), "row")


def _of_text(file: File) -> Iterator[Table]:
    with file.open() as stream:
        header, sniffed = stream.readline(PIECE_BYTES), None
        opening = File(
            file.name, header + stream.read(_SNIFFED_BYTES) + stream.readline(PIECE_BYTES)
        )
        if b"\0" in opening.head or not header.endswith(b"\n"):
            return
        if opening.is_json:
            if not (opening.opening.startswith("{") and header.rstrip().endswith(b"}")):
                return
            header = b""
        elif (sniffed := read_table(opening)).form.removesuffix(
            f", {opening.encoding}"
        ) not in _SEPARATORS:
            return
        stream.seek(len(header))
        before = 0
        while text := stream.read(PIECE_BYTES) + stream.readline():
            # A quoted cell may hold line ends. A stray quote must not swallow the file, though.
            for _ in range(1_000 if sniffed and text.count(b'"') % 2 else 0):
                text += (line := stream.readline())
                if not line or line.count(b'"') % 2:
                    break
            if text.strip():
                table = sniffed and _quickly(text, header, sniffed)
                table = table or read_table(File(file.name, header + text))
                unread = [r.model_copy(update={"line": r.line + before}) for r in table.unread]
                yield replace(table, lines=table.lines + before, unread=unread)
            before += text.count(b"\n")


def _quickly(text: bytes, header: bytes, sniffed: Table) -> Table | None:
    """Parse lines that are one whole row each; None for any others."""
    if sniffed.form not in _SEPARATORS or any(
        odd in text for odd in (header, b"\n\n", b"\n\r\n", b', "')
    ):
        return None
    schema = {column.name: pl.String for column in sniffed.columns}
    try:
        separator = _SEPARATORS[sniffed.form]
        frame = pl.read_csv(text, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != text.count(b"\n") + (not text.endswith(b"\n")):
        return None
    columns = [replace(column, values=frame[column.name]) for column in sniffed.columns]
    return replace(sniffed, columns=columns, lines=np.arange(frame.height) + 2, unread=[])
