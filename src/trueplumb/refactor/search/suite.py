"""Run the project's tests on both versions, and choose the calls that become probes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from trueplumb.errors import InputError
from trueplumb.phrases import counted, listed, shortened
from trueplumb.refactor.guest.results import Job
from trueplumb.refactor.inputs.literals import read_case, read_probe
from trueplumb.refactor.inputs.offers import offered
from trueplumb.refactor.inputs.values import Kind, Value
from trueplumb.refactor.plan.experiment import Experiment
from trueplumb.refactor.plan.tests import variables_in
from trueplumb.refactor.sandbox.lab import Lab, Steps, Version
from trueplumb.refactor.search.budget import Budget, OutOfTimeError
from trueplumb.refactor.search.watched import public_in, watched_for
from trueplumb.refactor.source.survey import Target
from trueplumb.spelling import named

if TYPE_CHECKING:
    from trueplumb.refactor.search.setup import Side

# The tests' share of the run's seconds, those of a run that names none, and the fewest.
_SHARE, _USUAL, _LEAST = 0.25, 30, 3
# The share of the tests' time in which files are collected.
_COLLECTING = 0.3
# The shares of the run by which the tests should have ended, and after which they are given up.
_ENDED, _GIVEN_UP = 0.4, 0.7
# How many calls are pinned, beyond those that reach a changed place first, and how many are kept.
_PINNED, _KEPT, _WRITTEN, _MOST_FILES = 5, 80, 30, 8
# The seconds that the tests of those pins may take.
_PINNING = 0.2
# A test that raises one of these on the original was written for the rewrite's private names.
_OF_NAMES = ("AttributeError", "ImportError", "ModuleNotFoundError", "NameError", "TypeError")


@dataclass
class Seeds:
    """What the tests offer a target. Its `pinned` probes come before the `others`.

    `doubts` say how a test ends differently, though none of its calls was seen to differ. So
    many distinct calls ran the change while the tests did, and ended `alike`; or one `differs`.
    """

    pinned: list[Value] = field(default_factory=list)
    others: list[Value] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    alike: int = 0
    differs: bool = False
    is_slow: bool = False


class _Call(NamedTuple):
    """A call that a test makes on each version. `note` is the original's."""

    test: Job
    name: str
    note: Job
    marks: frozenset[int]
    differs: bool

    @property
    def file(self) -> str:
        return str(self.test["test"].partition("::")[0])

    def value(self) -> Value:
        # Other literals could have a mock give what no real collaborator would.
        literals = [] if self.test["patches"] else self.test["literals"]
        where = self.test["test"], self.name, self.note["number"]
        return read_case(*where, self.note["arguments"], literals)


class Suite:
    """The project's tests, which are collected from here on for each of the `versions`.

    Once they have run, each target has its `seeds`, and `notes` say what came of them.
    """

    def __init__(self, lab: Lab, experiment: Experiment, targets: Sequence[Target]) -> None:
        settings, original, rewrite = experiment.settings, experiment.original, experiment.rewrite
        self._lab, self._experiment, self._targets = lab, experiment, targets
        self._seconds = max(_SHARE * (settings.seconds or _USUAL), _LEAST)
        self.seeds, self.notes = defaultdict[Target, Seeds](Seeds), list[str]()
        programs = (
            {"original": original, "candidate": rewrite} if settings.tests and targets else {}
        )
        self.versions = [Version(own, folder, []) for folder, own in programs.items() if own]
        lab.suites.files = [*settings.tests]
        lab.suites.variables = variables_in(experiment.tests)
        lab.suites.modules = {target.file: target.module for target in targets}
        texts = (own.program.source(file) for own in self.versions for file in settings.files)
        lab.suites.listens = not any("__code__" in text or "getsource" in text for text in texts)
        # The tests may set what the import needs, and then know better than a placeholder.
        given = b"".join(experiment.tests.values()) if lab.variables else b""
        unnamed = {name: own for name, own in lab.variables.items() if not _sets(given, name)}
        lab.suites.variables = unnamed | lab.suites.variables
        self._open()

    def _open(self) -> None:
        for version in self.versions:
            self._lab.suites.open(version, 0, _COLLECTING * self._seconds)

    @cached_property
    def offered(self) -> dict[str, Kind]:
        """The kinds of input that the user's factories and strategies give."""
        program, file = (
            self._experiment.original,
            self._experiment.settings.inputs,
        )
        if file is None:
            return {}
        module = program.module(file)
        result = self._lab.imports(program, "original", {module})[module]
        offers = (
            [result]
            if "members" not in result
            else self._lab.ask("offers", Version(program, "original", [module]))
        )
        if offers and "name" not in (last := offers[-1]):
            how = (
                f"ends {last['ends']}"
                if "ends" in last
                else f"raises {last['raises']}: {last['message']}"
            )
            raise InputError(f"{file}: in the sandbox, it {how}. Mend it.")
        return offered(program, file, offers)

    def sweep(self, original: "Side", rewrite: "Side | None", budget: Budget) -> None:
        """Run the tests on the user's rewrite too, if there is one."""
        if names := sorted(self._lab.variables):
            self.notes.append(
                f"The import needs {listed(names)}, so the sandbox has placeholders there."
            )
        try:
            with budget.lifted(budget.until(_GIVEN_UP)):
                self._sweep(original, rewrite, budget)
        except OutOfTimeError:
            self._lab.suites.close()
            self.notes.append(
                f"The tests took too long, and were left out. Allow more {named('seconds')}."
            )

    def _sweep(self, original: "Side", rewrite: "Side | None", budget: Budget) -> None:
        if not self.versions:
            return
        suites, marked = self._lab.suites, [side.marked for side in (original, rewrite) if side]
        programs, aims = [version.program for version in marked], dict[Target, list[set[int]]]()
        words = set[str]()
        for target in self._targets:
            sides = (
                rewrite.changed(original, target)
                if rewrite
                else [original.marks.within(target.units)]
            )
            words |= {w for own in sides for place in own for w in place.names if len(w) > 3}
            aims[target] = [{place.number for place in places} for places in sides]
        suites.marked = {version.folder: version for version in marked}
        opened = [suites.opened(version, 0) for version in marked]
        is_lacking = self._lab.variables.keys() - suites.variables.keys()
        if is_lacking and any(own.get("problem") or own["broken"] for own in opened):
            suites.close()
            suites.variables |= self._lab.variables
            self._open()
            opened = [suites.opened(version, 0) for version in marked]
        if problem := next((own["problem"] for own in opened if "problem" in own), None):
            where = "original" if "problem" in opened[0] else "rewrite"
            mend = (
                f" Install it, or name another with {named('python')}."
                if "no pytest" in problem
                else ""
            )
            self.notes.append(
                f"The tests could not be run on the {where}: {problem.rstrip('.')}.{mend}"
            )
            return
        watched = {target: [*watched_for(target, programs)] for target in aims}
        seconds = min((1 - _COLLECTING) * self._seconds, max(budget.until(_ENDED), _LEAST / 2))
        job: Job = {"do": "sweep", "seconds": seconds}
        job["watched"] = [name for names in watched.values() for name in names]
        job["edited"], job["words"] = self._experiment.settings.edited_tests, sorted(words)
        job["others"] = [name for target in aims for name in public_in(target, programs)]
        waits = [
            suites.send(version, 0, job | {"aimed": [n for own in aims.values() for n in own[at]]})
            for at, version in enumerate(marked)
        ]
        runs = [{test["test"]: test for test in wait()["results"]} for wait in waits]
        # Each version stops by itself, and may lack a test that gets further in the other.
        every = {number for places in aims.values() for own in places for number in own}
        for version, own, other in zip(marked, runs, runs[::-1], strict=True):
            if only := _further(other, own, every):
                more = suites.send(version, 0, job | {"aimed": [], "only": only})()
                own |= {test["test"]: test for test in more["results"]}
        pairs = [(ours, runs[-1][name]) for name, ours in runs[0].items() if name in runs[-1]]
        # A test that is slow on one version may only just have run out of time on the other.
        pairs = [
            pair
            for pair in pairs
            if not any(own.get("is_slow") for own in pair)
            or 0 < sum(own["seconds"] for own in pair) < _PINNING
        ]
        aimed = {target: set[int]().union(*places) for target, places in aims.items()}
        tests = [(ours, theirs, [*_calls(ours, theirs)]) for ours, theirs in pairs]
        files = list[str]()
        for target, names in watched.items():
            others = set[int]().union(*aimed.values()) - aimed[target]
            calls = [*self._of_target(target, tests, names, aimed[target], others)]
            self._choose(target, calls, aimed[target], files)
            self._write(target, [ours for ours, _ in pairs])
        self.notes += _said(opened, pairs)
        suites.files = files
        if any(seeds.differs for seeds in self.seeds.values()):
            suites.expect_dispute(marked[0])

    def _of_target(
        self,
        target: Target,
        tests: Sequence[tuple[Job, Job, list[_Call]]],
        names: Sequence[str],
        aimed: set[int],
        others: set[int],
    ) -> Iterator[_Call]:
        """Yield a target's calls, and any of its object's that differ for want of another cause."""
        for ours, theirs, calls in tests:
            marks, is_alike = (
                {*ours["marks"], *theirs["marks"]},
                ours["outcome"] == theirs["outcome"],
            )
            is_reached = not marks.isdisjoint(aimed)
            is_alone = is_reached and marks.isdisjoint(others)
            for call in calls:
                is_beside = call.name.startswith(f"{target.file}:{target.name}.") and is_alone
                if call.name.removesuffix("()") in names or (is_beside and call.differs):
                    yield call
            is_new = ours["error"].startswith(_OF_NAMES) and theirs["outcome"] == "passed"
            is_explained = not is_alone and any(call.differs for call in calls)
            if is_reached and not (is_alike or is_new or is_explained):
                self.seeds[target].doubts = self.seeds[target].doubts or [_apart(ours, theirs)]

    def _choose(
        self, target: Target, calls: list[_Call], aimed: set[int], files: list[str]
    ) -> None:
        """Pin the calls that differ or reach most. Each new one of the `files` takes time."""
        seeds, reached, pinned = self.seeds[target], set[int](), list[_Call]()
        calls.sort(key=lambda call: (call.test["seconds"], call.note["number"]))
        distinct = [
            *{(c.name, c.note.get("given", id(c)), c.marks): c for c in calls[::-1]}.values()
        ][::-1]
        pinned += [*{call.marks: call for call in distinct[::-1] if call.differs}.values()][:-4:-1]

        def worth(call: _Call) -> tuple[float, float]:
            new, cost = call.marks - reached, 0.03 + call.test["seconds"]
            is_passed = call.test["outcome"] == "passed"
            return len(new & aimed) / cost**0.3, (len(new) + 0.5) * (1 + is_passed) / cost

        left = [call for call in distinct if call.marks & aimed]
        seeds.alike = sum("given" in call.note and not call.differs for call in left)
        left, seeds.differs = left or distinct, bool(pinned)
        while left := [call for call in left if not any(call is other for other in pinned)]:
            reached = set[int]().union(*(call.marks for call in pinned))
            is_slow = sum(call.test["seconds"] for call in pinned) > _PINNING
            if not worth(best := max(left, key=worth))[0] and (is_slow or len(pinned) >= _PINNED):
                break
            pinned.append(best)
        files += [own for own in dict.fromkeys(call.file for call in pinned) if own not in files]
        # One call of each path comes before a second of any.
        turns, ranks = defaultdict[frozenset[int], int](int), {}
        for call in left:
            turns[call.marks] += 1
            ranks[id(call)] = (not call.differs, turns[call.marks])
        seeds.is_slow = sum(call.test["seconds"] for call in pinned) > 3 * _PINNING
        seeds.pinned += [call.value() for call in pinned]
        for call in sorted(left, key=lambda call: ranks[id(call)])[:_KEPT]:
            files += [call.file] if call.file not in files and len(files) < _MOST_FILES else []
            seeds.others += [call.value()] if call.file in files else []

    def _write(self, target: Target, tests: Sequence[Job]) -> None:
        """Take the calls that could be written down, which are far quicker to vary."""
        every = (
            s for test in tests for s in test["written"].get(f"{target.file}:{target.name}", ())
        )
        probes: list[Steps] = [*{"\n".join(steps): steps for steps in every}.values()]
        if (method := target.method) and method[0] != "_":
            calling = [steps for steps in probes if any(method in step for step in steps)]
            probes = calling or probes
        step = len(probes) // _WRITTEN + 1
        self.seeds[target].pinned[:0] = map(read_probe, probes[::step])
        self.seeds[target].others += map(read_probe, probes[: 10 * _WRITTEN] if step > 1 else ())


def _sets(text: bytes, name: str) -> bool:
    return re.search(rb"(?<![.\w])" + re.escape(name.encode()) + rb"\b", text) is not None


def _further(tests: dict[str, Job], shared: dict[str, Job], aimed: set[int]) -> list[str]:
    """Name a test for each of the `aimed` places that the `shared` tests do not reach."""
    left = aimed.difference(*(tests[name]["marks"] for name in tests.keys() & shared.keys()))
    firsts = (next((name for name in tests if at in tests[name]["marks"]), "") for at in left)
    return sorted({*firsts} - {""})


def _calls(ours: Job, theirs: Job) -> Iterator[_Call]:
    """Yield the calls that a test makes with the same objects on both versions.

    Where it fails, a version may have got round its patches, unless both are seen to use them all.
    """
    is_alike = ours["outcome"] == theirs["outcome"]
    for name, notes in ours["calls"].items():
        others = {note["number"]: note for note in theirs["calls"].get(name, ())}
        # Functions that were returned can be told apart only by their turns.
        for note in notes if len(others) == len(notes) or not name.endswith("()") else ():
            if other := others.get(note["number"]):
                is_described = "given" in note and "given" in other
                if not is_described or note["given"] == other["given"]:
                    marks = frozenset({*note["marks"], *other["marks"]})
                    differs = is_described and note.get("did") != other.get("did")
                    is_suspect = not is_alike or (differs and ours["outcome"] != "passed")
                    is_fair = note.get("mocks") is not None and note["mocks"] == other.get("mocks")
                    if is_fair or not is_suspect or not (ours["patches"] or theirs["patches"]):
                        yield _Call(ours, name, note, marks, differs)


def _apart(ours: Job, theirs: Job) -> str:
    worse, side = (ours, "original") if theirs["outcome"] == "passed" else (theirs, "rewrite")
    how, error = "fails" if worse["outcome"] == "failed" else "is skipped", worse["error"]
    return f"{shortened(ours['test'], 100)} {how} on the {side} alone ({shortened(error, 100)})"


def _said(opened: Sequence[Job], pairs: Sequence[tuple[Job, Job]]) -> Iterator[str]:
    calling = sum(bool(ours["calls"]) for ours, _ in pairs)
    whole = len(pairs) == opened[-1]["tests"] and not opened[-1]["left"]
    ran = f"{'All' if whole else 'In the time,'} {counted(len(pairs), 'test')} of the project ran"
    yield f"{ran}, and {calling:,} of them called what is examined."
    if failed := [
        ours for ours, theirs in pairs if ours["outcome"] == theirs["outcome"] == "failed"
    ]:
        test, error = shortened(failed[0]["test"], 100), shortened(failed[0]["error"], 120)
        yield f"{len(failed):,} failed in the sandbox on each version, such as {test}: {error}"
    if broken := {**opened[-1]["broken"], **opened[0]["broken"]}:
        file, error = next(iter(broken.items()))
        more = f", nor could {counted(len(broken) - 1, 'other file')}" if len(broken) > 1 else ""
        yield f"{file or 'The tests'} could not be collected ({error}){more}."
