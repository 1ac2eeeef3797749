"""Cohen's kappa: how well two yes/no ratings agree, beside ratings that are shuffled."""

from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.tails import Reference, reference_from_draws

_DRAWS = 4_000


class Agreement(NamedTuple):
    """Cohen's kappa with its bounds, and the share of rows that agree, each beside chance."""

    kappa: float
    interval: tuple[float, float]
    chance: Reference
    share: float
    share_by_chance: float


def agreement(
    first: Bools, second: Bools, rng: np.random.Generator, *, alpha: float, size: float = 1.0
) -> Agreement | None:
    """Return None if either rating never varies, since kappa then says nothing.

    Rows that come in groups of a typical `size` count as if a group's rows were copies.
    """
    n, ones, others, both = len(first), first.sum(), second.sum(), (first & second).sum()
    if ones in (0, n) or others in (0, n):
        return None
    shuffled = rng.hypergeometric(ones, n - ones, others, _DRAWS)
    kappa = float(_kappa(both / n, ones / n, others / n))
    # A Bayesian bootstrap with half a row in each cell, so that an empty cell is not taken as sure.
    cells = np.array([both, ones - both, others - both, n - ones - others + both]) / size + 0.5
    shared, only_first, only_second, _ = rng.dirichlet(cells, _DRAWS).T
    drawn = _kappa(shared, shared + only_first, shared + only_second)
    low, high = np.quantile(drawn, [alpha, 1 - alpha])
    by_chance = np.minimum(_kappa(shuffled / n, ones / n, others / n) * size**0.5, 1.0)
    chance = reference_from_draws(by_chance, kappa)
    return Agreement(
        kappa,
        (min(float(low), kappa), max(float(high), kappa)),
        # When a yes is rare, 95% of shuffles share none, and so fall short of their own mean.
        chance._replace(mean=0.0, p95=max(0.0, chance.p95)),
        float((first == second).mean()),
        float(ones * others + (n - ones) * (n - others)) / n**2,
    )


def _kappa(both: Floats, first: Floats, second: Floats) -> Floats:
    return 2 * (both - first * second) / (first + second - 2 * first * second)
