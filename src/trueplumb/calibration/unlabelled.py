"""Read rows that have no labels yet, in the way that the labelled ones were read."""

from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.inputs import Inputs
from trueplumb.files.column import Column
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.predictions import layouts
from trueplumb.predictions.context import ID
from trueplumb.predictions.declarations import identifier
from trueplumb.predictions.layouts import one_hot
from trueplumb.predictions.question_file import QuestionFile
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles, without_ignored
from trueplumb.predictions.rows import Predictions, as_parquet, distinct
from trueplumb.predictions.sheets import LINE
from trueplumb.predictions.texts import LabelledRow, read_labelled, text_and_gold
from trueplumb.stats.arrays import Ints

_MOST_SHEET_ROWS = 20_000


def prediction_files(inputs: Inputs, rows: Predictions, reading: Reading) -> dict[str, bytes]:
    """Return the files that keep any unlabelled predictions, and the pool for a sheet."""
    if inputs.options.unlabelled is None:
        return {}
    labelled, hints = one_hot.recast(inputs.table, inputs.hints) or (inputs.table, inputs.hints)
    roles = find_roles(labelled, hints)
    roles = pick.roles if (pick := layouts.pick(labelled, roles, hints)) else roles
    file = _Unlabelled(inputs, roles.gold or roles.correct or Column.of("correct", ["true"]))
    columns = pick.source.columns if pick else []
    unnamed = columns and columns[0].shape == "number_list" and not roles.options
    if unnamed and rows.distribution is not None and len(rows.option_sets) == 1:
        hints = replace(hints, classes=hints.classes or labelled.classes or rows.option_sets[0])
    if columns and all(column.named and file.table.find(column.name) for column in columns):
        hints = replace(hints, probability=tuple(column.name for column in columns))
    gold, correct = (file.truth, None) if roles.gold else (None, file.truth)
    hints = replace(hints, gold=gold, correct=correct, unlabelled=True)
    found, theirs = read_predictions(file.stood_in, hints)
    if not set(distinct(found.type)) <= set(distinct(rows.type)):
        raise file.table.error(
            f"it is not laid out as {labelled.name} is. {theirs.description} "
            "Give it the same columns, but for the true label."
        )
    pool = file.pool(found.line, theirs, rows, reading)
    return replace(found, text=None).to_files(stored.UNLABELLED) | pool


def texts(
    inputs: Inputs, stated: QuestionFile | None, rows: Predictions, reading: Reading
) -> tuple[list[LabelledRow], dict[str, bytes]]:
    """Return the unlabelled texts to put to the model, and the pool for a sheet."""
    file = _Unlabelled(inputs, text_and_gold(inputs.table, inputs.hints)[1])
    classes = rows.option_sets[0] if len(rows.option_sets) == 1 else ()
    hints = replace(inputs.hints, classes=classes, gold=file.truth, correct=None, unlabelled=True)
    found, theirs = read_labelled(file.stood_in, hints, stated)
    return found, file.pool(np.array([row.line for row in found]), theirs, rows, reading)


class _Unlabelled:
    """The file, and a copy with a `truth` column, so that the same layout is recognised.

    Those labels stand in for nothing but the names of the classes, and set no row aside.
    """

    def __init__(self, inputs: Inputs, truth: Column) -> None:
        self.inputs, self.truth = inputs, truth.name if truth.named else "true label"
        self.table = table = read_table(inputs.options.unlabelled)
        known = [name for name, _ in without_ignored(truth).labels.counts().most_common()]
        # Rare labels come once, as slips do, and the two commonest fill the rest.
        stand_in = Column.of(self.truth, [*known, *known[:2] * len(table)][: len(table)])
        own, second = table.find(self.truth), table.find(inputs.context.second or "")
        columns = [c for c in table.columns if c is not second and not (c is own and c.named)]
        self.stood_in: Table = replace(table, columns=[*columns, stand_in])

    def pool(
        self, lines: Ints, theirs: Reading, labelled: Predictions, reading: Reading
    ) -> dict[str, bytes]:
        """Return a shuffled sample of the rows as the user wrote them, with an empty label."""
        self.inputs.require_every_row(theirs)
        reading.notes += theirs.aside_notes("unlabelled row")
        table, done = self.table, labelled.column(ID)
        rows = np.searchsorted(table.lines, lines)
        if done is not None and (ids := identifier(table)) and not _counts_rows(done):
            own = ids.strings.str.strip_chars().gather(rows)
            rows = rows[~own.is_in(done.cast(str).implode()).fill_null(False).to_numpy()]
        rng = self.inputs.settings.rng("sheet")
        rows = rng.choice(rows, min(rows.size, _MOST_SHEET_ROWS), replace=False)
        cells = [c.take(rows).strings.alias(c.name) for c in table.columns if c.name != self.truth]
        blank = pl.Series(self.truth, [None] * rows.size, pl.String)
        pool = pl.DataFrame([pl.Series(LINE, table.lines[rows]), *cells, blank])
        return {stored.POOL_FILE: as_parquet(pool)}


def _counts_rows(ids: pl.Series) -> bool:
    """Two files that each count their rows from the top share ids, and no rows."""
    return any(ids.cast(str).to_list() == [*map(str, range(at, at + len(ids)))] for at in (0, 1))
