"""Acting only on sure answers: a guaranteed threshold, and the check of a policy's."""

from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.findings import (
    CheckDetails,
    PromiseDetails,
    Rule,
    SliceErrors,
    ThresholdDetails,
)
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.threshold import Certifier, SlicedCertifier, is_left_alone


def threshold(scope: Scope, max_error: float, share: float = 1.0) -> Finding:
    """Return the threshold that automates most rows within `max_error`, or what can be promised.

    The promise is for each slice too. The rows of the scope are this share of the user's, and the
    others fitted the recalibration.
    """
    ranking, certifier = scope.ranking, _certifier(scope)
    unseen = ("empty",) if empty_slices(scope) else ()
    promise = None if unseen else certifier.promise(max_error)
    weakest, lowest, needed = None, None, None
    if not (promise or unseen):
        weakest = _weakest(scope, certifier, max_error)
        if weakest is None or not weakest.too_small:
            lowest = certifier.lowest_promise(above=max_error)
            needed = certifier.rows_needed(max_error)
    blind_label, blind_error = _blind_answer(scope, max_error) if promise else (None, None)
    details = PromiseDetails(
        **_acting(scope, promise.rows if promise else 0, max_error),
        hindsight_coverage=ranking.hindsight([max_error])[0] / scope.n,
        lowest_error=lowest.max_error if lowest else None,
        lowest_cut=ranking.threshold(lowest.rows) if lowest else None,
        lowest_coverage=lowest.rows / scope.n if lowest else None,
        weakest=weakest,
        held_out=share < 1,
        grouped=scope.is_grouped,
        blind_label=blind_label,
        blind_error=blind_error,
    )
    if promise:
        return _ruling(scope, "HOLDS", details, value=ranking.threshold(promise.rows))
    needed = round_up(needed / share) if needed else None
    return _ruling(scope, "INCONCLUSIVE", details, unseen=unseen, rows_needed=needed)


def _certifier(scope: Scope) -> Certifier:
    whole = scope.ranking, scope.settings.alpha, scope.unscored()
    slices = [
        Certifier(scope.ranking_of(part), scope.settings.alpha, scope.unscored(part))
        for part in scope.slices
        if part.rows.size
    ]
    return SlicedCertifier(*whole, slices=slices) if slices else Certifier(*whole)


def _weakest(scope: Scope, certifier: Certifier, max_error: float) -> SliceErrors | None:
    """Return the slice that stands most in the way of the likeliest threshold."""
    if not isinstance(certifier, SlicedCertifier):
        return None
    at, automated = certifier.weakest(max_error)
    part, ranking = scope.slices[at], certifier.slices[at].ranking
    return SliceErrors(
        by=part.by,
        slice=part.name,
        automated=automated,
        errors=ranking.errors_in(automated),
        rows=ranking.n,
        too_small=not is_left_alone(ranking.units, 1.0, max_error, certifier.alpha),
    )


def _blind_answer(scope: Scope, max_error: float) -> tuple[str, float] | tuple[None, None]:
    """Return the commonest label and its error, if always giving it would keep the limit."""
    classes, gold = scope.rows.names(scope.rows.gold)
    if len(classes) < 2 or gold.min() < 0:
        return None, None
    rows = np.bincount(gold)
    error = 1 - rows.max() / scope.n
    return (classes[rows.argmax()], error) if error <= max_error else (None, None)


class _Test(NamedTuple):
    """A threshold's test on one slice, or on all the rows."""

    part: Slice | None
    rows: int
    errors: int
    holds: bool
    fails: bool


def checked_threshold(scope: Scope, rule: Rule, max_error: float) -> Finding:
    """Rule on a policy's threshold, against the limit that it promised or else another."""
    value, alpha, unscored = rule["threshold"], scope.settings.alpha, scope.unscored()
    rows = 0 if value is None else scope.ranking.at_or_above(value)
    acting = _acting(scope, rows, max_error)
    acting |= {"of_policy": True, "promised": max_error == rule["max_error"]}
    if not rows:
        return _ruling(scope, "INCONCLUSIVE", CheckDetails(**acting), value=value)
    parts = [None, *(part for part in scope.slices if part.rows.size)]
    tests = [_test(scope, part, value, max_error, len(parts)) for part in parts]
    unsliced = sorted(set(rule.get("by", ())) - {part.by for part in scope.slices})
    gaps = {"empty": empty_slices(scope), "reused": scope.reused, "unsliced": unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    verdict = verdict_of(
        holds=all(t.holds for t in tests), fails=any(t.fails for t in tests), unseen=unseen
    )
    part, acted, errors, holds, _ = max(
        tests, key=lambda t: (t.fails, not t.holds, t.errors / max(t.rows, 1))
    )
    weakest, needed = None, None
    if part is not None and not holds:
        weakest = SliceErrors(by=part.by, slice=part.name, automated=acted, errors=errors)
    if verdict == "INCONCLUSIVE" and not unseen and not unscored.size:
        acted = max(acted, 1)
        more = rows_to_settle(errors / acted, max_error, acted, alpha=alpha) / acted
        needed = round_up(more * scope.design_effect * scope.n)
    bounds = list(scope.ranking.error_bounds(rows, unscored, alpha=alpha))
    details = CheckDetails(
        **acting, error_bounds=bounds, overlap=scope.reused, unsliced=unsliced, weakest=weakest
    )
    return _ruling(scope, verdict, details, value=value, rows_needed=needed, unseen=unseen)


def _test(scope: Scope, part: Slice | None, value: float, max_error: float, tests: int) -> _Test:
    """Any of the tests can fail the policy, so they share alpha for that. All must pass it."""
    ranking, alpha, unscored = scope.ranking_of(part), scope.settings.alpha, scope.unscored(part)
    if not (rows := ranking.at_or_above(value)):
        coverage = scope.ranking.at_or_above(value) / scope.n
        alone = is_left_alone(ranking.units, coverage, max_error, alpha) and not unscored.size
        return _Test(part, 0, 0, holds=bool(alone), fails=False)
    holds = ranking.error_bounds(rows, unscored, alpha=alpha)[1] <= max_error
    fails = ranking.error_bounds(rows, unscored, alpha=alpha / tests)[0] > max_error
    return _Test(part, rows, ranking.errors_in(rows), holds, fails)


def _acting(scope: Scope, rows: int, max_error: float) -> dict[str, Any]:
    """Return the fields of `ThresholdDetails`, for acting on the surest so many rows."""
    errors, slices = scope.ranking.errors_in(rows), []
    if scope.slices and rows:
        acted = scope.confidence >= scope.ranking.answers.probability[-rows]
        wrong = acted & ~scope.rows.correct
        slices = [
            SliceErrors(by=by, slice=name, automated=acted[at].sum(), errors=wrong[at].sum())
            for by, name, at in scope.slices
        ]
    return ThresholdDetails(
        max_error=max_error,
        after_map=scope.recalibrated,
        coverage=rows / scope.n,
        automated=rows,
        errors=errors,
        observed_error=errors / rows if rows else None,
        error_without_cut=scope.ranking.errors_in(scope.n) / scope.n,
        slices=slices,
        by=list(dict.fromkeys(part.by for part in scope.slices)),
        empty=empty_slices(scope),
        unscored=scope.unscored().sum(),
    ).dump()


def _ruling(scope: Scope, verdict: Verdict, details: ThresholdDetails, **fields: Any) -> Finding:
    alpha = scope.settings.alpha
    return scope.finding("threshold", details, verdict=verdict, alpha=alpha, gates=True, **fields)
