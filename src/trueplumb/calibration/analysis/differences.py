"""Paired differences between models on the same rows, figure by figure, with no combined score."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.findings import DifferenceDetails
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import DRAWS, resample
from trueplumb.stats.calibration.ece import cuts_of, soft_signs
from trueplumb.stats.calibration.scores import log_loss
from trueplumb.stats.paired import sign_test
from trueplumb.stats.tails import holm

_FIGURES = ("accuracy", "ece", "brier", "nll")
_MOST_DRAWS = 100_000


class Terms(NamedTuple):
    """A figure as a mean over rows. ECE is biased, so it has terms that err low and high."""

    low: Floats
    high: Floats

    def less(self, other: "Terms") -> "Terms":
        """Return the terms of a difference."""
        return Terms(self.low - other.high, self.high - other.low)


def differences(
    models: Mapping[str, Predictions], settings: MeasureSettings, *, by_line: bool = False
) -> list[Finding]:
    """Compare every pair of models on each figure, with Holm's correction over them all.

    With `by_line`, a model may lack rows, and each pair is compared on those that both have.
    """
    types = sorted({type_ for rows in models.values() for type_ in distinct(rows.type)})
    tests = len(types) * len(_FIGURES) * len(models) * (len(models) - 1) // 2
    draws = int(np.clip(100 * tests / settings.alpha, DRAWS, _MOST_DRAWS))
    tested: list[Finding] = []
    for type_, (a, b) in product(types, combinations(models, 2)):
        labels: dict[str, str] = {"type": QUESTION_TYPES[type_]}
        pair = [models[name].take(models[name].type == type_) for name in (a, b)]
        if by_line:
            shared = np.intersect1d(pair[0].line, pair[1].line)
            pair = [rows.take(np.isin(rows.line, shared)) for rows in pair]
        if len(pair[0]):
            ours, theirs = (Scope(rows, labels, None, settings) for rows in pair)
            tested += _of_pair(ours, theirs, labels | {"a": a, "b": b}, draws)
    findings, more_accurate = [], None
    for finding, p_value in zip(tested, holm([f.p_value or 0 for f in tested]), strict=True):
        own, scope, better = DifferenceDetails.of(finding), finding.scope, None
        is_accuracy = scope["figure"] == "accuracy"
        if p_value <= settings.alpha:
            better = scope["a"] if (own.a > own.b) == is_accuracy else scope["b"]
        # Each pair's accuracy comes first. A model that is nearly always wrong, and says so, wins
        # on a score of its answer alone.
        more_accurate = better if is_accuracy else more_accurate
        unfair = own.of_answer and better is not None and more_accurate not in (None, better)
        details = own.changed(better=better, less_accurate=unfair).dump()
        findings.append(finding.model_copy(update={"p_value": p_value, "details": details}))
    return findings


def _of_pair(a: Scope, b: Scope, labels: dict[str, str], draws: int) -> Iterator[Finding]:
    """Test each figure, with no correction."""
    alpha, whole = a.settings.alpha, a.distribution is not None and b.distribution is not None
    none = PROBABILITY_KINDS.index("none")
    names = _FIGURES[:1] if none in {*distinct(a.rows.kind), *distinct(b.rows.kind)} else _FIGURES
    pairs = [(terms_of(a, name, whole=whole), terms_of(b, name, whole=whole)) for name in names]
    terms = [t for ours, theirs in pairs for t in ours.less(theirs)]
    drawn = resample(terms, a.group, a.settings.rng("difference"), draws=draws)
    for at, (name, (ours, theirs)) in enumerate(zip(names, pairs, strict=True)):
        worst = max(float(np.abs(terms[2 * at]).max()), float(np.abs(terms[2 * at + 1]).max()))
        worst = max(worst, 1.0) if name == "accuracy" else worst
        low, high = drawn.means(2 * at, -worst), drawn.means(2 * at + 1, worst)
        tail = (min(int((low <= 0).sum()), int((high >= 0).sum())) + 1) / (draws + 1)
        p_value, test = min(2 * tail, 1.0), "paired bootstrap"
        if name == "accuracy" and a.group is None:
            wins, losses = (int(np.count_nonzero(terms[0] == side)) for side in (1, -1))
            p_value, test = sign_test(wins, losses), "McNemar"
        details = DifferenceDetails(
            a=ours.high.mean(),
            b=theirs.high.mean(),
            better=None,
            test=test,
            uncorrected_p_value=p_value,
            # Without both whole distributions, only the answer given can be scored.
            of_answer=not a.yes_no and (name == "brier" or (name == "nll" and not whole)),
        )
        yield a.finding(
            "difference",
            details,
            scope=labels | {"figure": name},
            value=details.a - details.b,
            interval=(np.quantile(low, alpha), np.quantile(high, 1 - alpha)),
            p_value=p_value,
            alpha=alpha,
        )


def terms_of(scope: Scope, name: str, *, whole: bool) -> Terms:
    """Return a figure's term for each row. NLL may be of the `whole` distribution."""
    if name == "accuracy":
        return Terms(*[scope.rows.correct.astype(np.float64)] * 2)
    residual = scope.outcome - scope.probability
    if name == "brier":
        return Terms(*[residual**2] * 2)
    if name == "nll":
        given = np.where(scope.outcome, scope.probability, 1 - scope.probability)
        if whole and (stated := scope.distribution) is not None:
            given = stated[np.arange(scope.n), scope.rows.gold] / np.nansum(stated, axis=1)
        return Terms(*[log_loss(given, scope.grid)] * 2)
    # Noise inflates each model's ECE by a different amount, and must not count as a difference.
    number = np.searchsorted(cuts_of(scope.edges), scope.probability)
    unit = np.arange(scope.n) if scope.group is None else scope.group
    pairs, member = np.unique(unit * scope.edges.size + number, return_inverse=True)
    summed, bin_ = np.bincount(member, residual).astype(np.float64), pairs % scope.edges.size
    first, second = (np.bincount(bin_, power).astype(np.float64) for power in (summed, summed**2))
    soft = soft_signs(summed, first[bin_], second[bin_])[member]
    return Terms(soft * residual, np.sign(first)[number] * residual)
