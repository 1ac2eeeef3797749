"""The interpreters that run the project's tests. Each holds one version, as outside."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from trueplumb.errors import StoppedError, TrueplumbError
from trueplumb.refactor.guest.attempts import Attempt
from trueplumb.refactor.guest.descriptions import agrees
from trueplumb.refactor.guest.results import Job, Results, Run
from trueplumb.refactor.inputs.cases import test_in
from trueplumb.refactor.sandbox.local import Checkpoint
from trueplumb.refactor.sandbox.masks import masked

if TYPE_CHECKING:
    from trueplumb.refactor.sandbox.lab import Lab, Version

# pytest is slow to start, so only a call on which the versions differ is run with other hash seeds,
# and with so many. It has as many random seeds, unless it draws.
SETTINGS = 3
# What a job holds that may bear on a call, beside its version, setting and seed.
_BEARING = ("steps", "limit", "omitted", "told", "laid_open", "running", "moment", "variables")
# Only a witness is given longer than this, and is confirmed on the code as it was written.
_USUAL_LIMIT = 0.25
_UNTIMED = {"seconds": 0.0, "whole": 0.02}
_NOT_CALLED = {"run": [[{"ends": "before the call"}], "unusable", [], []], **_UNTIMED}


class Suites:
    """The `tests` are laid over each version's files, and `files` are those to collect.

    `modules` has the module of each file whose functions may be watched. A call `listens` to
    the functions that it is given, which alters their code. `variables` are set for the tests.
    """

    def __init__(self, lab: "Lab") -> None:
        self._lab, self.tests, self.modules = lab, dict[str, bytes](), dict[str, str]()
        self._open: dict[tuple[str, int], tuple[Checkpoint, list[str], set[Version]]] = {}
        self._calls: dict[tuple[Version, str], dict[tuple[int, int], Job]] = {}
        self._passes: dict[str, float] = {}
        self._disputed, self._drawing = set[str](), set[str]()
        self.variables, self.marked = dict[str, str](), dict[str, "Version"]()
        self.files, self.listens = list[str](), True

    def close(self) -> None:
        """End them all."""
        while self._open:
            self._open.popitem()[1][0].close()

    def open(self, version: "Version", setting: int, seconds: float = 3_600) -> Checkpoint:
        """Return an interpreter that has collected the `files`, or that is doing so."""
        key = version.folder, setting % SETTINGS
        if key in self._open and not {*self.files} <= {*self._open[key][1]}:
            self._open.pop(key)[0].close()
        if key not in self._open:
            about = {"version": version.about(""), "files": self.files, "seconds": seconds}
            files = {**version.program.files, **self.tests}
            about |= {"modules": self.modules, "listens": self.listens}
            more = {"suite": about, "compiles": version.folder == "original"}
            checkpoint = self._lab.start(files, key[1], self.variables, more)
            self._open[key] = checkpoint, [*self.files], set()
        return self._open[key][0]

    def expect_dispute(self, original: "Version") -> None:
        """Start the interpreters in which a call that differs is run again."""
        for setting in range(1, SETTINGS):
            self.open(original, setting)

    def opened(self, version: "Version", setting: int) -> Job:
        """Wait until an interpreter has collected the tests, and return what it says of them."""
        try:
            return self.open(version, setting).ready()
        except StoppedError:
            raise
        except TrueplumbError:
            return {"problem": "collecting them ended the interpreter, or took too long"}

    def send(self, version: "Version", setting: int, job: Job) -> Callable[[], Job]:
        """Start a job on a version, and return what waits for the reply."""
        checkpoint = self.open(version, setting)
        if "problem" in self.opened(version, setting):
            return lambda: {"results": []}
        if version not in (loaded := self._open[version.folder, setting % SETTINGS][2]):
            checkpoint.send({"do": "load", "name": id(version), "overlay": version.overlay})
            loaded.add(version)
        return checkpoint.send(job | {"name": id(version)})

    def run(
        self, original: "Version", versions: Sequence["Version"], setting: int, job: Job
    ) -> list[Job]:
        """Run probes that end in `see.test`, as a checkpoint runs any others."""
        probes, results, made = job["probes"], list[Job](), Results(job)
        deadline = time.monotonic() + job.get("seconds", 3_600)
        light = {name: job[name] for name in job.keys() - {"probes", "expected", "known", "paths"}}
        for at, steps in enumerate(probes):
            self._lab.check()
            if (file := test_in(steps).partition("::")[0]) not in self.files:
                self.files.append(file)
            light["seed"] += job.get("reseed", 0)
            one = light | {"do": "call", "steps": steps}
            results.append(result := self._result(original, versions, setting, one, made, at))
            is_over = "side" in result or time.monotonic() > deadline
            if is_over or (result.get("differs") and job.get("stop", True)):
                return results
        is_altered = "expected" in job and "omitted" in job
        if is_altered and results and self._fails(original, versions[0], probes, light):
            results[-1]["differs"] = True
        return results

    def _result(
        self,
        original: "Version",
        versions: Sequence["Version"],
        setting: int,
        job: Job,
        made: Results,
        at: int,
    ) -> Job:
        """A call counts only if the test gives both versions the same objects."""
        is_alone = versions[0].folder != original.folder
        if not job.get("reseed") and str(job["steps"]) not in self._drawing:
            job = job | {"seed": job["seed"] % SETTINGS}
        setting = setting if str(job["steps"]) in self._disputed and not is_alone else 0
        sides = [original, *versions] if is_alone else versions
        calls = [wait() for wait in [self._call(own, setting, job) for own in sides]]
        runs = [_run_in(call) for call in calls]
        self._drawing.update(str(job["steps"]) for call in calls if call.get("drew"))
        givens = {run.seen[-1].get("given") for run in runs if run.mood != "ended"}
        if len(givens) > 1 or (runs[1:] and self._varies(original, setting, job, runs)):
            calls, runs = calls[:1], [runs[0]._replace(mood="unusable")]
        elif is_alone and runs[0].mood != "unusable":
            calls, runs = calls[1:], runs[1:]
        ours, theirs = runs[0], runs[1] if runs[1:] and made.is_compared(runs[0]) else None
        for side, run in enumerate((ours, theirs)):
            if run and run.mood == "ended":
                return {"mood": "ended", "side": side, "seen": run.seen, "seconds": job["limit"]}
        marks, features, operands = (
            [own for call in calls for own in call.get(part, ())]
            for part in ("marks", "features", "operands")
        )
        result = made.of(at, ours, theirs, marks)
        result |= {"dated": True} if any(call.get("dated") for call in calls) else {}
        made.cover(result, ours, marks, lambda: {*features}, lambda: operands)
        return result | {part: sum(c[part] for c in calls) for part in ("seconds", "whole")}

    def _call(self, version: "Version", setting: int, job: Job) -> Callable[[], Job]:
        """Start a call, unless it was made before, or did the same in the first settings."""
        # The marked version does as the plain one does, so one run of a slow test serves for both.
        if not version.overlay and job["limit"] <= _USUAL_LIMIT:
            version = self.marked.get(version.folder, version)
        job = job | {"variables": job.get("variables") or []}
        calls = self._calls.setdefault((version, str([job.get(name) for name in _BEARING])), {})
        is_disputed = str(job["steps"]) in self._disputed
        keys = [(own, own) for own in range(SETTINGS)] if is_disputed else [(0, 0), (0, 1)]
        first = [calls.get(key, {}) for key in keys]
        if all(own and own["run"] == first[0]["run"] and not own.get("drew") for own in first):
            return lambda: first[0]
        if (key := (setting % SETTINGS, job["seed"])) in calls:
            return lambda: calls[key]
        wait = self.send(version, setting, job)
        return lambda: calls.setdefault(key, _call_in(wait()))

    def _varies(self, original: "Version", setting: int, job: Job, runs: list[Run]) -> bool:
        """Say whether versions differ only in what another interpreter changes, such as an id."""
        ours, theirs = runs
        if ours.seen == theirs.seen or "ended" in (ours.mood, theirs.mood):
            return False
        self._disputed.add(str(job["steps"]))
        self.expect_dispute(original)
        again = _run_in(self._call(original, setting + 1, job)())
        steady = masked([ours.seen, again.seen])
        return steady is None or agrees(steady, theirs.seen)

    def _fails(
        self, original: "Version", altered: "Version", probes: Sequence[list[str]], job: Job
    ) -> bool:
        """Say whether a test that passes on the original fails on an altered copy of it."""

        def passes(version: "Version", test: str, **more: Any) -> bool:
            reply = self.send(version, 0, {"do": "test", "test": test, **more})()
            return bool(reply["results"] == ["passed"])

        for test in dict.fromkeys(map(test_in, probes)):
            if test not in self._passes:
                started, passed = time.monotonic(), passes(original, test, limit=1)
                self._passes[test] = passed * (time.monotonic() - started)
            limit = 0.2 + 5 * self._passes[test]
            if self._passes[test] and not passes(
                altered, test, limit=limit, omitted=job["omitted"]
            ):
                return True
        return False


def _call_in(reply: Job) -> Job:
    if reply.get("side") == 1:
        return {"run": [[{"ends": reply["ends"]}], "ended", [], []], **_UNTIMED}
    return dict(reply["results"][0]) if reply["results"] else _NOT_CALLED


def _run_in(call: Job) -> Run:
    seen, mood, attempts, statements = call["run"]
    return Run(seen, mood, [Attempt(*own) for own in attempts], statements)
