"""Read the user's input as a table: a tool's log or a folder of them, or else any other file."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import arrays
from trueplumb.files.column import Column
from trueplumb.files.file import PARQUET, File, open_file
from trueplumb.files.json_values import JsonError
from trueplumb.files.paths import column_at, steps_of
from trueplumb.files.reader import packed_log, read_table
from trueplumb.files.streams import (
    Batch,
    Stream,
    json_stream,
    parquet_stream,
    record_stream,
    table_stream,
)
from trueplumb.files.table import Table
from trueplumb.options import ColumnOrFile, Options
from trueplumb.phrases import listed
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.label_file import names_a_file
from trueplumb.predictions.layouts.logs import inspect_ai, lighteval, lm_eval
from trueplumb.predictions.layouts.logs.log import Log, Record, Request, Source, UngradedError
from trueplumb.predictions.layouts.logs.nested import Nested
from trueplumb.predictions.layouts.logs.promptfoo import Promptfoo
from trueplumb.predictions.layouts.logs.reduction import Part, reduced
from trueplumb.predictions.layouts.logs.replies import Replies
from trueplumb.predictions.layouts.logs.table import table_of

# The first that fits is taken, so a log that may hold another's replies comes before that one.
LOGS: tuple[type[Log], ...] = (
    lighteval.Lighteval,
    inspect_ai.Inspect,
    Promptfoo,
    lm_eval.Harness,
    lm_eval.WriteOut,
)
# Past this size, records that no tool wrote are reduced too, and long texts are cut.
LARGE = 2**25
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".eval", ".parquet")
_LOG_NAME = re.compile(r"^(samples|details)_.*\d{4}-\d\d-\d\dT|\.eval$|_write_out_info")
_FIRST_ROWS, _FIRST_BATCHES = 20, 8
# The fields of a Parquet log that are left on disk, unless an option names them.
_BULKY = frozenset(
    {"input", "input_tokens", "query", "original_query", "fewshot_samples", "full_prompt"}
    | {"example", "instruction", "images", "logits", "pred_logits", "reasonings", "resps"}
)
# The options that work on the probability of each class.
OF_CLASSES = (
    "positive",
    "coverage",
    "class_coverage",
    "cost_matrix",
    "policy",
    "min_precision",
    "min_recall",
    "max_fpr",
)
# The options that put a row's text to a model, or before a person.
OF_TEXTS = ("escalate_to", "unlabelled")


def read_input(
    source: Any,
    options: Options | None = None,
    *,
    sheet: str | None = None,
    needs_texts: bool = False,
) -> Table:
    """Read a path or a table, with a column for each dotted path that the options name."""
    request = _request(options, needs_texts)
    # Texts that are to be put to a model are kept as they are.
    as_log = sheet is None and not getattr(options, "model", None)
    if isinstance(source, str | os.PathLike):
        if as_log and Path(source).is_dir() and (table := _folder(Path(source), request)):
            return table
        file = open_file(source)
        if as_log and (parts := _file(file, request)):
            return table_of(parts, file.name)
        source = read_table(File(file.name, file.data), sheet=sheet)
    table = source if isinstance(source, Table) else read_table(source, sheet=sheet)
    if table.tool:
        return table
    if as_log and (parts := _table(table, request)):
        return table_of(parts, table.name)
    found = (column_at(table.columns, path) for path in request.paths if not table.find(path))
    return replace(table, columns=[*table.columns, *filter(None, found)])


def _request(options: Any, needs_texts: bool) -> Request:
    if options is None:
        return Request(Hints(), (), needs_texts=needs_texts)

    def has_any(*names: str) -> bool:
        return any(getattr(options, name, None) for name in names)

    paths: list[str] = []
    for name, own in options.definitions().items():
        given = getattr(options, name) if own.option.takes.startswith("column") else None
        for value in filter(None, given if isinstance(given, tuple) else [given]):
            if not isinstance(value, ColumnOrFile):
                paths += [value, *value.split(",")] if own.several else [value]
            elif value.name and not names_a_file(value):
                paths.append(value.name)
    return Request(
        Hints.of(options),
        tuple(dict.fromkeys(paths)),
        has_labels=has_any("gold", "labels"),
        needs_classes=has_any(*OF_CLASSES),
        needs_texts=needs_texts or has_any(*OF_TEXTS),
    )


def _folder(folder: Path, request: Request) -> Table | None:
    """Read every log in a folder. One whose answers are not right or wrong is only named."""
    parts, ungraded, others = list[Part](), dict[str, UngradedError](), []
    for path in sorted(folder.rglob("[!.]*")):
        if not (path.name.removesuffix(".gz").endswith(_SUFFIXES) and path.is_file()):
            continue
        try:
            parts += (own := _in_folder(path, request))
            others += [] if own or path.name.startswith("results") else [path.name]
        except UngradedError as error:
            ungraded[path.name] = error
        except InputError as error:
            # A pass must not rest on the runs that happened to end well.
            mend = f"To measure the rest, take {path.relative_to(folder)} out of the folder."
            raise InputError(f"{error}\n{mend}") from None
    if ungraded and not parts:
        raise next(iter(ungraded.values()))
    left = {
        "no answer in them is scored as right or wrong": [*ungraded],
        "they are no logs": others,
    }
    notes = [f"Not measured, since {why}: {listed(own)}." for why, own in left.items() if own]
    return table_of(parts, folder.resolve().name, notes) if parts else None


def _in_folder(path: Path, request: Request) -> list[Part]:
    parts = _file(open_file(path), request, path.resolve().parts[:-1])
    if not parts and _LOG_NAME.search(path.name):
        raise InputError(f"{path.name}: it is empty or cut short. Run it again.")
    return parts


def _file(file: File, request: Request, folders: tuple[str, ...] = ()) -> list[Part]:
    """Reduce the logs that a file holds, if it holds any."""
    if (stream := _stream(file, request)) is None:
        return []
    large, parts, is_log = file.is_larger_than(LARGE), list[Part](), False
    others = (Replies, Nested) if large and not folders else (Replies,)
    try:
        for under, group in groupby(stream.batches, key=lambda batch: batch.under):
            # A tool's document holds other lists too, such as its prompts.
            among_others = "eval" in stream.header or len(under) > 1 or under == ("prompts",)
            first = _first(batches := group)
            kind = _kind(first.records, LOGS if among_others else (*LOGS, *others), request)
            if not among_others and (kind is None or parts):
                return [part for part in parts if part.log.tool]
            if kind is not None:
                is_log = True
                parts.append(reduced(kind, Source(stream, first, large, folders), request, batches))
    except JsonError:
        # The reader of tables forgives more, and says what is wrong with the rest.
        if is_log or "eval" in stream.header:
            raise
        return []
    if not parts and not folders:
        for refuse in (lm_eval.refuse_results, lighteval.refuse_results):
            refuse(file.name, stream.header)
    if not parts:
        inspect_ai.refuse_header(file.name, stream.header)
    return parts


def _stream(file: File, request: Request) -> Stream | None:
    if log := packed_log(file):
        return record_stream(log)
    if not file.head.startswith(PARQUET):
        return json_stream(file)
    with arrays.scanned_parquet(file) as scan:
        keys = dict.fromkeys(scan.collect_schema())
    if _kind([keys], (lighteval.Lighteval, lm_eval.Harness), request) is None:
        return None
    return parquet_stream(file, _BULKY.difference(*map(steps_of, request.paths)))


def _table(table: Table, request: Request) -> list[Part]:
    """Reduce a log that came as a data frame, or with its records as text in a table's cells."""
    if not any(map(_may_be_nested, table.columns)):
        return []
    titles = {column.name for column in table.columns}
    whole = [c for c in table.columns if "." not in c.name or c.name.split(".")[0] not in titles]
    top = replace(table, columns=whole).take(np.arange(min(len(table), _FIRST_ROWS)))
    records = next(table_stream(top, top.columns).batches).records
    if (kind := _kind(records, (*LOGS, Replies), request)) is None:
        return []
    first = next((stream := table_stream(table, whole)).batches)
    return [reduced(kind, Source(stream, first), request)]


def _may_be_nested(column: Column) -> bool:
    values, dtype = column.values.head(_FIRST_ROWS), column.values.dtype
    if dtype == pl.String:
        return bool(values.str.contains(r"^\s*[\[{]").any())
    return dtype in (pl.Object, pl.Struct, pl.List)


def _first(batches: Iterator[Batch]) -> Batch:
    """Take enough of the first records to tell how they are laid out."""
    taken = list(islice(batches, _FIRST_BATCHES))
    while not any(batch.records for batch in taken[-_FIRST_BATCHES:]) and (
        b := next(batches, None)
    ):
        taken.append(b)
    lines = [line for batch in taken for line in batch.lines]
    records = [record for batch in taken for record in batch.records]
    return Batch(lines, records, [row for batch in taken for row in batch.unread], taken[0].under)


def _kind(records: list[Record], kinds: Iterable[type[Log]], request: Request) -> type[Log] | None:
    return next((k for k in kinds if any(k.fits(r, request) for r in records[:_FIRST_ROWS])), None)
