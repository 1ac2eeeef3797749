"""The ECE that the shares of k samples have when the sampler behind them is perfectly calibrated.

If it is, a row's true label is one more draw from the distribution that its samples came from, so
any of the k + 1 is as likely to have been the label. Dealing them again is an exact permutation
test, which needs no model of the distributions.
"""

import numpy as np

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.tails import Score, reference_from_draws

_DRAWS = 1_000
# The most samples to try, and how far off a share may be: exact, or to two or three decimals.
_SEARCHES = ((50, 1e-6), (20, 0.00501), (100, 0.000501))


def samples_behind(shares: Floats) -> int | None:
    """Return the fewest samples of which these are all shares, if there is such a number."""
    values = np.unique(shares)
    for most, slack in _SEARCHES:
        for k in range(1, most + 1):
            if np.abs(values - np.rint(values * k) / k).max() <= slack:
                return k
    return None


def sampler_ece(
    votes: Ints, gold: Ints, correct: Floats | None, edges: Floats, rng: np.random.Generator
) -> Score:
    """Return the ECE of the shares, beside that of a calibrated sampler.

    `votes` counts each row's samples by option. The share is that of the commonest answer, of
    which `correct` says whether it was right; with None, it is that of the second option.
    """
    n, k, yes_no = len(votes), int(votes[0].sum()), correct is None
    pooled = votes + (np.arange(votes.shape[1]) == gold[:, None])
    pooled = pooled if yes_no else np.sort(pooled)[:, -(k + 1) :]
    shares = np.arange(k + 1) / k
    # What a row adds to its bin's gap, by its count of votes and then by its outcome.
    gaps: Floats = np.zeros((k + 1, 2, edges.size - 1))
    gaps[np.arange(k + 1), :, np.searchsorted(cuts_of(edges), shares)] = [0, 1] - shares[:, None]
    gaps = gaps.reshape(2 * (k + 1), -1)
    drawn = np.zeros((_DRAWS, gaps.shape[1]))
    for counts, rows in zip(*np.unique(pooled, axis=0, return_counts=True), strict=True):
        chances = _chances(counts, yes_no=yes_no).ravel()
        drawn += rng.multinomial(rows, chances[chances > 0], _DRAWS) @ gaps[chances > 0]
    count, outcome = (votes[:, 1], gold) if correct is None else (votes.max(axis=1), correct)
    value = float(np.abs(gaps[2 * count + outcome.astype(np.int64)].sum(axis=0)).sum() / n)
    return Score(value, reference_from_draws(np.abs(drawn).sum(axis=1) / n, value))


def _chances(pooled: Ints, *, yes_no: bool) -> Floats:
    """Return the chance of each count of votes and outcome, when one draw is made the label."""
    chances = np.zeros((pooled.sum(), 2))
    for label in np.flatnonzero(pooled):
        votes = pooled - (np.arange(pooled.size) == label)
        leaders = votes == votes.max()
        count, right = (
            (votes[1], label) if yes_no else (votes.max(), leaders[label] / leaders.sum())
        )
        chances[count] += np.array([1 - right, right]) * pooled[label] / pooled.sum()
    return chances
