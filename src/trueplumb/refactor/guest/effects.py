"""Stop a call from reaching the network or another process, and say what it did to its own."""

import errno
import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from types import FrameType
from typing import Any

NETWORK = ("socket.__new__", "socket.getaddrinfo", "socket.gethostbyname", "socket.connect")
PROCESSES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.kill")
# The sandbox lets these succeed and do nothing, so no file shows them.
_IGNORED = ("os.chmod", "os.chown")
_EFFECTS = frozenset({*NETWORK, *PROCESSES, *_IGNORED})
_OF_HTTP = ("http.client", "urllib3", "httpcore", "aiohttp")
SENDING = "send an HTTP request"


class Effects:
    """Passes each attempt to `tried`, while there is one."""

    def __init__(self) -> None:
        self.tried: Callable[[str], None] | None = None
        sys.addaudithook(self._audited)

    def _audited(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in _EFFECTS or self.tried is None:
            return
        # What a library does as it is imported happens once, to whichever version is first.
        importing = any("<frozen importlib" in own.f_code.co_filename for own in stack())
        if not importing and (text := effect_of(event, args)):
            self.tried(text)
            if event in NETWORK:
                raise ConnectionRefusedError(errno.ECONNREFUSED, "trueplumb allows no network")
            if event in PROCESSES:
                raise PermissionError(errno.EPERM, "trueplumb allows no other process")


# An audit hook cannot be taken back, and a file of pins watches once for each test.
shared_effects = functools.cache(Effects)


class Surroundings:
    """The environment variables and the working folder, as they are when this is made."""

    def __init__(self) -> None:
        # A copy of `os.environ` itself would decode every variable, at every call.
        self._variables, self._folder = dict(vars(os.environ)["_data"]), os.getcwd()  # noqa: PTH109

    def changes(self, undo: ExitStack) -> dict[str, str]:
        """Describe how they have changed, and have `undo` put them back."""
        seen = {}
        if self._variables != vars(os.environ)["_data"]:
            before = {os.fsdecode(name): os.fsdecode(own) for name, own in self._variables.items()}
            names = sorted(n for n in {*before, *os.environ} if before.get(n) != os.environ.get(n))
            for name in names:
                undo.callback(set_variable, name, before.get(name))
            seen["sets"] = repr({name: os.environ.get(name) for name in names})
        if (folder := os.getcwd()) != self._folder:  # noqa: PTH109
            undo.callback(os.chdir, self._folder)
            seen["moves"] = repr(folder)
        return seen


def set_variable(name: str, value: str | None) -> None:
    """Set an environment variable or, for None, unset it."""
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def stack() -> Iterator[FrameType]:
    """Yield the running frames, from the innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def effect_of(event: str, args: tuple[Any, ...]) -> str | None:
    """Say what an audit event would do, in words that follow "tries to"."""
    if event in NETWORK:
        if any(frame.f_code.co_name == "socketpair" for frame in stack()):
            return None
        address = [part for part in args[:2] if isinstance(part, (str, bytes, int, tuple))]
        if any(str(own.f_globals.get("__name__")).startswith(_OF_HTTP) for own in stack()):
            return SENDING
        return "open a socket" if event == "socket.__new__" else f"connect to {address}"
    if event == "subprocess.Popen":
        is_one = isinstance(args[1], (str, bytes, os.PathLike))
        return command_in_words([args[1]] if is_one else args[1], args[2])
    if event == "os.system":
        return command_in_words(["/bin/sh", "-c", args[0]])
    if event in _IGNORED:
        path = "" if isinstance(args[0], int) else f" {os.path.relpath(args[0])!r}"
        return f"{event[3:]}{path} to {oct(args[1]) if event == 'os.chmod' else args[1:3]}"
    return f"call {event}"


def command_in_words(words: Any, folder: Any = None) -> str:
    """Describe the start of a process."""
    place = f" in {os.fsdecode(folder)!r}" if folder else ""
    return f"run {[os.fsdecode(word) for word in words]}{place}"
