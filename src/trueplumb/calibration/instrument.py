"""The calibration instrument: what to ask, and what the answers show."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.analysis.overview import calibration_findings
from trueplumb.calibration.comparison import comparison_plan
from trueplumb.calibration.items import EXAMPLES_FILE, ROWS_FILE, UNLABELLED_FILE, items_from_files
from trueplumb.calibration.job import Job
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan
from trueplumb.calibration.revision import policy_of, revised
from trueplumb.calibration.sections.document import sections
from trueplumb.calibration.sides import (
    QUESTION_NAME,
    Side,
    asking_order,
    request_for,
    sides_of,
    traffic_of,
)
from trueplumb.calibration.stored import METHOD
from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import SHEET_FILE, Bundle, write_whole
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics import expenses
from trueplumb.metrics.row_facts import rows_read
from trueplumb.metrics.sections import worded
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Material, Say
from trueplumb.phrases import listed, percent
from trueplumb.predictions.unlabelled import LINE, sheet_file
from trueplumb.questions import Example, Request
from trueplumb.report.sections import Document
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.options import Demo
from trueplumb.runs.outcome import Outcome, derived_as_run
from trueplumb.runs.runner import start


class Calibration(Instrument[CalibrationOptions]):
    """Are the probabilities honest, and where should they be trusted?"""

    name, method, options = "calibration", METHOD, CalibrationOptions
    announced: ClassVar = {SHEET_FILE: "Rows to label"}

    def plan(self, options: CalibrationOptions) -> Plan:
        """Read a file of predictions, or of texts for models to answer."""
        return make_plan(Job.of(options))

    def material(self, plan: Plan) -> Material:
        """Return the questions and the examples."""
        return material(plan)

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return every request."""
        return next_requests(plan, ledger)

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the findings."""
        return derive(plan, ledger)

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give them their sentences."""
        return worded(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay them out."""
        return sections(findings)

    def attachments(self, plan: Plan, ledger: Ledger, found: Sequence[Finding]) -> dict[str, bytes]:
        """Return the sheet of rows to label."""
        return attachments(plan, ledger, found)

    def finish(self, outcome: Outcome, options: CalibrationOptions, say: Say) -> None:
        """Write a run's policy, unless that would take a threshold out of production."""
        if (path := options.save_policy) is None:
            return
        text, replaces = policy_of(outcome.findings.findings).to_json(), path.exists()
        if replaces and path.stat().st_size and _has_cut(path.read_bytes()) and not _has_cut(text):
            raise TrueplumbError(
                f"{path}: it holds a cut and the new policy holds none, so it was left as it is. "
                "Delete it first, or name another file."
            )
        write_whole(path, text.encode())
        holds = " ".join(f.text for f in outcome.findings.findings if f.id == "policy")
        say(f"Policy: {path}{' (replaced)' if replaces else ''}. {holds}")

    def revised(self, plan: Plan, changes: CalibrationOptions) -> Plan:
        """Return the plan with other settings, a threshold or costs."""
        given = changes.given("derive")
        measure = {k: given[k] for k in ("tolerance", "alpha", "bins", "equal_count") if k in given}
        return revised(plan, measure, Job.of(changes).wishes)

    def compare(
        self, sides: Sequence[Bundle | str], settings: MeasureSettings, results: Path | None
    ) -> Outcome:
        """Each side is named for its file or model or, failing that, its run."""
        opened = [_opened(side) for side in sides]
        names = [own for own, _ in opened]
        for choice in zip(*names, strict=True):
            if len(set(choice)) == len(choice):
                break
        else:
            choice = tuple(f"{own[-1]} ({at})" for at, own in enumerate(names, 1))
        runs = dict(zip(choice, (run for _, run in opened), strict=True))
        return derived_as_run(self, comparison_plan(runs, settings), Ledger(), results)

    def demo(self, options: Demo, watcher: Watcher) -> Outcome:
        """Put 300 support messages to the embedded model."""
        from trueplumb.calibration.demo import demo_models, demo_plan

        plan = demo_plan(options.seed, options.limit)
        return start(self, plan, options, watcher, ready=lambda: demo_models(plan, watcher.say))


INSTRUMENT = Calibration()


def _has_cut(content: str | bytes) -> bool:
    return any(rule["threshold"] is not None for rule in json.loads(content)["rules"])


def _opened(side: Bundle | str) -> tuple[tuple[str, str, str], tuple[Plan, Ledger]]:
    """Return the names that a side could go by, from the plainest, and its plan and ledger."""
    if isinstance(side, str):
        plan = make_plan(Job.of(CalibrationOptions(file=side)))
        if plan.record.settings["models"]:
            raise InputError(
                f"{side}: it holds texts and no predictions. Run `trueplumb calibration` on it, "
                "and compare that run."
            )
        return (plan.record.subject, side, side), (plan, Ledger())
    finished_findings(side)
    plan = side.plan()
    if plan.instrument != "calibration":
        raise UsageError(
            f"{side.name}: it is a {plan.instrument} run, and the others are of calibration. "
            "Compare runs of one instrument."
        )
    model = " and ".join(plan.record.settings["models"]) or plan.record.subject
    return (model, plan.record.subject, side.name), (plan, side.ledger())


def material(plan: Plan) -> Material:
    """Return what the plan's models may know before they are asked."""
    rows = {file: items_from_files(plan.inputs, file) for file in (UNLABELLED_FILE, ROWS_FILE)}
    # An unlabelled row has a stand-in for its label, which only the mock needs.
    labelled = rows if plan.record.settings["models"] == ["mock"] else {ROWS_FILE: rows[ROWS_FILE]}
    return Material(
        questions=list(dict.fromkeys(row.question for own in rows.values() for row in own)),
        examples=[
            Example(state=row.state, question=row.question, gold=row.gold)
            for row in items_from_files(plan.inputs, EXAMPLES_FILE)
        ],
        truth={
            (request_for(row, file, "").id, QUESTION_NAME): row.gold
            for file, own in labelled.items()
            for row in own
        },
        seed=plan.record.settings["measure"]["seed"],
    )


def next_requests(plan: Plan, _: Ledger) -> list[Request]:
    """Return every request, in a seeded order, so that a run which stops has a random sample."""
    asked = []
    for file in (ROWS_FILE, UNLABELLED_FILE):
        rows = items_from_files(plan.inputs, file)
        asked += [(rows[at], file) for at in asking_order(plan, len(rows))]
    models = plan.record.settings["models"]
    return [request_for(row, file, model) for model in models for row, file in asked]


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Return the findings, which depend on nothing but the plan and the ledger."""
    sides, (traffic, notes) = sides_of(plan, ledger), traffic_of(plan, ledger)
    models, first = {name: side.rows for name, side in sides.items()}, next(iter(sides.values()))
    found = calibration_findings(
        models, *stored.choices_of(plan), traffic, by_line=bool(first.about)
    )
    rows = rows_read(
        stored.reading_of(plan), first.about[0].n if first.about else len(first.rows), notes
    )
    if incomplete := stored.incomplete_of(plan):
        rows = _passing_no_gate(rows, incomplete)
    about = [finding for side in sides.values() for finding in side.about]
    found = [_of_all_rows(f, sides.get(f.scope.get("model", ""), first)) for f in found]
    asked = {name: (side.about[1], side.uses) for name, side in sides.items() if side.about}
    return [*found, rows, *about, *expenses.money_and_time(asked, ledger)]


def attachments(plan: Plan, _: Ledger, findings: Sequence[Finding]) -> dict[str, bytes]:
    """Return the sheet of rows to label, if more labels are needed."""
    lines = [line for f in findings if f.id == "unlabelled" for line in f.details["lines"]]
    if not lines or (pool := stored.frame_of(plan, stored.POOL_FILE)) is None:
        return {}
    return {SHEET_FILE: sheet_file(pool.filter(pl.col(LINE).is_in(lines)))}


def _passing_no_gate(rows: Finding, incomplete: Sequence[str]) -> Finding:
    """A comparison holds only the answered rows, which must not launder a run that lacks many."""
    note = f"Too many answers of {listed(incomplete)} are lacking for this to pass --gate."
    return rows.model_copy(
        update={
            "verdict": "INCONCLUSIVE",
            "gates": True,
            "text": f"{rows.text} {note}",
            "details": rows.details | {"notes": [*rows.details["notes"], note]},
        }
    )


def _of_all_rows(finding: Finding, side: Side) -> Finding:
    """Say that a share or a saving leaves out the rows that failed, which someone must handle."""
    if finding.id not in ("threshold", "cascade", "costs") or not side.about:
        return finding
    asked = side.about[1].n - side.about[1].details["counts"]["missing"]
    if not (failed := asked - len(side.rows)):
        return finding
    more = (
        f" That is of the answered rows: another {failed:,} ({percent(failed / asked)}) got no "
        "usable answer, and cannot be automated."
    )
    return finding.model_copy(update={"text": finding.text + more})
