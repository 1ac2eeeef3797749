"""A rate from a few labels and a judge's verdict on every row.

This is prediction-powered inference (Angelopoulos et al., 2023) for a judge with a few verdicts,
where its best form is post-stratification. The textbook interval takes its variance from the
labels, and covers too seldom when failures are few. This one takes it from the rate under test,
as Wilson's does, and is Wilson's when the judge tells no rows apart.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from scipy import special

# A stratum is merged with the next when random labels would put fewer than this in it.
_FEWEST_LABELS = 5
# Counts are lumpy, so the bare score interval covers a little under 95% at some rates.
_WIDENING = 1.01
_LOPSIDED = 0.005
_STEPS = 40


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
    """Say whether the labels fall on the strata too unevenly to be a random sample of the rows."""
    rows, labelled = sum(s.rows for s in strata), round(sum(s.labelled for s in strata))
    for stratum in strata:
        own, share = round(stratum.labelled), stratum.rows / rows
        fewer, more = special.bdtr(own, labelled, share), special.bdtrc(own - 1, labelled, share)
        if min(fewer, more) < _LOPSIDED / len(strata):
            return True
    return False


def merged(strata: Sequence[Stratum]) -> list[Stratum]:
    """Join each small stratum to a neighbour, unless the labels were chosen by stratum."""
    kept = [stratum for stratum in strata if stratum.rows]
    if is_lopsided(kept):
        return kept
    share = sum(s.labelled for s in kept) / sum(s.rows for s in kept)
    while len(kept) > 1 and (least := min(kept)).rows * share < _FEWEST_LABELS:
        at = min(kept.index(least), len(kept) - 2)
        kept[at : at + 2] = [Stratum(*map(sum, zip(*kept[at : at + 2], strict=True)))]
    return kept


def corrected(strata: Sequence[Stratum], *, alpha: float) -> Rate | None:
    """Return the failures' share of the applicable rows, with bounds each one-sided at alpha.

    Labels must be random within each stratum. One with no label may hold anything. There is no
    rate when no label is applicable.
    """
    known = [stratum for stratum in strata if stratum.applicable]
    if not known:
        return None
    sizes = [s.rows * s.applicable / s.labelled for s in known]
    weights = [size / sum(sizes) for size in sizes]
    z = _WIDENING * float(special.ndtri(1 - alpha))
    mirrored = [s._replace(failed=s.applicable - s.failed) for s in known]
    low, high = _lower_bound(known, weights, z), 1 - _lower_bound(mirrored, weights, z)
    value = sum(w * s.failed / s.applicable for w, s in zip(weights, known, strict=True))
    unknown = sum(stratum.rows for stratum in strata if not stratum.labelled)
    seen = sum(sizes) / (sum(sizes) + unknown)
    value = min(value, 1.0)
    return Rate(value, min(low * seen, value), max(1 - (1 - high) * seen, value))


def _lower_bound(strata: Sequence[Stratum], weights: Sequence[float], z: float) -> float:
    """Pull the strata's rates down, by one Lagrange multiplier, until the score test rejects."""
    pairs = list(zip(strata, weights, strict=True))
    observed = sum(w * s.failed / s.applicable for s, w in pairs)
    gentle, hard, rate = -12.0, 25.0, 0.0
    for _ in range(_STEPS):
        middle = (gentle + hard) / 2
        own = [_likeliest(s, math.exp(middle) * w) for s, w in pairs]
        rate = sum(w * p for w, p in zip(weights, own, strict=True))
        variance = sum(
            # The second term is for the stratum's own size, which is estimated too.
            w * w * p * (1 - p) / s.applicable
            + w * w * (p - rate) ** 2 * (1 / s.rows + 1 / s.applicable - 1 / s.labelled)
            for (s, w), p in zip(pairs, own, strict=True)
        )
        rejected = observed - rate > z * math.sqrt(max(variance, 0.0)) + 1e-12
        gentle, hard = (gentle, middle) if rejected else (middle, hard)
    return rate


def _likeliest(stratum: Stratum, pull: float) -> float:
    """Return the p that maximises the binomial log-likelihood less pull times p."""
    total = stratum.applicable + pull
    root = math.sqrt(max(total * total - 4 * pull * stratum.failed, 0.0))
    return min(2 * stratum.failed / (total + root), 1.0)
