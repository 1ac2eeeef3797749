"""A run's result: its findings, their layout, and the bundle that keeps them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trueplumb.errors import StoppedError, TrueplumbError
from trueplumb.evidence import card
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Findings
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.report.sections import Document
from trueplumb.spelling import named, spelled_for_reports

if TYPE_CHECKING:
    from trueplumb.runs.instrument import Instrument


@dataclass
class Outcome:
    """A run's result. Its layout and its attachments are made when they are first wanted.

    Attributes:
        bundle: None if it was not saved.
        source: The plan and the ledger that it was just derived from.
        stopped: Why it ended before every request was asked, and how to go on.
        error: The error that stopped it, if one did.
        dry: What a dry run shows. Its findings are only estimates.
        kept_aside: The copy of a card whose commentary or edits no longer apply.
        next_step: What the command says last, unless the run stopped.
    """

    instrument: "Instrument[Any]"
    findings: Findings
    bundle: Bundle | None = None
    source: tuple[Plan, Ledger] | None = None
    stopped: str | None = None
    error: TrueplumbError | None = None
    dry: Document | None = None
    kept_aside: str | None = None
    next_step: str | None = None

    @cached_property
    def document(self) -> Document:
        """The findings, laid out."""
        with spelled_for_reports():
            return self.dry or self.instrument.sections(self.findings.findings)

    @cached_property
    def attachments(self) -> dict[str, bytes]:
        """The instrument's own files."""
        if self.source is None:
            return {}
        with spelled_for_reports():
            return self.instrument.attachments(*self.source, self.findings.findings)

    def derived_files(self) -> dict[str, bytes]:
        """Return every file that follows from the findings, but for findings.json."""
        from trueplumb.report.pages import report_files

        return report_files(self.document) | self.attachments

    def save(self, bundle: Bundle | None) -> "Outcome":
        """Write the findings and their reports to a locked bundle, if there is one."""
        if bundle is None:
            return self
        self.bundle, self.findings.run = bundle, bundle.name
        files, seal = self.derived_files(), self.document.seal
        commentary, self.kept_aside = card.kept_commentary(bundle, seal) if seal else ("", None)
        bundle.finish(files, self.findings)
        if seal:
            card.write_card(bundle, files[card.REPORT_FILE], seal, commentary)
        return self


class _UnwritableError(TrueplumbError):
    """The folder of runs takes no new one."""


class UnsavedError(StoppedError):
    """A run has its `outcome`, which could not be written."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome, outcome.bundle, outcome.findings.run = outcome, None, None


def derived(instrument: "Instrument[Any]", plan: Plan, ledger: Ledger) -> Outcome:
    """Derive a plan's findings from the answers that are at hand."""
    findings = Findings(run=None, findings=instrument.findings(plan, ledger))
    return Outcome(instrument, findings, source=(plan, ledger))


def derived_as_run(
    instrument: "Instrument[Any]", plan: Plan, ledger: Ledger, results: Path | None
) -> Outcome:
    """Derive likewise, and keep the plan, the answers and the findings as a new run."""
    outcome = derived(instrument, plan, ledger)
    made = None
    try:
        with new_bundle(plan, results, ledger) as made:
            return outcome.save(made)
    except _UnwritableError as error:
        if made is not None:
            shutil.rmtree(made.path, ignore_errors=True)
        raise UnsavedError(str(error), outcome) from None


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
        raise _UnwritableError(
            f"{results}: the run cannot be saved there ({error.strerror}). Choose another folder "
            f"with {named('results', 'DIR')}, or use {named('no_save', True)}."
        ) from None
