"""The sentences of a threshold: one that was sought, or a policy's that was checked."""

from collections.abc import Iterator

from trueplumb.calibration.findings import CheckDetails, PromiseDetails, ThresholdDetails
from trueplumb.calibration.sections.phrases import (
    FILL_IN,
    FRESH_ROWS,
    about_rows,
    acted_on,
    no_rows,
    reuse_warning,
    unscored_rows,
    where,
)
from trueplumb.evidence.findings import Finding
from trueplumb.phrases import (
    counted,
    exact_percent,
    listed,
    percent,
    percent_bound,
    quoted,
    sureness,
)
from trueplumb.spelling import named


def threshold(finding: Finding) -> Finding:
    """Say what to act on and what that promises, or what stands in the way."""
    if ThresholdDetails.of(finding).of_policy:
        own = CheckDetails.of(finding)
        gaps = {
            "empty": no_rows(own.empty),
            "reused": "These rows made the policy.",
            "unsliced": f"Its promise is for each slice, so add {named('by', own.unsliced)}.",
        }
        unseen = [gaps[key] for key in finding.unseen]
        sentences = list(_checked(finding, own, unseen))
    else:
        sought = PromiseDetails.of(finding)
        unseen = [no_rows(sought.empty)] if sought.empty else []
        sentences = list(
            (_promised if finding.verdict == "HOLDS" else _unpromised)(finding, sought)
        )
    return finding.worded(" ".join(sentences), unseen=unseen, lead=sentences[0])


def _promised(finding: Finding, own: PromiseDetails) -> Iterator[str]:
    yield (
        f"Act where {acted_on(finding.scope, finding.value or 0, own.after_map)}: that "
        f"automates {percent(own.coverage)} of rows and errs on at most "
        f"{exact_percent(own.max_error)} of them{_in_each_slice(own)}."
    )
    by_rows = f", by the {_rows(finding, own)}" if own.held_out else ""
    yield f"This holds {sureness(finding.alpha or 0)}{by_rows}. {_observed(own)}"
    yield from _left_alone(own)
    yield from unscored_rows(own.unscored)
    if own.blind_error is not None:
        yield (
            f"Beware: always answering {quoted(own.blind_label)} errs on only "
            f"{percent(own.blind_error)}, so this limit asks little. A cost matrix weighs the rare "
            "mistakes."
        )


def _unpromised(finding: Finding, own: PromiseDetails) -> Iterator[str]:
    limit, sliced = exact_percent(own.max_error), _in_each_slice(own)
    yield f"On {_rows(finding, own)}, no threshold can promise at most {limit} error{sliced}."
    yield "This is not a pass."
    if own.empty:
        yield no_rows(own.empty)
    yield from unscored_rows(own.unscored)
    if own.empty:
        return
    if (weakest := own.weakest) is not None:
        place, rows = f"Where {where([weakest])}", counted(weakest.rows or 0, "row")
        if weakest.too_small:
            yield f"{place}, {rows} can promise nothing, whatever the threshold."
            yield "Add rows to that slice, or merge it with another."
            return
        yield (
            f"{place}, the likeliest threshold acts on {weakest.automated:,} of {rows} and errs on "
            f"{weakest.errors:,}."
        )
    if own.lowest_error is not None:
        yield (
            f"The lowest error that they can promise is {exact_percent(own.lowest_error)}, on "
            f"the surest {percent(own.lowest_coverage or 0)} of rows."
        )
    if finding.rows_needed:
        about = about_rows(finding.rows_needed, grouped=own.grouped)
        yield f"{about} would do for {limit}, if these are typical."
    elif own.unscored:
        yield FILL_IN
    else:
        yield "More rows are unlikely to help: no threshold here seems to err so seldom."


def _checked(finding: Finding, own: CheckDetails, unseen: list[str]) -> Iterator[str]:
    whose = "its promise" if own.promised else "the limit"
    claim = f"{whose} of at most {exact_percent(own.max_error)} error{_in_each_slice(own)}"
    if not own.automated:
        yield f"The policy acts on none of these rows, so they cannot test {claim}."
        yield "This is not a pass."
        return
    if finding.verdict == "HOLDS":
        lead, advice = f"The policy keeps {claim}.", _left_alone(own)
    elif finding.verdict == "FAILS":
        lead, advice = f"The policy breaks {claim}.", ["Set a new threshold on rows like these."]
    elif own.overlap:
        lead = f"Rows that made the policy cannot show that it keeps {claim}. This is not a pass."
        advice = [FRESH_ROWS]
    else:
        lead = f"These rows cannot tell whether the policy keeps {claim}. This is not a pass."
        advice = [*unseen, FILL_IN] if own.unscored else unseen
    yield lead
    if own.overlap:
        yield reuse_warning(own.overlap)
    low, high = own.error_bounds
    yield (
        f"It acts where {acted_on(finding.scope, finding.value or 0, own.after_map)}, which "
        f"is {percent(own.coverage)} of rows. {_observed(own)} Its true error is "
        f"{percent_bound(low, up=False)} to {percent_bound(high, up=True)}, each end "
        f"{sureness(finding.alpha or 0)}."
    )
    yield from unscored_rows(own.unscored)
    if (weakest := own.weakest) is not None:
        yield f"Where {where([weakest])}, it errs on {weakest.errors:,} of {weakest.automated:,}."
    yield from advice
    if finding.rows_needed:
        yield f"About {finding.rows_needed:,} rows would settle it."


def _rows(finding: Finding, own: PromiseDetails) -> str:
    return counted(finding.n, "row") + (
        " that did not fit the recalibration" if own.held_out else ""
    )


def _in_each_slice(own: ThresholdDetails) -> str:
    return f" in every slice by {listed(own.by)}" if own.by else ""


def _left_alone(own: ThresholdDetails) -> list[str]:
    idle = [part for part in own.slices if not part.automated]
    return [f"It acts on no row where {where(idle)}."] if idle else []


def _observed(own: ThresholdDetails) -> str:
    return (
        f"Here it errs on {own.errors:,} of {own.automated:,} ({percent(own.observed_error or 0)});"
        f" acting on every row errs on {percent(own.error_without_cut)}."
    )
