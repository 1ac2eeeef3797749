"""The user's rows: with their true labels, any second model's answers, and any unlabelled rows."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueplumb import registry
from trueplumb.calibration import stored
from trueplumb.calibration.items import with_second
from trueplumb.calibration.options import PER_CLASS, CalibrationOptions
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.files.column import Column
from trueplumb.files.file import File
from trueplumb.files.labels import Options
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.providers import PROVIDERS, plug_ins
from trueplumb.models.specs import ROUTES
from trueplumb.options import ColumnOrFile
from trueplumb.phrases import counted, quoted
from trueplumb.predictions import label_file, layouts
from trueplumb.predictions.context import ID, Context
from trueplumb.predictions.declarations import identifier, refuse_weights, without_weights
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts import one_hot
from trueplumb.predictions.layouts.logs.reader import read_input
from trueplumb.predictions.multilabel.reader import unmarked
from trueplumb.predictions.multilabel.rows import labels_of
from trueplumb.predictions.pairs import paired
from trueplumb.predictions.question_file import QuestionFile
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles, without_ignored
from trueplumb.predictions.rows import Predictions, as_parquet, distinct
from trueplumb.predictions.sheets import LINE
from trueplumb.predictions.texts import LabelledRow, read_labelled, text_and_gold
from trueplumb.predictions.unlabelled import with_stand_in
from trueplumb.predictions.weights import Weights
from trueplumb.production.saved import read_policy, sliced_by
from trueplumb.runs.history import find_run, finished_findings, names_a_run
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Ints

_MOST_SHEET_ROWS = 20_000
# Where a run has several questions of one type, each is a slice by this column.
_QUESTION = "question_key"


class Inputs:
    """`whole` has every column, and `table` lacks those of the `context`."""

    def __init__(self, options: CalibrationOptions) -> None:
        self.options, self.settings = options, MeasureSettings.from_options(options)
        second, of_run = options.escalate_to, _answers_of_run(options)
        table = of_run or read_input(options.file, options, sheet=options.sheet)
        self.whole, self.hints = label_file.with_true_labels(table, options)
        self._second: tuple[Predictions, Reading] | None = None
        # The model to escalate to, if it is yet to be asked.
        self.second_model: object = None
        column = None if second is None else self._column_of(second)
        by, per = options.by, options.threshold_per
        by += (_QUESTION,) if of_run and of_run.find(_QUESTION) and _QUESTION not in by else ()
        by += () if per is None or per == PER_CLASS else (per,)
        rules = [] if options.policy is None else read_policy(options.policy)["rules"]
        ends = sliced_by(rules)
        for name in (name for name in ends if self.whole.find(name) is None):
            raise self.whole.error(
                f"the policy has a threshold for each {quoted(name)}. Add that column."
            )
        if rules and options.positive is None:
            self.hints = replace(self.hints, positive=_positive_of(rules))
        rng = self.settings.rng("limit")
        weights, self.whole = Weights.of(self.whole, self.hints, options, rng)
        named_columns = (*by, *ends), options.grouping, column, options.signal
        self.context = Context(*named_columns, ends, weights)
        self.hints = self.context.with_a_signal(self.whole, self.hints)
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
        return with_second(rows, replace(second.take(theirs), line=rows.line[ours]))

    def _column_of(self, second: ColumnOrFile) -> str | None:
        """Find the second model's answers: in a column, a run, or a file of any kind."""
        options, gold = self.options, self.options.gold
        if second.name and self.whole.find(second.name) is not None:
            return second.name
        if _names_a_model(second):
            self.second_model = second.model
            return None
        label_file.require_file(self.whole, "escalate_to", second)
        if (Path(second.name) / PLAN_FILE).is_file():
            self._second = _of_run(second.name)
            return None
        truth_in = CalibrationOptions(gold=gold, labels=options.labels)
        other = without_weights(read_input(second.name, truth_in))
        hints = Hints(positive=options.positive, classes=options.classes)
        if options.labels or (gold and (other.find(gold.name) or label_file.names_a_file(gold))):
            other, truth = label_file.with_true_labels(other, options)
            hints = replace(hints, gold=truth.gold, correct=None if truth.gold else truth.correct)
        other, hints = layouts.recast(other, hints)
        roles = find_roles(other, hints)
        if (roles.gold or roles.correct) and layouts.pick(other, roles, hints):
            rows, reading = read_predictions(other, hints)
            self._second = Context(group=False).attached(rows, other, reading), reading
            return None
        self.whole, name = label_file.with_answers_file(self.whole, other, roles)
        return name


def _answers_of_run(options: CalibrationOptions) -> Table | None:
    """Read the answers of a run, if the file is no file and names one."""
    if not isinstance(name := options.file, str) or not names_a_run(name, options.results):
        return None
    bundle = find_run(name, options.results, ["stress"])
    finished_findings(bundle)
    plan = bundle.plan()
    try:
        records = registry.instrument_of(bundle).predictions(plan, bundle.ledger())
    except InputError as error:
        raise InputError(f"{bundle.name}: {error}") from None
    table = read_table(File(bundle.name, json.dumps(records).encode()), sheet=options.sheet)
    return replace(table, form="a stress run's answers to its random sample")


def _positive_of(rules: list[dict[str, Any]]) -> str | None:
    """Return the class that a policy was made for, unless any reader takes that for yes."""
    rule, *others = rules
    if others or rule["type"] != "noul" or "label" in rule or Options(rule["classes"]).yes() == 1:
        return None
    return str(rule["classes"][1])


def _names_a_model(second: ColumnOrFile) -> bool:
    if not isinstance(second.model, str):
        return second.model is not None
    provider = re.split("[:,]", second.model)[0]
    is_known = provider in {*PROVIDERS, *ROUTES} or provider in plug_ins()
    return not second.may_be_file or (is_known and not Path(second.name).exists())


def _of_run(folder: str) -> tuple[Predictions, Reading]:
    bundle = Bundle(Path(folder))
    if (plan := bundle.plan()).instrument != "calibration":
        raise UsageError(f"{folder}: it is a {plan.instrument} run. Name one of calibration.")
    contents = stored.Contents(plan)
    side, *others = contents.sides(bundle.ledger()).values()
    if others:
        raise UsageError(f"{folder}: this run holds several models. Name a run of one.")
    return side.rows, contents.reading.model_copy(update={"source": bundle.name})


def unlabelled_predictions(inputs: Inputs, rows: Predictions, reading: Reading) -> dict[str, bytes]:
    """Return the files that keep any unlabelled predictions, and the pool for a sheet."""
    if inputs.options.unlabelled is None:
        return {}
    if labels := labels_of(rows):
        file = _Unlabelled(inputs, Column.of("labels", ["none"]))
        traffic, theirs = unmarked(*layouts.recast(file.table, inputs.hints), labels)
        return traffic.to_files(stored.UNLABELLED) | file.pool(traffic.line, theirs, rows, reading)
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
    traffic, theirs = read_predictions(file.stood_in, hints)
    if not set(distinct(traffic.type)) <= set(distinct(rows.type)):
        raise file.table.error(
            f"it is not laid out as {labelled.name} is. {theirs.description} "
            "Give it the same columns, but for the true label."
        )
    pool = file.pool(traffic.line, theirs, rows, reading)
    return replace(traffic, text=None).to_files(stored.UNLABELLED) | pool


def unlabelled_texts(
    inputs: Inputs, stated: QuestionFile | None, rows: Predictions, reading: Reading
) -> tuple[list[LabelledRow], dict[str, bytes]]:
    """Return the unlabelled texts to put to the model, and the pool for a sheet."""
    file = _Unlabelled(inputs, text_and_gold(inputs.table, inputs.hints)[1])
    classes = rows.option_sets[0] if len(rows.option_sets) == 1 else ()
    hints = replace(inputs.hints, classes=classes, gold=file.truth, correct=None, unlabelled=True)
    texts, theirs = read_labelled(file.stood_in, hints, stated)
    return texts, file.pool(np.array([row.line for row in texts]), theirs, rows, reading)


class _Unlabelled:
    """The unlabelled file, and a copy with a `truth` column, to be read as the other was.

    Those labels stand in for nothing but the names of the classes, and set no row aside.
    """

    def __init__(self, inputs: Inputs, truth: Column) -> None:
        self.inputs, self.truth = inputs, truth.name if truth.named else "true label"
        self.table = table = read_input(inputs.options.unlabelled, inputs.options)
        refuse_weights(table, f"with {named('unlabelled')}", name=inputs.options.weight)
        known = [name for name, _ in without_ignored(truth).labels.counts().most_common()]
        label, second = table.find(self.truth), table.find(inputs.context.second or "")
        label = label if label and label.named else None
        self.stood_in = with_stand_in(table, self.truth, known, label, second)

    def pool(
        self, lines: Ints, theirs: Reading, labelled: Predictions, reading: Reading
    ) -> dict[str, bytes]:
        """Return a shuffled sample of the rows as the user wrote them, with an empty label."""
        self.inputs.require_every_row(theirs)
        reading.notes += theirs.aside_notes("unlabelled row")
        table, done = self.table, labelled.column(ID)
        rows = np.searchsorted(table.lines, lines)
        if done is not None and (ids := identifier(table)) and not _counts_rows(done):
            names = ids.strings.str.strip_chars().gather(rows)
            rows = rows[~names.is_in(done.cast(str).implode()).fill_null(False).to_numpy()]
        rng = self.inputs.settings.rng("sheet")
        rows = rng.choice(rows, min(rows.size, _MOST_SHEET_ROWS), replace=False)
        cells = [c.take(rows).strings.alias(c.name) for c in table.columns if c.name != self.truth]
        blank = pl.Series(self.truth, [None] * rows.size, pl.String)
        pool = pl.DataFrame([pl.Series(LINE, table.lines[rows]), *cells, blank])
        return {stored.POOL_FILE: as_parquet(pool)}


def _counts_rows(ids: pl.Series) -> bool:
    """Two files that each count their rows from the top share ids, and no rows."""
    return any(ids.cast(str).to_list() == [*map(str, range(at, at + len(ids)))] for at in (0, 1))
