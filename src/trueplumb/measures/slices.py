"""Verdicts on parts of the rows, corrected for their number. An average can hide a part."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict
from trueplumb.measures.scope import Scope
from trueplumb.measures.verdicts import FRESH_ROWS, fault_in_words, stretch_in_words
from trueplumb.phrases import at_least, at_most, counted, figure, listed, percent, quoted
from trueplumb.stats.arrays import Ints
from trueplumb.stats.departure import departure_p_value
from trueplumb.stats.direction import clearest_stretch, direction
from trueplumb.stats.ece import fill_bins
from trueplumb.stats.ece_interval import ece_interval
from trueplumb.stats.forecasts import Forecasts
from trueplumb.stats.groups import renumbered
from trueplumb.stats.planning import round_up, rows_needed
from trueplumb.stats.tails import holm
from trueplumb.tables.context import BY

CLASS = "predicted class"
_FEWEST_IN_CLASS = 20
# Of more classes than this, only those with a fault get findings of their own.
_CLASSES_LISTED = 100
_DRAWS = 1_000


class _Part(NamedTuple):
    scope: Scope
    by: str
    name: str
    rows: Ints

    def forecasts(self) -> Forecasts:
        scope, rows = self.scope, self.rows
        return Forecasts.rounded_to(
            scope.grid,
            scope.stated[rows],
            scope.outcome[rows],
            probability=None if scope.probability is scope.stated else scope.probability[rows],
            group=None if scope.group is None else renumbered(scope.group[rows]),
        )


def by_columns(scopes: Sequence[Scope]) -> list[Finding]:
    """Judge each value of each column that the user named. These verdicts gate."""
    parts: list[_Part] = []
    for scope in scopes:
        context = scope.rows.context
        for column in [] if context is None else context.get_columns():
            if column.name.startswith(BY):
                names = list(column.dtype.categories)  # type: ignore[attr-defined]
                codes = column.to_physical().to_numpy()
                parts += _parts(scope, column.name.removeprefix(BY), names, codes, fewest=1)
    return _family(parts, asked=True)


def by_class(scopes: Sequence[Scope]) -> list[Finding]:
    """Judge the rows of each answer. Rows picked by their true class would all look dishonest."""
    parts: list[_Part] = []
    for scope in scopes:
        # A user's column of the same name is judged already, and would share these scopes.
        if not scope.yes_no and scope.rows.column(BY + CLASS) is None:
            names, codes = scope.rows.names(scope.rows.predicted)
            found = list(_parts(scope, CLASS, names, codes, fewest=_FEWEST_IN_CLASS))
            parts += [part for part in found if part.rows.size < scope.n]
    return _family(parts, asked=False)


def _parts(scope: Scope, by: str, names: list[str], codes: Ints, fewest: int) -> Iterator[_Part]:
    small = (codes.astype(np.int32) + 1).astype(np.min_scalar_type(len(names)))
    order = np.argsort(small, kind="stable")
    ends = np.searchsorted(small[order], np.arange(1, len(names) + 2))
    for name, start, stop in zip(names, ends[:-1], ends[1:], strict=True):
        if stop - start >= fewest:
            yield _Part(scope, by, name, order[start:stop])


def _family(parts: Sequence[_Part], *, asked: bool) -> list[Finding]:
    tests = []
    for part in parts:
        settings, forecasts = part.scope.settings, part.forecasts()
        alpha, edges = settings.alpha / len(parts), part.scope.edges_of(forecasts)
        p_value = departure_p_value(forecasts, alpha=alpha, rng=settings.rng("departure"))
        tests.append((p_value, ece_interval(forecasts, edges, alpha=alpha)))
    corrected = holm([p_value for p_value, _ in tests])
    judged: dict[tuple[int, str], list[tuple[_Part, Verdict, list[Finding]]]] = {}
    for part, p_value, (_, interval) in zip(parts, corrected, tests, strict=True):
        verdict = _verdict(part.scope, p_value, interval)
        faulty = verdict == "FAILS" or p_value <= part.scope.settings.alpha
        shown = asked or faulty or len(parts) <= _CLASSES_LISTED
        found = _findings(part, verdict, p_value, interval, len(parts), asked) if shown else []
        judged.setdefault((id(part.scope), part.by), []).append((part, verdict, found))
    return [
        finding
        for slices in judged.values()
        for finding in (_summary(slices, len(parts), asked), *(f for *_, fs in slices for f in fs))
    ]


def _verdict(scope: Scope, p_value: float, interval: tuple[float, float]) -> Verdict:
    tolerance = scope.settings.tolerance
    if interval[0] > tolerance if tolerance else p_value <= scope.settings.alpha:
        return "FAILS"
    return "HOLDS" if interval[1] <= tolerance and not scope.fitted else "INCONCLUSIVE"


def _findings(
    part: _Part,
    verdict: Verdict,
    p_value: float,
    interval: tuple[float, float],
    family: int,
    gates: bool,
) -> list[Finding]:
    scope, settings, forecasts = part.scope, part.scope.settings, part.forecasts()
    bins = fill_bins(forecasts, scope.edges_of(forecasts), settings.rng("ece"), draws=_DRAWS)
    floor = bins.floor()._replace(p_value=None)
    departs, needed = p_value <= settings.alpha, None
    if verdict == "INCONCLUSIVE" and settings.tolerance and gates and not scope.fitted:
        alpha = settings.alpha / family
        needed = rows_needed(
            bins, interval, tolerance=settings.tolerance, alpha=alpha, unit=scope.group_size
        ).rows
    details: dict[str, Any] = {
        "family": family,
        "direction": direction(forecasts, yes_no=scope.yes_no) if departs else None,
        "mean_probability": float(forecasts.probability.mean()),
        "observed_rate": float(forecasts.outcome.mean()),
    }
    where = f"Where {part.by} is {quoted(part.name)} ({counted(forecasts.n, 'row')})"
    came = f"{percent(details['observed_rate'])} {'came true' if scope.yes_no else 'were right'}"
    says = f"it says {percent(details['mean_probability'])} on average, and {came}"
    calibration = scope.finding(
        "calibration",
        f"{where}, {says}. ECE is {figure(bins.ece())} (truly {at_least(interval[0])} to "
        f"{at_most(interval[1])}); a perfect model would score about {figure(floor.mean)}.",
        floor,
        value=bins.ece(),
        n=forecasts.n,
        interval=interval,
        verdict=verdict,
        alpha=settings.alpha,
        gates=gates,
        rows_needed=needed,
        details=details | {"tolerance": settings.tolerance},
    ).model_copy(update={"scope": scope.labels | {"by": part.by, "slice": part.name}})
    shows = "no departure shows yet"
    if details["direction"] is not None:
        stretch = clearest_stretch(forecasts, details["direction"], yes_no=scope.yes_no)
        shows, says = (
            f"it {fault_in_words(scope, details['direction'])}",
            stretch_in_words(scope, stretch, forecasts.n),
        )
    update = {
        "id": "departure",
        "text": f"{where}, {shows} ({phrases.p_value(p_value)} after correction): {says}.",
        "verdict": "FAILS" if departs else "INCONCLUSIVE",
        "p_value": p_value,
        "details": details,
    }
    blank = {"interval": None, "gates": False, "rows_needed": None}
    return [calibration, calibration.model_copy(update=update | blank)]


def _next_step(scope: Scope, slices: Sequence[Finding]) -> tuple[int | None, str]:
    """Say what every slice does support, and how many rows in all the slowest needs."""
    widest = max(finding.interval[1] for finding in slices if finding.interval)
    said = f"The tightest tolerance that every slice supports is {at_most(widest)}."
    totals = [round_up(f.rows_needed * scope.n / f.n) for f in slices if f.rows_needed]
    if not totals:
        return None, said
    return max(totals), f"{said} About {max(totals):,} rows like these would settle them."


def _summary(
    slices: Sequence[tuple[_Part, Verdict, list[Finding]]], family: int, asked: bool
) -> Finding:
    scope, by = slices[0][0].scope, slices[0][0].by
    shown = [found for _, _, found in slices if found]
    failing = [found[0] for found in shown if found[0].verdict == "FAILS"]
    departing = [found[1] for found in shown if found[1].verdict == "FAILS"]
    holding = sum(verdict == "HOLDS" for _, verdict, _ in slices)
    of = f"of {counted(len(slices), 'slice')} by {by}"
    points = phrases.points(scope.settings.tolerance)
    verdict: Verdict = "FAILS" if failing else "HOLDS" if holding == len(slices) else "INCONCLUSIVE"
    needed = None
    if failing:
        names = listed((quoted(f.scope["slice"]) for f in failing), most=4)
        lead = (
            f"In {len(failing):,} {of}, the probabilities are off by more than {points}: {names}."
        )
        rest = max(failing, key=lambda f: f.interval or ()).text
    elif verdict == "HOLDS":
        lead, rest = f"In each {of}, the probabilities are honest to within {points}.", ""
    elif scope.fitted:
        lead = (
            f"Rows that fitted the policy's map cannot show that it is honest in any {of}. "
            "This is not a pass."
        )
        rest = FRESH_ROWS
    else:
        lead = f"For {len(slices) - holding:,} {of}, the rows cannot tell. This is not a pass."
        rest = min(departing, key=lambda f: f.p_value or 0).text if departing else ""
        if asked:
            needed, advice = _next_step(scope, [found[0] for found in shown])
            rest = f"{advice} {rest}".strip()
    return scope.finding(
        "slices",
        " ".join(filter(None, [lead, rest, "" if asked else "The classes' verdicts do not gate."])),
        value=len(failing),
        n=sum(part.rows.size for part, *_ in slices),
        verdict=verdict,
        alpha=scope.settings.alpha,
        gates=asked,
        rows_needed=needed,
        details={
            "lead": lead,
            "slices": len(slices),
            "holding": holding,
            "departing": len(departing),
            "family": family,
        },
    ).model_copy(update={"scope": scope.labels | {"by": by}})
