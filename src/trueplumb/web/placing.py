"""From an order to the job of its instrument, with each upload in its place."""

from collections.abc import Sequence
from dataclasses import replace

from trueplumb.calibration.job import Job as CalibrationJob
from trueplumb.calibration.stored import Wishes
from trueplumb.engine.limits import Changes
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.files.reader import read_table
from trueplumb.identity.archives import Reading as ArchiveReading
from trueplumb.identity.columns import Named
from trueplumb.judge import start
from trueplumb.judge.files import packs
from trueplumb.judge.labels import Hints as LabelHints
from trueplumb.judge.planning import Job as JudgeJob
from trueplumb.judge.start_validation import Marking
from trueplumb.judge.transcripts import Reading as TranscriptReading
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import listed
from trueplumb.predictions.context import Context
from trueplumb.predictions.groups import Grouping
from trueplumb.predictions.hints import Hints
from trueplumb.stress.generators import TASKS
from trueplumb.stress.job import Job as StressJob
from trueplumb.web import schemas
from trueplumb.web.offer import allowed_model
from trueplumb.web.site import Site
from trueplumb.web.uploads import path_of


def placed(site: Site, id_: str) -> str:
    """Return the path of an upload."""
    return str(path_of(site.uploads, id_))


def terms_of(consent: schemas.Consent) -> Changes:
    """Return what the user agreed to spend."""
    return Changes(consent.max_cost_usd, consent.yes)


def wishes_of(decisions: schemas.Decisions) -> Wishes:
    """Return the decisions that the user asks about."""
    return Wishes(decisions.max_error, decisions.escalation_cost, decisions.error_cost)


def calibration_job(site: Site, order: schemas.Calibration) -> CalibrationJob:
    """Return the job of a calibration run."""
    hints = replace(
        _hints(site, order),
        probability=tuple(order.probability),
        predicted=order.predicted,
        correct=order.correct,
        positive=order.positive,
        scale=order.scale,
    )
    return CalibrationJob(
        placed(site, order.file),
        hints,
        MeasureSettings.of(order.tolerance),
        wishes_of(order),
        Context(tuple(order.by), _grouping(order)),
        sheet=order.sheet,
        models=_models(site, order.model),
        question=order.question and placed(site, order.question),
        examples=order.examples and placed(site, order.examples),
        limit=order.limit,
    )


def stress_job(site: Site, order: schemas.Stress) -> tuple[str, StressJob]:
    """Return the file or the task of a stress run, and its job."""
    if order.file is None and order.task not in TASKS:
        raise UsageError(f"Drop a file, or choose a task: {listed(TASKS, most=10)}.")
    if order.file is not None and order.task is not None:
        raise UsageError("Give a file or a task, and not both.")
    return placed(site, order.file) if order.file else str(order.task), StressJob(
        MeasureSettings.of(order.tolerance),
        order.suite,
        _models(site, order.model),
        limit=order.limit,
        hints=_hints(site, order),
        question=order.question and placed(site, order.question),
        examples=order.examples and placed(site, order.examples),
        group=_grouping(order),
        sheet=order.sheet,
    )


def archive_reading(order: schemas.Identity) -> ArchiveReading:
    """Return how an archive is to be read."""
    named = Named(order.response, order.item, order.group)
    return ArchiveReading(order.route, order.window, named, sheet=order.sheet)


def judge_order(site: Site, order: schemas.Judge) -> start.Order:
    """Return what is to be judged, by which checks and by whom."""
    if order.pack not in packs() and (order.pack or order.checks is None):
        raise UsageError(f"Choose the checks: a file of your own, or {listed(packs())}.")
    checks = [str(packs()[order.pack])] if order.pack else []
    if order.checks:
        checks.append(placed(site, order.checks))
    return start.Order(
        [placed(site, order.file)],
        site.results,
        checks,
        order.model and allowed_model(site, order.model),
        reading=TranscriptReading(assistant=order.assistant, sheet=order.sheet, group=order.group),
        job=JudgeJob(
            MeasureSettings.of(order.tolerance), limit=order.limit, group=_grouping(order)
        ),
    )


def label_files(
    site: Site, order: schemas.Calibration | schemas.Stress | schemas.Judge
) -> list[str]:
    """Return the paths of the files of labels, in the order that they were given."""
    ids = [order.labels] if isinstance(order.labels, str) else order.labels or []
    return [placed(site, id_) for id_ in ids]


def judge_marking(site: Site, order: schemas.Judge) -> Marking | None:
    """Return the labels to test the judge on, if the order says anything about labels."""
    files = label_files(site, order)
    if not (files or order.gold or order.failed):
        return None
    return Marking(files, LabelHints([order.gold] if order.gold else (), order.failed))


def comparison_settings(runs: Sequence[Bundle], tolerance: float | None) -> MeasureSettings:
    """Return the settings that two runs share, at the lower of their error rates."""
    first, second = (MeasureSettings(**run.record().settings.get("measure", {})) for run in runs)
    shared = {name: own for name, own in vars(first).items() if own == vars(second)[name]}
    if tolerance is None and "tolerance" not in shared:
        raise UsageError("These runs have different tolerances. Give the one to compare them at.")
    alpha = min(first.alpha, second.alpha)
    return MeasureSettings(**shared).changed(tolerance=tolerance, alpha=alpha)


def _grouping(order: schemas.Calibration | schemas.Stress | schemas.Judge) -> Grouping:
    if order.no_group and order.group is not None:
        raise UsageError("Give --group or --no-group, not both.")
    return False if order.no_group else order.group


def _models(site: Site, name: str | None) -> tuple[str, ...]:
    return (allowed_model(site, name),) if name else ()


def _hints(site: Site, order: schemas.Calibration | schemas.Stress) -> Hints:
    hints = Hints(order.gold, text=order.text, classes=tuple(order.classes), ordered=order.ordered)
    if order.labels is not None:
        return replace(hints, gold=placed(site, order.labels), gold_column=order.gold)
    if order.gold is not None and order.file is not None:
        # A name that is no column would be opened as a file, so it is refused here.
        read_table(placed(site, order.file), sheet=order.sheet).column(order.gold)
    return hints
