"""The checkpoints of one run, and the ways to run a probe in them."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

from trueplumb.refactor.guest.descriptions import Seen
from trueplumb.refactor.guest.results import Job
from trueplumb.refactor.inputs.cases import is_case
from trueplumb.refactor.sandbox.local import Checkpoint, LocalSandbox
from trueplumb.refactor.sandbox.masks import masked
from trueplumb.refactor.sandbox.nebius import NebiusSandbox
from trueplumb.refactor.sandbox.suites import Suites
from trueplumb.refactor.search.budget import Budget
from trueplumb.refactor.source.program import Program

Steps = list[str]
Result = dict[str, Any]

# A zone with summer time, so that code which confuses local time with UTC shows it.
ZONE = "EST5EDT,M3.2.0,M11.1.0"
# The processor seconds that one probe may take.
LIMIT = 0.25
# Settings. Two items of a set often keep their order through a dozen hash seeds, so code that is
# known to depend on them is run in MORE as well, whose checkpoints are not kept.
FEW, MANY, MORE = range(3), range(12), range(12, 52)
# The setting in which Python warns of each use of the machine's own encoding.
WARNING = 100
_ENVIRONMENT = {"PYTHONUTF8": "1", "TZ": ZONE, "LOGNAME": "user"}
# Each thread, and each of its arenas, would count against the limit on memory.
_ENVIRONMENT |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
_NO_DATA = re.compile(r"\.py$|(^|/)tests?/")
_LONGEST_IMPORT, _WAIT = 30, 10
# The seconds after which a job hands back what it has, so that the run can be stopped.
_JOB = 1
ORIGINAL = "original"


@dataclass(frozen=True, eq=False)
class Version:
    """A program, whose files lie in `folder`, with the text of some replaced."""

    program: Program
    folder: str
    modules: Sequence[str]
    overlay: Mapping[str, str] = field(default_factory=dict)

    def about(self, root: str) -> Job:
        """Describe it to a guest whose files lie under `root`."""
        return {
            "root": f"{root}/{self.folder}",
            "paths": self.program.paths,
            "tops": sorted(self.program.tops()),
            "loose": {self.program.module(file): file for file in self.program.loose},
            "overlay": self.overlay,
            "modules": self.modules,
        }


class Lab:
    """Each numbered setting has a checkpoint, with its own hash seed, random seed and folder.

    Setting 0 is the one that is searched in. The `budget` is heeded during jobs, and may raise.
    `variables` are placeholders for those that the program's import needs, and `data` the files
    beside it that it may.
    """

    def __init__(
        self,
        sandbox: LocalSandbox | NebiusSandbox,
        fields: Mapping[str, list[str]],
        check: Callable[[], None],
    ) -> None:
        self.sandbox, self.fields, self.budget = sandbox, fields, Budget(None, 0, check)
        self._folders: dict[str, Mapping[str, bytes]] = {}
        self._warm: dict[int, tuple[Checkpoint, set[Version]]] = {}
        self._apart: dict[str, Lab] = {}
        # The seconds that a new interpreter takes to import the original.
        self.starting = 0.0
        # Each version's probes that were seen to leave nothing behind for one another.
        self.independent = defaultdict[Version, set[str]](set)
        self._first: Version | None = None
        self._libraries: dict[str, None] = {}
        self.suites, self.variables, self.data = Suites(self), dict[str, str](), dict[str, bytes]()

    def check(self) -> None:
        """Raise if the work must stop."""
        self.budget.check()

    def room(self) -> float:
        """Return the seconds until it must."""
        return self.budget.room

    def add(self, folder: str, files: Mapping[str, bytes]) -> None:
        """Take the files of a folder. Checkpoints that hold the original alone start again."""
        if folder in self._folders:
            return
        self._folders[folder] = files
        if len(self._folders) > 2 and isinstance(self.sandbox, LocalSandbox):
            self.sandbox.extend({own.root for own, _ in self._warm.values()}, self._files(folder))
        else:
            self.close()

    def _files(self, *folders: str) -> dict[str, bytes]:
        every = ((at, {**self.data, **self._folders[at]}) for at in folders)
        return {f"{at}/{name}": own[name] for at, own in every for name in own}

    def close(self, *settings: int) -> None:
        """End the checkpoints of some settings, or else all."""
        for setting in self._warm.keys() & (settings or self._warm):
            self._warm.pop(setting)[0].close()
        while self._apart and not settings:
            self._apart.popitem()[1].close()

    def affords(self, settings: Sequence[int]) -> bool:
        """Say whether the interpreters of some settings would start in a small part of the time."""
        return len({*settings} - self._warm.keys()) * self.starting < min(self.room() / 5, _WAIT)

    def apart(self, version: Version) -> "Lab":
        """Return a lab that holds a version and nothing else. A new one is still importing it."""
        if (lab := self._apart.get(version.folder)) is None:
            lab = self._apart[version.folder] = Lab(self.sandbox, self.fields, self.check)
            lab.variables, lab.data, lab.suites = self.variables, self.data, self.suites
            lab.add(version.folder, version.program.files)
        lab.checkpoint(0, [version])
        return lab

    def start(
        self, files: Mapping[str, bytes], setting: int, variables: Job, more: Job
    ) -> Checkpoint:
        """Start an interpreter in a setting."""
        environment = variables | _ENVIRONMENT | {"PYTHONHASHSEED": str(setting)}
        if setting == WARNING:
            environment["PYTHONWARNDEFAULTENCODING"] = "1"
        checkpoint = self.sandbox.start(files, environment, {"fields": self.fields, **more})
        checkpoint.heed = self.check
        return checkpoint

    def checkpoint(self, setting: int = 0, versions: Sequence[Version] = ()) -> Checkpoint:
        """Return a setting's checkpoint, which imports these versions while the caller goes on."""
        if setting not in self._warm:
            files = self._files(*self._folders)
            more: Job = {"linked": sorted({name.partition("/")[0] for name in self.data})}
            # What a rewrite does must not reach the original through the compiled code.
            more["compiles"] = [*self._folders] == [ORIGINAL]
            if self._first:
                more |= {"first": self._first.about(""), "libraries": [*self._libraries]}
            self._warm[setting] = (
                self.start(files, setting, self.suites.variables | self.variables, more),
                set(),
            )
        checkpoint, loaded = self._warm[setting]
        for version in (version for version in versions if version not in loaded):
            job = {"do": "load", "name": id(version), "version": version.about(checkpoint.root)}
            checkpoint.send(job | {"seed": setting})
            loaded.add(version)
        return checkpoint

    def ask(self, do: str, version: Version, **more: Any) -> list[Result]:
        """Return the results of a job on a version. If it ends early, the last one says how."""
        job = {"do": do, "version": version.about(self.checkpoint().root), "limit": _LONGEST_IMPORT}
        reply = self.checkpoint().ask(job | more)
        return [*reply["results"], reply] if "ends" in reply else reply["results"]

    def imports(self, program: Program, folder: str, modules: set[str]) -> dict[str, Result]:
        """Import each module where it can do no harm, and say what it holds or how it failed.

        The first folder is the original's, and what that needs is supplied from here on.
        """
        results, supplies = dict[str, Result](), folder == next(iter(self._folders))
        while left := sorted(modules - results.keys()):
            tried = self.ask("try", Version(program, folder, left), supplies=supplies)
            results.update(zip(left, tried, strict=False))
        if not supplies:
            return results
        self.supply(program, results)
        if not self.data and any("raises" in own for own in results.values()):
            self.supply(program, {"": {"data": True}})
            return self.imports(program, folder, modules) if self.data else results
        return {module: own | {"data": bool(self.data)} for module, own in results.items()}

    def supply(self, original: Program, imports: Mapping[str, Result]) -> None:
        """Give each checkpoint what the original's imports needed, and their libraries at once."""
        self._first = Version(original, next(iter(self._folders)), [])
        before = len(self.variables), len(self.data)
        for result in imports.values():
            self._libraries |= dict.fromkeys(result.get("libraries", ()))
            self.variables |= result.get("variables", {})
            if result.get("data"):
                self.data = {
                    f: own for f, own in self.suites.tests.items() if not _NO_DATA.search(f)
                }
        if before != (len(self.variables), len(self.data)):
            self.close()


@dataclass(frozen=True)
class Harness:
    """Runs the probes of one module."""

    lab: Lab
    original: Version
    module: str

    def run(
        self, versions: Sequence[Version], probes: Sequence[Steps], setting: int = 0, **more: Any
    ) -> list[Result]:
        """Run probes, and perhaps stop early. One that ends its process has the last result."""
        results, started = list[Result](), time.monotonic()
        for of_tests, group in groupby(probes, is_case):
            job: Job = {"probes": [*group], "limit": LIMIT, "seed": setting, **more}
            job |= {"expected": more["expected"][len(results) :]} if "expected" in more else {}
            job["seconds"] = job.get("seconds", 3_600) - (time.monotonic() - started)
            if results and job["seconds"] < 0:
                break
            if of_tests and setting == WARNING:
                results += [{"mood": "left"}] * len(job["probes"])
                continue
            run = partial(self.lab.suites.run, self.original) if of_tests else self._in_a_fork
            results += (own := run(versions, setting, job))
            is_stopped = own[-1].get("differs") and job.get("stop", True)
            if is_stopped or "side" in own[-1] or len(own) < len(job["probes"]):
                break
        return results

    def _in_a_fork(self, versions: Sequence[Version], setting: int, job: Job) -> list[Result]:
        self.lab.check()
        job |= {"do": "run", "versions": [*map(id, versions)], "module": self.module}
        # A job that is no longer waited for must not hold up the next.
        job["seconds"] = min(job["seconds"], self.lab.room() + _JOB / 4)
        known = self.lab.independent[versions[0]]
        texts = [*map("\n".join, job["probes"])] if job.get("fresh") else []
        job["independent"] = known.issuperset(texts)
        reply = self.lab.checkpoint(setting, versions).ask(job)
        self.lab.check()
        results: list[Result] = reply["results"]
        known.update(texts[: len(results)] if reply.get("independent") else ())
        if "ends" in reply and len(results) < len(job["probes"]):
            ended = {"mood": "ended", "side": reply["side"], "seen": [{"ends": reply["ends"]}]}
            results.append(ended | {"seconds": job["limit"]})
        return results

    def first_differing(self, other: Version, probes: Sequence[Steps], **more: Any) -> Steps | None:
        """Return the first probe on which another version is seen to differ from the original."""
        results = self.run([self.original, other], probes, **more) if probes else [{}]
        return probes[len(results) - 1] if results[-1].get("differs") else None

    def each(
        self, version: Version, probes: Sequence[Steps], setting: int = 0, seconds: float = 60
    ) -> list[Result]:
        """Run each probe on a newly imported module. Those past `seconds` are "left"."""
        results, deadline = list[Result](), time.monotonic() + seconds + self.lab.sandbox.batch
        while (rest := probes[len(results) :]) and (left := deadline - time.monotonic()) > 0:
            results += self.run(
                [version],
                rest,
                setting,
                fresh=True,
                seen=True,
                seconds=min(left, _JOB + 3 * self.lab.sandbox.batch),
            )
        return results + [{"mood": "left"}] * len(rest)

    def repeated(
        self, probes: Sequence[Steps], settings: Sequence[int], seconds: float = 60
    ) -> list[list[Result]]:
        """Run probes on the original, and return their results in each of these settings."""
        runs = []
        for at, setting in enumerate(settings):
            for ahead in () if all(map(is_case, probes)) else settings[at : at + 4]:
                self.lab.checkpoint(ahead, [self.original])
            runs.append(self.each(self.original, probes, setting, seconds))
            if setting not in MANY:
                self.lab.close(setting)
        return runs

    def steady(
        self, probes: Sequence[Steps], settings: Sequence[int], seconds: float = 60
    ) -> list[list[Seen] | None]:
        """Return what the original does in all of these settings."""
        return in_common(self.repeated(probes, settings, seconds))

    def alone(self, versions: Sequence[Version], steps: Steps, limit: float) -> list[Result]:
        """Run a probe on each version, in an interpreter that holds nothing else."""
        more: Job = {"seen": True, "fresh": True, "limit": limit}
        labs = [self.lab if is_case(steps) else self.lab.apart(own) for own in versions]
        harnesses = zip((replace(self, lab=lab) for lab in labs), versions, strict=True)
        return [harness.run([own], [steps], **more)[0] for harness, own in harnesses]


def length(steps: Steps) -> int:
    """Return a probe's length, by which the plainest is chosen."""
    return len(str(steps))


def is_fit(result: Result) -> bool:
    """Say whether a probe suited the code, and ran to its end."""
    return result["mood"] in ("ran", "raised")


def in_common(runs: Sequence[Sequence[Result]]) -> list[list[Seen] | None]:
    """Return what each probe did in every one of some runs: None, if nothing is the same."""
    probes = zip(*runs, strict=True)
    return [masked([r["seen"] for r in own]) if all(map(is_fit, own)) else None for own in probes]
