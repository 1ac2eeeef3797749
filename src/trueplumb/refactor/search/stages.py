"""Do the stages that a ledger lacks, in order, and record each as it ends."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.plan.experiment import METHOD, Experiment, settings_of
from trueplumb.refactor.plan.proposals import proposed
from trueplumb.refactor.records import (
    STAGE,
    CandidateRecord,
    DossierRecord,
    PinRecord,
    PlantRecord,
    Records,
)
from trueplumb.refactor.search import pins
from trueplumb.refactor.search.fuzzer import Search
from trueplumb.refactor.search.setup import MARKED, Setup
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.search.trial import Trial
from trueplumb.refactor.source.program import deeply
from trueplumb.refactor.source.survey import Target
from trueplumb.runs.instrument import OwnWork

SECONDS_EACH = 8
# The shares of the time that go to pinning, planting and probing. The rest is for starting up.
_PINNING, _PLANTING, _PROBING = 0.08, 0.2, 0.6

_SANDBOXES = {
    "auto": "in this machine's sandbox, if it has one",
    "none": "with no sandbox and your own rights",
    "nebius": "at Nebius, with your NEBIUS_API_KEY",
}
Proposals = Callable[[], list[CandidateRecord]]


@dataclass(frozen=True)
class Work(OwnWork):
    """A plan's work in the sandbox."""

    plan: Plan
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

    @deeply()
    def check(self) -> None:
        """Raise what would stop the work, such as an original that cannot be imported."""
        if self.checks_first:
            Setup(Experiment(self.plan), lambda: None).close()

    def is_done(self, ledger: Ledger) -> bool:
        """The last stage is the dossier."""
        stages = [entry.get("stage") for entry in ledger.entries(STAGE) if "terms" not in entry]
        return stages[-1:] == ["dossier"]

    @deeply()
    def do(self, ledger: Ledger, watcher: Watcher, ask: Callable[[], None]) -> None:
        """Run the stages that the ledger lacks."""

        def check() -> None:
            if watcher.cancelled:
                raise CancelledError("Stopped.")

        def proposals() -> list[CandidateRecord]:
            ask()
            return proposed(
                self.plan, ledger, experiment.original.source(experiment.settings.files[0])
            )

        started, records, experiment = time.monotonic(), Records(ledger), Experiment(self.plan)
        if self.plan.record.method > METHOD:
            raise UsageError(
                "A later version of trueplumb began this run, and this one would misread its pins. "
                "Use that version, or start a new run."
            )
        with closing(Setup(experiment, check)) as setup:
            _Stages(experiment, setup, records, watcher).run(proposals)
        if not isinstance(records.every[-1], DossierRecord):
            records.add(DossierRecord(seconds=round(time.monotonic() - started, 2)))


class _Stages:
    def __init__(
        self, experiment: Experiment, setup: Setup, records: Records, watcher: Watcher
    ) -> None:
        self._experiment, self._setup, self._lab = experiment, setup, setup.lab
        self._records, self._say, settings = records, watcher.say, experiment.settings
        self._each = (
            settings.seconds / max(len(setup.targets), 1) if settings.seconds else SECONDS_EACH
        )
        self._seed = settings.measure["seed"]
        self._searches: dict[Target, Search] = {}

    def run(self, proposals: Proposals) -> None:
        records, targets = self._records, self._setup.targets
        # Another method's pins describe a call in other words, so they are made again.
        if records.survey is None or records.survey.method != METHOD:
            records.add(self._setup.record())
        if left := [target for target in targets if target.label not in records.planted]:
            self._say(
                f"Pinning {listed((t.label for t in left), most=3)}, and planting bugs: about "
                f"{math.ceil(self._each * len(left) * (1 - _PROBING))} s."
            )
        for target in (target for target in left if target.label not in records.pinned):
            records.add(self._pinned(target))
        for target in left:
            records.add(self._planted(target))
        name = self._experiment.settings.candidate
        candidates = [CandidateRecord(candidate=name)] if name else proposals()
        for number, record in enumerate(candidates):
            if not record.problem:
                self._try(record, "candidate" if name else f"candidate{number}", len(candidates))
            elif record != records.candidates.get(record.candidate):
                records.add(record)

    def _search(self, subject: Subject) -> Search:
        if subject.target not in self._searches:
            seed = f"{self._seed} pin {subject.target.label}"
            self._searches[subject.target] = Search(subject, self._lab, [MARKED], seed)
        return self._searches[subject.target]

    def _pinned(self, target: Target) -> PinRecord:
        subject = self._setup.subject(target)
        if isinstance(subject, str):
            return PinRecord(target=target.label, problem=subject)
        return pins.pin(subject, self._search(subject), self._lab, _PINNING * self._each)

    def _planted(self, target: Target) -> PlantRecord:
        pinned = self._records.pinned[target.label]
        if not pinned.pins or isinstance(subject := self._setup.subject(target), str):
            return PlantRecord(target=target.label)
        search = self._search(subject)
        if not search.reached:
            search.waiting = [read_probe(pin.steps) for pin in pinned.pins]
            list(search.batches(_PINNING * self._each))
        return pins.Planter(subject, pinned, search, self._lab).plant(
            self._setup.near(target),
            self._setup.unused(target, search.reached | search.at_import),
            f"{self._seed} plant {target.label}",
            _PLANTING * self._each,
        )

    def _try(self, record: CandidateRecord, folder: str, sharing: int) -> None:
        """Run a candidate against the pins, and probe it. So many candidates share the time."""
        records, name = self._records, record.candidate
        program = self._experiment.candidate(record.text)
        change = self._setup.survey.change(program)
        left = [t for t in change.targets if (name, t.label) not in records.probed]
        is_recorded = name in records.candidates and not records.candidates[name].problem
        if is_recorded and not left:
            return
        trial = Trial(self._experiment, self._setup, records, program, change, folder)
        if not is_recorded:
            broken = {target.label: trial.broken(target, self._each) for target in left}
            found = {"gaps": trial.gaps(), "notes": change.notes, "broken": broken}
            records.add(record.model_copy(update=found))
        seconds = _PROBING * self._each / sharing
        if left:
            self._say(
                f"Probing {counted(len(left), 'function')} of {name}: about "
                f"{math.ceil(seconds * len(left))} s."
            )
        for target in left:
            kept = self._searches[target].kept if target in self._searches else []
            records.add(trial.probed(target, name, [entry.value for entry in kept], seconds))
