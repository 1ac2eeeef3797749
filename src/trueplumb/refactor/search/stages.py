"""Do the stages that a ledger lacks, function by function, and record each as it ends."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from trueplumb.phrases import listed
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.plan.experiment import METHOD
from trueplumb.refactor.records import (
    CandidateRecord,
    DossierRecord,
    Doubt,
    Pin,
    PlantRecord,
    ProbeRecord,
    Records,
)
from trueplumb.refactor.search.budget import OutOfTimeError
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.pins import Planter, pin
from trueplumb.refactor.search.setup import Setup, Side
from trueplumb.refactor.search.subject import Subject
from trueplumb.refactor.search.trial import TOO_FEW, Trial, is_too_short
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.verdicts import Evidence

# The shares of a function's time for pinning, planting and probing. What it leaves goes to those
# that need more.
_PINNING, _PLANTING, _PROBING = 0.08, 0.14, 0.25
# A further search that is shorter than this is not worth starting.
_SHORTEST = 0.4
# With fewer seconds, a bug that the pins miss would be tried on next to no other probe.
_LEAST_PLANTING = 0.3
# The seconds of each further search for a function that lacks only time.
_TO_FINISH = (0.2, 0.5, 1)
# Work that no verdict needs is begun only in this share of the run.
_SPARE = 0.7
_UNFINISHED = Doubt(cause="out_of_time", text="the time ran out before its last pins were tried")


class Stages:
    """Shares a run's time between its functions."""

    def __init__(self, setup: Setup, records: Records, say: Callable[[str], None]) -> None:
        self._setup, self._records, self._say, self._budget = setup, records, say, setup.budget
        self._trials: dict[tuple[object, ...], tuple[Trial, Side]] = {}
        self._fuzzer = cache(lambda target: Fuzzer(Subject(target, setup)))
        # Another method's pins describe a call in other words, so they are made again.
        if records.survey is None or records.survey.method != METHOD:
            records.add(setup.record())
        self._budget.begin()

    def pin(self) -> None:
        """Pin all that a model may rewrite, in a third of the time."""
        left = [own for own in self._setup.targets if own.label not in self._records.planted]
        if left:
            self._say(f"Pinning {listed((t.label for t in left), most=3)}, and planting bugs.")
        for at, target in enumerate(left):
            with self._turn(len(left) - at + len(left) // 2, len(left)) as seconds:
                self._pin(target, seconds)

    def probe(self, record: CandidateRecord, change: Change, folder: str, later: int) -> None:
        """Examine what a candidate changes. So many `later` ones share the time."""
        records, name = self._records, record.candidate
        earlier = records.candidates.get(name)
        if earlier and not earlier.problem and isinstance(records.every[-1], DossierRecord):
            return
        trial, count = Trial(self._setup, records, record, change, folder), len(change.due)
        theirs = self._setup.side(change, folder)
        waiting = [own for own in change.due if (name, own.label) not in records.probed]
        seeds = self._setup.suite.seeds
        waiting.sort(key=lambda own: seeds[own].is_slow and not seeds[own].differs)
        if waiting:
            about = math.ceil(max(self._budget.left(count) / (1 + later), 1))
            self._say(f"Probing {listed((own.label for own in waiting), most=3)}: about {about} s.")
        while waiting := [t for t in waiting if t in change.due] or self._called_for(trial):
            trial.begun.add(target := waiting.pop(0))
            with self._turn(1 + len(waiting) + later * count, count) as share:
                if not self._holds_apart(trial, folder, target, share):
                    self._examine(trial, theirs, target, share)
            # Any other function that a witness runs may be to blame, and so comes next.
            ran = probed.ran if (probed := records.probed.get((name, target.label))) else []
            waiting.sort(key=lambda own: own.label not in ran)
        trial.enter()
        self._acquit(trial, folder)
        self._search_on(trial, theirs, later)

    def _holds_apart(self, trial: Trial, folder: str, target: Target, share: float) -> bool:
        """Probe a method without the edits of its class that drift, which every script would show.

        Record that unless it differs even so, as it may if the edits depend on each other.
        """
        called = trial.change.callees(target)
        others = [
            own
            for own in self._to_blame(trial)
            if (own.file, own.name) == (target.file, target.name) and own not in called
        ]
        if not (target.method and others) or self._setup.suite.seeds[target].differs:
            return False
        self._pin(target, share, plants=False)
        alone, theirs = self._without(trial, others, folder)
        pins = [own for own in self._records.pins(target.label) if not is_case(own.steps)]
        subject = self._fuzzer(target).subject
        return not self._differs(subject, theirs, pins) and self._clears(
            trial, alone, target, share
        )

    def _clears(self, trial: Trial, alone: Trial, target: Target, share: float) -> bool:
        self._pin(target, share)
        record = alone.probe(self._fuzzer(target), _PROBING * self._budget.unspent(share))
        if is_clear := target in alone.searched and not (record.drifts or record.broken):
            self._records.add(record)
            trial.alone[target], trial.searched[target] = alone, alone.searched[target]
        else:
            alone.searched.pop(target, None)
        return is_clear

    def _to_blame(self, trial: Trial) -> list[Target]:
        """Return the functions with a witness that no other's edit may explain."""
        probed = {
            t: own for (c, t), own in self._records.probed.items() if c == trial.record.candidate
        }
        failing = {label for label, own in probed.items() if own.drifts}
        open_ = failing | {own.label for own in trial.change.due} - probed.keys()
        drifting = (own for own in trial.change.due if own.label in failing and not own.is_class)
        return [own for own in drifting if not trial.suspects(own, open_)]

    def _without(self, trial: Trial, others: list[Target], folder: str) -> tuple[Trial, Side]:
        if (key := (folder, *others)) not in self._trials:
            folder = f"{folder}-{len(self._trials)}"
            alone = trial.without(others, folder)
            self._trials[key] = alone, self._setup.side(alone.change, folder)
        return self._trials[key]

    def _examine(self, trial: Trial, theirs: Side, target: Target, share: float) -> None:
        """Only a HOLDS needs planted bugs, so a function that may get none is probed first."""
        self._pin(target, share, plants=False)
        fuzzer, budget, records = self._fuzzer(target), self._budget, self._records
        trial.enter()
        if target.label not in records.planted:
            seeds, pins = fuzzer.subject.seeds, records.pins(target.label)
            is_open = seeds.is_slow or seeds.doubts or fuzzer.aimed - fuzzer.reached.keys()
            can_wait = bool(is_open and pins) and budget.ease < 1
            plain = [own for own in pins if not is_case(own.steps)]
            if differs := seeds.differs or self._differs(fuzzer.subject, theirs, plain):
                budget.insist()
            if differs or can_wait:
                record = trial.probe(fuzzer, _PROBING * budget.unspent(share))
                if record.drifts or not differs:
                    records.add(record)
                    if not (record.drifts or _is_open(record)):
                        self._plant_late(trial, theirs, target, share)
                    return
                trial.searched.pop(target, None)
        self._pin(target, share)
        records.add(trial.probe(fuzzer, _PROBING * budget.unspent(share)))

    def _plant_late(self, trial: Trial, theirs: Side, target: Target, share: float) -> None:
        """Plant bugs after the probing. If the candidate fails a pin that they add, probe again."""
        fuzzer, planted = self._fuzzer(target), self._planted(target, share)
        records, key = self._records, (trial.record.candidate, target.label)
        if differs := self._differs(fuzzer.subject, theirs, planted.pins):
            records.add(records.probed[key].model_copy(update={"doubts": [_UNFINISHED]}))
        elif is_short := is_too_short(probed := records.probed[key], planted):
            records.add(probed.model_copy(update={"doubts": [*probed.doubts, TOO_FEW]}))
        records.add(planted)
        if differs:
            self._budget.insist()
            trial.searched.pop(target, None)
        if differs or is_short:
            records.add(trial.probe(fuzzer, _SHORTEST))

    def _differs(self, subject: Subject, theirs: Side, pins: Sequence[Pin]) -> bool:
        """Say whether a quick run of some pins shows a difference."""
        if not pins or theirs.failure(subject.target.module):
            return False
        steps, expected = [own.steps for own in pins], [own.seen for own in pins]
        last = subject.harness.run([theirs.plain], steps, expected=expected)[-1]
        return bool(last.get("differs", True))

    def _called_for(self, trial: Trial) -> list[Target]:
        """Return the callers of the private functions that did not hold by themselves.

        A function whose own code is the same is probed too, if one that it calls drifts.
        """
        standing, change = self._standing(trial), trial.change
        spare = [own for own in change.targets if own not in trial.begun | {*change.due}]
        spare = [own for own in spare if own.label not in standing.probed]
        callers = [own for own in spare if standing.is_wanted(own.label)]
        if callers or not standing.failing:
            return callers
        return [
            own
            for own in spare
            if own in change.edits and standing.failing & {t.label for t in change.callees(own)}
        ]

    def _acquit(self, trial: Trial, folder: str) -> None:
        """Probe again, without the others' edits, a function whose witness may be their doing."""
        due, failing = trial.change.due, self._standing(trial).failing
        suspects = {own: others for own in due if (others := trial.suspects(own, failing))}
        blamed = self._to_blame(trial)
        for at, (target, others) in enumerate(suspects.items()):
            is_tried = False
            with self._turn(1 + len(suspects) - at, len(due)) as share:
                some = [own for own in others if own in blamed] or others
                for own in [some] if some == others else [some, others]:
                    if self._clears(trial, self._without(trial, own, folder)[0], target, share):
                        break
                is_tried = True
            # The change still fails by one of those, if the time runs out.
            if not (is_tried or suspects.keys() >= {*others}):
                self._records.add(trial.unproven(target, others))

    def _search_on(self, trial: Trial, theirs: Side, later: int) -> None:
        """Finish what was cut short. Then search where lines are unreached, and then everywhere."""
        count, budget = len(trial.change.due), self._budget
        standing = self._standing(trial)
        for target in [own for own in trial.change.due if own.label not in standing.probed]:
            with self._turn(count, count) as share:
                self._examine(trial, theirs, target, share)
        for seconds in _TO_FINISH:
            for target in [own for own in trial.searched if self._is_cut(trial, own)]:
                with self._turn(1, count):
                    self._records.add(trial.probe(self._fuzzer(target), seconds))
        for target in [own for own in trial.change.targets if self._awaits_bugs(trial, own)]:
            with self._turn(2 * count, count) as share:
                self._plant_late(trial, theirs, target, share)
        for share in (0.6, 1):
            standing = self._standing(trial)
            # The pins of one that fails are worth strengthening too, since they are kept as tests.
            for target in (own for own in trial.searched if own.label in standing.failing):
                if share == 1 and budget.until(_SPARE) > 0:
                    with self._turn(2 * count, count) as seconds:
                        self._pin(target, seconds)
            chosen = [own for own in trial.searched if own.label not in standing.failing]
            chosen = [own for own in chosen if share == 1 or standing.is_short(own.label)]
            for at, target in enumerate(chosen):
                left = share * budget.left(count) / (1 + later)
                if left < _SHORTEST:
                    return
                with self._turn(1, count):
                    seconds = max(0.9 * left / (len(chosen) - at), _SHORTEST)
                    self._records.add(trial.probe(self._fuzzer(target), seconds))

    def _awaits_bugs(self, trial: Trial, target: Target) -> bool:
        record = self._records.probed.get((trial.record.candidate, target.label))
        is_due = target.label in self._records.pinned.keys() - self._records.planted.keys()
        return is_due and record is not None and not record.drifts

    def _is_cut(self, trial: Trial, target: Target) -> bool:
        record = self._records.probed.get((trial.record.candidate, target.label))
        doubts = record.doubts if record and not record.drifts else ()
        return {getattr(own, "cause", own) for own in doubts} == {"out_of_time"}

    def _pin(self, target: Target, seconds: float, *, plants: bool = True) -> None:
        records = self._records
        self._budget.check()
        if target.label not in records.pinned:
            records.add(pin(self._fuzzer(target), _PINNING * seconds, self._setup))
        if plants and target.label not in records.planted:
            records.add(self._planted(target, seconds))

    def _planted(self, target: Target, seconds: float) -> PlantRecord:
        planter = Planter(self._fuzzer(target), self._records.pinned[target.label], self._setup)
        seconds = self._budget.unspent(seconds)
        return planter.plant(_PINNING * seconds, max(_PLANTING * seconds, _LEAST_PLANTING))

    def _standing(self, trial: Trial) -> Evidence:
        return Evidence(self._records, trial.record)

    @contextmanager
    def _turn(self, waiting: int, functions: int) -> Iterator[float]:
        """A turn that is cut short leaves a record missing, which rules HOLDS out."""
        with suppress(OutOfTimeError):
            yield self._budget.turn(waiting, functions)
        self._budget.rest()


def _is_open(record: ProbeRecord) -> bool:
    return bool(record.doubts) or not all(line.reached for line in record.lines)
