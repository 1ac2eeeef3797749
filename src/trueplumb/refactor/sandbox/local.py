"""Start confined interpreters on this machine, and talk to them."""

import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from trueplumb.errors import TrueplumbError, UsageError
from trueplumb.refactor.guest.results import Job
from trueplumb.spelling import named

GUEST = Path(__file__).parent.with_name("guest")
# What the guest can confine itself by.
MEANS = ["landlock", "seccomp"]
# The guest is imported under a name that no program has. Its arguments are its own folder, and that
# of compiled code.
BOOT = """\
import importlib.util as u, sys
del sys.path[0]
compiled, guest = sys.argv.pop(), sys.argv.pop()
spec = u.spec_from_file_location("_guest", guest + "/__init__.py")
sys.modules["_guest"] = u.module_from_spec(spec)
from _guest.importing.bytecode import share_through
share_through(compiled)
from _guest.server import serve
serve()
"""
_ABOUT = (
    "import json, sys; print(json.dumps([sys.version_info[:3], sys.executable, sys.path[1:], "
    "[sys.prefix, sys.base_prefix]]))"
)
_SYSTEM = ("/usr", "/lib", "/lib64", "/bin", "/nix/store", "/etc/alternatives", "/etc/ld.so.cache")
_DEVICES = ("/dev/urandom", "/dev/zero")
_METADATA, _PATIENCE, _GLANCE = ".installed", 600, 0.1
# A job that fits in the pipe can be left there, while the interpreter is busy.
_PIPE = 1 << 20


class Checkpoint(Protocol):
    """An interpreter that answers the jobs of `guest.server`. Its program lies under `root`.

    `heed` is called while it is waited for, and may raise.
    """

    root: str
    heed: Callable[[], None]

    def ready(self) -> Job:
        """Wait for it to start, and return what it then says."""

    def send(self, job: Job) -> Callable[[], Job]:
        """Queue a job, and return what waits for the answer."""

    def means(self) -> list[str]:
        """Name what confines it."""
        return list(self.ready()["means"])

    def ask(self, job: Job) -> Job:
        """Return the answer to a job."""
        return self.send(job)()

    def close(self) -> None:
        """End it."""


def is_isolated(means: list[str]) -> bool:
    """Say whether the system itself keeps code from the network and from the user's files."""
    return bool({"bubblewrap", "nebius"} & {*means}) or {*MEANS} <= {*means}


class LocalSandbox:
    """Uses every means that works here, or none if it is not `confined`.

    A job should hold about `batch` seconds of work.
    """

    batch = 0.06

    def __init__(self, python: str | None, *, confined: bool = True) -> None:
        if not hasattr(os, "fork"):
            raise UsageError(
                "This system cannot fork a process, which the sandbox needs. Run it under WSL, "
                f"or with {named('sandbox', 'nebius')}."
            )
        version, self._executable, path, prefixes = _interpreter(python)
        self.python = ".".join(map(str, version))
        # A project that is installed for editing has its keys beside its code, so only its
        # metadata is taken.
        self._path = [p for p in path if not any(Path(p, n).exists() for n in (".env", ".git"))]
        beside = (Path(place) for place in path if place not in self._path)
        described = (file for place in beside for file in place.glob("*.egg-info/*"))
        self._metadata = {
            f"{_METADATA}/{file.parent.name}/{file.name}": file.read_bytes()
            for file in described
            if file.name in ("PKG-INFO", "entry_points.txt")
        }
        own = (f"{p}/{name}" for p in prefixes for name in ("bin", "lib", "lib64", "pyvenv.cfg"))
        real = str(Path(self._executable).resolve().parent)
        places = dict.fromkeys((*_SYSTEM, *own, real, *self._path, str(GUEST)))
        self._readable = [place for place in places if Path(place).exists()]
        self._folder = str(Path(tempfile.mkdtemp(prefix="trueplumb-")).resolve())
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._compiled = tempfile.mkdtemp(prefix="compiled", dir=self._folder)
        self._roots: dict[frozenset[tuple[str, bytes]], str] = {}
        self._use = MEANS if confined else []
        self._bubblewrap = shutil.which("bwrap") if confined else None
        if self._bubblewrap:
            trial = [*self._wrapper(), self._executable, "-S", "-c", ""]
            if subprocess.run(trial, env={}, capture_output=True, check=False).returncode:  # noqa: S603
                self._bubblewrap = None

    def start(
        self, files: Mapping[str, bytes], environment: Mapping[str, str], setting: Job
    ) -> Checkpoint:
        """Start a checkpoint with a new scratch folder. It gets ready while the caller goes on.

        All read the run's compiled code, but only one that `compiles` may add to it.
        """
        root, scratch = self._written(files), tempfile.mkdtemp(prefix="scratch", dir=self._folder)
        writable = [scratch, *[self._compiled] * bool(setting.get("compiles"))]
        mounts = _bound("--ro-bind", [root, self._compiled]) + _bound("--bind", writable)
        command = [self._executable, "-s", "-B", "-c", BOOT, str(GUEST), self._compiled]
        process = subprocess.Popen(  # noqa: S603
            [*self._wrapper(*mounts, "--chdir", scratch), *command],
            cwd=scratch,
            env={
                "HOME": f"{scratch}/work",
                "MPLCONFIGDIR": scratch,
                "TMPDIR": scratch,
                "HYPOTHESIS_STORAGE_DIRECTORY": f"{scratch}/.hypothesis",
                **environment,
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        readable = [*self._readable, *_DEVICES, root, self._compiled]
        path = [*self._path, *[f"{root}/{_METADATA}"] * bool(self._metadata)]
        rights = {"path": path, "readable": readable, "scratch": scratch, "use": self._use}
        return _Process(
            process,
            root,
            setting | rights | {"root": root, "writable": writable},
            ["bubblewrap"] if self._bubblewrap else [],
        )

    def extend(self, roots: Collection[str], files: Mapping[str, bytes]) -> None:
        """Give more files to the checkpoints that are running in these `roots`."""
        for root in roots:
            _write(root, files)

    def _written(self, files: Mapping[str, bytes]) -> str:
        """Return a folder that holds these files. It is only read, so checkpoints share it."""
        if (key := frozenset(files.items())) not in self._roots:
            self._roots[key] = tempfile.mkdtemp(prefix="program", dir=self._folder)
            _write(self._roots[key], {**files, **self._metadata})
        return self._roots[key]

    def _wrapper(self, *more: str) -> list[str]:
        if self._bubblewrap is None:
            return []
        mounts = _bound("--ro-bind", self._readable)
        flags = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--dev", "/dev"]
        closing = ["--remount-ro", "/dev", "--remount-ro", "/", "--"]
        return [self._bubblewrap, *flags, *mounts, *more, *closing]


def _write(root: str, files: Mapping[str, bytes]) -> None:
    for folder in {name.rpartition("/")[0] for name in files}:
        Path(root, folder).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        Path(root, name).write_bytes(content)


def _bound(flag: str, paths: list[str]) -> list[str]:
    return [word for path in paths for word in (flag, path, path)]


class _Process(Checkpoint):
    """Its answers come in the order of its jobs, and the first is to its `setting`."""

    def __init__(self, process: Any, root: str, setting: Job, means: list[str]) -> None:
        import fcntl

        self._process, self.root, self._means, self._ready = process, root, means, Job()
        self._unsent, self._unread, self._answers = bytearray(), bytearray(), list[bytes]()
        self._jobs, self.heed = 0, lambda: None
        self._scratch, self._is_closed = setting["scratch"], False
        os.set_blocking(process.stdin.fileno(), False)
        with contextlib.suppress(AttributeError, OSError):
            fcntl.fcntl(process.stdin, fcntl.F_SETPIPE_SZ, _PIPE)
        self._first = self.send(setting)

    def ready(self) -> Job:
        if not self._ready:
            self._ready = self._first()
            self._ready["means"][:0] = self._means
        return self._ready

    def send(self, job: Job) -> Callable[[], Job]:
        self._unsent += json.dumps(job).encode() + b"\n"
        self._jobs += 1
        self._write()
        return partial(self._answer, self._jobs - 1)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            # Taking down its namespaces is slow.
            threading.Thread(target=self._bury).start()

    def _bury(self) -> None:
        with self._process:
            self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._process.stdin.fileno(), self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()

    def _answer(self, at: int) -> Job:
        process, deadline = self._process, time.monotonic() + _PATIENCE
        while len(self._answers) <= at:
            self.heed()
            writing = [process.stdin] if self._unsent else []
            readable, writable, _ = select.select([process.stdout], writing, [], _GLANCE)
            if writable:
                self._write()
            if readable and not self._read():
                raise self._ended(b"" if self._answers else process.stderr.read(2_000))
            if time.monotonic() > deadline:
                raise self._ended(b"")
        answer, self._answers[at] = self._answers[at], b""
        try:
            return dict(json.loads(answer))
        except ValueError:
            raise self._ended(b"") from None

    def _read(self) -> bool:
        self._unread += (more := os.read(self._process.stdout.fileno(), _PIPE))
        if b"\n" in more:
            *whole, self._unread = self._unread.split(b"\n")
            self._answers += map(bytes, whole)
        return bool(more)

    def _ended(self, said: bytes) -> TrueplumbError:
        last = said.decode(errors="replace").strip().rpartition("\n")[2]
        return TrueplumbError(f"The sandbox's interpreter ended{f' ({last})' if last else ''}.")


def _interpreter(python: str | None) -> tuple[list[int], str, list[str], list[str]]:
    """Return an interpreter's version, its file, its import path and its prefixes."""
    if python is None:
        ours = [path for path in sys.path[1:] if Path(path).is_absolute()]
        return [*sys.version_info[:3]], sys.executable, ours, [sys.prefix, sys.base_prefix]
    mend = f"Name an interpreter, as in {named('python', '.venv/bin/python')}."
    try:
        with tempfile.TemporaryDirectory() as empty:
            quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            said = subprocess.check_output([python, "-c", _ABOUT], cwd=empty, timeout=60, **quiet)  # noqa: S603
        version, executable, path, prefixes = json.loads(said.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        raise UsageError(f"{python}: it does not run as Python. {mend}") from None
    if version < [3, 10]:
        raise UsageError(f"{python}: it is Python {version[0]}.{version[1]}. Name 3.10 or later.")
    return version, executable, [own for own in path if Path(own).is_absolute()], prefixes
