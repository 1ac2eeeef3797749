"""The time that a run has, and each function's share of it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# In a run that names no seconds, each function gets the first of these while all come to no more
# than the second, and the third in any case. It is cut short after the last.
_EACH, _ALL, _FEWEST, _LONGEST = 8, 60, 3, 60
# Starting up takes a few seconds, so no run is cut short before this many.
LEAST, _SHORT = 6, 1.4
# A run is cut short this far past its seconds, which leaves time to write its report.
_GRACE, _REPORT = 1.14, 0.03
# A function may overrun its share so many times, or take this share of the run, before the next
# has its turn. Work that is cut short is lost, and the first pays for what the others use too.
_OVERRUN, _OF_THE_RUN = 2.5, 0.3
_AMPLE, _TIGHTEST = 15, 0.2


class OutOfTimeError(Exception):
    """The time for a function, or for the run, is up."""


class Budget:
    """The `seconds` of a run, of which so many are `spent`. `heed` may raise, to stop it.

    `ease` is 1 in a turn that has ample time, and less in one that must do with the least work.
    """

    def __init__(self, seconds: float | None, spent: float, heed: Callable[[], None]) -> None:
        self.started, self._seconds, self._heed = time.monotonic() - spent, seconds, heed
        self._end = self.started + (1 - _REPORT) * (seconds or math.inf)
        self._last = self.started + max(_GRACE * (seconds or math.inf), LEAST)
        self._limit = self._due = math.inf
        self._least, self._ready, self.ease = 0.0, self.started, 1.0

    def begin(self) -> None:
        """Note that starting up is over. A run too short for that gets its seconds from here."""
        after = min(time.monotonic() + (self._seconds or 0), self.started + LEAST / _SHORT)
        self._end, self._ready = max(self._end, after), time.monotonic()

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
        end = self._end if self._seconds else self._ready + _each(functions) * functions
        return end - time.monotonic()

    def until(self, share: float) -> float:
        """Return the seconds until so much of the run has passed, as long as it may last."""
        return self.started + share * (self._last - self.started) - time.monotonic()

    def turn(self, waiting: int, functions: int) -> float:
        """Begin the turn of the first of those that are `waiting`, and return its share."""
        share = self._least = _each(functions)
        own, self._due = max(_LONGEST, LEAST / 2), math.inf
        if self._seconds:
            self._least = min(self._seconds, LEAST / 3) / max(functions, 1)
            share = max(self.left(functions) / waiting, self._least)
            self._due = time.monotonic() + share
            own = max(_OVERRUN * share + LEAST / 2, _OF_THE_RUN * self._seconds)
        self._limit = min(time.monotonic() + own, self._last)
        self.ease = max(min((self._last - time.monotonic()) / waiting / _AMPLE, 1), _TIGHTEST)
        return share

    def insist(self) -> None:
        """Let the turn go on to the run's end, since a difference is to be confirmed."""
        self._limit = max(self._limit, min(self._last, time.monotonic() + _LONGEST))

    def unspent(self, share: float) -> float:
        """Return what to spend of a turn's share on searching: less, if time is short."""
        left = max(min(share, self._due - time.monotonic()), self._least, share / 4)
        return left * (1 + self.ease) / 2

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let time pass that does not count, as when a model is asked."""
        started = time.monotonic()
        yield
        waited = time.monotonic() - started
        self.started, self._end = self.started + waited, self._end + waited
        self._last, self._ready = self._last + waited, self._ready + waited

    @contextmanager
    def lifted(self, seconds: float = math.inf) -> Iterator[None]:
        """Let some work finish, however late it is, or give it so many `seconds`."""
        limit, self._limit = self._limit, time.monotonic() + seconds
        try:
            yield
        finally:
            self._limit = limit

    def rest(self) -> None:
        """End a turn."""
        self._limit = math.inf


def _each(functions: int) -> float:
    return max(min(_EACH, _ALL / max(functions, 1)), _FEWEST)
