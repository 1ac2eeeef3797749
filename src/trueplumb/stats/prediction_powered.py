"""A rate from a few labels and a judge's verdict on every row.

This is prediction-powered inference (Angelopoulos et al., 2023) for a judge with a few verdicts,
where its best form is post-stratification. The textbook interval takes its variance from the
labels, and covers too seldom when failures are few. This one takes it from the rate under test,
as Wilson's does, and is Wilson's when the judge tells no rows apart.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from trueplumb.stats.arrays import Floats, Ints

# A stratum is merged with the next when random labels would put fewer than this in it.
_FEWEST_LABELS = 5
# Counts are lumpy, so the bare score interval covers a little under 95% at some rates.
_WIDENING = 1.01
_LOPSIDED, _ALL_OF_ONE = 0.005, 0.02
_FEW, _EDGE = 3, 1e-9


class Stratum(NamedTuple):
    """The rows with one verdict; the labelled ones; those that the rate is about; the failures."""

    rows: float
    labelled: float
    applicable: float
    failed: float


class Rate(NamedTuple):
    """A rate and its bounds."""

    value: float
    low: float
    high: float


def is_lopsided(strata: Sequence[Stratum]) -> bool:
    """Say whether the labels fall on the strata too unevenly to be a random sample of the rows.

    To label all of one verdict is the usual way to pick, so that needs less evidence.
    """
    rows, labelled = (round(sum(s[at] for s in strata)) for at in (0, 1))
    for stratum in strata:
        size, own = round(stratum.rows), round(stratum.labelled)
        counts = np.arange(max(0, labelled + size - rows), min(size, labelled) + 1)
        ways = _log_choose(size, counts) + _log_choose(rows - size, labelled - counts)
        chances = special.softmax(ways)
        rarest = _ALL_OF_ONE if own == size > 1 else _LOPSIDED / len(strata)
        if min(chances[counts <= own].sum(), chances[counts >= own].sum()) < rarest:
            return True
    return False


def merged(strata: Sequence[Stratum]) -> list[Stratum]:
    """Join each small stratum to a neighbour, unless its labels may have been chosen for it."""
    kept = [stratum for stratum in strata if stratum.rows]
    if is_lopsided(kept):
        return kept
    whole = [stratum for stratum in kept if stratum.labelled == stratum.rows]
    kept = [stratum for stratum in kept if stratum.labelled < stratum.rows]
    share = sum(s.labelled for s in kept) / max(sum(s.rows for s in kept), 1)
    while len(kept) > 1 and (least := min(kept)).rows * share < _FEWEST_LABELS:
        at = min(kept.index(least), len(kept) - 2)
        kept[at : at + 2] = [Stratum(*map(sum, zip(*kept[at : at + 2], strict=True)))]
    return [*whole, *kept]


def corrected(strata: Sequence[Stratum], *, alpha: float) -> Rate | None:
    """Return the failures' share of the applicable rows, with bounds each one-sided at alpha.

    Labels must be random within each stratum. One with no label may hold anything, and is left
    out of `value`. There is no rate when no label is applicable.
    """
    known = [stratum for stratum in strata if stratum.labelled]
    if not (applicable := sum(s.rows * s.applicable / s.labelled for s in known)):
        return None
    z = _WIDENING * float(special.ndtri(1 - alpha))
    value = min(sum(s.rows * s.failed / s.labelled for s in known) / applicable, 1.0)
    mirrored = [s._replace(failed=s.applicable - s.failed) for s in known]
    low, high = _lower_bound(known, value, z), 1 - _lower_bound(mirrored, 1 - value, z)
    failed, n = (sum(s[at] for s in known) for at in (3, 2))
    whole = all(s.labelled == s.rows for s in known)
    if whole or failed <= _FEW:
        low *= _exact_over_score(failed, n, alpha, z)
    if whole or n - failed <= _FEW:
        high = 1 - (1 - high) * _exact_over_score(n - failed, n, alpha, z)
    unknown = sum(stratum.rows for stratum in strata if not stratum.labelled)
    seen = applicable / (applicable + unknown)
    return Rate(value, min(low * seen, value), max(1 - (1 - high) * seen, value))


def _exact_over_score(hits: float, trials: float, alpha: float, z: float) -> float:
    """Return how far Wilson's lower bound must fall to be exact. Of a few hits it is too high."""
    if not hits:
        return 1.0
    reach = z * math.sqrt(hits * (trials - hits) / trials + z * z / 4)
    score = (hits + z * z / 2 - reach) / (trials + z * z)
    return min(float(special.betaincinv(hits, trials - hits + 1, alpha)) / score, 1.0)


def _lower_bound(strata: Sequence[Stratum], value: float, z: float) -> float:
    """Return the rate r at which the score test rejects that failed - r * applicable has mean 0."""

    def excess(rate: float) -> float:
        def total(log_pull: float) -> float:
            own = (_pulled(s, rate, math.exp(log_pull)) for s in strata)
            return sum(s.rows * a * (p - rate) for s, (a, p) in zip(strata, own, strict=True))

        pull = math.exp(optimize.brentq(total, -40, 40, xtol=1e-9)) if total(-40) > 0 else 0.0
        observed = variance = 0.0
        for s in strata:
            a, p = _pulled(s, rate, pull)
            observed += s.rows * (s.failed - rate * s.applicable) / s.labelled
            variance += s.rows**2 * a * (p * (1 - p) + (1 - a) * (p - rate) ** 2) / s.labelled
            # The stratum's own size is estimated too.
            variance += s.rows * (a * (p - rate)) ** 2
        return observed - z * math.sqrt(max(variance, 0.0))

    if value < 10 * _EDGE or excess(_EDGE) <= 0:
        return 0.0
    top = value * (1 - 1e-4)
    return top if excess(top) >= 0 else float(optimize.brentq(excess, _EDGE, top, xtol=1e-9))


def _pulled(stratum: Stratum, rate: float, pull: float) -> tuple[float, float]:
    """Return the likeliest shares that apply, and that then fail, under a Lagrange multiplier.

    So a stratum whose labels were all inapplicable may still hold rows that count.
    """
    rows, labelled, applicable, failed = stratum
    applies = applicable / labelled
    for _ in range(1 if applies == 1 else 6):
        fails = _likeliest(failed, applicable, pull * rows * applies)
        if applicable < labelled:
            applies = _likeliest(applicable, labelled, pull * rows * (fails - rate))
    return applies, fails


def _likeliest(hits: float, trials: float, pull: float) -> float:
    """Return the p that maximises the binomial log-likelihood less pull times p."""
    if pull < 0:
        return 1 - _likeliest(trials - hits, trials, -pull)
    total = trials + pull
    root = math.sqrt(max(total * total - 4 * pull * hits, 0.0))
    return min(2 * hits / (total + root), 1.0) if hits else 0.0


def _log_choose(n: int, k: Ints) -> Floats:
    """Return the logarithm of n choose k, but for a constant."""
    return -special.gammaln(k + 1) - special.gammaln(n - k + 1)
