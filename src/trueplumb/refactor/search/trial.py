"""One candidate in the sandbox, beside the original: the pins that it fails, and its drifts."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from trueplumb.refactor.guest.expectations import agrees
from trueplumb.refactor.inputs.literals import read_probe
from trueplumb.refactor.inputs.values import Value
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.records import Drift, ProbedLine, ProbeRecord, Records
from trueplumb.refactor.sandbox.lab import MANY, ORIGINAL, Version
from trueplumb.refactor.search.drifts import Prober
from trueplumb.refactor.search.fuzzer import Search
from trueplumb.refactor.search.setup import MARKED, Setup, import_failure
from trueplumb.refactor.search.subject import steps_of
from trueplumb.refactor.source.marks import Marked, Place, touched
from trueplumb.refactor.source.program import Program
from trueplumb.refactor.source.risks import names_encoding, risks_of, uses_sets
from trueplumb.refactor.source.statements import Command, Commands
from trueplumb.refactor.source.survey import Change, Target
from trueplumb.refactor.source.units import Unit, definitions, lines_of
from trueplumb.refactor.unseen.declarations import (
    lost_keywords,
    touched_decorators,
    touched_fields,
    touched_numbers,
    touched_parameters,
)
from trueplumb.refactor.unseen.exports import changed_values
from trueplumb.refactor.unseen.replays import (
    by_chance,
    by_commands,
    by_day_of_import,
    by_duration,
    by_encoding,
    by_private_state,
)
from trueplumb.refactor.unseen.signatures import further_probes, signature_changes, unfilled
from trueplumb.refactor.unseen.traits import homes_of, kept_classes, lost_traits, traits_of


class Trial:
    """Puts a candidate's `program` into the lab, under the name `folder`."""

    def __init__(
        self,
        experiment: Experiment,
        setup: Setup,
        records: Records,
        program: Program,
        change: Change,
        folder: str,
    ) -> None:
        self._experiment, self._setup, self._records = experiment, setup, records
        self._program, self._change, self._lab = program, change, setup.lab
        version = Version(program, folder, sorted({target.module for target in change.targets}))
        self._lab.add(folder, version)
        units = (unit for t in change.targets for unit in change.units.needed(t.file, t.name))
        self._imported = self._lab.tried(version, also=homes_of(units, program) | setup.modules)
        both = (self._imported, setup.imported)
        modules = [m for m in version.modules if all("members" in own[m] for own in both)]
        self._version = version._replace(modules=modules)
        self._marked = Marked(program, experiment.settings.files, setup.marked.next)
        self._lab.add(folder, self._version)
        self._lab.add(f"{folder} marked", self._version._replace(overlay=self._marked.overlay))
        self._commands: dict[str, Mapping[int, Command]] = {}
        for name in (ORIGINAL, folder):
            own, first = self._lab.versions[name], sum(map(len, self._commands.values()))
            commands = Commands(own.program, experiment.settings.files, first)
            self._lab.add(f"{name} reporting", own._replace(overlay=commands.overlay))
            self._commands[f"{name} reporting"] = commands.numbered

    def gaps(self) -> list[str]:
        """Return the changes that no probe of a target can examine."""
        original, settings, setup = (
            self._experiment.original,
            self._experiment.settings,
            self._setup,
        )
        files = [] if settings.functions else settings.files
        units, imports = (setup.survey.units, self._change.units), (setup.imported, self._imported)
        return [*self._change.gaps, *changed_values(original, files, units, imports)]

    def broken(self, target: Target, seconds: float) -> list[int]:
        """Return the pins that the candidate fails. Time counts only once it has failed one."""
        pins, found = self._records.pins(target.label), list[int]()
        waiting = list(range(len(pins))) if target.module in self._version.modules else []
        while waiting and not found:
            probes = [pins[at].steps for at in waiting]
            results = self._lab.each(self._version.folder, target.module, probes, 0, seconds)
            ran = {at: r["seen"] for at, r in zip(waiting, results, strict=True) if "seen" in r}
            found = [at for at, seen in ran.items() if not agrees(pins[at].seen, seen)]
            waiting = waiting[len(ran) :]
        return found

    def probed(
        self, target: Target, name: str, kept: Sequence[Value], seconds: float
    ) -> ProbeRecord:
        """Probe a target of the candidate `name`, starting from what the pins' search `kept`."""
        found = ProbeRecord(candidate=name, target=target.label)
        if "members" not in self._setup.imported[target.module]:
            return found
        if target.module not in self._version.modules:
            self._unimportable(found, target.module)
        elif pins := self._records.pins(target.label):
            self._search(found, target, kept, seconds)
            ours, theirs = traits_of(self._setup.imported), traits_of(self._imported)
            found.doubts += lost_traits(target, pins, ours, theirs)
        return found

    def _unimportable(self, found: ProbeRecord, module: str) -> None:
        """A module that lacks a library or a file may do well elsewhere, so that is no drift."""
        result, alone = self._imported[module], self._version._replace(modules=[module])
        failure = import_failure(result, self._program)
        self._lab.close()
        if result.get("lacking") or "members" in self._lab.tried(alone)[module]:
            found.doubts.append(f"importing the rewrite {failure}")
        else:
            found.drifts.append(
                Drift(steps=[], original=[{"import": "works"}], candidate=[{"import": failure}])
            )

    def _search(
        self, found: ProbeRecord, target: Target, kept: Sequence[Value], seconds: float
    ) -> None:
        deadline, label, folder = time.monotonic() + seconds, target.label, self._version.folder
        subject, pins = self._setup.subject(target, self._change), self._records.pins(label)
        assert not isinstance(subject, str)  # noqa: S101 - it has pins
        theirs = self._change.units.needed(target.file, target.name)
        values = _changed_values(target.units, theirs)
        ours_changed, theirs_changed = touched(
            self._setup.marked.within(target.units), self._marked.within(theirs), values
        )
        aimed = frozenset(place.number for place in (*ours_changed, *theirs_changed))
        seed = f"{self._experiment.settings.measure['seed']} probe {label}"
        search = Search(subject, self._lab, [MARKED, f"{folder} marked"], seed, aimed)
        pinned = [read_probe(pin.steps) for pin in pins]
        search.waiting = [*search.waiting, *kept] if kept else pinned
        prober = Prober(found, subject, self._lab, folder, self._records.pinned[label], deadline)
        # A value that was drawn knows its kind, and so shrinks better than one that was read.
        drawn = {str(value): value for value in (*pinned, *kept)}
        broken = self._records.candidates[found.candidate].broken[label]
        prober.examine([drawn.get("\n".join(pins[at].steps), pinned[at]) for at in broken])
        steps = [pin.steps for pin in pins]
        old, new = (
            own[target.module]["members"].get(target.name, {})
            for own in (self._setup.imported, self._imported)
        )
        prober.examine([*map(read_probe, further_probes(target.name, old, new, steps))])
        prober.probe(search, set(map("\n".join, steps)))
        if not found.drifts:
            empty = unfilled(old, steps)
            unseen = (
                *signature_changes(target.name, old, new),
                *touched_parameters(target.units, target.name, empty, ours_changed),
                *touched_parameters(theirs, target.name, empty, theirs_changed),
                *touched_decorators(target.units, theirs, values),
                *touched_fields(target.units, theirs, self._program.tops(), values),
                *touched_numbers(target.units, theirs),
                *lost_keywords(target.units, theirs),
                *search.blocked.unseen([self._setup.marked, self._marked], aimed),
                *self._replayed(found, target, theirs, search),
            )
            found.doubts += dict.fromkeys(unseen)
        labels = {(own.file, own.name): own.label for own in self._change.targets}
        ours_in, theirs_in = _owned(target.units, labels), _owned(theirs, labels)
        found.lines = [
            *_lines("original", self._experiment.original, ours_changed, search, ours_in, label),
            *_lines("candidate", self._program, theirs_changed, search, theirs_in, label),
        ]

    def _replayed(
        self, found: ProbeRecord, target: Target, theirs: Sequence[Unit], search: Search
    ) -> Iterator[str]:
        """Compare the versions again, in each way that this code calls for."""
        pinned = self._records.pinned[target.label]
        nodes = [unit.node for unit in (*target.units, *theirs)]
        pins = self._records.pins(target.label)
        if any(self._commands.values()):
            yield from by_commands(self._lab, self._commands, target.module, pins)
        probes = [pin.steps for pin in pins]
        probes += [steps_of(entry.value) for entry in search.kept[:60]]
        where = self._lab, self._version.folder, target.module, probes
        risks = risks_of(nodes)
        if not found.flaky and (pinned.flaky or "randomness" in risks):
            yield from by_chance(*where, MANY if pinned.flaky and uses_sets(nodes) else [0])
        if "clock" in risks:
            yield from by_duration(*where)
        if not found.flaky:
            yield from by_day_of_import(*where)
        if names_encoding(unit.node for unit in target.units):
            yield from by_encoding(*where)
        if not found.flaky and (classes := kept_classes(target.units, theirs)):
            yield from by_private_state(*where, classes)


def _changed_values(ours: Sequence[Unit], theirs: Sequence[Unit]) -> set[str]:
    """Return the names of the constants and imports that differ."""
    same = {unit.text for unit in ours} & {unit.text for unit in theirs}
    changed = (u for u in (*ours, *theirs) if u.text not in same and not any(definitions(u.node)))
    return {name for unit in changed for name in unit.binds}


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
) -> Iterator[ProbedLine]:
    """A line is reached only if every part of it is. Outside any target, an import may do that."""
    missed = {
        (place.file, place.line)
        for place in places
        if place.number not in search.reached
        and ((place.file, place.line) in owners or place.number not in search.at_import)
    }
    sources = {file: program.source(file).split("\n") for file in {place.file for place in places}}
    for file, line in sorted({(place.file, place.line) for place in places}):
        yield ProbedLine(
            version=version,
            file=program.name(file),
            line=line,
            text=sources[file][line - 1].strip(),
            reached=(file, line) not in missed,
            owner=owner if (owner := owners.get((file, line))) != label else None,
        )
