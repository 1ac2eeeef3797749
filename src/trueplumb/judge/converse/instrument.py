"""Conversing as an instrument. Each round of requests is the next turn of every conversation."""

from collections.abc import Sequence

from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.conversations import as_lines
from trueplumb.judge.converse.hearing import canaries, hear, played, plays_of, transcripts
from trueplumb.judge.converse.planning import METHOD, branch_questions, scenarios_of
from trueplumb.judge.converse.playing import Play
from trueplumb.metrics.answers import Tally, model_finding
from trueplumb.metrics.expenses import money_and_time
from trueplumb.metrics.sections import answers as asking
from trueplumb.models import options
from trueplumb.models.lineup import Lineup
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

__all__ = ["METHOD", "attachments", "derive", "foreseen", "material", "next_requests", "sections"]

TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200


def material(plan: Plan) -> Material:
    """Return what the models may know before they are asked."""
    return Material(
        [
            WRITE,
            *dict.fromkeys(question for *_, question in branch_questions(scenarios_of(plan))),
        ]
    )


def next_requests(plan: Plan, ledger: Ledger) -> list[Request]:
    """Return each conversation's requests up to its first that has no answer."""
    return [request for play in played(plan, hear(plan, ledger)) for request in play.requests]


def foreseen(plan: Plan, ledger: Ledger) -> list[Request]:
    """Return every request to come, if no branch were taken and replies were of a usual length."""
    answers, specs = hear(plan, ledger).answers, Lineup.of(plan).specs.values()
    # A byte stands for a token in a price's bound, and for a quarter of one in its estimate.
    filler = "." * max(options.count(spec, "max_tokens", 1_024) for spec in specs)

    def lookup(id_: str, name: str) -> Answer:
        known = answers.get((id_, name))
        stand_in = Answer(text=f"{id_}{filler}", chosen="no")
        return known if known and not known.failure else stand_in

    return [request for play in plays_of(plan, lookup) for request in play.requests]


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Count the finished conversations, and say what the asking came to."""
    heard, alpha = hear(plan, ledger), plan.record.settings["measure"]["alpha"]
    plays, routes = played(plan, heard), {}
    found = [
        _finished(model, [p for p in plays if p.model == model])
        for model in plan.record.settings["models"]
    ]
    for model, uses in heard.uses.items():
        keys = [
            (r.id, n) for p in plays for r in p.requests if r.model == model for n in r.questions
        ]
        if not keys:
            continue
        tally = Tally(len(keys))
        for at, key in enumerate(keys):
            if answer := heard.answers.get(key):
                tally.add(at, answer.model_copy(update={"truncated": False}), measurable=True)
        ids = [id_ for id_, _ in keys]
        answered = tally.of_questions(model, ids.__getitem__, alpha, "A conversation stops at one.")
        answered.details["insists"] = True
        about = model_finding(model, uses, answered.n)
        # What a model's card says of its probabilities has no bearing on its replies.
        about.details["notes"] = [
            n for n in about.details["notes"] if n.startswith("More than one")
        ]
        found += [about, answered]
        routes[model] = (answered, uses)
    return [*found, *money_and_time(routes, ledger)]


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


def attachments(plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
    """Return the finished conversations, if there are any."""
    finished = transcripts(plan, ledger).conversations
    return {TRANSCRIPTS_FILE: as_lines(finished)} if finished else {}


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
