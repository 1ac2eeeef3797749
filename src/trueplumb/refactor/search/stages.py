"""Do the stages that a ledger lacks, in order, and record each as it ends."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed
from trueplumb.refactor.plan.experiment import METHOD, Experiment, settings_of
from trueplumb.refactor.plan.proposals import proposed
from trueplumb.refactor.records import STAGE, CandidateRecord, DossierRecord, Records
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.pins import Planter, pin
from trueplumb.refactor.search.setup import Setup, set_up
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.search.trial import Trial
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.program import deeply
from trueplumb.runs.instrument import OwnWork

_SECONDS_EACH = 8
# The shares of the time that go to pinning, planting and probing. The rest is for starting up.
_PINNING, _PLANTING, _PROBING = 0.08, 0.2, 0.6
_SANDBOXES = {
    "auto": "in this machine's sandbox, if it has one",
    "none": "with no sandbox and your own rights",
    "nebius": "at Nebius, with your NEBIUS_API_KEY",
}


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

    def check(self) -> None:
        """Raise what would stop the work, such as an original that cannot be imported."""
        if self.checks_first:
            with deeply(), set_up(Experiment(self.plan)):
                pass

    def is_done(self, ledger: Ledger) -> bool:
        """The last stage is the dossier."""
        stages = [entry.get("stage") for entry in ledger.entries(STAGE) if "terms" not in entry]
        return stages[-1:] == ["dossier"]

    def do(self, ledger: Ledger, watcher: Watcher, ask: Callable[[], None]) -> None:
        """Run the stages that the ledger lacks."""

        def check() -> None:
            if watcher.cancelled:
                raise CancelledError("Stopped.")

        started, records, experiment = time.monotonic(), Records(ledger), Experiment(self.plan)
        if self.plan.record.method > METHOD:
            raise UsageError(
                "A later version of trueplumb began this run, and this one would misread its pins. "
                "Use that version, or start a new run."
            )
        with deeply(), set_up(experiment, check) as setup:
            stages = _Stages(setup, records, watcher.say)
            stages.pin()
            if name := experiment.settings.candidate:
                stages.probe(CandidateRecord(candidate=name), "candidate", sharing=1)
            else:
                ask()
                for number, record in enumerate(candidates := proposed(self.plan, ledger)):
                    stages.probe(record, f"candidate{number}", sharing=len(candidates))
        if not isinstance(records.every[-1], DossierRecord):
            records.add(DossierRecord(seconds=round(time.monotonic() - started, 2)))


class _Stages:
    def __init__(self, setup: Setup, records: Records, say: Callable[[str], None]) -> None:
        self._setup, self._records, self._say = setup, records, say
        seconds = setup.experiment.settings.seconds
        self._each = seconds / max(len(setup.targets), 1) if seconds else _SECONDS_EACH
        self._fuzzer = cache(lambda target: Fuzzer(Subject(target, setup)))

    def pin(self) -> None:
        records, setup = self._records, self._setup
        # Another method's pins describe a call in other words, so they are made again.
        if records.survey is None or records.survey.method != METHOD:
            records.add(setup.record())
        if left := [own for own in setup.targets if own.label not in records.planted]:
            self._say(
                f"Pinning {listed((t.label for t in left), most=3)}, and planting bugs: about "
                f"{math.ceil(self._each * len(left) * (1 - _PROBING))} s."
            )
        for target in (target for target in left if target.label not in records.pinned):
            records.add(pin(self._fuzzer(target), _PINNING * self._each))
        for target in left:
            planter = Planter(self._fuzzer(target), records.pinned[target.label])
            records.add(planter.plant(_PINNING * self._each, _PLANTING * self._each))

    def probe(self, record: CandidateRecord, folder: str, sharing: int) -> None:
        """Run a candidate against the pins, and probe it. So many candidates share the time."""
        records, setup, name = self._records, self._setup, record.candidate
        if record.problem:
            if record != records.candidates.get(name):
                records.add(record)
            return
        change = setup.change or Change(setup.survey, setup.experiment.candidate(record.text), [])
        left = [target for target in change.targets if (name, target.label) not in records.probed]
        is_recorded = name in records.candidates and not records.candidates[name].problem
        if is_recorded and not left:
            return
        trial = Trial(setup, records, change, folder)
        if not is_recorded:
            record.broken = {target.label: trial.broken(target, self._each) for target in left}
            record.gaps, record.notes = trial.gaps(), change.notes
            records.add(record)
        seconds = _PROBING * self._each / sharing
        if left:
            about = math.ceil(seconds * len(left))
            self._say(f"Probing {counted(len(left), 'function')} of {name}: about {about} s.")
        for target in left:
            records.add(trial.probed(name, self._fuzzer(target), seconds))
