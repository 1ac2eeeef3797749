"""One candidate in the sandbox, beside the original: the pins that it fails, and its drifts."""

from collections import defaultdict
from collections.abc import Iterator

from trueplumb.phrases import shortened
from trueplumb.refactor.guest.expectations import agrees
from trueplumb.refactor.records import Drift, Pin, ProbedLine, ProbeRecord, Records
from trueplumb.refactor.sandbox.lab import Harness
from trueplumb.refactor.sandbox.side import Side
from trueplumb.refactor.search.drifts import Prober
from trueplumb.refactor.search.fuzzer import Fuzzer
from trueplumb.refactor.search.setup import Setup
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import lines_of
from trueplumb.refactor.unseen import declarations, exports, signatures
from trueplumb.refactor.unseen.replays import Replays


class Trial:
    """Puts a candidate into the lab, in a `folder`."""

    def __init__(self, setup: Setup, records: Records, change: Change, folder: str) -> None:
        self._setup, self._records, self._change = setup, records, change
        self._ours = ours = setup.original
        self._theirs = Side(setup.lab, folder, change.program, setup.survey, change.targets, ours)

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
            prober = Prober(record, fuzzer, records.pinned[target.label], seconds)
            prober.probe([pin.steps for pin in pins], broken[target.label], earlier.kept)
            if not record.drifts:
                record.doubts += dict.fromkeys(self._doubts(fuzzer, pins, record.flaky))
            record.doubts += exports.lost_traits(target, pins, self._ours, self._theirs)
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
        yield from signatures.changes(target.name, old, new)
        unfilled = signatures.unfilled(old, steps)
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
        for (file, line), own in sorted(numbers.items()):
            owner = owners.get((file, line))
            yield ProbedLine(
                version="candidate" if at else "original",
                file=side.program.name(file),
                line=line,
                text=sources[file][line - 1].strip(),
                reached=own - fuzzer.reached.keys() <= (set() if owner else fuzzer.at_import),
                owner=None if owner == target.label else owner,
            )
