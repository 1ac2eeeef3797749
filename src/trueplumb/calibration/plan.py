"""Read the user's files and freeze them in a plan."""

import shlex
from dataclasses import replace
from pathlib import Path

import polars as pl

from trueplumb.calibration import comparison, items, stored, unlabelled
from trueplumb.calibration.job import Job
from trueplumb.calibration.sides import sides_of
from trueplumb.calibration.stored import Wishes
from trueplumb.calibration.texts import asks_a_model, read_texts
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.plan import Plan
from trueplumb.files.reader import read_table
from trueplumb.files.table import Reading, Table
from trueplumb.models.lineup import Lineup
from trueplumb.models.providers import gives_probabilities
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed
from trueplumb.predictions.context import Context
from trueplumb.predictions.gold_file import (
    names_a_file,
    require_file,
    with_answers_file,
    with_true_labels,
)
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.layouts.logs import plain_columns
from trueplumb.predictions.layouts.sources import find_source
from trueplumb.predictions.question_file import read_question_file
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.roles import find_roles
from trueplumb.predictions.rows import Predictions


def make_plan(job: Job) -> Plan:
    """Read a file of predictions, or of texts for models to answer, into a plan."""
    asks = job.wishes.read()
    if job.context.second is not None and asks.escalation_cost is None:
        raise UsageError("--escalate-to needs the costs: --escalation-cost and --error-cost.")
    lineup = _lineup(job)
    whole, hints = with_true_labels(read_table(job.source, sheet=job.sheet), job.options)
    _refuse_a_manifest(whole, hints, job.source)
    job, whole, second = _with_second_model(job, whole)
    table = job.context.hidden_from(whole, hints)
    if asks_a_model(job, table, hints):
        lineup = lineup or read_lineup(["embedded"])
        choices = {"models": list(lineup.routes)}
        files, rows, reading = _texts(job, table, whole, hints)
        files |= lineup.to_files()
    else:
        sides, reading = _predictions(job, table, whole, hints)
        choices, rows = {"sides": list(sides)}, next(iter(sides.values()))
        files = stored.side_files(sides)
        if job.unlabelled is not None:
            files |= unlabelled.unlabelled_predictions(job, table, hints, rows, reading)
    reading.notes += job.notes
    if job.strict:
        reading.require_every_row("--strict")
    if (job.unlabelled or asks.policy) and max(map(len, choices.values())) > 1:
        raise UsageError("--unlabelled and --policy are about one model. Measure one at a time.")
    if asks.matrix is not None:
        asks.matrix.for_classes(rows.names(rows.gold)[0])
    context = rows.context
    if second is not None:
        answers = comparison.second_answers(rows, reading, *second)
        context = pl.DataFrame(answers) if context is None else context.with_columns(answers)
    return stored.frozen(files, reading, context, job.settings, asks, limit=job.limit, **choices)


def _lineup(job: Job) -> Lineup | None:
    """Read the models that the user named, if any."""
    if not job.models and not any(job.model_options.values()):
        return None
    lineup = read_lineup(job.models or ["embedded"], job.model_options)
    if job.examples:
        lineup.require_a_learner()
    if job.makes_policy and len(lineup.routes) > 1:
        raise UsageError("--save-policy is for one model. Measure one at a time.")
    decides = job.makes_policy or job.wishes != Wishes() or job.context.by
    if decides and not any(map(gives_probabilities, lineup.specs.values())):
        raise UsageError(
            "Thresholds, costs, slices and policies need probabilities, and "
            f"{listed(lineup.routes)} gives none. Leave those flags out, or use another model."
        )
    return lineup


def _refuse_a_manifest(table: Table, hints: Hints, source: str) -> None:
    """A manifest has several questions an item, each with its own truth, and no label a row."""
    questions = table.find("questions")
    if questions is None or questions.shape != "map" or table.find("state") is None:
        return
    asked = (q for cell in questions.sample.nested if isinstance(cell, dict) for q in cell.values())
    typed = any(isinstance(question, dict) and "type" in question for question in asked)
    if typed and hints.gold is hints.correct is None:
        raise table.error(
            "this is a manifest in sys1bench's format, whose items hold their own questions. To "
            f"measure calibration on it, run: trueplumb stress {shlex.quote(source)} "
            "--suite calibration"
        )


def _with_second_model(
    job: Job, table: Table
) -> tuple[Job, Table, tuple[Predictions, Reading] | None]:
    """Find the second model's answers: in a column, a run, a file of predictions or of labels."""
    source = job.context.second
    if source is None or table.find(source) is not None:
        return job, table, None
    assert job.options.escalate_to
    require_file(table, "escalate_to", job.options.escalate_to)
    apart = replace(job, context=replace(job.context, second=None))
    if (Path(source) / PLAN_FILE).is_file():
        bundle = Bundle(Path(source))
        if (plan := bundle.plan()).instrument != "calibration":
            raise UsageError(f"{source}: it is a {plan.instrument} run. Name one of calibration.")
        side, *others = sides_of(plan, bundle.ledger()).values()
        if others:
            raise UsageError(f"{source}: this run holds several models. Name a run of one.")
        reading = stored.reading_of(plan).model_copy(update={"source": bundle.name})
        return apart, table, (side.rows, reading)
    other, hints = read_table(source), Hints(positive=job.hints.positive, classes=job.hints.classes)
    gold = job.options.gold
    if job.options.labels or (gold and (other.find(gold.name) or names_a_file(gold))):
        other, found = with_true_labels(other, job.options)
        hints = replace(hints, gold=found.gold)
    other = plain_columns(other, hints)
    roles = find_roles(other, hints)
    if (roles.gold or roles.correct) and find_source(other, roles, hints) is not None:
        rows, reading = read_predictions(other, hints)
        return apart, table, (Context(group=False).attached(rows, other, reading, hints), reading)
    table, name = with_answers_file(table, other, roles)
    return replace(job, context=replace(job.context, second=name)), table, None


def _predictions(
    job: Job, table: Table, whole: Table, hints: Hints
) -> tuple[dict[str, Predictions], Reading]:
    if (several := comparison.sides_in(table, whole, hints, job.context)) is not None:
        sides, reading = several
        kept = job.sampled(len(next(iter(sides.values()))), reading)
        return {name: rows.take(kept) for name, rows in sides.items()}, reading
    rows, reading = read_predictions(table, hints)
    rows = rows.take(job.sampled(len(rows), reading))
    return {table.name: job.context.attached(rows, whole, reading, hints)}, reading


def _texts(
    job: Job, table: Table, whole: Table, hints: Hints
) -> tuple[dict[str, bytes], Predictions, Reading]:
    stated = read_question_file(job.question) if job.question else None
    texts, examples, reading = read_texts(job, table, hints, stated)
    rows = job.context.attached(items.unanswered(texts), whole, reading, hints)
    to_ask = {items.ROWS_FILE: texts, items.EXAMPLES_FILE: examples}
    files: dict[str, bytes] = {}
    if job.unlabelled is not None:
        found, files = unlabelled.unlabelled_texts(job, table, hints, stated, rows, reading)
        to_ask[items.UNLABELLED_FILE] = list(found)
    return items.items_to_files(to_ask) | stored.unscored_file(rows) | files, rows, reading
