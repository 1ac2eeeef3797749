"""How much of the miscalibration of an agreement of samples their small number explains."""

import numpy as np

from trueplumb.evidence.findings import Details, Finding
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.sampler import sampler_ece, samples_behind

# A row's votes are not all known where one of its samples failed.
_LEAST_KNOWN = 0.9


class SamplerDetails(Details):
    """The fewest `samples` that explain the shares: 1 if every row's agree, None if none do."""

    samples: int | None


def sampler(scope: Scope) -> Finding | None:
    """Return ECE beside that of a perfectly calibrated sampler, where the votes are known."""
    if scope.kind != "sample_agreement" or scope.recalibrated:
        return None
    shares, gold = _shares(scope)
    known = ~np.isnan(shares[:, 0])
    shares = np.nan_to_num(shares[known])
    k = samples_behind(np.append(shares, scope.stated))
    details, votes = SamplerDetails(samples=k), np.rint(shares * (k or 1)).astype(np.int64)
    whole = known.mean() >= _LEAST_KNOWN and (votes.sum(axis=1) == k).all()
    if not whole or k == 1 or scope.weight is not None:
        return scope.finding("sampler", details)
    correct = None if scope.yes_no else scope.rows.correct[known].astype(np.float64)
    score = sampler_ece(votes, gold[known], correct, scope.edges, scope.settings.rng("sampler"))
    return scope.figure("sampler", score, details)


def _shares(scope: Scope) -> tuple[Floats, Ints]:
    """Return each option's share of the votes, NaN where not known, and the true option."""
    rows = scope.rows
    if scope.yes_no:
        return np.column_stack([1 - scope.stated, scope.stated]), rows.gold
    if rows.distribution is None:
        return np.full((scope.n, 1), np.nan), rows.gold
    # A label outside the options is an option that got no vote.
    gold = np.where(rows.gold == UNKNOWN, rows.distribution.shape[1], rows.gold)
    return np.column_stack([rows.distribution, np.zeros(scope.n)]), gold
