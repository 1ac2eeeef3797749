"""Do the stages that a ledger lacks, in order, and record each as it ends."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal

from trueplumb.engine.watching import Watcher
from trueplumb.errors import CancelledError
from trueplumb.evidence.ledger import Ledger
from trueplumb.phrases import counted, listed
from trueplumb.refactor import pinning
from trueplumb.refactor.guest.expecting import agrees
from trueplumb.refactor.inputs.reading import read_probe
from trueplumb.refactor.lab import Version
from trueplumb.refactor.marking import Marked, Place, touched
from trueplumb.refactor.planning import Experiment
from trueplumb.refactor.preparing import MARKED, Setup, import_failure
from trueplumb.refactor.probing import Prober
from trueplumb.refactor.program import Program
from trueplumb.refactor.records import (
    CandidateRecord,
    DossierRecord,
    Drift,
    Line,
    PinRecord,
    PlantRecord,
    ProbeRecord,
    Records,
)
from trueplumb.refactor.search import Search
from trueplumb.refactor.subject import Subject
from trueplumb.refactor.survey import Change, Target
from trueplumb.refactor.units import Unit, definitions, lines_of

SECONDS_EACH = 8
# The shares of the time that go to pinning, planting and probing. The rest is for starting up.
_PINNING, _PLANTING, _PROBING = 0.08, 0.2, 0.6

Proposals = Callable[[], list[CandidateRecord]]


def run_stages(
    experiment: Experiment, ledger: Ledger, watcher: Watcher, proposals: Proposals
) -> None:
    """Run an experiment. `proposals` asks the model, and returns its candidates."""

    def check() -> None:
        if watcher.cancelled:
            raise CancelledError("Stopped.")

    started, records = time.monotonic(), Records(ledger)
    if records.every and isinstance(records.every[-1], DossierRecord) and experiment.given:
        return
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
        if records.survey is None:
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
            before = records.candidates.get(record.candidate)
            if not record.problem:
                self._try(
                    record,
                    f"candidate{number}" if record.text else "candidate",
                    len(candidates),
                    before if before and not before.problem else None,
                )
            elif record != before:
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
        return pinning.pin(subject, self._search(subject), self._lab, _PINNING * self._each)

    def _planted(self, target: Target) -> PlantRecord:
        pinned = self._records.pinned[target.label]
        if not pinned.pins or isinstance(subject := self._setup.subject(target), str):
            return PlantRecord(target=target.label)
        search = self._search(subject)
        if not search.reached:
            search.waiting = [read_probe(pin.steps) for pin in pinned.pins]
            list(search.batches(_PINNING * self._each))
        return pinning.Planter(subject, pinned, search, self._lab).plant(
            self._setup.near(target),
            self._setup.unused(target, search.reached | search.at_import),
            f"{self._seed} plant {target.label}",
            _PLANTING * self._each,
        )

    def _try(
        self, record: CandidateRecord, folder: str, sharing: int, before: CandidateRecord | None
    ) -> None:
        program, lab, name = self._experiment.candidate(record.text), self._lab, record.candidate
        change = self._setup.survey.change(program)
        left = [t for t in change.targets if (name, t.label) not in self._records.probed]
        if before and not left:
            return
        version = Version(program, folder, sorted({target.module for target in left}))
        lab.add(folder, version)
        tried = lab.tried(version)
        version = version._replace(
            modules=[
                m
                for m in version.modules
                if "members" in tried[m] and "members" in self._setup.imported[m]
            ]
        )
        marked = Marked(program, self._experiment.settings.files, self._setup.marked.next)
        lab.add(folder, version)
        lab.add(f"{folder} marked", version._replace(overlay=marked.overlay))
        if before is None:
            record.gaps, record.notes = change.gaps, change.notes
            record.broken = {
                t.label: self._broken(t, folder) if t.module in version.modules else []
                for t in left
            }
            self._records.add(before := record)
        if left:
            self._say(
                f"Probing {counted(len(left), 'function')} of {name}: about "
                f"{math.ceil(self._each * len(left) * _PROBING / sharing)} s."
            )
        for target in left:
            found = ProbeRecord(candidate=name, target=target.label)
            if (
                "members" not in tried[target.module]
                and "members" in self._setup.imported[target.module]
            ):
                self._unimportable(
                    found, version._replace(modules=[target.module]), tried[target.module]
                )
            elif self._records.pins(target.label):
                found = self._probed(
                    target, before, folder, program, marked, change, _PROBING * self._each / sharing
                )
                found.doubts += _lost_traits(
                    target.name, self._setup.imported[target.module], tried[target.module]
                )
            self._records.add(found)

    def _broken(self, target: Target, version: str) -> list[int]:
        pins = self._records.pins(target.label)
        results = self._lab.each(version, target.module, [pin.steps for pin in pins], 0, self._each)
        return [
            at
            for at, (pin, result) in enumerate(zip(pins, results, strict=True))
            if "seen" in result and not agrees(pin.seen, result["seen"])
        ]

    def _unimportable(
        self, found: ProbeRecord, version: Version, result: Mapping[str, Any]
    ) -> None:
        """A module that lacks a library or a file may do well elsewhere, so that is no drift."""
        failure, (module,) = import_failure(result), version.modules
        if (settings := self._experiment.settings).renamed:
            failure = failure.replace(f"({settings.files[0]}, ", f"({settings.candidate}, ")
        self._lab.close()
        if result.get("lacking") or "members" in self._lab.tried(version)[module]:
            found.doubts.append(f"importing the rewrite {failure}")
        else:
            found.drifts.append(
                Drift(steps=[], original=[{"import": "works"}], candidate=[{"import": failure}])
            )

    def _probed(
        self,
        target: Target,
        record: CandidateRecord,
        folder: str,
        program: Program,
        marked: Marked,
        change: Change,
        seconds: float,
    ) -> ProbeRecord:
        started, pins = time.monotonic(), self._records.pins(target.label)
        subject = self._setup.subject(target, change)
        assert not isinstance(subject, str)  # noqa: S101 - it has pins
        theirs = change.units.needed(target.file, target.name)
        texts = {unit.text for unit in theirs} & {unit.text for unit in target.units}
        names = {
            n
            for u in (*theirs, *target.units)
            if u.text not in texts and not any(definitions(u.node))
            for n in u.binds
        }
        ours, others = touched(
            self._setup.marked.within(target.units), marked.within(theirs), names
        )
        aimed = frozenset(place.number for place in (*ours, *others))
        search = Search(
            subject,
            self._lab,
            [MARKED, f"{folder} marked"],
            f"{self._seed} probe {target.label}",
            aimed,
        )
        pinned = [read_probe(pin.steps) for pin in pins]
        kept = (
            [entry.value for entry in self._searches[target].kept]
            if target in self._searches
            else []
        )
        search.waiting = [*search.waiting, *kept] if kept else pinned
        prober = Prober(subject, self._lab, folder, self._records.pinned[target.label])
        own = {str(value): value for value in (*pinned, *kept)}
        prober.examine(
            [own.get("\n".join(pins[at].steps), pinned[at]) for at in record.broken[target.label]]
        )
        prober.probe(
            search, {"\n".join(pin.steps) for pin in pins}, seconds - (time.monotonic() - started)
        )
        owners = {(own.file, own.name): own.label for own in change.targets}
        ours_in, theirs_in = _owned(target.units, owners), _owned(theirs, owners)
        lines = [
            *_lines("original", self._experiment.original, ours, search, ours_in, target.label),
            *_lines("candidate", program, others, search, theirs_in, target.label),
        ]
        if (settings := self._experiment.settings).renamed:
            for line in lines:
                if (line.version, line.file) == ("candidate", settings.files[0]):
                    line.file = str(settings.candidate)
        return prober.record.model_copy(update={"candidate": record.candidate, "lines": lines})


def _lost_traits(name: str, *modules: Mapping[str, Any]) -> list[str]:
    ours, theirs = (own["members"].get(name, {}).get("traits", ()) for own in modules)
    lost = [trait for trait in ours if trait not in theirs]
    return [f"only the original {' and '.join(lost[:4])}, which a caller may rely on"] * bool(lost)


def _owned(
    units: Sequence[Unit], labels: Mapping[tuple[str, str], str]
) -> dict[tuple[str, int], str]:
    """Return the target in whose own definition each line lies."""
    return {
        line: labels[unit.file, node.name]
        for unit in units
        for node in definitions(unit.node)
        if (unit.file, node.name) in labels
        for line in lines_of(unit.file, node)
    }


def _lines(
    version: Literal["original", "candidate"],
    program: Program,
    places: list[Place],
    search: Search,
    owners: Mapping[tuple[str, int], str],
    label: str,
) -> Iterator[Line]:
    """A line is reached only if every part of it is. Outside any target, an import may do that."""
    missed = {
        (place.file, place.line)
        for place in places
        if place.number not in search.reached
        and ((place.file, place.line) in owners or place.number not in search.at_import)
    }
    sources = {file: program.source(file).split("\n") for file in {place.file for place in places}}
    for file, line in sorted({(place.file, place.line) for place in places}):
        yield Line(
            version=version,
            file=file,
            line=line,
            text=sources[file][line - 1].strip(),
            reached=(file, line) not in missed,
            owner=owner if (owner := owners.get((file, line))) != label else None,
        )
