"""An upper bound on a ratio of two sums that holds at every look, from the sums' moments alone.

It inverts a mixture of bets (Waudby-Smith and Ramdas 2024). Each one's log wealth is bounded below
by the inequality of Fan, Grama and Liu (2015), or by its chord, which is exact for plain counts.
Unlike the bounds of `betting`, it needs no single row, so a stored run has a fixed size.
"""

from typing import NamedTuple, Self

import numpy as np

from trueplumb.stats.arrays import Floats
from trueplumb.stats.sequential.betting import Stakes, rows_to_win

_STAKES = Stakes(np.geomspace(0.001, 0.9, 14), np.full(14, 1 / 14))
_GRID, _ROUNDS = 33, 4


class Moments(NamedTuple):
    """Sums over independent units, each with a `part` that is at most its `size`.

    `cap` is the largest size that a unit could have. `product` is negative if a part may be.
    """

    part: float
    size: float
    part_squared: float
    product: float
    size_squared: float
    cap: float

    @classmethod
    def of(cls, part: Floats, size: Floats, cap: float) -> Self:
        """Sum up some units."""
        sums = part.sum(), size.sum(), part @ part, part @ size, size @ size
        return cls(*map(float, (*sums, cap)))


def upper_bound(sums: Moments, *, alpha: float) -> float:
    """Return a bound on the mean part over the mean size. It is 1 if the units show nothing."""
    if sums.size <= 0:
        return 1.0
    part, size = sums.part / sums.cap, sums.size / sums.cap
    stakes = _STAKES.sizes[:, None]

    def log_wealth(ratio: Floats) -> Floats:
        most_lost = np.maximum(1 - ratio, 1e-9)
        spread = ratio**2 * sums.size_squared - 2 * ratio * sums.product + sums.part_squared
        logs = stakes * (ratio * size - part) / most_lost
        logs += (np.log1p(-stakes) + stakes) * spread.clip(0) / (sums.cap * most_lost) ** 2
        if sums.product >= 0:
            won = (size - part) * np.log1p(stakes * ratio / most_lost)
            logs = np.maximum(logs, won + part * np.log1p(-stakes))
        return _STAKES.pooled(logs)

    low, high = min(max(part / size, 0.0), 1.0), 1.0
    for _ in range(_ROUNDS):
        ratios = np.linspace(low, high, _GRID)
        if (tried := rows_to_win(log_wealth(ratios), alpha)) is None:
            break
        low, high = ratios[max(tried - 2, 0)], ratios[tried - 1]
    return float(high)
