"""Give up every right that the code under test has no need of. None can be taken back."""

import contextlib
import ctypes
import os
import platform
import resource
import struct
import sys
from pathlib import Path
from typing import Any

MEMORY, LARGEST_FILE = 2 << 30, 16 << 20

# linux/landlock.h: the calls, the rights of each version, and the rights that suit a plain file.
_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_READ, _OF_FILES = 0b1101, 0b1100_0000_0000_0111
_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}
_TCP, _SIGNALS_AND_ABSTRACT_SOCKETS = 0b11, 0b11

# linux/audit.h, and asm/unistd.h, for x86-64 and then AArch64.
_MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
_REFUSED = {
    "socket": (41, 198),
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "setsid": (112, 157),
    "setpgid": (109, 154),
    "truncate": (76, 45),
    "keyctl": (250, 219),
    "io_uring_setup": (425, 425),
    "pidfd_send_signal": (424, 424),
}
# Landlock does not guard a file's mode, owner or times. These succeed, and do nothing. So do the
# last two, which would wait for the disk.
_IGNORED = (
    (90, 91, 268, 452, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199, 74, 75),
    (52, 53, 452, 54, 55, 88, 5, 6, 7, 14, 15, 16, 82, 83),
)
_OF_PROCESSES = ((57, 58, 59, 322, 62, 129), (221, 281, 129, 138))
_CLONE, _CLONE3, _CLONE_THREAD = (56, 220), 435, 0x10000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_SET, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _ERROR, _EPERM, _ENOSYS = 0x7FFF0000, 0x50000, 1, 38

_libc: Any = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None
_machine = _MACHINES.get(platform.machine()) if _libc and sys.maxsize > 2**32 else None
_without_processes: list[bytes] = []


def confine(readable: list[str], writable: list[str], use: list[str]) -> list[str]:
    """Confine this process and its forks by the means in `use`, and name those that took hold."""
    for kind, most in (
        (resource.RLIMIT_AS, MEMORY),
        (resource.RLIMIT_FSIZE, LARGEST_FILE),
        (resource.RLIMIT_NOFILE, 1_000),
        (resource.RLIMIT_CORE, 0),
    ):
        # A lower limit stays as it is, and macOS has none on memory.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))
    means = []
    if _libc is not None:
        _libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
        if "landlock" in use and _landlock(readable, writable):
            means.append("landlock")
        # Root keeps only the right to read what another user owns, such as an interpreter.
        _libc.capset(struct.pack("Ii", 0x20080522, 0), struct.pack("6I", 4, 4, 0, 0, 0, 0))
        if "seccomp" in use and _machine is not None and _seccomp(*_machine):
            means.append("seccomp")
    if len(means) < 2:
        _guard(writable)
    return means


def forbid_processes() -> None:
    """Keep a fork from starting or signalling any process."""
    for program in _without_processes:
        _install(program)


def _landlock(readable: list[str], writable: list[str]) -> bool:
    if (version := _libc.syscall(_CREATE, None, 0, 1)) < 1:
        return False
    every = (1 << _RIGHTS_BY_VERSION.get(version, 16)) - 1
    handled = struct.pack(
        "QQQ", every, _TCP * (version >= 4), _SIGNALS_AND_ABSTRACT_SOCKETS * (version >= 6)
    )
    if (rules := _libc.syscall(_CREATE, handled, len(handled), 0)) < 0:
        return False
    for path, rights in (
        *((p, _READ) for p in readable),
        *((p, every) for p in (*writable, os.devnull)),
    ):
        with contextlib.suppress(OSError):
            opened = os.open(path, os.O_PATH)
            allowed = rights if Path(path).is_dir() else rights & _OF_FILES
            _libc.syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", allowed, opened), 0)
            os.close(opened)
    restricted: bool = _libc.syscall(_RESTRICT, rules, 0) == 0
    os.close(rules)
    return restricted


def _seccomp(column: int, architecture: int) -> bool:
    def program(errors: dict[int, int], *more: tuple[int, int, int, int]) -> bytes:
        lines = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, 0)]
        lines += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, 1 << 30), (_RETURN, 0, 0, 0)]
        for call, error in errors.items():
            lines += [(_IF_EQUAL, 0, 1, call), (_RETURN, 0, 0, _ERROR | error)]
        return b"".join(struct.pack("HBBI", *x) for x in (*lines, *more, (_RETURN, 0, 0, _ALLOW)))

    refused = {numbers[column]: _EPERM for numbers in _REFUSED.values()}
    if not _install(program(refused | dict.fromkeys(_IGNORED[column], 0))):
        return False
    # The flags of clone3 cannot be read here. Told that it is lacking, threads fall back on clone.
    errors = dict.fromkeys(_OF_PROCESSES[column], _EPERM) | {_CLONE3: _ENOSYS}
    only_threads = (
        (_IF_EQUAL, 0, 3, _CLONE[column]),
        (_LOAD, 0, 0, 16),
        (_IF_SET, 1, 0, _CLONE_THREAD),
        (_RETURN, 0, 0, _ERROR | _EPERM),
    )
    _without_processes.append(program(errors, *only_threads))
    return True


def _install(program: bytes) -> bool:
    lines = ctypes.create_string_buffer(program)
    whole = struct.pack("HP", len(program) // 8, ctypes.addressof(lines))
    return bool(_libc.prctl(22, 2, whole, 0, 0) == 0)  # PR_SET_SECCOMP, with a filter


def _guard(writable: list[str]) -> None:
    """Stop accidents where the system cannot. Code that means harm can get round this."""
    starting = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
    network = ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo")
    changing = ("os.remove", "os.rmdir", "os.mkdir", "os.chmod", "os.chown", "os.truncate")
    paths = dict.fromkeys((*changing, "os.utime", "shutil.rmtree", "sqlite3.connect"), 1)
    paths |= dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2)
    writing = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND

    def is_outside(path: Any) -> bool:
        if isinstance(path, int):
            return False
        real = os.path.realpath(os.fsdecode(path))
        return real != os.devnull and not f"{real}/".startswith(tuple(f"{p}/" for p in writable))

    def check(event: str, args: tuple[Any, ...]) -> None:
        count = int(bool(args[2] & writing)) if event == "open" else paths.get(event, 0)
        if event in starting or event in network or any(map(is_outside, args[:count])):
            raise PermissionError(f"the sandbox allows no {event} here")

    sys.addaudithook(check)
