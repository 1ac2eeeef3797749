"""What a threshold would automate of unlabelled rows, and which of them to label."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trueplumb.calibration.analysis.policy import decided, rule_for, under_rule
from trueplumb.calibration.findings.policy import PolicyDetails
from trueplumb.calibration.findings.threshold import (
    ThresholdDetails,
    UnlabelledDetails,
)
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.policy import decides_by
from trueplumb.predictions.rows import Predictions
from trueplumb.stats.arrays import Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.tails import rate_bounds
from trueplumb.stats.weights import effective_rows

# Two sets of confidences differ if their distribution functions are this far apart, beyond noise.
_SHIFT = 0.02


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
    whose = "threshold" if "threshold" in by_id else "cascade"
    sides, reviewed = (other, scope), None
    threshold = rule.get("threshold")
    if by := rule.get("per", {}).get("by"):
        return [other.finding("unlabelled", details.changed(per=by), alpha=alpha)]
    if policy and (decides_by(rule) != "threshold" or isinstance(threshold, dict)):
        theirs, ours = (decided(side, rule_for(side, policy)) for side in sides)
        whose, marked = "policy", [theirs.act, ours.act]
        if decides_by(rule) == "flag" and theirs.flag is not None and ours.flag is not None:
            whose, marked = "flag", [theirs.flag == "yes", ours.flag == "yes"]
            reviewed = float(np.mean(theirs.flag == "review"))
    else:
        if threshold is None and "threshold" in by_id:
            threshold, whose = ThresholdDetails.of(by_id["threshold"]).lowest_cut, "lowest_error"
        if threshold is None:
            return [other.finding("unlabelled", details, alpha=alpha)]
        if policy and rule["after_map"]:
            sides = (
                under_rule(other, rule_for(other, policy)),
                under_rule(scope, rule_for(scope, policy)),
            )
        marked = [side.confidence >= threshold for side in sides]
    acted = int(marked[0].sum())
    details = details.changed(
        cut_of=whose, automated=acted, labelled_coverage=scope.mean(marked[1]), reviewed=reviewed
    )
    interval = rate_bounds(acted, other.n, alpha=alpha)
    return [other.finding("unlabelled", details, value=acted / other.n, interval=interval)]


def _shifted(scope: Scope, traffic: Scope) -> bool:
    """Test the largest gap between the two distribution functions (Kolmogorov and Smirnov)."""
    ours, theirs = scope.ranking.answers, traffic.ranking.answers
    sides = (ours, theirs)
    points = np.concatenate([side.probability[:: max(side.n // 1_000, 1)] for side in sides])
    below = [s.weight_before[np.searchsorted(s.probability, points, "right")] / s.n for s in sides]
    rows = [side.n if side.weight is None else effective_rows(side.weight) for side in sides]
    luck = math.log(2 / scope.settings.alpha) / 2 * (1 / rows[0] + 1 / rows[1])
    return bool(np.abs(below[0] - below[1]).max() > max(math.sqrt(luck), _SHIFT))
