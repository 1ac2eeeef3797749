"""The checkpoint: a confined process that has imported the program, and forks for every job.

It reads one JSON object a line, and answers each with one. The first says how to confine itself.
"""

import contextlib
import gc
import json
import mmap
import opcode
import os
import select
import signal
import struct
import sys
import traceback
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from time import monotonic, process_time  # The real ones, bound before the clock is stopped.
from types import CodeType
from typing import Any

from .attempts import Attempt, Attempts, compared
from .chance import Chance
from .confinement import confine, forbid_processes
from .descriptions import SLOW, Seen, agrees, exception_name
from .hooks import Statements, Trace, unmatched
from .versions import NAMES, Version
from .watch import Watch

_LONGEST_IMPORT = 60
_SIZE = 1 << 23
# The bytes written so far, and which of a probe's versions is running.
_HEAD = struct.Struct("II")
_MOST_PATHS = 300
_OUTCOMES = (None, "None", "True", "False", "0", "0.0", "''", "[]", "{}")


def serve() -> None:
    """Answer jobs until there are no more."""
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    setting = json.loads(jobs.readline())
    sys.path += [path for path in setting["path"] if path not in sys.path]
    Path(setting["scratch"], "work").mkdir(exist_ok=True)
    os.chdir(Path(setting["scratch"], "work"))
    # Audit hooks run in the order that they came in, and one that confines ends an attempt.
    trace = Trace()
    attempts, see = Attempts(setting["fields"], trace.marks), Watch(setting["fields"])
    means = confine(setting["readable"], setting["scratch"], setting["use"])
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    with see:
        runner, reply = _Runner(see, trace, attempts), dict[str, Any](means=means)
        while True:
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
            if not (line := jobs.readline()):
                os._exit(0)
            reply = runner.answer(json.loads(line))
            see.sweep()


class _Runner:
    """Runs jobs. A fork reports through shared memory, which outlives its sudden death."""

    def __init__(self, see: Watch, trace: Trace, attempts: Attempts) -> None:
        self._versions: dict[int, Version] = {}
        self._see, self._trace, self._attempts, self._chance = see, trace, attempts, Chance()
        self._statements = Statements(see.fields)
        see.stdin.reading = lambda: attempts.note("read its standard input")
        see.argv.reading = lambda: attempts.note("read its command line")
        self._memory = mmap.mmap(-1, _SIZE)
        self._end = _HEAD.size
        self._at_import: set[int] = set()
        self._dated: set[str] = set()

    def answer(self, job: dict[str, Any]) -> dict[str, Any]:
        if job["do"] == "run":
            return self._forked(self._run(job), 5 * job["limit"] + _LONGEST_IMPORT / 4)
        version = Version(job["version"])
        if job["do"] == "record":
            from .recorder import record

            return self._forked(record(version, job["tests"]), job["limit"])
        if job["do"] == "try":
            return self._forked(self._tried(version), job["limit"])
        # What is left is to load it here, and to note what its import runs and tries.
        self._trace.clear()
        self._attempts.begin(version.root)
        self._load(version, job)
        self._versions[job["name"]], version.attempts = version, self._attempts.end()
        self._at_import.update(self._trace.marks)
        # A fork then copies no page just because the collector looked at it.
        gc.freeze()
        return {}

    def _tried(self, version: Version) -> Iterator[dict[str, Any]]:
        """Import each module where one that hangs or exits does no harm, and describe it."""
        from .reflection import reflect

        for name in version.about["modules"]:
            self._load(version, {"module": name, "seed": 0})
            if (error := version.failures.get(name)) is None:
                yield reflect(sys.modules[name], version, self._see.fields)
                continue
            root, frames = f"{version.root}/", traceback.extract_tb(error.__traceback__)
            inside = [frame for frame in frames if frame.filename.startswith(root)]
            yield {
                "raises": exception_name(error),
                "message": str(error).replace(root, "")[:300],
                "where": inside and [inside[-1].filename.removeprefix(root), inside[-1].lineno],
                "lacking": isinstance(error, (ModuleNotFoundError, OSError)),
            }

    def _load(self, version: Version, job: dict[str, Any]) -> None:
        """Import a version afresh, at the same time and with the same luck as any other."""
        self._rewind(job, -1 - job["seed"] & 0xFFFFFFFF)
        version.load(job.get("module"))

    def _rewind(self, job: dict[str, Any], seed: int) -> None:
        self._see.reset(job.get("laid_open", ()))
        self._see.clock.reset(job.get("running", 0))
        if "moment" in job:
            self._see.clock.advance(job["moment"])
        self._chance.reset(seed)

    def _forked(self, work: Iterator[Any], seconds: float) -> dict[str, Any]:
        """Return what `work` yields in a fork, and how that ended if it was early.

        The fork is killed after `seconds` in which it yields nothing.
        """
        self._end = _HEAD.size
        self._at(0)
        alive, dying = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.closerange(3, dying)
                forbid_processes()
                for result in work:
                    line = json.dumps(result).encode() + b","
                    self._memory[self._end : self._end + len(line)] = line
                    self._end += len(line)
                    self._at(0)
                    if self._end > _SIZE // 2:
                        break
                self._at(255)
            finally:
                os._exit(0)
        os.close(dying)
        status = self._wait(pid, alive, seconds)
        end, side = _HEAD.unpack_from(self._memory)
        results = json.loads(b"[" + self._memory[_HEAD.size : end][:-1] + b"]")
        return {"results": results} | ({} if side == 255 else {"side": side, "ends": status})

    def _run(self, job: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Run each probe on one version or two.

        A result holds what was `seen` if the job asks for that. It stops at the first probe that
        `differs`, from the other version or from what is `expected`.
        """
        versions = [self._versions[name] for name in job["versions"]]
        if "overlay" in job:
            self._limit(job["limit"] + 1 + 3 * versions[-1].seconds)
            versions[-1] = Version(versions[-1].about | {"overlay": job["overlay"]})
            self._at(len(versions) - 1)
            self._load(versions[-1], job)
        known, paths = set(job.get("known", ())), set(job.get("paths", ()))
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
            seen, mood, ours = self._one(versions[0], 0, code, job)
            result: dict[str, Any] = {"mood": mood}
            if len(versions) > 1 and mood not in ("unusable", "spent", job.get("skip")):
                given = self._statements.taken(versions[0].root)
                other, _, theirs = self._one(versions[1], 1, code, job)
                if lone := [*unmatched(given, self._statements.taken(versions[1].root))]:
                    result["unmatched"] = lone
                result["differs"] = seen != other
                if job.get("told") and seen != other:
                    result |= {"pair": [seen, other], "reached": sorted(self._trace.marks)}
                if ours or theirs:
                    result["blocked"] = [*compared(ours, theirs)]
            elif "expected" in job:
                result["differs"] = not agrees(job["expected"][at], seen)
            self._limit(0)
            result |= dict.fromkeys(self._dated, True)
            if job.get("seen"):
                result["seen"] = seen
            if "known" in job and mood != job.get("skip"):
                reached, result["outcome"] = frozenset(self._trace.marks), _outcome(seen[-1])
                new = self._trace.features() - known
                path = hash((reached, result["outcome"], "dated" in result))
                if new or (path not in paths and len(paths) < _MOST_PATHS):
                    known |= new
                    paths.add(path)
                    result |= {"new": sorted(new), "path": path, "reached": sorted(reached)}
                    result["operands"] = self._trace.operands()
            if "known" in job and not at:
                result["at_import"] = sorted(self._at_import)
                tried = compared(versions[0].attempts, versions[-1].attempts)
                result["blocked_at_import"] = [*tried]
            result["seconds"] = round(process_time() - started, 6)
            yield result
            if (result.get("differs") and job.get("stop", True)) or monotonic() > deadline:
                return

    def _one(
        self, version: Version, side: int, code: list[CodeType], job: dict[str, Any]
    ) -> tuple[list[Seen], str, list[Attempt]]:
        """Return what each step did, whether the input suited the version, and what it lacked."""
        self._at(side)
        if job.get("fresh"):
            self._limit(job["limit"] + 1 + 3 * version.seconds)
            self._load(version, job)
            if self._see.clock.dated:
                self._dated.add("dated_at_import")
        version.enter()
        if error := version.failures.get(job["module"]):
            return [{"import": exception_name(error)}], "unusable", []
        see, seen, mood, tried = self._see, [], "ran", list[Attempt]()
        names = {**NAMES, "load": import_module, "m": import_module(job["module"]), "see": see}
        see.root = version.root
        self._rewind(job, job["seed"])
        self._statements.taken("")
        texts = (own for step in code for own in step.co_consts if isinstance(own, str))
        given = None if job.get("variables") is None else [*texts, *job["variables"]]
        self._limit(job["limit"])
        first = next((step for step in code if "until" not in step.co_names[:2]), None)
        for step in code:
            if given is not None:
                self._attempts.begin(see.root, given)
            try:
                seen.append(eval(step, names))  # noqa: S307 - this is the sandbox
            except BaseException as error:
                return [*seen, {"arguments": f"raise {exception_name(error)}"}], "unusable", []
            finally:
                tried += self._attempts.end()
            if see.clock.dated:
                self._dated.add("dated")
            if isinstance(see.error, (MemoryError, RecursionError)):
                return seen, "spent", []
            if see.error is not None and mood != "misfit":
                mood = "misfit" if _is_misfit(see.error) else "raised"
            if "raises" in seen[-1] and step is first and "new" in step.co_names[:2]:
                break
        return seen, mood, tried

    def _limit(self, seconds: float) -> None:
        """Have the system kill this process, after so much work or a much longer wait."""
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds and 4 * seconds + 0.5)

    def _at(self, side: int) -> None:
        _HEAD.pack_into(self._memory, 0, self._end, side)

    def _wait(self, pid: int, alive: int, seconds: float) -> str:
        before, stuck = _HEAD.unpack_from(self._memory), False
        while not stuck and not select.select([alive], [], [], seconds)[0]:
            now = _HEAD.unpack_from(self._memory)
            before, stuck = now, now == before
        os.close(alive)
        # The pipe closes when a process starts to die, and by then its status is settled.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if stuck or -code in (signal.SIGPROF, signal.SIGALRM):
            return SLOW
        return f"with the exit code {code}" if code >= 0 else f"by {signal.Signals(-code).name}"


def _outcome(seen: Seen) -> int:
    """Sort a result coarsely, since `return a == b` has two outcomes on one path."""
    returned = seen.get("returns")
    return _OUTCOMES.index(returned) if returned in _OUTCOMES else len(_OUTCOMES)


def _is_misfit(error: BaseException) -> bool:
    """Say whether Python itself, and no `raise` in the code, found a value of the wrong type."""
    if not isinstance(error, (TypeError, AttributeError)) or (last := error.__traceback__) is None:
        return False
    while last.tb_next is not None:
        last = last.tb_next
    return last.tb_frame.f_code.co_code[last.tb_lasti] != opcode.opmap["RAISE_VARARGS"]
