"""Is a new model no worse than an old one, on the same rows and within the tolerance?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb import phrases
from trueplumb.calibration.analysis.differences import NAMES, Terms, terms_of
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.metrics.settings import FACTOR, RARE, MeasureSettings
from trueplumb.phrases import at_least, at_most, counted, figure, listed, percent_bound, quoted
from trueplumb.predictions.rows import Predictions, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import Floats
from trueplumb.stats.paired import Bounds, mean_bounds

_FIGURES_TOLD = 4
_FACTORED = {"mistakes": "The share of mistakes", "nll": "NLL"}


class _Loss(NamedTuple):
    """How much worse the new model is on one figure, and how much worse it may be."""

    figure: str
    where: dict[str, str]
    old: float
    new: float
    bounds: Bounds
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
    losses, unseen = _losses(old, new, settings)
    if unsliced:
        unseen += (
            f"The runs are not sliced alike by {listed(unsliced)}. Give each the same --by.",
        )
    alpha, who = settings.alpha, f"{names['new']} is"
    ends = [(loss.bounds(alpha / len(losses))[0], loss.bounds(alpha)[1]) for loss in losses]
    verdicts = [
        verdict_of(holds=high <= loss.limit, fails=low > loss.limit)
        for loss, (low, high) in zip(losses, ends, strict=True)
    ]
    verdict, points = worst_of(verdicts, unseen), phrases.points(settings.tolerance)
    lead = {
        "HOLDS": f"{who} no worse than {names['old']}, to within {points}.",
        "FAILS": f"{who} worse than {names['old']}.",
        "INCONCLUSIVE": f"{counted(len(new), 'row')} cannot show that {who} no worse than "
        f"{names['old']}, to within {points}. This is not a pass.",
    }[verdict]
    ruled = list(zip(losses, ends, verdicts, strict=True))
    telling = [_in_words(*own) for own in ruled if own[2] == verdict]
    sentences = [lead, *unseen, *telling[:_FIGURES_TOLD]]
    if lacking := 0 if new.unscored is None else new.unscored.height:
        sentences.append(
            f"For a pass, the {counted(lacking, 'row')} that either model has no prediction for "
            "must be taken as lost. Give each model the same rows."
        )
    elif verdict == "INCONCLUSIVE" and not unseen:
        sentences.append("More rows would settle it, or a wider tolerance if you can accept one.")
    return Finding(
        id="no_worse",
        scope=names,
        n=len(new),
        verdict=verdict,
        alpha=alpha,
        gates=True,
        text=" ".join(sentences),
        unseen=unseen,
        details={
            "lead": lead,
            "tolerance": settings.tolerance,
            "figures": [
                {"figure": loss.figure, "old": loss.old, "new": loss.new, "verdict": own}
                | {"scope": loss.where, "loss": list(bounds), "limit": loss.limit}
                for loss, bounds, own in ruled
            ],
        },
    )


def _losses(
    old: Predictions, new: Predictions, settings: MeasureSettings
) -> tuple[list[_Loss], tuple[str, ...]]:
    losses: list[_Loss] = []
    unseen: list[str] = []
    bare, types = PROBABILITY_KINDS.index("none"), distinct(new.type)
    for type_ in types:
        labels = {"type": str(QUESTION_TYPES[type_])}
        a, b = (Scope(rows.take(rows.type == type_), labels, None, settings) for rows in (old, new))
        unseen += b.slices_unseen()
        stated = a.rows.kind != bare
        if (b.rows.kind == bare)[stated].any():
            unseen.append("The new model gives no probability on rows where the old one does.")
        stated &= b.rows.kind != bare
        for part in (None, *(part for part in b.slices if part.rows.size)):
            member = np.full(a.n, part is None)
            member[[] if part is None else part.rows] = True
            where = labels if len(types) > 1 else {}
            where = where if part is None else where | {"by": part.by, "slice": part.name}
            losses += _of_answers(a.part(member), b.part(member), part, where)
            if (member := member & stated).any():
                losses += _of_probabilities(a.part(member), b.part(member), part, where)
    return losses, tuple(dict.fromkeys(unseen))


def _of_answers(a: Scope, b: Scope, part: Slice | None, where: dict[str, str]) -> Iterator[_Loss]:
    before, after = ((~own.rows.correct).astype(np.float64) for own in (a, b))
    bounds = _bounds(b, part, Terms(after - before, after - before))
    accuracies = 1 - float(before.mean()), 1 - float(after.mean())
    yield _Loss("accuracy", where, *accuracies, bounds, a.settings.tolerance)
    if _needs_a_factor(a, b, part):
        yield _by_factor("mistakes", before, after, b, part, where)


def _of_probabilities(
    a: Scope, b: Scope, part: Slice | None, where: dict[str, str]
) -> Iterator[_Loss]:
    views = (a, b)
    if a.second_class is not None and b.second_class is not None:
        views = (a.second_class, b.second_class)
    for name in ("ece", "brier"):
        before, after = (terms_of(view, name, whole=False) for view in views)
        change = Terms(after.low - before.high, after.high - before.low)
        # The terms of ECE differ by their noise too, and two equal models have the same noise.
        bounds = _bounds(b, part, Terms(*np.zeros((2, a.n))) if _are_equal(a, b) else change)
        values = abs(float(before.high.mean())), abs(float(after.high.mean()))
        yield _Loss(name, where, *values, bounds, a.settings.tolerance)
    if _needs_a_factor(a, b, part):
        old, new = (terms_of(view, "nll", whole=False).high for view in views)
        yield _by_factor("nll", old, new, b, part, where)


def _are_equal(a: Scope, b: Scope) -> bool:
    same = np.array_equal(a.probability, b.probability, equal_nan=True)
    return same and np.array_equal(a.rows.correct, b.rows.correct)


def _needs_a_factor(a: Scope, b: Scope, part: Slice | None) -> bool:
    """Where the old model seldom errs, a far worse one is still within five points of it."""
    if a.settings.factor is None or (~a.rows.correct).mean() >= RARE:
        return False
    return bool(b.unscored(part).size) or not (b.rows.correct.all() or _are_equal(a, b))


def _by_factor(
    name: str, old: Floats, new: Floats, scope: Scope, part: Slice | None, where: dict[str, str]
) -> _Loss:
    """Bound the new loss less so many times the old, in units of the largest on any row."""
    excess = (new - FACTOR * old) / max(float(new.max()), 1)
    bounds = _bounds(scope, part, Terms(excess, excess))
    return _Loss(name, where, float(old.mean()), float(new.mean()), bounds, 0.0)


def _bounds(scope: Scope, part: Slice | None, terms: Terms) -> Bounds:
    """Bound a mean loss. A row that either model lacks may have lost all, or gained all."""
    unscored = scope.unscored(part)
    group = np.arange(scope.n) if scope.group is None else scope.group
    group = np.append(group, scope.n + np.repeat(np.arange(unscored.size), unscored))
    worst = np.ones(unscored.sum())
    return mean_bounds(np.append(terms.low, -worst), np.append(terms.high, worst), group, (-1, 1))


def _in_words(loss: _Loss, bounds: tuple[float, float], verdict: Verdict) -> str:
    is_share = loss.figure in ("accuracy", "mistakes")
    write = phrases.percent if is_share else figure
    said = f"{(NAMES | _FACTORED)[loss.figure]} goes from {write(loss.old)} to {write(loss.new)}"
    if loss.figure in _FACTORED:
        shown = {"HOLDS": "", "FAILS": "not ", "INCONCLUSIVE": "not shown to be "}[verdict]
        said += f", which is {shown}within a factor of {FACTOR:g}"
    else:
        up = verdict != "FAILS"
        bound = max(bounds[up], 0)
        by = percent_bound(bound, up=up) if is_share else (at_most if up else at_least)(bound)
        said += f", and is worse by {'at most' if up else 'at least'} {by.replace('%', ' points')}"
    if "by" in loss.where:
        return f"{said} where {loss.where['by']} is {quoted(loss.where['slice'])}."
    return f"{said}."
