"""The rows that get a threshold of their own: a slice, an answer, or a class against the rest."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.findings.policy import Rule
from trueplumb.calibration.findings.slices import SliceName
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import InputError
from trueplumb.files.column import name_key
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.phrases import quoted
from trueplumb.policy import place
from trueplumb.predictions.rows import BY, TRUTH, WEIGHT, constant
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats
from trueplumb.stats.calibration.rounding import snap


def column_of(scope: Scope, per: str) -> str:
    """Spell a column as the scope's slices do."""
    columns = {name_key(part.by): part.by for part in scope.slices}
    if per != PER_CLASS and name_key(per) not in columns:
        raise InputError(f"A threshold for each {quoted(per)} needs that column. Add it.")
    return per if per == PER_CLASS else columns[name_key(per)]


def per_of(scope: Scope, rule: Rule) -> str | None:
    """Return what a policy has a threshold for each of."""
    return column_of(scope, rule["per"]["by"] or PER_CLASS) if "per" in rule else None


def absent_slices(per: str | None, thresholds: object, seen: Iterable[str]) -> list[SliceName]:
    """Name the slices that a policy has a threshold for, and these rows lack."""
    if per is None or not isinstance(thresholds, dict):
        return []
    here = [*seen]
    absent = (
        name for name, at in thresholds.items() if at is not None and place(here, name) is None
    )
    return [SliceName(by=per, slice=name) for name in absent]


def parts_by(scope: Scope, per: str) -> list[Slice]:
    """Return the slices of a column, or the rows of each answer, that are not empty."""
    parts = [part for part in scope.slices if part.by == per]
    if per == PER_CLASS:
        names, said = scope.rows.names(scope.rows.predicted)
        if said.max() < 0:
            raise InputError(
                f"{named('threshold_per', PER_CLASS)} needs each row's predicted label. Add that "
                "column."
            )
        parts = list(slices_of(per, names, said))
    return [part for part in parts if part.rows.size]


def own_scopes(scope: Scope, per: str) -> dict[str, Scope]:
    """Return the scope of each of those. Its other slices stay slices."""
    narrowed = _part if per == PER_CLASS else _of_slice
    return {part.name: narrowed(scope, part) for part in parts_by(scope, per)}


def _part(scope: Scope, part: Slice) -> Scope:
    marked = np.zeros(scope.n, bool)
    marked[part.rows] = True
    return scope.part(marked)


def _of_slice(scope: Scope, part: Slice) -> Scope:
    own, column = _part(scope, part), BY + part.by
    context, unscored, spent = own.rows.context, own.rows.unscored, [column]
    if scope.weight_of(part) is None:
        spent.append(WEIGHT)
    if unscored is not None and column in unscored.columns:
        unscored = unscored.filter((pl.col(column) == part.name).fill_null(True))
    context, unscored = (
        None if frame is None else frame.drop(spent, strict=False) for frame in (context, unscored)
    )
    return replace(own, rows=replace(own.rows, context=context, unscored=unscored))


def against_the_rest(scope: Scope) -> dict[str, Scope]:
    """Return each class as a yes/no question about all the rows, on that class's probability."""
    classes, gold = scope.rows.names(scope.rows.gold)
    if (stated := class_probabilities(scope)) is None:
        raise InputError(
            "A promise for each class needs every class's probability and each row's true label. "
            "Add those columns."
        )
    questions = {}
    for at, name in enumerate(classes):
        probability = snap(np.ascontiguousarray(stated[:, at]), scope.grid)
        yes, said = gold == at, scope.rows.predicted == at
        if (unscored := scope.rows.unscored) is not None and TRUTH in unscored.columns:
            rest = dict.fromkeys(classes, f"not {name}") | {name: name}
            unscored = unscored.with_columns(pl.col(TRUTH).replace(rest))
        rows = replace(
            scope.rows,
            unscored=unscored,
            option_sets=((f"not {name}", name),),
            option_set=constant(0, scope.n),
            gold=yes.astype(np.int64),
            predicted=said.astype(np.int64),
            correct=yes == said,
            probability=probability,
            total=None,
            distribution=None,
        )
        questions[name] = replace(scope, rows=rows, labels=scope.labels | {"type": "noul"})
    return questions


def without_unscored(scope: Scope, classes: Iterable[str]) -> Scope:
    """Leave out the unscored rows of some true classes, which cannot harm a promise on others."""
    if (unscored := scope.rows.unscored) is None or TRUTH not in unscored.columns:
        return scope
    kept = unscored.filter(~pl.col(TRUTH).is_in([*classes]).fill_null(False))
    return replace(scope, rows=replace(scope.rows, unscored=kept))


def class_probabilities(scope: Scope) -> Floats | None:
    """Return each row's stated probability of each class, where all offer the same classes."""
    classes = scope.rows.names(scope.rows.gold)[0]
    if scope.yes_no and len(classes) == 2:
        return np.column_stack([1 - scope.stated, scope.stated])
    if scope.distribution is None or not scope.shares_options:
        return None
    return scope.distribution[:, : len(classes)]


def at_alpha(scope: Scope, alpha: float) -> Scope:
    """Return the rows with their share of the error rate."""
    if alpha == scope.settings.alpha:
        return scope
    return replace(scope, settings=replace(scope.settings, alpha=alpha))


def sharing_alpha(scope: Scope, goals: Goals, promises: int = 1) -> Scope:
    """Return the rows for so many of a run's promises. All get one share, so they hold together."""
    asked = [goals.max_error, goals.coverage, goals.class_coverage]
    if scope.yes_no or goals.threshold_per == PER_CLASS:
        asked += goals.min_precision, goals.min_recall, goals.max_fpr
    return at_alpha(scope, scope.settings.alpha * (promises / sum(map(bool, asked))))
