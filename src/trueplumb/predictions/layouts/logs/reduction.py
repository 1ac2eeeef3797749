"""Reduce one log to its columns, and set its broken records aside."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.column import Column
from trueplumb.files.paths import getter, paths_in
from trueplumb.files.stacks import Stack, number_lists, series_of
from trueplumb.files.streams import Batch, uncollected
from trueplumb.files.table import SetAside
from trueplumb.phrases import quoted
from trueplumb.predictions.layouts.logs.log import (
    GOLDS,
    GRADE,
    ID,
    LOGITS,
    MARKS,
    MODEL,
    TASK,
    Columns,
    Log,
    Record,
    Request,
    Source,
)
from trueplumb.predictions.layouts.logs.nested import with_texts_cut

# What Python raises at a record that is not of the shape of the others.
_MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError)


@dataclass
class Part:
    """One log's `own` columns and the user's `other` ones, with the number of each row."""

    log: Log
    own: Columns
    other: Columns
    lines: np.ndarray
    unread: list[SetAside]
    paths: list[str] = field(default_factory=list)


@uncollected()
def reduced(kind: type[Log], source: Source, request: Request, rest: Iterable[Batch] = ()) -> Part:
    """Read a log to its end."""
    log = _opened(kind, source, request)
    source = log.source

    def store_other(name: str, cells: list[Any]) -> pl.Series:
        is_named = name in request.paths and name != request.hints.text
        whole = is_named or request.needs_texts or not source.is_large
        return series_of(cells) if whole else with_texts_cut(name, series_of(cells))

    own, other, getters = Stack(stored_field), Stack(store_other), _getters(log)
    lines, unread = array("q"), list[SetAside]()
    for batch in chain([source.first], rest):
        unread += batch.unread
        rows, numbers, records = _rows(log, batch, unread)
        if rows:
            own.add(dict(zip(log.fields, zip(*rows, strict=True), strict=True)), len(rows))
            paths = {path: list(map(get, records)) for path, get in getters.items()}
            other.add(log.other_fields(records) | paths, len(rows))
            lines.extend(numbers)
            if len(lines) > limits.ROWS:
                limits.check_shape(source.stream.name, len(lines), 1)
    part = Part(log, log.finished(own.columns()), other.columns(), np.asarray(lines), unread)
    if (grades := part.own.get(GRADE)) is not None and grades.is_in(MARKS).mean() < 0.9:  # type: ignore[operator]
        raise log.ungraded([log.metric])
    # A folder's logs are all kept, and an agent's sample may run to megabytes.
    first, source.first.records[:] = source.first.records[0], []
    part.paths = [path for key in log.within for path in paths_in(getter(key)(first), key)]
    held = own.height + len(unread)
    cause = f"the log ends after {held:,} of its {log.expected:,} samples"
    for line in range(held + 1, min(log.expected, limits.ROWS // 50) + 1):
        unread.append(SetAside(line=line, cause=cause, mend="Run the others."))
    return part


def _opened(kind: type[Log], source: Source, request: Request) -> Log:
    """Learn a log's form from its first records, less any that are broken."""
    try:
        return kind(source, request)
    except InputError:
        raise
    except _MISSHAPEN:
        first = source.first
    lines, records, unread = [], [], list(first.unread)
    for line, record in zip(first.lines, first.records, strict=True):
        try:
            with suppress(InputError):
                kind(replace(source, first=Batch([line], [record], [])), request)
        except _MISSHAPEN as error:
            unread.append(_broken(kind, line, error))
        else:
            lines.append(line)
            records.append(record)
    if not records:
        where = f"{source.stream.name}, {source.stream.unit} {unread[0].line}"
        raise InputError(f"{where}: {unread[0].cause}. {unread[0].mend}")
    return kind(replace(source, first=Batch(lines, records, unread, first.under)), request)


def _broken(kind: type[Log], line: int, error: Exception) -> SetAside:
    lacks = f"it lacks {quoted(error.args[0])}" if isinstance(error, KeyError) else ""
    cause = lacks or f"it is not laid out as {kind.tool} should be"
    return SetAside(line=line, cause=cause, mend="Correct it.")


def stored_field(name: str, cells: list[Any]) -> pl.Series:
    """Store the cells of one of a log's own fields."""
    if name == LOGITS:
        return number_lists(cells)
    if name in GOLDS:
        return pl.Series(cells, dtype=pl.Int16)
    series = series_of(cells)
    is_name = name in (TASK, MODEL) or (name == ID and series.dtype != pl.Int64)
    return Column(name, series).strings if is_name else series


def _getters(log: Log) -> dict[str, Callable[[Record], Any]]:
    """Find each path that an option names, from the top of a record or within its own fields."""
    records, found = log.source.first.records[:300], {}
    for path in log.request.paths:
        ways = [getter(path), *(getter(f"{key}.{path}") for key in log.within)]
        held = (get for get in ways if any(get(record) is not None for record in records))
        found[path] = next(held, ways[0])
    return {path: get for path, get in found.items() if path not in log.reads}


def _rows(
    log: Log, batch: Batch, unread: list[SetAside]
) -> tuple[Sequence[Any], Sequence[int], list[Record]]:
    rows, row_of = [], log.row
    for record in batch.records:
        try:
            rows.append(row_of(record))
        except InputError as error:
            name, where = (
                log.source.stream.name,
                f"{log.source.stream.unit} {batch.lines[len(rows)]}",
            )
            raise type(error)(f"{name}, {where}: {str(error).removeprefix(f'{name}: ')}") from None
        except _MISSHAPEN as error:
            unread.append(_broken(type(log), batch.lines[len(rows)], error))
            rows.append(None)
    if None not in rows:
        return rows, batch.lines, batch.records
    kept = [at for at, row in enumerate(rows) if row is not None]
    return [rows[i] for i in kept], [batch.lines[i] for i in kept], [batch.records[i] for i in kept]
