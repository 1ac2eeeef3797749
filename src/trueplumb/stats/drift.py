"""Has a model changed? Tests of new answers against old ones, whose noise is not known."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats
from trueplumb.stats.tails import TIE, Reference, reference_from_draws

_FEWEST_DRAWS, _MOST_DRAWS, _BATCH = 4_000, 400_000, 4_000
_SHUFFLES = 1_999


class Drift(NamedTuple):
    """Each item's excess distance of its new answer, that mean by chance, and the p-value."""

    excess: Floats
    chance: Reference
    p_value: float


def drift(distances: Floats, scores: Floats, *, alpha: float, rng: np.random.Generator) -> Drift:
    """Test that each item's last answer is like its others, by choosing another as the last.

    `distances` is (items, answers, answers), and `scores` is (items, answers, kinds). A mean
    distance finds answers that move every way, or that vary less than they did. A score's mean
    finds a small move of them all in one direction, which noise would hide. The statistic is the
    largest of these, standardised and without its sign.
    """
    items, count = distances.shape[:2]
    own = distances.sum(axis=2)
    among_others = (own.sum(axis=1, keepdims=True) - 2 * own) / ((count - 1) * (count - 2))
    beyond = own / (count - 1) - among_others
    terms = np.dstack([beyond, scores - scores.mean(axis=1, keepdims=True)])
    spread = np.sqrt((terms**2).mean(axis=1).sum(axis=0))
    draws = int(np.clip(40 / alpha, _FEWEST_DRAWS, _MOST_DRAWS))
    every = np.arange(items)
    sums = np.vstack(
        [
            terms[:, -1].sum(axis=0),
            *(
                terms[every, rng.integers(count, size=(_BATCH, items))].sum(axis=1)
                for _ in range(0, draws, _BATCH)
            ),
        ]
    )
    standard = sums / np.where(spread > TIE, spread, np.inf)
    largest = np.abs(standard).max(axis=1)
    p_value = reference_from_draws(largest[1:], largest[0]).p_value or 1.0
    chance = reference_from_draws(sums[1:, 0] / items, 0.0)
    return Drift(beyond[:, -1], Reference(0.0, chance.p95), p_value)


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
