"""Is a new model no worse than an old one, on the same rows and within the tolerance?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.measures.differences import NAMES, Terms, terms_of
from trueplumb.measures.scope import Scope, Slice
from trueplumb.measures.settings import FACTOR, RARE, MeasureSettings
from trueplumb.phrases import at_least, at_most, counted, figure, quoted
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.tables.predictions import Predictions, distinct

_FIGURES_TOLD = 4
_MISTAKES = "mistakes"


class _Loss(NamedTuple):
    """How much worse the new model is on one figure, and how much worse it may be."""

    figure: str
    where: dict[str, str]
    old: float
    new: float
    bounds: Bounds
    limit: float


def no_worse(models: Mapping[str, Predictions], settings: MeasureSettings) -> list[Finding]:
    """Rule on each later model against the first. They hold the same rows in the same order."""
    (old, before), *later = models.items()
    return [_ruled({"old": old, "new": new}, before, rows, settings) for new, rows in later]


def _ruled(
    names: dict[str, str], old: Predictions, new: Predictions, settings: MeasureSettings
) -> Finding:
    """Every figure must hold, so only FAILS is corrected for their number."""
    # A new model could otherwise pass by leaving its hard rows out.
    new = replace(new, unscored=None if old.unscored is None else old.unscored.filter("unmatched"))
    losses, unseen = _losses(old, new, settings)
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
            f"For a pass, the {counted(lacking, 'row')} of {names['old']} with no usable match "
            "must be taken as lost. Give each model the same rows."
        )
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
    rates, tolerance = (float(before.mean()), float(after.mean())), a.settings.tolerance
    bounds = _bounds(b, part, Terms(after - before, after - before))
    yield _Loss("accuracy", where, 1 - rates[0], 1 - rates[1], bounds, tolerance)
    if (factor := a.settings.factor) and rates[0] < RARE and (rates[1] or b.unscored(part).size):
        excess = after - factor * before
        yield _Loss(_MISTAKES, where, *rates, _bounds(b, part, Terms(excess, excess)), 0.0)


def _of_probabilities(
    a: Scope, b: Scope, part: Slice | None, where: dict[str, str]
) -> Iterator[_Loss]:
    views = (a, b)
    if a.second_class is not None and b.second_class is not None:
        views = (a.second_class, b.second_class)
    # The terms of ECE differ by their noise alone, and two equal models have the same noise.
    same = np.array_equal(a.probability, b.probability) and np.array_equal(a.outcome, b.outcome)
    for name in ("ece", "brier"):
        before, after = (terms_of(view, name, whole=False) for view in views)
        change = Terms(after.low - before.high, after.high - before.low)
        bounds = _bounds(b, part, Terms(*np.zeros((2, a.n))) if same else change)
        values = float(before.high.mean()), float(after.high.mean())
        yield _Loss(name, where, *values, bounds, a.settings.tolerance)


def _bounds(scope: Scope, part: Slice | None, terms: Terms) -> Bounds:
    """Bound a mean loss. A row that the new model lacks may have lost all, or gained all."""
    unscored = scope.unscored(part)
    group = np.arange(scope.n) if scope.group is None else scope.group
    group = np.append(group, scope.n + np.repeat(np.arange(unscored.size), unscored))
    worst = np.ones(unscored.sum())
    return mean_bounds(np.append(terms.low, -worst), np.append(terms.high, worst), group, (-1, 1))


def _in_words(loss: _Loss, bounds: tuple[float, float], verdict: Verdict) -> str:
    write = figure if loss.figure in ("ece", "brier") else phrases.percent
    change = f"from {write(loss.old)} to {write(loss.new)}"
    if loss.figure == _MISTAKES:
        shown = {"HOLDS": "", "FAILS": "not ", "INCONCLUSIVE": "not shown to be "}[verdict]
        said = f"Mistakes go {change}, which is {shown}within a factor of {FACTOR:g}"
    elif verdict == "FAILS":
        said = f"{NAMES[loss.figure]} goes {change}, and is worse by at least {at_least(bounds[0])}"
    else:
        most = at_most(max(bounds[1], 0))
        said = f"{NAMES[loss.figure]} goes {change}, and is worse by at most {most}"
    if "by" in loss.where:
        return f"{said} where {loss.where['by']} is {quoted(loss.where['slice'])}."
    return f"{said}."
