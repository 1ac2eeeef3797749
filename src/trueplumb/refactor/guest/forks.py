"""Do work in a fork, which reports through shared memory that outlives its sudden death."""

import contextlib
import gc
import json
import mmap
import os
import select
import signal
import struct
import sys
from collections.abc import Collection, Iterable
from importlib import import_module
from time import clock_gettime
from typing import Any, NoReturn

from .confinement import forbid_processes
from .descriptions import SLOW
from .results import Job
from .versions import Version

_SIZE = 1 << 23
# The bytes written so far, and which of a probe's versions is running.
_HEAD = struct.Struct("II")
_DONE = 255
# A fork that works for less than the second of these in the first is waiting for what never comes.
_GLANCE, _IDLE = 1.0, 0.001


class Forks:
    """One fork runs at a time, without the `private` files. It calls `send`, `at` and `end`."""

    def __init__(self, private: list[int]) -> None:
        self._private, self._memory = private, mmap.mmap(-1, _SIZE)
        self._end = _HEAD.size
        self._modules: set[str] | None = None

    def run(self, work: Iterable[Any], seconds: float, *, warming: bool = False) -> Job:
        """Return the `results` that `work` yields in a fork, and how that `ends` if it is early.

        The fork is killed after `seconds` in which it yields nothing, or once it only waits. If it
        is `warming`, the libraries that it imports are then imported here, for later forks.
        """
        self._end = _HEAD.size
        self.at(0)
        alive, dying = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                self._modules = set(sys.modules) if warming else None
                for descriptor in (alive, *self._private):
                    os.close(descriptor)
                forbid_processes()
                for result in work:
                    self.send(result)
                    if self._end > _SIZE // 2:
                        break
                self.end()
            finally:
                os._exit(0)
        os.close(dying)
        status = self._wait(pid, alive, seconds)
        end, side = _HEAD.unpack_from(self._memory)
        results = json.loads(b"[" + self._memory[_HEAD.size : end][:-1] + b"]")
        if side != _DONE:
            return {"results": results, "side": side, "ends": status}
        warm(results.pop())
        return {"results": results}

    def send(self, result: Any) -> None:
        """Report a result."""
        line = json.dumps(result).encode() + b","
        self._memory[self._end : self._end + len(line)] = line
        self._end += len(line)
        self.at(0)

    def at(self, side: int) -> None:
        """Say which version is running."""
        _HEAD.pack_into(self._memory, 0, self._end, side)

    def end(self) -> NoReturn:
        """End the fork, from however deep in its work."""
        limit(0)
        self.send([] if self._modules is None else libraries(self._modules))
        self.at(_DONE)
        os._exit(0)

    def _wait(self, pid: int, alive: int, seconds: float) -> str:
        before, waited, worked, stuck = _HEAD.unpack_from(self._memory), 0.0, 0.0, False
        while not stuck and not select.select([alive], [], [], _GLANCE)[0]:
            now, work = _HEAD.unpack_from(self._memory), _processor_seconds(pid)
            waited = waited + _GLANCE if now == before else 0
            stuck = waited >= seconds or bool(waited and work and work - worked < _IDLE)
            before, worked = now, work
        os.close(alive)
        # The pipe closes when a process starts to die, and by then its status is settled.
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if stuck or -code in (signal.SIGPROF, signal.SIGALRM):
            return SLOW
        return f"with the exit code {code}" if code >= 0 else f"by {signal.Signals(-code).name}"


def libraries(known: Collection[str]) -> list[str]:
    """Name the libraries' modules that have been imported, but for some that are known."""
    return [name for name in [*sys.modules] if name not in known and _is_library(name)]


def warm(names: Iterable[str]) -> None:
    """Import libraries. A fork then copies no page just because the collector looked at it."""
    for name in names:
        with contextlib.suppress(BaseException):
            import_module(name)
        gc.freeze()


def limit(seconds: float) -> None:
    """Have the system kill this process, after so much work or a much longer wait."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds and 4 * seconds + 0.5)


def _processor_seconds(pid: int) -> float:
    """Return 0 where the system does not say. Linux gives each process a clock."""
    try:
        return clock_gettime(~pid << 3 | 2) if sys.platform == "linux" else 0.0
    except OSError:
        return 0.0


def _is_library(name: str) -> bool:
    top = name.partition(".")[0]
    if Version.current is not None and top in Version.current.tops:
        return False
    file = str(getattr(sys.modules.get(top), "__file__", ""))
    return top in sys.stdlib_module_names or "-packages" in file
