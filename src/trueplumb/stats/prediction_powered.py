"""A rate from a few labels and a judge's verdict on every row.

This is prediction-powered inference (Angelopoulos et al., 2023) for a judge with a few verdicts,
where its best form is post-stratification. The textbook interval takes its variance from the
labels, and covers too seldom when failures are few. This one takes it from the rate under test,
as Wilson's does. A rare failure's count has a long upper tail, which a normal curve understates
the more, the smaller alpha is. So a bound also allows for skewness (Gart and Nam, 1988), wherever
that widens it.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from trueplumb.stats.arrays import Floats, Ints

# A stratum is merged with the next when random labels would put fewer than this in it.
_FEWEST_LABELS = 5
# Counts are lumpy, so the bare score interval covers a little under 95% at some rates.
_WIDENING = 1.01
_LOPSIDED, _ALL_OF_ONE = 0.005, 0.02
_FEW = 3
_STRONGEST_PULL, _MOST_ROUNDS, _CLOSE = 1e12, 6, 1e-6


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
    rows, labelled = round(sum(s.rows for s in strata)), round(sum(s.labelled for s in strata))
    for stratum in strata:
        size, own = round(stratum.rows), round(stratum.labelled)
        counts = np.arange(max(0, labelled + size - rows), min(size, labelled) + 1)
        ways = _log_choose(size, counts) + _log_choose(rows - size, labelled - counts)
        chances = np.exp(ways - ways.max())
        chances /= chances.sum()
        rarest = _ALL_OF_ONE if own == size > 1 else _LOPSIDED / len(strata)
        if min(chances[counts <= own].sum(), chances[counts >= own].sum()) < rarest:
            return True
    return False


def merged(strata: Sequence[Stratum], *, picked: bool | None = None) -> list[Stratum]:
    """Join each small stratum to a neighbour, unless its labels may have been `picked` for it."""
    kept = [stratum for stratum in strata if stratum.rows]
    if is_lopsided(kept) if picked is None else picked:
        return kept
    whole = [stratum for stratum in kept if stratum.labelled >= stratum.rows]
    kept = [stratum for stratum in kept if stratum.labelled < stratum.rows]
    share = sum(s.labelled for s in kept) / max(sum(s.rows for s in kept), 1)
    while len(kept) > 1 and (least := min(kept)).rows * share < _FEWEST_LABELS:
        at = min(kept.index(least), len(kept) - 2)
        kept[at : at + 2] = [pooled(kept[at : at + 2])]
    return [*whole, *kept]


def corrected(strata: Sequence[Stratum], *, alpha: float) -> Rate | None:
    """Return the failures' share of the applicable rows, with bounds each one-sided at alpha.

    Labels must be random within each stratum. One with no label may hold anything, and is left
    out of `value`. There is no rate when no label is applicable.
    """
    known = [stratum for stratum in strata if stratum.labelled]
    if not (applicable := sum(s.rows * s.applicable / s.labelled for s in known)):
        return None
    value = min(sum(s.rows * s.failed / s.labelled for s in known) / applicable, 1.0)
    mirrored = [s._replace(failed=s.applicable - s.failed) for s in known]
    low, high = _lower_bound(known, alpha), 1 - _lower_bound(mirrored, alpha)
    unknown = sum(stratum.rows for stratum in strata if not stratum.labelled)
    seen = applicable / (applicable + unknown)
    return Rate(value, min(low * seen, value), max(1 - (1 - high) * seen, value))


def pooled(strata: Sequence[Stratum]) -> Stratum:
    """Return several strata as one."""
    return Stratum(*map(sum, zip(*strata, strict=True)))


def _lower_bound(strata: Sequence[Stratum], alpha: float) -> float:
    """Return the score bound. With every row labelled, or a few failures, it is made exact."""
    rows, labelled, n, failed = whole = pooled(strata)
    if not failed:
        return 0.0
    exact = float(special.betaincinv(failed, n - failed + 1, alpha))
    if labelled == rows:
        return exact
    z = _WIDENING * float(special.ndtri(1 - alpha))
    bound = _score_bound(strata, z)
    if failed <= _FEW and (alone := _score_bound([whole], z)) > exact:
        return bound * exact / alone
    return bound


def _score_bound(strata: Sequence[Stratum], z: float) -> float:
    """Return the rate r at which the score test rejects that failed - r * applicable has mean 0.

    The search is over the Lagrange multiplier, which pulls the likeliest rate down as it grows.
    """

    @cache
    def excess(pull: float) -> float:
        rate = _rate_under(strata, pull)
        observed = variance = third = 0.0
        for s in strata:
            a, p = _pulled(s, rate, pull)
            # The first three cumulants of one row's failed - rate * applicable.
            k1 = a * (p - rate)
            k2 = a * (p * (1 - rate) ** 2 + (1 - p) * rate**2) - k1**2
            k3 = a * (p * (1 - rate) ** 3 - (1 - p) * rate**3) - 3 * k1 * k2 - k1**3
            weight = s.rows / s.labelled
            observed += weight * (s.failed - rate * s.applicable)
            # The terms in k1 are there because the stratum's own size is estimated too.
            variance += s.rows * (weight * k2 + k1**2)
            third += s.rows * (weight**2 * k3 + 3 * weight * k1 * k2 + k1**3)
        if variance <= 0:
            return -z
        return (observed - max(third / variance * (z * z - 1) / 6, 0.0)) / math.sqrt(variance) - z

    weak, strong = 0.0, min(s.labelled / s.rows for s in strata)
    while excess(strong) < 0:
        if strong > _STRONGEST_PULL:
            return 0.0
        weak, strong = strong, 4 * strong
    if excess(weak) >= 0:
        return _rate_under(strata, weak)
    return _rate_under(strata, optimize.brentq(excess, weak, strong, rtol=_CLOSE))


def _rate_under(strata: Sequence[Stratum], pull: float) -> float:
    """Return the rate that the likeliest shares under a multiplier add up to."""

    def implied(rate: float) -> float:
        failed = applicable = 0.0
        for s in strata:
            applies, fails = _pulled(s, rate, pull)
            failed += s.rows * applies * fails
            applicable += s.rows * applies
        return failed / applicable

    if all(s.applicable == s.labelled for s in strata):
        return implied(0.0)
    return float(optimize.brentq(lambda rate: implied(rate) - rate, 0, 1, rtol=_CLOSE))


def _pulled(stratum: Stratum, rate: float, pull: float) -> tuple[float, float]:
    """Return the likeliest shares that apply, and that then fail, under a Lagrange multiplier.

    So a stratum whose labels were all inapplicable may still hold rows that count.
    """
    rows, labelled, applicable, failed = stratum
    applies = applicable / labelled
    for _ in range(_MOST_ROUNDS):
        before, fails = applies, _likeliest(failed, applicable, pull * rows * applies)
        if applicable < labelled:
            applies = _likeliest(applicable, labelled, pull * rows * (fails - rate))
        if abs(applies - before) < _CLOSE:
            break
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
