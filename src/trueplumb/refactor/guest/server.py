"""The checkpoint: a confined process that has imported the program, and forks for every job.

It reads one JSON object a line, and answers each with one. The first says how to confine itself.
"""

import gc
import json
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from time import monotonic, process_time  # The real ones, bound before the clock is stopped.
from types import CodeType
from typing import Any

from .attempts import Attempt, Attempts, compared
from .chance import Chance
from .confinement import confine
from .descriptions import Seen, exception_name
from .folder import Saved
from .forks import Forks, libraries, limit, warm
from .hooks import Statements, Trace
from .importing import needs
from .results import NEXT_STEP, Job, Results, Run, mood_of
from .versions import NAMES, Version
from .watch import Watch

_LONGEST_IMPORT = 60
# The processor seconds up to which an import is no slower than a fork.
_QUICK_IMPORT = 0.01
# So few probes are no slower in a fork each.
_FEW = 4
# What a job may hold that bears on the import itself.
_AT_IMPORT = ("moment", "overlay")
# No small number that a probe passes for a file is this one.
_NOWHERE = 237


def serve() -> None:
    """Answer jobs until there are no more."""
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    setting = json.loads(jobs.readline())
    sys.path += [path for path in setting["path"] if path not in sys.path]
    sys.meta_path.append(needs.Metadata)
    Path(setting["scratch"], "work").mkdir(exist_ok=True)
    os.chdir(Path(setting["scratch"], "work"))
    # Audit hooks run in the order that they came in, and one that confines ends an attempt.
    trace = Trace()
    attempts, see = Attempts(setting["fields"], trace.marks), Watch(setting["fields"])
    see.stdin.reading = lambda: attempts.note("read its standard input")
    see.argv.reading = lambda: attempts.note("read its command line")
    means = confine(setting["readable"], setting["writable"], setting["use"])
    os.dup2(os.open(os.devnull, os.O_RDWR), _NOWHERE)
    _silence()
    forks = Forks([jobs.fileno(), replies.fileno()])

    def loop(reply: Job, answer: Callable[[Job], Job]) -> None:
        reply = reply | {"means": means}
        while True:
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
            if not (line := jobs.readline()):
                os._exit(0)
            reply = answer(json.loads(line))

    if "suite" in setting:
        from .suite.runner import Runner

        Runner(setting, see, trace, attempts, forks).serve(loop)
    with see:
        runner = _Runner(see, trace, attempts, forks, setting.get("linked", []))
        if first := setting.get("first"):
            # A library may import the program.
            Version(first | {"root": setting["root"] + first["root"]}).enter()
            warm(setting["libraries"])
        loop({}, runner.answer)


def _silence() -> None:
    """Have the standard streams lead nowhere, even if an earlier probe closed them."""
    for stream in (0, 1, 2):
        os.dup2(_NOWHERE, stream)


class _Runner:
    """Runs jobs."""

    def __init__(
        self, see: Watch, trace: Trace, attempts: Attempts, forks: Forks, linked: list[str]
    ) -> None:
        self._linked = linked
        self._versions: dict[int, Version] = {}
        self._see, self._trace, self._attempts, self._chance = see, trace, attempts, Chance()
        self._statements, self._forks = Statements(see.fields), forks
        self._at_import: set[int] = set()
        self._dated: set[str] = set()
        # The files that each version's import makes, which its probes start with.
        self._left: dict[Version, Saved] = {}

    def answer(self, job: dict[str, Any]) -> dict[str, Any]:
        self._see.sweep()
        if job["do"] == "run":
            self._preload(job)
            is_slow = any(self._versions[n].seconds > _QUICK_IMPORT for n in job["versions"])
            is_apart = job.get("fresh") and job["probes"] and job.keys().isdisjoint(_AT_IMPORT)
            return self._each_afresh(job) if is_slow and is_apart else self._ran(job)
        version = Version(job["version"])
        if job["do"] == "offers":
            return self._forks.run(self._offers(version), job["limit"])
        if job["do"] == "try":
            return self._forks.run(self._tried(version, job["supplies"]), job["limit"])
        # What is left is to load it here, and to note what its import runs and tries.
        self._trace.clear()
        self._attempts.begin(version.root)
        self._load(version, job)
        self._versions[job["name"]], version.attempts = version, self._attempts.end()
        self._at_import.update(self._trace.marks)
        # A fork then copies no page just because the collector looked at it.
        gc.freeze()
        return {}

    def _preload(self, job: Job) -> None:
        """Import the modules that probes name, or each would run out of time on doing that."""
        named = {*re.findall(r"load\('([\w.]+)'\)", " ".join(map(" ".join, job["probes"])))}
        for version in (self._versions[name] for name in job["versions"] if named):
            version.enter()
            for name in sorted(named - sys.modules.keys() - version.failures.keys()):
                try:
                    import_module(name)
                except BaseException as error:
                    version.failures[name] = error

    def _tried(self, version: Version, supplies: bool) -> Iterator[dict[str, Any]]:
        """Import each module where one that hangs or exits does no harm, and describe it."""
        from .reflection import reflect

        for name in version.about["modules"]:
            known = {*sys.modules}
            error, needed = self._imported(version, name, supplies)
            if error is None:
                yield (
                    reflect(sys.modules[name], version, self._see.fields)
                    | needed
                    | {"libraries": libraries(known)}
                )
                continue
            root, frames = f"{version.root}/", traceback.extract_tb(error.__traceback__)
            inside = [frame for frame in frames if frame.filename.startswith(root)]
            yield {
                "raises": exception_name(error),
                "message": " ".join(str(error).replace(root, "").split())[:300],
                "where": inside and [inside[-1].filename.removeprefix(root), inside[-1].lineno],
                "lacking": isinstance(error, (ModuleNotFoundError, OSError)),
            }

    def _offers(self, version: Version) -> Iterator[Job]:
        from .suite.offers import offers

        self._load(version, {"seed": 0})
        yield from offers(sys.modules[version.about["modules"][0]])

    def _imported(
        self, version: Version, name: str, supplies: bool
    ) -> tuple[BaseException | None, Job]:
        """Return how an import fails, or else the `variables` that it needed, if it `supplies`."""
        first, variables, tried = None, dict[str, str](), set[tuple[str, str]]()
        while True:
            self._attempts.begin(version.root)
            self._load(version, {"module": name, "seed": 0})
            read = (own.what.partition("environment variable ")[2] for own in self._attempts.end())
            if (error := version.failures.get(name)) is None:
                return None, {"variables": variables}
            first = first or error
            more = needs.variables_for(
                error, [own for own in read if own and own not in os.environ]
            )
            if not supplies or more.items() <= tried:
                for own in variables:
                    os.environ.pop(own, None)
                return first, {}
            variables, tried = variables | more, tried | {*more.items()}
            os.environ.update(more)

    def _load(self, version: Version, job: dict[str, Any]) -> None:
        """Import a version afresh, at the same time and with the same luck as any other."""
        self._rewind(job, -1 - job["seed"] & 0xFFFFFFFF)
        with needs.linked(version.root, self._linked):
            version.load(job.get("module"))
        version.dated = self._see.clock.dated
        self._left[version] = self._see.folder.saved()

    def _rewind(self, job: dict[str, Any], seed: int) -> None:
        self._see.reset(job.get("laid_open", ()))
        self._see.clock.reset(job.get("running", 0))
        if "moment" in job:
            self._see.clock.advance(job["moment"])
        self._chance.reset(seed)

    def _each_afresh(self, job: Job) -> Job:
        """Run each probe in a fork of its own, which is quicker than a large program's import."""
        if job.get("seen") and job["probes"][_FEW:] and (shared := self._in_any_order(job)):
            return shared
        if not job.get("seen") and job["probes"][_FEW:]:
            # Only a difference needs to be told from what the probes leave for one another.
            shared = self._ran(job | {"fresh": False})
            self._see.sweep()
            if "ends" not in shared and not any(r.get("differs") for r in shared["results"]):
                return shared
        results, deadline = list[Job](), monotonic() + job.get("seconds", 3_600)
        for at in range(len(job["probes"])):
            one = {name: job[name][at : at + 1] for name in ("probes", "expected") if name in job}
            reply = self._ran(job | one | {"fresh": False})
            results += reply["results"]
            self._see.sweep()
            job["seed"] += job.get("reseed", 0)
            if "ends" in reply or is_last(results[-1], job, deadline):
                break
        return reply | {"results": results}

    def _in_any_order(self, job: Job) -> Job | None:
        """Probes that do the same backwards leave nothing behind, and so can share a fork."""
        if job.get("reseed") or "expected" in job or job["versions"][1:]:
            return None
        forth = self._ran(job | {"fresh": False})
        self._see.sweep()
        if job.get("independent") and "ends" not in forth:
            return forth
        probes = job["probes"][: len(forth["results"])][::-1]
        back = self._ran(job | {"fresh": False, "probes": probes, "seconds": 3_600})
        self._see.sweep()
        seen, again = ([result["seen"] for result in own["results"]] for own in (forth, back))
        is_alike = seen == again[::-1] and "ends" not in forth
        return forth | {"independent": True} if is_alike else None

    def _ran(self, job: Job) -> Job:
        return self._forks.run(self._run(job), 5 * job["limit"] + _LONGEST_IMPORT / 4, warming=True)

    def _run(self, job: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Run each probe on one version or two, as a rule up to the first that `differs`."""
        versions = [self._versions[name] for name in job["versions"]]
        if "overlay" in job:
            limit(job["limit"] + 1 + 3 * versions[-1].seconds)
            versions[-1] = Version(versions[-1].about | {"overlay": job["overlay"]})
            self._forks.at(len(versions) - 1)
            self._load(versions[-1], job)
        trace, results = self._trace, Results(job)
        self._statements.omitted = job.get("omitted", -1)
        if job.get("told"):
            self._see.longest = 100_000
        deadline = monotonic() + job.get("seconds", 3_600)
        for at, steps in enumerate(job["probes"]):
            code = [compile(step, "<probe>", "eval") for step in steps]
            started = process_time()
            self._trace.clear()
            self._dated.clear()
            job["seed"] += job.get("reseed", 0)
            ours, theirs = self._one(versions[0], 0, code, job), None
            if len(versions) > 1 and results.is_compared(ours):
                theirs = self._one(versions[1], 1, code, job)
            limit(0)
            result = results.of(at, ours, theirs, trace.marks) | dict.fromkeys(self._dated, True)
            results.cover(result, ours, trace.marks, trace.features, trace.operands)
            if "known" in job and not at:
                result["at_import"] = sorted(self._at_import)
                tried = compared(versions[0].attempts, versions[-1].attempts)
                result["blocked_at_import"] = [*tried]
            result["seconds"] = round(process_time() - started, 6)
            yield result
            if is_last(result, job, deadline):
                return

    def _one(self, version: Version, side: int, code: list[CodeType], job: dict[str, Any]) -> Run:
        self._forks.at(side)
        _silence()
        if job.get("fresh"):
            limit(job["limit"] + 1 + 3 * version.seconds)
            self._load(version, job)
        if version.dated:
            self._dated.add("dated_at_import")
        version.enter()
        if error := version.failures.get(job["module"]):
            return Run([{"import": exception_name(error)}], "unusable")
        see, seen, mood, tried = self._see, list[Seen](), "ran", list[Attempt]()
        names = {**NAMES, "load": import_module, "m": import_module(job["module"]), "see": see}
        see.root = version.root
        self._rewind(job, job["seed"])
        see.folder.restore(self._left[version])
        self._statements.taken("")
        texts = (own for step in code for own in step.co_consts if isinstance(own, str))
        given = None if job.get("variables") is None else [*texts, *job["variables"]]
        limit(job["limit"])
        first = next((step for step in code if step.co_names[:2] == ("see", "new")), None)
        for step in code:
            self._trace.marks += [NEXT_STEP] if job.get("told") else []
            if given is not None:
                self._attempts.begin(see.root, given)
            try:
                seen.append(eval(step, names))  # noqa: S307 - this is the sandbox
            except BaseException as error:
                return Run([*seen, {"arguments": f"raise {exception_name(error)}"}], "unusable")
            finally:
                tried += self._attempts.end()
            if see.clock.dated:
                self._dated.add("dated")
            if (latest := mood_of(see.error)) == "spent":
                return Run(seen, latest)
            mood = mood if mood == "misfit" else latest
            if "raises" in seen[-1] and step is first:
                break
        return Run(seen, mood, tried, self._statements.taken(version.root))


def is_last(result: Job, job: Job, deadline: float) -> bool:
    """Say whether a job stops after a result."""
    return bool(result.get("differs") and job.get("stop", True)) or monotonic() > deadline
