"""What would settle an open claim that probabilities are honest: more rows, or predictions."""

import math
from dataclasses import replace
from typing import NamedTuple

from trueplumb.metrics.claim import NEVER, Claim, claim_of
from trueplumb.metrics.findings import Count
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.stats.calibration.sample_size import expected_needed, round_up, rows_needed


class NextStep(NamedTuple):
    """The rows in all that would settle a claim; None if the unscored rows stand in the way.

    They assume a true ECE, or a true ratio of a rare outcome's count to the one expected.
    """

    rows: int | None = None
    rows_if_perfect: int | None = None
    assumed_ece: float | None = None
    assumed_ratio: float | None = None
    may_be_perfect: bool = False


def next_step(scope: Scope, claim: Claim, alpha: float, part: Slice | None = None) -> NextStep:
    """Plan for the part of an open claim that needs the most rows."""
    n, tolerance = scope.n if part is None else part.rows.size, scope.settings.tolerance
    share = claim.unscored / (n + claim.unscored)
    if claim.unscored:
        scored = replace(scope, rows=replace(scope.rows, unscored=None))
        room = min([tolerance, *(count.expected / n / 3 for count in claim.counts)])
        if share > room / 2 or claim_of(scored, alpha, part).verdict != "INCONCLUSIVE":
            return NextStep()
    steps = [_for_count(scope, c, n, alpha) for c in claim.counts if c.verdict != "HOLDS"]
    for view, bounds in ((scope, claim.ece), (scope.second_class, claim.lean)):
        if view is not None and bounds is not None and bounds[1] > tolerance:
            bins = view.bins_of(part)
            needed = rows_needed(
                bins, bounds, tolerance=tolerance - share, alpha=alpha, unit=scope.group_size
            )
            steps.append(NextStep(**needed._asdict(), may_be_perfect=bounds[0] == 0))
    slowest = max(steps, key=lambda step: step.rows or 0)
    return slowest._replace(rows_if_perfect=max(step.rows_if_perfect or 0 for step in steps))


def _for_count(scope: Scope, count: Count, n: int, alpha: float) -> NextStep:
    expected = max(count.expected, 1)

    def rows_for(ratio: float) -> int:
        rows = expected_needed(ratio, scope.settings.factor or 1, alpha=alpha) / expected * n
        rows = math.log(alpha) / math.log1p(-NEVER) if count.is_flawless else rows
        return round_up(max(rows * scope.design_effect, 1.25 * n))

    # Plan for the ratio observed, or the nearest to 1 that it allows if that is settled sooner.
    nearest = min(max(count.bounds[0] / expected, 1), count.bounds[1] / expected)
    ratio = min([nearest, count.observed / expected], key=rows_for) if nearest != 1 else 1
    return NextStep(rows_for(ratio), rows_for(1), assumed_ratio=ratio)
