"""Verdicts on parts of the rows, corrected for their number. An average can hide a part."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from trueplumb import phrases
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.verdicts import Verdict, verdict_of, worst_of
from trueplumb.metrics.claim import Claim, claim_of
from trueplumb.metrics.next_step import FILL_IN, next_step
from trueplumb.metrics.scope import Scope, Slice, slices_of
from trueplumb.metrics.sections import claim as claim_text
from trueplumb.metrics.verdicts import fault_in_words, stretch_in_words
from trueplumb.phrases import at_least, at_most, counted, figure, listed, percent, quoted
from trueplumb.predictions.rows import BY
from trueplumb.stats.calibration.departure import departure_p_value
from trueplumb.stats.calibration.direction import clearest_stretch, direction
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.tails import holm

CLASS = "predicted class"
_FEWEST_IN_CLASS = 20
# Of more classes than this, only those with a fault get findings of their own.
_CLASSES_LISTED = 100


class _Judged(NamedTuple):
    """A slice's verdict and, if it is shown, its `calibration` and its `departure`."""

    part: Slice
    verdict: Verdict
    found: list[Finding]


def by_columns(scopes: Sequence[Scope]) -> list[Finding]:
    """Judge each value of each column that the user named. These verdicts gate."""
    parts = [(scope, part) for scope in scopes for part in scope.slices if part.rows.size]
    return _family(parts, asked=True)


def by_class(scopes: Sequence[Scope]) -> list[Finding]:
    """Judge the rows of each answer. Rows picked by their true class would all look dishonest."""
    parts = [
        (scope, part)
        for scope in scopes
        # A user's column of the same name is judged already, and would share these scopes.
        if not scope.yes_no and scope.rows.column(BY + CLASS) is None
        for part in slices_of(CLASS, *scope.rows.names(scope.rows.predicted))
        if _FEWEST_IN_CLASS <= part.rows.size < scope.n
    ]
    return _family(parts, asked=False)


def _family(parts: Sequence[tuple[Scope, Slice]], *, asked: bool) -> list[Finding]:
    tests = []
    for scope, part in parts:
        forecasts, alpha = scope.forecasts_of(part), scope.settings.alpha / len(parts)
        p_value = departure_p_value(forecasts, alpha=alpha, rng=scope.settings.rng("departure"))
        known = ece_interval(forecasts, scope.edges_of(forecasts), alpha=alpha)
        tests.append((p_value, claim_of(scope, alpha, part, known)))
    corrected = holm([p_value for p_value, _ in tests])
    judged: dict[tuple[int, str], tuple[Scope, list[_Judged]]] = {}
    for (scope, part), p_value, (_, tested) in zip(parts, corrected, tests, strict=True):
        departs = p_value <= scope.settings.alpha
        perfection = tested._replace(verdict=verdict_of(holds=False, fails=departs))
        claim = tested if scope.settings.tolerance else perfection
        shown = asked or departs or claim.verdict == "FAILS" or len(parts) <= _CLASSES_LISTED
        found = _findings(scope, part, claim, p_value, len(parts), asked) if shown else []
        _, slices = judged.setdefault((id(scope), part.by), (scope, []))
        slices.append(_Judged(part, claim.verdict, found))
    return [
        finding
        for scope, slices in judged.values()
        for finding in (
            _summary(scope, slices, len(parts), asked),
            *(finding for own in slices for finding in own.found),
        )
    ]


def _findings(
    scope: Scope, part: Slice, claim: Claim, p_value: float, family: int, gates: bool
) -> list[Finding]:
    settings, forecasts, bins = scope.settings, scope.forecasts_of(part), scope.bins_of(part)
    floor, interval = bins.floor()._replace(p_value=None), claim.interval
    departs, needed = p_value <= settings.alpha, None
    if claim.verdict == "INCONCLUSIVE" and settings.tolerance and gates and not claim.unseen:
        needed = next_step(scope, claim, settings.alpha / family, part).rows
    details: dict[str, Any] = {
        "family": family,
        "direction": direction(forecasts, yes_no=scope.yes_no) if departs else None,
        "mean_probability": float(forecasts.probability.mean()),
        "observed_rate": float(forecasts.outcome.mean()),
    }
    where = f"Where {part.by} is {quoted(part.name)} ({counted(forecasts.n, 'row')})"
    came = f"{percent(details['observed_rate'])} {'came true' if scope.yes_no else 'were right'}"
    says = f"it says {percent(details['mean_probability'])} on average, and {came}"
    sentences = [
        f"{where}, {says}. ECE is {figure(bins.ece())} (truly {at_least(claim.ece[0])} to "
        f"{at_most(claim.ece[1])}); a perfect model would score about {figure(floor.mean)}.",
        *(claim_text.count_in_words(count) for count in claim.counts if count.verdict != "HOLDS"),
        *claim_text.unscored_rows(claim.unscored),
    ]
    if claim.ece[0] <= settings.tolerance < interval[0]:
        sentences.append(f"It leans to one class, with an ECE of at least {at_least(interval[0])}.")
    calibration = scope.finding(
        "calibration",
        " ".join(sentences),
        floor,
        value=bins.ece(),
        n=forecasts.n,
        interval=interval,
        verdict=claim.verdict,
        alpha=settings.alpha,
        gates=gates,
        unseen=claim.unseen,
        rows_needed=needed,
        details=details | {"tolerance": settings.tolerance} | claim_text.details_of(scope, claim),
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
        "verdict": verdict_of(holds=False, fails=departs),
        "p_value": p_value,
        "details": details,
    }
    blank = {"interval": None, "gates": False, "rows_needed": None, "unseen": ()}
    return [calibration, calibration.model_copy(update=update | blank)]


def _next_step(scope: Scope, slices: Sequence[Finding]) -> tuple[int | None, str]:
    """Say what every slice does support, and how many rows in all the slowest needs."""
    widest = max(finding.interval[1] for finding in slices if finding.interval)
    said = f"The tightest tolerance that every slice supports is {at_most(widest)}."
    totals = [round_up(f.rows_needed * scope.n / f.n) for f in slices if f.rows_needed]
    if any(
        f.verdict == "INCONCLUSIVE" and not f.rows_needed and "unscored" in f.details
        for f in slices
    ):
        return None, f"{said} {FILL_IN}"
    if not totals:
        return None, said
    return max(totals), f"{said} About {max(totals):,} rows like these would settle them."


def _summary(scope: Scope, slices: Sequence[_Judged], family: int, asked: bool) -> Finding:
    by, shown = slices[0].part.by, [own.found for own in slices if own.found]
    failing = [found[0] for found in shown if found[0].verdict == "FAILS"]
    departing = [found[1] for found in shown if found[1].verdict == "FAILS"]
    holding = sum(own.verdict == "HOLDS" for own in slices)
    of = f"of {counted(len(slices), 'slice')} by {by}"
    points = phrases.points(scope.settings.tolerance)
    unseen = tuple(dict.fromkeys(said for found in shown for said in found[0].unseen))
    unseen += scope.slices_unseen(by)
    verdict, needed = worst_of((own.verdict for own in slices), unseen), None
    if failing:
        names = listed((quoted(f.scope["slice"]) for f in failing), most=4)
        worst = max(failing, key=lambda f: f.interval or ())
        if any(f.interval and f.interval[0] <= scope.settings.tolerance != 0 for f in failing):
            points += f", or by a factor of {scope.settings.factor:g} for a rare outcome"
        lead = (
            f"In {len(failing):,} {of}, the probabilities are off by more than {points}: {names}."
        )
        rest = worst.text
    elif verdict == "HOLDS":
        lead, rest = f"In each {of}, the probabilities are honest to within {points}.", ""
    elif unseen:
        lead = f"These rows cannot show that every slice by {by} is honest. This is not a pass."
        rest = " ".join(unseen)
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
        n=sum(own.part.rows.size for own in slices),
        unseen=unseen,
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
