"""Bets on binned ECE.

ECE is the largest mean of sign times residual, over all ways to give each bin a sign. So to show
that it is small, the bets must win under every choice of signs; to show that it is large, under
any one. Wealth is a product over the bins, and the choices need not be listed.
"""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.sequential.betting import Stakes, log_mean

# The capital that bets on signs which are learned bin by bin. The rest bets on the usual faults.
_ANY_SIGNS = 0.15


class Residuals(NamedTuple):
    """Each row's outcome less its probability, at `least` and at `most`; its weight and its bin."""

    least: Floats
    most: Floats
    weight: Floats
    bin: Ints

    def ece(self) -> float:
        """Return the weighted ECE of the rows whose residual is known, if there are any."""
        weight = self.weight * (self.least == self.most)
        return float(np.abs(np.bincount(self.bin, weight * self.least)).sum() / weight.sum())


class Faults(NamedTuple):
    """Some likely signs of the bins' gaps, as (faults, bins), and the capital on each."""

    too_high: Bools
    shares: Floats


def likely_faults(bins: int, *, yes_no: bool) -> Faults:
    """List too high, too low, too far from one half and, for P(yes), too near."""
    upper, every = np.arange(bins) >= bins / 2, np.ones(bins, bool)
    if yes_no:
        return Faults(np.array([every, ~every, upper, ~upper]), np.array([0.35, 0.2, 0.3, 0.15]))
    return Faults(np.array([every, ~every, upper]), np.array([0.7, 0.15, 0.15]))


def wealth_if_under(rows: Residuals, limits: Floats, stakes: Stakes) -> Floats:
    """Bet that ECE is under each limit. Return the log wealth after each row, as (limits, rows)."""
    gains = rows.weight * (limits[:, None] - np.array([rows.most, -rows.least])[:, None])
    own = _within_bins(stakes.log_returns(gains), rows.bin)
    return stakes.pooled(_over_bins(own.min(axis=1), rows.bin))


def wealth_if_over(rows: Residuals, limits: Floats, stakes: Stakes, faults: Faults) -> Floats:
    """Bet that it is over each limit."""
    signed = np.array([rows.least, -rows.most])[:, None]
    returns = stakes.log_returns(rows.weight * (signed - limits[:, None]) / (1 + limits[:, None]))
    too_low, too_high = _within_bins(returns, rows.bin).swapaxes(0, 1)
    either = np.maximum(too_low, too_high) + np.log((1 + np.exp(-np.abs(too_low - too_high))) / 2)
    usual = [
        np.where(signs[rows.bin], returns[:, 1], returns[:, 0]).cumsum(axis=-1)
        for signs in faults.too_high
    ]
    shares = np.append(faults.shares * (1 - _ANY_SIGNS), _ANY_SIGNS)
    return stakes.pooled(log_mean(np.array([*usual, _over_bins(either, rows.bin)]), shares))


def _within_bins(values: Floats, bins: Ints) -> Floats:
    """Return the running total of each row's own bin."""
    totals = np.empty_like(values)
    for own in (np.flatnonzero(bins == at) for at in np.unique(bins)):
        totals[..., own] = values[..., own].cumsum(axis=-1)
    return totals


def _over_bins(latest: Floats, bins: Ints) -> Floats:
    """Given a value of each row's bin after that row, return the sum over all bins after each."""
    steps = np.empty_like(latest)
    for own in (np.flatnonzero(bins == at) for at in np.unique(bins)):
        steps[..., own] = np.diff(latest[..., own], prepend=0.0)
    return steps.cumsum(axis=-1)
