"""Wealth from bets against a claim, and the bounds that follow (Waudby-Smith and Ramdas, 2024).

A bet at a stake s turns a wealth of 1 into 1 + s·gain. If the gain's mean is at most 0, wealth
ever reaches 1 / alpha with a chance of at most alpha (Ville's inequality). The capital is split
over a few stakes that no label changes. So wealth rises with every gain, and a row with no label
can safely be given the worse of its two gains.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats
from trueplumb.stats.sequential.streams import NO, YES, Marks

# No bet may lose more than this share of what it has.
MOST_LOST = 0.95
_REFINEMENTS, _FINER = 3, 3


class Stakes(NamedTuple):
    """Some stakes, and the share of the capital that plays each."""

    sizes: Floats
    shares: Floats

    def around(self, best: float, most_lost: float) -> "Stakes":
        """Take these as multiples of the best stake, for gains that are at least -`most_lost`."""
        most = MOST_LOST / most_lost
        return Stakes(np.minimum(self.sizes * min(best, most), most), self.shares)

    def for_weights(self, usual: float) -> "Stakes":
        """Raise the stakes, up to the first, for gains that are `usual`ly a share of the worst."""
        return Stakes(np.minimum(self.sizes / usual, self.sizes[0]), self.shares)

    def log_returns(self, gain: Floats) -> Floats:
        """Return the log of what each bet returns, with the stakes on a new first axis."""
        return np.log1p(np.multiply.outer(self.sizes, gain))

    def pooled(self, log_wealth: Floats) -> Floats:
        """Add up the wealth of the stakes."""
        return log_mean(log_wealth, self.shares)

    def log_wealth(self, gain: Floats) -> Floats:
        """Return the log wealth after each gain, along the last axis."""
        return self.pooled(self.log_returns(gain).cumsum(axis=-1))


# For a gain of at least -1 whose mean may be anything: from no loss at all to thousands of them.
ANY_MARGIN = Stakes(
    np.array([0.95, 0.7, 0.45, 0.28, 0.16, 0.08, 0.03]),
    np.array([0.2, 0.25, 0.3, 0.14, 0.07, 0.03, 0.01]),
)


def log_mean(logs: Floats, shares: Floats) -> Floats:
    """Return the log of a weighted mean over the first axis, given the logs of its terms."""
    top = logs.max(axis=0)
    terms = np.exp(logs - top).reshape(shares.size, -1)
    return np.asarray(top + np.log(shares @ terms).reshape(top.shape))


def at_worst(if_no: Floats, if_yes: Floats, marks: Marks) -> Floats:
    """Return each row's gain, which is the lower one where its outcome is not known."""
    return np.where(marks == YES, if_yes, np.where(marks == NO, if_no, np.minimum(if_no, if_yes)))


def rows_to_win(log_wealth: Floats, alpha: float) -> int | None:
    """Return after how many rows the wealth first reached 1 / alpha, if it did."""
    won = log_wealth >= -np.log(alpha)
    return int(won.argmax()) + 1 if won.any() else None


def last_refuted(log_wealth: Callable[[Floats], Floats], values: Floats, alpha: float) -> Floats:
    """Return a bound after each row: the last of `values`, the easiest first, that is refuted.

    `log_wealth` gives that against some values, as (values, rows). More values are tried where the
    last bound lies.
    """
    bound = None
    for _ in range(_REFINEMENTS + 1):
        wins = np.logical_or.accumulate(log_wealth(values[1:]) >= -np.log(alpha), axis=1)
        refuted = wins.sum(axis=0)
        bound = values[refuted] if bound is None else np.where(refuted, values[refuted], bound)
        if not refuted.size or (last := refuted[-1]) == values.size - 1:
            break
        values = np.linspace(values[last], values[last + 1], _FINER + 1)
    return np.asarray(bound)
