"""Claims that a figure is at most a limit, and their verdicts, corrected across a whole report."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scipy import special

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict
from trueplumb.phrases import listed
from trueplumb.stats.paired import Bounds, holm_level
from trueplumb.stats.planning import POWER, round_up

Witness = dict[str, Any]
FEWEST_TO_FORESEE = 30
_MOST_NEEDED = 1_000_000
_ALL = 1 - 1e-12
_LUCK = float(special.ndtri(POWER))


class Case(NamedTuple):
    """One way in which a claim could fail, such as one wording. `says` gives its figures.

    A figure that is no plain mean has its own way to find the items `needed`, at an error rate.
    A case is `spotless` if no item at all counts against it.
    """

    name: str
    value: float
    n: int
    bounds: Bounds
    says: str
    floor: Floor | None = None
    witnesses: Callable[[], list[Witness]] = list
    needed: Callable[[tuple[float, float], float], int | None] | None = None
    spotless: bool = False


@dataclass(frozen=True)
class Claim:
    """It fails if any case is shown to be over the limit, and holds if all are shown within it.

    `measure` names the figure, as in "the excess of changed answers". A case may take as
    little as the share `reach` of a large run's items.
    """

    id: str
    scope: dict[str, str]
    title: str
    measure: str
    limit: float
    cases: Sequence[Case]
    details: dict[str, Any] = field(default_factory=dict)
    reach: float = 1.0

    def lows(self, alpha: float) -> list[float]:
        """Return the cases' lower bounds, which share the error rate."""
        return [case.bounds(alpha / len(self.cases))[0] for case in self.cases]

    def highs(self, alpha: float) -> list[float]:
        """Return their upper bounds. All must be within the limit, so these need not share it."""
        return [case.bounds(alpha)[1] for case in self.cases]

    def fails(self, alpha: float) -> bool:
        """Test the claim."""
        return max(self.lows(alpha)) > self.limit

    def holds(self, alpha: float) -> bool:
        """Test its opposite."""
        return max(self.highs(alpha)) <= self.limit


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


def needed_if_none(items: float, bound: float, limit: float) -> float:
    """Return the items that bring the bound on a share of 0 down to a limit.

    No luck is needed there, and the bound falls as the items grow, not as their root.
    """
    return items * math.log1p(-min(bound, _ALL)) / math.log1p(-min(limit, _ALL))


def _finding(
    claim: Claim, levels: tuple[float, float], alpha: float, family: int, items: int | None
) -> Finding:
    lows, highs = claim.lows(levels[0]), claim.highs(levels[1])
    low, high, limit = max(lows), max(highs), claim.limit
    verdict: Verdict = "FAILS" if low > limit else "HOLDS" if high <= limit else "INCONCLUSIVE"
    order = lows if verdict == "FAILS" else [case.value for case in claim.cases]
    worst = claim.cases[order.index(max(order))]
    broken = [case.name for case, bound in zip(claim.cases, lows, strict=True) if bound > limit]
    needed, within = None, f"the tolerance of {100 * limit:g}" if limit else "0"
    least, most = span_in_points(low, high)
    if verdict == "FAILS":
        rest = f"is at least {least} points, which is over {within}."
        if others := [name for name in broken if name != worst.name]:
            rest += f" It also fails for: {listed(others, most=8)}."
    elif verdict == "HOLDS":
        rest = f"is at most {most} points, which is within {within}."
    else:
        rest = f"is {least} to {most} points, on either side of {within}."
        if items and worst.n >= FEWEST_TO_FORESEE:
            own = worst.needed
            rows = own((low, high), min(levels)) if own else _rows_needed(claim, levels)
            share = min(claim.reach, *(case.n / items for case in claim.cases))
            needed = round_up(rows / share) if rows else None
        rest += f" About {needed:,} items would settle it." if needed else ""
    value = max(case.value for case in claim.cases) if verdict != "FAILS" else worst.value
    return Finding(
        id=claim.id,
        scope=claim.scope,
        value=value,
        n=worst.n,
        interval=(low, high),
        floor=worst.floor,
        verdict=verdict,
        alpha=alpha,
        gates=True,
        rows_needed=needed,
        text=f"{worst.says} {claim.measure[0].upper()}{claim.measure[1:]} {rest}",
        details={
            "title": claim.title,
            "lead": worst.says,
            "tolerance": limit,
            "family": family,
            "worst": worst.name,
            "broken": broken,
            "cases": {
                case.name: {"value": case.value, "n": case.n, "interval": [own_low, own_high]}
                for case, own_low, own_high in zip(claim.cases, lows, highs, strict=True)
            },
            "witnesses": worst.witnesses() if verdict != "HOLDS" and value > 0 else [],
            **claim.details,
        },
    )


def _rows_needed(claim: Claim, levels: tuple[float, float]) -> int | None:
    """Return the items that settle a claim four times in five, if its figures are the true ones."""
    to_fail, to_hold = [], []
    for case in claim.cases:
        if case.value > claim.limit:
            to_fail.append(_needed(case, claim.limit, levels[0] / len(claim.cases), side=0))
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
