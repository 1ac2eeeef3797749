"""Whether old measurements could be repeats of fresh ones, whose noise is not known beforehand."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats

_SHUFFLES = 1_999


def odd_one_out(distances: Floats, rng: np.random.Generator) -> float:
    """Return the p-value that each row's old measurement is exchangeable with its two fresh ones.

    A row holds three distances: old to first, old to second, and first to second. The statistic
    is the energy distance (Székely and Rizzo, 2013), and each row's three are shuffled.
    """
    scores = distances.sum(axis=1, keepdims=True) / 2 - 1.5 * distances
    rows = np.arange(len(scores))
    shuffled = scores[rows, rng.integers(3, size=(_SHUFFLES, len(rows)))].sum(axis=1)
    return float(1 + (shuffled >= scores[:, 2].sum() - 1e-12).sum()) / (_SHUFFLES + 1)


def same_shares(before: Sequence[Hashable], after: Sequence[Hashable]) -> float:
    """Return the p-value of Pearson's test that two samples of categories have the same shares."""
    counts = Counter(before), Counter(after)
    table = np.array([[own[kind] for kind in counts[0] | counts[1]] for own in counts], float)
    if table.shape[1] < 2:
        return 1.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return float(special.chdtrc(table.shape[1] - 1, ((table - expected) ** 2 / expected).sum()))


def all_so_late(count: int, last: int, n: int) -> float:
    """Return the chance that so many of `n` shuffled items all lie among the `last`."""
    places = np.arange(count)
    return float(np.exp(np.log((last - places) / (n - places)).sum()))
