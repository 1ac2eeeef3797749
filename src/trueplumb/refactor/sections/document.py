"""Lay the findings out, for a terminal, a page and a pull request."""

from collections.abc import Iterator, Mapping, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers as asking
from trueplumb.phrases import counted, listed, percent
from trueplumb.refactor import findings as typed
from trueplumb.refactor.records import Line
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


def document_of(findings: Sequence[Finding]) -> Document:
    """Return the report."""
    wholes, survey = typed.candidates_in(findings), [f.text for f in findings if f.id == "survey"]
    screen = [part for whole in wholes for part in _verdict(whole, findings, short=True)]
    screen.append(Notes([*_cautions(findings), *asking.notes(findings), *survey]))
    page: list[Section] = [part for whole in wholes for part in _verdict(whole, findings)]
    page += [*_not_proved(findings), *_pins(findings), *_survey(findings)]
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
        yield _functions({name: functions[name] for name in every}, findings)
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


def _functions(functions: Mapping[str, Finding], findings: Sequence[Finding]) -> Table:
    scores, rows = typed.by_function(findings, "mutation_score"), []
    for name, finding in functions.items():
        own, score = typed.FunctionDetails.of(finding), scores[name]
        share = "" if finding.value is None else percent(finding.value) if finding.value else "0"
        lines = f"{own.reached_lines} of {own.changed_lines}" if own.changed_lines else ""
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
        if (own := typed.PinsDetails.of(finding)).example:
            yield (
                f"{name} is flaky: {counted(own.flaky, 'probe')} did not do the same in every run "
                f"of the original, such as {_one_line(own.example)}. Its pins leave out what "
                "varies, and the versions were compared on the same seeds."
            )


def _pins(findings: Sequence[Finding]) -> Iterator[Section]:
    scores = typed.by_function(findings, "mutation_score")
    if pinned := typed.by_function(findings, "pins"):
        yield Heading("Pins, and the bugs planted to test them")
    for name, finding in pinned.items():
        own, text = typed.PinsDetails.of(finding), finding.text
        yield Heading(name, minor=True)
        if own.signatures:
            yield Code("\n".join(["# The inputs were drawn as:", *own.signatures]))
        if own.recorded:
            text += f" The tests gave {own.recorded:,} of them."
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
        for own in typed.SurveyDetails.of(finding).entries:
            kind = f"{own.kind}: {listed(own.methods, most=30)}" if own.methods else own.kind
            pinned = "yes" if own.examined else "no"
            rows.append([own.label, f"{own.file}:{own.line}", kind, ", ".join(own.risks), pinned])
        yield Heading("Survey")
        yield Paragraph(
            "What did not change is not pinned, and a private function is examined through its "
            "callers."
        )
        folded = f"All {len(rows):,}" if len(rows) > 20 else None
        yield Table(["Name", "Line", "Kind", "Risks", "Pinned"], rows, folded=folded)
