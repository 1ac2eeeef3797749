"""Rows from the surest down, and the error among the first so many: the risk-coverage curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Amounts, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.error_test import ErrorTest
from trueplumb.stats.tails import Z95, Reference, Score, rate_bounds
from trueplumb.stats.weights import noisy_weight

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

    @property
    def worth(self) -> float:
        """The same, where a row that was not drawn may be heavier than most."""
        return self.units / self.answers.heaviest()

    def whole(self, counts: Ints) -> Ints:
        """Raise counts of surest rows until they split no tie, as no threshold can."""
        confidence = self.answers.probability
        last = confidence[self.n - counts.clip(1, self.n)]
        return np.asarray(self.n - np.searchsorted(confidence, last))

    def mesh(self, points: int, dense: float = 1.0) -> Ints:
        """Return up to so many evenly spaced counts that split no tie, ending with every row.

        As many again lie within the share of the rows that is to be `dense`.
        """
        counts = -(-np.arange(1, points + 1) * self.n // points)
        return np.unique(self.whole(np.append(counts, np.ceil(counts * dense).astype(np.int64))))

    def at_or_above(self, threshold: float) -> int:
        """Count the rows that a threshold would automate."""
        return self.n - int(np.searchsorted(self.answers.probability, threshold))

    def mass(self, counts: Ints) -> Amounts:
        """Return the weight of the surest so many rows. All the rows weigh `n`."""
        if self.answers.weight is None:
            return counts
        return np.asarray(np.cumsum(np.append(0, self.answers.weight[::-1]))[counts])

    def coverage(self, count: int) -> float:
        """Return their share of the whole weight."""
        part, whole = self.mass(np.array([count, self.n]))
        return float(part / whole)

    def errors(self, counts: Ints) -> Amounts:
        """Return the number, or the weight, of the errors among the surest so many rows."""
        if self.answers.weight is not None:
            wrong = self.answers.weight * ~self.answers.outcome
            return np.asarray(np.cumsum(np.append(0, wrong[::-1]))[counts])
        right = self.answers.events_before
        return np.asarray(counts - (right[-1] - right[self.n - counts]))

    def errors_in(self, count: int) -> int:
        """Count the wrong rows among the surest so many, whatever they weigh."""
        return count - int(np.count_nonzero(self.answers.outcome[self.n - count :]))

    def error(self, count: int) -> float:
        """Return the share of errors, by weight, among the surest so many rows."""
        counts = np.array([count])
        return float(self.errors(counts)[0] / self.mass(counts)[0])

    def test(self, count: int, unscored: Amounts = NO_ROWS) -> ErrorTest:
        """Return the test of the surest so many rows, from the surest down."""
        rows, surest = self.answers, slice(None, -count - 1, -1)
        wrong, group = ~rows.outcome[surest], None if rows.group is None else rows.group[surest]
        if rows.weight is None or rows.ceilings is None or not count:
            return ErrorTest(wrong, unscored, group)
        weights = rows.weight[surest], rows.ceilings[0, surest], rows.heaviest(True, surest)
        return ErrorTest(wrong, unscored, group, *weights)

    def error_bounds(
        self, count: int, unscored: Amounts = NO_ROWS, *, alpha: float
    ) -> tuple[float, float]:
        """Bound the true error among the surest rows and any unscored, each end at alpha."""
        if self.answers.group is None and self.answers.weight is None:
            errors, unknown = int(self.errors(np.array([count]))[0]), int(unscored.sum())
            return rate_bounds(errors, count + unknown, alpha=alpha, unknown=unknown)
        return self.test(count, unscored).bounds(alpha)

    def stated_error(self, counts: Ints) -> Floats:
        """Return the error that the surest rows' own probabilities promise."""
        stated = self.answers.weighted(self.answers.probability)
        parts = np.add.reduceat(stated[::-1][: counts[-1]], [0, *counts[:-1]])
        return np.asarray(1 - np.cumsum(parts) / self.mass(counts))

    def threshold(self, count: int, narrow: float = _NARROW_GAP, left: float = 1 / 3) -> float:
        """Return the threshold that automates exactly the surest `count` rows.

        Any in the gap below them does, and a lower one automates more of the rows to come. So it
        leaves only a share of a `narrow` gap, unless the confidences were rounded.
        """
        confidence = self.answers.probability
        last = float(confidence[self.n - count])
        below = float(confidence[self.n - count - 1]) if count < self.n else -1.0
        if self.answers.low is confidence and last - below < narrow:
            last = max(below + (last - below) * left, math.nextafter(below, 1))
        return short_threshold(last, below)

    def quantiles(self, points: int) -> Ints:
        """Return counts like those of `mesh`, rounded down, at which to draw the curve."""
        counts = np.arange(1, points + 1) * self.n // points
        if self.answers.weight is not None:
            # Light rows may be many, and deserve points of their own.
            by_weight = np.searchsorted(self.mass(np.arange(self.n)), counts)
            counts = np.append(counts[::-2], by_weight[::-2])
        return np.unique(self.whole(counts))

    def hindsight(self, risks: Sequence[float]) -> list[int]:
        """Return the most rows whose observed error is within each risk, which promises nothing."""
        counts, errors = self._corners
        least_from_here_on = np.minimum.accumulate((errors / self.mass(counts))[::-1])[::-1]
        within = np.searchsorted(least_from_here_on, np.add(risks, 1e-12))
        return [int(counts[at - 1]) if at else 0 for at in within]

    def aurc(self, effect: float = 1.0) -> tuple[Score, float]:
        """Return the mean error over all coverages, beside a random order's; and the least.

        Tied rows share their errors evenly.
        """
        n, (counts, errors) = self.n, self._corners
        every, weight = np.arange(1.0, n + 1), self.answers.weight
        wrong, spread = min(float(errors[-1]), n), errors
        if counts.size < n or weight is not None:
            spread = np.interp(every, np.append(0, self.mass(counts)), np.append(0, errors))
        if weight is not None:
            effect *= noisy_weight(weight, ~self.answers.outcome - wrong / n)
        rate, harmonic = wrong / n, special.digamma([n + 1, n - wrong + 1]) + np.euler_gamma
        # The area is a weighted sum of the errors, whose squared weights sum to (2n - H) / n².
        sd = math.sqrt(effect * rate * (1 - rate) * max(n - harmonic[0], 0) / (n * max(n - 1, 1)))
        reach = Z95 * sd
        flawless = max(float(wrong - (n - wrong) * (harmonic[0] - harmonic[1])) / n, 0.0)
        chance = Reference(rate, min(rate + reach, 1.0), p05=max(rate - reach, flawless))
        return Score(float((spread / every).mean()), chance), flawless

    @cached_property
    def _corners(self) -> tuple[Ints, Amounts]:
        """Every count of rows that a threshold can automate, and its errors."""
        confidence, right = self.answers.probability[::-1], self.answers.events_before[::-1]
        counts = np.flatnonzero(np.append(confidence[1:] != confidence[:-1], True)) + 1
        if self.answers.weight is not None:
            return counts, self.errors(counts)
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
