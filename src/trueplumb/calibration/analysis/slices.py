"""Verdicts on parts of the rows, corrected for their number. An average can hide a part."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from trueplumb.calibration.analysis.verdicts import claim_details
from trueplumb.calibration.findings import SliceName, SlicesDetails
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics.claim import Claim, claim_of, next_step
from trueplumb.metrics.figures import how_it_departs
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.predictions.rows import BY
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.tails import holm

CLASS = "predicted class"
_FEWEST_IN_CLASS = 20
# Of more classes than this, only those with a fault get findings of their own.
_CLASSES_LISTED = 100


class _Tested(NamedTuple):
    """A slice's claim, the corrected p-value of its departure, and the rows that it needs."""

    scope: Scope
    part: Slice
    claim: Claim
    p_value: float
    rows_needed: int | None

    @property
    def departs(self) -> bool:
        return self.p_value <= self.scope.settings.alpha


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


def empty_slices(scope: Scope, by: str | None = None) -> list[SliceName]:
    """Name the slices, of one column or of all, in which no row has a usable prediction."""
    empty = (part for part in scope.slices if not part.rows.size and by in (None, part.by))
    return [SliceName(by=part.by, slice=part.name) for part in empty]


def _family(parts: Sequence[tuple[Scope, Slice]], *, gates: bool) -> Iterator[Finding]:
    family = len(parts)
    p_values = [
        departure_p_value(
            scope.forecasts_of(part),
            alpha=scope.settings.alpha / family,
            rng=scope.settings.rng("departure"),
        )
        for scope, part in parts
    ]
    tested = []
    for (scope, part), p_value in zip(parts, holm(p_values), strict=True):
        alpha, needed = scope.settings.alpha, None
        claim = claim_of(scope, alpha / family, part)
        if not scope.settings.tolerance:
            claim = claim._replace(verdict=verdict_of(holds=False, fails=p_value <= alpha))
        elif claim.verdict == "INCONCLUSIVE" and gates and not claim.unseen:
            needed = next_step(scope, claim, alpha / family, part).rows
        tested.append(_Tested(scope, part, claim, p_value, needed))
    for _, column in groupby(tested, key=lambda own: (id(own.scope), own.part.by)):
        slices = list(column)
        yield _summary(slices, family, gates)
        for own in slices:
            if gates or own.departs or own.claim.verdict == "FAILS" or family <= _CLASSES_LISTED:
                yield from _findings(own, family, gates)


def _findings(tested: _Tested, family: int, gates: bool) -> Iterator[Finding]:
    scope, part, claim, p_value, needed = tested
    bins, how = (
        scope.bins_of(part),
        how_it_departs(scope, scope.forecasts_of(part), p_value, family),
    )
    floor = bins.floor()._replace(p_value=None)
    both = {
        "scope": scope.labels | {"by": part.by, "slice": part.name},
        "value": bins.ece(),
        "n": part.rows.size,
        "alpha": scope.settings.alpha,
    }
    yield scope.finding(
        "calibration",
        claim_details(scope, claim, **how.dump()),
        floor,
        interval=claim.interval,
        verdict=claim.verdict,
        gates=gates,
        unseen=claim.unseen,
        rows_needed=needed,
        **both,
    )
    verdict = verdict_of(holds=False, fails=tested.departs)
    yield scope.finding("departure", how, floor, verdict=verdict, p_value=p_value, **both)


def _summary(slices: Sequence[_Tested], family: int, gates: bool) -> Finding:
    """Rule on a column, and say how many rows in all its slowest slice needs."""
    scope, by = slices[0].scope, slices[0].part.by
    verdicts, empty = [own.claim.verdict for own in slices], empty_slices(scope, by)
    unseen = slices[0].claim.unseen + (("empty",) if empty else ())
    verdict = worst_of(verdicts, unseen)
    awaits = any(
        own.claim.verdict == "INCONCLUSIVE" and own.claim.unscored and not own.rows_needed
        for own in slices
    )
    totals = [round_up(s.rows_needed * scope.n / s.part.rows.size) for s in slices if s.rows_needed]
    is_open = verdict == "INCONCLUSIVE" and not unseen and not awaits
    details = SlicesDetails(
        slices=len(slices),
        holding=verdicts.count("HOLDS"),
        departing=sum(own.departs for own in slices),
        family=family,
        tolerance=scope.settings.tolerance,
        empty=empty,
        awaits_predictions=awaits,
    )
    return scope.finding(
        "slices",
        details,
        scope=scope.labels | {"by": by},
        value=verdicts.count("FAILS"),
        n=sum(own.part.rows.size for own in slices),
        unseen=unseen,
        verdict=verdict,
        alpha=scope.settings.alpha,
        gates=gates,
        rows_needed=max(totals, default=None) if is_open else None,
    )
