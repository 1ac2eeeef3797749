"""One candidate in the sandbox, beside the original: the pins that it fails, and its drifts."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.expectations import agrees
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.records import Drift, ProbedLine, ProbeRecord, Records
from trueplumb.refactor.sandbox.lab import Harness
from trueplumb.refactor.sandbox.side import Side
from trueplumb.refactor.search.drifts import Prober
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.setup import Setup
from trueplumb.refactor.source.change import Change, changed_names
from trueplumb.refactor.source.marks import Place, touched
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.units import lines_of
from trueplumb.refactor.unseen import declarations, exports, signatures
from trueplumb.refactor.unseen.replays import Replays


class Trial:
    """Puts the candidate of that `name` into the lab, in a `folder`."""

    def __init__(
        self, setup: Setup, records: Records, name: str, change: Change, folder: str
    ) -> None:
        self._setup, self._records, self._name, self._change = setup, records, name, change
        self._ours = setup.original
        self._theirs = Side(
            setup.lab, folder, change.program, setup.survey, change.targets, self._ours
        )

    def gaps(self) -> list[str]:
        """Return the changes that no probe of a target can examine."""
        values = exports.changed_values(self._setup.survey, self._change, self._ours, self._theirs)
        return [*self._change.gaps, *values]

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

    def probed(self, earlier: Fuzzer, seconds: float) -> ProbeRecord:
        """Probe a target, starting from what the search for its pins kept."""
        target, lab = earlier.subject.target, self._setup.lab
        record, module = ProbeRecord(candidate=self._name, target=target.label), target.module
        pins, problem = self._records.pins(target.label), earlier.subject.problem
        if not self._ours.failure(module) and (failure := self._theirs.failure(module)):
            lab.close()
            alone = lab.imports(self._theirs.program, self._theirs.plain.folder, {module})[module]
            # A module that lacks a library or a file may do well elsewhere, so that is no drift.
            if self._theirs.imports[module].get("lacking") or "members" in alone:
                record.doubts.append(f"importing the rewrite {failure}")
            else:
                record.drifts.append(
                    Drift(steps=[], original=[{"import": "works"}], candidate=[{"import": failure}])
                )
        elif pins and problem:
            record.doubts.append(problem)
        elif pins:
            self._search(record, earlier, seconds)
            record.doubts += exports.lost_traits(target, pins, self._ours, self._theirs)
        return record

    def _search(self, record: ProbeRecord, earlier: Fuzzer, seconds: float) -> None:
        deadline, subject, sides = (
            time.monotonic() + seconds,
            earlier.subject,
            (self._ours, self._theirs),
        )
        target, label, theirs = subject.target, record.target, self._change.targets[subject.target]
        names = changed_names(target.units, theirs)
        before, after = (side.marks.within(side.units[target]) for side in sides)
        changed = touched(before, after, names)
        aimed = frozenset(place.number for places in changed for place in places)
        fuzzer = Fuzzer(subject, self._setup.experiment.seed("probe", label), self._theirs, aimed)
        pins, pinned = self._records.pins(label), self._records.pinned[label]
        steps, kept = [pin.steps for pin in pins], [entry.value for entry in earlier.kept]
        read = [*map(read_probe, steps)]
        fuzzer.waiting = [*fuzzer.waiting, *kept] if kept else read
        prober = Prober(record, subject, self._theirs.plain, pinned, deadline)
        # A value that was drawn knows its kind, and so shrinks better than one that was read.
        drawn = {str(value): value for value in (*read, *kept)}
        broken = self._records.candidates[self._name].broken[label]
        prober.examine([drawn.get("\n".join(steps[at]), read[at]) for at in broken])
        old, new = (side.about(target) for side in sides)
        prober.examine([*map(read_probe, signatures.further_probes(target.name, old, new, steps))])
        prober.probe(fuzzer, set(map("\n".join, steps)))
        if not record.drifts:
            doubts, unfilled = (
                [*signatures.changes(target.name, old, new)],
                signatures.unfilled(old, steps),
            )
            for side, places in zip(sides, changed, strict=True):
                doubts += declarations.touched_parameters(
                    side.units[target], target.name, unfilled, places
                )
            doubts += declarations.touched(target.units, theirs, self._change.program.tops())
            if fuzzer.blocked:
                doubts.append(
                    f"it tries to {shortened(fuzzer.blocked, 100)}, which cannot succeed in the "
                    "sandbox, and the change may bear on that"
                )
            probes = [*steps, *(entry.value.steps for entry in fuzzer.kept[:60])]
            doubts += Replays(subject.harness, sides, target, probes).doubts(
                pins, pinned.flaky, record.flaky
            )
            record.doubts += dict.fromkeys(doubts)
        record.lines += self._lines("original", self._ours, target, changed[0], fuzzer)
        record.lines += self._lines("candidate", self._theirs, target, changed[1], fuzzer)

    def _lines(
        self,
        version: Literal["original", "candidate"],
        side: Side,
        target: Target,
        places: Sequence[Place],
        fuzzer: Fuzzer,
    ) -> Iterator[ProbedLine]:
        """A line is reached if every part of it is. Outside any target, an import may do that."""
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
        for (file, line), own in sorted(numbers.items()):
            owner = owners.get((file, line))
            yield ProbedLine(
                version=version,
                file=side.program.name(file),
                line=line,
                text=sources[file][line - 1].strip(),
                reached=own - fuzzer.reached <= (set() if owner else fuzzer.at_import),
                owner=None if owner == target.label else owner,
            )
