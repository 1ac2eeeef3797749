"""Put a candidate into the lab, probe each target of it, and say what the probes left unseen."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from trueplumb.phrases import listed, shortened
from trueplumb.refactor.guest.descriptions import agrees
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.records import (
    ACCEPTABLE,
    CandidateRecord,
    Doubt,
    Drift,
    Pin,
    PlantRecord,
    ProbedLine,
    ProbeRecord,
    Records,
    Review,
)
from trueplumb.refactor.review.accepted import digest_of, unwaived
from trueplumb.refactor.review.parts import unexplained
from trueplumb.refactor.search.budget import OutOfTimeError
from trueplumb.refactor.search.drifts import Prober
from trueplumb.refactor.search.fuzzer import Entry, Fuzzer
from trueplumb.refactor.search.setup import Setup
from trueplumb.refactor.source.change import Change
from trueplumb.refactor.source.marks import IF_FALSE
from trueplumb.refactor.source.program import encoded_like
from trueplumb.refactor.source.survey import Target
from trueplumb.refactor.source.syntax import Lines, lines_of
from trueplumb.refactor.source.units import Unit
from trueplumb.refactor.unseen import declarations, interface
from trueplumb.refactor.unseen.gaps import Gaps
from trueplumb.refactor.unseen.replays import Replays
from trueplumb.refactor.unseen.world import is_declaration

_CUT_SHORT = Doubt(cause="out_of_time", text="the time ran out before its search was finished")
TOO_FEW = Doubt(cause="out_of_time", text="there was time for only a few of its inputs")
# To hold, a function needs so many probes besides its pins, unless it has fewer inputs than that.
# Where only the tests reach its change, it needs so many of their calls or of variations.
_FEWEST_PROBES, _FEWEST_CALLS = 80, 30
# Where a bug in the edit went unnoticed, it needs so many, or so many of the processor's seconds.
_THOROUGH, _THOROUGH_SECONDS = 1_500, 0.6
# The seconds of each further search, while it lacks nothing else.
_EXTENSIONS = (0.2, 0.3, 0.5, 0.5, 0.5, 0.5, 1, 1, 2, 2, 4)


class Trial:
    """A candidate's `change`, in a `folder` of the lab. Its `record` is written once it `enter`s.

    `begun` are the targets that have had a turn, and `searched` those whose search can go on.
    """

    def __init__(
        self, setup: Setup, records: Records, record: CandidateRecord, change: Change, folder: str
    ) -> None:
        self._setup, self._records, self.change = setup, records, change
        self._ours, self._theirs = setup.original, setup.side(change, folder)
        self.record, self._name = record, record.candidate
        self.begun, self.searched = set[Target](), dict[Target, Fuzzer]()
        # The trial of each target that drifts only by the edits of others.
        self.alone: dict[Target, Trial] = {}
        self._replayed: dict[Target, int] = {}
        record.edits = [*change.edits.values()]
        self._owners = [
            {line: t for t in change.edits for line in _lines_in(units(t))}
            for units in (lambda t: t.own, change.now)
        ]

    def enter(self) -> None:
        """Record the candidate, with what no probe of a function can examine."""
        records, setup, record = self._records, self._setup, self.record
        if (earlier := records.candidates.get(self._name)) and not earlier.problem:
            return
        gaps = Gaps(self.change, setup.experiment.settings.data)
        values = interface.changed_values(self.change, self._ours, self._theirs)
        doubts, record.notes = [*gaps.doubts, *values, *self._unimported()], gaps.notes
        if doubts:
            programs, files = (setup.survey.original, self.change.program), setup.survey.files
            pairs = ([ast.unparse(own.tree(file)) for own in programs] for file in files)
            record.review = Review(edit=digest_of([own for own in pairs if own[0] != own[1]]))
            record.gaps = [*unwaived(doubts, setup.experiment.settings.accepted, record.review)]
        record.same = not setup.survey.wanted and any(
            setup.survey.original.files.get(file) != self.change.program.files.get(file)
            for file in setup.survey.files
        )
        records.add(record)
        for target, edit in self.change.edits.items():
            if edit.way == "proved" and self._theirs.failure(target.module):
                probed = ProbeRecord(candidate=self._name, target=target.label)
                self._unimportable(probed, target.module)
                records.add(probed)

    def probe(self, earlier: Fuzzer, seconds: float) -> ProbeRecord:
        """Probe a target, from what the search for its pins kept or else from where it stopped."""
        target, problem = earlier.subject.target, earlier.subject.problem
        if target in self.alone:
            return self.alone[target].probe(earlier, seconds)
        record = ProbeRecord(candidate=self._name, target=target.label)
        pins = self._records.pins(target.label)
        if not self._ours.failure(target.module) and self._theirs.failure(target.module):
            self._unimportable(record, target.module)
        elif pins and problem:
            record.doubts.append(Doubt(cause="unbuildable", text=problem))
        elif target in self.searched:
            before = self._records.probed[self._name, target.label]
            record = self._probed_on(before, self.searched[target], pins, seconds)
        elif pins:
            fuzzer, self._replayed[target] = Fuzzer(earlier.subject, self._theirs), -1
            record.broken = self._broken(fuzzer, pins, seconds)
            # A broken pin is all but a witness, and the other functions need the time more.
            seconds /= 3 if record.broken and len(self.change.due) > 2 else 1
            self._search(record, fuzzer, pins, [*earlier.kept, *earlier.pinned], seconds)
            self.searched[target] = fuzzer
            for more in _EXTENSIONS[: round(len(_EXTENSIONS) * self._setup.budget.ease)]:
                if record.doubts == [TOO_FEW]:
                    record = self._probed_on(record, fuzzer, pins, more)
        return record

    def _probed_on(
        self, before: ProbeRecord, fuzzer: Fuzzer, pins: list[Pin], seconds: float
    ) -> ProbeRecord:
        """More time lifts the doubt of too little, unless a difference was left unexplained."""
        record, fuzzer.unfinished = before.model_copy(deep=True), 0
        is_cut, count = _CUT_SHORT in before.doubts, len(fuzzer.differing)
        left = [Entry(value, frozenset(), [], 0) for value in fuzzer.differing if is_cut]
        lifted = [TOO_FEW] if left or record.broken else [TOO_FEW, _CUT_SHORT]
        record.doubts = [own for own in before.doubts if own not in lifted]
        self._search(record, fuzzer, pins, left or fuzzer.kept[:1], seconds)
        record.seconds = round(record.seconds + before.seconds, 2)
        is_idle = _CUT_SHORT in record.doubts and len(fuzzer.differing) == count
        return before if is_idle and not record.drifts else record

    def suspects(self, target: Target, failing: Collection[str]) -> list[Target]:
        """Return the other functions that drift, which a target's witnesses ran and it does not."""
        record = self._records.probed.get((self._name, target.label))
        if record is None or not record.drifts or target.is_class:
            return []
        reviews = ((own.target, own.review) for own in self._records.probed.values())
        drifting = {*failing, *(label for label, review in reviews if review and review.accepted)}
        ran = (own for own in self.change.due if own.label in drifting & {*record.ran})
        called = {target, *self.change.callees(target)}
        return [own for own in ran if own not in called and not own.is_class]

    def unproven(self, target: Target, others: Sequence[Target]) -> ProbeRecord:
        """Return a target's record without its witnesses, for which `others` may be to blame."""
        names = listed(own.label for own in others)
        text = f"it differs after a call of {names}, and there was no time to try it apart"
        doubts = [Doubt(cause="out_of_time", text=text)]
        record = self._records.probed[self._name, target.label]
        self.searched.pop(target, None)
        return record.model_copy(update={"drifts": [], "broken": [], "doubts": doubts})

    def without(self, targets: Sequence[Target], folder: str) -> "Trial":
        """Return the trial of a candidate in which some functions are as they were."""
        change, original = self.change, self._setup.survey.original
        files, swaps = dict(change.program.files), defaultdict[str, list[tuple[Unit, Unit]]](list)
        for target in targets:
            for old, new in zip(target.own, change.roots[target], strict=False):
                swaps[new.file] += [(old, new)] if old.name == new.name else []
        for file, pairs in swaps.items():
            lines = change.program.source(file).split("\n")
            for old, new in sorted(pairs, key=lambda pair: -pair[1].node.lineno):
                first = min(n.lineno for n in (new.node, *getattr(new.node, "decorator_list", ())))
                indent = lines[first - 1][: new.node.col_offset]
                text = ast.unparse(
                    ast.ClassDef("_", [], [], [old.node], []) if indent else old.node
                )
                written = [indent + line[4:] for line in text.split("\n")[1:]] if indent else [text]
                lines[first - 1 : new.node.end_lineno] = written
            files[file] = encoded_like(files[file], "\n".join(lines))
        alone = Change(self._setup.survey, original.with_files(files))
        alone.targets = {own: alone.needed(own) for own in self.change.targets}
        return Trial(self._setup, self._records, self.record.model_copy(), alone, folder)

    def _search(
        self,
        record: ProbeRecord,
        fuzzer: Fuzzer,
        pins: list[Pin],
        kept: Sequence[Entry],
        seconds: float,
    ) -> None:
        target, accepted = fuzzer.subject.target, self._setup.experiment.settings.accepted
        pinned = self._records.pinned[target.label]
        try:
            prober = Prober(record, fuzzer, pinned, seconds, accepted)
            prober.probe([pin.steps for pin in pins], record.broken, kept)
            doubts = [] if record.drifts else [*self._doubts(fuzzer, pins, record)]
            if review := record.review:
                named = [own for own in doubts if own.cause in ACCEPTABLE]
                if named and review.accepted:
                    left = unexplained(named, review.accepted, fuzzer, self.change)
                    doubts = [own for own in doubts if own in left or own not in named]
                doubts = unwaived(doubts, accepted, review)
        except OutOfTimeError:
            doubts = [] if record.drifts else [_CUT_SHORT]
        for doubt in doubts:
            record.doubts += [] if doubt in record.doubts else [doubt]
        with self._setup.budget.lifted():
            record.ran = self._ran(fuzzer, record.drifts)
        record.lines = [*self._lines(fuzzer, 0), *self._lines(fuzzer, 1)]

    def _broken(self, fuzzer: Fuzzer, pins: Sequence[Pin], seconds: float) -> list[int]:
        """Return the pins that the candidate fails. Time counts only once it has failed one."""
        harness, failed, waiting = fuzzer.subject.harness, list[int](), [*range(len(pins))]
        while waiting and not failed:
            results = harness.each(
                self._theirs.plain, [pins[at].steps for at in waiting], 0, seconds
            )
            ran = {
                at: result for at, result in zip(waiting, results, strict=True) if "seen" in result
            }
            failed = [at for at, own in ran.items() if not agrees(pins[at].seen, own["seen"])]
            waiting = waiting[len(ran) :]
        return failed

    def _ran(self, fuzzer: Fuzzer, drifts: Sequence[Drift]) -> list[str]:
        """Name the edited functions that some witnesses run, on either version."""
        reached, marked = set[int](), [side.marked for side in fuzzer.sides]
        for drift in drifts:
            results = fuzzer.subject.harness.run(marked, [drift.steps], told=True)
            reached.update(*(marks for own in results for marks in own.get("by_step", ())))
        owners = (
            owners.get((place.file, place.line))
            for side, owners in zip(fuzzer.sides, self._owners, strict=True)
            for place in side.marks.places
            if place.number in reached
        )
        return sorted({own.label for own in owners if own})

    def _unimported(self) -> Iterator[Doubt]:
        """Say which modules fail at import, if no function's verdict does."""
        original, told = self._setup.survey.original, {own.module for own in self.change.edits}
        for file in self._setup.survey.files:
            module = original.module(file)
            if module not in told and file in self.change.program.files:
                failure = self._theirs.failure(module)
                if failure and not (file in original.files and self._ours.failure(module)):
                    text = f"{self.change.program.name(file)}: importing the rewrite {failure}."
                    yield Doubt(cause="unimportable", text=text)

    def _unimportable(self, record: ProbeRecord, module: str) -> None:
        """A module that lacks a library or a file may do well elsewhere, so that is no drift."""
        lab, side, failure = self._setup.lab, self._theirs, str(self._theirs.failure(module))
        is_elsewhere = side.imports[module].get("lacking") or self._ours.failure(module)
        if not is_elsewhere:
            lab.close()
            is_elsewhere = "members" in lab.imports(side.program, side.folder, {module})[module]
        if is_elsewhere:
            record.doubts.append(
                Doubt(cause="unimportable", text=f"importing the rewrite {failure}")
            )
        else:
            works, fails = [{"import": "works"}], [{"import": failure}]
            record.drifts.append(Drift(steps=[], original=works, candidate=fails))

    def _doubts(self, fuzzer: Fuzzer, pins: list[Pin], record: ProbeRecord) -> Iterator[Doubt]:
        """Say what a search with no drift left unseen."""
        target, steps = fuzzer.subject.target, [pin.steps for pin in pins]
        old, new = (side.about(target) for side in fuzzer.sides)
        yield from (Doubt(cause="test", text=text) for text in fuzzer.subject.seeds.doubts)
        # A framework calls its own views and commands, with what they declare.
        if not ((world := fuzzer.subject.world).site and world.site.is_own):
            yield from interface.changes(target.name, old, new)
            unfilled, roots = interface.unfilled(old, steps), self.change.roots[target]
            for units, places in zip((target.own, roots), fuzzer.changed, strict=True):
                yield from declarations.touched_parameters(units, unfilled, places)
        # A test's call cannot be run again with Python's warning about encodings.
        plain = (own.reached for own in fuzzer.kept if not is_case(own.value.steps))
        is_tested = any(map(is_case, steps)) and fuzzer.aimed.difference(*plain)
        tried = world.asks if is_tested else {*world.asks, "encoding"}
        is_compared = partial(is_declaration, world=world)
        yield from declarations.touched(self.change, target, is_compared, tried)
        yield from interface.lost_traits(self.change, target, pins, self._ours, self._theirs)
        if blocked := fuzzer.blocked:
            text = (
                f"it tries to {shortened(blocked, 100)}, which cannot succeed in the "
                "sandbox, and the change may bear on that"
            )
            yield Doubt(cause="blocked", text=text)
        fewest = _FEWEST_CALLS if is_tested else _FEWEST_PROBES
        if self._is_thin(record, fewest) and fuzzer.subject.seeds.alike < _FEWEST_CALLS:
            fuzzer.waiting += (more := fuzzer.drawn(_FEWEST_CALLS))
            yield from [TOO_FEW] if len(more) == _FEWEST_CALLS else []
        # The replays say nothing new until the probes reach more of the change.
        reached = len(fuzzer.reached.keys() & fuzzer.aimed)
        if reached > self._replayed.get(target, -1):
            flaky = self._records.pinned[target.label].flaky
            yield from Replays(fuzzer, pins).doubts(flaky, record.flaky)
            self._replayed[target] = reached

    def _is_thin(self, record: ProbeRecord, fewest: int) -> bool:
        planted = self._records.planted.get(record.target)
        return record.probes < fewest or (planted is not None and is_too_short(record, planted))

    def _lines(self, fuzzer: Fuzzer, at: int) -> Iterator[ProbedLine]:
        """A line is reached if every part of it is. Outside the target, an import may do that.

        Those of another public function are the target's concern only if its probes ran that.
        """
        target, side, owners = fuzzer.subject.target, fuzzer.sides[at], self._owners[at]
        ran = (place for place in side.marks.places if place.number in fuzzer.reached)
        entered = {owners.get((place.file, place.line)) for place in ran} - {None, target}
        places = [*fuzzer.changed[at]]
        for other in entered & {*self.change.callees(target)}:
            lines = {line for line in owners if owners[line] is other}
            theirs = self._theirs.changed(self._ours, other)[at]  # type: ignore[arg-type]
            places += [place for place in theirs if (place.file, place.line) in lines]
        numbers = defaultdict[tuple[str, int], set[int]](set)
        for place in places:
            numbers[place.file, place.line].add(place.number)
        inside = _lines_in(self.change.roots[target] if at else target.own)
        sources = {file: side.program.source(file).split("\n") for file in dict(numbers.keys())}
        elses = {place.number for place in places if place.key[-1].endswith(IF_FALSE)}
        for (file, line), parts in sorted(numbers.items()):
            owner, is_inside = owners.get((file, line)), (file, line) in inside
            missed = parts - fuzzer.reached.keys() - (set() if is_inside else fuzzer.at_import)
            yield ProbedLine(
                version="candidate" if at else "original",
                file=side.program.name(file),
                line=line,
                text=sources[file][line - 1].strip(),
                reached=not missed,
                never_false=bool(missed) and missed <= elses,
                owner=owner.label if owner and not is_inside else None,
                helper=not is_inside,
            )


def _lines_in(units: Sequence[Unit]) -> Lines:
    return {line for unit in units for line in lines_of(unit.file, unit.node)}


def is_too_short(record: ProbeRecord, planted: PlantRecord) -> bool:
    """Say whether a bug in the edit went unnoticed, after a search that was not thorough."""
    is_blind = any(own.on_edit and not own.is_noticed for own in planted.mutants)
    return is_blind and record.probes < _THOROUGH and record.processor_seconds < _THOROUGH_SECONDS
