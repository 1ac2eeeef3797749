"""Binned calibration error, and what a perfect model scores on the same rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trueplumb.stats import groups, tails
from trueplumb.stats.arrays import Amounts, Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.calibration.forecasts import ARC_CUTS, Forecasts
from trueplumb.stats.tails import MANY_ROWS, Reference, Score

MCE_MIN_ROWS = 10


class BrierParts(NamedTuple):
    """Brier = reliability - resolution + uncertainty + within_bins (Murphy, 1973)."""

    reliability: float
    resolution: float
    uncertainty: float
    within_bins: float


@dataclass(frozen=True)
class Bins:
    """The occupied bins. `perfect` holds a perfect model's simulated events, as (bins, draws).

    All is by weight, if there are weights, but for the `count` of rows.
    """

    number: Ints
    count: Ints
    rows: Amounts
    expected: Floats
    events: Floats
    perfect: Floats

    @property
    def is_weighted(self) -> bool:
        """Whether the rows have unequal weights."""
        return self.rows is not self.count

    def ece(self) -> float:
        """Return the mean over rows of their bin's gap between probability and frequency."""
        return float(np.abs(self.events - self.expected).sum() / self.rows.sum())

    def perfect_ece(self) -> Floats:
        """Return the ECE of each simulated perfect model."""
        gaps: Floats = np.abs(self.perfect - self.expected[:, None]).sum(axis=0)
        return gaps / int(self.count.sum())

    def floor(self) -> Reference:
        """Return what the simulated perfect models score, with the p-value of this ECE."""
        return tails.reference_from_draws(self.perfect_ece(), self.ece())

    def mce(self) -> Score | None:
        """Return the largest gap of a well-filled bin, if there is one."""
        full = self.count >= MCE_MIN_ROWS
        if not full.any():
            return None
        gap = float((np.abs(self.events - self.expected)[full] / self.rows[full]).max())
        drawn = np.abs(self.perfect[full] - self.expected[full, None]) / self.rows[full, None]
        return Score(gap, tails.reference_from_draws(drawn.max(axis=0).clip(0, 1), gap))

    def brier_parts(self, brier: float) -> BrierParts:
        """Split a Brier score. The last part is what binning leaves out, so the sum is exact."""
        n = self.rows.sum()
        base = self.events.sum() / n
        reliability = float(((self.events - self.expected) ** 2 / self.rows).sum() / n)
        resolution = float(((self.events - self.rows * base) ** 2 / self.rows).sum() / n)
        uncertainty = float(base * (1 - base))
        rest = brier - reliability + resolution - uncertainty
        return BrierParts(reliability, resolution, uncertainty, rest)


def fill_bins(
    forecasts: Forecasts, edges: Floats, rng: np.random.Generator, *, draws: int | None = None
) -> Bins:
    """Sum the rows by bin, and redraw their outcomes as a perfect model would have them.

    Rounded probabilities are drawn at the end of their interval that is nearer to one half. That
    is the perfect model with the most error, so rounding is never taken for miscalibration.
    """
    bin_cuts = cuts_of(edges)
    cuts = np.union1d(bin_cuts, ARC_CUTS)
    cells = forecasts.pool(cuts)
    bin_of_cell = np.searchsorted(bin_cuts, np.append(cuts, 2.0)[cells.number])
    number, first, member = np.unique(bin_of_cell, return_index=True, return_inverse=True)
    count = np.add.reduceat(cells.count, first)
    rows = count if forecasts.weight is None else np.add.reduceat(cells.rows, first)
    expected = np.add.reduceat(cells.rows * cells.probability, first)
    rate = np.where((expected > rows / 2)[member], cells.low, cells.high)
    draws = draws or (4_000 if forecasts.n <= MANY_ROWS else 2_000)
    perfect = cells.draw(rate, draws, rng, first)
    if (effect := groups.design_effect(forecasts, bin_cuts)) > 1:
        centre = perfect.mean(axis=1, keepdims=True)
        perfect = centre + effect**0.5 * (perfect - centre)
        perfect = np.clip(perfect, 0, rows[:, None]) if rows is count else perfect
    return Bins(number, count, rows, expected, np.add.reduceat(cells.events, first), perfect)
