"""Derive a plan's findings from its ledger, and keep them with their reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from trueplumb.errors import TrueplumbError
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
    estimates.
    """

    findings: Findings
    document: Document
    bundle: Bundle | None
    attachments: dict[str, bytes] = field(default_factory=dict)
    stopped: str | None = None
    dry: bool = False

    def derived_files(self) -> dict[str, bytes]:
        """Return every file that follows from the findings, but for findings.json."""
        from trueplumb.report.pages import report_files

        return report_files(self.document) | self.attachments


def derive_again(plan: Plan, ledger: Ledger, results: Path | None) -> Outcome:
    """Derive a plan's findings from answers that are at hand, and keep both as a new run."""
    found = instrument_named(plan.instrument).derive(plan, ledger)
    with new_bundle(plan, results, ledger) as bundle:
        return finished(plan, found, bundle)


def outcome_of(plan: Plan, findings: Findings, bundle: Bundle | None) -> Outcome:
    """Lay out a plan's findings, and make what is attached to them."""
    instrument, found = instrument_named(plan.instrument), findings.findings
    return Outcome(
        findings, instrument.sections(found), bundle, instrument.attachments(plan, found)
    )


@contextmanager
def new_bundle(plan: Plan, results: Path | None, ledger: Ledger) -> Iterator[Bundle | None]:
    """Make and lock a bundle that starts with this ledger; none if `results` is None."""
    if results is None:
        yield None
        return
    try:
        bundle = Bundle.create(results, plan, ledger)
        with bundle.locked():
            yield bundle
    except OSError as error:
        raise TrueplumbError(
            f"{results}: the run cannot be saved there ({error.strerror}). "
            "Choose another folder with --results DIR, or use --no-save."
        ) from None


def finished(plan: Plan, found: list[Finding], bundle: Bundle | None) -> Outcome:
    """Lay findings out, and write them and their reports to the bundle."""
    outcome = outcome_of(
        plan, Findings(run=bundle.name if bundle else None, findings=found), bundle
    )
    if bundle is not None:
        bundle.finish(outcome.derived_files(), outcome.findings)
    return outcome
