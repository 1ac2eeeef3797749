"""An exact test that a rate of errors is under a limit, with a look after every row.

It passes once the errors among the first n rows are at most some number for that n. The chance of
that at the limit is computed row by row, and each number is the largest that keeps it within the
share of alpha that may be spent by then (Lan and DeMets, 1983). At a higher rate it is smaller.
"""

from functools import lru_cache
from threading import Lock
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats, Ints

# The share of alpha that is spent by so many rows: most of it by the usual few hundred.
_EARLY, _SPENT = 85, {275: 0.945, 1_000: 0.982, 4_000: 0.995}
# Under this limit those rows hold too few errors, and are stretched to match.
_SMALL_LIMIT = 0.025
# A test with up to so many rows in all spends what it has left on the last.
MOST_ROWS = 1_500
_NEGLIGIBLE = 1e-20


class Spending(NamedTuple):
    """Of alpha, a share is `kept` for the last row. Of the rest, `early` goes on the first 85."""

    early: float
    kept: float = 0.0

    def by(self, rows: Floats) -> Floats:
        """Return the share that is spent by so many rows, short of the last."""
        last, left = max(_SPENT), 1 - _SPENT[max(_SPENT)]
        shares = np.interp(rows, [0, _EARLY, *_SPENT], [0, self.early, *_SPENT.values()])
        shares += left * (1 - np.sqrt(last / np.maximum(rows, last)))
        return np.asarray((1 - self.kept) * shares)


class Boundary:
    """The errors that may be allowed, worked out as far as they are asked for."""

    def __init__(self, limit: float, alpha: float, spending: Spending) -> None:
        self.limit, self.alpha, self.spending = limit, alpha, spending
        # The chance of each count of errors that has not passed, from the lowest.
        self._chances, self._spent = np.ones(1), 0.0
        # After each number of rows: the errors allowed if more rows follow, and if none do.
        self._allowed, self._lock = np.array([[-1, -1]]), Lock()

    def allowed(self, rows: Ints, of: int | None = None) -> Ints:
        """Return the most errors with which so many rows pass, or -1, out `of` so many in all.

        They also pass if the last row would, however the rest turned out.
        """
        allowed = self._up_to(max(int(rows.max(initial=0)), of or 0))
        own = allowed[rows, 0]
        return np.asarray(own if of is None else np.maximum(own, allowed[of, 1] - (of - rows)))

    def best_sizes(self, most: int) -> Ints:
        """Return the fewest rows in all, up to `most`, that allow each number of errors."""
        allowed = np.maximum.accumulate(self._up_to(most)[: most + 1, 1])
        return np.flatnonzero(np.diff(allowed, prepend=-1))

    def _up_to(self, most: int) -> Ints:
        with self._lock:
            if most >= len(self._allowed):
                self._extend(most + most // 4)
            return self._allowed

    def _extend(self, most: int) -> None:
        """A row allows one more error at most, so no row helps by being counted as an error."""
        counts, step = np.arange(len(self._allowed), most + 1), [1 - self.limit, self.limit]
        budgets = self.alpha * self.spending.by(
            np.multiply(counts, min(self.limit / _SMALL_LIMIT, 1))
        )
        allowed, more = int(self._allowed[-1, 0]), []
        for count, budget in zip(counts.tolist(), budgets.tolist(), strict=True):
            chances = np.convolve(self._chances, step)
            if self._spent + chances[0] <= budget:
                self._spent, chances, allowed = self._spent + chances[0], chances[1:], allowed + 1
            self._chances = chances[:-1] if chances[-1] < _NEGLIGIBLE else chances
            left = self.alpha - self._spent
            extra = chances.cumsum().searchsorted(left, "right") if count <= MOST_ROWS else 0
            more.append((allowed, allowed + extra))
        self._allowed = np.concatenate([self._allowed, more])


@lru_cache(maxsize=256)
def boundary(limit: float, alpha: float, spending: Spending) -> Boundary:
    """Return the boundary that all tests of this limit at this level share."""
    return Boundary(limit, alpha, spending)
