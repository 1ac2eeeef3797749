"""Derive a plan's findings from its ledger, and keep them with their reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from trueplumb.errors import TrueplumbError
from trueplumb.evidence import card
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding, Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.report.sections import Document
from trueplumb.runs.instruments import instrument_named


@dataclass(frozen=True)
class Outcome:
    """A run's result. `bundle` is None if it was not saved; `attachments` are its extra files.

    `stopped` says why it ended before every request was asked, if it did. A `dry` run has only
    estimates. `kept_aside` names the copy of a card whose commentary or edits no longer apply.
    """

    findings: Findings
    document: Document
    bundle: Bundle | None
    attachments: dict[str, bytes] = field(default_factory=dict)
    stopped: str | None = None
    dry: bool = False
    kept_aside: str | None = None

    def derived_files(self) -> dict[str, bytes]:
        """Return every file that follows from the findings, but for findings.json."""
        from trueplumb.report.pages import report_files

        return report_files(self.document) | self.attachments


def derive_again(plan: Plan, ledger: Ledger, results: Path | None) -> Outcome:
    """Derive a plan's findings from answers that are at hand, and keep both as a new run."""
    found = instrument_named(plan.instrument).derive(plan, ledger)
    with new_bundle(plan, results, ledger) as bundle:
        return finished(plan, ledger, found, bundle)


def replay(bundle: Bundle) -> Outcome:
    """Write a run's derived files again. Its plan and answers must be as they were."""
    with bundle.locked():
        plan, ledger = bundle.plan(), bundle.ledger()
        return finished(
            plan, ledger, instrument_named(plan.instrument).derive(plan, ledger), bundle
        )


def outcome_of(plan: Plan, ledger: Ledger, findings: Findings, bundle: Bundle | None) -> Outcome:
    """Lay out a plan's findings, and make what is attached to them."""
    instrument, found = instrument_named(plan.instrument), findings.findings
    return Outcome(
        findings, instrument.sections(found), bundle, instrument.attachments(plan, ledger, found)
    )


@contextmanager
def new_bundle(plan: Plan, results: Path | None, ledger: Ledger) -> Iterator[Bundle | None]:
    """Make and lock a bundle that starts with this ledger; none if `results` is None."""
    if results is None:
        yield None
        return
    try:
        with Bundle.create(results, plan, ledger) as bundle:
            yield bundle
    except OSError as error:
        raise TrueplumbError(
            f"{results}: the run cannot be saved there ({error.strerror}). "
            "Choose another folder with --results DIR, or use --no-save."
        ) from None


def finished(plan: Plan, ledger: Ledger, found: list[Finding], bundle: Bundle | None) -> Outcome:
    """Lay findings out, and write them and their reports to the bundle."""
    outcome = outcome_of(
        plan, ledger, Findings(run=bundle.name if bundle else None, findings=found), bundle
    )
    if bundle is None:
        return outcome
    files, seal = outcome.derived_files(), outcome.document.seal
    commentary, aside = card.kept_commentary(bundle, seal) if seal else ("", None)
    bundle.finish(files, outcome.findings)
    if seal:
        card.write_card(bundle, files[card.REPORT_FILE], seal, commentary)
    return replace(outcome, kept_aside=aside)
