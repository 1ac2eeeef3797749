"""Claims that a figure is at most a limit, and their verdicts, corrected across a whole report."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.findings import Count
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.holm import holm_level
from trueplumb.stats.paired import Bounds
from trueplumb.stress.findings import CaseSummary, ClaimDetails, Figures, Witness

FEWEST_TO_FORESEE = 30
_MOST_NEEDED = 1_000_000
_ALL = 1 - 1e-12
_LUCK = float(special.ndtri(POWER))
# The part of a claim's rate of wrong FAILS that its classes share.
_FOR_CLASSES = 0.25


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


class Rider(NamedTuple):
    """A claim's further condition that is not in points: its verdict at a level, and the cause."""

    verdict: Verdict = "HOLDS"
    outcomes: Sequence[Count] = ()
    rows_needed: Callable[[], int | None] = lambda: None


@dataclass(frozen=True)
class Claim:
    """It fails if any case is shown to be over the limit, and holds if all are shown within it.

    A case may take as little as the share `reach` of a large run's items.

    `classes` are the same cases within each class. One that is shown to be over the limit fails the
    claim too, unless the change `trades` one class for another by design. To hold, all of them must
    be shown within `class_limit`. So must a `rider` hold, for whose errors the bounds leave room.
    """

    id: str
    scope: dict[str, str]
    limit: float
    cases: Sequence[Case]
    details: ClaimDetails = field(default_factory=ClaimDetails)
    reach: float = 1.0
    classes: Sequence[Case] = ()
    class_limit: float = 1.0
    trades: bool = False
    unseen: tuple[str, ...] = ()
    rider: Callable[[float], Rider] = lambda _: Rider()

    def share_of(self, case: Case) -> float:
        """Return a case's share of the rate of wrong FAILS."""
        if case.label is not None:
            return _FOR_CLASSES / len(self.classes)
        return (1 - _FOR_CLASSES if self.classes else 1) / len(self.cases)

    def low(self, case: Case, alpha: float) -> float:
        """Return a case's lower bound. Upper bounds share no error rate, since all must pass."""
        return case.bounds(alpha * self.share_of(case))[0]

    def fails_over(self, case: Case) -> float:
        """Return the figure over which a case fails."""
        return self.class_limit if self.trades and case.label is not None else self.limit

    def broken(self, alpha: float) -> list[Case]:
        """Return the cases that are shown to fail."""
        over = (c for c in (*self.cases, *self.classes) if c.value > self.fails_over(c))
        return [case for case in over if self.low(case, alpha) > self.fails_over(case)]

    def unproven(self, alpha: float) -> Iterator[Case]:
        """Yield the cases that are not shown to hold."""
        for cases, limit in ((self.cases, self.limit), (self.classes, self.class_limit)):
            yield from (case for case in cases if case.bounds(alpha)[1] > limit)

    def fails(self, alpha: float) -> bool:
        """Test the claim."""
        return bool(self.broken(alpha)) or self.rider(alpha).verdict == "FAILS"

    def holds(self, alpha: float) -> bool:
        """Test its opposite."""
        return next(self.unproven(alpha), None) is None and self.rider(alpha).verdict == "HOLDS"


def ruled(claims: Sequence[Claim], alpha: float, items: int | None = None) -> list[Finding]:
    """Rule on every claim, so that any wrong FAILS has chance alpha, and any wrong HOLDS too.

    Given the run's `items`, say how many would settle each claim that is left open.
    """
    to_fail = holm_level([claim.fails for claim in claims], alpha)
    to_hold = holm_level([claim.holds for claim in claims], alpha)
    return [_finding(claim, (to_fail, to_hold), alpha, len(claims), items) for claim in claims]


def needed_if_none(items: float, bound: float, limit: float) -> float:
    """Return the items that bring the bound on a share of 0 down to a limit.

    No luck is needed there, and the bound falls as the items grow, not as their root.
    """
    return items * math.log1p(-min(bound, _ALL)) / math.log1p(-min(limit, _ALL))


def _finding(
    claim: Claim, levels: tuple[float, float], alpha: float, family: int, items: int | None
) -> Finding:
    def span(case: Case) -> tuple[float, float]:
        return claim.low(case, levels[0]), case.bounds(levels[1])[1]

    def summary(own: Case, **name: str) -> CaseSummary:
        return CaseSummary(**name, value=own.value, n=own.n, interval=list(span(own)))

    broken, unproven = claim.broken(levels[0]), list(claim.unproven(levels[1]))
    verdict = verdict_of(
        holds=claim.holds(levels[1]), fails=claim.fails(levels[0]), unseen=claim.unseen
    )
    rider = claim.rider(levels[0] if verdict == "FAILS" else levels[1])
    # The average speaks for the check, unless a class alone decides it.
    deciding = broken or unproven
    of_class = bool(deciding) and deciding[0].label is not None
    if broken:
        worst = max((c for c in broken if of_class or c.label is None), key=lambda c: span(c)[0])
    else:
        worst = max(unproven if of_class else claim.cases, key=lambda case: case.value)
    cases = {case.name: summary(case) for case in claim.cases}
    lows, highs = zip(*(own.interval for own in cases.values()), strict=True)
    needed = None
    if items and verdict == "INCONCLUSIVE":
        if not unproven:
            needed = rider.rows_needed()
        elif not of_class and worst.n >= FEWEST_TO_FORESEE and not claim.unseen:
            rows = worst.needed(min(levels)) if worst.needed else _rows_needed(claim, levels)
            share = min(claim.reach, *(case.n / items for case in claim.cases))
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


def _rows_needed(claim: Claim, levels: tuple[float, float]) -> int | None:
    """Return the items that settle a claim four times in five, if its figures are the true ones."""
    to_fail, to_hold = [], []
    for case in claim.cases:
        if case.value > claim.limit:
            to_fail.append(_needed(case, claim.limit, levels[0] * claim.share_of(case), side=0))
        elif case.bounds(levels[1])[1] > claim.limit:
            to_hold.append(_needed(case, claim.limit, levels[1], side=1))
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
