"""The sentences of a threshold: one that was sought, or a policy's that was checked."""

from collections.abc import Iterator

import numpy as np

from trueplumb.calibration.findings.threshold import CheckDetails, PromiseDetails, ThresholdDetails
from trueplumb.calibration.options import PER_CLASS
from trueplumb.calibration.sections.phrases import (
    FILL_IN,
    FRESH_ROWS,
    about_rows,
    joined,
    unscored_rows,
    where,
)
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import Overlap
from trueplumb.phrases import (
    counted,
    exact_percent,
    listed,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.report.sections import Section, Table
from trueplumb.spelling import named


def threshold(finding: Finding) -> Finding:
    """Say what to act on and what that promises, or what stands in the way."""
    if ThresholdDetails.of(finding).of_policy:
        return joined(finding, _checked(finding, CheckDetails.of(finding)))
    sentences = _promised if finding.verdict == "HOLDS" else _unpromised
    return joined(finding, sentences(finding, PromiseDetails.of(finding)))


def typed(threshold: float) -> str:
    """Write a threshold with all of its digits."""
    return (
        repr(threshold) if 0 < threshold < 1e-9 else np.format_float_positional(threshold, trim="-")
    )


def each_of(per: str) -> str:
    """Name what has a threshold of its own."""
    return "each class" if per == PER_CLASS else f"each slice by {per}"


def acted_on(finding: Finding, threshold: float | None, recalibrated: bool) -> str:
    """Say which rows a threshold acts on. With None, each slice has its own."""
    stated = "P(yes) or P(no)" if finding.scope["type"] == "noul" else "confidence"
    whose = "answer's recalibrated probability" if recalibrated else f"stated {stated}"
    if threshold is None:
        return f"the {whose} reaches its own threshold"
    return f"the {whose} is {typed(threshold)} or more"


def reuse_warning(overlap: Overlap) -> str:
    """Warn that the rows that made a policy are among those that check it."""
    if overlap == "all":
        return "Beware: these are the very rows that made the policy, so this is no fresh check."
    return (
        f"Beware: about {overlap:.0%} of the rows that made the policy are among these, so this is "
        "no fresh check. Leave them out."
    )


def _promised(finding: Finding, sought: PromiseDetails) -> Iterator[str]:
    yield (
        f"Act where {acted_on(finding, finding.value, sought.after_map)}: that "
        f"automates {percent(sought.coverage)} of rows and errs on at most "
        f"{exact_percent(sought.max_error)} of them{_in_each_slice(sought)}."
    )
    by_rows = f", by the {_rows(finding, sought)}" if sought.held_out else ""
    if sought.per:
        found = ((name, at) for name, at in sought.thresholds.items() if at is not None)
        each = listed((f"{typed(at)} for {quoted(name)}" for name, at in found), longest=80)
        yield f"The thresholds are {each}."
        by_rows = f", for all at once{by_rows}"
    yield f"This holds {sureness(finding.alpha or 0)}{by_rows}. {_observed(sought)}"
    yield from _left_alone(sought)
    yield from unscored_rows(sought.unscored)
    if sought.blind_error is not None:
        yield (
            f"Beware: always answering {quoted(sought.blind_label)} errs on only "
            f"{percent(sought.blind_error)}, so this limit asks little. "
            f"{named('min_recall')} or a cost matrix protects the rare class."
        )


def _unpromised(finding: Finding, sought: PromiseDetails) -> Iterator[str]:
    limit, sliced = exact_percent(sought.max_error), _in_each_slice(sought)
    yield f"On {_rows(finding, sought)}, no threshold can promise at most {limit} error{sliced}."
    yield "This is not a pass."
    yield from finding.unseen
    yield from unscored_rows(sought.unscored)
    if sought.empty:
        return
    if (weakest := sought.weakest) is not None:
        place, rows = f"Where {where([weakest])}", counted(weakest.rows or 0, "row")
        if weakest.too_small:
            yield f"{place}, {rows} can promise nothing, whatever the threshold."
            yield "Add rows to that slice, or merge it with another."
            return
        yield (
            f"{place}, the likeliest threshold acts on {weakest.automated:,} of {rows} and errs on "
            f"{weakest.errors:,}."
        )
    if sought.lowest_error is not None:
        yield (
            f"The lowest error that they can promise is {exact_percent(sought.lowest_error)}, on "
            f"the surest {percent(sought.lowest_coverage or 0)} of rows."
        )
    if finding.rows_needed:
        about = about_rows(finding.rows_needed, grouped=sought.grouped)
        yield f"{about} would do for {limit}, if these are typical."
    elif sought.unscored:
        yield FILL_IN
    else:
        yield "More rows are unlikely to help: no threshold here seems to have so few errors."


def _checked(finding: Finding, check: CheckDetails) -> Iterator[str]:
    whose = "its promise" if check.promised else "the limit"
    claim = f"{whose} of at most {exact_percent(check.max_error)} error{_in_each_slice(check)}"
    if not check.automated:
        yield f"The policy acts on none of these rows, so they cannot test {claim}."
        yield "This is not a pass."
        return
    if finding.verdict == "HOLDS":
        lead, advice = f"The policy keeps {claim}.", _left_alone(check)
    elif finding.verdict == "FAILS":
        lead, advice = f"The policy breaks {claim}.", ["Set a new threshold on rows like these."]
    elif check.overlap:
        lead = f"Rows that made the policy cannot show that it keeps {claim}. This is not a pass."
        advice = [FRESH_ROWS]
    else:
        lead = f"These rows cannot tell whether the policy keeps {claim}. This is not a pass."
        advice = [*finding.unseen, *([FILL_IN] if check.unscored else [])]
    yield lead
    if check.overlap:
        yield reuse_warning(check.overlap)
    yield (
        f"It acts where {acted_on(finding, finding.value, check.after_map)}, which "
        f"is {percent(check.coverage)} of rows. {_observed(check)}"
    )
    if check.error_bounds:
        low, high = check.error_bounds
        yield (
            f"Its true error is {percent_bound(low, up=False)} to {percent_bound(high, up=True)}, "
            f"each end {sureness(finding.alpha or 0)}."
        )
    yield from unscored_rows(check.unscored)
    if (weakest := check.weakest) is not None:
        yield f"Where {where([weakest])}, it errs on {weakest.errors:,} of {weakest.automated:,}."
    yield from advice
    if finding.rows_needed:
        yield f"About {finding.rows_needed:,} rows would settle it."


def own_thresholds(finding: Finding) -> list[Section]:
    """Return the table of each slice's threshold, if each has its own."""
    acting = ThresholdDetails.of(finding)
    rows = [
        [part.slice, "none" if (at := acting.thresholds[part.slice]) is None else typed(at)]
        + [f"{count:,}" for count in (part.rows, part.automated, part.errors)]
        for part in acting.each
    ]
    header = [acting.per or "", "Threshold", "Rows", "Acted on", "Errors"]
    return [Table(header, rows, numeric={1, 2, 3, 4})] if rows else []


def _rows(finding: Finding, sought: PromiseDetails) -> str:
    return counted(finding.n, "held-out row" if sought.held_out else "row")


def _in_each_slice(acting: ThresholdDetails) -> str:
    sliced = f" in every slice by {listed(acting.by)}" if acting.by else ""
    return (f" for {each_of(acting.per)}" if acting.per else "") + sliced


def _left_alone(acting: ThresholdDetails) -> list[str]:
    idle = [part for part in (*acting.each, *acting.slices) if not part.automated]
    return [f"It acts on no row where {where(idle)}."] if idle else []


def _observed(acting: ThresholdDetails) -> str:
    share = percent(acting.observed_error or 0) + (" by weight" if acting.weighted else "")
    here = f"{acting.errors:,} of {acting.automated:,} ({share})"
    overall = percent(acting.error_without_cut)
    return f"Here it errs on {here}; acting on every row errs on {overall}."
