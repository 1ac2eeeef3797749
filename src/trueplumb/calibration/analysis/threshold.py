"""Acting only on sure answers: a guaranteed threshold, and the check of a policy's."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.analysis.splits import (
    absent_slices,
    at_alpha,
    column_of,
    own_scopes,
    parts_by,
    per_of,
)
from trueplumb.calibration.findings.policy import Rule
from trueplumb.calibration.findings.threshold import (
    CheckDetails,
    PromiseDetails,
    SliceErrors,
    ThresholdDetails,
)
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.policy import threshold_of
from trueplumb.stats.arrays import Bools
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.error_test import ErrorTest
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.decisions.sliced_threshold import SlicedCertifier, is_left_alone
from trueplumb.stats.decisions.threshold import Certifier

_SLICES_PLANNED = 5


def sought_threshold(
    scope: Scope, max_error: float, share: float = 1.0, per: str | None = None
) -> Finding:
    """Return the threshold that automates most rows within `max_error`, or what can be promised.

    The promise is for each slice too. The rows of the scope are this share of the user's, and the
    others fitted the recalibration.
    """
    if per is not None:
        return _sought_for_each(scope, max_error, share, column_of(scope, per))
    ranking, certifier = scope.ranking, _certifier(scope)
    unseen = ("empty",) if empty_slices(scope) else ()
    promise = None if unseen else certifier.promise(max_error)
    weakest, lowest, needed = None, None, None
    if not (promise or unseen):
        weakest = weakest_slice(scope, certifier, max_error)
        if weakest is None or not weakest.too_small:
            lowest = certifier.lowest_promise(above=max_error)
            needed = certifier.rows_needed(max_error)
    blind_label, blind_error = _blind_answer(scope, max_error) if promise else (None, None)
    value = ranking.threshold(promise.rows) if promise else None
    details = PromiseDetails(
        **_acting(scope, _reaching(scope, value), max_error).dump(),
        hindsight_coverage=ranking.coverage(ranking.hindsight([max_error])[0]),
        lowest_error=lowest.max_error if lowest else None,
        lowest_cut=ranking.threshold(lowest.rows) if lowest else None,
        lowest_coverage=ranking.coverage(lowest.rows) if lowest else None,
        weakest=weakest,
        held_out=share < 1,
        grouped=scope.is_grouped,
        blind_label=blind_label,
        blind_error=blind_error,
    )
    ruling = partial(scope.finding, "threshold", details, gates=True, unseen=unseen)
    if promise:
        return ruling(verdict="HOLDS", value=value)
    return ruling(verdict="INCONCLUSIVE", rows_needed=round_up(needed / share) if needed else None)


def _sought_for_each(scope: Scope, max_error: float, share: float, per: str) -> Finding:
    """The slices share alpha, but for those too small to promise anything. Some may get none."""
    scopes, alpha = own_scopes(scope, per), scope.settings.alpha
    large = {
        name: own for name, own in scopes.items() if is_left_alone(own.n, 1.0, max_error, alpha)
    }
    certifiers = {
        name: _certifier(at_alpha(own, alpha / len(large)))
        for name, own in large.items()
        if not empty_slices(own)
    }
    thresholds: dict[str, float | None] = dict.fromkeys(scopes)
    for name, certifier in certifiers.items():
        if promise := certifier.promise(max_error):
            thresholds[name] = certifier.ranking.threshold(promise.rows)
    acting = _acting_in_each(scope, scopes, per, thresholds, max_error)
    hindsight = scope.ranking.coverage(scope.ranking.hindsight([max_error])[0])
    details = PromiseDetails(
        **acting.dump(),
        hindsight_coverage=hindsight,
        lowest_error=None,
        held_out=share < 1,
        grouped=scope.is_grouped,
    )
    unseen = ("empty",) if details.empty else ()
    verdict, needed = verdict_of(holds=bool(details.automated), fails=False, unseen=unseen), None
    if verdict == "INCONCLUSIVE" and not unseen:
        # The largest slices are the likeliest to get a threshold first.
        largest = sorted(scopes.values(), key=lambda own: -own.n)[:_SLICES_PLANNED]
        plans = [(_certifier(at_alpha(own, alpha / len(scopes))), own.n) for own in largest]
        growths = [rows / n for plan, n in plans if (rows := plan.rows_needed(max_error))]
        needed = round_up(min(growths) * scope.n / share) if growths else None
    fields: dict[str, Any] = {"verdict": verdict, "unseen": unseen, "rows_needed": needed}
    return scope.finding("threshold", details, gates=True, **fields)


def _certifier(scope: Scope) -> Certifier:
    parts = [None, *scope.filled_slices]
    return certifier_of(scope, [*map(scope.ranking_of, parts)], scope.settings.alpha)


def certifier_of(scope: Scope, rankings: Sequence[Ranking], alpha: float, **plan: Any) -> Certifier:
    """`rankings` are of all the rows, and then of each slice that has any."""
    parts = zip(rankings[1:], scope.filled_slices, strict=True)
    slices = [Certifier(ranking, alpha, scope.unscored(part), **plan) for ranking, part in parts]
    whole = rankings[0], alpha, scope.unscored()
    return SlicedCertifier(*whole, **plan, slices=slices) if slices else Certifier(*whole, **plan)


def weakest_slice(scope: Scope, certifier: Certifier, max_error: float) -> SliceErrors | None:
    """Return the slice that stands most in the way of the likeliest threshold."""
    if not isinstance(certifier, SlicedCertifier):
        return None
    at, automated = certifier.weakest(max_error)
    part, ranking = scope.filled_slices[at], certifier.slices[at].ranking
    return SliceErrors(
        by=part.by,
        slice=part.name,
        automated=automated,
        errors=ranking.errors_in(automated),
        rows=ranking.n,
        too_small=not is_left_alone(ranking.worth, 1.0, max_error, certifier.alpha),
    )


def _blind_answer(scope: Scope, max_error: float) -> tuple[str, float] | tuple[None, None]:
    """Return the commonest label and its error, if always giving it would keep the limit."""
    classes, gold = scope.rows.names(scope.rows.gold)
    if len(classes) < 2 or gold.min() < 0:
        return None, None
    rows = np.bincount(gold, scope.weight)
    error = 1 - rows.max() / scope.n
    return (classes[rows.argmax()], error) if error <= max_error else (None, None)


class _Test(NamedTuple):
    """A threshold's test on one slice, or on all the rows."""

    place: tuple[str, str] | None
    acted: ErrorTest
    holds: bool
    fails: bool


def checked_threshold(scope: Scope, rule: Rule, max_error: float) -> Finding:
    """Rule on a policy's threshold, against the limit that it promised or else another."""
    value, alpha = rule["threshold"], scope.settings.alpha
    judged: list[tuple[tuple[str, str] | None, Scope, float]]
    if isinstance(value, dict) and (per := per_of(scope, rule)):
        scopes = own_scopes(scope, per)
        found = {name: threshold_of(value, name) for name in scopes}
        thresholds = {name: at if at <= 1 else None for name, at in found.items()}
        acting = _acting_in_each(scope, scopes, per, thresholds, max_error)
        acting = acting.changed(empty=acting.empty + absent_slices(per, value, scopes))
        judged = [((per, name), scopes[name], at) for name, at in found.items() if at <= 1]
        value = None
    else:
        acting, judged = _acting(scope, _reaching(scope, value), max_error), [(None, scope, value)]
    details = CheckDetails(**acting.dump(), of_policy=True, promised=max_error == rule["max_error"])
    ruling = partial(scope.finding, "threshold", value=value, gates=True)
    if not acting.automated:
        return ruling(details, verdict="INCONCLUSIVE")
    parts = [
        (place if part is None else (part.by, part.name), own, part, at)
        for place, own, at in judged
        for part in [None, *own.filled_slices]
    ]
    tests = [_test(*part, max_error, len(parts)) for part in parts]
    unsliced = sorted(set(rule.get("by", ())) - {*details.by, details.per})
    gaps = {"empty": details.empty, "reused": scope.reused, "unsliced": unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    place, acted, holds, fails = max(tests, key=lambda t: (t.fails, not t.holds, t.acted.error))
    verdict, weakest, needed = verdict_of(holds=holds, fails=fails, unseen=unseen), None, None
    if place is not None and not holds:
        counts = {"automated": acted.wrong.size, "errors": acted.wrong.sum()}
        weakest = SliceErrors(by=place[0], slice=place[1], **counts)
    if verdict == "INCONCLUSIVE" and not unseen and not details.unscored:
        rows = max(acted.worth, 1)
        more = rows_to_settle(acted.error, max_error, rows, alpha=alpha) / rows
        needed = round_up(more * scope.design_effect * scope.n)
    bounds = [] if details.per else tests[0].acted.bounds(alpha)
    details = details.changed(
        error_bounds=bounds, overlap=scope.reused, unsliced=unsliced, weakest=weakest
    )
    return ruling(details, verdict=verdict, rows_needed=needed, unseen=unseen)


def _test(
    place: tuple[str, str] | None,
    scope: Scope,
    part: Slice | None,
    value: float,
    max_error: float,
    tests: int,
) -> _Test:
    """Any of the tests can fail the policy, so they share alpha for that. All must pass it."""
    ranking, alpha, unscored = scope.ranking_of(part), scope.settings.alpha, scope.unscored(part)
    acted = ranking.test(ranking.at_or_above(value), unscored)
    if not acted.wrong.size:
        coverage = scope.ranking.coverage(scope.ranking.at_or_above(value))
        alone = is_left_alone(ranking.worth, coverage, max_error, alpha) and not unscored.size
        return _Test(place, acted, holds=bool(alone), fails=False)
    holds, fails = acted.bounds(alpha)[1] <= max_error, acted.bounds(alpha / tests)[0] > max_error
    return _Test(place, acted, holds, fails)


def _reaching(scope: Scope, threshold: float | None) -> Bools:
    return scope.confidence >= (np.inf if threshold is None else threshold)


def _acting_in_each(
    scope: Scope,
    scopes: dict[str, Scope],
    per: str,
    thresholds: dict[str, float | None],
    max_error: float,
) -> ThresholdDetails:
    """Say what comes of acting on each slice by its own threshold."""
    acted, each = np.zeros(scope.n, bool), []
    for part in parts_by(scope, per):
        acted[part.rows] = _reaching(scopes[part.name], thresholds[part.name])
        each.append(_in_slice(scope, acted, part).changed(rows=part.rows.size))
    acting = _acting(scope, acted, max_error)
    others = [part for part in acting.slices if part.by != per]
    by = [column for column in acting.by if column != per]
    return acting.changed(per=per, thresholds=thresholds, each=each, slices=others, by=by)


def _in_slice(scope: Scope, acted: Bools, part: Slice) -> SliceErrors:
    mine = acted[part.rows]
    errors = (mine & ~scope.rows.correct[part.rows]).sum()
    return SliceErrors(by=part.by, slice=part.name, automated=mine.sum(), errors=errors)


def _acting(scope: Scope, acted: Bools, max_error: float) -> ThresholdDetails:
    """Say what comes of acting on the marked rows."""
    wrong, rows = ~scope.rows.correct, int(acted.sum())
    weight = None if scope.weight is None else scope.weight[acted]
    return ThresholdDetails(
        max_error=max_error,
        after_map=scope.recalibrated,
        coverage=scope.mean(acted),
        automated=rows,
        errors=wrong[acted].sum(),
        observed_error=np.average(wrong[acted], weights=weight) if rows else None,
        error_without_cut=scope.mean(wrong),
        slices=[_in_slice(scope, acted, part) for part in scope.slices if rows],
        by=scope.slice_columns,
        empty=empty_slices(scope),
        unscored=scope.unscored_rows(),
        weighted=scope.weight is not None,
    )
