"""Acting only on sure answers: a guaranteed threshold, a policy's, and what one would automate."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.policy import rule_for, under_rule
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.findings.policy import PolicyDetails, Rule
from trueplumb.calibration.findings.threshold import (
    CheckDetails,
    PromiseDetails,
    SliceErrors,
    ThresholdDetails,
    UnlabelledDetails,
)
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.arrays import Ints
from trueplumb.stats.calibration.sample_size import round_up, rows_to_settle
from trueplumb.stats.decisions.sliced_threshold import SlicedCertifier, is_left_alone
from trueplumb.stats.decisions.threshold import Certifier
from trueplumb.stats.tails import rate_bounds

# Two sets of confidences differ if their distribution functions are this far apart, beyond noise.
_SHIFT = 0.02


def sought_threshold(scope: Scope, max_error: float, share: float = 1.0) -> Finding:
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
        **_acting(scope, promise.rows if promise else 0, max_error).dump(),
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
    ruling = partial(scope.finding, "threshold", details, gates=True, unseen=unseen)
    if promise:
        return ruling(verdict="HOLDS", value=ranking.threshold(promise.rows))
    return ruling(verdict="INCONCLUSIVE", rows_needed=round_up(needed / share) if needed else None)


def _certifier(scope: Scope) -> Certifier:
    alpha, parts = scope.settings.alpha, [part for part in scope.slices if part.rows.size]
    slices = [Certifier(scope.ranking_of(part), alpha, scope.unscored(part)) for part in parts]
    whole = scope.ranking, alpha, scope.unscored()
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
    acting, promised = _acting(scope, rows, max_error), max_error == rule["max_error"]
    details = CheckDetails(**acting.dump(), of_policy=True, promised=promised)
    ruling = partial(scope.finding, "threshold", value=value, gates=True)
    if not rows:
        return ruling(details, verdict="INCONCLUSIVE")
    parts = [None, *(part for part in scope.slices if part.rows.size)]
    tests = [_test(scope, part, value, max_error, len(parts)) for part in parts]
    unsliced = sorted(set(rule.get("by", ())) - set(details.by))
    gaps = {"empty": details.empty, "reused": scope.reused, "unsliced": unsliced}
    unseen = tuple(key for key, gap in gaps.items() if gap)
    worst = max(tests, key=lambda t: (t.fails, not t.holds, t.errors / max(t.rows, 1)))
    part, acted, errors, holds, fails = worst
    verdict, weakest, needed = verdict_of(holds=holds, fails=fails, unseen=unseen), None, None
    if part is not None and not holds:
        weakest = SliceErrors(by=part.by, slice=part.name, automated=acted, errors=errors)
    if verdict == "INCONCLUSIVE" and not unseen and not unscored.size:
        acted = max(acted, 1)
        more = rows_to_settle(errors / acted, max_error, acted, alpha=alpha) / acted
        needed = round_up(more * scope.design_effect * scope.n)
    bounds = scope.ranking.error_bounds(rows, unscored, alpha=alpha)
    details = details.changed(
        error_bounds=bounds, overlap=scope.reused, unsliced=unsliced, weakest=weakest
    )
    return ruling(details, verdict=verdict, rows_needed=needed, unseen=unseen)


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


def _acting(scope: Scope, rows: int, max_error: float) -> ThresholdDetails:
    """Say what comes of acting on the surest so many rows."""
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
    )


class Traffic(NamedTuple):
    """Predictions whose true labels are stand-ins, and the lines on offer for labelling."""

    rows: Predictions
    pool: Ints
    unanswered: int = 0


def unlabelled(
    scope: Scope, traffic: Traffic, findings: Sequence[Finding], policy: dict[str, Any] | None
) -> list[Finding]:
    """Return the share of like traffic that is automated, and how many more rows to label.

    The threshold is that of the `policy` which is checked, or else of that which the findings make.
    """
    rows, alpha = traffic.rows, scope.settings.alpha
    if not (alike := (rows.type == scope.rows.type[0]) & (rows.kind == scope.rows.kind[0])).any():
        return []
    other = replace(scope, rows=rows.take(alike))
    shifted, by_id = _shifted(scope, other), {finding.id: finding for finding in findings}
    if "policy" in by_id:
        policy = {"rules": [PolicyDetails.of(by_id["policy"]).rule]}
    rule = rule_for(scope, policy) if policy else {}
    if policy and rule["after_map"]:
        scope, other = (under_rule(side, rule_for(side, policy)) for side in (scope, other))
    pool = traffic.pool[np.isin(traffic.pool, other.rows.line)]
    # A slice gets only its share of a random sample.
    totals = [
        round_up(f.rows_needed * scope.n / f.n) if "slice" in f.scope else f.rows_needed
        for f in findings
        if f.gates and f.rows_needed
    ]
    wanted = max(max(totals, default=0) - scope.n, 0)
    details = UnlabelledDetails(
        more_rows=wanted,
        sheet_rows=min(wanted, pool.size),
        lines=pool[:wanted].tolist(),
        shifted=shifted,
        waits=any(f.gates and f.verdict == "INCONCLUSIVE" for f in findings),
        reused=bool(scope.reused),
    )
    threshold, whose = rule.get("threshold"), "threshold" if "threshold" in by_id else "cascade"
    if threshold is None and "threshold" in by_id:
        threshold, whose = ThresholdDetails.of(by_id["threshold"]).lowest_cut, "lowest_error"
    if threshold is None:
        return [other.finding("unlabelled", details, alpha=alpha)]
    acted, labelled = (int((side.confidence >= threshold).sum()) for side in (other, scope))
    details = details.changed(cut_of=whose, automated=acted, labelled_coverage=labelled / scope.n)
    interval = rate_bounds(acted, other.n, alpha=alpha)
    return [other.finding("unlabelled", details, value=acted / other.n, interval=interval)]


def _shifted(scope: Scope, traffic: Scope) -> bool:
    """Test the largest gap between the two distribution functions (Kolmogorov and Smirnov)."""
    ours, theirs = np.sort(scope.confidence), np.sort(traffic.confidence)
    points = np.concatenate([side[:: max(side.size // 1_000, 1)] for side in (ours, theirs)])
    below = [np.searchsorted(side, points, "right") / side.size for side in (ours, theirs)]
    luck = math.log(2 / scope.settings.alpha) / 2 * (1 / ours.size + 1 / theirs.size)
    return bool(np.abs(below[0] - below[1]).max() > max(math.sqrt(luck), _SHIFT))
