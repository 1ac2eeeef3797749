"""Probabilities beside their outcomes, and the pooled form in which a perfect model is drawn.

The rows are sorted once, so any bin is a slice. Rows of nearly equal probability are pooled into
cells. A perfect model's count of events in a cell is then binomial, so simulating it costs the same
for a hundred rows as for ten million.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trueplumb.stats import weights
from trueplumb.stats.arrays import Amounts, Bools, Floats, Ints

# Of equal width in arcsin √p: narrow near 0 and 1, where the variance moves fastest.
ARC_CUTS = np.sin(np.arange(1, 64) * (np.pi / 128)) ** 2
# From this variance on, a count is drawn from a normal law that is corrected for its skew.
_SMOOTH_FROM = 30.0
# NumPy draws no Poisson count of a far larger mean, and the noise of this one does not show.
_MOST_EVENTS = 1e15


@dataclass(frozen=True)
class Forecasts:
    """One probability and one outcome a row, by rising probability.

    Before rounding, each probability lay in [low, high]. `group` numbers rows that are not
    independent of one another, from 0. Sampling weights have a mean of 1, and come with their
    `ceilings`, which `stats.weights` explains.
    """

    probability: Floats
    outcome: Bools
    low: Floats
    high: Floats
    group: Ints | None = None
    weight: Floats | None = None
    ceilings: Floats | None = None

    @classmethod
    def rounded_to(
        cls,
        grid: float | None,
        stated: Floats,
        outcome: Bools,
        *,
        probability: Floats | None = None,
        group: Ints | None = None,
        weight: Floats | None = None,
        ceilings: Floats | None = None,
    ) -> Self:
        """Build from rows in any order. `probability` is `stated` after any renormalising."""
        if probability is None and group is None and weight is None:
            stated, outcome = sorted_together(stated, outcome)
            probability = stated
        else:
            probability = stated if probability is None else probability
            order = np.argsort(probability, kind="stable")
            stated, probability, outcome = stated[order], probability[order], outcome[order]
            group = None if group is None else group[order]
            if weight is not None:
                ceilings = None if ceilings is None else ceilings[:, order] / weight.mean()
                weight = weight[order] / weight.mean()
        if weight is not None and ceilings is None:
            ceilings = weights.ceilings(probability, outcome, weight)
        if grid is None:
            return cls(probability, outcome, probability, probability, group, weight, ceilings)
        low, high = stated - grid / 2, stated + grid / 2
        np.clip(low, 0.0, probability, out=low)
        np.clip(high, probability, 1.0, out=high)
        return cls(probability, outcome, low, high, group, weight, ceilings)

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.probability.size

    def heaviest(self, outcome: bool | None = None, rows: slice = slice(None)) -> float:
        """Return the most that a row which was not drawn could weigh, with such an outcome."""
        if self.ceilings is None:
            return 1.0
        return float(self.ceilings[slice(None) if outcome is None else int(outcome), rows].max())

    @cached_property
    def inflation(self) -> float:
        """How many times more the summed residual varies than in an even sample."""
        if self.weight is None:
            return 1.0
        noise = self.cells.rows * self.cells.probability * (1 - self.cells.probability) + 1e-300
        return float((noise * self.cells.inflation).sum() / noise.sum())

    def opposite(self) -> "Forecasts":
        """Return the forecasts of the other outcome."""
        probability, low, high = (1 - own[::-1] for own in (self.probability, self.high, self.low))
        group = None if self.group is None else self.group[::-1]
        weight = None if self.weight is None else self.weight[::-1]
        ceilings = None if self.ceilings is None else self.ceilings[::-1, ::-1]
        return Forecasts(probability, ~self.outcome[::-1], low, high, group, weight, ceilings)

    def weighted(self, values: Floats) -> Floats:
        """Multiply a value for each row by the row's weight."""
        return values if self.weight is None else values * self.weight

    @cached_property
    def cells(self) -> "Cells":
        """The rows pooled by arc."""
        return self.pool(ARC_CUTS)

    def pool(self, cuts: Floats) -> "Cells":
        """Pool the rows between rising cuts, closed on the right, leaving out empty cells."""
        bounds = np.concatenate([[0], np.searchsorted(self.probability, cuts, "right"), [self.n]])
        used = np.flatnonzero(np.diff(bounds))
        first, rows = bounds[used], np.diff(bounds)[used]
        if self.weight is not None and self.ceilings is not None:
            return self._weighted_cells(used, first, self.weight, self.ceilings)

        def mean(values: Floats) -> Floats:
            return np.clip(np.add.reduceat(values, first) / rows, 0.0, 1.0)

        probability = mean(self.probability)
        exact = self.low is self.probability
        return Cells(
            number=used,
            count=rows,
            rows=rows,
            events=np.diff(self.events_before[bounds])[used].astype(np.float64),
            probability=probability,
            low=probability if exact else mean(self.low),
            high=probability if exact else mean(self.high),
        )

    def _weighted_cells(
        self, number: Ints, first: Ints, weight: Floats, ceilings: Floats
    ) -> "WeightedCells":
        sides = np.array([~self.outcome, self.outcome])
        terms = (sides * own for own in (1.0, np.log(weight), weight, weight**2))
        counts, logs, totals, squares = (np.add.reduceat(own, first, axis=1) for own in terms)
        rows, seen = totals.sum(axis=0), totals > 0
        # A heavy row might have come in any cell, so the cells share their spread of weights.
        middle = np.exp(logs / np.maximum(counts, 1))
        spread = (squares / middle**2).sum(axis=1) / (totals / middle).sum(axis=1).clip(1)
        typical = middle * spread[:, None]
        # An outcome that a cell lacks is as heavy as in the cells around, or as the cell's rows.
        around = [
            np.interp(first, first[has], own[has]) if has.any() else own
            for has, own in zip(seen, typical, strict=True)
        ]
        most = np.maximum.reduceat(ceilings, first, axis=1)
        typical = np.minimum(np.where(seen, typical, np.maximum(around, typical[::-1])), most)
        probability, low, high = (
            np.clip(np.add.reduceat(values * weight, first) / rows, 0.0, 1.0)
            for values in (self.probability, self.low, self.high)
        )
        if self.low is self.probability:
            low = high = probability
        count = np.diff(first, append=self.n)
        return WeightedCells(number, count, rows, totals[1], probability, low, high, typical)

    @cached_property
    def weight_before(self) -> Amounts:
        """The weight of the first 0, 1, 2 and up to all rows."""
        return np.arange(self.n + 1) if self.weight is None else np.append(0, self.weight.cumsum())

    @cached_property
    def events_before(self) -> Amounts:
        """The number, or the weight, of the events among them."""
        if self.weight is not None:
            return np.append(0, np.cumsum(self.weight * self.outcome))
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
    """Counts and mean probabilities of the occupied cells, in the order of their numbers.

    `rows` and `events` are by weight, if there are weights. `count` never is.
    """

    number: Ints
    count: Ints
    rows: Amounts
    events: Floats
    probability: Floats
    low: Floats
    high: Floats

    @property
    def inflation(self) -> Floats | float:
        """How many times more each cell's events vary than those of as many equal rows."""
        return 1.0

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


@dataclass(frozen=True)
class WeightedCells(Cells):
    """Cells whose other rows, and whose events, each have a `typical` weight: (2, cells).

    A weight may depend on the outcome, so outcomes cannot be redrawn under fixed weights. Instead,
    a perfect model's sample holds a Poisson number of events and of other rows, each of its own
    typical weight. Their summed residual then has the variance that the design gives it.
    """

    typical: Floats

    @property
    def inflation(self) -> Floats:
        """A rare outcome's own weight counts most, since its rows carry the noise."""
        mixed: Floats = (
            self.probability * self.typical[0] + (1 - self.probability) * self.typical[1]
        )
        return mixed

    def draw(
        self, rate: Floats, draws: int, rng: np.random.Generator, first: Ints | None = None
    ) -> Floats:
        """Draw the expected events plus such a residual, which may pass 0 or the cell's weight."""
        weight = np.maximum(self.typical, self.rows / _MOST_EVENTS)
        usual = np.array([1 - rate, rate]) * self.rows / weight
        others, events = weight[..., None] * rng.poisson(usual[..., None], (*usual.shape, draws))
        drawn: Floats = events + rate[:, None] * (self.rows[:, None] - events - others)
        return drawn if first is None else np.add.reduceat(drawn, first)


def _moments(rows: Amounts, rate: Floats) -> Floats:
    variance = rows * rate * (1 - rate)
    return np.array([rows * rate, variance, variance * (1 - 2 * rate)])


def _counts(moments: Floats, noise: Floats) -> Floats:
    """Turn standard normal noise into whole counts with these moments (Cornish and Fisher)."""
    mean, variance, third = moments[:, :, None]
    bend = third / (6 * variance)
    counts: Floats = np.rint((bend * noise + np.sqrt(variance)) * noise + (mean - bend))
    return counts
