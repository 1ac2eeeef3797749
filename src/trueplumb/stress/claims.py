"""Claims that a figure is at most a limit, and their verdicts, corrected across a whole report."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.phrases import counted, listed, quoted
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.paired import Bounds, holm_level

Witness = dict[str, Any]
FEWEST_TO_FORESEE = 30
_MOST_NEEDED = 1_000_000
_ALL = 1 - 1e-12
_LUCK = float(special.ndtri(POWER))
# The part of a claim's rate of wrong FAILS that its classes share.
_FOR_CLASSES = 0.25


class Case(NamedTuple):
    """One way in which a claim could fail, such as one wording. `says` gives its figures.

    A figure that is no plain mean has its own way to find the items `needed`, at an error rate.
    A case is `spotless` if no item at all counts against it. One with a `label` is of that class
    alone, which has `among` items in the file.
    """

    name: str
    value: float
    n: int
    bounds: Bounds
    says: str
    floor: Floor | None = None
    witnesses: Callable[[], list[Witness]] = list
    needed: Callable[[float], int | None] | None = None
    spotless: bool = False
    label: str | None = None
    among: int = 0


class Rider(NamedTuple):
    """A claim's further condition that is not in points: its verdict at a level, and its words."""

    verdict: Verdict
    says: str
    rows_needed: Callable[[], int | None] = lambda: None


@dataclass(frozen=True)
class Claim:
    """It fails if any case is shown to be over the limit, and holds if all are shown within it.

    `measure` names the figure, as in "the excess of changed answers". A case may take as
    little as the share `reach` of a large run's items.

    `classes` are the same cases within each class. One that is shown to be over the limit fails the
    claim too, unless the change `trades` one class for another by design. To hold, all of them must
    be shown within `class_limit`. So must a `rider` hold, for whose errors the bounds leave room.
    """

    id: str
    scope: dict[str, str]
    title: str
    measure: str
    limit: float
    cases: Sequence[Case]
    details: dict[str, Any] = field(default_factory=dict)
    reach: float = 1.0
    classes: Sequence[Case] = ()
    class_limit: float = 1.0
    trades: bool = False
    unseen: tuple[str, ...] = ()
    rider: Callable[[float], Rider] = lambda _: Rider("HOLDS", "")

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


def span_in_points(low: float, high: float) -> tuple[str, str]:
    """Write bounds in percentage points, rounded outwards so that they are still bounds."""
    tenths = math.floor(round(1_000 * low, 6)), math.ceil(round(1_000 * high, 6))
    return f"{tenths[0] / 10:.1f}", f"{tenths[1] / 10:.1f}"


def named_classes(labels: Sequence[str]) -> str:
    """Write 'the class "spam"', or name several."""
    return f"the {'class' if len(labels) == 1 else 'classes'} {listed(map(quoted, labels))}"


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
    spans = {case.name: span(case) for case in claim.cases}
    low, high = span(worst) if of_class else map(max, zip(*spans.values(), strict=True))
    names = list(dict.fromkeys(case.name for case in broken))
    broken_classes, open_classes = _labels(broken), [] if broken else _labels(unproven)
    measure = claim.measure[0].upper() + claim.measure[1:]
    least, most = span_in_points(low, high)
    within, needed = _tolerance(claim.fails_over(worst)), None
    lead = f"{rider.says} {worst.says}" if rider.says and rider.verdict == verdict else worst.says
    said = [lead]
    if broken:
        said.append(f"{measure} is at least {least} points, which is over {within}.")
        if others := [name for name in names if name != worst.name]:
            said.append(f"It also fails for: {listed(others, most=8)}.")
        if broken_classes and broken_classes != [worst.label]:
            said.append(f"It fails in {named_classes(broken_classes)}.")
    elif not unproven:
        said.append(f"{measure} is at most {most} points, which is within {within}.")
        if claim.classes:
            said.append(f"In each class it is at most {100 * claim.class_limit:g}.")
    elif of_class:
        said.append(f"{measure} is {least} to {most} points there, on {counted(worst.n, 'item')}.")
    else:
        said.append(f"{measure} is {least} to {most} points, on either side of {within}.")
        if items and worst.n >= FEWEST_TO_FORESEE and verdict != "FAILS" and not claim.unseen:
            own = worst.needed
            rows = own(min(levels)) if own else _rows_needed(claim, levels)
            share = min(claim.reach, *(case.n / items for case in claim.cases))
            needed = round_up(rows / share) if rows else None
    if items and verdict == rider.verdict == "INCONCLUSIVE" and not unproven:
        needed = rider.rows_needed()
    if needed:
        said.append(f"About {needed:,} items would settle it.")
    if open_classes:
        said.append(
            f"It is not shown to be within {100 * claim.class_limit:g} points in "
            f"{named_classes(open_classes)}."
        )
    details = {
        "title": claim.title,
        "lead": lead,
        "tolerance": claim.limit,
        "family": family,
        "worst": worst.name,
        "broken": names,
        "cases": {
            case.name: {"value": case.value, "n": case.n, "interval": list(spans[case.name])}
            for case in claim.cases
        },
        "witnesses": worst.witnesses()
        if (deciding or verdict == "FAILS") and worst.value > 0
        else [],
    }
    if claim.classes:
        # Each class is shown by its worst case, which is the last to be set here.
        rank = {id(case): 1 for case in unproven} | {id(case): 2 for case in broken}
        ordered = sorted(claim.classes, key=lambda case: (rank.get(id(case), 0), case.value))
        shown = {case.label: case for case in (*claim.classes, *ordered)}
        details |= {
            "class_tolerance": claim.class_limit,
            "worst_class": worst.label,
            "broken_classes": broken_classes,
            "open_classes": open_classes,
            "classes": {
                label: {"case": c.name, "value": c.value, "n": c.n, "interval": list(span(c))}
                for label, c in shown.items()
            },
        }
    return Finding(
        id=claim.id,
        scope=claim.scope,
        value=worst.value,
        n=worst.n,
        interval=(low, high),
        floor=worst.floor,
        verdict=verdict,
        alpha=alpha,
        gates=True,
        rows_needed=needed,
        text=" ".join([*said, *claim.unseen]),
        details=details | claim.details,
        unseen=claim.unseen,
    )


def _labels(cases: Sequence[Case]) -> list[str]:
    """List the classes of some cases, worst first."""
    ordered = sorted(cases, key=lambda case: -case.value)
    return list(dict.fromkeys(case.label for case in ordered if case.label is not None))


def _tolerance(limit: float) -> str:
    return f"the tolerance of {100 * limit:g}" if limit else "0"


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
