"""The sentences and tables of a comparison of two judges."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.findings import (
    DifferenceDetails,
    DisagreementDetails,
    JudgesDetails,
    by_scope,
    having,
)
from trueplumb.judge.sections import phrases
from trueplumb.judge.sections.phrases import beside_floor, interval, level, open_range, span
from trueplumb.phrases import counted, exact_percent, listed, p_value
from trueplumb.report import sections
from trueplumb.report.sections import Heading, Notes, Ruling, Table

_MOST_UNFOLDED = 8


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its sentences."""
    words = {"disagreement": _disagreement, "agreement": _kappa, "difference": _difference}
    headline = _headline(findings[0], by_scope(findings, "disagreement"))
    return [headline, *(words[finding.id](finding) for finding in findings[1:])]


def document(findings: Sequence[Finding]) -> sections.Document:
    """Lay the findings out."""
    head, kappas = findings[0], by_scope(findings, "agreement")
    (a, b), better = JudgesDetails.of(head).judges, [f.text for f in having(findings, "difference")]
    columns = ["Conversation", "Quote", f"A: {a}", f"B: {b}", "Label"][: 5 if better else 4]
    rows, notes, cited = [], [f"A is {a}, and B is {b}."], list[sections.Section]()
    for check, finding in by_scope(findings, "disagreement").items():
        details = DisagreementDetails.of(finding)
        row = {
            "Check": check,
            "A fails": f"{details.failures[0]:,}",
            "B fails": f"{details.failures[1]:,}",
            "Differ": f"{details.differing:,} of {finding.n:,}",
            level(head.alpha): span(finding.interval),
            "Kappa": beside_floor(kappas[check]),
            "Verdict": finding.verdict or "",
        }
        rows.append(row)
        notes += [finding.text] if details.open else []
        if cases := [case[: len(columns)] for case in details.cases]:
            cited.append(Heading(f"Where they differ: {check}"))
            cited += phrases.top_and_rest(Table(columns, cases), _MOST_UNFOLDED, "conversation")
    screen: list[sections.ScreenSection] = [
        Ruling(head.verdict or "INCONCLUSIVE", *sections.lead_and_rest(head)),
        phrases.table(rows, ("Check", "Verdict")),
        Notes([*notes, *better, *JudgesDetails.of(head).notes]),
    ]
    return sections.Document("Two judges", notes[0], screen, [*screen, *cited], caveats=better)


def _headline(finding: Finding, checks: dict[str, Finding]) -> Finding:
    details, unseen = JudgesDetails.of(finding), []
    limit = exact_percent(details.tolerance)
    agree = f"differ on at most {limit}"
    if finding.verdict == "FAILS":
        over = listed((check for check, own in checks.items() if own.verdict == "FAILS"), most=4)
        lead = f"The judges differ on more than {limit} of the conversations, on {over}."
    elif finding.verdict == "HOLDS":
        lead = f"On every check, the judges {agree} of the conversations."
    elif details.within:
        lead = f"The judges {agree} of the conversations, but that is not a pass."
    else:
        lead = f"These conversations cannot show that the judges {agree}. This is not a pass."
    if details.lone_checks:
        unseen.append(f"Only one of the runs has {listed(details.lone_checks)}.")
    if "judge" in finding.unseen:
        doubted = listed((check for check, own in checks.items() if own.unseen), most=4)
        unseen.append(
            f"On {doubted}, B is not validated, nor shown to catch the failures that a validated A "
            "finds. Run: trueplumb judge validate RUN --labels FILE"
        )
    differing = sum(DisagreementDetails.of(own).differing for own in checks.values())
    count = f"They differ on {differing:,} of {counted(finding.n, 'verdict')}."
    text = " ".join([lead, count, "Two judges that agree may both be wrong.", *unseen])
    return finding.worded(text, unseen=unseen, lead=lead)


def _disagreement(finding: Finding) -> Finding:
    check, details = finding.scope["check"], DisagreementDetails.of(finding)
    ends = [(details.differing + more) / finding.n for more in (0, details.open)]
    text = (
        f"On {check} the judges differ on {open_range(ends)} of "
        f"{counted(finding.n, 'conversation')} {interval(finding)}."
    )
    if details.open:
        text += f" That allows for {details.open:,} that are open, or in one run only."
    unseen = [f"No labels validate B on {check}."] if finding.unseen else []
    cases = []
    for model, sides, label in details.disputes:
        cited = min(sides, key=lambda side: (side.verdict != "FAIL", not side.turn))
        quote = f"Turn {cited.turn}: “{cited.quote}”" if cited.turn else ""
        said = [f"{side.verdict}. {side.explanation}" for side in sides]
        cases.append([f"{cited.conversation} ({model})", quote, *said, label])
    return finding.worded(" ".join([text, *unseen]), unseen=unseen, cases=cases)


def _kappa(finding: Finding) -> Finding:
    check = finding.scope["check"]
    if cell := beside_floor(finding):
        text = f"On which conversations fail {check}, the judges' kappa is {cell}."
        return finding.worded(text, cell=cell)
    return finding.worded(f"Kappa on {check} needs each judge to fail some conversations, not all.")


def _difference(finding: Finding) -> Finding:
    a, b = DifferenceDetails.of(finding).right
    return finding.worded(
        f"Of {counted(finding.n, 'label')} on {finding.scope['check']}, A gets {a:,} right and B "
        f"{b:,} ({p_value(finding.p_value or 0.0)} if they are equally good)."
    )
