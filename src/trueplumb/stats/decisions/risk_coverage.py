"""Rows from the surest down, and the error among the first so many: the risk-coverage curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.tails import Z95, Reference, Score, rate_bounds

_NARROW_GAP = 0.002


@dataclass(frozen=True)
class Ranking:
    """`answers` holds each answer's confidence beside whether it was right."""

    answers: Forecasts

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.answers.n

    @property
    def units(self) -> int:
        """The number of rows, or of groups, that are independent."""
        return self.n if self.answers.group is None else int(self.answers.group.max()) + 1

    def whole(self, counts: Ints) -> Ints:
        """Raise counts of surest rows until they split no tie, as no threshold can."""
        confidence = self.answers.probability
        last = confidence[self.n - counts.clip(1, self.n)]
        return np.asarray(self.n - np.searchsorted(confidence, last))

    def mesh(self, points: int) -> Ints:
        """Return up to so many evenly spaced counts that split no tie, ending with every row."""
        return np.unique(self.whole(-(-np.arange(1, points + 1) * self.n // points)))

    def at_or_above(self, threshold: float) -> int:
        """Count the rows that a threshold would automate."""
        return self.n - int(np.searchsorted(self.answers.probability, threshold))

    def errors(self, counts: Ints) -> Ints:
        """Count the errors among the surest so many rows."""
        right = self.answers.events_before
        return np.asarray(counts - (right[-1] - right[self.n - counts]))

    def errors_in(self, count: int) -> int:
        """Count them for one number of rows."""
        return int(self.errors(np.array([count]))[0])

    def error_bounds(
        self, count: int, unscored: Ints = NO_ROWS, *, alpha: float
    ) -> tuple[float, float]:
        """Bound the true error among the surest rows and any unscored, each end at alpha."""
        group, unknown = self.answers.group, int(unscored.sum())
        if group is None:
            return rate_bounds(self.errors_in(count), count + unknown, alpha=alpha, unknown=unknown)
        wrong = ~self.answers.outcome[-count:]
        return share_bounds(wrong, group[-count:], alpha=alpha, unscored=unscored)

    def stated_error(self, counts: Ints) -> Floats:
        """Return the error that the surest rows' own probabilities promise."""
        parts = np.add.reduceat(self.answers.probability[::-1][: counts[-1]], [0, *counts[:-1]])
        return np.asarray(1 - np.cumsum(parts) / counts)

    def threshold(self, count: int) -> float:
        """Return the threshold that automates exactly the surest `count` rows."""
        confidence = self.answers.probability
        last = float(confidence[self.n - count])
        below = float(confidence[self.n - count - 1]) if count < self.n else -1.0
        # Any threshold in the gap automates these same rows, and a lower one more of those to come.
        if self.answers.low is confidence and last - below < _NARROW_GAP:
            last = max(below + (last - below) / 3, math.nextafter(below, 1))
        return short_threshold(last, below)

    def quantiles(self, points: int) -> Ints:
        """Return counts like those of `mesh`, rounded down, at which to draw the curve."""
        return np.unique(self.whole(np.arange(1, points + 1) * self.n // points))

    def hindsight(self, risks: Sequence[float]) -> list[int]:
        """Return the most rows whose observed error is within each risk, which promises nothing."""
        counts, errors = self._corners
        least_from_here_on = np.minimum.accumulate((errors / counts)[::-1])[::-1]
        within = np.searchsorted(least_from_here_on, np.add(risks, 1e-12))
        return [int(counts[at - 1]) if at else 0 for at in within]

    def aurc(self, effect: float = 1.0) -> tuple[Score, float]:
        """Return the mean error over all coverages, beside a random order's; and the least.

        Tied rows share their errors evenly.
        """
        n, (counts, errors) = self.n, self._corners
        every = np.arange(1.0, n + 1)
        tied = counts.size < n
        spread = np.interp(every, np.append(0, counts), np.append(0, errors)) if tied else errors
        wrong = int(errors[-1])
        rate, harmonic = wrong / n, special.digamma([n + 1, n - wrong + 1]) + np.euler_gamma
        # The area is a weighted sum of the errors, whose squared weights sum to (2n - H) / n².
        sd = math.sqrt(effect * rate * (1 - rate) * max(n - harmonic[0], 0) / (n * max(n - 1, 1)))
        reach = Z95 * sd
        flawless = max(float(wrong - (n - wrong) * (harmonic[0] - harmonic[1])) / n, 0.0)
        chance = Reference(rate, min(rate + reach, 1.0), p05=max(rate - reach, flawless))
        return Score(float((spread / every).mean()), chance), flawless

    @cached_property
    def _corners(self) -> tuple[Ints, Ints]:
        """Every count of rows that a threshold can automate, and its errors."""
        confidence, right = self.answers.probability[::-1], self.answers.events_before[::-1]
        counts = np.flatnonzero(np.append(confidence[1:] != confidence[:-1], True)) + 1
        before = right[1:] if counts.size == self.n else right[counts]
        return counts, counts - (right[0] - before)


def short_threshold(last: float, below: float) -> float:
    """Return a number of few digits, above `below` and at most `last`, that can be typed whole."""
    for places in range(3, 16):
        nearest = round(last, places)
        threshold = nearest if nearest <= last else round(nearest - 10.0**-places, places)
        if below < threshold <= last:
            return threshold
    return last
