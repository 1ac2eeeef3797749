"""The table to measure, with its true labels and any second model, from a file or from memory."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.sides import sides_of
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.options import ColumnOrFile
from trueplumb.phrases import counted
from trueplumb.predictions import label_file, layouts
from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT, Context
from trueplumb.predictions.pairs import paired
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import Hints, find_roles
from trueplumb.predictions.rows import Predictions
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools


class Inputs:
    """`whole` has every column, and `table` lacks those of the `context`."""

    def __init__(self, options: CalibrationOptions) -> None:
        self.options, self.settings = options, MeasureSettings.from_options(options)
        file, second = options.file, options.escalate_to
        table = file if isinstance(file, Table) else read_table(file, sheet=options.sheet)
        self.whole, self.hints = label_file.with_true_labels(table, options)
        self._second: tuple[Predictions, Reading] | None = None
        column = None if second is None else self._column_of(second)
        self.context = Context(options.by, options.grouping, column)
        self.table = self.context.hidden_from(self.whole, self.hints)

    def predictions(self, *, pairable: bool = True) -> tuple[Predictions, Reading]:
        """Return the rows of a table of one model's predictions, with their context."""
        rows, reading = read_predictions(self.table, self.hints)
        rows = rows.take(self.sampled(len(rows), reading))
        return self.context.attached(rows, self.whole, reading, pairable=pairable), reading

    def sampled(self, n: int, reading: Reading) -> Bools:
        """Mark the rows that `limit` keeps."""
        if (limit := self.options.limit) is None or limit >= n:
            return np.ones(n, dtype=bool)
        option = named("limit").removesuffix("=")
        reading.notes.append(f"These are a random sample of the {n:,} usable rows ({option}).")
        return np.asarray(self.settings.rng("limit").permutation(n) < limit)

    def require_every_row(self, reading: Reading) -> None:
        """Stop at a row that was set aside, if the user is strict."""
        if self.options.strict:
            reading.require_every_row(named("strict", True))

    def finished(self, rows: Predictions, reading: Reading) -> Predictions:
        """Check the reading, and add to the context any answers of a second model's own file."""
        self.require_every_row(reading)
        if self._second is None:
            return rows
        second, source = self._second[0], self._second[1].source
        sides = {"the measured file": rows, f"{source} ({named('escalate_to')})": second}
        places, how = paired(sides, [reading, self._second[1]])
        ours, theirs = places.values()
        if (lacking := np.setdiff1d(rows.line, rows.line[ours])).size:
            raise InputError(
                f"{source}: it has no usable answer to {counted(lacking.size, 'row')} of the "
                f"measured file, starting at {lacking[0]}. Give the second model's answer to every "
                "row."
            )
        reading.notes.append(f"The second model's answers are from {source}. {how}")
        labels, given = second.names(second.predicted)
        answers = pl.Series(SECOND_ANSWER, [*labels, None], pl.String).gather(given[theirs])
        columns = [*([] if rows.context is None else rows.context), answers]
        right = pl.Series(SECOND_RIGHT, second.correct[theirs])
        return replace(rows, context=pl.DataFrame([*columns, right]))

    def _column_of(self, second: ColumnOrFile) -> str | None:
        """Find the second model's answers: in a column, a run, or a file of any kind."""
        options, gold = self.options, self.options.gold
        if self.whole.find(second.name) is not None:
            return second.name
        label_file.require_file(self.whole, "escalate_to", second)
        if (Path(second.name) / PLAN_FILE).is_file():
            self._second = _of_run(second.name)
            return None
        other = read_table(second.name)
        hints = Hints(positive=options.positive, classes=options.classes)
        if options.labels or (gold and (other.find(gold.name) or label_file.names_a_file(gold))):
            other, found = label_file.with_true_labels(other, options)
            hints = replace(hints, gold=found.gold, correct=None if found.gold else found.correct)
        other, hints = layouts.recast(other, hints)
        roles = find_roles(other, hints)
        if (roles.gold or roles.correct) and layouts.pick(other, roles, hints):
            rows, reading = read_predictions(other, hints)
            self._second = Context(group=False).attached(rows, other, reading), reading
            return None
        self.whole, name = label_file.with_answers_file(self.whole, other, roles)
        return name


def _of_run(folder: str) -> tuple[Predictions, Reading]:
    bundle = Bundle(Path(folder))
    if (plan := bundle.plan()).instrument != "calibration":
        raise UsageError(f"{folder}: it is a {plan.instrument} run. Name one of calibration.")
    side, *others = sides_of(plan, bundle.ledger()).values()
    if others:
        raise UsageError(f"{folder}: this run holds several models. Name a run of one.")
    return side.rows, stored.reading_of(plan).model_copy(update={"source": bundle.name})
