"""The layout of the findings, for a terminal, a page and a pull request."""

from collections.abc import Iterator, Mapping, Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers as asking
from trueplumb.phrases import counted, listed, percent
from trueplumb.refactor import findings as typed
from trueplumb.refactor.records import Line
from trueplumb.refactor.review.kinds import is_odd
from trueplumb.refactor.sections.causes import step_for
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

_ON_SCREEN, _THIN_ON_SCREEN, _LINES_ON_SCREEN, _KINDS_ON_SCREEN = 12, 4, 6, 3
_WORST_FIRST: dict[str | None, int] = {"FAILS": 0, "INCONCLUSIVE": 1, "HOLDS": 2}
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
    every = {name: typed.FunctionDetails.of(finding) for name, finding in functions.items()}
    order = sorted(every, key=lambda n: (not every[n].edited, _WORST_FIRST[functions[n].verdict]))
    failing, thin = ([n for n in order if functions[n].verdict == v] for v in [*_WORST_FIRST][:2])
    alone = len(functions) == 1
    said = [f.text for f in functions.values() if alone and (f.n or f.verdict != "HOLDS")]
    said += [gap for gap in details.gaps if gap not in whole.text]
    if not failing:
        said += dict.fromkeys(filter(None, (step_for(gap, details.causes) for gap in details.gaps)))
    if whole.verdict == "HOLDS" and whole.n:
        said.append("This is evidence, not proof.")
    title = f"the {details.candidate} rewrite{f' by {details.by}' if details.by else ''}"
    yield Ruling(whole.verdict or "INCONCLUSIVE", whole.text, said, title if whole.scope else None)
    if len(functions) > 1:
        # A function that merely uses what was edited takes a row on the screen only if it matters.
        rows = [n for n in order if every[n].edited or functions[n].verdict != "HOLDS" or not short]
        rows = rows if len(order) > _ON_SCREEN and rows else order
        yield _counts({name: functions[name] for name in rows}, findings)
        others = f"{counted(len(order) - len(rows), 'other function')} with a HOLDS use the edit. "
        yield Paragraph(others + _TERMS if len(rows) < len(order) else _TERMS)
    told = [*failing, *thin[:_THIN_ON_SCREEN]][:_ON_SCREEN] if short else [*failing, *thin]
    shown: list[object] = []
    for name in told:
        if not alone:
            yield Paragraph(f"{name}: {functions[name].text}")
        drifts, odd = every[name].drifts, [is_odd(own.steps) for own in every[name].observed]
        most = len(drifts) if not short else _KINDS_ON_SCREEN if len(failing) < 4 else 1
        for number, drift in enumerate(drifts[:most], 1):
            # A witness with a number such as 1e308 is left to the report, beside a usual one.
            is_aside = short and any(odd[number - 1 : number]) and not odd[0]
            if drift not in shown and not is_aside:
                shown.append(drift)
                yield _witness(drift, f"Drift {number} of {len(drifts)}" if drifts[1:] else "")
        if name in thin and (lines := every[name].unreached) and not (short and lines in shown):
            shown.append(lines)
            yield _unreached(lines, short)
    if len(told) < len(failing) + len(thin):
        yield Paragraph("The report has the details of the other functions.")
    for review in (*(own.review for own in every.values()), details.review):
        for text, why in review.waived.items() if review else ():
            yield Paragraph(f"Accepted: {text.rstrip('.')}. {why}")
    yield from _review(every, short)
    yield Notes([*details.notes, *(_stray(own.stray) for own in every.values() if own.stray)])


def _review(every: Mapping[str, typed.FunctionDetails], short: bool) -> Iterator[ScreenSection]:
    """Yield the drifts that were accepted, and how to accept the others."""
    for name, details in every.items():
        for drift in details.review.accepted[: 1 if short else None] if details.review else ():
            yield Paragraph(f"Accepted in {name}: {_one_line(plain(drift.steps))}. {drift.why}")
            if not short:
                yield _witness(witness_of(drift))
    drifts = [drift for own in every.values() if own.review for drift in own.observed]
    if short and drifts:
        how = " --tolerance 1e-9" if drifts[0].rounding else ""
        what = (
            "Floats differ in their last digits. If that does no harm" if how else "If it is meant"
        )
        yield Paragraph(f'{what}: trueplumb accept{how} --why "..."')


def _counts(functions: Mapping[str, Finding], findings: Sequence[Finding]) -> Table:
    scores, rows = typed.by_function(findings, "mutation_score"), []
    for name, finding in functions.items():
        counts = typed.FunctionDetails.of(finding)
        is_counted = finding.n and finding.verdict != "FAILS"
        share = percent(finding.value) if finding.value else "0" if is_counted else ""
        lines = f"{counts.reached_lines} of {counts.changed_lines}" if counts.changed_lines else ""
        caught, held_out = counts.caught + counts.caught_by_probes, counts.held_out
        if not held_out and name in scores:  # The first release counted them only there.
            caught, held_out = typed.ScoreDetails.of(scores[name]).caught, scores[name].n
        bugs = f"{caught} of {held_out}" if held_out else ""
        probes = "" if counts.proved else f"{finding.n:,}"
        rows.append([name, finding.verdict or "", probes, share, lines, bugs, _note(counts)])
    header = ["Function", "Verdict", "Probes", "Drifting", "Lines reached", "Bugs caught", "Note"]
    width = len(header) - (not any(row[-1] for row in rows))
    return Table(header[:width], [row[:width] for row in rows], {2, 3, 4, 5})


def _note(details: typed.FunctionDetails) -> str:
    notes = {
        "not edited": not details.edited,
        "same code": details.proved,
        "by its callers": details.through,
        f"now {details.now}": details.now,
        "accepted": details.review and details.review.accepted,
    }
    return ", ".join(note for note, applies in notes.items() if applies)


def _unreached(lines: Sequence[Line], short: bool) -> Table:
    longest, most = (70, _LINES_ON_SCREEN) if short else (None, len(lines))
    rows = []
    for own in lines[:most]:
        note = "  # never false" if own.never_false else ""
        rows.append([f"{own.version}, {own.file}:{own.line}", own.text[:longest] + note])
    if len(lines) > most:
        rows.append([f"and {len(lines) - most} more", ""])
    return Table(["Not reached", "Code"], rows)


def _witness(drift: typed.Witness, title: str = "") -> Code:
    said = [f"# The original {drift.original}", f"# The rewrite  {drift.candidate}"]
    if drift.unsteady:
        said.append("# The rewrite's own result varies from run to run.")
    if drift.clock:
        said.append(f"# The clock starts at {drift.clock}, and local time is US Eastern.")
    start = [f"# {title}", drift.witness] if title else [drift.witness]
    return Code("\n".join([*start, *(line.replace("\n", "\\n") for line in said)]))


def _stray(drift: typed.Witness) -> str:
    return (
        f"No drift, since the input seems unintended: for {_one_line(drift.witness)}, the original "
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
        yield Paragraph("Only what the edit can affect is pinned.")
        folded = f"All {len(rows):,}" if len(rows) > 20 else None
        yield Table(["Name", "Line", "Kind", "Risks", "Pinned"], rows, folded=folded)
