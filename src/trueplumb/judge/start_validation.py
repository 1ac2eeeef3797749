"""Set a judge against labels: a saved run's answers, or transcripts that are judged first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from trueplumb.calibration.stored import Wishes
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import UsageError
from trueplumb.evidence.plan import Plan
from trueplumb.judge import planning, start
from trueplumb.judge.files import packs
from trueplumb.judge.labels import Hints, Labels, read_labels
from trueplumb.judge.records import read_rows
from trueplumb.judge.study import Study
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.runs.history import finished_findings
from trueplumb.runs.outcome import Outcome, derive_again
from trueplumb.runs.revising import with_settings
from trueplumb.runs.runner import Asking


@dataclass(frozen=True)
class Marking:
    """The files of labels and how to read them, and the settings that the user gives now."""

    files: Sequence[str] = ()
    hints: Hints = field(default_factory=Hints)
    trust: float | None = None
    measure: Mapping[str, Any] = field(default_factory=dict)


def start_validation(
    order: start.Order, marking: Marking, watcher: Watcher, how: Asking, *, anew: bool, save: bool
) -> Outcome:
    """Validate as a new run. A saved run's answers are reused, unless it is to be judged `anew`."""
    kept, bundle = order.results if save else None, start.plan_to_run(order)
    if bundle is None or anew:
        plan = start.plan_judging(order)
        own = [s for s in order.sources if start.saved_run(s, order.results) is None]
        return start.start(_marked(plan, marking.files or own, marking, order), kept, watcher, how)
    found = finished_findings(bundle).findings
    plan = planning.with_thresholds(
        with_settings(bundle.plan(), marking.measure, Wishes()), order.job.thresholds
    )
    plan = planning.with_groups(plan, order.job.group)
    if order.job.thresholds is not None:
        plan = planning.with_labels_of(plan, bundle.plan(), found)
    return derive_again(
        _marked(plan, marking.files, marking, order), bundle.ledger(), None if how.dry_run else kept
    )


def _marked(plan: Plan, sources: Sequence[str], marking: Marking, order: start.Order) -> Plan:
    study, labels = Study(plan), Labels()
    if marking.trust is not None and not 0.5 <= marking.trust < 1:
        raise UsageError(f"--trust is {marking.trust}. Give a share from 0.5 to below 1.")
    if not sources and marking.hints.gold:
        raise UsageError(
            "--gold names a column of a file, and a run keeps only its conversations. Give that "
            "file with --labels FILE; it may be the transcripts themselves."
        )
    if not sources and not study.labels.notes:
        raise UsageError(
            "Give the labels with --labels FILE. A judge's run holds to-label.csv: write fail, "
            "pass or n/a under each check, and give that."
        )
    for source in sources:
        rows = read_rows(str(start.transcripts_path(source)), order.reading.sheet)
        labels = labels.and_then(
            read_labels(rows, study.checks, study.conversations, marking.hints)
        )
    plan = planning.revised(plan, {"trust": marking.trust or study.settings.trust})
    return planning.with_labels(plan, labels)


def demo_judge(
    seed: int, limit: int | None, results: Path, watcher: Watcher, how: Asking, *, save: bool
) -> Outcome:
    """Validate the default judge on a pack's examples."""
    watcher.say(
        "These conversations were written with the pack's checks, and their failures are planted, "
        "so the judge does better here than it will on yours. This takes a few minutes. For your "
        "own: trueplumb judge run FILE --checks customer-support"
    )
    job = planning.Job(MeasureSettings(seed=seed), limit=limit)
    order = start.Order([str(packs()["customer-support"])], results, job=job)
    return start_validation(order, Marking(), watcher, how, anew=True, save=save)
