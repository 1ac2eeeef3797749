"""What an instrument does. Its instrument.py holds one, as `INSTRUMENT`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import PLAN_FORMAT, Plan
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.protocol import Material
from trueplumb.questions import Request
from trueplumb.report.sections import Document
from trueplumb.runs.options import Demo, Saved
from trueplumb.runs.outcome import Outcome
from trueplumb.runs.runner import start
from trueplumb.spelling import spelled_for_reports

_Options = TypeVar("_Options", bound=Saved)


class Instrument(ABC, Generic[_Options]):
    """Plan, ask, derive, show. Only `plan`, `derive`, `worded` and `sections` must be written.

    Attributes:
        name: What its plans, its folder and the registry call it.
        method: It rises when the same inputs would give other figures.
        options: What its run takes.
        announced: What to call each of its attachments that the user is to be told of.
    """

    name: ClassVar[str]
    method: ClassVar[int]
    options: type[_Options]
    announced: ClassVar[Mapping[str, str]] = {}

    def run(self, options: _Options, watcher: Watcher) -> Outcome:
        """Make a run. The command, the library and the page all come here."""
        return start(self, self.plan(options), options, watcher)

    @abstractmethod
    def plan(self, options: _Options) -> Plan:
        """Read the user's files, and freeze all that the run depends on."""

    def frozen(self, subject: str, inputs: Mapping[str, bytes], settings: dict[str, Any]) -> Plan:
        """Return a plan of this instrument. `settings["measure"]` holds its `MeasureSettings`."""
        return Plan.of(self.name, self.method, subject, inputs, settings)

    def material(self, _: Plan, /) -> Material:
        """Return what the plan's models may know before they are asked."""
        return Material()

    def next_requests(self, _: Plan, __: Ledger, /) -> list[Request]:
        """Return the requests known so far, by model. The engine passes over the answered ones."""
        return []

    def foreseen(self, plan: Plan, ledger: Ledger, /) -> list[Request]:
        """Return the requests of all rounds, as nearly as they can be known, for the estimate."""
        return self.next_requests(plan, ledger)

    def may_stop(self, _: Plan, /) -> bool:
        """Say whether the run may end before it has asked all that is foreseen."""
        return False

    def own_work(self, _: Plan, /) -> "OwnWork | None":
        """Return what the run does besides asking models, if anything."""
        return None

    @abstractmethod
    def derive(self, plan: Plan, ledger: Ledger, /) -> list[Finding]:
        """Return the numbers and verdicts, with no sentence, from the plan and the ledger alone."""

    @abstractmethod
    def worded(self, findings: Sequence[Finding], /) -> list[Finding]:
        """Give each derived finding its sentences."""

    def findings(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Return the findings as users get them."""
        with spelled_for_reports():
            return self.worded(self.derive(plan, ledger))

    @abstractmethod
    def sections(self, findings: Sequence[Finding], /) -> Document:
        """Lay out worded findings, which may be those that an earlier release saved."""

    def attachments(self, _: Plan, __: Ledger, ___: Sequence[Finding], /) -> dict[str, bytes]:
        """Return any derived files besides the findings and the reports."""
        return {}

    def finish(self, _: Outcome, __: _Options, ___: Callable[[str], None], /) -> None:
        """Write the files that options of the stage "finish" ask for, and say so."""

    def revised(self, plan: Plan, changes: _Options, /) -> Plan:
        """Return a plan with the options of the stage "derive" that were given.

        Those that are no `MeasureSettings` go into its settings under their own names.
        """
        if not (given := changes.given("derive")):
            return plan
        measure = MeasureSettings.of(plan.record)
        measure = measure.changed(**{key: given.pop(key) for key in vars(measure) if key in given})
        settings = plan.record.settings | given | {"measure": asdict(measure)}
        changed = plan.record.model_copy(update={"format": PLAN_FORMAT, "settings": settings})
        return Plan(changed, plan.inputs)

    def compare(
        self, _: Sequence[Bundle | str], __: MeasureSettings, ___: Path | None, /
    ) -> Outcome:
        """Compare finished runs or files, the old one first, and keep that in a folder if given."""
        raise UsageError(f"Runs of {self.name} cannot be compared. Name two of another instrument.")

    def predictions(self, _: Plan, __: Ledger, /) -> list[dict[str, Any]]:
        """Return a run's answers with their true labels, a record each, for another instrument."""
        raise InputError(f"it is a run of {self.name}. Name a file, or a run of stress.")

    def demo(self, _: Demo, __: Watcher, /) -> Outcome:
        """Make a run on packaged data, with no key."""
        raise UsageError(f"There is no demo of {self.name}. Choose another instrument.")


class OwnWork(ABC):
    """What one plan does besides asking models, such as running code."""

    @abstractmethod
    def action(self) -> str:
        """Say what it would do, to someone who is to resume a run that is not theirs."""

    @abstractmethod
    def check(self) -> None:
        """Raise what would stop the work at its start, before anything is saved."""

    @abstractmethod
    def is_done(self, ledger: Ledger) -> bool:
        """Say whether the ledger holds all of it."""

    @abstractmethod
    def do(self, ledger: Ledger, watcher: Watcher, ask: Callable[[], None]) -> None:
        """Do what the ledger lacks. `ask` gets the instrument's requests answered."""
