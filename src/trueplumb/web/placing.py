"""From an order to the job of its instrument, with each upload in its place."""

from trueplumb.calibration.job import Job as CalibrationJob
from trueplumb.calibration.stored import Wishes
from trueplumb.engine.terms import Changes
from trueplumb.errors import UsageError
from trueplumb.identity.archives import Reading as ArchiveReading
from trueplumb.identity.columns import Named
from trueplumb.judge.files import packs
from trueplumb.judge.planning import Job as JudgeJob
from trueplumb.judge.transcripts import Reading as TranscriptReading
from trueplumb.measures.settings import MeasureSettings
from trueplumb.phrases import listed
from trueplumb.runs import judging
from trueplumb.stress.generators import TASKS
from trueplumb.stress.job import Job as StressJob
from trueplumb.tables.context import Context
from trueplumb.tables.files import read_table
from trueplumb.tables.hints import Hints
from trueplumb.web import orders
from trueplumb.web.offer import allowed_model
from trueplumb.web.site import Site
from trueplumb.web.uploads import path_of


def placed(site: Site, id_: str) -> str:
    """Return the path of an upload."""
    return str(path_of(site.uploads, id_))


def terms_of(consent: orders.Consent) -> Changes:
    """Return what the user agreed to spend."""
    return Changes(consent.max_cost_usd, consent.yes)


def wishes_of(decisions: orders.Decisions) -> Wishes:
    """Return the decisions that the user asks about."""
    return Wishes(decisions.max_error, decisions.escalation_cost, decisions.error_cost)


def calibration_job(site: Site, order: orders.Calibration) -> CalibrationJob:
    """Return the job of a calibration run."""
    columns = (tuple(order.probability), order.predicted, order.correct, order.text, order.positive)
    return CalibrationJob(
        placed(site, order.file),
        Hints(
            _gold(site, order), *columns, tuple(order.classes), order.scale, ordered=order.ordered
        ),
        MeasureSettings(order.tolerance),
        wishes_of(order),
        Context(tuple(order.by), order.group),
        sheet=order.sheet,
        models=_models(site, order.model),
        question=order.question and placed(site, order.question),
        examples=order.examples and placed(site, order.examples),
        limit=order.limit,
    )


def stress_job(site: Site, order: orders.Stress) -> tuple[str, StressJob]:
    """Return the file or the task of a stress run, and its job."""
    if order.file is None and order.task not in TASKS:
        raise UsageError(f"Drop a file, or choose a task: {listed(TASKS, most=10)}.")
    hints = Hints(
        _gold(site, order), text=order.text, classes=tuple(order.classes), ordered=order.ordered
    )
    return placed(site, order.file) if order.file else str(order.task), StressJob(
        MeasureSettings(order.tolerance),
        order.suite,
        _models(site, order.model),
        limit=order.limit,
        hints=hints,
        question=order.question and placed(site, order.question),
        examples=order.examples and placed(site, order.examples),
        group=order.group,
        sheet=order.sheet,
    )


def archive_reading(order: orders.Identity) -> ArchiveReading:
    """Return how an archive is to be read."""
    named = Named(order.response, order.item, order.group)
    return ArchiveReading(order.route, order.window, named, sheet=order.sheet)


def judge_order(site: Site, order: orders.Judge) -> judging.Order:
    """Return what is to be judged, by which checks and by whom."""
    if order.checks is None and order.pack not in packs():
        raise UsageError(f"Choose the checks: a file of your own, or {listed(packs())}.")
    return judging.Order(
        [placed(site, order.file)],
        site.results,
        [placed(site, order.checks) if order.checks else str(packs()[str(order.pack)])],
        order.model and allowed_model(site, order.model),
        reading=TranscriptReading(assistant=order.assistant, sheet=order.sheet),
        job=JudgeJob(MeasureSettings(order.tolerance), limit=order.limit),
    )


def _models(site: Site, name: str | None) -> tuple[str, ...]:
    return (allowed_model(site, name),) if name else ()


def _gold(site: Site, order: orders.Calibration | orders.Stress) -> str | None:
    """A name that is no column would be opened as a file, so it is refused here."""
    if order.labels is not None:
        return placed(site, order.labels)
    if order.gold is not None and order.file is not None:
        read_table(placed(site, order.file), sheet=order.sheet).column(order.gold)
    return order.gold
