"""Note where the program asks for what the sandbox lacks, and in what state it does so.

What would come back is unknown, so a change that runs from there on has not been examined.
"""

import os
import sys
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import takewhile
from types import FrameType
from typing import Any, NamedTuple

from .descriptions import EVERY, Describer
from .effects import NETWORK, PROCESSES, effect_of, stack

_OF_FILES = ("open", "os.listdir", "os.scandir", "os.remove", "os.rename", "os.mkdir", "os.rmdir")
_OF_THREADS = ("_thread.start_new_thread", "_thread.start_joinable_thread")
_EVENTS = frozenset({*NETWORK, *PROCESSES, *_OF_FILES, *_OF_THREADS, "sqlite3.connect"})
_IMPORTING = ("importlib", "_frozen_importlib")
# These look for files of their own, and most of them only once in a process.
_HOUSEKEEPING: tuple[str, ...] = (*_IMPORTING, "linecache", "gettext", "zoneinfo", "mimetypes")
_HOUSEKEEPING += ("tempfile", "sysconfig", "platform", "inspect", "requests.utils")
_GUEST, _MOST = __name__.rpartition(".")[0], 20


class Attempt(NamedTuple):
    """`sites` are the program's lines that were running, from the one that called `callee`.

    `state` has the values that they could use, and `after` the places that ran later in the call.
    """

    what: str
    sites: list[tuple[str, int]]
    callee: str
    state: dict[str, str]
    after: list[int]


class Attempts:
    """Listens for the rest of this process. `marks` is the growing list of the places that ran."""

    def __init__(self, fields: dict[str, list[str]], marks: list[int]) -> None:
        self._fields, self._marks, self._folder = fields, marks, os.getcwd()  # noqa: PTH109
        self._root: str | None = None
        self._given: Collection[str] = ()
        self._noted: list[tuple[Attempt, int, Callable[[], bool]]] = []
        self._stat = os.stat
        sys.addaudithook(self._audited)
        for name in ("stat", "lstat", "access"):
            setattr(os, name, self._heard(getattr(os, name), lambda path, *_: self._file(path)))
        kind: Any = type(os.environ)
        kind.__getitem__ = self._heard(kind.__getitem__, self._variable)

    def begin(self, root: str, given: Collection[str] = ()) -> None:
        """Listen to the program under `root`. The files and variables `given` are the probe's."""
        self._root, self._given = root, given

    def end(self) -> list[Attempt]:
        """Stop listening, and return what was asked for in vain."""
        self._root, noted, self._noted = None, self._noted, []
        standing = ((own, at) for own, at, stands in noted if stands())
        return [own._replace(after=[*set(self._marks[at:])]) for own, at in standing]

    def note(self, what: str, stands: Callable[[], bool] = lambda: True) -> None:
        """Take an attempt, which counts if it still `stands` when the call ends."""
        if (root := self._root) is None or len(self._noted) >= _MOST:
            return
        # What lies above a test's call that is watched is no part of it.
        frames = [*takewhile(lambda own: not _module(own).endswith("suite.runner"), stack())]
        if any(own.f_code.co_name == "unobserved" for own in frames):
            return
        frames = [own for own in frames if not _module(own).startswith(_GUEST)]
        library = [*takewhile(lambda own: not own.f_code.co_filename.startswith(root), frames)]
        program = [own for own in frames if own.f_code.co_filename.startswith(root)]
        is_remote = not what.startswith(("use", "read"))
        ignored = _IMPORTING if is_remote else _HOUSEKEEPING
        if any(_module(own).startswith(ignored) for own in library) or not (program or is_remote):
            return
        # Describing a value may run the program's getters.
        self._root, at = None, len(self._marks)
        try:
            state = {
                name: Describer(self._fields, [EVERY])(value, "").replace(root, "")
                for name, value in _values(library[-1:], program)
            }
        finally:
            self._root = root
            del self._marks[at:]
        sites = [(own.f_code.co_filename[len(root) + 1 :], own.f_lineno) for own in program]
        callee = library[-1].f_code.co_name if library else ""
        what = what.replace(root, "<program>")
        self._noted.append((Attempt(what, sites, callee, state, []), at, stands))

    def _heard(self, function: Any, listener: Callable[..., None]) -> Any:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            if self._root is not None and args:
                listener(*args)
            return function(*args, **kwargs)

        return stand_in

    def _audited(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._root is None:
            return
        if event in ("os.listdir", "os.scandir") and self._is_empty(args[0] or "."):
            self.note("read a folder's files")
        elif event in _OF_FILES:
            writing = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
            # What a call writes in its own folder is compared as it is.
            if not (writing or event == "os.mkdir") or not self._is_inside(args[0]):
                self._file(args[0], changing=bool(writing))
        elif event in _OF_THREADS:
            before = threading.active_count()
            self.note("leave a thread running", lambda: threading.active_count() > before)
        elif event == "sqlite3.connect":
            name = os.fsdecode(args[0])
            is_own = "memory" in name or name.startswith(f"file://{self._folder}/")
            if name and not (is_own or name in self._given or self._exists(name)):
                self.note(f"use the database {name.removeprefix(f'{self._folder}/')!r}")
        elif what := effect_of(event, args):
            self.note(what)

    def _file(self, path: Any, *, changing: bool = False) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        name = os.path.normpath(os.fsdecode(path))
        if name == os.devnull or name in map(os.path.normpath, self._given):
            return
        if changing or not self._exists(name):
            # A file that the call goes on to make is one of its results.
            inside = self._is_inside(name)
            shown = os.path.relpath(name, self._folder) if inside else name
            self.note(f"use the file {shown!r}", lambda: not (inside and self._exists(name)))

    def _variable(self, _: object, name: str) -> None:
        frames = (own for own in stack() if not _module(own).startswith(_GUEST))
        reader = next(own for own in frames if _module(own) not in ("os", "collections.abc"))
        if name not in self._given and reader.f_code.co_filename.startswith(self._root or ""):
            self.note(f"read the environment variable {name}")

    def _is_inside(self, path: Any) -> bool:
        if isinstance(path, int):
            return True
        return f"{os.path.abspath(os.fsdecode(path))}/".startswith(f"{self._folder}/")  # noqa: PTH100

    def _is_empty(self, folder: Any) -> bool:
        root, self._root = self._root, None
        try:
            return not isinstance(folder, int) and not os.listdir(folder)  # noqa: PTH208
        except (OSError, ValueError):
            return False
        finally:
            self._root = root

    def _exists(self, name: str) -> bool:
        try:
            self._stat(name)
        except (OSError, ValueError):
            return False
        return True


def compared(ours: Sequence[Attempt], theirs: Sequence[Attempt]) -> Iterator[dict[str, Any]]:
    """Yield two versions' attempts. One is `apart` unless the other made it in the same state."""
    for side, (own, others) in enumerate(((ours, theirs), (theirs, ours))):
        for attempt in own:
            states = (other.state for other in others if other.what == attempt.what)
            named = attempt.state.items()
            alike = any(all(state.get(n, text) == text for n, text in named) for state in states)
            apart = not (alike and attempt.sites)
            yield attempt._replace(state={})._asdict() | {"side": side, "apart": apart}


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", _GUEST))


def _values(
    library: Sequence[FrameType], program: Sequence[FrameType]
) -> Iterator[tuple[str, Any]]:
    """Yield each frame's variables, and the globals that the program's functions name."""
    for frame in (*library, *program):
        code = frame.f_code
        if code.co_name != "<module>":
            yield from ((f"{code.co_name} {name}", own) for name, own in frame.f_locals.items())
            if frame in program:
                names = (name for name in code.co_names if name in frame.f_globals)
                yield from ((f"{_module(frame)} {name}", frame.f_globals[name]) for name in names)
