"""What each finding says."""

from collections.abc import Mapping, Sequence

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics import sections as shared
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.refactor import findings as typed
from trueplumb.refactor.sections.witnesses import plain, witness_of

_EARLIER_METHOD = (
    "An earlier release made these probes, and did not compare clocks, requests or routes. Run "
    "the command again."
)


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its words. A candidate's repeat those of its functions."""
    wording = {"refactor": _function, "mutation_score": _score, "survey": _survey, "pins": _pins}
    own = shared.worded(findings)
    parts = [wording[f.id](f) if f.id in wording and not f.gates else f for f in own]
    return [_candidate(f, typed.by_function(parts, f.id, f)) if f.gates else f for f in parts]


def _candidate(finding: Finding, functions: Mapping[str, Finding]) -> Finding:
    own = typed.CandidateDetails.of(finding)
    gaps = [*own.gaps, _EARLIER_METHOD] if "earlier_method" in finding.unseen else own.gaps
    failing = [name for name, f in functions.items() if f.verdict == "FAILS"]
    if own.problem or not own.tried:
        text = f"It was not run: {own.problem or 'the run stopped before it was tried'}."
    elif failing:
        text = f"It behaves differently in {listed(map(quoted, failing))}."
    elif thin := [name for name, f in functions.items() if f.verdict == "INCONCLUSIVE"]:
        text = f"No drift was confirmed, but the evidence is too thin for {listed(thin)}."
    elif gaps:
        text = f"No drift was found, but a part of the change was not examined. {' '.join(gaps)}"
    elif functions:
        text = f"No drift in {counted(finding.n, 'probe')} of {listed(functions)}."
    else:
        text = "No function that was to be examined has changed, so nothing was probed."
    unseen = [*gaps, *(part for f in functions.values() for part in f.unseen)]
    witness = Captions.of(functions[failing[0]]).witness if failing else None
    return finding.worded(text, unseen=unseen, witness=witness)


def _function(finding: Finding) -> Finding:
    own = typed.FunctionDetails.of(finding)
    probes, pins = counted(finding.n, "probe"), counted(own.pins, "pin")
    reasons = [_reason(key, own) for key in (*finding.unseen, *own.lacks)]
    if own.observed and finding.value is not None and (own.pins_failed or own.drifting):
        text = (
            f"It fails {own.pins_failed:,} of {pins}, and drifts on {own.drifting:,} of "
            f"{counted(finding.n, 'other probe')} ({percent(finding.value)})."
        )
    elif own.observed:
        text = f"It fails {own.pins_failed:,} of {pins}." if own.pins_failed else "It drifts."
    elif reasons and not own.seconds and not finding.n:
        text = f"It was not probed: {reasons[0]}."
    elif reasons:
        text = f"No drift was confirmed in {probes}, but {'; and '.join(reasons)}."
    else:
        text = (
            f"No drift in {probes} and {pins}. They reached {own.reached_lines:,} of "
            f"{counted(own.changed_lines, 'changed line')}, and the pins caught "
            f"{_caught(own.caught, own.held_out)}."
        )
        if own.owners:
            text += f" The other lines are in {listed(own.owners)}, with a HOLDS of its own."
    drifts = [witness_of(drift) for drift in own.observed]
    return finding.worded(
        text,
        unseen=[f"{finding.scope['function']}: {part}." for part in reasons[: len(finding.unseen)]],
        witness=drifts[0].witness if drifts else None,
        drifts=[drift.dump() for drift in drifts],
        stray=own.observed_stray and witness_of(own.observed_stray).dump(),
    )


def _reason(key: str, own: typed.FunctionDetails) -> str:
    """Say what keeps a function from holding. What is no key is in words already."""
    such = f", such as {own.raised}" if own.raised else ""
    if "NameError" in such:
        such += " (is an import missing?)"
    return {
        "stopped": "the run stopped before it was probed",
        "returns_function": "it returns a function, which was not called",
        "returns_opaque": "it returns an object that cannot be looked into",
        "flaky": f"with the same seeds, {counted(own.flaky, 'probe')} differed in what varies from "
        "run to run",
        "pins_failed": f"it fails {counted(own.pins_failed, 'pin')}, by no drift that could be "
        "confirmed",
        "unreached": f"{len(own.unreached):,} of {counted(own.changed_lines, 'changed line')} "
        f"{'was' if len(own.unreached) == 1 else 'were'} not wholly reached",
        "no_bugs": "no bug could be planted to test the pins",
        "few_caught": f"the pins caught {_caught(own.caught, own.held_out)}, too few",
        "all_raised": f"the original raised an exception on every one{such}",
    }.get(key, key)


def _caught(caught: int, held_out: int) -> str:
    return f"{caught:,} of {counted(held_out, 'held-out bug')}"


def _score(finding: Finding) -> Finding:
    own = typed.ScoreDetails.of(finding)
    text = f"The pins caught {_caught(own.caught, finding.n)}"
    if own.planted > finding.n:
        text += f". Of {own.planted - finding.n:,} more, they caught {own.at_once:,} at once"
    if own.strengthened:
        text += f", and {own.strengthened:,} more once they were strengthened"
    return finding.worded(f"{text}." if own.planted else "No bug was planted.")


def _survey(finding: Finding) -> Finding:
    own = typed.SurveyDetails.of(finding)
    text = f"The code ran under Python {own.python}, "
    if own.isolated:
        text += f"confined by {listed(own.isolation)}."
    else:
        but = f" but {listed(own.isolation)}" if own.isolation else ""
        text += f"with no isolation{but}: only limits, and a guard against accidents."
    if "nebius" in own.isolation:
        text += " The Nebius back end had never been run against the service when it was released."
    return finding.worded(text)


def _pins(finding: Finding) -> Finding:
    own = typed.PinsDetails.of(finding)
    pins = f"{counted(finding.n, 'pin')}, each run {own.runs} times"
    text = f"{finding.scope['function']} has {f'no pins: {own.problem}' if own.problem else pins}."
    return finding.worded(text, example=plain(own.example_steps) if own.example_steps else None)
