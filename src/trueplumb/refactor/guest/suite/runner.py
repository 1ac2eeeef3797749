"""A checkpoint that holds one version with its tests collected, and forks for every test."""

import contextlib
import gc
import math
import os
import random
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from time import monotonic, process_time  # The real ones, bound before the clock is stopped.
from types import CodeType, SimpleNamespace
from typing import Any

from ..attempts import Attempts
from ..chance import Chance
from ..clock import replace
from ..descriptions import SLOW
from ..forks import Forks, limit
from ..hooks import REPORTS, Statements, Trace
from ..results import Job, Run, is_accident, mood_of
from ..versions import NAMES, Version
from ..watch import Watch
from .calls import Call, Replay
from .functions import Functions
from .session import Session
from .sweep import Sweep, in_order

# The processor seconds that one test may take. A call among real objects may take longer than a
# probe by this factor.
_LONGEST_TEST, _SLOWER, _LONGEST_COLLECTING = 6, 4, 15
# The share of its time after which a sweep ends, once it has reached every changed place or
# has met no call for that long.
_ENOUGH = 0.3
_IN_ITS_FOLDER = re.compile(r"use the \w+ '(pytest/|tmp|\.\w)")


class Runner:
    """Works on a copy of the version, since tests may write beside themselves."""

    def __init__(
        self, setting: Job, see: Watch, trace: Trace, attempts: Attempts, forks: Forks
    ) -> None:
        self._about, self._see, self._trace = setting["suite"], see, trace
        self._attempts, self._forks, self._chance = attempts, forks, Chance()
        self._statements = Statements(see.fields)
        self._source, self._scratch = setting["root"], setting["scratch"]
        see.root = root = f"{self._scratch}/project"
        self._version = Version(self._about["version"] | {"root": root, "overlay": {}})
        self._session, self._functions = Session(root, self._about["seconds"]), Functions(root)
        self._overlays: dict[int, tuple[dict[str, str], dict[str, dict[CodeType, CodeType]]]] = {}
        self._files: dict[str, tuple[int, int]] = {}

    def serve(self, loop: Callable[[Job, Callable[[Job], Job]], None]) -> None:
        """Collect the tests, and then answer jobs. The first reply says how that went."""
        see, version, session = self._see, self._version, self._session
        shutil.copytree(self._source, version.root, copy_function=shutil.copyfile)
        # pytest looks for its settings no further than this.
        Path(self._scratch, "pytest.ini").touch()
        for stand_in in (*see.clock.stand_ins(), (tempfile, "tempdir", see.folder.path)):
            replace(*stand_in)
        sys.path[:0] = version.paths
        version.enter()
        self._chance.reset(0)

        def opened() -> None:
            self._functions.load(self._about["modules"])
            limit(0)
            gc.freeze()
            self._files = dict(_listing(self._scratch))
            about = {"tests": len(session.items), "broken": session.broken, "left": session.left}
            loop(about, self._answer)

        limit(_LONGEST_COLLECTING)
        problem = session.open(self._about["files"], f"{see.folder.path}/pytest", opened)
        limit(0)
        loop({"problem": problem}, self._answer)

    def _answer(self, job: Job) -> Job:
        if job["do"] == "load":
            overlay = {file: text for file, text in job["overlay"].items() if self._has(file)}
            pairs = {file: self._functions.pairs(file, text) for file, text in overlay.items()}
            self._overlays[job["name"]] = overlay, pairs
            return {}
        if job["do"] == "sweep":
            return self._swept(job)
        return self._forked(self._whole(job) if job["do"] == "test" else self._call(job))

    def _has(self, file: str) -> bool:
        return Path(self._version.root, file).is_file()

    def _forked(self, work: Iterator[Any]) -> Job:
        """Do work in a fork, and then undo what that did to any file."""
        reply = self._forks.run(work, 5 * _LONGEST_TEST, warming=True)
        now = dict(_listing(self._scratch))
        for path in sorted(now.keys() - self._files.keys(), reverse=True):
            with contextlib.suppress(OSError):
                Path(path).rmdir() if now[path] == (0, 0) else Path(path).unlink()
        if changed := [path for path in sorted(self._files) if self._files[path] != now.get(path)]:
            for path in changed:
                with contextlib.suppress(OSError):
                    if self._files[path] == (0, 0):
                        Path(path).mkdir()
                    else:
                        shutil.copyfile(path.replace(self._version.root, self._source, 1), path)
            self._files = dict(_listing(self._scratch))
        return reply

    def _overlay(self, job: Job) -> None:
        """Have the program run the code of the job's version from here on."""
        overlay, pairs = self._overlays[job["name"]]
        self._version.overlay = {f"{self._version.root}/{f}": text for f, text in overlay.items()}
        self._statements.omitted = job.get("omitted", -1)
        if overlay:
            self._functions.look()
        for file, text in overlay.items():
            for function in self._functions.of(file) if REPORTS in text[-40:] else ():
                function.__globals__[REPORTS] = 1
            self._functions.recode(file, pairs[file])

    def _begin(self) -> None:
        """Any test starts at the same time and with the same luck."""
        self._see.clock.reset()
        self._chance.reset(0)
        limit(_LONGEST_TEST)

    def _swept(self, job: Job) -> Job:
        """Run the tests for some `seconds`. One that ends its process is passed over."""
        tests, results, started = in_order(self._session, job), list[Job](), monotonic()
        tests = [test for test in tests if test in job["only"]] if "only" in job else tests

        def work(left: list[str]) -> Iterator[Job]:
            see, aimed = self._see, {*job["aimed"]}.difference(*(r["marks"] for r in results))
            enough = max(_ENOUGH * job["seconds"], min(job["seconds"], 1.5))
            sweep = Sweep(job, self._about["modules"], self._functions, see, self._trace)
            self._overlay(job)
            longest, useful = float(_LONGEST_TEST), math.inf
            for test, following in zip(left, [*left[1:], None], strict=True):
                self._begin()
                limit(min(max(job["seconds"] - monotonic() + started, 0) + 1, longest))
                yield (result := sweep.of(self._session, test, following))
                aimed.difference_update(result["marks"])
                if result["calls"]:
                    # Once there are calls to go by, no test is worth waiting long for.
                    useful = monotonic() - started
                    longest = min(1 + 3 * result["seconds"], _LONGEST_TEST)
                end = min(job["seconds"], useful + enough) if aimed else enough
                if monotonic() - started > end:
                    yield {"enough": True}
                    return

        while left := tests[len(results) :]:
            reply = self._forked(work(left))
            results += reply["results"]
            if results[-1:] == [{"enough": True}]:
                return {"results": results[:-1]}
            if monotonic() - started > job["seconds"]:
                break
            if "ends" in reply and len(results) < len(tests):
                ended: Job = {"outcome": "failed", "error": f"it ends {reply['ends']}", "marks": []}
                ended |= {"patches": False, "seconds": 0, "is_slow": reply["ends"] == SLOW}
                results.append(ended | {"test": tests[len(results)], "calls": {}, "written": {}})
        return {"results": results}

    def _whole(self, job: Job) -> Iterator[str]:
        self._overlay(job)
        self._begin()
        limit(job["limit"])
        yield self._session.run(job["test"])[0]

    def _call(self, job: Job) -> Iterator[Job]:
        """Yield nothing. A probe that gets to its call sends the result from there."""
        see = self._see
        self._begin()
        if "moment" in job:
            see.clock.advance(job["moment"])
        steps = SimpleNamespace(test=Replay, until=see.until, wait=see.wait)
        names = {**NAMES, "load": import_module, "see": steps}
        *before, replay = (eval(step, names) for step in job["steps"])  # noqa: S307 - the sandbox

        def take(call: Call) -> None:
            try:
                self._forks.send(self._taken(call, job, before, bool(replay.literals)))
            finally:
                self._forks.end()

        replay.run(self._session, self._functions, take)
        yield from ()

    def _taken(self, call: Call, job: Job, before: list[Any], is_varied: bool) -> Job:
        see, trace = self._see, self._trace
        see.longest = 100_000 if job.get("told") else see.longest
        see.reset(job.get("laid_open", ()))
        given = call.given(see)
        self._overlay(job)
        see.__enter__().adopt()
        if job.get("running"):
            see.clock.reset(job["running"])
        see.clock.dated = False
        self._chance.reset(job["seed"])
        trace.clear()
        if job.get("variables") is not None:
            self._attempts.begin(see.root, [*job["variables"], *os.environ])
        self._forks.at(1)
        limit(_SLOWER * job["limit"])
        luck, started, seen = (
            random.getstate(),
            process_time(),
            call.seen(see, listens=self._about["listens"]),
        )
        limit(0)
        # A file that the test's own folders lack is lacking outside the sandbox too.
        attempts = [own for own in self._attempts.end() if not _IN_ITS_FOLDER.match(own.what)]
        mood = mood_of(see.error)
        # Other literals may have set up what the code was never meant for.
        if is_varied and see.error is not None and is_accident(see.error):
            mood = "misfit"
        statements = self._statements.taken(see.root)
        return {
            "run": Run([*before, {"given": given, **seen}], mood, attempts, statements),
            "marks": sorted({*trace.marks}),
            "features": sorted(trace.features()),
            "operands": trace.operands(),
            "dated": see.clock.dated,
            "drew": luck != random.getstate(),
            "whole": process_time(),
            "seconds": round(process_time() - started, 6),
        }


def _listing(folder: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield each file with its time and size, and each folder with zeros."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        # Hypothesis keeps tables there, which are slow to make.
        for entry in (entry for entry in entries if entry.name != ".hypothesis"):
            if entry.is_dir(follow_symlinks=False):
                yield entry.path, (0, 0)
                yield from _listing(entry.path)
            else:
                status = entry.stat(follow_symlinks=False)
                yield entry.path, (status.st_mtime_ns, status.st_size)
