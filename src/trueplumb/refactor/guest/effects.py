"""Stop a call from reaching the network or another process, and say what it tried to do."""

import errno
import functools
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

NETWORK = ("socket.__new__", "socket.getaddrinfo", "socket.gethostbyname", "socket.connect")
PROCESSES = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.kill")
# The sandbox lets these succeed and do nothing, so no file shows them.
_IGNORED = ("os.chmod", "os.chown")
_EFFECTS = frozenset({*NETWORK, *PROCESSES, *_IGNORED})
# Each library sends these of its own accord, in its own way.
_USUAL_HEADERS = ("accept", "accept-encoding", "connection", "content-length", "host", "user-agent")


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
        plain = "open a socket" if event == "socket.__new__" else f"connect to {address}"
        return next(filter(None, map(_request_in, stack())), plain)
    if event == "subprocess.Popen":
        words = [args[1]] if isinstance(args[1], (str, bytes, os.PathLike)) else args[1]
        folder = f" in {os.fsdecode(args[2])!r}" if args[2] else ""
        return f"run {[os.fsdecode(word) for word in words]}{folder}"
    if event == "os.system":
        return f"run {['/bin/sh', '-c', os.fsdecode(args[0])]}"
    if event in _IGNORED:
        path = "" if isinstance(args[0], int) else f" {os.path.relpath(args[0])!r}"
        return f"{event[3:]}{path} to {oct(args[1]) if event == 'os.chmod' else args[1:3]}"
    return f"call {event}"


def _request_in(frame: FrameType) -> str | None:
    """Describe the HTTP request that a frame of requests, httpx or urllib is sending."""
    module, names = frame.f_globals.get("__name__", ""), frame.f_code.co_varnames
    if module == "requests.adapters" and "timeout" in names and "request" in names:
        request, timeout = frame.f_locals["request"], frame.f_locals["timeout"]
        method, url, body = request.method, request.url, request.body
    elif module.startswith("httpx") and frame.f_code.co_name == "handle_request":
        request = frame.f_locals["request"]
        method, url, body = request.method, request.url, getattr(request, "_content", None)
        timeout = request.extensions.get("timeout", {}).get("read")
    elif module == "urllib.request" and frame.f_code.co_name == "do_open":
        request = frame.f_locals["req"]
        method, url, body = request.get_method(), request.full_url, request.data
        timeout = request.timeout
    else:
        return None
    text = f"send {method} {url}"
    if body and isinstance(body, (str, bytes)):
        text += f" with {body.encode(errors='replace') if isinstance(body, str) else body!r}"
    headers = {name.lower(): value for name, value in request.headers.items()}
    if sent := {name: headers[name] for name in sorted(headers) if name not in _USUAL_HEADERS}:
        text += f" and the headers {sent}"
    if isinstance(timeout, (int, float)):
        text += f", waiting {float(timeout)} s"
    return text
