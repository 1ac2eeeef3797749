"""The Bayesian bootstrap of means over rows, or over groups of rows, with a worst row imagined.

Each row gets an exponential weight. The imagined row keeps the bounds honest where a few rows
decide: for paired right-or-wrong answers, the test is then exactly McNemar's.
"""

from dataclasses import dataclass

import numpy as np

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.groups import imagined_size, renumbered, typical_size

DRAWS = 4_000
# Independent rows may be pooled at random into this many blocks, which are independent too.
_BLOCKS = 1_000


@dataclass(frozen=True)
class Resampled:
    """The weighted sum of each term in each draw, as (terms, draws), under the same weights."""

    sums: Floats
    weight: Floats
    imagined: Floats

    def means(self, term: int, worst: float) -> Floats:
        """Return one term's mean in each draw, with an imagined row whose value is `worst`."""
        means: Floats = (self.sums[term] + self.imagined * worst) / (self.weight + self.imagined)
        return means

    def bounds(self, term: int, least: float, most: float, alpha: float) -> list[float]:
        """Bound the mean of a term that lies from `least` to `most`, each end at alpha."""
        low, high = self.means(term, least), self.means(term, most)
        return [float(np.quantile(low, alpha)), float(np.quantile(high, 1 - alpha))]


def resample(
    terms: list[Floats],
    group: Ints | None,
    rng: np.random.Generator,
    *,
    draws: int = DRAWS,
    weight: Floats | None = None,
    heaviest: float | None = None,
) -> Resampled:
    """Resample terms that each hold one value a row. The weights are as in `share_bounds`."""
    n = terms[0].size
    unit = np.arange(n) if group is None else renumbered(group)
    sizes = np.bincount(unit)
    imagined = typical_size(sizes) if weight is None else imagined_size(group, weight, heaviest)
    if sizes.size > _BLOCKS:
        unit = (rng.permutation(sizes.size) % _BLOCKS)[unit]
    sums = [np.bincount(unit, term if weight is None else term * weight) for term in terms]
    blocks = np.array([*sums, np.bincount(unit, weight)], np.float64)
    batches = [(blocks.shape[1], min(DRAWS, draws - done)) for done in range(0, draws, DRAWS)]
    drawn = np.hstack([blocks @ rng.standard_exponential(shape) for shape in batches])
    return Resampled(drawn[:-1], drawn[-1], rng.standard_exponential(draws) * imagined)


def random_folds(n: int, group: Ints | None, folds: int, rng: np.random.Generator) -> Ints:
    """Deal rows, or whole groups numbered from 0, into folds."""
    dealt = rng.permutation(n if group is None else int(group.max()) + 1) % folds
    return dealt if group is None else dealt[group]
