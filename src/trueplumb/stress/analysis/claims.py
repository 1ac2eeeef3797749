"""Claims that a figure is at most a limit, and their verdicts, corrected across a whole report."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.findings import Count
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.paired import Bounds
from trueplumb.stress.findings import CaseSummary, ClaimDetails, Figures, Witness

FEWEST_TO_FORESEE = 30
_MOST_NEEDED = 1_000_000
_ALL = 1 - 1e-12
# About the share of an error rate that a run in rounds keeps for its last look.
_AT_THE_END = 0.45
_LUCK = float(special.ndtri(POWER))
# The part of the rate of wrong FAILS that the classes share.
_FOR_CLASSES = 0.25
# A case contends if its upper bound at this rate is over the limit. One that is at the limit does
# so more often than the second figure, even after its asking has stopped.
_CONTENDS, _AT_LEAST = 0.35, 0.5


class Terms(NamedTuple):
    """A figure that is a mean over some `rows`: each item's `value`, which is at most `high`."""

    rows: Bools
    value: Floats
    high: Floats


class Case(NamedTuple):
    """One way in which a claim could fail, such as one wording.

    A figure that is no plain mean has its own way to find the items `needed`, at an error rate.
    A case is `spotless` if no item at all counts against it. One with a `label` is of that class
    alone, which has `among` items in the file.

    It reads some `arms` besides the unchanged items. Its `bounds` are for one look. Where a run
    may stop early, this look has only its `shares` of the rates of wrong FAILS and of wrong HOLDS,
    and the case has been `asked` of only a share of the sample.
    """

    name: str
    value: float
    n: int
    bounds: Bounds
    figures: Figures
    floor: Floor | None = None
    witnesses: Callable[[], list[Witness]] = list
    needed: Callable[[float], int | None] | None = None
    spotless: bool = False
    label: str | None = None
    among: int = 0
    terms: Terms | None = None
    arms: tuple[str, ...] = ()
    shares: tuple[float, float] = (1.0, 1.0)
    asked: float = 1.0

    def low(self, alpha: float) -> float:
        """Return a lower bound that allows for the stopping."""
        return self.bounds(alpha * self.shares[0])[0]

    def high(self, alpha: float) -> float:
        """Return an upper bound that allows for the stopping."""
        return self.bounds(alpha * self.shares[1])[1]


class Levels(NamedTuple):
    """The error rates at which a case fails, on average and in a class, and at which it holds."""

    on_average: float
    in_a_class: float
    to_hold: float

    def to_fail(self, case: Case) -> float:
        """Return the first or the second."""
        return self.on_average if case.label is None else self.in_a_class


class Rider(NamedTuple):
    """A claim's further condition that is not in points: its verdict at a level, and the cause."""

    verdict: Verdict = "HOLDS"
    outcomes: Sequence[Count] = ()
    rows_needed: Callable[[], int | None] = lambda: None


@dataclass(frozen=True)
class Claim:
    """It fails if any case is shown to be over the limit, and holds if all are shown within it.

    It rests on the answers of a `model`, and a case may take as little as the share `reach` of a
    large run's items.

    If it is ruled `by_class` too, `classes` are the same cases within each. One that is shown to be
    over the limit fails the claim, unless the change `trades` one class for another by design. To
    hold, all of them must be shown within `class_limit`. So must a `rider` hold, for whose errors
    the bounds leave room.
    """

    id: str
    scope: dict[str, str]
    limit: float
    cases: Sequence[Case]
    details: ClaimDetails = field(default_factory=ClaimDetails)
    reach: float = 1.0
    classes: Sequence[Case] = ()
    by_class: bool = False
    class_limit: float = 1.0
    trades: bool = False
    unseen: tuple[str, ...] = ()
    rider: Callable[[float], Rider] = lambda _: Rider()
    model: str = ""

    def fails_over(self, case: Case) -> float:
        """Return the figure over which a case fails."""
        return self.class_limit if self.trades and case.label is not None else self.limit

    def broken(self, levels: Levels) -> list[Case]:
        """Return the cases that are shown to fail."""
        over = (c for c in (*self.cases, *self.classes) if c.value > self.fails_over(c))
        return [case for case in over if case.low(levels.to_fail(case)) > self.fails_over(case)]

    def unproven(self, alpha: float) -> Iterator[Case]:
        """Yield the cases that are not shown to hold."""
        for cases, limit in ((self.cases, self.limit), (self.classes, self.class_limit)):
            yield from (case for case in cases if case.high(alpha) > limit)

    def rider_at(self, levels: Levels, *, failing: bool) -> Rider:
        """Return the rider at the level for FAILS, or at that for HOLDS."""
        to_fail, to_hold = self.cases[0].shares
        return self.rider(levels.on_average * to_fail if failing else levels.to_hold * to_hold)

    def fails(self, levels: Levels) -> bool:
        """Test the claim."""
        return bool(self.broken(levels)) or self.rider_at(levels, failing=True).verdict == "FAILS"

    def holds(self, alpha: float) -> bool:
        """Test its opposite. Upper bounds share no error rate, since all must pass."""
        if next(self.unproven(alpha), None) is not None:
            return False
        return self.rider(alpha * self.cases[0].shares[1]).verdict == "HOLDS"

    def contenders(self, cases: Sequence[Case]) -> int:
        """Count those of its cases that are not plainly within the limit."""
        if self.rider(_CONTENDS).verdict != "HOLDS":
            return len(cases)
        return sum(case.bounds(_CONTENDS)[1] > self.fails_over(case) for case in cases)


def levels_of(claims: Sequence[Claim], alpha: float) -> list[Levels]:
    """Return each claim's levels, at which any wrong FAILS has chance alpha, and any wrong HOLDS.

    FAILS takes Holm's steps, and a claim keeps the levels at which it failed. A case that is far
    within its limit will hardly fail, so only the contenders share the rate (Zhao, Small and Su,
    2019; Ellis, Pecanka and Goeman, 2020).
    """
    to_hold = _level_to_hold(claims, alpha)
    part = _FOR_CLASSES if any(claim.classes for claim in claims) else 0.0
    kinds = [(claim.cases, claim.classes) for claim in claims]
    cases = np.array([list(map(len, own)) for own in kinds])
    near = np.array([list(map(c.contenders, own)) for c, own in zip(claims, kinds, strict=True)])
    found, left = dict[int, Levels](), list(range(len(claims)))
    while left:
        family = np.minimum(cases[left].sum(axis=0), (near[left].sum(axis=0) + 1) / _AT_LEAST)
        rates = alpha * np.array([1 - part, part]) / family.clip(1)
        levels = Levels(float(rates[0]), float(rates[1]), to_hold)
        found |= dict.fromkeys(left, levels)
        kept = [at for at in left if not claims[at].fails(levels)]
        left = kept if len(kept) < len(left) else []
    return [found[at] for at in range(len(claims))]


def _level_to_hold(claims: Sequence[Claim], alpha: float) -> float:
    """Take Hochberg's steps (1988), to the first alpha / k at which under k do not hold."""
    holding, k = list(claims), 1
    while k <= len(claims):
        holding = [claim for claim in holding if claim.holds(alpha / k)]
        if len(claims) - len(holding) < k:
            break
        k = len(claims) - len(holding) + 1
    return alpha / max(min(k, len(claims)), 1)


def ruled(claims: Sequence[Claim], alpha: float, items: int | None = None) -> list[Finding]:
    """Rule on every claim. Given the sample's `items`, say how many would settle an open one."""
    pairs = zip(claims, levels_of(claims, alpha), strict=True)
    return [_finding(claim, levels, alpha, len(claims), items) for claim, levels in pairs]


def needed_if_none(items: float, bound: float, limit: float) -> float:
    """Return the items that bring the bound on a share of 0 down to a limit.

    No luck is needed there, and the bound falls as the items grow, not as their root.
    """
    return items * math.log1p(-min(bound, _ALL)) / math.log1p(-min(limit, _ALL))


def _finding(claim: Claim, levels: Levels, alpha: float, family: int, items: int | None) -> Finding:
    def span(case: Case) -> tuple[float, float]:
        return case.low(levels.to_fail(case)), case.high(levels.to_hold)

    def summary(own: Case, **name: str) -> CaseSummary:
        return CaseSummary(**name, value=own.value, n=own.n, interval=list(span(own)))

    broken, unproven = claim.broken(levels), list(claim.unproven(levels.to_hold))
    verdict = verdict_of(
        holds=claim.holds(levels.to_hold), fails=claim.fails(levels), unseen=claim.unseen
    )
    rider = claim.rider_at(levels, failing=verdict == "FAILS")
    # The average speaks for the check, unless a class alone decides it.
    deciding = broken or unproven
    of_class = bool(deciding) and deciding[0].label is not None
    if broken:
        worst = max((c for c in broken if of_class or c.label is None), key=lambda c: span(c)[0])
    else:
        own = [case for case in unproven if of_class or case.label is None]
        worst = max(own or claim.cases, key=lambda case: case.value)
    cases = {case.name: summary(case) for case in claim.cases}
    lows, highs = zip(*(own.interval for own in cases.values()), strict=True)
    needed = None
    if items and verdict == "INCONCLUSIVE":
        if not unproven:
            needed = rider.rows_needed()
        elif not of_class and worst.n >= FEWEST_TO_FORESEE and not claim.unseen:
            strictest = min(levels.on_average, levels.to_hold)
            rows = worst.needed(strictest) if worst.needed else _rows_needed(claim, levels)
            share = min(claim.reach, *(case.n / case.asked / items for case in claim.cases))
            needed = round_up(rows / share) if rows else None
    details = ClaimDetails(
        tolerance=claim.limit,
        worst_tolerance=claim.fails_over(worst),
        family=family,
        worst=worst.name,
        figures=worst.figures,
        broken=list(dict.fromkeys(case.name for case in broken)),
        cases=cases,
        witnesses=worst.witnesses() if (deciding or verdict == "FAILS") and worst.value > 0 else [],
        rare_outcomes=list(rider.outcomes) if rider.verdict == verdict else [],
    ).dump()
    if claim.classes:
        # Each class is shown by its worst case, which is the last to be set here.
        rank = {id(case): 1 for case in unproven} | {id(case): 2 for case in broken}
        ordered = sorted(claim.classes, key=lambda case: (rank.get(id(case), 0), case.value))
        shown = {str(case.label): case for case in (*claim.classes, *ordered)}
        details |= ClaimDetails(
            class_tolerance=claim.class_limit,
            worst_class=worst.label,
            broken_classes=_labels(broken),
            open_classes=[] if broken else _labels(unproven),
            classes={label: summary(case, case=case.name) for label, case in shown.items()},
        ).dump()
    return Finding(
        id=claim.id,
        scope=claim.scope,
        value=worst.value,
        n=worst.n,
        interval=span(worst) if of_class else (max(lows), max(highs)),
        floor=worst.floor,
        verdict=verdict,
        alpha=alpha,
        gates=True,
        rows_needed=needed,
        details=details | claim.details.dump(),
        unseen=claim.unseen,
    )


def _labels(cases: Sequence[Case]) -> list[str]:
    """List the classes of some cases, worst first."""
    ordered = sorted(cases, key=lambda case: -case.value)
    return list(dict.fromkeys(case.label for case in ordered if case.label is not None))


def _rows_needed(claim: Claim, levels: Levels) -> int | None:
    """Return the items that settle a claim four times in five, if its figures are the true ones."""
    to_fail, to_hold = [], []
    for case in claim.cases:
        share = 1.0 if min(case.shares) > _ALL else _AT_THE_END
        if case.value > claim.limit:
            to_fail.append(_needed(case, claim.limit, levels.on_average * share, side=0))
        elif case.high(levels.to_hold) > claim.limit:
            to_hold.append(_needed(case, claim.limit, levels.to_hold * share, side=1))
    needed = min(to_fail) if to_fail else max(to_hold, default=math.inf)
    return math.ceil(needed) if needed < _MOST_NEEDED else None


def _needed(case: Case, limit: float, alpha: float, side: int) -> float:
    """Take a margin to shrink as the root of the items, and leave room for luck."""
    if case.spotless:
        return needed_if_none(case.n, case.bounds(alpha)[1], limit)
    # What failed requests leave unknown does not shrink with more items.
    centre = case.bounds(0.5)[side]
    centre = case.value if abs(centre - case.value) <= 2 / case.n else centre
    if (room := limit - centre if side else centre - limit) <= 0:
        return math.inf
    margin = abs(case.bounds(alpha)[side] - centre) * (1 + _LUCK / -float(special.ndtri(alpha)))
    return case.n * (margin / room) ** 2
