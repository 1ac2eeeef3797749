"""The stress instrument from Python. It writes nothing."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from trueplumb.engine.unattended import ask_unattended, lineup_of
from trueplumb.errors import UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.files.arrays import columns_of_frame, is_frame, table_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.question_file import read_question_file
from trueplumb.report.report import Report
from trueplumb.stress import instrument
from trueplumb.stress.given import given_plan
from trueplumb.stress.job import Job
from trueplumb.stress.planning import make_plan, own_framings
from trueplumb.stress.publishing import manifest_records
from trueplumb.stress.records import kind_of
from trueplumb.stress.sources import (
    Source,
    file_source,
    generated_source,
    is_task,
    read_source,
    table_source,
)


def generate(
    task: str, rows: int = 500, *, seed: int = 0, tier: str = "plain"
) -> list[dict[str, Any]]:
    """Return a task's labelled items, each as a record of a sys1bench manifest.

    Raises:
        TrueplumbError: There is no such task or tier. It is also a ValueError.
    """
    return list(manifest_records(task, rows, seed, tier))


def measure(
    items: Any,
    model: Any = None,
    *,
    suites: str | Iterable[str] = (),
    limit: int | None = None,
    tier: str | None = None,
    text: str | None = None,
    labels: str | None = None,
    group: str | Literal[False] | None = None,
    ordered: bool = False,
    question: str | os.PathLike[str] | None = None,
    framings: str | os.PathLike[str] | None = None,
    cost_matrix: str | os.PathLike[str] | None = None,
    tolerance: float | None = None,
    alpha: float = 0.05,
    max_cost_usd: float | None = None,
    seed: int = 0,
) -> Report:
    """Find where a model's answers break.

    Args:
        items: A task's name, a data frame, a manifest's records, or a file's path.
        model: A function, a fitted estimator, or a name as `--model` takes it. The default is the
            embedded model.
        suites: The suites to run; all of them if none is named.
        limit: The number of items, in all. By default it is 500, and more of any rare class.
        tier: "plain" or "policy", for a task.
        text: The column of texts, if it is not recognised.
        labels: The column of true labels, if it is not recognised.
        group: A column whose equal values mark items that are not independent. By default,
            repeated texts and a column of ids make groups; False makes none.
        ordered: The labels are levels, from lowest to highest.
        question: A file of the instructions and the options.
        framings: A file of other wordings and negations.
        cost_matrix: A file of what each mistake costs.
        tolerance: The share of answers that may change, beyond the model's own noise. By default
            it is 0.05, and `calibration` also holds a rare outcome to a factor of 1.5.
        alpha: The chance of any wrong FAILS in the report, and of any wrong HOLDS.
        max_cost_usd: A ceiling, which a paid model needs.
        seed: The seed of the items, the changes and the floors.

    Raises:
        TrueplumbError: The input, the model or a setting cannot be used.
    """
    job = Job(
        MeasureSettings.of(tolerance, alpha, seed=seed),
        suites=[suites] if isinstance(suites, str) else list(suites),
        tier=tier,
        limit=limit,
        group=group,
        cost_matrix=os.fspath(cost_matrix) if cost_matrix else None,
        framings=os.fspath(framings) if framings else None,
        hints=Hints(gold=labels, text=text, ordered=ordered, keywords=True),
        question=os.fspath(question) if question else None,
    )
    file = _file(items)
    if file is not None and kind_of(file[0]) == "predictions":
        plan = given_plan(replace(job, models=[] if model is None else [str(model)]), [file])
        return Report(instrument.derive(plan, Ledger()), instrument.sections)
    source = file_source(job, *file) if file else _source(job, items)
    lineup = lineup_of("embedded" if model is None else model)
    plan, ledger = make_plan(job, source, lineup, own_framings(job, source)), Ledger()
    requests = instrument.next_requests(plan, ledger)
    ask_unattended(model, lineup, instrument.material(plan), requests, ledger, max_cost_usd)
    return Report(instrument.derive(plan, ledger), instrument.sections)


def _file(items: Any) -> tuple[bytes, str] | None:
    if isinstance(items, list) and items and all(isinstance(record, dict) for record in items):
        return json.dumps(items, default=str).encode(), "the records"
    if isinstance(items, os.PathLike) or (isinstance(items, str) and not is_task(items)):
        return read_source(os.fspath(items))
    return None


def _source(job: Job, items: Any) -> Source:
    if isinstance(items, str):
        return generated_source(job, items)
    if not is_frame(items):
        raise UsageError("The items must be a task's name, a path, records, or a data frame.")
    stated = read_question_file(job.question) if job.question else None
    table = table_of("the data frame", "a data frame", columns_of_frame(items, "the data frame"))
    return table_source(job, table, stated)
