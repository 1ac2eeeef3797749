"""The claim that probabilities are honest, tested on all the rows or on one slice of them.

It has up to three parts, and holds only if each does: ECE is within the tolerance; with two
classes, so is the ECE of one class's probability; and a rare outcome comes about as often as
expected. Since all must pass, HOLDS needs no correction for their number.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trueplumb.evidence.verdicts import Verdict, verdict_of, verdict_within, worst_of
from trueplumb.metrics.findings import Count
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.metrics.settings import RARE
from trueplumb.stats.arrays import Amounts, Bools, Floats
from trueplumb.stats.calibration.ece_interval import ALPHA_SPENT, ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.ratio import ratio_bounds
from trueplumb.stats.calibration.sample_size import expected_needed, round_up, rows_needed
from trueplumb.stats.groups import share_bounds

MISTAKES, RIGHT_ANSWERS = "mistakes", "right answers"
# A model that expects no mistake and makes none has no ratio. The rows must then show that it errs
# less often than this.
NEVER = 0.005
_NEXT_TO_NONE = 0.001
# The bounds on ECE leave about this share of alpha unspent, and the counts take it for FAILS.
_ALPHA_FOR_COUNTS = 0.2
# The imagined row adds about this share of its weight to the noise of a weighted count.
_IMAGINED_COST = 0.1


class Claim(NamedTuple):
    """Bounds on ECE, and on that of the second of two classes; the rare outcomes; the verdict."""

    tolerance: float
    ece_interval: tuple[float, float]
    lean_interval: tuple[float, float]
    rare_outcomes: list[Count]
    factor: float | None
    unscored: int
    unseen: tuple[str, ...]
    verdict: Verdict

    @property
    def interval(self) -> tuple[float, float]:
        """Bounds on the larger ECE."""
        lows, highs = zip(self.ece_interval, self.lean_interval, strict=True)
        return max(lows), max(highs)


def claim_of(scope: Scope, alpha: float, part: Slice | None = None) -> Claim:
    """Test the claim at `alpha`."""
    unscored, tolerance = scope.unscored(part), scope.settings.tolerance

    def bounds(view: Scope) -> tuple[float, float]:
        if part is None and not unscored.size and alpha == scope.settings.alpha:
            return view.ece_bounds
        forecasts = view.forecasts_of(part)
        return ece_interval(forecasts, view.edges_of(forecasts), alpha=alpha, unscored=unscored)

    ece, lean = bounds(scope), bounds(scope.second_class) if scope.second_class else (0.0, 0.0)
    counts = list(_counts(scope, part, unscored, alpha))
    parts = [verdict_within(ends, tolerance) for ends in (ece, lean)]
    unseen = ("fitted",) if scope.recalibrated and scope.reused else ()
    verdict = worst_of([*parts, *(count.verdict for count in counts)], unseen)
    factor = scope.settings.factor if counts else None
    return Claim(tolerance, ece, lean, counts, factor, scope.unscored_rows(part), unseen, verdict)


def _counts(scope: Scope, part: Slice | None, unscored: Amounts, alpha: float) -> Iterator[Count]:
    if (factor := scope.settings.factor) is None:
        return
    rows = slice(None) if part is None else part.rows
    group = None if scope.group is None else scope.group[rows]
    rare, unknown = list(_rare_outcomes(scope, part)), round(unscored.sum())
    for name, happened, stated, weighted in rare:
        strict = alpha * _ALPHA_FOR_COUNTS / len(rare)
        if weighted is not None:
            yield _weighted_count(name, weighted, unscored, scope, alpha, strict)
            continue
        # Rows of unequal chances make an extreme count no likelier than the binomial (Hoeffding).
        n, observed, expected = happened.size + unknown, int(happened.sum()), float(stated.sum())
        low, high, least, most = (
            n * end
            for level in (alpha, strict)
            for end in share_bounds(happened, group, alpha=level, unscored=unscored)
        )
        # An unscored row may have expected the outcome surely, or not at all.
        within = (expected + unknown) / factor <= low and high <= expected * factor
        # A slip or two at a stated 0 or 1 may be wrong labels, and is no infinite ratio.
        allowed = max(expected + unknown + _rounded_away(stated, scope.grid).sum(), 1)
        beyond = least > allowed * factor or most < expected / factor
        flawless = name == MISTAKES and not observed and expected < max(_NEXT_TO_NONE * n, 1)
        verdict = verdict_of(holds=within or (flawless and high <= NEVER * n), fails=beyond)
        yield Count(
            name=name,
            observed=observed,
            expected=expected,
            bounds=(low, high),
            is_flawless=flawless,
            verdict=verdict,
        )


def _weighted_count(
    name: str, rows: Forecasts, unscored: Amounts, scope: Scope, alpha: float, strict: float
) -> Count:
    """Where weights depend on the outcome, so does the expected count. So bound their ratio."""
    total, factor = rows.n + float(unscored.sum()), scope.settings.factor or 1
    observed = float(rows.cells.events.sum())
    expected = float(rows.weighted(rows.probability).sum())
    weight, heaviest = rows.weight, rows.heaviest(outcome=True)
    low, high = share_bounds(
        rows.outcome, rows.group, alpha=alpha, unscored=unscored, weight=weight, heaviest=heaviest
    )
    least, most = ratio_bounds(rows, alpha=alpha * ALPHA_SPENT, unscored=unscored)
    slack = _rounded_away(rows.probability, scope.grid)
    beyond = ratio_bounds(rows, alpha=strict, unscored=unscored, slack=slack)
    flawless = name == MISTAKES and not observed and expected < max(_NEXT_TO_NONE * total, 1)
    holds = (1 / factor <= least and most <= factor) or (flawless and high <= NEVER)
    return Count(
        name=name,
        observed=observed,
        expected=expected,
        bounds=(low * total, high * total),
        is_flawless=flawless,
        verdict=verdict_of(holds=holds, fails=beyond[0] > factor or beyond[1] < 1 / factor),
        out_of=rows.n,
    )


def _rounded_away(stated: Floats, grid: float | None) -> Floats:
    """Return what each row at 0 may have expected before rounding. Hard labels were not rounded."""
    if grid is None or not ((stated > 0) & (stated < 1)).any():
        return np.zeros(1)
    return np.where(stated == 0, min(grid, 0.01) / 2, 0.0)


def _rare_outcomes(
    scope: Scope, part: Slice | None
) -> Iterator[tuple[str, Bools, Floats, Forecasts | None]]:
    """Yield each outcome that is rare, where it came and its chances; the same with any weights."""
    rows, weight = slice(None) if part is None else part.rows, scope.weight_of(part)
    pairs: list[tuple[str, str, Scope | None]] = [(RIGHT_ANSWERS, MISTAKES, None)]
    if (classes := scope if scope.yes_no else scope.second_class) is not None:
        pairs.insert(0, (classes.outcome_name(yes=True), classes.outcome_name(yes=False), classes))
    for name, opposite, view in pairs:
        came = (scope.rows.correct if view is None else view.outcome)[rows]
        rate = (np.count_nonzero(came) if weight is None else weight @ came) / came.size
        if not RARE <= rate <= 1 - RARE:
            stated = (scope.probability_of_answer if view is None else view.probability)[rows]
            weighted = None
            if weight is not None:
                weighted = scope.answers_of(part) if view is None else view.forecasts_of(part)
            if rate < RARE:
                yield name, came, stated, weighted
            else:
                yield opposite, ~came, 1 - stated, weighted and weighted.opposite()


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
    n, tolerance = scope.n if part is None else part.rows.size, claim.tolerance
    unknown, forecasts = float(scope.unscored(part).sum()), scope.forecasts_of(part)
    share, unit = unknown / (n + unknown), scope.group_size * forecasts.heaviest()
    if claim.unscored:
        scored = replace(scope, rows=replace(scope.rows, unscored=None))
        room = min([tolerance, *(count.expected / n / 3 for count in claim.rare_outcomes)])
        if share > room / 2 or claim_of(scored, alpha, part).verdict != "INCONCLUSIVE":
            return NextStep()
    open_counts = [count for count in claim.rare_outcomes if count.verdict != "HOLDS"]
    steps = [_for_count(scope, c, forecasts, alpha) for c in open_counts]
    for view, bounds in ((scope, claim.ece_interval), (scope.second_class, claim.lean_interval)):
        if view is not None and bounds[1] > tolerance:
            bins = view.bins_of(part)
            needed = rows_needed(bins, bounds, tolerance=tolerance - share, alpha=alpha, unit=unit)
            steps.append(NextStep(**needed._asdict(), may_be_perfect=bounds[0] == 0))
    slowest = max(steps, key=lambda step: step.rows or 0)
    return slowest._replace(rows_if_perfect=max(step.rows_if_perfect or 0 for step in steps))


def _for_count(scope: Scope, count: Count, forecasts: Forecasts, alpha: float) -> NextStep:
    expected, n, heaviest = max(count.expected, 1), forecasts.n, forecasts.heaviest()

    def rows_for(ratio: float) -> int:
        rows = expected_needed(ratio, scope.settings.factor or 1, alpha=alpha) / expected * n
        if forecasts.weight is not None:
            rows *= forecasts.inflation + _IMAGINED_COST * heaviest
        rows = heaviest * math.log(alpha) / math.log1p(-NEVER) if count.is_flawless else rows
        return round_up(max(rows * scope.design_effect, 1.25 * n))

    # Plan for the ratio observed, or the nearest to 1 that it allows if that is settled sooner.
    nearest = min(max(count.bounds[0] / expected, 1), count.bounds[1] / expected)
    ratio = min([nearest, count.observed / expected], key=rows_for) if nearest != 1 else 1
    return NextStep(rows_for(ratio), rows_for(1), assumed_ratio=ratio)
