"""Give a call its standard input, files and clients, and answer the commands that it runs."""

import contextlib
import errno
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from ..descriptions import Seen
from ..effects import command_in_words, stack
from ..streams import Endless

_MOST = 25


class ProcessSteps:
    """A command's outcome is "missing", "timeout", or a dict of its code, out and err."""

    def __init__(self, see: Any) -> None:
        self._see, self._outcomes, self._count = see, list[Any](), 0
        kind: Any = subprocess.Popen
        self._real = kind._execute_child, kind.communicate, kind.wait

    def typed(self, text: str) -> Seen:
        """Have this on the standard input."""
        stream = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8")
        self._see.replace(self._see.streams, "stdin", stream)
        return {}

    def file(self, name: str, text: str) -> Seen:
        """Have a file of this name in the probe's folder."""
        (path := Path(self._see.folder.path, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode(errors="replace"))
        self._see.adopt()
        return {}

    def database(self, name: str, file: str) -> Seen:
        """Have a connection to the SQLite database of this name open a file of the probe's."""
        import sqlite3

        see, real, given = self._see, sqlite3.connect, str(Path(file).absolute())

        def connect(database: Any, *args: Any, **kwargs: Any) -> Any:
            path = see.shortened(os.path.abspath(database)).removeprefix("./")  # noqa: PTH100
            return real(given if path == name else database, *args, **kwargs)

        see.replace(sqlite3, "connect", connect)
        see.adopt()
        return {}

    def client(self, module: Any, name: str, fake: Any) -> Seen:
        """Put a fake in the place of a global, in each of the package's modules that holds it."""
        real, top = getattr(module, name), module.__name__.partition(".")[0]
        for own in [own for key, own in sys.modules.items() if key.partition(".")[0] == top]:
            for alias in [key for key, value in vars(own).items() if value is real]:
                self._see.replace(own, alias, fake)
        return {}

    def answer(self, *outcomes: Any) -> Seen:
        """Give these outcomes in turn, and the last for ever. No process is started."""
        self._outcomes, (start, communicate, wait) = [*outcomes], self._real

        def started(process: Any, *args: Any) -> None:
            # An event loop would watch for a real process.
            is_watched = any("asyncio/unix" in own.f_code.co_filename for own in stack())
            (start if is_watched else self._start)(process, *args)

        def talked(process: Any, input: Any = None, timeout: Any = None) -> Any:
            self._limit(process, timeout)
            return communicate(process, input)

        def waited(process: Any, timeout: Any = None) -> Any:
            self._limit(process, timeout)
            with contextlib.suppress(AttributeError, OSError):
                if given := os.read(process.given, 1 << 16):
                    self._see.note("tries", f"give it {given!r}")
            return wait(process)

        def system(command: str) -> int:
            return subprocess.call(command, shell=True) << 8  # noqa: S602 - it is only noted

        self._see.replace(os, "system", system)
        for name, own in (("_execute_child", started), ("communicate", talked), ("wait", waited)):
            self._see.replace(subprocess.Popen, name, own)
        return {}

    def _start(self, process: Any, words: Any, *args: Any) -> None:
        (folder, variables, _, _, is_shell), pipes = args[4:9], args[9:15]
        words = [words] if isinstance(words, (str, bytes, os.PathLike)) else [*words]
        text = command_in_words(["/bin/sh", "-c", *words] if is_shell else words, folder)
        if variables is not None and variables != os.environ:
            names = sorted({*variables, *os.environ})
            given = {n: variables.get(n) for n in names if variables.get(n) != os.getenv(n)}
            text += f" with the variables {given}"
        self._see.note("tries", text)
        outcome = self._outcomes[min(self._count, len(self._outcomes) - 1)]
        self._count += 1
        if self._count > _MOST:
            raise Endless(f"after {_MOST} commands")
        if outcome == "missing" and not is_shell:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", words[0])
        process.is_stuck = outcome == "timeout"
        outcome = {"code": 127 * (outcome == "missing")} if isinstance(outcome, str) else outcome
        for name, pipe, shown in (("out", pipes[3], sys.stdout), ("err", pipes[5], sys.stderr)):
            if pipe == -1:
                shown.write(outcome.get(name, ""))
            else:
                os.write(pipe, outcome.get(name, "").encode(errors="replace"))
        if pipes[1] != -1:
            process.given = os.dup(pipes[0])
            os.set_blocking(process.given, False)
            self._see.undo.callback(os.close, process.given)
        process._close_pipe_fds(*pipes)
        process.pid, process.returncode = 4_242, outcome.get("code", 0)

    def _limit(self, process: Any, timeout: Any) -> None:
        if timeout is not None:
            self._see.note("tries", f"wait {float(timeout)} s for it")
            if vars(process).pop("is_stuck", False):
                self._see.clock.elapsed += timeout
                raise subprocess.TimeoutExpired(process.args, timeout)
