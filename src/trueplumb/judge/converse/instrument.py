"""Conversing as an instrument. Each round of requests is the next turn of every conversation."""

from collections.abc import Sequence
from types import MappingProxyType

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.converse.options import ConverseOptions
from trueplumb.judge.converse.plan import SCENARIOS, SCENARIOS_FILE, branch_questions, make_plan
from trueplumb.judge.converse.play import Play
from trueplumb.judge.converse.transcripts import Stage, canaries
from trueplumb.judge.transcripts.conversation import as_lines
from trueplumb.metrics.sections import answers as asking
from trueplumb.metrics.sections import worded
from trueplumb.metrics.tally import Tally
from trueplumb.metrics.usage import usage_findings
from trueplumb.models.options import count
from trueplumb.models.protocol import Material
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import WRITE, Answer, Request
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Paragraph,
    ScreenSection,
    Section,
    Table,
)
from trueplumb.runs.instrument import Instrument

TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200


class Converse(Instrument[ConverseOptions]):
    """Play scripted users against chat models."""

    name, method, options = "converse", 1, ConverseOptions
    announced = MappingProxyType({TRANSCRIPTS_FILE: "Transcripts"})

    def plan(self, options: ConverseOptions) -> Plan:
        """Read the scenarios."""
        return make_plan(self, options)

    def material(self, plan: Plan) -> Material:
        """Return what the models may know before they are asked."""
        asked = branch_questions(SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE]))
        return Material([WRITE, *dict.fromkeys(question for *_, question in asked)])

    def next_requests(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return each conversation's requests up to its first that has no answer."""
        return [request for play in Stage(plan, ledger).plays() for request in play.requests]

    def foreseen(self, plan: Plan, ledger: Ledger) -> list[Request]:
        """Return the requests to come, if no branch were taken and replies were of usual length."""
        stage = Stage(plan, ledger)
        # A byte stands for a token in a price's bound, and for a quarter of one in its estimate.
        filler = "." * max(count(spec, "max_tokens", 1_024) for spec in stage.lineup.specs.values())

        def lookup(id_: str) -> Answer:
            known = stage.answers.get(id_)
            return known if known and not known.failure else Answer(text=id_ + filler, chosen="no")

        return [request for play in stage.plays(lookup) for request in play.requests]

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Count the finished conversations, and say what the asking came to."""
        stage, alpha = Stage(plan, ledger), plan.record.settings["measure"]["alpha"]
        plays, tallies = stage.plays(), []
        findings = [_finished(name, [p for p in plays if p.model == name]) for name in stage.models]
        for model, uses in stage.uses.items():
            if ids := [r.id for play in plays for r in play.requests if r.model == model]:
                tallies.append(tally := Tally(model, len(ids), uses, ids.__getitem__, "replies"))
                for at in (at for at, id_ in enumerate(ids) if id_ in stage.answers):
                    tally.add(at, stage.answers[ids[at]])
        return findings + usage_findings(tallies, ledger, alpha)

    def worded(self, findings: Sequence[Finding]) -> list[Finding]:
        """Give each finding its sentences."""
        return worded(findings)

    def sections(self, findings: Sequence[Finding]) -> Document:
        """Lay the findings out."""
        return sections(findings)

    def attachments(self, plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
        """Return the finished conversations, if there are any."""
        finished = Stage(plan, ledger).transcripts().conversations
        return {TRANSCRIPTS_FILE: as_lines(finished)} if finished else {}


INSTRUMENT = Converse()


def sections(findings: Sequence[Finding]) -> Document:
    """Lay the findings out."""
    own = [finding for finding in findings if finding.id == "conversations"]
    notes = [note for finding in own for note in finding.details["notes"]]
    screen: list[ScreenSection] = [Paragraph(f.text) for f in own]
    screen.append(Notes([*notes, *asking.notes(findings)]))
    page: list[Section] = [*screen]
    for finding in own:
        page.append(Heading(finding.scope["model"]))
        for play in finding.details["shown"]:
            title = f"{play['id']}{' (unfinished)' * bool(play['halted'])}"
            page.append(Table(["Turn", "Speaker", "Text"], play["turns"], {0}, folded=title))
    models = listed((finding.scope["model"] for finding in own), most=3)
    return Document(
        f"Conversations with {models}",
        "Nothing is judged yet.",
        screen,
        [*page, *asking.page(findings)],
    )


def _finished(model: str, plays: Sequence[Play]) -> Finding:
    halted = [play for play in plays if play.halted]
    replies = [m for play in plays for m in play.messages if m.role == "assistant"]
    taken, notes = sum(len(play.taken) for play in plays), canaries(plays)
    if halted:
        notes.append(
            f"The first unfinished is {quoted(halted[0].scenario.id)}: {halted[0].halted}."
        )
    if cut := sum(message.cut for message in replies):
        notes.append(
            f"{counted(cut, 'reply', 'replies')} of {model} ended at its limit on tokens. To allow "
            "more, add ,max_tokens=N to its name."
        )
    if unresolved := sum(play.unresolved for play in plays):
        notes.append(
            f"The judge left {counted(unresolved, 'branch', 'branches')} unresolved, and so "
            "untaken."
        )
    return Finding(
        id="conversations",
        scope={"model": model},
        value=len(plays) - len(halted),
        n=len(plays),
        text=(
            f"{model} finished {len(plays) - len(halted):,} of "
            f"{counted(len(plays), 'conversation')}, "
            f"with {counted(len(replies), 'reply', 'replies')} and "
            f"{counted(taken, 'branch', 'branches')} taken."
        ),
        details={
            "notes": notes,
            "branches": {
                play.scenario.id: [*map(list, play.taken)] for play in plays if play.taken
            },
            "shown": [
                {
                    "id": play.scenario.id,
                    "halted": play.halted,
                    "turns": [
                        [str(at), m.role, m.content] for at, m in enumerate(play.messages, 1)
                    ],
                }
                for play in plays[:_MOST_SHOWN]
            ],
        },
    )
