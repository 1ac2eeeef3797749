"""Is a new model no worse than an old one, on the same rows and within the tolerance?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.analysis.differences import Terms, terms_of
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.findings import Loss, NoWorseDetails
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_within, worst_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.metrics.settings import FACTOR, RARE, MeasureSettings
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Floats
from trueplumb.stats.paired import Bounds, mean_bounds

_BARE = PROBABILITY_KINDS.index("none")


class _Loss(NamedTuple):
    """One figure of both models, each row's loss on it, and how large their mean may be."""

    figure: str
    old: float
    new: float
    terms: Terms
    limit: float


def no_worse(
    models: Mapping[str, Predictions], settings: MeasureSettings, unsliced: Sequence[str]
) -> list[Finding]:
    """Rule on each later model against the first. They hold the same rows in the same order."""
    (old, before), *later = models.items()
    return [
        _ruled({"old": old, "new": new}, before, rows, settings, unsliced) for new, rows in later
    ]


def _ruled(
    names: dict[str, str],
    old: Predictions,
    new: Predictions,
    settings: MeasureSettings,
    unsliced: Sequence[str],
) -> Finding:
    """Every figure must hold, so only FAILS is corrected for their number."""
    # These are the old model's rows that either model has no usable prediction for.
    new = replace(new, unscored=old.unscored)
    scopes = [
        [
            Scope(own.take(own.type == at), {"type": QUESTION_TYPES[at]}, None, settings)
            for own in (old, new)
        ]
        for at in distinct(new.type)
    ]
    losses = [loss for a, b in scopes for loss in _losses(a, b, several=len(scopes) > 1)]
    figures, alpha = [], settings.alpha
    for (name, before, after, _, limit), bounds, where in losses:
        ends = bounds(alpha / len(losses))[0], bounds(alpha)[1]
        verdict = verdict_within(ends, limit)
        figures.append(
            Loss(
                figure=name,
                old=before,
                new=after,
                verdict=verdict,
                scope=where,
                loss=list(ends),
                limit=limit,
            )
        )
    details = NoWorseDetails(
        tolerance=settings.tolerance,
        figures=figures,
        unscored=0 if new.unscored is None else new.unscored.height,
        empty=[name for _, b in scopes for name in empty_slices(b)],
        unsliced=list(unsliced),
    )
    silent = (new.kind == _BARE)[old.kind != _BARE].any()
    gaps = {"empty": details.empty, "no_probability": silent, "unsliced": unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    return Finding(
        id="no_worse",
        scope=names,
        n=len(new),
        verdict=worst_of((own.verdict for own in figures), unseen),
        alpha=alpha,
        gates=True,
        unseen=unseen,
        details=details.dump(),
    )


def _losses(a: Scope, b: Scope, *, several: bool) -> Iterator[tuple[_Loss, Bounds, dict[str, str]]]:
    """Compare all the rows of one type, and each slice of them."""
    stated = (a.rows.kind != _BARE) & (b.rows.kind != _BARE)
    for part in (None, *(part for part in b.slices if part.rows.size)):
        member = np.full(a.n, part is None)
        member[[] if part is None else part.rows] = True
        where = (a.labels if several else {}) | (
            {"by": part.by, "slice": part.name} if part else {}
        )
        for compare, rows in ((_of_answers, member), (_of_probabilities, member & stated)):
            if rows.any():
                old, new = a.part(rows), b.part(rows)
                for loss in compare(old, new, _needs_a_factor(old, new, part)):
                    yield loss, _bounds(new, part, loss.terms), where


def _of_answers(a: Scope, b: Scope, by_factor: bool) -> Iterator[_Loss]:
    old, new = ((~own.rows.correct).astype(np.float64) for own in (a, b))
    lost = Terms(new - old, new - old)
    yield _Loss("accuracy", 1 - old.mean(), 1 - new.mean(), lost, a.settings.tolerance)
    if by_factor:
        yield _by_factor("mistakes", old, new)


def _of_probabilities(a: Scope, b: Scope, by_factor: bool) -> Iterator[_Loss]:
    views = (a.second_class, b.second_class) if a.second_class and b.second_class else (a, b)
    for name in ("ece", "brier"):
        old, new = (terms_of(view, name, whole=False) for view in views)
        # The terms of ECE differ by their noise too, and two equal models have the same noise.
        lost = Terms(*np.zeros((2, a.n))) if _are_equal(a, b) else new.less(old)
        yield _Loss(name, abs(old.high.mean()), abs(new.high.mean()), lost, a.settings.tolerance)
    if by_factor:
        yield _by_factor("nll", *(terms_of(view, "nll", whole=False).high for view in views))


def _are_equal(a: Scope, b: Scope) -> bool:
    same = np.array_equal(a.probability, b.probability, equal_nan=True)
    return same and np.array_equal(a.rows.correct, b.rows.correct)


def _needs_a_factor(a: Scope, b: Scope, part: Slice | None) -> bool:
    """Where the old model seldom errs, a far worse one is still within five points of it."""
    if a.settings.factor is None or (~a.rows.correct).mean() >= RARE:
        return False
    return bool(b.unscored(part).size) or not (b.rows.correct.all() or _are_equal(a, b))


def _by_factor(name: str, old: Floats, new: Floats) -> _Loss:
    """Take the new loss less so many times the old, in units of the largest on any row."""
    excess = (new - FACTOR * old) / max(float(new.max()), 1)
    return _Loss(name, old.mean(), new.mean(), Terms(excess, excess), 0.0)


def _bounds(scope: Scope, part: Slice | None, terms: Terms) -> Bounds:
    """Bound a mean loss. A row that either model lacks may have lost all, or gained all."""
    unscored = scope.unscored(part)
    group = np.arange(scope.n) if scope.group is None else scope.group
    group = np.append(group, scope.n + np.repeat(np.arange(unscored.size), unscored))
    worst = np.ones(unscored.sum())
    return mean_bounds(np.append(terms.low, -worst), np.append(terms.high, worst), group, (-1, 1))
