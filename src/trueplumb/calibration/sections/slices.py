"""The slices of each column: their sentences, their rulings and their table."""

from collections.abc import Sequence

from trueplumb.calibration.analysis.slices import CLASS
from trueplumb.calibration.findings.figures import ClaimDetails
from trueplumb.calibration.findings.slices import SlicesDetails
from trueplumb.calibration.sections.phrases import FILL_IN, joined, scope_title, unscored_rows
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import DepartureDetails
from trueplumb.metrics.sections.figures import (
    count_in_words,
    fault_in_words,
    floor_of,
    stretch_in_words,
)
from trueplumb.phrases import (
    at_least,
    at_most,
    counted,
    figure,
    listed,
    p_value,
    percent,
    points,
    quoted,
)
from trueplumb.report.sections import Heading, Paragraph, Ruling, Section, Table, lead_and_rest

_OF_A_LOG = {"task": "tasks", "model": "models", "pass": "passes"}
_HEADER = ["Verdict", "Rows", "Stated", "Observed", "ECE (perfect)", "True ECE", "Departure"]


def one_slice(finding: Finding) -> Finding:
    """Word a slice's `calibration` or its `departure`."""
    scope, how = finding.scope, DepartureDetails.of(finding)
    place = f"Where {scope['by']} is {quoted(scope['slice'])} ({counted(finding.n, 'row')})"
    came = "came true" if scope["type"] == "noul" else "were right"
    stated, observed = percent(how.mean_probability), percent(how.observed_rate)
    says = f"it says {stated} on average, and {observed} {came}"
    if finding.id == "departure":
        shows = "no departure shows yet"
        if how.direction is not None:
            shows, says = f"it {fault_in_words(how)}", stretch_in_words(how, finding.n)
        p = p_value(finding.p_value or 0)
        return finding.worded(f"{place}, {shows} ({p} after correction): {says}.")
    claim = ClaimDetails.of(finding)
    low, high = claim.ece_interval
    sentences = [
        f"{place}, {says}. ECE is {figure(finding.value or 0)} (truly {at_least(low)} to "
        f"{at_most(high)}); a perfect model would score about {figure(floor_of(finding).mean)}.",
        *(count_in_words(count) for count in claim.rare_outcomes if count.verdict != "HOLDS"),
        *unscored_rows(claim.unscored),
    ]
    if claim.leans:
        least = at_least(claim.lean_interval[0])
        sentences.append(f"It leans to one class, with an ECE of at least {least}.")
    return finding.worded(" ".join(sentences))


def summary(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the verdict on a column, with the sentence of its worst slice among the `findings`."""
    tally, by = SlicesDetails.of(finding), finding.scope["by"]
    claims, departures = _slices(finding, findings)
    of, tolerance = f"of {counted(tally.slices, 'slice')} by {by}", tally.tolerance or 0.0
    off, rest = points(tolerance), []
    if failing := [claim for claim in claims if claim.verdict == "FAILS"]:
        names = listed((quoted(claim.scope["slice"]) for claim in failing), most=4)
        if rare := [f for f in failing if f.interval and f.interval[0] <= tolerance != 0]:
            off += f", or by a factor of {ClaimDetails.of(rare[0]).factor:g} for a rare outcome"
        lead = f"In {len(failing):,} {of}, the probabilities are off by more than {off}: {names}."
        rest = [max(failing, key=lambda claim: claim.interval or ()).text]
    elif finding.verdict == "HOLDS":
        lead = f"In each {of}, the probabilities are honest to within {off}."
    elif finding.unseen:
        lead = f"These rows cannot show that every slice by {by} is honest. This is not a pass."
        rest = list(finding.unseen)
    else:
        undecided = tally.slices - tally.holding
        lead = f"For {undecided:,} {of}, the rows cannot tell. This is not a pass."
        if finding.gates:
            widest = max(claim.interval[1] for claim in claims if claim.interval)
            rest.append(f"The tightest tolerance that every slice supports is {at_most(widest)}.")
        if finding.gates and tally.awaits_predictions:
            rest.append(FILL_IN)
        if finding.rows_needed:
            rest.append(f"About {finding.rows_needed:,} rows like these would settle them.")
        if departing := [f for f in departures if f.verdict == "FAILS"]:
            rest.append(min(departing, key=lambda f: f.p_value or 0).text)
    if not finding.gates:
        rest.append("The classes' verdicts do not gate.")
    return joined(finding, [lead, *rest])


def pooled(findings: Sequence[Finding]) -> str | None:
    """Name the figures of all the rows, if those are of several tasks or models."""
    columns = dict.fromkeys(f.scope["by"] for f in findings if _is_of_a_log(f))
    kinds = dict.fromkeys(_OF_A_LOG[kind] for by in columns for kind in by.split(" and "))
    return f"All {' and '.join(kinds)} together" if kinds else None


def _is_of_a_log(finding: Finding) -> bool:
    return {*finding.scope.get("by", "").split(" and ")} <= _OF_A_LOG.keys()


def rulings(findings: Sequence[Finding], *, of_a_log: bool = False) -> list[Ruling]:
    """Return the verdict on each column asked for, and on the classes if only they fail.

    Those on the tasks and the models `of_a_log` come apart, since they lead the report.
    """
    failed = [
        f.scope | {"by": CLASS} for f in findings if f.id == "calibration" and f.verdict == "FAILS"
    ]
    return [
        Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f), scope_title(f.scope, findings))
        for f in findings
        if f.id == "slices"
        and _is_of_a_log(f) == of_a_log
        and (f.scope["by"] != CLASS or f.gates or (f.verdict == "FAILS" and f.scope not in failed))
    ]


def page(findings: Sequence[Finding]) -> list[Section]:
    """Return a table of the slices of each column."""
    sections: list[Section] = []
    for column in (f for f in findings if f.id == "slices"):
        tally, rows = SlicesDetails.of(column), list(map(_row, *_slices(column, findings)))
        unlisted, title = tally.slices - len(rows), scope_title(column.scope, findings)
        sections.append(Heading(f"By {column.scope['by']}{f': {title}' if title else ''}"))
        allowed = f"Ranges and p-values allow for all {tally.family:,} slices being tested."
        left_out = f" The {unlisted:,} that show no fault are not listed." if unlisted else ""
        sections.append(Paragraph(f"{lead_and_rest(column)[0]} {allowed}{left_out}"))
        sections += [Table(["Slice", *_HEADER], rows, numeric={2, 3, 4, 5, 6})] if rows else []
    return sections


def _slices(column: Finding, findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Return the `calibration` of each of a column's slices, and the `departure` of each."""
    parts = [f for f in findings if "slice" in f.scope and f.scope.items() >= column.scope.items()]
    return parts[::2], parts[1::2]


def _row(claim: Finding, departure: Finding) -> list[str]:
    (low, high), how = claim.interval or (0.0, 1.0), DepartureDetails.of(departure)
    way = (how.direction or "none shown").replace("_", " ")
    return [
        claim.scope["slice"],
        claim.verdict or "",
        f"{claim.n:,}",
        percent(how.mean_probability),
        percent(how.observed_rate),
        f"{figure(claim.value or 0)} ({figure(floor_of(claim).mean)})",
        f"{at_least(low)} to {at_most(high)}",
        f"{way}, {p_value(departure.p_value or 0)}",
    ]
