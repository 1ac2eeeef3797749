"""What each finding says."""

from collections.abc import Mapping, Sequence

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics import sections as shared
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.refactor import findings as typed
from trueplumb.refactor.records import Review
from trueplumb.refactor.sections.causes import keys_of, noticed, reason_of, step_for
from trueplumb.refactor.witnesses import plain, witness_of

_MOST_REASONS = 4
_EARLIER_METHOD = (
    "An earlier release made these probes, and did not compare clocks, requests or routes. Run "
    "the command again."
)


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its words. A candidate's repeat those of its functions."""
    wording = {"refactor": _function, "mutation_score": _score, "survey": _sandbox, "pins": _pinned}
    with_usage = shared.worded(findings)
    parts = [wording[f.id](f) if f.id in wording and not f.gates else f for f in with_usage]
    return [_candidate(f, typed.by_function(parts, f.id, f)) if f.gates else f for f in parts]


def _candidate(finding: Finding, functions: Mapping[str, Finding]) -> Finding:
    details = typed.CandidateDetails.of(finding)
    gaps = [*details.gaps, _EARLIER_METHOD] if "earlier_method" in finding.unseen else details.gaps
    failing = [name for name, f in functions.items() if f.verdict == "FAILS"]
    reviews = [own for f in functions.values() if (own := typed.FunctionDetails.of(f).review)]
    reviews += [details.review] if details.review else []
    if details.problem or not details.tried:
        text = f"It was not run: {details.problem or 'the run stopped before it was tried'}."
    elif failing:
        text = f"It behaves differently in {listed(map(quoted, failing))}."
    elif thin := [name for name, f in functions.items() if f.verdict == "INCONCLUSIVE"]:
        text = f"No drift was confirmed, but the evidence is too thin for {listed(thin)}."
    elif gaps:
        text = f"No drift was found, but a part of the change was not examined. {' '.join(gaps)}"
    elif functions and (finding.n or _apart(reviews)):
        probes = f"{counted(finding.n, 'probe')} of " if finding.n else ""
        text = f"No drift in {probes}{listed(functions)}{_apart(reviews)}."
    elif functions:
        text = f"The edit changes nothing that runs in {listed(functions)}."
    elif finding.verdict == "HOLDS":
        text = f"The edit changes nothing that runs{_apart(reviews)}, so nothing had to be probed."
        if details.notes:
            text = f"The edit only adds code{_apart(reviews)}, so nothing had to be probed."
    else:
        text = "No function that was to be examined has changed, so nothing was probed."
    unseen = [*gaps, *(part for f in functions.values() for part in f.unseen)]
    witness = Captions.of(functions[failing[0]]).witness if failing else None
    return finding.worded(text, unseen=unseen, witness=witness)


def _function(finding: Finding) -> Finding:
    details, name = typed.FunctionDetails.of(finding), finding.scope["function"]
    if details.observed:
        text = _failing(finding, details)
    elif keys := keys_of(finding):
        reasons = "; and ".join(reason_of(key, details) for key in keys[:_MOST_REASONS])
        reasons += f"; and {len(keys) - _MOST_REASONS} more" if keys[_MOST_REASONS:] else ""
        is_probed = details.seconds or finding.n
        start = f"No drift was confirmed in {counted(finding.n, 'probe')}, but"
        step = next(filter(None, (step_for(key, details.causes) for key in keys)), "")
        text = f"{start if is_probed else 'It was not probed:'} {reasons}. {step}".rstrip()
    else:
        text = _holding(finding, details)
    drifts = [witness_of(drift) for drift in details.observed]
    return finding.worded(
        text,
        unseen=[f"{name}: {reason_of(key, details)}." for key in finding.unseen],
        witness=drifts[0].witness if drifts else None,
        drifts=[drift.dump() for drift in drifts],
        stray=details.observed_stray and witness_of(details.observed_stray).dump(),
    )


def _failing(finding: Finding, details: typed.FunctionDetails) -> str:
    failed = f"It fails {details.pins_failed:,} of {counted(details.pins, 'pin')}"
    if finding.value:
        others = f"{counted(finding.n, 'other probe')} ({percent(finding.value)})"
        text = f"{failed}, and drifts on {details.drifting:,} of {others}."
    else:
        text = f"{failed}." if details.pins_failed else "It drifts."
    if details.through:
        text += f" That shows through {listed(details.through)}."
    if details.review and details.review.reopened:
        text += " A drift of it was accepted, but it has been edited since."
    return text


def _holding(finding: Finding, details: typed.FunctionDetails) -> str:
    if details.proved:
        return "Its edit changes nothing that runs."
    if details.review and details.review.every:
        return "Whatever this edit changes was accepted, so it was not searched."
    through = f" of {listed(details.through)}" if details.through else ""
    apart = _apart([details.review] if details.review else [])
    text = (
        f"No drift in {counted(finding.n, 'probe')} and {counted(details.pins, 'pin')}{through}"
        f"{apart}. They reached {details.reached_lines:,} of "
        f"{counted(details.changed_lines, 'changed line')}"
    )
    text += f", and caught {noticed(details)}." if details.held_out else "."
    if details.owners:
        text += f" The other lines are in {listed(details.owners)}, with a HOLDS of its own."
    return text


def _apart(reviews: Sequence[Review]) -> str:
    """Say what differs all the same."""
    accepted = sum(len(own.accepted) for own in reviews)
    parts = [counted(accepted, "accepted drift")] if accepted else []
    if waived := sum(len(own.waived) for own in reviews):
        parts.append(counted(waived, "accepted change"))
    used = [own.tolerance for own in reviews if own.tolerance and (own.probes or own.pins)]
    if used:
        parts.append(f"floats that differ by up to {max(used):g}")
    return f", apart from {' and '.join(parts)}" if parts else ""


def _score(finding: Finding) -> Finding:
    score = typed.ScoreDetails.of(finding)
    text = f"The pins caught {score.caught:,} of {counted(finding.n, 'held-out bug')}"
    if score.planted > finding.n:
        text += f". Of {score.planted - finding.n:,} more, they caught {score.at_once:,} at once"
    if score.strengthened:
        text += f", and {score.strengthened:,} more once they were strengthened"
    return finding.worded(f"{text}." if score.planted else "No bug was planted.")


def _sandbox(finding: Finding) -> Finding:
    survey = typed.SurveyDetails.of(finding)
    text = f"The code ran under Python {survey.python}, "
    if survey.isolated:
        text += f"confined by {listed(survey.isolation)}."
    else:
        but = f" but {listed(survey.isolation)}" if survey.isolation else ""
        text += f"with no isolation{but}: only limits, and a guard against accidents."
    if "nebius" in survey.isolation:
        text += " The Nebius back end had never been run against the service when it was released."
    return finding.worded(text)


def _pinned(finding: Finding) -> Finding:
    pinned = typed.PinsDetails.of(finding)
    pins = f"{counted(finding.n, 'pin')}, each run {pinned.runs} times"
    has = f"no pins: {pinned.problem}" if pinned.problem else pins
    example = plain(pinned.example_steps) if pinned.example_steps else None
    return finding.worded(f"{finding.scope['function']} has {has}.", example=example)
