"""The sentences and tables of a run of scenarios."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.judge.findings import BRANCH_JUDGE, ConversationsDetails, Halt, by_scope, having
from trueplumb.metrics import sections as shared
from trueplumb.metrics.sections import answers
from trueplumb.phrases import counted, listed, quoted
from trueplumb.report import sections
from trueplumb.report.sections import Document, Heading, Notes, Paragraph, Ruling, Table

UNVARIED = "{} wrote at temperature 0, so its trials may be copies. Give a temperature above 0."
_PLAYED = {
    "HOLDS": "Every conversation was played whole. That says nothing of what the replies are like.",
    "FAILS": "A model wrote a canary, so these scenarios are no fair test of it.",
    "INCONCLUSIVE": "Only {:,.0f} of {:,} conversations are finished with no reply cut short.",
}


def worded(findings: Sequence[Finding]) -> list[Finding]:
    """Give each finding its sentences."""
    words = {"conversations": _finished, "played": _played}
    return [words[f.id](f) if f.id in words else f for f in shared.worded(findings)]


def document(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    by_model = by_scope(findings, "conversations", "model")
    screen: list[sections.ScreenSection] = [
        *(
            Ruling(f.verdict, *sections.lead_and_rest(f))
            for f in having(findings, "played")
            if f.verdict
        ),
        *(Paragraph(finding.text) for finding in by_model.values()),
    ]
    notes, plays = [], list[sections.Section]()
    for model, finding in by_model.items():
        notes += (details := ConversationsDetails.of(finding)).notes
        plays.append(Heading(model))
        for play in details.shown:
            title = f"{play.id} (unfinished)" if play.halted else play.id
            plays.append(Table(["Turn", "Speaker", "Text"], play.turns, {0}, folded=title))
    screen.append(Notes([*notes, *answers.notes(findings)]))
    page = [*screen, *plays, *answers.page(findings)]
    title = f"Conversations with {listed(by_model, most=3)}"
    return Document(title, "Nothing is judged yet.", screen, page)


def halted(halt: Halt) -> str:
    """Say why a scenario is unfinished."""
    if halt.model is None:
        return f"turn {halt.turn} has not been played yet"
    usual = "the reply is too long" if halt.model == BRANCH_JUDGE else "it is no text"
    return f"{halt.model} gave no answer at turn {halt.turn} ({halt.cause or usual})"


def canary(model: str, scenario: str) -> str:
    """Say what it means that a model wrote a canary."""
    return f"{model} wrote the canary of {quoted(scenario)}, so it has seen that scenario."


def _played(finding: Finding) -> Finding:
    return finding.worded(_PLAYED[finding.verdict or ""].format(finding.value, finding.n))


def _finished(finding: Finding) -> Finding:
    model, details = finding.scope["model"], ConversationsDetails.of(finding)
    notes = [canary(model, scenario) for scenario in details.canaries]
    halts = {scenario: halted(halt) for scenario, halt in details.halts.items()}
    notes += [f"The first unfinished is {quoted(id_)}: {why}." for id_, why in halts.items()][:1]
    notes += [UNVARIED.format(model)] if details.unvaried else []
    if details.cut:
        notes.append(
            f"{counted(details.cut, 'reply', 'replies')} of {model} ended at its limit on tokens. "
            "To allow more, add ,max_tokens=N to its name."
        )
    if details.unresolved:
        branches = counted(details.unresolved, "branch", "branches")
        notes.append(f"The judge left {branches} unresolved, and so untaken.")
    taken = counted(sum(map(len, details.branches.values())), "branch", "branches")
    return finding.worded(
        f"{model} finished {finding.value:,.0f} of {counted(finding.n, 'conversation')}, with "
        f"{counted(details.replies, 'reply', 'replies')} and {taken} taken.",
        notes=notes,
        shown=[own.dump() | {"halted": halts.get(own.id)} for own in details.shown],
    )
