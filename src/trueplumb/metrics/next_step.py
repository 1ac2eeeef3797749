"""What would settle an open claim that probabilities are honest: more rows, or predictions."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from trueplumb.metrics.claim import NEVER, Claim, Count, claim_of
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.phrases import figure
from trueplumb.stats.calibration.sample_size import (
    RowsNeeded,
    expected_needed,
    round_up,
    rows_needed,
)

FILL_IN = "Give every labelled row a prediction, and run again."


class NextStep(NamedTuple):
    """The rows in all that would settle a claim, if more rows can."""

    rows: int | None
    advice: str
    details: dict[str, Any]


def next_step(scope: Scope, claim: Claim, alpha: float, part: Slice | None = None) -> NextStep:
    """Plan for the part of an open claim that needs the most rows."""
    n, tolerance = scope.n if part is None else part.rows.size, scope.settings.tolerance
    share = claim.unscored / (n + claim.unscored)
    if claim.unscored:
        scored = replace(scope, rows=replace(scope.rows, unscored=None))
        room = min([tolerance, *(count.expected / n / 3 for count in claim.counts)])
        if share > room / 2 or claim_of(scored, alpha, part).verdict != "INCONCLUSIVE":
            return NextStep(None, FILL_IN, {})
    steps = [_for_count(scope, c, n, alpha) for c in claim.counts if c.verdict != "HOLDS"]
    for view, bounds in ((scope, claim.ece), (scope.second_class, claim.lean)):
        if view is not None and bounds is not None and bounds[1] > tolerance:
            bins = view.bins_of(part)
            needed = rows_needed(
                bins, bounds, tolerance=tolerance - share, alpha=alpha, unit=scope.group_size
            )
            details = {"assumed_ece": needed.assumed_ece, "rows_if_perfect": needed.rows_if_perfect}
            advice = _advice(needed, scope, may_be_perfect=bounds[0] == 0)
            steps.append(NextStep(needed.rows, advice, details))
    slowest = max(steps, key=lambda step: step.rows or 0)
    if_perfect = max(step.details["rows_if_perfect"] for step in steps)
    return slowest._replace(details=slowest.details | {"rows_if_perfect": if_perfect})


def _for_count(scope: Scope, count: Count, n: int, alpha: float) -> NextStep:
    expected = max(count.expected, 1)

    def rows_for(ratio: float) -> int:
        rows = expected_needed(ratio, scope.settings.factor or 1, alpha=alpha) / expected * n
        rows = math.log(alpha) / math.log1p(-NEVER) if count.is_flawless else rows
        return round_up(max(rows * scope.design_effect, 1.25 * n))

    # Plan for the ratio observed, or the nearest to 1 that it allows if that is settled sooner.
    nearest = min(max(count.bounds[0] / expected, 1), count.bounds[1] / expected)
    ratio = min([nearest, count.observed / expected], key=rows_for) if nearest != 1 else 1
    if_ = f"the true count is {ratio:.2g} times the expected"
    if_ = "the model is in truth perfect" if ratio == 1 else if_
    advice = f"About {rows_for(ratio):,} rows{scope.in_groups} would settle it if {if_}."
    return NextStep(rows_for(ratio), advice, {"rows_if_perfect": rows_for(1)})


def _advice(needed: RowsNeeded, scope: Scope, *, may_be_perfect: bool) -> str:
    about, near = (
        f"About {needed.rows:,} rows{scope.in_groups} would settle it",
        figure(needed.assumed_ece),
    )
    if needed.assumed_ece == 0:
        return f"{about} if the model is in truth perfect."
    if may_be_perfect and needed.rows == needed.rows_if_perfect:
        return f"{about}."
    perfect = f" ({needed.rows_if_perfect:,} if it is 0)" if may_be_perfect else ""
    side = "low" if needed.assumed_ece < scope.settings.tolerance else "high"
    return f"{about} if the true ECE is as {side} as {near}{perfect}."
