"""The checkpoints of one run, and the ways to run a probe in them."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from trueplumb.refactor.guest.expectations import Seen
from trueplumb.refactor.sandbox.local import Checkpoint, Job, Sandbox
from trueplumb.refactor.sandbox.masks import masked
from trueplumb.refactor.source.program import Program

Steps = list[str]
Result = dict[str, Any]

ORIGINAL = "original"
# A zone with summer time, so that code which confuses local time with UTC shows it.
ZONE = "EST5EDT,M3.2.0,M11.1.0"
# The processor seconds that one probe may take.
LIMIT = 0.25
# Settings. Two items of a set often keep their order through a dozen hash seeds, so code that is
# known to depend on them is run in MORE as well, whose checkpoints are not kept.
FEW, MANY, MORE = range(3), range(12), range(12, 52)
# The setting in which Python warns of each use of the machine's own encoding.
WARNING = 100
_LONGEST_IMPORT, _LONGEST_TESTS = 30, 300


class Version(NamedTuple):
    """A program, whose files lie in `folder`, with the text of some replaced."""

    program: Program
    folder: str
    modules: Sequence[str]
    overlay: Mapping[str, str] = {}


class Lab:
    """Each numbered setting has a checkpoint, with its own hash seed, random seed and folder.

    Setting 0 is the one that is searched in. `check` is called between jobs, and may raise.
    """

    def __init__(
        self, sandbox: Sandbox, fields: Mapping[str, list[str]], check: Callable[[], None]
    ) -> None:
        self.sandbox, self.versions = sandbox, dict[str, Version]()
        self._fields, self._check = fields, check
        self._warm: dict[int, tuple[Checkpoint, set[str]]] = {}

    def add(self, name: str, version: Version) -> None:
        """Take a version. One with a folder of its own makes the checkpoints start again."""
        if version.folder not in {own.folder for own in self.versions.values()}:
            self.close()
        self.versions[name] = version

    def close(self) -> None:
        """End every checkpoint."""
        while self._warm:
            self._warm.popitem()[1][0].close()

    def warm(self, settings: Sequence[int]) -> None:
        """Have these settings' checkpoints get ready, all at once."""
        for setting in settings:
            if setting not in self._warm:
                self._warm[setting] = self._start(setting, list(self.versions.values())), set()

    def means(self) -> list[str]:
        """Name what confines the code."""
        return self._checkpoint(0, ()).means()

    def tried(self, version: Version, also: Iterable[str] = ()) -> dict[str, Result]:
        """Import each module where it can do no harm, and say what it holds or how it failed."""
        point, found = self._checkpoint(0, ()), dict[str, Result]()
        modules = sorted({*version.modules, *also})
        while left := [module for module in modules if module not in found]:
            about = _about(version._replace(modules=left), point)
            reply = point.ask({"do": "try", "version": about, "limit": _LONGEST_IMPORT})
            ended = [{"ends": reply["ends"]}] if "ends" in reply else []
            found |= dict(zip(left, reply["results"] + ended, strict=False))
        return found

    def recorded(self, version: Version, tests: Sequence[str]) -> Result:
        """Run the user's tests, and return the calls that they made."""
        point = self._checkpoint(0, ())
        job = {"do": "record", "version": _about(version, point), "tests": tests}
        reply = point.ask(job | {"limit": _LONGEST_TESTS})
        return dict(reply["results"][0] if reply["results"] else reply)

    def run(
        self,
        names: Sequence[str],
        module: str,
        probes: Sequence[Steps],
        setting: int = 0,
        **more: Any,
    ) -> list[Result]:
        """Run probes in one fork, which may stop early. One that ends it has the last result."""
        self._check()
        point = self._checkpoint(setting, names)
        return _results(point, names, module, probes, {"seed": setting, **more})

    def each(
        self, name: str, module: str, probes: Sequence[Steps], setting: int = 0, seconds: float = 60
    ) -> list[Result]:
        """Run each probe on a newly imported module. Those past `seconds` are "left"."""
        found, deadline = list[Result](), time.monotonic() + seconds + self.sandbox.batch
        while len(found) < len(probes) and (left := deadline - time.monotonic()) > 0:
            found += self.run(
                [name], module, probes[len(found) :], setting, fresh=True, seen=True, seconds=left
            )
        return found + [{"mood": "left"}] * (len(probes) - len(found))

    def repeated(
        self, module: str, probes: Sequence[Steps], settings: Sequence[int], seconds: float = 60
    ) -> list[list[Result]]:
        """Run probes on the original, and return their results in each of these settings."""
        found = []
        for at, setting in enumerate(settings):
            self.warm(settings[at : at + 4] if probes else ())
            found.append(self.each(ORIGINAL, module, probes, setting, seconds))
            if setting not in MANY and setting in self._warm:
                self._warm.pop(setting)[0].close()
        return found

    def steady(
        self, module: str, probes: Sequence[Steps], settings: Sequence[int], seconds: float = 60
    ) -> list[list[Seen] | None]:
        """Return what the original does in all of these settings."""
        return in_common(self.repeated(module, probes, settings, seconds))

    def alone(self, names: Sequence[str], module: str, steps: Steps, limit: float) -> list[Result]:
        """Run a probe on each version, in a new interpreter that holds nothing else."""
        points = [self._start(0, [self.versions[name]]) for name in names]
        try:
            for name, point in zip(names, points, strict=True):
                point.ask(
                    {"do": "load", "name": name, "version": _about(self.versions[name], point)}
                )
            more = {"seen": True, "limit": limit, "fresh": True, "seed": 0}
            return [
                _results(p, [n], module, [steps], more)[0]
                for n, p in zip(names, points, strict=True)
            ]
        finally:
            for point in points:
                point.close()

    def _checkpoint(self, setting: int, names: Sequence[str]) -> Checkpoint:
        self.warm([setting])
        point, loaded = self._warm[setting]
        for name in (name for name in names if name not in loaded):
            about = _about(self.versions[name], point)
            point.ask({"do": "load", "name": name, "version": about, "seed": setting})
            loaded.add(name)
        return point

    def _start(self, setting: int, versions: Sequence[Version]) -> Checkpoint:
        files = {
            f"{v.folder}/{name}": content
            for v in versions
            for name, content in v.program.files.items()
        }
        environment = {
            "PYTHONHASHSEED": str(setting),
            "PYTHONUTF8": "1",
            "TZ": ZONE,
            "OPENBLAS_NUM_THREADS": "1",
        }
        environment |= {"PYTHONWARNDEFAULTENCODING": "1"} if setting == WARNING else {}
        return self.sandbox.start(files, environment, {"fields": self._fields})


def is_fit(result: Result) -> bool:
    """Say whether a probe suited the code, and ran to its end."""
    return result["mood"] in ("ran", "raised")


def in_common(runs: Sequence[Sequence[Result]]) -> list[list[Seen] | None]:
    """Return what each probe did in every one of some runs: None, if nothing is the same."""
    probes = zip(*runs, strict=True)
    return [masked([r["seen"] for r in own]) if all(map(is_fit, own)) else None for own in probes]


def _about(version: Version, point: Checkpoint) -> Job:
    program = version.program
    return {
        "root": f"{point.root}/{version.folder}",
        "paths": program.paths,
        "tops": sorted(program.tops()),
        "loose": {program.module(file): file for file in program.loose},
        "overlay": version.overlay,
        "modules": version.modules,
    }


def _results(
    point: Checkpoint, names: Sequence[str], module: str, probes: Sequence[Steps], more: Job
) -> list[Result]:
    job = {"do": "run", "versions": names, "module": module, "probes": probes, "limit": LIMIT}
    reply = point.ask(job | more)
    results: list[Result] = reply["results"]
    if "ends" in reply and len(results) < len(probes):
        ended = {"mood": "ended", "side": reply["side"], "seen": [{"ends": reply["ends"]}]}
        results.append(ended | {"seconds": (job | more)["limit"]})
    return results
