"""The calibration instrument: what to ask, and what the answers show."""

from collections.abc import Sequence

import polars as pl

from trueplumb.calibration import stored
from trueplumb.calibration.analysis.overview import calibration_findings
from trueplumb.calibration.items import EXAMPLES_FILE, ROWS_FILE, UNLABELLED_FILE, items_from_files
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
from trueplumb.evidence.bundle import SHEET_FILE
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics import expenses
from trueplumb.metrics.row_facts import rows_read
from trueplumb.models.protocol import Material
from trueplumb.phrases import listed, percent
from trueplumb.predictions.unlabelled import LINE, sheet_file
from trueplumb.questions import Example, Request

__all__ = ["METHOD", "attachments", "derive", "material", "next_requests", "sections"]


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
