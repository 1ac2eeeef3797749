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
from trueplumb.stats.arrays import Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.ece_interval import ALPHA_SPENT, ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.sample_size import expected_needed, round_up, rows_needed
from trueplumb.stats.groups import imagined_size, ratio_bound, share_bounds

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
    weight = scope.weight_of(part)
    rare, unknown = list(_rare_outcomes(scope, part, weight)), round(unscored.sum())
    for name, happened, stated, unseen in rare:
        if weight is not None:
            sample = _Sample(happened, stated, group, weight, unscored, unseen)
            levels = alpha, alpha * _ALPHA_FOR_COUNTS / len(rare)
            yield _weighted_count(name, sample, scope.grid, factor, levels)
            continue
        # Rows of unequal chances make an extreme count no likelier than the binomial (Hoeffding).
        n, observed, expected = happened.size + unknown, int(happened.sum()), float(stated.sum())
        low, high, least, most = (
            n * end
            for level in (alpha, alpha * _ALPHA_FOR_COUNTS / len(rare))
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


class _Sample(NamedTuple):
    """A rare outcome in weighted rows. `heaviest` is of an unseen row without it, and with it."""

    happened: Bools
    stated: Floats
    group: Ints | None
    weight: Floats
    unscored: Amounts
    heaviest: tuple[float, ...]

    def ratio(self, level: float, slack: Floats | float = 0.0) -> float:
        """Bound the true count over the expected one, with an imagined row at its worst."""
        sums = [self.weight * self.happened, self.weight * (self.stated + slack)]
        sums = sums if self.group is None else [np.bincount(self.group, own) for own in sums]
        is_upper = level > 0.5
        imagined = imagined_size(self.group, self.weight, self.heaviest[is_upper])
        worst = np.append(self.unscored, imagined)
        over, under = (
            np.append(sums[0], worst * is_upper),
            np.append(sums[1], worst * (not is_upper)),
        )
        return ratio_bound(over, under, level)


def _weighted_count(
    name: str, sample: _Sample, grid: float | None, factor: float, levels: tuple[float, float]
) -> Count:
    """Where weights depend on the outcome, so does the expected count. So bound their ratio."""
    happened, stated, group, weight, unscored, heaviest = sample
    (alpha, strict), total = levels, happened.size + float(unscored.sum())
    observed, expected = float(weight @ happened), float(weight @ stated)
    low, high = share_bounds(
        happened, group, alpha=alpha, unscored=unscored, weight=weight, heaviest=heaviest[1]
    )
    spent = alpha * ALPHA_SPENT
    within = sample.ratio(spent) >= 1 / factor and sample.ratio(1 - spent) <= factor
    too_many = sample.ratio(strict, _rounded_away(stated, grid)) > factor
    flawless = name == MISTAKES and not observed and expected < max(_NEXT_TO_NONE * total, 1)
    holds = within or (flawless and high <= NEVER)
    return Count(
        name=name,
        observed=observed,
        expected=expected,
        bounds=(low * total, high * total),
        is_flawless=flawless,
        verdict=verdict_of(holds=holds, fails=too_many or sample.ratio(1 - strict) < 1 / factor),
        out_of=happened.size,
    )


def _rounded_away(stated: Floats, grid: float | None) -> Floats:
    """Return what each row at 0 may have expected before rounding. Hard labels were not rounded."""
    if grid is None or not ((stated > 0) & (stated < 1)).any():
        return np.zeros(1)
    return (stated == 0) * (min(grid, 0.01) / 2)


def _rare_outcomes(
    scope: Scope, part: Slice | None, weight: Floats | None
) -> Iterator[tuple[str, Bools, Floats, tuple[float, ...]]]:
    """Yield each outcome that is rare, where it came, its stated chances and its unseen weights."""
    rows = slice(None) if part is None else part.rows
    pairs: list[tuple[str, str, Scope | None]] = [(RIGHT_ANSWERS, MISTAKES, None)]
    if (classes := scope if scope.yes_no else scope.second_class) is not None:
        pairs.insert(0, (classes.outcome_name(yes=True), classes.outcome_name(yes=False), classes))
    for name, opposite, view in pairs:
        came = (scope.rows.correct if view is None else view.outcome)[rows]
        rate = (np.count_nonzero(came) if weight is None else weight @ came) / came.size
        if not RARE <= rate <= 1 - RARE:
            stated = (scope.probability_of_answer if view is None else view.probability)[rows]
            unseen: tuple[float, ...] = ()
            if weight is not None:
                forecasts = scope.answers_of(part) if view is None else view.forecasts_of(part)
                unseen = forecasts.heaviest(outcome=False), forecasts.heaviest(outcome=True)
            if rate < RARE:
                yield name, came, stated, unseen
            else:
                yield opposite, ~came, 1 - stated, unseen[::-1]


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
