"""The checkpoint: a confined process that has imported the program, and forks for every job.

It reads one JSON object a line, and answers each with one. The first says how to confine itself.
"""

import gc
import json
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .attempts import Attempts
from .confinement import confine
from .descriptions import exception_name
from .runner import Runner
from .trace import Trace
from .versions import Version
from .watch import Watch

_LONGEST_IMPORT = 60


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
        runner, reply = Runner(see, trace, attempts), dict[str, Any](means=means)
        while True:
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()
            if not (line := jobs.readline()):
                os._exit(0)
            reply = _answer(runner, json.loads(line))
            see.sweep()


def _answer(runner: Runner, job: dict[str, Any]) -> dict[str, Any]:
    if job["do"] == "run":
        return runner.forked(lambda: runner.run(job), 5 * job["limit"] + _LONGEST_IMPORT / 4)
    version = Version(job["version"])
    if job["do"] == "load":
        runner.add(version, job)
        # A fork then copies no page just because the collector looked at it.
        gc.freeze()
        return {}
    if job["do"] == "record":
        return runner.forked(lambda: _recorded(version, job["tests"]), job["limit"])
    return runner.forked(lambda: _tried(runner, version), job["limit"])


def _recorded(version: Version, tests: list[str]) -> Iterator[dict[str, Any]]:
    from .recorder import record

    yield record(version, tests)


def _tried(runner: Runner, version: Version) -> Iterator[dict[str, Any]]:
    """Import each module in a fork, where one that hangs or exits does no harm, and describe it."""
    from .reflection import reflect

    root = version.about["root"]
    for name in version.about["modules"]:
        runner.load(version, {"module": name, "seed": 0})
        if (error := version.failures.get(name)) is None:
            yield reflect(sys.modules[name], version, runner.fields)
            continue
        own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(root)]
        yield {
            "raises": exception_name(error),
            "message": str(error).replace(f"{root}/", "")[:300],
            "where": own and [own[-1].filename[len(root) + 1 :], own[-1].lineno],
            "lacking": isinstance(error, (ModuleNotFoundError, OSError)),
        }
