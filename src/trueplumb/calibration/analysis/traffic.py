"""What a threshold would do to rows that have no labels, and which of them to label next."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.analysis.policy import rule_for, under_rule
from trueplumb.calibration.findings import Rule, ThresholdDetails, UnlabelledDetails
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.arrays import Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.tails import rate_bounds

# Two sets of confidences differ if their distribution functions are this far apart, beyond noise.
_SHIFT = 0.02


class Traffic(NamedTuple):
    """Predictions whose true labels are stand-ins, and the lines on offer for labelling."""

    rows: Predictions
    pool: Ints
    unanswered: int = 0


def unlabelled(
    scope: Scope, traffic: Traffic, findings: Sequence[Finding], rule: Rule | None
) -> list[Finding]:
    """Return the share of like traffic that is automated, and how many more rows to label."""
    rows, alpha = traffic.rows, scope.settings.alpha
    if not (alike := (rows.type == scope.rows.type[0]) & (rows.kind == scope.rows.kind[0])).any():
        return []
    other = replace(scope, rows=rows.take(alike))
    shifted = _shifted(scope, other)
    if rule and rule["after_map"]:
        scope, other = (under_rule(own, rule_for(own, {"rules": [rule]})) for own in (scope, other))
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
    value, interval, (cut, cut_of) = None, None, _threshold(findings, rule)
    if cut is not None:
        acted, labelled = (int((own.confidence >= cut).sum()) for own in (other, scope))
        value, interval = acted / other.n, rate_bounds(acted, other.n, alpha=alpha)
        details = details.changed(
            cut_of=cut_of, automated=acted, labelled_coverage=labelled / scope.n
        )
    return [other.finding("unlabelled", details, value=value, interval=interval, alpha=alpha)]


def _threshold(findings: Sequence[Finding], rule: Rule | None) -> tuple[float | None, str]:
    """Return the threshold that ships or, failing that, the nearest that could, and whose it is."""
    sought = [ThresholdDetails.of(finding) for finding in findings if finding.id == "threshold"]
    if rule and rule["threshold"] is not None:
        return rule["threshold"], "threshold" if sought else "cascade"
    return sought[0].lowest_cut if sought else None, "lowest_error"


def _shifted(scope: Scope, traffic: Scope) -> bool:
    """Test the largest gap between the two distribution functions (Kolmogorov and Smirnov)."""
    ours, theirs = np.sort(scope.confidence), np.sort(traffic.confidence)
    points = np.concatenate([side[:: max(side.size // 1_000, 1)] for side in (ours, theirs)])
    below = [np.searchsorted(side, points, "right") / side.size for side in (ours, theirs)]
    luck = math.log(2 / scope.settings.alpha) / 2 * (1 / ours.size + 1 / theirs.size)
    return bool(np.abs(below[0] - below[1]).max() > max(math.sqrt(luck), _SHIFT))
