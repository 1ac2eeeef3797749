"""Notice that a mean has risen above its limit, with a bounded chance of ever being wrong.

A payoff is at least -1, and while all is well its mean is at most 0. A bet on such payoffs starts
every few rows, with a share of one unit of wealth that never runs out (after Shin, Ramdas and
Rinaldo 2023). The total ever reaches 1 / alpha with a chance of at most alpha (Ville 1939).

The total can only fall if a payoff is lowered. So a payoff that is not known yet may stand at its
least, whatever the reason that it is missing, and be raised when it is known.
"""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Floats

_STEP = 16
# Half of the wealth is kept for changes after row 1,700, and an eighth for those after a million.
_EARLY_ROWS = 1_000
_LARGEST_STAKE, _LARGEST_LOG = 0.8, 300.0
# A start is likely unless its log likelihood is this far below the best (Siegmund 1988; 95%).
_LIKELY = 3.68


class Wealth(NamedTuple):
    """The log wealth of each bet, and the rows whose share of the wealth has been put in."""

    logs: Floats
    rows: int


class Onset(NamedTuple):
    """The likeliest first row of a change that lasts to the end, and the range of likely ones."""

    start: int
    earliest: int
    latest: int
    log_ratio: float


def stakes_up_from(least: float, count: int) -> Floats:
    """Return shares of wealth to stake, spread evenly over the sizes that a change may have."""
    return np.geomspace(min(least, _LARGEST_STAKE / 4), _LARGEST_STAKE, count)


def bet(payoffs: Floats, stakes: Floats, before: Wealth | None) -> tuple[Floats, Wealth]:
    """Return the total wealth after each row, and the bets as they stand after the last.

    `payoffs` is (kinds, rows), and each kind is bet on with each stake.
    """
    (kinds, n), bets = payoffs.shape, len(payoffs) * stakes.size
    logs, rows = before or Wealth(np.full(bets, -_LARGEST_LOG), 0)
    steps = -(-n // _STEP)
    padded = np.zeros((kinds, steps * _STEP))
    padded[:, :n] = payoffs
    by_step = np.ascontiguousarray(padded.reshape(kinds, steps, _STEP).transpose(2, 0, 1))
    growth = (by_step[:, :, None, :] * stakes[:, None]).reshape(_STEP, bets, steps)
    growth += 1
    for at in range(1, _STEP):
        growth[at] *= growth[at - 1]
    gained = np.log(growth[-1])
    so_far = gained.cumsum(axis=1) - gained
    kept = 1 / (1 + np.log1p((rows + _STEP * np.arange(steps + 1)) / _EARLY_ROWS))
    put_in = np.log(-np.diff(kept) / bets) - so_far
    put_in[:, 0] = np.logaddexp(put_in[:, 0], logs)
    opening = np.logaddexp.accumulate(put_in, axis=1) + so_far
    total = np.einsum("ibs,bs->si", growth, np.exp(opening.clip(-_LARGEST_LOG, _LARGEST_LOG)))
    closing = (opening[:, -1] + gained[:, -1]).clip(-_LARGEST_LOG, _LARGEST_LOG)
    return total.ravel()[:n], Wealth(closing, rows + steps * _STEP)


def onset(payoffs: Floats, stakes: Floats) -> Onset:
    """Find the row from which the best of the bets would have won most by the end."""
    profile = np.full(payoffs.shape[1], -np.inf)
    for stake in stakes:
        gains = np.log1p(stake * payoffs[:, ::-1]).cumsum(axis=1)
        np.maximum(profile, gains.max(axis=0)[::-1], out=profile)
    start = int(profile.argmax())
    likely = np.flatnonzero(profile >= profile[start] - _LIKELY)
    return Onset(start, int(likely[0]), int(likely[-1]), float(profile[start]))
