"""Is accuracy, or AUROC, at least what the user needs: on all the rows, and in every slice?"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.findings.gates import GateDetails, WeakSlice
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.groups import share_bounds
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.stats.placements import placements

# A figure nearer than this share of its room to the limit is planned for as if it were this near.
_NEAREST = 0.1


class _Measured(NamedTuple):
    """A figure on one slice, or on all the rows. It has no value where it is undefined."""

    value: float | None
    bounds: Bounds


def asks_accuracy_alone(scope: Scope, goals: Goals) -> bool:
    """Say whether all that the user wants shown can be shown without probabilities."""
    promises = goals.max_error, goals.min_precision, goals.min_recall, goals.max_fpr
    others = *promises, goals.coverage, goals.class_coverage, goals.policy
    has_a_tolerance = scope.settings.factor is None
    return goals.min_accuracy is not None and not any(others) and not has_a_tolerance


def gates(scope: Scope, goals: Goals, findings: list[Finding]) -> Iterator[Finding]:
    """Yield the claims that were asked for. `findings` are the scope's own figures."""
    if goals.min_accuracy is not None:
        floor = next(finding.floor for finding in findings if finding.id == "accuracy")
        yield _claim("min_accuracy", scope, _accuracy, goals.min_accuracy, floor)
    if goals.min_auroc is None:
        return
    if scope.kind == "none":
        details = GateDetails(limit=goals.min_auroc)
        yield scope.finding("min_auroc", details, verdict="INCONCLUSIVE", gates=True)
        return
    # Of two classes, people mean how well the one is sorted from the other.
    view = scope.second_class or scope
    measure = partial(_auroc, view)
    positive = view.outcome_name(yes=True) if view.yes_no else None
    yield _claim("min_auroc", scope, measure, goals.min_auroc, None, positive)


def _accuracy(scope: Scope, part: Slice | None) -> _Measured:
    rows, weight = slice(None) if part is None else part.rows, scope.weight_of(part)
    right, group = scope.rows.correct[rows], None if scope.group is None else scope.group[rows]
    heaviest = None if scope.weight is None else scope.heaviest / scope.weight[rows].mean()
    bounds = partial(
        share_bounds, right, group, unscored=scope.unscored(part), weight=weight, heaviest=heaviest
    )
    return _Measured(float(np.average(right, weights=weight)), lambda alpha: bounds(alpha=alpha))


def _auroc(view: Scope, scope: Scope, part: Slice | None) -> _Measured:
    """An unscored row may be of the rarer outcome, and sorted wrongly against every other."""
    rows, unscored = view.forecasts_of(part), scope.unscored(part)
    weight, heaviest = np.ones(rows.n), 1.0
    if rows.weight is not None and 0 < rows.outcome.sum() < rows.n:
        # AUROC does not depend on the base rate, so weights by the outcome must cost nothing.
        no, yes = (rows.weight[rows.outcome == side].mean() for side in (False, True))
        weight = rows.weight / np.where(rows.outcome, yes, no)
        heaviest = max(rows.heaviest(False) / no, rows.heaviest(True) / yes)
        unscored = unscored / min(no, yes)
    if (placed := placements(rows.probability, rows.outcome, weight)) is None:
        return _Measured(None, lambda _: (0.0, 1.0))
    value, terms, span = placed
    low, high = (np.append(terms, np.full(unscored.size, end)) for end in span)
    group = np.arange(rows.n) if rows.group is None else rows.group
    group = np.append(group, rows.n + np.arange(unscored.size))
    weight = np.append(weight, unscored)
    bounds = mean_bounds(low, high, group, span, weight=weight, heaviest=heaviest)
    return _Measured(value, lambda alpha: (max(bounds(alpha)[0], 0), min(bounds(alpha)[1], 1)))


def _claim(
    id_: str,
    scope: Scope,
    measure: Callable[[Scope, Slice | None], _Measured],
    limit: float,
    floor: Floor | None,
    positive: str | None = None,
) -> Finding:
    """Every slice must pass, so only FAILS is corrected for their number."""
    alpha, parts = scope.settings.alpha, [None, *scope.filled_slices]
    figures = [measure(scope, part) for part in parts]
    ends = [(own.bounds(alpha)[0], own.bounds(alpha / len(parts))[1]) for own in figures]
    verdicts = [verdict_of(holds=low >= limit, fails=high < limit) for low, high in ends]
    unseen = ("empty",) if empty_slices(scope) else ()
    verdict = worst_of(verdicts, unseen)
    at = min(range(len(parts)), key=lambda at: (verdicts[at] != "FAILS", ends[at][0]))
    (part, value), weakest, needed = (parts[at], figures[at].value), None, None
    if part is not None and verdicts[at] != "HOLDS":
        by, name, rows = part
        weakest = WeakSlice(by=by, slice=name, value=value, bounds=list(ends[at]), rows=rows.size)
    details = GateDetails(
        limit=limit,
        positive=positive,
        by=scope.slice_columns,
        weakest=weakest,
        empty=empty_slices(scope),
        unscored=scope.unscored_rows(None),
        grouped=scope.is_grouped,
    )
    if verdict == "INCONCLUSIVE" and value is not None and not (unseen or details.unscored):
        reach = value - ends[at][0] if value >= limit else ends[at][1] - value
        gap = max(abs(value - limit), _NEAREST * min(limit, 1 - limit))
        growth = reach / gap * (1 + special.ndtri(POWER) / special.ndtri(1 - alpha))
        needed = round_up(scope.n * max(growth**2, 1.25))
    return scope.finding(
        id_,
        details,
        value=figures[0].value,
        interval=figures[0].bounds(alpha),
        floor=floor,
        verdict=verdict,
        gates=True,
        unseen=unseen,
        rows_needed=needed,
    )
