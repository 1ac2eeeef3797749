"""Verdicts on parts of the rows, corrected for their number. An average can hide a part."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from trueplumb.calibration.analysis.verdicts import ruled_claim
from trueplumb.calibration.findings.figures import MeasuredClaim
from trueplumb.calibration.findings.slices import SliceName, SlicesDetails
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import verdict_of, worst_of
from trueplumb.metrics import figures
from trueplumb.metrics.claim import Claim, NextStep
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.predictions.rows import BY
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.holm import holm

CLASS = "predicted class"
_FEWEST_IN_CLASS = 20
# Of more classes than this, only those with a fault get findings of their own.
_CLASSES_LISTED = 100


class _Tested(NamedTuple):
    """A slice's claim, what would settle it, and the corrected p-value of its departure."""

    part: Slice
    claim: Claim
    step: NextStep
    p_value: float


def by_columns(scopes: Sequence[Scope]) -> Iterator[Finding]:
    """Judge each value of each column that the user named. These verdicts gate."""
    listed = [scope.listed for scope in scopes]
    parts = [(scope, part) for scope in listed for part in scope.filled_slices]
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
        tested = _Tested(part, *ruled_claim(scope, part, p_value, family, gates), p_value)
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
