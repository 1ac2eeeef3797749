"""Whether recalibration would help, judged on rows that neither chose nor fitted it."""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from trueplumb.calibration.findings.figures import RecalibrationDetails
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import Point
from trueplumb.metrics.recalibration import least_probability, rows_to_fit, sample_to_fit, too_few
from trueplumb.metrics.scope import Scope
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.bootstrap import random_folds, resample
from trueplumb.stats.calibration.ece import fill_bins
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.recalibration.cross_fit import FOLDS, cross_fit, name_of
from trueplumb.stats.recalibration.steps import ABSENT, Rows, applied, normalised
from trueplumb.stats.weights import noisy_weight


def recalibration(scope: Scope, *, by_class: bool) -> tuple[Finding, Floats | None]:
    """Advise one only if its gain in log loss is shown on rows that had no say in it.

    With `by_class`, also give each row's probability of each class, by a fit without that row.
    """
    settings, rng = scope.settings, scope.settings.rng("recalibration")
    sample, group = sample_to_fit(scope, rng)
    details = RecalibrationDetails(recommended=False, map=[], ece_before=scope.bins.ece())
    if lacking := too_few(scope, group):
        return scope.finding("recalibration", details.changed(too_few=lacking)), None
    least = least_probability(scope)
    rows, weight, heaviest = rows_to_fit(scope, least, sample), None, 1.0
    if scope.weight is not None:
        # The fits' pull to changing nothing, and the gain that counts, are set for even samples.
        unit = noisy_weight(scope.weight, scope.outcome - scope.probability)
        weight, heaviest = scope.weight[sample] / unit, scope.heaviest / unit
        rows = replace(rows, weight=weight)
    # These fits are small. Threads only slow them, and could change their last digits.
    with threadpool_limits(1, "blas"):
        fitted = cross_fit(rows, random_folds(len(rows), group, FOLDS, rng))
    stated, held_out = _at_its_best(rows, least), fitted.held_out
    before, after = -stated.of(rows.gold), -held_out.of(rows.gold)
    gain = before - after
    # Mere sharpening gains on every right answer, and loses on the mistake not yet seen.
    worst = min(float(gain.min()), float(np.median(held_out.log_rest() - stated.log_rest())), 0.0)
    drawn = resample([gain], group, rng, weight=weight, heaviest=heaviest)
    ends = drawn.bounds(0, worst, max(gain.max(), 0.0), settings.alpha)
    probability = np.minimum(np.exp(held_out.of(rows.focus)), 1.0)
    forecasts = Forecasts.rounded_to(
        None, probability, rows.gold == rows.focus, group=group, weight=weight
    )
    bins = fill_bins(forecasts, scope.edges_of(forecasts), rng)
    details = details.changed(
        method=name_of(fitted.steps),
        ece_after=bins.ece(),
        nll_before=np.average(before, weights=weight),
        nll_after=np.average(after, weights=weight),
        nll_gain_interval=ends,
        methods=fitted.losses,
    )
    if ends[0] <= 0 or rows.weighted(gain).sum() < -math.log(settings.alpha):
        return scope.finding("recalibration", details, n=len(rows)), None
    details = details.changed(
        aurc_before=_aurc(scope, sample, rows),
        aurc_after=_aurc(scope, sample, held_out),
        recommended=True,
        map=fitted.steps,
        least=least,
        needs_distribution=not scope.yes_no and scope.distribution is not None,
        bins=[
            Point(rows=n, stated=stated, observed=observed)
            for n, stated, observed in zip(
                bins.count, bins.expected / bins.rows, bins.events / bins.rows, strict=True
            )
        ],
    )
    floor = bins.floor()._replace(p_value=None)
    finding = scope.finding(
        "recalibration", details, floor, value=bins.ece(), n=len(rows), alpha=settings.alpha
    )
    if not (by_class and (scope.yes_no or (details.needs_distribution and scope.shares_options))):
        return finding, None
    log = applied(fitted.steps, rows_to_fit(scope, least)).log
    log[:, sample] = held_out.log
    return finding, np.exp(log.T)


def _aurc(scope: Scope, sample: Ints, rows: Rows) -> float:
    given = scope.rows.predicted[sample] if scope.yes_no else rows.focus
    confidence = np.minimum(np.exp(rows.of(given)), 1.0)
    answers = Forecasts.rounded_to(None, confidence, scope.rows.correct[sample], weight=rows.weight)
    return Ranking(answers).aurc()[0].value


def _at_its_best(rows: Rows, least: float) -> Rows:
    """Let a stated 0 be whatever suits it best, up to `least`, so that rounding is no fault."""
    zero = (rows.log <= math.log(least) + 1e-9) & (rows.log > ABSENT / 2)
    came = float(rows.weighted(zero[rows.gold, np.arange(len(rows))]).sum())
    rate = min(max(came, 1e-3) / max(rows.weighted(zero.sum(axis=0)).sum(), 1), least)
    return replace(rows, log=normalised(np.where(zero, math.log(rate), rows.log)))
