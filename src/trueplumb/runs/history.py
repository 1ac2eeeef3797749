"""Find, list and reopen the runs in a results folder."""

import os
import re
from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import PLAN_FILE, Bundle
from trueplumb.evidence.findings import Findings, gate_verdict
from trueplumb.metrics.findings import lacks_answers
from trueplumb.options import Options
from trueplumb.phrases import listed
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.outcome import Outcome, derived, derived_as_run
from trueplumb.spelling import named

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


def doubts_about(instrument: Instrument[Any], bundle: Bundle, changed: list[str]) -> list[str]:
    """Say why a finished run's verdicts may be shown, and yet not be relied on as they stand."""
    record, doubts = bundle.record(), []
    if changed:
        doubts.append(f"Missing, or changed since the run: {listed(changed)}. It passes no gate.")
    if record.method != instrument.method:
        doubts.append(
            "These are the verdicts of another release's method. --gate, --save and any new "
            "setting derive them again by today's."
        )
    return doubts


def relied_on(instrument: Instrument[Any], bundle: Bundle) -> Outcome:
    """Open a finished run for a gate: whole, and ruled by today's method."""
    finished_findings(bundle, checked=False)
    bundle.require_whole()
    if bundle.record().method == instrument.method:
        return reopened(instrument, bundle, checked=False)
    found = instrument.findings(bundle.plan(checked=False), bundle.ledger())
    return Outcome(instrument, Findings(run=bundle.name, findings=found))


def reopened(instrument: Instrument[Any], bundle: Bundle, *, checked: bool = True) -> Outcome:
    """Lay out a finished run's findings."""
    outcome = Outcome(instrument, finished_findings(bundle, checked=checked), bundle)
    try:
        outcome.document  # noqa: B018
    except (LookupError, StopIteration, TypeError, ValidationError):
        raise InputError(
            f"{bundle.path}: its findings are incomplete. Restore them, or run again."
        ) from None
    return outcome


def rewritten(instrument: Instrument[Any], bundle: Bundle) -> Outcome:
    """Write a run's derived files again. Its plan and answers must be as they were."""
    with bundle.locked():
        return derived(instrument, bundle.plan(), bundle.ledger()).save(bundle)


def revised(
    instrument: Instrument[Any], bundle: Bundle, changes: Options, results: Path | None
) -> Outcome:
    """Derive a run's findings again under other options, and keep that as a new run if asked."""
    plan = instrument.revised(bundle.plan(), changes)
    return derived_as_run(instrument, plan, bundle.ledger(), results)


def changes_to(instrument: Instrument[Any], changes: Mapping[str, Any]) -> Any:
    """Check the options that are given for a run after it was planned."""
    known = instrument.options.definitions()
    taken = [name for name, own in known.items() if own.option.stage != "plan"]
    if others := [named(name) for name in changes if name not in taken]:
        only = f" It takes only another {' or '.join(map(named, taken))}." if taken else ""
        raise UsageError(f"{listed(others)} cannot apply to a run of {instrument.name}.{only}")
    return instrument.options(**changes)


def finished_findings(bundle: Bundle, *, checked: bool = True) -> Findings:
    """Return a run's findings, which it must have."""
    if (findings := bundle.findings(checked=checked)) is None:
        raise InputError(
            f"{bundle.path}: this run has not finished, so it has no findings yet. If it was "
            f"stopped, continue with: trueplumb resume {bundle.in_shell}"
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
        own = (b for b in reversed(bundles) if instruments and instrument_name(b) in instruments)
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


def names_a_run(name: str, results: Path) -> bool:
    """Say whether a word, which could also be a path, stands for a run. A path that exists wins."""
    if os.path.exists(name):  # noqa: PTH110 - a name may be too long for `Path`
        return (Path(name) / PLAN_FILE).is_file()
    runs = (*bundles_in(results), *bundles_in(results / ARCHIVE))
    return name == "latest" or any(run.name.startswith(name) for run in runs if name)


def instrument_name(bundle: Bundle) -> str | None:
    """Name the instrument of a run; None if its plan cannot be read."""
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
        ended = findings and ("partial" if lacks_answers(findings.findings) else "finished")
    except (InputError, OSError, LookupError, TypeError, ValidationError):
        return RunSummary(run=bundle.name, status="unreadable")
    found = findings.findings if findings else []
    return RunSummary(
        run=bundle.name,
        status=ended or ("running" if running else "unfinished"),
        instrument=record.instrument,
        subject=record.subject,
        model=", ".join(record.settings.get("models", [])) or None,
        verdict=gate_verdict(found) if any(own.verdict for own in found) else None,
        claims=sum(own.gates for own in found),
        max_error=record.settings.get("asks", {}).get("max_error"),
    )
