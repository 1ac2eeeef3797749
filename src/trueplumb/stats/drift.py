"""Has a model changed? An exact test of one new answer to each item against several old ones."""

from typing import NamedTuple

import numpy as np

from trueplumb.stats import tails
from trueplumb.stats.arrays import Floats
from trueplumb.stats.tails import TIE, Reference

_FEWEST_DRAWS, _MOST_DRAWS, _BATCH = 4_000, 400_000, 4_000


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
    every, batches = np.arange(items), [terms[:, -1].sum(axis=0)]
    for _ in range(0, draws, _BATCH):
        batches.append(terms[every, rng.integers(count, size=(_BATCH, items))].sum(axis=1))
    sums = np.vstack(batches)
    standard = sums / np.where(spread > TIE, spread, np.inf)
    largest = np.abs(standard).max(axis=1)
    chance = tails.reference_from_draws(sums[1:, 0] / items, 0.0)
    return Drift(
        beyond[:, -1], Reference(0.0, chance.p95), tails.add_one_p_value(largest[1:], largest[0])
    )
