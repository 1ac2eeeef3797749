"""A clock that both versions read alike, so that what they make of the time can be compared."""

import contextlib
import ctypes
import functools
import gc
import queue  # noqa: F401 - its timeouts wait on other threads, so it must bind the real clock
import selectors
import sys
import threading
import time as clock  # In a file of pins, `time` is the class.
from collections.abc import Callable, Iterator
from datetime import date, datetime, timezone
from typing import Any

from .streams import Endless

# 2024-01-15 03:30:45.25 UTC, which is still the day before in the probes' time zone.
START = 1_705_289_445.25
# Exact in binary, so that a duration is the same whenever it is measured.
_TICK, _UPTIME, _SKEW = 1.375, 4_096.0, 34_666_187.125
_PATIENT_READS, _LONGEST_SLEEP = 1_000, 1e8
_OF_NOW = {"current_timestamp": "datetime", "current_date": "date", "current_time": "time"}
_OF_TIMES = ("date", "time", "datetime", "julianday", "unixepoch", "strftime")
# These read the clock for their own needs, and so a call of theirs says nothing of the program.
_KEEPING_TIME: tuple[str, ...] = ("logging", "asyncio", "anyio", "http.cookiejar", "requests.")
_KEEPING_TIME += ("urllib3", "httpx", "aiohttp", "werkzeug", "itsdangerous", "flask.sessions")


class Clock:
    """Stands still but for sleeps, each of which is passed to `slept`.

    `dated` says whether the date or the time of day was read since the last reset.
    """

    def __init__(self, slept: Callable[[float], None]) -> None:
        self._slept, self.stopped = slept, False
        self.reset()

    def reset(self, running: int = 0) -> None:
        """Start again. A `running` clock ticks when read, and each number starts on another day."""
        self._reads, self.elapsed, self._running = 0, running * _SKEW, running
        self.dated = False

    def advance(self, moment: str) -> None:
        """Move on to a moment in ISO's form, unless that has passed."""
        self.elapsed = max(self.elapsed, datetime.fromisoformat(moment).timestamp() - START)

    def stand_ins(self) -> Iterator[tuple[object, str, Any]]:
        """Yield each owner and attribute to `replace`, with what stops that clock."""
        if self.stopped:
            return
        now, select = self._reader(clock.time, START), selectors.DefaultSelector.select

        def of_now(function: Any) -> Any:
            return lambda moment=None: function(now() if moment is None else moment)

        def waiting(selector: Any, timeout: float | None = None) -> Any:
            """An event loop sleeps here. While another thread works, it must really wait."""
            alone = threading.active_count() == 1
            ready = select(selector, 0 if timeout and alone else timeout)
            if timeout and not ready:
                self._sleep(round(timeout, 6) or timeout)
            return ready

        local, written = of_now(clock.localtime), clock.strftime
        yield clock, "localtime", local
        yield clock, "gmtime", of_now(clock.gmtime)
        yield clock, "ctime", of_now(clock.ctime)
        yield clock, "strftime", lambda form, moment=None: written(form, moment or local())
        yield clock, "sleep", self._sleep
        for name in ("time", "monotonic", "perf_counter"):
            read = now if name == "time" else self._reader(getattr(clock, name), _UPTIME)
            yield clock, name, read
            yield clock, f"{name}_ns", lambda read=read: int(read() * 1e6) * 1_000
        yield selectors.DefaultSelector, "select", waiting
        # A subclass would change every result's type, so these go into the classes themselves.
        yield date, "today", classmethod(lambda kind: kind.fromtimestamp(now()))
        yield datetime, "now", classmethod(lambda kind, tz=None: kind.fromtimestamp(now(), tz))
        yield datetime, "utcnow", classmethod(lambda kind: kind.utcfromtimestamp(now()))
        with contextlib.suppress(ImportError):
            yield from _of_sqlite(now)
        yield self, "stopped", True

    def _reader(self, real: Callable[[], float], start: float) -> Callable[[], float]:
        def read() -> float:
            if not self.stopped:
                return real()
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if caller.startswith("trio") and start != START:
                return real()  # It waits in a way of its own.
            if not caller.startswith(_KEEPING_TIME):
                self._reads += 1
                self.dated |= start == START
                # A loop that waits for the clock must come to an end.
                self.elapsed += _TICK if self._running or self._reads > _PATIENT_READS else 0
            return start + self.elapsed

        return read

    def _sleep(self, seconds: float) -> None:
        self._slept(float(seconds))
        if seconds > _LONGEST_SLEEP:
            raise Endless("after sleeping for years")
        self.elapsed += max(float(seconds), 0)


def replace(owner: Any, name: str, stand_in: Any) -> Callable[[], None]:
    """Set an attribute, even of a built-in class. Return what undoes that."""
    put, before = setattr, getattr(owner, name)
    if owner in (date, datetime):
        put, before = _set_built_in, vars(owner)[name]
    elif owner is clock:
        # Like the real one, it has a name, and is no method of a class that holds it.
        stand_in = staticmethod(stand_in)
        vars(stand_in).update(__module__="time", __name__=name, __qualname__=name)
    put(owner, name, stand_in)
    return lambda: put(owner, name, before)


def _set_built_in(kind: Any, name: str, value: Any, /) -> None:
    gc.get_referents(vars(kind))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _of_sqlite(now: Callable[[], float]) -> Iterator[tuple[object, str, Any]]:
    """Yield what to replace, so that each new connection to SQLite reads this clock."""
    import sqlite3

    real = sqlite3.connect
    plain = functools.cache(lambda: real(":memory:", check_same_thread=False))

    def of_time(name: str, *args: Any) -> Any:
        at = int(name == "strftime")
        values = [*args] if args[at:] else [*args, "now"]
        if str(values[at]).lower() == "now":
            values[at] = f"{datetime.fromtimestamp(now(), timezone.utc):%Y-%m-%d %H:%M:%S.%f}"  # noqa: UP017
        return (
            plain().execute(f"select {name}({','.join('?' * len(values))})", values).fetchone()[0]
        )

    def connect(*args: Any, **kwargs: Any) -> Any:
        connection = real(*args, **kwargs)
        for name, own in _OF_NOW.items():
            connection.create_function(name, 0, functools.partial(of_time, own))
        for name in _OF_TIMES:
            function = functools.partial(of_time, name)
            connection.create_function(name, -1, function, deterministic=True)
        return connection

    yield from ((owner, "connect", connect) for owner in (sqlite3, sqlite3.dbapi2))
