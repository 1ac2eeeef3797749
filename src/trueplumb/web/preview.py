"""What a run would do: how its file is read, and what it would cost. Nothing is sent or saved."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from trueplumb.calibration.plan import make_plan
from trueplumb.calibration.stored import reading_of
from trueplumb.engine.unattended import Quiet
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.bundle import Bundle
from trueplumb.files.reader import read_bytes, read_table
from trueplumb.files.table import Reading
from trueplumb.identity.archives import open_archive
from trueplumb.judge import start as judging
from trueplumb.judge.start_validation import start_validation
from trueplumb.judge.study import Study
from trueplumb.phrases import counted, shortened
from trueplumb.runs import trust
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import Asking, resume, start
from trueplumb.stress.records import kind_of
from trueplumb.stress.sources import file_source
from trueplumb.stress.start import start_stress
from trueplumb.web import placing, schemas
from trueplumb.web.site import Site

_ROWS_SHOWN, _COLUMNS_SHOWN, _WIDEST_CELL, _SET_ASIDE_SHOWN = 4, 30, 70, 3


@dataclass
class Preview:
    """`cells` are the first rows of the first columns. With a `problem`, the run cannot start.

    It `asks` a model unless the file holds the answers. `label_columns` are those of the last file
    of labels, if there is one.
    """

    columns: list[str] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    label_columns: list[str] | None = None
    rows: int | None = None
    read_as: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    asks: bool = False
    estimates: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None

    def take_reading(self, reading: Reading) -> None:
        """Add how a file was read, and the first rows that would be set aside."""
        self.read_as, self.roles, self.notes = reading.description, reading.roles, reading.notes
        if aside := reading.set_aside:
            self.notes.append(f"{counted(len(aside), 'row')} would be set aside, and counted.")
            self.notes += map(reading.refusal, aside[:_SET_ASIDE_SHOWN])

    def take_estimates(self, dry: Outcome) -> None:
        """Add what each model would be asked."""
        self.estimates = [
            {
                "text": f.text,
                "usd": f.value,
                "paid": f.details["paid"],
                "most": f.details.get("most_usd"),
            }
            for f in dry.findings.findings
        ]


def preview(order: schemas.FileOrder, site: Site) -> Preview:
    """Plan an order and price it, as far as that goes."""
    found = Preview()
    if order.file is not None:
        # A file that is no table may still be read, and one that cannot be is refused below.
        with suppress(InputError):
            table = read_table(placing.placed(site, order.file), sheet=order.sheet)
            found.columns, found.rows = [column.name for column in table.columns], len(table)
            found.cells = [
                [shortened(c.cell(row), _WIDEST_CELL) for c in table.columns[:_COLUMNS_SHOWN]]
                for row in range(min(len(table), _ROWS_SHOWN))
            ]
    try:
        if not isinstance(order, schemas.Identity) and (files := placing.label_files(site, order)):
            found.label_columns = []
            with suppress(InputError):
                found.label_columns = [column.name for column in read_table(files[-1]).columns]
        _plan(order, site, found)
    except TrueplumbError as error:
        found.problem = site.without_uploads(str(error))
    return found


def what_is_left(bundle: Bundle) -> dict[str, Any]:
    """Price what a run still lacks, and give the ceiling that it has."""
    found = Preview()
    found.take_estimates(resume(bundle, Quiet(), Asking(dry_run=True)))
    terms = trust.standing_terms(bundle, trust.agreed_terms(bundle, bundle.plan()))
    return {"estimates": found.estimates, "ceiling": terms.max_cost_usd}


def _plan(order: schemas.FileOrder, site: Site, found: Preview) -> None:
    dry, results = Asking(dry_run=True), site.results
    match order:
        case schemas.Calibration():
            found.asks = order.model is not None
            plan = make_plan(placing.calibration_job(site, order))
            found.take_reading(reading_of(plan))
            found.asks = bool(plan.record.settings["models"])
            found.take_estimates(start(plan, results, Quiet(), dry))
        case schemas.Stress():
            found.asks = True
            source, job = placing.stress_job(site, order)
            if order.file and kind_of((file := read_bytes(source))[0]) != "predictions":
                found.take_reading(file_source(job, *file).reading)
            found.take_estimates(start_stress([source], job, results, Quiet(), dry))
        case schemas.Identity():
            origin = open_archive(
                placing.placed(site, order.file), placing.archive_reading(order)
            ).origin
            found.read_as = f"Read as {origin.reading}."
        case schemas.Judge():
            found.asks = True
            plan = judging.plan_judging(judged := placing.judge_order(site, order))
            study = Study(plan)
            found.read_as = (
                f"Read as {counted(len(study.conversations), 'conversation')}, for "
                f"{counted(len(study.checks), 'check')}."
            )
            left_out = study.settings.left_out[:_SET_ASIDE_SHOWN]
            found.notes = [*study.settings.notes, *(f"Left out: {out.why}" for out in left_out)]
            if study.groups:
                found.notes.append(study.groups.note())
            if marking := placing.judge_marking(site, order):
                # Labels that cannot be read stop the run, so the preview must stop at them too.
                start_validation(judged, marking, Quiet(), dry, anew=True, save=False)
            found.take_estimates(start(plan, results, Quiet(), dry))
