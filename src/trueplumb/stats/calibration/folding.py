"""How far noise must have raised a measured ECE, which its upper bound need not allow for twice.

ECE adds up the bins' gaps without their signs, so noise that carries a gap across 0 is folded back
and adds to it. A true ECE hides best when it is shared among the bins as their standard errors are.
A bin whose gap lies z standard errors from 0 then gains 2(φ(z) - zΦ(-z)) of them. In the lower tail
of the sum, the gaps have used up most of the bound's margin, and one bin's gain is lost. For normal
noise, a test holds this closed form against the exact law. The other constants are set by the
search for the worst truth in benchmarks/calibration/worst_case.py.
"""

import math
from typing import NamedTuple

# In the lower tail, the gaps are nearer to 0 by this share of the margin, and by so many rows.
_MARGIN_USED, _ROWS_USED = 0.8, 1.25
# The closed form is not trusted for gaps nearer to 0, for more of the bins' gain, or for more of
# the margin than this. Below the usual alpha, it is trusted less and less.
_LEAST_Z, _MOST_BINS, _MOST_MARGIN = 0.35, 0.79, 0.43
_USUAL_ALPHA, _FADING = 0.05, 1 / 7
_STEPS = 30


class Noise(NamedTuple):
    """The sum of the bins' standard errors, the variance of their total, and one row's share."""

    errors: float
    variance: float
    row: float


def folded_in(ece: float, margin: float, noise: Noise, alpha: float) -> float:
    """Return how much of a bound's margin is not needed against a true ECE of this size."""
    if noise.errors**2 <= max(noise.variance, 0) or margin <= 0:
        return 0.0
    z = max((ece - _MARGIN_USED * margin - _ROWS_USED * noise.row) / noise.errors, _LEAST_Z)
    gain = math.sqrt(2 / math.pi) * math.exp(-z * z / 2) - z * math.erfc(z / math.sqrt(2))
    bins = min(1 - noise.variance / noise.errors**2, _MOST_BINS)
    trust = math.pow(min(alpha / _USUAL_ALPHA, 1), _FADING)
    return trust * min(bins * noise.errors * gain, _MOST_MARGIN * margin)


def tightened(measured: float, margin: float, noise: Noise, alpha: float) -> float:
    """Return the true ECE that lies above the measured one by just the margin that it needs.

    The steps fall towards it, so each is a valid bound.
    """
    upper = measured + margin
    for _ in range(_STEPS):
        upper = measured + margin - folded_in(upper, margin, noise, alpha)
    return upper
