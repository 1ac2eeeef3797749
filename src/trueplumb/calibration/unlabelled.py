"""Read rows that have no labels yet, in the way that the labelled ones were read."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueplumb.calibration import stored
from trueplumb.calibration.job import Job
from trueplumb.files.column import Column
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.predictions.context import ID
from trueplumb.predictions.declarations import identifier
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.one_hot import with_one_label
from trueplumb.predictions.layouts.sources import find_source
from trueplumb.predictions.question_file import QuestionFile
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.rows import Predictions, as_parquet, distinct
from trueplumb.predictions.texts import LabelledRow, read_labelled, text_and_gold
from trueplumb.predictions.unlabelled import sheet_pool, with_stand_in
from trueplumb.stats.arrays import Ints


def unlabelled_predictions(
    job: Job, labelled: Table, hints: Hints, rows: Predictions, reading: Reading
) -> dict[str, bytes]:
    """Return the files that keep the unlabelled predictions, and the pool for a sheet."""
    labelled, hints = with_one_label(labelled, hints)
    table, roles = read_table(job.unlabelled or ""), find_roles(labelled, hints)
    source, roles = find_source(labelled, roles, hints) or (None, roles)
    truth = roles.gold or roles.correct or Column.of("correct", ["true"])
    unnamed = source is not None and source.columns[0].shape == "number_list" and not roles.options
    if unnamed and rows.distribution is not None and len(rows.option_sets) == 1:
        hints = replace(hints, classes=hints.classes or labelled.classes or rows.option_sets[0])
    if source is not None and all(c.named and table.find(c.name) for c in source.columns):
        hints = replace(hints, probability=tuple(column.name for column in source.columns))
    stood_in, hints = with_stand_in(table, truth, hints, is_gold=roles.gold is not None)
    found, theirs = read_predictions(job.context.hidden_where_present(stood_in), hints)
    if not set(distinct(found.type)) <= set(distinct(rows.type)):
        raise table.error(
            f"it is not laid out as {labelled.name} is. {theirs.description} "
            "Give it the same columns, but for the true label."
        )
    pool = _pool(job, table, found.line, rows, truth, theirs, reading)
    return replace(found, text=None).to_files(stored.UNLABELLED) | pool


def unlabelled_texts(
    job: Job,
    labelled: Table,
    hints: Hints,
    stated: QuestionFile | None,
    rows: Predictions,
    reading: Reading,
) -> tuple[Sequence[LabelledRow], dict[str, bytes]]:
    """Return the unlabelled texts to put to the model, and the pool for a sheet."""
    table, gold = read_table(job.unlabelled or ""), text_and_gold(labelled, hints)[1]
    hints = replace(hints, classes=rows.option_sets[0] if len(rows.option_sets) == 1 else ())
    found, theirs = read_labelled(*with_stand_in(table, gold, hints, is_gold=True), stated)
    lines = np.array([row.line for row in found])
    return found, _pool(job, table, lines, rows, gold, theirs, reading)


def _pool(
    job: Job,
    table: Table,
    lines: Ints,
    labelled: Predictions,
    truth: Column,
    theirs: Reading,
    reading: Reading,
) -> dict[str, bytes]:
    if job.strict:
        theirs.require_every_row("--strict")
    reading.notes += theirs.aside_notes("unlabelled row")
    done, ids = labelled.column(ID), identifier(table)
    # Two files that each count their rows from the top share ids, and no rows.
    if done is not None and ids is not None and not _counts_rows(done.cast(str).to_list()):
        own = ids.strings.str.strip_chars().gather(np.searchsorted(table.lines, lines))
        lines = lines[~own.is_in(done.cast(str).implode()).fill_null(False).to_numpy()]
    name = truth.name if truth.named else "true label"
    return {stored.POOL_FILE: as_parquet(sheet_pool(table, lines, name, job.settings.rng("sheet")))}


def _counts_rows(ids: list[str]) -> bool:
    return any(ids == [str(first + at) for at in range(len(ids))] for first in (0, 1))
