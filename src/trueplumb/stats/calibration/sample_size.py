"""How many rows would settle "ECE is at most the tolerance", four times in five."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.ece import Bins
from trueplumb.stats.calibration.ece_interval import ALPHA_SPENT, SIGN_SKEW, upper_level
from trueplumb.stats.calibration.folding import Noise, folded_in
from trueplumb.stats.tails import skewed_quantile

POWER = 0.8
_Z_POWER = float(special.ndtri(POWER))
# No number of rows settles a true ECE at the tolerance, so plans keep this share of it away,
# or half of the room that the interval leaves.
_NEAREST = 0.2
_SIZES: list[float] = np.geomspace(10, 1e13, 1_400).tolist()


class RowsNeeded(NamedTuple):
    """Rows in all: if the true ECE is `assumed_ece`, and if the model is perfect."""

    rows: int
    assumed_ece: float
    rows_if_perfect: int


def rows_needed(
    bins: Bins, interval: tuple[float, float], *, tolerance: float, alpha: float, unit: float = 1.0
) -> RowsNeeded:
    """Plan for the ECE that these rows suggest once their noise is taken out.

    `unit` is the size of a group of rows that are not independent, or the heaviest weight.
    """
    n = int(bins.count.sum())
    gaps = (bins.events - bins.expected) / n
    assumed = _denoised_ece(gaps, bins.perfect.var(axis=1) / n, n)
    room = interval[assumed > tolerance] - tolerance
    least = max(min(_NEAREST * tolerance, abs(room) / 2), 1e-3 * tolerance)
    if abs(assumed - tolerance) < least:
        assumed = tolerance + (least if assumed > tolerance else -least)
    true_gaps = gaps * (assumed / bins.ece()) if assumed else np.zeros_like(gaps)
    share = bins.rows / n
    rate = np.clip(bins.expected / bins.rows + true_gaps / share, 0, 1)
    variance = share * rate * (1 - rate)
    if bins.is_weighted:
        even = bins.expected * (1 - bins.expected / bins.rows)
        variance *= (bins.perfect.var(axis=1) + 1e-9) / (even + 1e-9)
    spread = max(float((true_gaps**2 / share).sum()) - assumed**2, 0.0)
    solve = _rows_to_fail if assumed > tolerance else _rows_to_hold
    rows = solve(true_gaps, variance, spread, tolerance, alpha, unit)
    perfect = rows_for_perfect_model(bins, tolerance=tolerance, alpha=alpha, unit=unit)
    if interval[0] == 0:
        # The model may be perfect after all, and the plan must settle that case too.
        rows = max(rows, perfect)
    # These rows have already failed to settle it, whatever their chances were.
    return RowsNeeded(round_up(max(rows, 1.25 * n)), assumed, max(perfect, round_up(1.25 * n)))


def rows_for_perfect_model(bins: Bins, *, tolerance: float, alpha: float, unit: float = 1.0) -> int:
    """Return the rows on which a perfect model with these probabilities would get HOLDS."""
    variance = bins.perfect.var(axis=1) / bins.rows.sum()
    return round_up(_rows_to_hold(np.zeros_like(variance), variance, 0.0, tolerance, alpha, unit))


def rows_to_settle(observed: float, limit: float, rows: int, *, alpha: float) -> float:
    """Return the rows that would tell a rate like the one observed from a limit."""
    rate = (observed * rows + 0.5) / (rows + 0.5 / limit)
    gap = max(abs(rate - limit), _NEAREST / 2 * min(limit, 1 - limit))
    spreads = [math.sqrt(share * (1 - share)) for share in (limit, rate)]
    reach = special.ndtri(1 - alpha) * spreads[0] + _Z_POWER * spreads[1]
    return max(float(reach / gap) ** 2 + 1 / gap, 1.25 * rows)


def expected_needed(ratio: float, factor: float, *, alpha: float) -> float:
    """Return the expected events that would place a true `ratio` within `factor` of 1, or beyond.

    The root of a Poisson count has a standard deviation of one half, whatever its mean. No count
    settles a ratio at the limit, so the plan keeps a fifth of the way to 1 from it.
    """
    limit = math.sqrt(factor if ratio > 1 else 1 / factor)
    gap = max(abs(math.sqrt(ratio) - limit), _NEAREST * abs(limit - 1))
    # A ratio of 1 can miss at either end.
    power = (1 + POWER) / 2 if ratio == 1 else POWER
    return float((special.ndtri(1 - alpha) + special.ndtri(power)) / (2 * gap)) ** 2


def _denoised_ece(gaps: Floats, variance: Floats, n: int) -> float:
    """Shrink the gaps until they, with fresh noise, would measure what was measured."""
    measured = np.abs(gaps).sum()
    shrink = np.linspace(0, 1, 101)
    would_measure = _folded_mean(shrink[:, None] * gaps, np.sqrt(variance / n)).sum(axis=1)
    return float(measured * np.interp(measured, would_measure, shrink))


def _rows_to_hold(
    gaps: Floats, variance: Floats, spread: float, tolerance: float, alpha: float, unit: float
) -> float:
    level = upper_level(alpha)
    z, total = float(special.ndtri(1 - level)), float(variance.sum()) + spread

    def is_enough(n: float) -> bool:
        sd = np.sqrt(variance / n)
        mean = _folded_mean(gaps, sd)
        scatter = math.sqrt(max(total / n + float(gaps @ gaps - mean @ mean), spread / n))
        # The bound's imagined worst row is an exponential weight; alone, it costs -log(level) / n.
        margin = unit / n + math.hypot(z * math.sqrt(total / n), (math.log(level) + 1) * unit / n)
        # Groups that span several bins are allowed little of this.
        noise = Noise(float(sd.sum()), float(sd @ sd), unit / n)
        margin -= folded_in(tolerance, margin, noise, alpha) / max(unit, 1)
        return float(mean.sum()) + _Z_POWER * scatter + margin <= tolerance

    return _first(is_enough)


def _rows_to_fail(
    gaps: Floats, variance: Floats, spread: float, tolerance: float, alpha: float, unit: float
) -> float:
    total = float(variance.sum()) + spread
    third = SIGN_SKEW * float((variance**1.5).sum())
    margin = skewed_quantile(1 - alpha * ALPHA_SPENT, mean=0.0, variance=total, third=third)
    reach = margin + _Z_POWER * math.sqrt(total)

    def is_enough(n: float) -> bool:
        # A gap counts only as far as its sign is learnt: the mean soft sign is near erf(0.6 z).
        learnt = float(gaps @ special.erf(0.6 * gaps / np.sqrt((variance + 1 / n) / n)))
        return learnt - reach / math.sqrt(n) - 2 * unit / n >= tolerance

    return _first(is_enough)


def _folded_mean(mean: Floats, sd: Floats) -> Floats:
    """Return the mean of |X| for a normal X."""
    z = mean / np.maximum(sd, 1e-100)
    near_zero = sd * math.sqrt(2 / math.pi) * np.exp(-z * z / 2)
    return np.asarray(near_zero + mean * special.erf(z / 2**0.5))


def _first(is_enough: Callable[[float], bool]) -> float:
    return _SIZES[bisect_left(_SIZES, True, hi=len(_SIZES) - 1, key=is_enough)]


def round_up(rows: float) -> int:
    """Round up to two significant digits, which is all that a plan is worth."""
    unit = int(10 ** max(int(math.log10(rows)) - 1, 0))
    return math.ceil(rows / unit) * unit
