"""What each finding says, and their layout for a terminal, a page and a pull request."""

from collections.abc import Iterator, Mapping, Sequence

from trueplumb.evidence.findings import Captions, Finding
from trueplumb.metrics import sections as shared
from trueplumb.metrics.sections import answers as asking
from trueplumb.phrases import counted, listed, percent, quoted
from trueplumb.refactor import findings as typed
from trueplumb.refactor.records import Line
from trueplumb.refactor.witnesses import plain, witness_of
from trueplumb.report.sections import (
    Code,
    Document,
    Heading,
    Notes,
    Paragraph,
    Ruling,
    ScreenSection,
    Section,
    Table,
)

_EARLIER_METHOD = (
    "An earlier release made these probes, and did not compare clocks, requests or routes. Run "
    "the command again."
)
_ON_SCREEN, _THIN_ON_SCREEN, _LINES_ON_SCREEN = 12, 3, 6
_TERMS = (
    "A probe is an input that both versions ran, and a pin one whose result is kept as a test. The "
    "lines are those that changed. The bugs were planted in the original, to test the pins."
)
_NOT_PROVED = (
    "That the versions agree on every input. Only the probes were run, and a search can miss a "
    "rare value.",
    "Anything about inputs of other types than those listed.",
    "Anything about speed, memory, races between threads, an exception's message, or private "
    "state that no call reads.",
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
    if details.problem or not details.tried:
        text = f"It was not run: {details.problem or 'the run stopped before it was tried'}."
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
    details = typed.FunctionDetails.of(finding)
    probes, pins = counted(finding.n, "probe"), counted(details.pins, "pin")
    reasons = [_reason(key, details) for key in (*finding.unseen, *details.lacks)]
    failed = f"It fails {details.pins_failed:,} of {pins}"
    if details.observed and finding.value is not None and (details.pins_failed or details.drifting):
        others = f"{counted(finding.n, 'other probe')} ({percent(finding.value)})"
        text = f"{failed}, and drifts on {details.drifting:,} of {others}."
    elif details.observed:
        text = f"{failed}." if details.pins_failed else "It drifts."
    elif reasons and not details.seconds and not finding.n:
        text = f"It was not probed: {reasons[0]}."
    elif reasons:
        text = f"No drift was confirmed in {probes}, but {'; and '.join(reasons)}."
    else:
        text = (
            f"No drift in {probes} and {pins}. They reached {details.reached_lines:,} of "
            f"{counted(details.changed_lines, 'changed line')}, and the pins caught "
            f"{_caught(details.caught, details.held_out)}."
        )
        if details.owners:
            text += f" The other lines are in {listed(details.owners)}, with a HOLDS of its own."
    drifts = [witness_of(drift) for drift in details.observed]
    return finding.worded(
        text,
        unseen=[f"{finding.scope['function']}: {part}." for part in reasons[: len(finding.unseen)]],
        witness=drifts[0].witness if drifts else None,
        drifts=[drift.dump() for drift in drifts],
        stray=details.observed_stray and witness_of(details.observed_stray).dump(),
    )


def _reason(key: str, details: typed.FunctionDetails) -> str:
    """Say what keeps a function from holding. What is no key is in words already."""
    such = f", such as {details.raised}" if details.raised else ""
    if "NameError" in such:
        such += " (is an import missing?)"
    flaky, failed = counted(details.flaky, "probe"), counted(details.pins_failed, "pin")
    missed, lines = len(details.unreached), counted(details.changed_lines, "changed line")
    return {
        "stopped": "the run stopped before it was probed",
        "returns_function": "it returns a function, which was not called",
        "returns_opaque": "it returns an object that cannot be looked into",
        "flaky": f"with the same seeds, {flaky} differed in what varies from run to run",
        "pins_failed": f"it fails {failed}, by no drift that could be confirmed",
        "unreached": f"{missed:,} of {lines} {'was' if missed == 1 else 'were'} not wholly reached",
        "no_bugs": "no bug could be planted to test the pins",
        "few_caught": f"the pins caught {_caught(details.caught, details.held_out)}, too few",
        "all_raised": f"the original raised an exception on every one{such}",
    }.get(key, key)


def _caught(caught: int, held_out: int) -> str:
    return f"{caught:,} of {counted(held_out, 'held-out bug')}"


def _score(finding: Finding) -> Finding:
    score = typed.ScoreDetails.of(finding)
    text = f"The pins caught {_caught(score.caught, finding.n)}"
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


def document_of(findings: Sequence[Finding]) -> Document:
    """Return the report."""
    wholes, survey = typed.candidates_in(findings), [f.text for f in findings if f.id == "survey"]
    screen = [part for whole in wholes for part in _verdict(whole, findings, short=True)]
    screen.append(Notes([*_cautions(findings), *asking.notes(findings), *survey]))
    page: list[Section] = [part for whole in wholes for part in _verdict(whole, findings)]
    page += [*_not_proved(findings), *_pins_and_bugs(findings), *_survey(findings)]
    if said := [f.text for f in findings if f.id in ("model", "answered", "spend", "latency")]:
        page += [Heading("The asking"), Notes([*dict.fromkeys([*said, *asking.notes(findings)])])]
    name = listed([typed.CandidateDetails.of(wholes[0]).candidate])
    subject = "Do the model's rewrites" if wholes[0].scope else f"Does {name}"
    return Document(f"{subject} behave as before?", " ".join(survey), screen, page)


def pull_request(subject: str, whole: Finding, findings: Sequence[Finding]) -> Document:
    """Return what a reviewer is told of one candidate."""
    said = [f.text for f in findings if f.id in ("mutation_score", "survey") and not f.scope]
    page = [*_verdict(whole, findings), Paragraph(" ".join(said)), *_not_proved(findings)]
    return Document(f"Refactor: {subject}", "Checked with trueplumb refactor.", [], page)


def _verdict(
    whole: Finding, findings: Sequence[Finding], short: bool = False
) -> Iterator[ScreenSection]:
    """Yield a candidate's verdict, with each function's counts, witnesses and unreached lines."""
    details = typed.CandidateDetails.of(whole)
    functions = typed.by_function(findings, whole.id, whole)
    failing, thin, sound = (
        [name for name in functions if functions[name].verdict == verdict]
        for verdict in ("FAILS", "INCONCLUSIVE", "HOLDS")
    )
    every = {name: typed.FunctionDetails.of(functions[name]) for name in (*failing, *thin, *sound)}
    alone = len(functions) == 1
    said = [finding.text for finding in functions.values() if alone]
    said += [gap for gap in details.gaps if gap not in whole.text]
    if whole.verdict == "HOLDS":
        said.append("This is evidence, not proof.")
    title = f"the {details.candidate} rewrite{f' by {details.by}' if details.by else ''}"
    yield Ruling(whole.verdict or "INCONCLUSIVE", whole.text, said, title if whole.scope else None)
    if len(functions) > 1:
        yield _counts({name: functions[name] for name in every}, findings)
        yield Paragraph(_TERMS)
    told = [*failing, *thin[:_THIN_ON_SCREEN]][:_ON_SCREEN] if short else [*failing, *thin]
    shown = []
    for name in told:
        if not alone:
            yield Paragraph(f"{name}: {functions[name].text}")
        yield from map(_witness, every[name].drifts[: 1 if short and not alone else None])
        if name in thin and (lines := every[name].unreached) and not (short and lines in shown):
            shown.append(lines)
            yield _unreached(lines, short)
    if len(told) < len(failing) + len(thin):
        yield Paragraph("The report has the details of the other functions.")
    yield Notes([*details.notes, *(_stray(own.stray) for own in every.values() if own.stray)])


def _counts(functions: Mapping[str, Finding], findings: Sequence[Finding]) -> Table:
    scores, rows = typed.by_function(findings, "mutation_score"), []
    for name, finding in functions.items():
        counts, score = typed.FunctionDetails.of(finding), scores[name]
        share = "" if finding.value is None else percent(finding.value) if finding.value else "0"
        lines = f"{counts.reached_lines} of {counts.changed_lines}" if counts.changed_lines else ""
        bugs = f"{typed.ScoreDetails.of(score).caught} of {score.n}" if score.n else ""
        rows.append([name, finding.verdict or "", f"{finding.n:,}", share, lines, bugs])
    header = ["Function", "Verdict", "Probes", "Drifting", "Lines reached", "Bugs caught"]
    return Table(header, rows, {2, 3, 4, 5})


def _unreached(lines: Sequence[Line], short: bool) -> Table:
    longest, most = (70, _LINES_ON_SCREEN) if short else (None, len(lines))
    rows = [[f"{own.version}, {own.file}:{own.line}", own.text[:longest]] for own in lines[:most]]
    if len(lines) > most:
        rows.append([f"and {len(lines) - most} more", ""])
    return Table(["Not reached", "Code"], rows)


def _witness(drift: typed.Witness) -> Code:
    said = [f"# The original {drift.original}", f"# The rewrite  {drift.candidate}"]
    if drift.unsteady:
        said.append("# The rewrite's own result varies from run to run.")
    if drift.clock:
        said.append(f"# The clock starts at {drift.clock}, and local time is US Eastern.")
    return Code("\n".join([drift.witness, *(line.replace("\n", "\\n") for line in said)]))


def _stray(drift: typed.Witness) -> str:
    return (
        f"No drift, since the types seem unintended: for {_one_line(drift.witness)}, the original "
        f"{drift.original[:100]} and the rewrite {drift.candidate[:100]}."
    )


def _one_line(probe: str) -> str:
    return probe.replace("\n", "; ")[:200]


def _not_proved(findings: Sequence[Finding]) -> list[Section]:
    """Return the limits of the evidence: those of every run, and those of this one."""
    limits, scores = [*_NOT_PROVED], typed.by_function(findings, "mutation_score").values()
    if survived := sum(len(typed.ScoreDetails.of(score).survivors) for score in scores):
        limits.append(f"That the pins catch every bug: they missed {survived:,} of those planted.")
    for finding in (f for f in findings if f.id == "refactor" and not f.gates):
        if unfinished := typed.FunctionDetails.of(finding).unfinished:
            limits.append(
                f"Anything about {counted(unfinished, 'probe')} of {finding.scope['function']} "
                "that ran out of time or memory, or ended the original's process."
            )
    notes = Notes([*dict.fromkeys(limits), *_cautions(findings)])
    return [Heading("What this does not prove"), notes]


def _cautions(findings: Sequence[Finding]) -> Iterator[str]:
    yield from (n for f in findings if f.id == "survey" for n in typed.SurveyDetails.of(f).notes)
    for name, finding in typed.by_function(findings, "pins").items():
        if (pinned := typed.PinsDetails.of(finding)).example:
            yield (
                f"{name} is flaky: {counted(pinned.flaky, 'probe')} did not do the same in every "
                f"run of the original, such as {_one_line(pinned.example)}. Its pins leave out "
                "what varies, and the versions were compared on the same seeds."
            )


def _pins_and_bugs(findings: Sequence[Finding]) -> Iterator[Section]:
    scores = typed.by_function(findings, "mutation_score")
    if pinned := typed.by_function(findings, "pins"):
        yield Heading("Pins, and the bugs planted to test them")
    for name, finding in pinned.items():
        details, text = typed.PinsDetails.of(finding), finding.text
        yield Heading(name, minor=True)
        if details.signatures:
            yield Code("\n".join(["# The inputs were drawn as:", *details.signatures]))
        if details.recorded:
            text += f" The tests gave {details.recorded:,} of them."
        yield Paragraph(f"{text} {scores[name].text}" if name in scores else text)
        if name in scores and (bugs := typed.ScoreDetails.of(scores[name]).survivors):
            rows = [
                [f"{b.file}:{b.line}", b.was, b.now, "yes" if b.held_out else "no"] for b in bugs
            ]
            yield Paragraph("These survived. Some may not change what the code does.")
            yield Table(["Line", "Was", "Planted", "Held out"], rows)


def _survey(findings: Sequence[Finding]) -> Iterator[Section]:
    for finding in (f for f in findings if f.id == "survey"):
        rows = []
        for entry in typed.SurveyDetails.of(finding).entries:
            kind = ": ".join(filter(None, (entry.kind, listed(entry.methods, most=30))))
            place, pinned = f"{entry.file}:{entry.line}", "yes" if entry.examined else "no"
            rows.append([entry.label, place, kind, ", ".join(entry.risks), pinned])
        yield Heading("Survey")
        yield Paragraph(
            "What did not change is not pinned, and a private function is examined through its "
            "callers."
        )
        folded = f"All {len(rows):,}" if len(rows) > 20 else None
        yield Table(["Name", "Line", "Kind", "Risks", "Pinned"], rows, folded=folded)
