"""The `apply` command: a file's rows, each with what a policy decides on it."""

import io
import json
import os
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueplumb import policy
from trueplumb.calibration.commands import ApplyOptions
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.evidence.bundle import require_place, write_whole
from trueplumb.files.column import Column
from trueplumb.files.reader import read_table
from trueplumb.files.table import Table
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs.reader import read_input
from trueplumb.predictions.sheets import csv_of
from trueplumb.production.decisions import Decisions
from trueplumb.production.frames import as_series
from trueplumb.production.request import Request
from trueplumb.production.saved import read_policy
from trueplumb.production.tables import of_table, with_problems, with_unread
from trueplumb.report.sections import visible
from trueplumb.runs.command import Reply
from trueplumb.spelling import named

_PREFIX = "policy_"
_SUFFIXES = (".csv", ".jsonl", ".parquet")


def apply(options: ApplyOptions, watcher: Watcher) -> Reply:
    """Write the rows with the decisions beside them, and say how many are acted on."""
    _require_room(options)
    content = read_policy(options.policy)
    table, plain = _read(options, content)
    hints = Hints(probability=options.probability, predicted=options.predicted, scale=options.scale)
    request = Request(content, hints, options.slice, type=options.type)
    decisions = _decisions(request, table, plain)
    faulty = np.flatnonzero(decisions.problem.astype(bool))
    first = [f"{table.unit} {table.lines[at]}: {decisions.problem[at]}" for at in faulty[:1]]
    first = [text.replace("logits=True", named("scale", "logit")) for text in first]
    if faulty.size == len(table) or (faulty.size and options.strict):
        count = counted(faulty.size, "row")
        raise table.error(f"{count} cannot be used, so nothing was written. First, {first[0]}")
    suffix = options.out.suffix.lower() if options.out else ".csv"
    written = _written(table, [c.alias(_PREFIX + c.name) for c in as_series(decisions)], suffix)
    if options.out:
        # A spreadsheet takes the mark for UTF-8, and most programs take it for part of a name.
        mark = b"\xef\xbb\xbf" if suffix == ".csv" and not written.isascii() else b""
        write_whole(options.out, mark + written)
    watcher.say(_summary(decisions))
    if request.notes:
        watcher.say(f"Read as {table.form}: {'; '.join(dict.fromkeys(request.notes))}.")
    for caution in request.cautions:
        watcher.say(caution)
    if faulty.size:
        watcher.say(f"Not acted on, as unusable: {counted(faulty.size, 'row')}. First, {first[0]}")
    if options.out:
        watcher.say(f"Decisions: {options.out}")
        return Reply()
    return Reply(visible(written.decode()) if sys.stdout.isatty() else written.decode())


def _require_room(options: ApplyOptions) -> None:
    if (out := options.out) is None:
        return
    require_place(out, "file")
    if out.suffix.lower() not in _SUFFIXES:
        raise UsageError(f"{out}: its name must end in one of {listed(_SUFFIXES)}. Rename it.")
    inputs = [Path(name) for name in (options.file, options.policy)]
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise UsageError(f"{out}: it is read by this command. Name another file.")
    if os.path.lexists(out) and not options.force:
        raise UsageError(f"{out}: it exists. Name another file, or say {named('force', True)}.")


def _read(options: ApplyOptions, content: dict[str, Any]) -> tuple[Table, Table]:
    """Return the table to write, and the same rows with any tool's log reduced to plain columns."""
    made, rule = content.get("input", policy.NO_INPUT), content["rules"][0]
    paths = [*made["columns"], made["answer"], options.slice or policy.sliced_by(rule)]
    # The reader of logs keeps the fields that options name, and every class's probability for sets.
    reading = CalibrationOptions(
        by=tuple(filter(None, paths)),
        probability=options.probability,
        predicted=options.predicted,
        coverage=0.5 if policy.needs_every(rule) or rule["type"] == "noul" else None,
    )
    is_packed = Path(options.file).is_dir() or options.file.lower().endswith((".eval", ".json"))
    if is_packed and (log := read_input(options.file, reading, sheet=options.sheet)).tool:
        return (log := with_unread(log)), log
    table = read_table(options.file, sheet=options.sheet)
    plain = read_input(table, reading)
    # The reader gives the parts of a nested field as columns too, which the file does not have.
    maps = tuple(
        f"{c.name}." for c in table.columns if c.values.dtype == pl.Object and c.shape == "map"
    )
    table = replace(table, columns=[c for c in table.columns if not c.name.startswith(maps)])
    if not np.isin(plain.lines, table.lines).all():
        table = plain
    return (table := with_unread(table)), with_unread(plain, table.lines)


def _decisions(request: Request, table: Table, plain: Table) -> Decisions:
    if taken := [c.name for c in table.columns if c.name in (f"{_PREFIX}act", f"{_PREFIX}problem")]:
        raise table.error(f"it holds decisions already, in {quoted(taken[0])}. Give the original.")
    try:
        decisions = of_table(request, plain)
    except TrueplumbError:
        raise
    except ValueError as error:
        cause = str(error).replace("type=", named("type")).replace("answer=", named("predicted"))
        raise table.error(cause[0].lower() + cause[1:]) from None
    return with_problems(decisions, plain, plain.unread)


def _summary(decisions: Decisions) -> str:
    acted = int(decisions.act.sum())
    text = f"The policy acts on {acted:,} of {counted(len(decisions), 'row')}"
    text += f" ({percent(acted / len(decisions))})"
    answers = Counter(filter(None, decisions.answer[decisions.act].tolist())).most_common()
    each = listed((f"{count:,} {quoted(answer)}" for answer, count in answers), most=4)
    return f"{text}: {each}." if answers else f"{text}."


def _written(table: Table, added: list[pl.Series], suffix: str) -> bytes:
    if taken := {c.name for c in added} & {c.name for c in table.columns}:
        raise table.error(
            f"the decisions need the name of its column {quoted(min(taken))}. Rename it."
        )
    columns, buffer = [*table.columns, *(Column(c.name, c) for c in added)], io.BytesIO()
    if suffix == ".jsonl":
        cells = zip(*(column.values.to_list() for column in columns), strict=True)
        titles = [column.name for column in columns]
        rows = (
            {t: c if c == c else None for t, c in zip(titles, row, strict=True)} for row in cells
        )
        return "".join(json.dumps(row, default=str) + "\n" for row in rows).encode()
    if suffix == ".parquet":
        typed = (c.strings if c.values.dtype == pl.Object else c.values for c in columns)
        pl.DataFrame(dict(zip((c.name for c in columns), typed, strict=True))).write_parquet(buffer)
        return buffer.getvalue()
    return csv_of(pl.DataFrame([c.strings.alias(c.name) for c in columns]))
