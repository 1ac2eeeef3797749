"""The time that a run has, and each function's share of it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A function's seconds in a run that names none.
_EACH = 8
# Starting up takes a few seconds, so no run is cut short before this many.
LEAST, _SHORT = 6, 1.4
# A run is cut short this far past its seconds, which leaves time to write its report.
_GRACE, _REPORT = 1.12, 0.03
# A function may overrun its share so many times, and by some seconds, before the next has its turn.
_OVERRUN, _SLACK = 2.5, 3


class OutOfTimeError(Exception):
    """The time for a function, or for the run, is up."""


class Budget:
    """The `seconds` of a run, of which so many are `spent`. `heed` may raise, to stop it."""

    def __init__(self, seconds: float | None, spent: float, heed: Callable[[], None]) -> None:
        self.started, self._seconds, self._heed = time.monotonic() - spent, seconds, heed
        self._end = self.started + (1 - _REPORT) * (seconds or math.inf)
        self._last = self.started + max(_GRACE * (seconds or math.inf), LEAST)
        self._limit = self._due = math.inf
        self._least = 0.0

    def begin(self) -> None:
        """Note that starting up is over. A run too short for that gets its seconds from here."""
        after = min(time.monotonic() + (self._seconds or 0), self.started + LEAST / _SHORT)
        self._end = max(self._end, after)

    def check(self) -> None:
        """Raise if the work must stop."""
        self._heed()
        if self.room < 0:
            raise OutOfTimeError

    @property
    def room(self) -> float:
        """The seconds until the work at hand is cut short."""
        return self._limit - time.monotonic()

    def left(self, functions: int) -> float:
        """Return the seconds that are left to a run of so many functions."""
        end = self._end if self._seconds else self.started + _EACH * functions
        return end - time.monotonic()

    def turn(self, waiting: int, functions: int) -> float:
        """Begin the turn of the first of those that are `waiting`, and return its share."""
        share: float = _EACH
        self._least, self._due = share, math.inf
        if self._seconds:
            self._least = min(self._seconds, LEAST / 3) / max(functions, 1)
            share = max(self.left(functions) / waiting, self._least)
            self._due = time.monotonic() + share
            own = time.monotonic() + _OVERRUN * share + max(_SLACK, LEAST / 2)
            self._limit = min(own, self._last)
        return share

    def unspent(self, share: float) -> float:
        """Return what is left of a turn's share, or else a little."""
        return max(min(share, self._due - time.monotonic()), self._least, share / 4)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let time pass that does not count, as when a model is asked."""
        started = time.monotonic()
        yield
        waited = time.monotonic() - started
        self.started, self._end = self.started + waited, self._end + waited
        self._last += waited

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Let a little work finish, however late it is."""
        limit, self._limit = self._limit, math.inf
        yield
        self._limit = limit

    def rest(self) -> None:
        """End a turn."""
        self._limit = math.inf
