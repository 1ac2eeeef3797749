"""Quantiles, tail probabilities and exact bounds that several statistics share."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats

# Simulated and observed statistics are summed in different orders, so equal ones can differ.
TIE = 1e-9
Z95 = float(special.ndtri(0.95))
# Above this many rows, sampling error is tiny in any case, and time matters more than a last digit.
MANY_ROWS = 20_000


class Reference(NamedTuple):
    """What chance, or a perfect model, scores on the same rows. Some have a low end too."""

    mean: float
    p95: float
    p_value: float | None = None
    p05: float | None = None


class Score(NamedTuple):
    """A figure beside its reference."""

    value: float
    floor: Reference


class Moments(NamedTuple):
    """A mean, and the second and third central moments."""

    mean: float
    variance: float
    third: float


def add_one_p_value(draws: Floats, observed: float) -> float:
    """Return the p-value of a figure at least this large, among simulated ones."""
    return (int(np.count_nonzero(draws >= observed - TIE)) + 1) / (draws.size + 1)


def reference_from_draws(draws: Floats, observed: float) -> Reference:
    """Summarise simulated figures, with the p-value of the observed one."""
    p95 = float(np.quantile(draws, 0.95, method="inverted_cdf"))
    return Reference(float(draws.mean()), p95, add_one_p_value(draws, observed))


def two_sided(draws: Floats, observed: float) -> float:
    """Return the add-one p-value of a figure this far out among simulated ones, at either end."""
    return min(2 * add_one_p_value(draws, observed), 2 * add_one_p_value(-draws, -observed), 1.0)


def against_normal(value: float, mean: float, sd: float) -> Score:
    """Set a figure beside a normal law, with its two-sided p-value."""
    p_value = 2 * float(special.ndtr(-abs(value - mean) / sd)) if sd > TIE else 1.0
    return Score(value, Reference(mean, mean + Z95 * sd, p_value, mean - Z95 * sd))


def skewed_quantile(level: float, mean: float, variance: float, third: float) -> float:
    """Return a quantile of the shifted gamma law (Pearson III) with these central moments."""
    if variance <= 1e-100:
        return mean
    sd = math.sqrt(variance)
    skew = third / sd**3
    if abs(skew) < 1e-4:
        return mean + sd * float(special.ndtri(level))
    shape = 4 / skew**2
    gamma = float(special.gammaincinv(shape, level if skew > 0 else 1 - level))
    return mean + sd * skew / 2 * (gamma - shape)


def rate_bounds(hits: int, n: int, *, alpha: float, unknown: int = 0) -> tuple[float, float]:
    """Return exact bounds on a rate, each one-sided at alpha (Clopper and Pearson, 1934).

    `unknown` of the `n` trials have no outcome: they are misses below, and hits above.
    """
    most = hits + unknown
    low = 0.0 if hits == 0 else float(special.betaincinv(hits, n - hits + 1, alpha))
    high = 1.0 if most == n else float(special.betaincinv(most + 1, n - most, 1 - alpha))
    return low, high
