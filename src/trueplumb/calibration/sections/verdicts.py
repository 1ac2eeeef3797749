"""The verdicts on all the rows and on each slice: sentences, rulings and tables."""

from collections.abc import Iterator, Sequence

from trueplumb.calibration.analysis.verdicts import CLASS
from trueplumb.calibration.findings import ClaimDetails, EventsDetails, SlicesDetails
from trueplumb.calibration.sections.phrases import (
    FILL_IN,
    Group,
    about_rows,
    joined,
    scope_title,
    unscored_rows,
)
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.claim import NEVER, RIGHT_ANSWERS
from trueplumb.metrics.findings import DepartureDetails
from trueplumb.metrics.sections.figures import (
    count_in_words,
    fault_in_words,
    floor_of,
    observed,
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
    sureness,
)
from trueplumb.report.sections import Heading, Paragraph, Ruling, Section, Table, lead_and_rest

_HEADER = ["Verdict", "Rows", "Stated", "Observed", "ECE (perfect)", "True ECE", "Departure"]


def events(finding: Finding) -> Finding:
    """Say how often the rarer outcome came."""
    own = EventsDetails.of(finding)
    came = observed(own.subject, int(finding.value or 0), own.expected)
    return finding.worded(f"{came} ({own.perfect[0]:,} to {own.perfect[1]:,} for a perfect model).")


def calibration(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Give the verdict on all the rows, with the sentences of the `findings` that it rests on."""
    others = {f.id: f for f in findings if f.scope == finding.scope}
    if "ece" not in others:
        lead = "These rows come with no probability, so their calibration cannot be judged."
        rest = "They get no threshold, saving or slices, and count against any other verdict."
        return joined(finding, [lead, rest])
    own, rarer = ClaimDetails.of(finding), EventsDetails.of(others["events"])
    lead, *advice = _lead_and_advice(finding, own)
    cautions = list(_cautions(finding, own, rarer))
    told = (others["events"].value, round(rarer.expected, 1))
    untold = [c for c in own.rare_outcomes if (c.observed, round(c.expected, 1)) != told]
    sentences = [
        *([others["events"].text] if rarer.rare else []),
        lead,
        *cautions,
        *(count_in_words(count) for count in untold if count.verdict != "HOLDS"),
        *(_rare_rule(finding, own) if own.rare_outcomes else []),
        *unscored_rows(own.unscored),
        others["lean" if own.leans else "ece"].text,
        *advice,
    ]
    return joined(finding, sentences, cautions=cautions)


def ruling(scope: Group, *, brief: bool = False) -> Ruling:
    """Return the verdict and the test of perfect calibration; if brief, only what went wrong."""
    head, departure = scope["calibration"], scope.get("departure")
    own = ClaimDetails.of(head)
    rest = [head.text.removeprefix(own.lead).strip()]
    if together := " ".join(own.cautions):
        before, _, after = rest[0].partition(together)
        rest = [f"{before}{together}", after.strip()]
    if brief:
        rest = rest[:1] if together or departure is None else []
        if departure is not None and departure.verdict == "FAILS":
            rest.append(departure.text.partition(". ")[2])
    elif departure is not None:
        rest.append(departure.text)
    return Ruling(head.verdict or "INCONCLUSIVE", own.lead, rest, scope.title)


def _lead_and_advice(finding: Finding, own: ClaimDetails) -> Iterator[str]:
    low, high = max(own.ece_interval[0], own.lean_interval[0]), own.tightest_tolerance or 0.0
    sure, within = sureness(finding.alpha or 0), points(own.tolerance)
    supported = f"The tightest tolerance that these rows support is {at_most(high)}."
    if not own.tolerance and finding.verdict == "FAILS":
        yield "These probabilities are not perfectly calibrated."
    elif not own.tolerance:
        yield "No number of rows can show perfect calibration. This is not a pass."
        yield supported
    elif finding.verdict == "HOLDS":
        yield f"These probabilities are honest to within {within} on average."
        yield f"The true ECE is at most {at_most(high)}, {sure}."
    elif low > own.tolerance:
        are = "lean, and are" if own.leans else "are"
        yield f"These probabilities {are} off by more than {within} on average."
        yield f"The true ECE is at least {at_least(low)}, {sure}."
    elif finding.verdict == "FAILS":
        yield f"These probabilities are off by a factor of more than {own.factor:g}."
    elif finding.unseen:
        yield "These rows cannot show that the probabilities are honest. This is not a pass."
        yield from finding.unseen
    else:
        how = f"to within {within}" if high > own.tolerance else "about a rare outcome"
        yield (
            f"{counted(finding.n, 'row')} cannot show whether these probabilities are honest "
            f"{how}. This is not a pass."
        )
        yield supported
        yield _next_step(finding.rows_needed, own) if finding.rows_needed else FILL_IN


def _next_step(rows: int, own: ClaimDetails) -> str:
    about = f"{about_rows(rows, grouped=own.grouped)} would settle it"
    if own.assumed_ece == 0 or own.assumed_ratio == 1:
        return f"{about} if the model is in truth perfect."
    if own.assumed_ece is None:
        return f"{about} if the true count is {own.assumed_ratio:.2g} times the expected."
    if own.may_be_perfect and rows == own.rows_if_perfect:
        return f"{about}."
    perfect = f" ({own.rows_if_perfect:,} if it is 0)" if own.may_be_perfect else ""
    side = "low" if own.assumed_ece < own.tolerance else "high"
    return f"{about} if the true ECE is as {side} as {figure(own.assumed_ece)}{perfect}."


def _rare_rule(finding: Finding, own: ClaimDetails) -> Iterator[str]:
    """Say what the rule for rare outcomes found, where that bears on the verdict."""
    factor = f"a factor of {own.factor or 1:g}"
    within = (own.tightest_tolerance or 0) <= own.tolerance
    if finding.verdict == "HOLDS" and any(count.is_flawless for count in own.rare_outcomes):
        yield f"The rows show that the model errs on under {NEVER:.1%} of such rows."
    elif finding.verdict == "HOLDS":
        yield f"The rare outcome's true count is within {factor} of the expected one."
    elif within and finding.verdict == "INCONCLUSIVE" and not finding.unseen:
        yield (
            f"So rare a count must be shown to be within {factor} of the one expected, unless you "
            "give a tolerance that suits it."
        )


def _cautions(finding: Finding, own: ClaimDetails, rarer: EventsDetails) -> Iterator[str]:
    if own.tolerance_above_base_rate:
        rate, yes_no = rarer.base_rate, finding.scope["type"] == "noul"
        fix = f"; try a tolerance of {rate / 4:.1g}, with equal-count bins" if rate >= 4e-4 else ""
        blind = "that rules it out every time" if yes_no else "that is always certain"
        if rarer.subject == RIGHT_ANSWERS:
            blind = "that always says 0"
        yield (
            f"Beware: the tolerance is above the base rate of {rarer.subject} ({percent(rate)}), "
            f"so a model {blind} would be within it too{fix}."
        )
    if own.grid is not None and own.grid / 2 >= 0.4 * own.tolerance and own.grid >= 0.05:
        yield (
            f"Rounding to {own.grid:g} can alone put them off by {own.grid / 2:g}. The perfect "
            "model below is allowed that; this verdict is on the numbers as stated."
        )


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
    own = ClaimDetails.of(finding)
    low, high = own.ece_interval
    sentences = [
        f"{place}, {says}. ECE is {figure(finding.value or 0)} (truly {at_least(low)} to "
        f"{at_most(high)}); a perfect model would score about {figure(floor_of(finding).mean)}.",
        *(count_in_words(count) for count in own.rare_outcomes if count.verdict != "HOLDS"),
        *unscored_rows(own.unscored),
    ]
    if own.leans:
        least = at_least(own.lean_interval[0])
        sentences.append(f"It leans to one class, with an ECE of at least {least}.")
    return finding.worded(" ".join(sentences))


def summary(finding: Finding, findings: Sequence[Finding]) -> Finding:
    """Word the verdict on a column, with the sentence of its worst slice among the `findings`."""
    own, by = SlicesDetails.of(finding), finding.scope["by"]
    claims, departures = _slices(finding, findings)
    of, tolerance = f"of {counted(own.slices, 'slice')} by {by}", own.tolerance or 0.0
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
        lead = f"For {own.slices - own.holding:,} {of}, the rows cannot tell. This is not a pass."
        if finding.gates:
            widest = max(claim.interval[1] for claim in claims if claim.interval)
            rest.append(f"The tightest tolerance that every slice supports is {at_most(widest)}.")
        if finding.gates and own.awaits_predictions:
            rest.append(FILL_IN)
        if finding.rows_needed:
            rest.append(f"About {finding.rows_needed:,} rows like these would settle them.")
        if departing := [f for f in departures if f.verdict == "FAILS"]:
            rest.append(min(departing, key=lambda f: f.p_value or 0).text)
    if not finding.gates:
        rest.append("The classes' verdicts do not gate.")
    return joined(finding, [lead, *rest])


def rulings(findings: Sequence[Finding]) -> list[Ruling]:
    """Return the verdict on each column asked for, and on the classes if only they fail."""
    failed = [
        f.scope | {"by": CLASS} for f in findings if f.id == "calibration" and f.verdict == "FAILS"
    ]
    return [
        Ruling(f.verdict or "INCONCLUSIVE", *lead_and_rest(f), scope_title(f.scope, findings))
        for f in findings
        if f.id == "slices"
        and (f.scope["by"] != CLASS or f.gates or (f.verdict == "FAILS" and f.scope not in failed))
    ]


def page(findings: Sequence[Finding]) -> list[Section]:
    """Return a table of the slices of each column."""
    sections: list[Section] = []
    for column in (f for f in findings if f.id == "slices"):
        own, rows = SlicesDetails.of(column), list(map(_row, *_slices(column, findings)))
        unlisted, title = own.slices - len(rows), scope_title(column.scope, findings)
        sections.append(Heading(f"By {column.scope['by']}{f': {title}' if title else ''}"))
        allowed = f"Ranges and p-values allow for all {own.family:,} slices being tested."
        left_out = f" The {unlisted:,} that show no fault are not listed." if unlisted else ""
        sections.append(Paragraph(f"{lead_and_rest(column)[0]} {allowed}{left_out}"))
        sections += [Table(["Slice", *_HEADER], rows, numeric={2, 3, 4, 5, 6})] if rows else []
    return sections


def _slices(column: Finding, findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Return the `calibration` of each of a column's slices, and the `departure` of each."""
    own = [f for f in findings if "slice" in f.scope and f.scope.items() >= column.scope.items()]
    return own[::2], own[1::2]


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
