"""Models on the same rows: their paired differences, and whether a new one is no worse."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.findings.comparison import DifferenceDetails, Loss, NoWorseDetails
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_within, worst_of
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import FACTOR, RARE, MeasureSettings
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import DRAWS, resample
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.calibration.ece_interval import soft_signs
from trueplumb.stats.calibration.scores import log_loss
from trueplumb.stats.holm import holm
from trueplumb.stats.paired import Bounds, mean_bounds, sign_test

_FIGURES = ("accuracy", "ece", "brier", "nll")
_MOST_DRAWS = 100_000
_BARE = PROBABILITY_KINDS.index("none")


class _Terms(NamedTuple):
    """A figure as a mean over rows. ECE is biased, so it has terms that err low and high."""

    low: Floats
    high: Floats

    def less(self, other: "_Terms") -> "_Terms":
        """Return the terms of a difference."""
        return _Terms(self.low - other.high, self.high - other.low)


def differences(
    models: Mapping[str, Predictions], settings: MeasureSettings, *, by_line: bool
) -> list[Finding]:
    """Compare every pair of models on each figure, with Holm's correction over them all.

    With `by_line`, a model may lack rows, and each pair is compared on those that both have.
    """
    models = {name: rows.repeated() for name, rows in models.items()} if len(models) > 1 else {}
    types = sorted({type_ for rows in models.values() for type_ in distinct(rows.type)})
    pairs = list(product(types, combinations(models, 2)))
    draws = int(np.clip(100 * len(pairs) * len(_FIGURES) / settings.alpha, DRAWS, _MOST_DRAWS))
    tested: list[Finding] = []
    for type_, (a, b) in pairs:
        ours, theirs = (_of_type(models[name], type_, settings) for name in (a, b))
        if by_line:
            shared = np.intersect1d(ours.rows.line, theirs.rows.line)
            ours, theirs = (side.part(np.isin(side.rows.line, shared)) for side in (ours, theirs))
        if ours.n:
            tested += _of_pair(ours, theirs, ours.labels | {"a": a, "b": b}, draws)
    findings, more_accurate = [], None
    for finding, p_value in zip(tested, holm([f.p_value or 0 for f in tested]), strict=True):
        pair, scope, better = DifferenceDetails.of(finding), finding.scope, None
        is_accuracy = scope["figure"] == "accuracy"
        if p_value <= settings.alpha:
            better = scope["a"] if (pair.a > pair.b) == is_accuracy else scope["b"]
        # Each pair's accuracy comes first. A model that is nearly always wrong, and says so, wins
        # on a score of its answer alone.
        more_accurate = better if is_accuracy else more_accurate
        unfair = pair.of_answer and better is not None and more_accurate not in (None, better)
        details = pair.changed(better=better, less_accurate=unfair).dump()
        findings.append(finding.model_copy(update={"p_value": p_value, "details": details}))
    return findings


def _of_type(rows: Predictions, type_: int, settings: MeasureSettings) -> Scope:
    return Scope(rows.take(rows.type == type_), {"type": QUESTION_TYPES[type_]}, None, settings)


def _of_pair(a: Scope, b: Scope, labels: dict[str, str], draws: int) -> Iterator[Finding]:
    """Test each figure, with no correction."""
    alpha, whole = a.settings.alpha, a.distribution is not None and b.distribution is not None
    names = _FIGURES[:1] if _BARE in {*distinct(a.rows.kind), *distinct(b.rows.kind)} else _FIGURES
    pairs = [(_terms_of(a, name, whole=whole), _terms_of(b, name, whole=whole)) for name in names]
    terms = [t for ours, theirs in pairs for t in ours.less(theirs)]
    rng = a.settings.rng("difference")
    drawn = resample(terms, a.group, rng, draws=draws, weight=a.weight, heaviest=a.heaviest)
    for at, (name, (ours, theirs)) in enumerate(zip(names, pairs, strict=True)):
        worst = max(float(np.abs(terms[2 * at]).max()), float(np.abs(terms[2 * at + 1]).max()))
        worst = max(worst, 1.0) if name == "accuracy" else worst
        low, high = drawn.means(2 * at, -worst), drawn.means(2 * at + 1, worst)
        tail = (min(int((low <= 0).sum()), int((high >= 0).sum())) + 1) / (draws + 1)
        p_value, test = min(2 * tail, 1.0), "paired bootstrap"
        if name == "accuracy" and a.group is None and a.weight is None:
            wins, losses = (int(np.count_nonzero(terms[0] == side)) for side in (1, -1))
            p_value, test = sign_test(wins, losses), "McNemar"
        details = DifferenceDetails(
            a=a.mean(ours.high),
            b=a.mean(theirs.high),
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
        )


def _terms_of(scope: Scope, name: str, *, whole: bool = False) -> _Terms:
    """Return a figure's term for each row. NLL may be of the `whole` distribution."""
    if name == "accuracy":
        return _Terms(*[scope.rows.correct.astype(np.float64)] * 2)
    residual = scope.outcome - scope.probability
    if name == "brier":
        return _Terms(*[residual**2] * 2)
    if name == "nll":
        given = np.where(scope.outcome, scope.probability, 1 - scope.probability)
        if whole and (stated := scope.distribution) is not None:
            given = stated[np.arange(scope.n), scope.rows.gold] / np.nansum(stated, axis=1)
        return _Terms(*[log_loss(given, scope.grid)] * 2)
    # Noise inflates each model's ECE by a different amount, and must not count as a difference.
    number = np.searchsorted(cuts_of(scope.edges), scope.probability)
    unit = np.arange(scope.n) if scope.group is None else scope.group
    pairs, member = np.unique(unit * scope.edges.size + number, return_inverse=True)
    weighted = residual if scope.weight is None else residual * scope.weight
    summed, bin_ = np.bincount(member, weighted).astype(np.float64), pairs % scope.edges.size
    first, second = (np.bincount(bin_, power).astype(np.float64) for power in (summed, summed**2))
    soft = soft_signs(summed, first[bin_], second[bin_])[member]
    return _Terms(soft * residual, np.sign(first)[number] * residual)


class _Loss(NamedTuple):
    """One figure of both models, each row's loss on it, and how large their mean may be."""

    figure: str
    old: float
    new: float
    terms: _Terms
    limit: float


def no_worse(
    models: Mapping[str, Predictions], name: str, settings: MeasureSettings, unsliced: Sequence[str]
) -> Finding:
    """Rule on the model of this name against the first, which has the same rows in the same order.

    Every figure must hold, so only FAILS is corrected for their number.
    """
    first = next(iter(models))
    old = models[first].repeated()
    # These are the old model's rows that either model has no usable prediction for.
    new = replace(models[name].repeated(), unscored=old.unscored)
    scopes = [[_of_type(rows, at, settings) for rows in (old, new)] for at in distinct(new.type)]
    losses = [loss for a, b in scopes for loss in _losses(a, b, several=len(scopes) > 1)]
    figures, alpha = [], settings.alpha
    for loss, bounds, where in losses:
        ends = bounds(alpha / len(losses))[0], bounds(alpha)[1]
        verdict = verdict_within(ends, loss.limit)
        figures.append(Loss(**loss._asdict(), verdict=verdict, scope=where, loss=list(ends)))
    details = NoWorseDetails(
        tolerance=settings.tolerance,
        figures=figures,
        unscored=0 if new.unscored is None else new.unscored.height,
        empty=[name for _, b in scopes for name in empty_slices(b)],
        unsliced=list(unsliced),
    )
    silent = (new.kind == _BARE)[old.kind != _BARE].any()
    gaps = {"empty": details.empty, "no_probability": silent, "unlike": unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    return Finding(
        id="no_worse",
        scope={"old": first, "new": name},
        n=len(new),
        verdict=worst_of((loss.verdict for loss in figures), unseen),
        alpha=alpha,
        gates=True,
        unseen=unseen,
        details=details.dump(),
    )


def _losses(a: Scope, b: Scope, *, several: bool) -> Iterator[tuple[_Loss, Bounds, dict[str, str]]]:
    """Compare all the rows of one type, and each slice of them."""
    stated = (a.rows.kind != _BARE) & (b.rows.kind != _BARE)
    for part in (None, *b.filled_slices):
        member, where = np.full(a.n, part is None), a.labels if several else {}
        if part is not None:
            member[part.rows], where = True, where | {"by": part.by, "slice": part.name}
        for compare, rows in ((_of_answers, member), (_of_probabilities, member & stated)):
            if rows.any():
                old, new = a.part(rows, part), b.part(rows, part)
                for loss in compare(old, new, _needs_a_factor(old, new)):
                    yield loss, _bounds(new, loss.terms), where


def _of_answers(a: Scope, b: Scope, by_factor: bool) -> Iterator[_Loss]:
    old, new = ((~side.rows.correct).astype(np.float64) for side in (a, b))
    lost = _Terms(new - old, new - old)
    yield _Loss("accuracy", 1 - b.mean(old), 1 - b.mean(new), lost, a.settings.tolerance)
    if by_factor:
        yield _by_factor(b, "mistakes", old, new)


def _of_probabilities(a: Scope, b: Scope, by_factor: bool) -> Iterator[_Loss]:
    views = (a.second_class, b.second_class) if a.second_class and b.second_class else (a, b)
    for name in ("ece", "brier"):
        old, new = (_terms_of(view, name) for view in views)
        # The terms of ECE differ by their noise too, and two equal models have the same noise.
        lost = _Terms(*np.zeros((2, a.n))) if _are_equal(a, b) else new.less(old)
        yield _Loss(name, abs(b.mean(old.high)), abs(b.mean(new.high)), lost, a.settings.tolerance)
    if by_factor:
        yield _by_factor(b, "nll", *(_terms_of(view, "nll").high for view in views))


def _are_equal(a: Scope, b: Scope) -> bool:
    same = np.array_equal(a.probability, b.probability, equal_nan=True)
    return same and np.array_equal(a.rows.correct, b.rows.correct)


def _needs_a_factor(a: Scope, b: Scope) -> bool:
    """Where the old model seldom errs, a far worse one is still within five points of it."""
    if a.settings.factor is None or a.mean(~a.rows.correct) >= RARE:
        return False
    return bool(b.unscored_rows()) or not (b.rows.correct.all() or _are_equal(a, b))


def _by_factor(scope: Scope, name: str, old: Floats, new: Floats) -> _Loss:
    """Take the new loss less so many times the old, in units of the largest on any row."""
    excess = (new - FACTOR * old) / max(float(new.max()), 1)
    return _Loss(name, scope.mean(old), scope.mean(new), _Terms(excess, excess), 0.0)


def _bounds(scope: Scope, terms: _Terms) -> Bounds:
    """Bound a mean loss. A row that either model lacks may have lost all, or gained all."""
    unscored, weight = scope.unscored(), scope.weight
    lacking = np.arange(unscored.size)
    if weight is None:
        lacking = np.repeat(lacking, unscored)
    else:
        weight = np.append(weight, unscored)
    group = np.append(np.arange(scope.n) if scope.group is None else scope.group, scope.n + lacking)
    low, high = (
        np.append(terms.low, -np.ones(lacking.size)),
        np.append(terms.high, np.ones(lacking.size)),
    )
    return mean_bounds(low, high, group, (-1, 1), weight=weight, heaviest=scope.heaviest)
