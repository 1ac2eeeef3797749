"""An exact test that a rate of errors is under a limit, with a look after every row.

It passes once the errors among the first n rows are at most some number for that n. The chance of
that at the limit is computed row by row, and each number is the largest that keeps it within the
share of alpha that may be spent by then (Lan and DeMets, 1983). At a higher rate it is smaller.
"""

from functools import lru_cache
from threading import Lock

import numpy as np

from trueplumb.stats.arrays import Floats, Ints

# The share of alpha that is spent by so many rows: most of it by the usual few hundred.
_SPENT = {270: 0.89, 1_000: 0.955, 4_000: 0.985}
# And the share by these first rows, at each limit. A low one has few other chances to pass.
_EARLY, _SPENT_EARLY = 85, {0.05: 0.6, 0.1: 0.25}
# Under this limit those rows hold too few errors, and are stretched to match.
_SMALL_LIMIT = 0.04
_NEGLIGIBLE = 1e-20
# Fewer rows than this are few, and spend in step with this power of their share.
FEW_ROWS, _LATE = 300, 3


class Boundary:
    """The errors that may be allowed, worked out as far as they are asked for.

    A test that has `only` a few rows to read spends all of alpha, and most of it on the last.
    """

    def __init__(self, limit: float, alpha: float, only: int | None = None) -> None:
        self.limit, self.alpha, self.only = limit, alpha, only
        # The chance of each count of errors that has not passed, from the lowest.
        self._chances, self._spent = np.ones(1), 0.0
        self._allowed, self._lock = np.array([-1]), Lock()

    def allowed(self, rows: Ints) -> Ints:
        """Return the most errors with which so many rows pass, or -1."""
        with self._lock:
            if (most := int(rows.max(initial=0))) >= self._allowed.size:
                self._extend(most + most // 4)
            return self._allowed[rows]

    def _shares_spent(self, counts: Ints) -> Floats:
        if self.only is not None:
            return np.minimum(counts / self.only, 1) ** _LATE
        rows = counts * min(self.limit / _SMALL_LIMIT, 1)
        last, left = max(_SPENT), 1 - _SPENT[max(_SPENT)]
        early = float(np.interp(self.limit, [*_SPENT_EARLY], [*_SPENT_EARLY.values()]))
        shares = np.interp(rows, [0, _EARLY, *_SPENT], [0, early, *_SPENT.values()])
        return np.asarray(shares + left * (1 - np.sqrt(last / np.maximum(rows, last))))

    def _extend(self, most: int) -> None:
        shares = self._shares_spent(np.arange(self._allowed.size, most + 1))
        allowed, step = [int(self._allowed[-1])], np.array([1 - self.limit, self.limit])
        for budget in (self.alpha * shares).tolist():
            chances, passing = np.convolve(self._chances, step), 0
            while self._spent + chances[passing] <= budget:
                self._spent, passing = self._spent + chances[passing], passing + 1
            self._chances = chances[passing : -1 if chances[-1] < _NEGLIGIBLE else None]
            allowed.append(allowed[-1] + passing)
        self._allowed = np.append(self._allowed, allowed[1:])


@lru_cache(maxsize=256)
def boundary(limit: float, alpha: float, only: int | None) -> Boundary:
    """Return the boundary that all tests of this limit at this level share."""
    return Boundary(limit, alpha, only)
