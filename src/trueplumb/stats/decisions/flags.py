"""Thresholds on P(yes) that miss few of the yes rows, or flag few of the no rows.

Either error only grows as the threshold moves one way, so the last threshold that passes its test
needs no correction for the others. For plain rows it is an order statistic of one class (Tong, Feng
and Li, 2018), and owes nothing to the other class or to the base rate.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueplumb.stats.arrays import Amounts, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.error_test import Draw, ErrorTest, draw_of
from trueplumb.stats.decisions.risk_coverage import short_threshold

_LIMITS = np.append(np.geomspace(1e-6, 0.5, 400), np.linspace(0.5, 0.99, 50))
# A threshold with few digits gives up this share of the gap between two rows.
_ROUNDING = 0.1
# One test decides, so any model would break its promise at the whole of the level that is used.
_DRAWN_SHARE = 0.92


@dataclass(frozen=True)
class OneClass:
    """The `yes` rows, of which one below the threshold is an error; or the no rows, one above.

    `unscored` holds the sizes of groups of further rows, which count as errors of this class.
    With a `seed`, the test is randomised.
    """

    rows: Forecasts
    unscored: Amounts
    yes: bool
    seed: int | None = None

    @cached_property
    def places(self) -> Ints:
        """Where the class's rows stand among all."""
        return np.flatnonzero(self.rows.outcome == self.yes)

    def test(self, threshold: float) -> ErrorTest:
        """Return the test of a threshold."""
        rows, places = self.rows, self.places
        first = int(np.searchsorted(rows.probability, threshold))
        wrong = (places < first) == self.yes
        group = None if rows.group is None else rows.group[places]
        if rows.weight is None:
            return ErrorTest(wrong, self.unscored, group)
        # A row that was not drawn may lie where the class has none, as between two that were.
        below, above = slice(first + 1), slice(max(first - 1, 0), None)
        most = [rows.heaviest(self.yes, side) for side in (below, above)]
        if_wrong, if_right = most if self.yes else most[::-1]
        weights = rows.weight[places], np.broadcast_to(if_wrong, places.size), if_right
        return ErrorTest(wrong, self.unscored, group, *weights)

    def edge(self, limit: float, level: float) -> float | None:
        """Return the highest threshold that misses, or the lowest that flags, within the limit."""
        tried = self._thresholds

        def fails(at: int) -> bool:
            return not self.test(float(tried[at])).all_pass(limit, level, self._draw)

        passing = bisect_left(range(tried.size), True, key=fails)
        return float(tried[passing - 1]) if passing else None

    def least_limit(self, level: float) -> float | None:
        """Return the lowest limit that any threshold can promise."""
        if not self._thresholds.size:
            return None
        test = self.test(float(self._thresholds[0]))
        at = bisect_left(_LIMITS.tolist(), True, key=lambda limit: test.all_pass(limit, level))
        return float(_LIMITS[at]) if at < _LIMITS.size else None

    def growth_needed(self, limit: float, level: float) -> float | None:
        """Return how many times these rows give a threshold four times in five, if any do."""
        if not self._thresholds.size or self.test(float(self._thresholds[0])).wrong.any():
            return None
        worth = math.log(level) / math.log1p(-(self.least_limit(level) or _LIMITS[-1]))
        needed = math.log(level) / math.log1p(-limit)
        # The class's share of further rows is a matter of luck too.
        luck = 1 + math.sqrt((1 - self.places.size / self.rows.n) / self.places.size)
        return max(needed / worth * luck, 1.1)

    @cached_property
    def _draw(self) -> Draw | None:
        seed = f"{self.seed} {self.yes}"
        return None if self.seed is None else draw_of(self.rows, seed, _DRAWN_SHARE)

    @cached_property
    def _thresholds(self) -> Floats:
        """Each threshold that errs on other rows of the class, from the safest. All flag a row."""
        scores = np.unique(self.rows.probability[self.places])
        if self.yes:
            return scores
        top = self.rows.probability[-1]
        return np.asarray(np.nextafter(scores[scores < top], 2)[::-1])


def typed_threshold(rows: Forecasts, edge: float, *, yes: bool) -> float:
    """Move an `edge` a little to its safe side, to a number of few digits that flags the same rows.

    Rounded probabilities take no value between two steps, so their threshold is one of them.
    """
    first = int(np.searchsorted(rows.probability, edge))
    last = float(rows.probability[min(first, rows.n - 1)])
    below = float(rows.probability[first - 1]) if first else 0.0
    if rows.low is not rows.probability:
        return last if yes else min(last, round(2 * float(rows.high[first - 1]) - below, 12))
    reach = (last - below) * _ROUNDING
    if yes:
        return short_threshold(last, last - reach)
    return short_threshold(max(below + reach, edge), below)


def flag_rates(rows: Forecasts, thresholds: Floats) -> Floats:
    """Return the share flagged, the precision, the recall and the false-positive rate of each.

    They are by weight, and NaN where they would be a share of nothing.
    """
    flagged = rows.n - np.searchsorted(rows.probability, thresholds)
    sides = (rows.weighted(1.0 * (rows.outcome == yes))[::-1] for yes in (True, False))
    running = np.array([np.append(0, side.cumsum()) for side in sides])
    (yes, no), (all_yes, all_no) = running[:, flagged], running[:, -1]
    with np.errstate(invalid="ignore"):
        share = (yes + no) / (all_yes + all_no)
        return np.array([share, yes / (yes + no), yes / all_yes, no / all_no])
