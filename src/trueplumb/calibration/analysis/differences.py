"""Paired differences between models on the same rows, figure by figure, with no combined score."""

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import figure
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.agreement import sign_test
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import DRAWS, resample
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.calibration.ece_interval import soft_signs
from trueplumb.stats.calibration.scores import log_loss
from trueplumb.stats.tails import holm

NAMES = {"accuracy": "Accuracy", "ece": "ECE", "brier": "Brier", "nll": "NLL"}
_MOST_DRAWS = 100_000


class Terms(NamedTuple):
    """A figure as a mean over rows. ECE is biased, so it has terms that err low and high."""

    low: Floats
    high: Floats


class _Difference(NamedTuple):
    scope: dict[str, str]
    n: int
    values: tuple[float, float]
    interval: tuple[float, float]
    p_value: float
    test: str
    whole: bool


def differences(
    models: Mapping[str, Predictions], settings: MeasureSettings, *, by_line: bool = False
) -> list[Finding]:
    """Compare every pair of models on each figure, with Holm's correction over them all.

    With `by_line`, a model may lack rows, and each pair is compared on those that both have.
    """
    types = sorted({type_ for rows in models.values() for type_ in distinct(rows.type)})
    tests = len(types) * len(NAMES) * len(models) * (len(models) - 1) // 2
    draws = int(np.clip(100 * tests / settings.alpha, DRAWS, _MOST_DRAWS))
    found: list[_Difference] = []
    for type_, (a, b) in product(types, combinations(models, 2)):
        labels: dict[str, str] = {"type": QUESTION_TYPES[type_]}
        pair = [models[name].take(models[name].type == type_) for name in (a, b)]
        if by_line:
            shared = np.intersect1d(pair[0].line, pair[1].line)
            pair = [rows.take(np.isin(rows.line, shared)) for rows in pair]
        if len(pair[0]):
            ours, theirs = (Scope(rows, labels, None, settings) for rows in pair)
            found += _of_pair(ours, theirs, labels | {"a": a, "b": b}, draws)
    corrected = holm([difference.p_value for difference in found])
    made = [_finding(d, p, settings.alpha) for d, p in zip(found, corrected, strict=True)]
    return [_fair(finding, d.whole, made) for finding, d in zip(made, found, strict=True)]


def _fair(finding: Finding, whole: bool, every: list[Finding]) -> Finding:
    """A model that is nearly always wrong, and says so, wins on a score of its answer alone."""
    name, better = finding.scope["figure"], finding.details["better"]
    alone = (name == "brier" and finding.scope["type"] != "noul") or (name == "nll" and not whole)
    accuracy = next(f for f in every if f.scope == finding.scope | {"figure": "accuracy"})
    if not (alone and better) or accuracy.details["better"] in (None, better):
        return finding
    more = " But it is the less accurate, and this score of its answer alone can reward that."
    details = finding.details | {"less_accurate": True}
    return finding.model_copy(update={"text": finding.text + more, "details": details})


def _of_pair(a: Scope, b: Scope, labels: dict[str, str], draws: int) -> Iterator[_Difference]:
    alpha, whole = a.settings.alpha, a.distribution is not None and b.distribution is not None
    none = PROBABILITY_KINDS.index("none")
    names = ["accuracy"] if none in {*distinct(a.rows.kind), *distinct(b.rows.kind)} else NAMES
    pairs = [(terms_of(a, name, whole=whole), terms_of(b, name, whole=whole)) for name in names]
    terms = [t for ours, theirs in pairs for t in (ours.low - theirs.high, ours.high - theirs.low)]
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
        yield _Difference(
            labels | {"figure": name},
            a.n,
            (float(ours.high.mean()), float(theirs.high.mean())),
            (float(np.quantile(low, alpha)), float(np.quantile(high, 1 - alpha))),
            p_value,
            test,
            whole or a.yes_no,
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


def _finding(found: _Difference, p_value: float, alpha: float) -> Finding:
    scope, (ours, theirs) = found.scope, found.values
    higher_is_better = scope["figure"] == "accuracy"
    better = None
    if p_value <= alpha:
        better = scope["a"] if (ours > theirs) == higher_is_better else scope["b"]
    write = phrases.percent if higher_is_better else figure
    # Without both whole distributions, only the probability of the answer given can be scored.
    name = NAMES[scope["figure"]] + " of the answer" * (
        scope["figure"] == "nll" and not found.whole
    )
    ruling = f"{better} is better" if better else "these rows cannot tell which is better"
    text = (
        f"{name} is {write(ours)} for {scope['a']} and {write(theirs)} for "
        f"{scope['b']}: {ruling} "
        f"({found.test}, {phrases.p_value(p_value)} after Holm's correction)."
    )
    return Finding(
        id="difference",
        scope=scope,
        value=ours - theirs,
        n=found.n,
        interval=found.interval,
        p_value=p_value,
        alpha=alpha,
        text=text,
        details={
            "a": ours,
            "b": theirs,
            "better": better,
            "test": found.test,
            "title": name,
            "uncorrected_p_value": found.p_value,
        },
    )
