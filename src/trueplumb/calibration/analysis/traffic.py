"""What a cut would do to rows that have no labels, and which of them to label next."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.claim import FRESH_ROWS
from trueplumb.metrics.policy import Rule, after_map, rule_for
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import counted, percent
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


def unlabelled(
    scope: Scope, given: Traffic, found: Sequence[Finding], rule: Rule | None
) -> Finding | None:
    """Return the share of the traffic that the cut automates, and how many more rows to label."""
    alike = (given.rows.type == scope.rows.type[0]) & (given.rows.kind == scope.rows.kind[0])
    if not alike.any():
        return None
    traffic = replace(scope, rows=given.rows.take(alike))
    shifted = _shifted(scope, traffic)
    if rule and rule["after_map"]:
        scope, traffic = (
            after_map(side, rule_for(side, {"rules": [rule]})) for side in (scope, traffic)
        )
    pool = given.pool[np.isin(given.pool, traffic.rows.line)]
    offered = pool.size
    alpha, (cut, which) = scope.settings.alpha, _cut(found, rule)
    details: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    if which is None:
        sentences = [
            f"With no cut, none of the {counted(traffic.n, 'unlabelled row')} is automated."
        ]
    else:
        acted, labelled = (int((s.confidence >= cut).sum()) for s in (traffic, scope))
        details = {"automated": acted, "labelled_coverage": labelled / scope.n}
        sentences = [
            f"{which} would automate {percent(acted / traffic.n)} of the "
            f"{counted(traffic.n, 'unlabelled row')}, against {percent(labelled / scope.n)} of the "
            "labelled ones."
        ]
        fields = {
            "value": acted / traffic.n,
            "interval": rate_bounds(acted, traffic.n, alpha=alpha),
        }
    if shifted:
        details["warning"] = (
            "The unlabelled rows' confidences are spread otherwise than the labelled rows', so "
            "what was found may not carry over. Label a sample of them, and measure that alone."
        )
    # A slice gets only its share of a random sample.
    totals = [
        round_up(f.rows_needed * scope.n / f.n) if "slice" in f.scope else f.rows_needed
        for f in found
        if f.gates and f.rows_needed
    ]
    wanted = max(max(totals, default=0) - scope.n, 0)
    details |= {
        "more_rows": wanted,
        "sheet_rows": min(wanted, offered),
        "lines": pool[:wanted].tolist(),
    }
    if wanted:
        short = "" if wanted <= offered else f", and the sheet can offer only {offered:,}"
        sentences.append(
            f"Label {counted(wanted, 'more row')}, picked at random{short}. Label them all before "
            "you test again: each further look spends the error rate."
        )
    elif not any(f.gates and f.verdict == "INCONCLUSIVE" for f in found):
        sentences.append("No verdict here waits on more labels.")
    else:
        sentences.append(
            FRESH_ROWS if scope.reused else "More labels are unlikely to settle what is open."
        )
    return scope.finding(
        "unlabelled", " ".join(sentences), n=traffic.n, alpha=alpha, details=details, **fields
    )


def _cut(found: Sequence[Finding], rule: Rule | None) -> tuple[float, str | None]:
    """Return the cut that ships or, failing that, the nearest that could, and its name."""
    threshold = next((finding for finding in found if finding.id == "threshold"), None)
    if rule and rule["threshold"] is not None:
        return rule["threshold"], "The cascade's cut" if threshold is None else "The cut"
    if threshold is not None and "lowest_cut" in threshold.details:
        return threshold.details["lowest_cut"], "The cut for the lowest error that can be promised"
    return math.inf, None


def _shifted(scope: Scope, traffic: Scope) -> bool:
    """Test the largest gap between the two distribution functions (Kolmogorov and Smirnov)."""
    ours, theirs = np.sort(scope.confidence), np.sort(traffic.confidence)
    points = np.concatenate([side[:: max(side.size // 1_000, 1)] for side in (ours, theirs)])
    below = [np.searchsorted(side, points, "right") / side.size for side in (ours, theirs)]
    luck = math.log(2 / scope.settings.alpha) / 2 * (1 / ours.size + 1 / theirs.size)
    return bool(np.abs(below[0] - below[1]).max() > max(math.sqrt(luck), _SHIFT))
