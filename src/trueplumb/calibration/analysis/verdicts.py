"""The verdicts on all the rows: is the model within the tolerance, and is it perfect?"""

import numpy as np

from trueplumb.calibration.findings.figures import EventsDetails, MeasuredClaim
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.metrics import figures
from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS, Claim, NextStep, claim_of, next_step
from trueplumb.metrics.findings import DepartureDetails
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.metrics.settings import RARE, TOLERANCE
from trueplumb.stats.tails import Reference

_DRAWS = 4_000


def verdicts(scope: Scope, ece: Finding, lean: Finding | None) -> list[Finding]:
    """Return `calibration`, `departure` and `events`. At a tolerance of 0, the second rules."""
    departure, events = _departure(scope, ece, lean), _events(scope)
    claim, step = ruled_claim(scope, None, departure.p_value or 0, family=1, gates=True)
    tolerance, base_rate = scope.settings.tolerance, EventsDetails.of(events).base_rate
    details = MeasuredClaim(
        **claim._asdict(),
        tightest_tolerance=claim.interval[1],
        direction=DepartureDetails.of(departure).direction,
        tolerance_above_base_rate=not claim.rare_outcomes and 0 < tolerance >= base_rate,
        grid=scope.grid,
        grouped=scope.is_grouped,
        **step._asdict(),
    )
    shown, low = (
        (lean, claim.interval[0]) if lean and details.leans else (ece, claim.ece_interval[0])
    )
    calibration = scope.finding(
        "calibration",
        details,
        value=shown.value,
        interval=(low, claim.interval[1]),
        floor=shown.floor,
        p_value=None if tolerance else departure.p_value,
        verdict=claim.verdict,
        gates=True,
        rows_needed=step.rows,
        unseen=claim.unseen,
    )
    return [calibration, departure, events]


def ruled_claim(
    scope: Scope, part: Slice | None, p_value: float, family: int, gates: bool
) -> tuple[Claim, NextStep]:
    """Test one claim of a family. If it is open and it gates, find what would settle it."""
    alpha = scope.settings.alpha
    claim = claim_of(scope, alpha / family, part)
    if not scope.settings.tolerance:
        return claim._replace(verdict=verdict_of(holds=False, fails=p_value <= alpha)), NextStep()
    is_open = claim.verdict == "INCONCLUSIVE" and gates and not claim.unseen
    return claim, next_step(scope, claim, alpha / family, part) if is_open else NextStep()


def _departure(scope: Scope, ece: Finding, lean: Finding | None) -> Finding:
    """Test one class's probability instead, where only that is shown to be off."""
    second, tolerance = scope.second_class, scope.settings.tolerance or TOLERANCE
    if lean and second and scope.ece_bounds[0] <= tolerance < second.ece_bounds[0]:
        return figures.departure(second, lean)
    return figures.departure(scope, ece)


def _events(scope: Scope) -> Finding:
    """Return how often the rarer outcome came, against how often the model expected it."""
    cells, rng = scope.forecasts.cells, scope.settings.rng("events")
    whole = int if scope.weight is None else float
    observed, expected = whole(cells.events.sum()), float(cells.rows @ cells.probability)
    rarer_is_event = 2 * observed <= scope.n
    fewest = cells.draw_total(cells.low, _DRAWS, rng)
    most = fewest if cells.low is cells.high else cells.draw_total(cells.high, _DRAWS, rng)
    if scope.group is not None:
        fewest, most = (
            d.mean() + scope.design_effect**0.5 * (d - d.mean()) for d in (fewest, most)
        )
    if scope.group is not None or scope.weight is not None:
        digits = 0 if scope.weight is None else 12
        fewest, most = (d.clip(0, scope.n).round(digits) for d in (fewest, most))
    if not rarer_is_event:
        observed, expected = scope.n - observed, scope.n - expected
        fewest, most = scope.n - most, scope.n - fewest
    low = whole(np.quantile(fewest, 0.025, method="inverted_cdf"))
    p95, high = np.quantile(most, [0.95, 0.975], method="inverted_cdf")
    name = RIGHT_ANSWERS if rarer_is_event else MISTAKES
    details = EventsDetails(
        subject=scope.outcome_name(yes=rarer_is_event) if scope.yes_no else name,
        expected=expected,
        perfect=[low, whole(high)],
        base_rate=observed / scope.n,
        rare=observed / scope.n < RARE,
        out_of=None if scope.weight is None else scope.n,
    )
    return scope.finding("events", details, Reference(expected, p95), value=observed)
