"""Lay the findings out, for a terminal, a page and a pull request."""

from collections.abc import Iterator, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.sections import answers as asking
from trueplumb.phrases import counted, listed, percent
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
    wholes, survey = _wholes(findings), [f for f in findings if f.id == "survey"]
    screen: list[ScreenSection] = [
        s for whole in wholes for s in verdict(whole, findings, short=True)
    ]
    screen.append(Notes([*_cautions(findings), *asking.notes(findings), *(f.text for f in survey)]))
    page: list[Section] = [s for whole in wholes for s in verdict(whole, findings, short=False)]
    page += [*not_proved(findings), *_pins(findings), *_survey(survey), *_asking(findings)]
    names = listed((whole.details["candidate"] for whole in wholes), most=2)
    return Document(
        f"Does {names} behave as before?"
        if not wholes[0].scope
        else "Do the model's rewrites behave as before?",
        " ".join(f.text for f in survey),
        screen,
        page,
    )


def verdict(whole: Finding, findings: Sequence[Finding], *, short: bool) -> Iterator[ScreenSection]:
    """Yield a candidate's verdict, with each function's counts, witnesses and unreached lines."""
    own = [
        f
        for f in findings
        if f.id == "refactor"
        and f.scope
        and f.scope == whole.scope | {"function": f.scope.get("function", "")}
    ]
    own.sort(key=lambda f: ["FAILS", "INCONCLUSIVE", "HOLDS"].index(f.verdict or ""))
    details, alone = whole.details, len(own) == 1
    title = (
        f"the {details['candidate']} rewrite{f' by {by}' if (by := details['by']) else ''}"
        if whole.scope
        else None
    )
    evidence = ["This is evidence, not proof."] * (whole.verdict == "HOLDS")
    gaps = [gap for gap in details["gaps"] if gap not in whole.text]
    yield Ruling(
        whole.verdict or "INCONCLUSIVE",
        whole.text,
        [*(f.text for f in own if alone), *gaps, *evidence],
        title,
    )
    if len(own) > 1:
        yield _functions(own, findings)
        yield Paragraph(_TERMS)
    shown: list[Any] = []
    thin = [finding for finding in own if finding.verdict == "INCONCLUSIVE"]
    for finding in own[: _ON_SCREEN if short else None]:
        if short and finding in thin[_THIN_ON_SCREEN:]:
            break
        if not alone and finding.verdict != "HOLDS":
            yield Paragraph(f"{finding.scope['function']}: {finding.text}")
        for drift in finding.details["drifts"][: 1 if short and not alone else None]:
            yield _witness(drift)
        if finding in thin and (lines := finding.details["unreached"]) and lines not in shown:
            shown += [lines] * short
            yield _unreached(lines, short=short)
    if short and (thin[_THIN_ON_SCREEN:] or any(f.verdict != "HOLDS" for f in own[_ON_SCREEN:])):
        yield Paragraph("The report has the details of the other functions.")
    yield Notes(
        [*details["notes"], *(_stray(f.details["stray"]) for f in own if f.details["stray"])]
    )


def not_proved(findings: Sequence[Finding]) -> list[Section]:
    """Return the limits of the evidence: those of every run, and those of this one."""
    survived = sum(len(f.details["survivors"]) for f in findings if f.id == "mutation_score")
    own = [f"That the pins catch every bug: they missed {survived:,} of those planted."]
    own *= bool(survived)
    for finding in (f for f in findings if f.id == "refactor" and f.details.get("unfinished")):
        own.append(
            f"Anything about {counted(finding.details['unfinished'], 'probe')} of "
            f"{finding.scope['function']} "
            "that ran out of time or memory, or ended the original's process."
        )
    return [
        Heading("What this does not prove"),
        Notes([*_NOT_PROVED, *dict.fromkeys(own), *_cautions(findings)]),
    ]


def _wholes(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.id == "refactor" and finding.gates]


def _functions(own: Sequence[Finding], findings: Sequence[Finding]) -> Table:
    scores = {f.scope.get("function"): f for f in findings if f.id == "mutation_score"}
    rows = []
    for finding in own:
        details, score = finding.details, scores[finding.scope["function"]]
        lines = details["changed_lines"]
        rows.append(
            [
                finding.scope["function"],
                finding.verdict or "",
                f"{finding.n:,}",
                "" if finding.value is None else percent(finding.value) if finding.value else "0",
                f"{details['reached_lines']} of {lines}" * bool(lines),
                f"{score.details['caught']} of {score.n}" * bool(score.n),
            ]
        )
    return Table(
        ["Function", "Verdict", "Probes", "Drifting", "Lines reached", "Bugs caught"],
        rows,
        {2, 3, 4, 5},
    )


def _unreached(lines: Sequence[dict[str, Any]], *, short: bool) -> Table:
    rows = [[f"{own['version']}, {own['file']}:{own['line']}", own["text"]] for own in lines]
    if short:
        more = [[f"and {len(rows) - _LINES_ON_SCREEN} more", ""]] * (len(rows) > _LINES_ON_SCREEN)
        rows = [[place, text[:70]] for place, text in rows[:_LINES_ON_SCREEN]] + more
    return Table(["Not reached", "Code"], rows)


def _witness(drift: dict[str, Any]) -> Code:
    said = [f"# The original {drift['original']}", f"# The rewrite  {drift['candidate']}"]
    said += ["# The rewrite's own result varies from run to run."] * drift["unsteady"]
    if "clock" in drift:
        said.append(f"# The clock starts at {drift['clock']}, and local time is US Eastern.")
    return Code("\n".join([drift["witness"], *(line.replace("\n", "\\n") for line in said)]))


def _stray(drift: dict[str, Any]) -> str:
    call = "; ".join(drift["witness"].split("\n"))
    return (
        f"No drift, since the types seem unintended: for {call[:200]}, the original "
        f"{drift['original'][:100]} and the rewrite {drift['candidate'][:100]}."
    )


def _cautions(findings: Sequence[Finding]) -> list[str]:
    found = [note for f in findings if f.id == "survey" for note in f.details["notes"]]
    for finding in (f for f in findings if f.id == "pins" and f.details["flaky"]):
        found.append(
            f"{finding.scope['function']} is flaky: {counted(finding.details['flaky'], 'probe')} "
            "did not do the "
            "same in every run of the original, such as "
            f"{'; '.join(finding.details['example'].splitlines())[:200]}. "
            "Its pins leave out what varies, and the versions were compared on the same seeds."
        )
    return found


def _pins(findings: Sequence[Finding]) -> Iterator[Section]:
    scores = {f.scope.get("function"): f for f in findings if f.id == "mutation_score"}
    if pinned := [finding for finding in findings if finding.id == "pins"]:
        yield Heading("Pins, and the bugs planted to test them")
    for finding in pinned:
        name, details = finding.scope["function"], finding.details
        yield Heading(name, minor=True)
        if details["signatures"]:
            yield Code("\n".join(["# The inputs were drawn as:", *details["signatures"]]))
        recorded = [f"The tests gave {details['recorded']:,} of them."] * bool(details["recorded"])
        yield Paragraph(
            " ".join([finding.text, *recorded, *([scores[name].text] if name in scores else [])])
        )
        if survivors := name in scores and scores[name].details["survivors"]:
            rows = [
                [f"{m['file']}:{m['line']}", m["was"], m["now"], "yes" if m["held_out"] else "no"]
                for m in survivors
            ]
            yield Paragraph("These survived. Some may not change what the code does.")
            yield Table(["Line", "Was", "Planted", "Held out"], rows)


def _survey(survey: Sequence[Finding]) -> Iterator[Section]:
    for finding in survey:
        rows = [
            [
                e["label"],
                f"{e['file']}:{e['line']}",
                e["kind"] + f": {listed(e['methods'], most=30)}" * bool(e["methods"]),
                ", ".join(e["risks"]),
                "yes" if e["examined"] else "no",
            ]
            for e in finding.details["entries"]
        ]
        yield Heading("Survey")
        yield Paragraph(
            "What did not change is not pinned, and a private function is examined through its "
            "callers."
        )
        yield Table(
            ["Name", "Line", "Kind", "Risks", "Pinned"],
            rows,
            folded=f"All {len(rows):,}" if len(rows) > 20 else None,
        )


def _asking(findings: Sequence[Finding]) -> list[Section]:
    said = [f.text for f in findings if f.id in ("model", "answered", "spend", "latency")]
    notes = list(dict.fromkeys([*said, *asking.notes(findings)]))
    return [Heading("The asking"), Notes(notes)] if said else []
