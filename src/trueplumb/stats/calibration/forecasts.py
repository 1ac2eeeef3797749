"""Probabilities beside their outcomes, and the pooled form in which a perfect model is drawn.

The rows are sorted once, so any bin is a slice. Rows of nearly equal probability are pooled into
cells. A perfect model's count of events in a cell is then binomial, so simulating it costs the same
for a hundred rows as for ten million.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trueplumb.stats.arrays import Bools, Floats, Ints

# Of equal width in arcsin √p: narrow near 0 and 1, where the variance moves fastest.
ARC_CUTS = np.sin(np.arange(1, 64) * (np.pi / 128)) ** 2
# From this variance on, a count is drawn from a normal law that is corrected for its skew.
_SMOOTH_FROM = 30.0


@dataclass(frozen=True)
class Forecasts:
    """One probability and one outcome a row, by rising probability.

    Before rounding, each probability lay in [low, high]. `group` numbers rows that are not
    independent of one another, from 0.
    """

    probability: Floats
    outcome: Bools
    low: Floats
    high: Floats
    group: Ints | None = None

    @classmethod
    def rounded_to(
        cls,
        grid: float | None,
        stated: Floats,
        outcome: Bools,
        *,
        probability: Floats | None = None,
        group: Ints | None = None,
    ) -> Self:
        """Build from rows in any order. `probability` is `stated` after any renormalising."""
        if probability is None and group is None:
            stated, outcome = sorted_together(stated, outcome)
            probability = stated
        else:
            probability = stated if probability is None else probability
            order = np.argsort(probability, kind="stable")
            stated, probability, outcome = stated[order], probability[order], outcome[order]
            group = None if group is None else group[order]
        if grid is None:
            return cls(probability, outcome, probability, probability, group)
        low, high = stated - grid / 2, stated + grid / 2
        np.clip(low, 0.0, probability, out=low)
        np.clip(high, probability, 1.0, out=high)
        return cls(probability, outcome, low, high, group)

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.probability.size

    @cached_property
    def cells(self) -> "Cells":
        """The rows pooled by arc."""
        return self.pool(ARC_CUTS)

    def pool(self, cuts: Floats) -> "Cells":
        """Pool the rows between rising cuts, closed on the right, leaving out empty cells."""
        bounds = np.concatenate([[0], np.searchsorted(self.probability, cuts, "right"), [self.n]])
        used = np.flatnonzero(np.diff(bounds))
        first, rows = bounds[used], np.diff(bounds)[used]

        def mean(values: Floats) -> Floats:
            return np.clip(np.add.reduceat(values, first) / rows, 0.0, 1.0)

        probability = mean(self.probability)
        exact = self.low is self.probability
        return Cells(
            number=used,
            rows=rows,
            events=np.diff(self.events_before[bounds])[used].astype(np.float64),
            probability=probability,
            low=probability if exact else mean(self.low),
            high=probability if exact else mean(self.high),
        )

    @cached_property
    def events_before(self) -> NDArray[np.int32]:
        """The number of events among the first 0, 1, 2 and up to all rows."""
        running = np.zeros(self.n + 1, np.int32)
        np.cumsum(self.outcome, dtype=np.int32, out=running[1:])
        return running


def sorted_together(probability: Floats, outcome: Bools) -> tuple[Floats, Bools]:
    """Sort rows by probability, several times faster than through an argsort.

    A number from 0 to 1 sorts as its bits do, and leaves a bit free to carry the outcome.
    """
    key = probability.view(np.uint64) << np.uint64(1)
    key |= outcome
    key.sort()
    outcome = (key.astype(np.uint8) & 1).view(np.bool_)
    key >>= np.uint64(1)
    return key.view(np.float64), outcome


@dataclass(frozen=True)
class Cells:
    """Counts and mean probabilities of the occupied cells, in the order of their numbers."""

    number: Ints
    rows: Ints
    events: Floats
    probability: Floats
    low: Floats
    high: Floats

    def draw(
        self, rate: Floats, draws: int, rng: np.random.Generator, first: Ints | None = None
    ) -> Floats:
        """Draw events at the given rates, as (cells, draws), or summed from each of `first` on."""
        first = np.arange(self.rows.size) if first is None else first
        moments = np.add.reduceat(_moments(self.rows, rate), first, axis=1)
        smooth = moments[1] >= _SMOOTH_FROM
        events = np.empty((first.size, draws))
        events[smooth] = _counts(moments[:, smooth], rng.standard_normal((smooth.sum(), draws)))
        widths = np.diff(first, append=self.rows.size)
        rough = np.repeat(~smooth, widths)
        if rough.any():
            drawn = rng.binomial(self.rows[rough, None], rate[rough, None], (rough.sum(), draws))
            starts = np.cumsum(widths[~smooth]) - widths[~smooth]
            events[~smooth] = np.add.reduceat(drawn, starts) if len(drawn) > len(starts) else drawn
        return events

    def draw_total(self, rate: Floats, draws: int, rng: np.random.Generator) -> Floats:
        """Draw the events of all cells together."""
        total: Floats = self.draw(rate, draws, rng, np.zeros(1, np.int64))[0]
        return total

    def draw_both_ends(self, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draw events at `low` and at `high` so that any rate between gives a count between."""
        if self.low is self.high:
            fewest = self.draw(self.low, draws, rng)
            return fewest, fewest
        ends = [_moments(self.rows, rate) for rate in (self.low, self.high)]
        smooth = np.minimum(ends[0][1], ends[1][1]) >= _SMOOTH_FROM
        fewest, most = np.empty((2, self.rows.size, draws))
        noise = rng.standard_normal((smooth.sum(), draws))
        fewest[smooth], most[smooth] = (_counts(end[:, smooth], noise) for end in ends)
        rows = self.rows[~smooth, None]
        low, high = self.low[~smooth, None], self.high[~smooth, None]
        drawn = rng.binomial(rows, low, (len(rows), draws))
        extra = np.clip((high - low) / np.maximum(1 - low, 1e-300), 0.0, 1.0)
        fewest[~smooth] = most[~smooth] = drawn
        most[~smooth] += rng.binomial(rows - drawn, extra)
        return fewest, most


def _moments(rows: Ints, rate: Floats) -> Floats:
    variance = rows * rate * (1 - rate)
    return np.array([rows * rate, variance, variance * (1 - 2 * rate)])


def _counts(moments: Floats, noise: Floats) -> Floats:
    """Turn standard normal noise into whole counts with these moments (Cornish and Fisher)."""
    mean, variance, third = moments[:, :, None]
    bend = third / (6 * variance)
    counts: Floats = np.rint((bend * noise + np.sqrt(variance)) * noise + (mean - bend))
    return counts
