"""A plan's work in the sandbox, as the runner sees it."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed
from trueplumb.refactor.plan.experiment import METHOD, settings_of
from trueplumb.refactor.plan.proposals import proposed
from trueplumb.refactor.records import (
    STAGE,
    CandidateRecord,
    DossierRecord,
    Records,
)
from trueplumb.refactor.search.budget import Budget
from trueplumb.refactor.search.setup import Reading, set_up
from trueplumb.refactor.search.stages import Stages
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import deeply
from trueplumb.runs.instrument import OwnWork

_SANDBOXES = {
    "auto": "in this machine's sandbox, if it has one",
    "none": "with no sandbox and your own rights",
    "nebius": "at Nebius, with your NEBIUS_API_KEY",
}


@dataclass(frozen=True)
class Work(OwnWork):
    """A plan's work in the sandbox. What is `read` of the plan may be shared with earlier work."""

    plan: Plan
    read: Reading
    checks_first: bool

    def action(self) -> str:
        """Say what code would run, and where."""
        settings = settings_of(self.plan)
        archives = [f"inputs/{name}" for name in self.plan.inputs if name.endswith(".zip")]
        action = f"run the Python code in {listed(archives)}, {_SANDBOXES[settings.sandbox]}"
        if models := len(Lineup.of(self.plan).routes):
            action += f", and likewise what {counted(models, 'model')} may write"
        if (python := settings.python) and settings.sandbox == "nebius":
            action += f"; use the image {python}"
        elif python:
            action += f"; start the program {python} as its interpreter, first outside any sandbox"
        return action

    def check(self) -> None:
        """Raise what would stop the work, such as an original that cannot be imported."""
        if self.checks_first:
            started = time.monotonic()
            with deeply(), set_up(self.read):
                pass
            self.read.seconds += time.monotonic() - started

    def is_done(self, ledger: Ledger) -> bool:
        """The last stage is the dossier."""
        stages = [entry.get("stage") for entry in ledger.entries(STAGE) if "terms" not in entry]
        return stages[-1:] == ["dossier"]

    def do(self, ledger: Ledger, watcher: Watcher, ask: Callable[[], None]) -> None:
        """Run the stages that the ledger lacks."""

        def heed() -> None:
            if watcher.cancelled:
                raise CancelledError("Stopped.")

        records, settings = Records(ledger), settings_of(self.plan)
        budget = Budget(settings.seconds, self.read.seconds, heed)
        self.read.is_used = True
        if self.plan.record.method > METHOD:
            raise UsageError(
                "A later version of trueplumb began this run, and this one would misread its pins. "
                "Use that version, or start a new run."
            )
        with deeply(), set_up(self.read, budget) as setup:
            stages = Stages(setup, records, watcher.say)
            if setup.change and (name := settings.candidate):
                stages.probe(CandidateRecord(candidate=name), setup.change, "candidate", later=0)
            else:
                stages.pin()
                with budget.paused():
                    ask()
                for at, record in enumerate(candidates := proposed(self.plan, ledger)):
                    if not record.problem:
                        change = Change(setup.survey, setup.experiment.candidate(record.text))
                        stages.probe(record, change, f"candidate{at}", len(candidates) - at - 1)
                    elif record != records.candidates.get(record.candidate):
                        records.add(record)
        if not isinstance(records.every[-1], DossierRecord):
            records.add(DossierRecord(seconds=round(time.monotonic() - budget.started, 2)))
