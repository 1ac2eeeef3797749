"""Find, list and reopen the runs in a results folder."""

import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.findings import Findings, gate_verdict, lacks_answers
from trueplumb.phrases import listed
from trueplumb.runs.instruments import instrument_named
from trueplumb.runs.outcome import Outcome

ARCHIVE = "archive"


class RunSummary(BaseModel):
    """One line of the list of runs. `verdict` is None if it is unfinished, or rules on nothing.

    It is the worst of so many `claims`. `max_error` is that of a threshold that was asked for.
    """

    run: str
    status: str
    instrument: str | None = None
    subject: str | None = None
    model: str | None = None
    verdict: str | None = None
    claims: int = 0
    max_error: float | None = None


def list_runs(results: Path) -> list[RunSummary]:
    """Summarise every run, oldest first. A damaged one is listed as such."""
    return [summary_of(bundle, running=bundle.is_locked()) for bundle in bundles_in(results)]


def doubts_about(bundle: Bundle) -> list[str]:
    """Say why a finished run's verdicts may be shown, and yet not be relied on as they stand."""
    record, doubts = bundle.record(), []
    if changed := bundle.changed_files():
        doubts.append(f"Missing, or changed since the run: {listed(changed)}. It passes no gate.")
    if record.method != instrument_named(record.instrument).METHOD:
        doubts.append(
            "These are the verdicts of another release's method. --gate, --save and any new "
            "setting derive them again by today's."
        )
    return doubts


def relied_on(bundle: Bundle) -> Outcome:
    """Open a finished run for a gate: whole, and ruled by today's method."""
    stored, record = finished_findings(bundle), bundle.record()
    bundle.require_whole()
    if record.method == (instrument := instrument_named(record.instrument)).METHOD:
        return reopened(bundle)
    found = instrument.derive(bundle.plan(), bundle.ledger())
    return Outcome(Findings(run=stored.run, findings=found), instrument.sections(found), None)


def reopened(bundle: Bundle) -> Outcome:
    """Lay out a finished run's findings."""
    record, findings = bundle.record(), finished_findings(bundle)
    try:
        document = instrument_named(record.instrument).sections(findings.findings)
    except (LookupError, StopIteration, TypeError):
        raise InputError(
            f"{bundle.path}: its findings are incomplete. Restore them, or run again."
        ) from None
    return Outcome(findings, document, bundle)


def finished_findings(bundle: Bundle, *, checked: bool = True) -> Findings:
    """Return a run's findings, which it must have."""
    if (findings := bundle.findings(checked=checked)) is None:
        raise InputError(
            f"{bundle.path}: this run has not finished, so it has no findings yet. If it was "
            f"stopped, go on with: trueplumb resume {bundle.in_shell}"
        )
    return findings


def bundles_in(results: Path) -> list[Bundle]:
    """Return every run in a folder, oldest first."""

    def in_time(path: Path) -> list[str]:
        return [part.zfill(8) for part in re.split(r"(\d+)", path.name)]

    folders = [plan.parent for plan in results.glob(f"*/{PLAN_FILE}")]
    return [Bundle(folder) for folder in sorted(folders, key=in_time)]


def find_run(run: str, results: Path, instruments: Collection[str] = ()) -> Bundle:
    """Find a run by its folder, its name, the start of its name, or as the "latest".

    That is the latest of these `instruments`, if they have any.
    """
    for folder in (Path(run), results / run, results / ARCHIVE / run):
        if (folder / PLAN_FILE).is_file():
            return Bundle(folder)
    bundles = bundles_in(results)
    if run == "latest":
        own = (b for b in reversed(bundles) if instruments and _instrument(b) in instruments)
        found = list(islice(own, 1)) or bundles[-1:]
    else:
        found = [b for b in (*bundles, *bundles_in(results / ARCHIVE)) if b.name.startswith(run)]
    if len(found) > 1:
        raise InputError(
            f"{run}: several runs start so ({listed(b.name for b in found)}). Name one."
        )
    if not found:
        raise InputError(
            f"{run}: no such run is in {results}. See `trueplumb runs`, or give --results DIR."
        )
    return found[0]


def _instrument(bundle: Bundle) -> str | None:
    try:
        return bundle.record().instrument
    except (InputError, OSError):
        return None


def summary_of(bundle: Bundle, *, running: bool) -> RunSummary:
    """Summarise one run. That of one which is `running` has no verdict yet."""
    try:
        record, findings = bundle.record(), None if running else bundle.findings()
        if findings and gate_verdict(findings.findings) == "HOLDS":
            # Reading the plan checks its inputs too.
            bundle.plan()
        ended = findings and ("partial" if lacks_answers(findings) else "finished")
    except (InputError, OSError, LookupError, TypeError):
        return RunSummary(run=bundle.name, status="unreadable")
    return RunSummary(
        run=bundle.name,
        status=ended or ("running" if running else "unfinished"),
        instrument=record.instrument,
        subject=record.subject,
        model=", ".join(record.settings.get("models", [])) or None,
        verdict=gate_verdict(findings.findings)
        if findings and record.instrument != "converse"
        else None,
        claims=sum(finding.gates for finding in findings.findings) if findings else 0,
        max_error=record.settings.get("asks", {}).get("max_error"),
    )
