"""The verdicts: is the model within the tolerance, on all the rows and on each slice of them?

An average can hide a part. The slices' verdicts are corrected for their number.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.findings import EventsDetails, MeasuredClaim, SliceName, SlicesDetails
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics import figures
from trueplumb.metrics.claim import MISTAKES, RIGHT_ANSWERS, Claim, NextStep, claim_of, next_step
from trueplumb.metrics.findings import DepartureDetails
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.metrics.settings import RARE, TOLERANCE
from trueplumb.predictions.rows import BY
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.holm import holm
from trueplumb.stats.tails import Reference

_DRAWS = 4_000
CLASS = "predicted class"
_FEWEST_IN_CLASS = 20
# Of more classes than this, only those with a fault get findings of their own.
_CLASSES_LISTED = 100


def verdicts(scope: Scope, ece: Finding, lean: Finding | None) -> list[Finding]:
    """Return `calibration`, `departure` and `events`. At a tolerance of 0, the second rules."""
    departure, events = _departure(scope, ece, lean), _events(scope)
    claim, step = _ruled(scope, None, departure.p_value or 0, family=1, gates=True)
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


def _ruled(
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
    observed, expected = int(cells.events.sum()), float(cells.rows @ cells.probability)
    rarer_is_event = 2 * observed <= scope.n
    fewest = cells.draw_total(cells.low, _DRAWS, rng)
    most = fewest if cells.low is cells.high else cells.draw_total(cells.high, _DRAWS, rng)
    if scope.group is not None:
        fewest, most = (
            np.clip(d.mean() + scope.design_effect**0.5 * (d - d.mean()), 0, scope.n).round()
            for d in (fewest, most)
        )
    if not rarer_is_event:
        observed, expected = scope.n - observed, scope.n - expected
        fewest, most = scope.n - most, scope.n - fewest
    low = int(np.quantile(fewest, 0.025, method="inverted_cdf"))
    p95, high = np.quantile(most, [0.95, 0.975], method="inverted_cdf")
    name = RIGHT_ANSWERS if rarer_is_event else MISTAKES
    details = EventsDetails(
        subject=scope.outcome_name(yes=rarer_is_event) if scope.yes_no else name,
        expected=expected,
        perfect=[low, int(high)],
        base_rate=observed / scope.n,
        rare=observed / scope.n < RARE,
    )
    return scope.finding("events", details, Reference(expected, p95), value=observed)


class _Tested(NamedTuple):
    """A slice's claim, what would settle it, and the corrected p-value of its departure."""

    part: Slice
    claim: Claim
    step: NextStep
    p_value: float


def by_columns(scopes: Sequence[Scope]) -> Iterator[Finding]:
    """Judge each value of each column that the user named. These verdicts gate."""
    parts = [(scope, part) for scope in scopes for part in scope.slices if part.rows.size]
    return _family(parts, gates=True)


def by_class(scopes: Sequence[Scope]) -> Iterator[Finding]:
    """Judge the rows of each answer. Rows picked by their true class would all look dishonest."""
    parts = [
        (scope, part)
        for scope in scopes
        # A user's column of the same name is judged already, and would share these scopes.
        if not scope.yes_no and scope.rows.column(BY + CLASS) is None
        for part in slices_of(CLASS, *scope.rows.names(scope.rows.predicted))
        if _FEWEST_IN_CLASS <= part.rows.size < scope.n
    ]
    return _family(parts, gates=False)


def empty_slices(scope: Scope) -> list[SliceName]:
    """Name the slices in which no row has a usable prediction."""
    return [SliceName(by=by, slice=name) for by, name, rows in scope.slices if not rows.size]


def _family(parts: Sequence[tuple[Scope, Slice]], *, gates: bool) -> Iterator[Finding]:
    family, p_values = len(parts), []
    for scope, part in parts:
        alpha, rng = scope.settings.alpha, scope.settings.rng("departure")
        p_values.append(departure_p_value(scope.forecasts_of(part), alpha=alpha / family, rng=rng))
    columns: dict[tuple[int, str], tuple[Scope, list[_Tested]]] = {}
    for (scope, part), p_value in zip(parts, holm(p_values), strict=True):
        tested = _Tested(part, *_ruled(scope, part, p_value, family, gates), p_value)
        columns.setdefault((id(scope), part.by), (scope, []))[1].append(tested)
    for scope, slices in columns.values():
        yield _summary(scope, slices, family, gates)
        for tested in slices:
            is_faulty = tested.p_value <= scope.settings.alpha or tested.claim.verdict == "FAILS"
            if gates or is_faulty or family <= _CLASSES_LISTED:
                yield from _of_slice(scope, tested, family, gates)


def _of_slice(scope: Scope, tested: _Tested, family: int, gates: bool) -> Iterator[Finding]:
    part, claim, step, p_value = tested
    bins, labels = scope.bins_of(part), scope.labels | {"by": part.by, "slice": part.name}
    how = figures.how_it_departs(scope, scope.forecasts_of(part), p_value, family)
    finding = partial(
        scope.finding, reference=bins.floor(), scope=labels, value=bins.ece(), n=part.rows.size
    )
    yield finding(
        "calibration",
        MeasuredClaim(**claim._asdict(), **how.dump()),
        interval=claim.interval,
        p_value=None,
        verdict=claim.verdict,
        gates=gates,
        unseen=claim.unseen,
        rows_needed=step.rows,
    )
    verdict = verdict_of(holds=False, fails=p_value <= scope.settings.alpha)
    yield finding("departure", how, verdict=verdict, p_value=p_value)


def _summary(scope: Scope, slices: Sequence[_Tested], family: int, gates: bool) -> Finding:
    """Rule on a column, and say how many rows in all its slowest slice needs."""
    by, verdicts = slices[0].part.by, [tested.claim.verdict for tested in slices]
    details = SlicesDetails(
        slices=len(slices),
        holding=verdicts.count("HOLDS"),
        departing=sum(tested.p_value <= scope.settings.alpha for tested in slices),
        family=family,
        tolerance=scope.settings.tolerance,
        empty=[name for name in empty_slices(scope) if name.by == by],
        awaits_predictions=any(
            claim.verdict == "INCONCLUSIVE" and claim.unscored and not step.rows
            for _, claim, step, _ in slices
        ),
    )
    unseen = slices[0].claim.unseen + (("empty",) if details.empty else ())
    verdict = worst_of(verdicts, unseen)
    totals = [round_up(s.step.rows * scope.n / s.part.rows.size) for s in slices if s.step.rows]
    is_open = verdict == "INCONCLUSIVE" and not unseen and not details.awaits_predictions
    return scope.finding(
        "slices",
        details,
        scope=scope.labels | {"by": by},
        value=verdicts.count("FAILS"),
        n=sum(tested.part.rows.size for tested in slices),
        unseen=unseen,
        verdict=verdict,
        gates=gates,
        rows_needed=max(totals, default=None) if is_open else None,
    )
