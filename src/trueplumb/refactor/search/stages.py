"""Do the stages that a ledger lacks, in order, and record each as it ends."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from trueplumb.engine.watcher import Watcher
from trueplumb.errors import CancelledError, UsageError
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.models.lineup import Lineup
from trueplumb.phrases import counted, listed, shortened
from trueplumb.refactor.guest.descriptions import agrees
from trueplumb.refactor.plan.experiment import METHOD, Experiment, settings_of
from trueplumb.refactor.plan.proposals import proposed
from trueplumb.refactor.records import (
    STAGE,
    CandidateRecord,
    DossierRecord,
    Drift,
    Pin,
    ProbedLine,
    ProbeRecord,
    Records,
)
from trueplumb.refactor.sandbox.lab import Harness
from trueplumb.refactor.search.drifts import Prober
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.pins import Planter, pin
from trueplumb.refactor.search.setup import Setup, Side, set_up
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.source.program import deeply
from trueplumb.refactor.source.survey import Change, Target
from trueplumb.refactor.source.syntax import lines_of
from trueplumb.refactor.unseen import declarations, interface
from trueplumb.refactor.unseen.replays import Replays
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
            record.gaps, record.notes = trial.gaps, change.notes
            records.add(record)
        seconds = _PROBING * self._each / sharing
        if left:
            about = math.ceil(seconds * len(left))
            self._say(f"Probing {counted(len(left), 'function')} of {name}: about {about} s.")
        for target in left:
            records.add(trial.probed(name, self._fuzzer(target), seconds))


class Trial:
    """Puts a candidate into the lab, in a `folder`. No probe of a target can examine its `gaps`."""

    def __init__(self, setup: Setup, records: Records, change: Change, folder: str) -> None:
        self._setup, self._records, self._change = setup, records, change
        self._ours = ours = setup.original
        self._theirs = Side(setup.lab, folder, change.program, setup.survey, change.targets, ours)
        values = interface.changed_values(setup.survey, change, ours, self._theirs)
        self.gaps = [*change.gaps, *values]

    def broken(self, target: Target, seconds: float) -> list[int]:
        """Return the pins that the candidate fails. Time counts only once it has failed one."""
        pins, failed, candidate = self._records.pins(target.label), list[int](), self._theirs.plain
        harness = Harness(self._setup.lab, self._ours.plain, target.module)
        waiting = list(range(len(pins))) if target.module in candidate.modules else []
        while waiting and not failed:
            results = harness.each(candidate, [pins[at].steps for at in waiting], 0, seconds)
            ran = {at: r["seen"] for at, r in zip(waiting, results, strict=True) if "seen" in r}
            failed = [at for at, seen in ran.items() if not agrees(pins[at].seen, seen)]
            waiting = waiting[len(ran) :]
        return failed

    def probed(self, name: str, earlier: Fuzzer, seconds: float) -> ProbeRecord:
        """Probe a target of a candidate, starting from what the search for its pins kept."""
        target, problem, records = earlier.subject.target, earlier.subject.problem, self._records
        record, pins = ProbeRecord(candidate=name, target=target.label), records.pins(target.label)
        if not self._ours.failure(target.module) and self._theirs.failure(target.module):
            self._unimportable(record, target.module)
        elif pins and problem:
            record.doubts.append(problem)
        elif pins:
            fuzzer, broken = Fuzzer(earlier.subject, self._theirs), records.candidates[name].broken
            accepted = self._setup.experiment.settings.accepted
            prober = Prober(record, fuzzer, records.pinned[target.label], seconds, accepted)
            prober.probe([pin.steps for pin in pins], broken[target.label], earlier.kept)
            if not record.drifts:
                record.doubts += dict.fromkeys(self._doubts(fuzzer, pins, record.flaky))
            record.doubts += interface.lost_traits(target, pins, self._ours, self._theirs)
            record.lines = [*self._lines(fuzzer, 0), *self._lines(fuzzer, 1)]
        return record

    def _unimportable(self, record: ProbeRecord, module: str) -> None:
        """A module that lacks a library or a file may do well elsewhere, so that is no drift."""
        lab, side, failure = self._setup.lab, self._theirs, str(self._theirs.failure(module))
        lab.close()
        alone = lab.imports(side.program, side.plain.folder, {module})[module]
        if side.imports[module].get("lacking") or "members" in alone:
            record.doubts.append(f"importing the rewrite {failure}")
        else:
            works, fails = [{"import": "works"}], [{"import": failure}]
            record.drifts.append(Drift(steps=[], original=works, candidate=fails))

    def _doubts(self, fuzzer: Fuzzer, pins: list[Pin], flaky: int) -> Iterator[str]:
        """Say what a search with no drift left unseen. So many of its probes were `flaky`."""
        target, steps = fuzzer.subject.target, [pin.steps for pin in pins]
        old, new = (side.about(target) for side in fuzzer.sides)
        ours, theirs = (side.units[target] for side in fuzzer.sides)
        yield from fuzzer.subject.seeds.doubts
        yield from interface.changes(target.name, old, new)
        unfilled = interface.unfilled(old, steps)
        for units, places in zip((ours, theirs), fuzzer.changed, strict=True):
            yield from declarations.touched_parameters(units, target.name, unfilled, places)
        yield from declarations.touched(ours, theirs, fuzzer.sides[1].program.tops())
        if fuzzer.blocked:
            yield (
                f"it tries to {shortened(fuzzer.blocked, 100)}, which cannot succeed in the "
                "sandbox, and the change may bear on that"
            )
        yield from Replays(fuzzer, pins).doubts(self._records.pinned[target.label].flaky, flaky)

    def _lines(self, fuzzer: Fuzzer, at: int) -> Iterator[ProbedLine]:
        """A line is reached if every part of it is. Outside any target, an import may do that."""
        target, side, places = fuzzer.subject.target, fuzzer.sides[at], fuzzer.changed[at]
        labels = {(own.file, own.name): own.label for own in self._change.targets}
        owners = {
            line: labels[unit.file, node.name]
            for unit in side.units[target]
            for node in unit.definitions
            if (unit.file, node.name) in labels
            for line in lines_of(unit.file, node)
        }
        numbers = defaultdict[tuple[str, int], set[int]](set)
        for place in places:
            numbers[place.file, place.line].add(place.number)
        sources = {file: side.program.source(file).split("\n") for file in dict(numbers.keys())}
        for (file, line), parts in sorted(numbers.items()):
            owner = owners.get((file, line))
            yield ProbedLine(
                version="candidate" if at else "original",
                file=side.program.name(file),
                line=line,
                text=sources[file][line - 1].strip(),
                reached=parts - fuzzer.reached.keys() <= (set() if owner else fuzzer.at_import),
                owner=None if owner == target.label else owner,
            )
