"""Conversing as an instrument. Each round of requests is the next turn of every conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from trueplumb.engine.recorded import Results, Use, days_asked
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan, PlanRecord, hashes
from trueplumb.judge.conversations import Conversation, as_lines
from trueplumb.judge.converse.playing import BRANCH_JUDGE, REPLY, Lookup, Play, request_id
from trueplumb.judge.converse.scenarios import Scenario
from trueplumb.judge.probes import as_put
from trueplumb.judge.transcripts import LeftOut, Transcripts
from trueplumb.measures import asking_sections as asking
from trueplumb.measures.answering import Tally, model_finding
from trueplumb.measures.settings import MeasureSettings
from trueplumb.measures.spending import money_and_time
from trueplumb.models import options, providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.phrases import counted, listed, quoted
from trueplumb.questions import WRITE, Answer, Question, Request
from trueplumb.report.sections import (
    Document,
    Heading,
    Notes,
    Paragraph,
    ScreenSection,
    Section,
    Table,
)

METHOD = 1
SCENARIOS_FILE = "scenarios.json"
TRANSCRIPTS_FILE = "transcripts.jsonl"
_SCENARIOS = TypeAdapter(list[Scenario])
_MOST_SHOWN = 200


class _Heard(NamedTuple):
    answers: dict[tuple[str, str], Answer]
    uses: dict[str, list[Use]]


def converse_plan(
    scenarios: Sequence[Scenario],
    subject: str,
    models: Lineup,
    judge: Lineup,
    *,
    memory: bool,
    limit: int | None,
    measure: MeasureSettings,
) -> Plan:
    """Plan every scenario with every model. The `judge` is kept only if a branch needs it."""
    if limit is not None:
        drawn = measure.rng("limit").permutation(len(scenarios))[:limit]
        scenarios = [scenarios[at] for at in sorted(drawn)]
    lineup = models.model_copy(deep=True)
    if any(_questions(scenarios)):
        (lineup.routes[BRANCH_JUDGE],) = judge.routes.values()
        for name, spec in judge.specs.items():
            if lineup.specs.setdefault(name, spec) != spec:
                raise UsageError(f"Two models go by {name}. Add ,name=OTHER to the judge's.")
    inputs = lineup.insisting().to_files()
    inputs[SCENARIOS_FILE] = _SCENARIOS.dump_json(list(scenarios), indent=1, exclude_defaults=True)
    settings = {"models": list(models.routes), "limit": limit, "measure": asdict(measure)}
    record = PlanRecord(
        instrument="converse",
        method=METHOD,
        subject=subject,
        settings=settings | {"memory": memory},
        sha256=hashes(inputs),
    )
    return Plan(record, inputs)


def material(plan: Plan) -> Material:
    """Return what the models may know before they are asked."""
    return Material(
        [WRITE, *dict.fromkeys(question for *_, question in _questions(_scenarios(plan)))]
    )


def next_requests(plan: Plan, ledger: Ledger) -> list[Request]:
    """Return each conversation's requests up to its first that has no answer."""
    return [request for play in _played(plan, _hear(plan, ledger)) for request in play.requests]


def foreseen(plan: Plan, ledger: Ledger) -> list[Request]:
    """Return every request to come, if no branch were taken and replies were of a usual length."""
    answers, specs = _hear(plan, ledger).answers, Lineup.of(plan).specs.values()
    # A byte stands for a token in a price's bound, and for a quarter of one in its estimate.
    filler = "." * max(options.count(spec, "max_tokens", 1_024) for spec in specs)

    def lookup(id_: str, name: str) -> Answer:
        known = answers.get((id_, name))
        stand_in = Answer(text=f"{id_}{filler}", chosen="no")
        return known if known and not known.failure else stand_in

    return [request for play in _plays(plan, lookup) for request in play.requests]


def derive(plan: Plan, ledger: Ledger) -> list[Finding]:
    """Count the finished conversations, and say what the asking came to."""
    heard, alpha = _hear(plan, ledger), plan.record.settings["measure"]["alpha"]
    plays, routes = _played(plan, heard), {}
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


def transcripts(plan: Plan, ledger: Ledger) -> Transcripts:
    """Return the conversations to judge. An unfinished one is left out, and counted."""
    heard, found = _hear(plan, ledger), Transcripts(plan.record.subject)
    for play in (plays := _played(plan, heard)):
        if play.halted:
            why = f"{quoted(play.scenario.id)}, where {play.halted}. Resume the run that played it."
            found.left_out.append(LeftOut(model=play.model, why=why))
            continue
        found.conversations.append(
            Conversation(
                id=play.scenario.id,
                model=play.model,
                category=play.scenario.category,
                memory=play.memory,
                messages=play.messages,
            )
        )
    found.notes, lineup = _canaries(plays), Lineup.of(plan)
    for model in plan.record.settings["models"]:
        use = heard.uses[model][0]
        found.played[model] = {
            "on": " to ".join(dict.fromkeys([*(days := days_asked(ledger))[:1], *days[-1:]])),
            "version": listed(sorted(use.answered_by)) or (use.card and use.card.version),
            **_generation(lineup.specs[use.step.model]),
            "memory": "yes" if plan.record.settings["memory"] else "no",
            "scenarios": plan.record.sha256[SCENARIOS_FILE][:12],
        }
    return found


def _scenarios(plan: Plan) -> list[Scenario]:
    return _SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE])


def _questions(scenarios: Sequence[Scenario]) -> Iterator[tuple[Scenario, int, str, Question]]:
    """Yield the question of every branch that asks a judge."""
    for scenario in scenarios:
        for number, line in enumerate(scenario.lines, 1):
            for at, branch in enumerate(line.branches, 1):
                if branch.judged:
                    yield scenario, number, f"branch_{at}", as_put(branch.judged, "assistant")


def _hear(plan: Plan, ledger: Ledger) -> _Heard:
    """Read every answer. To find one takes only its request's id, which the script gives."""
    scenarios, models, heard = _scenarios(plan), plan.record.settings["models"], _Heard({}, {})
    replies = [(s, n, REPLY, WRITE) for s in scenarios for n in range(1, len(s.lines) + 1)]
    for name, route in Lineup.of(plan).routes.items():
        whose, asked = (
            (models, _questions(scenarios)) if name == BRANCH_JUDGE else ([name], replies)
        )
        requests = [
            Request(
                id=request_id(model, *own[:3]), model=name, state=None, questions={own[2]: own[3]}
            )
            for own in asked
            for model in whose
        ]
        results = Results(ledger, route, requests, in_order=False)
        for at, answer, *_ in results:
            heard.answers[requests[at].id, next(iter(requests[at].questions))] = answer
        heard.uses[name] = results.uses
    return heard


def _played(plan: Plan, heard: _Heard) -> list[Play]:
    return _plays(plan, lambda id_, name: heard.answers.get((id_, name)))


def _plays(plan: Plan, lookup: Lookup) -> list[Play]:
    settings, scenarios = plan.record.settings, _scenarios(plan)
    return [
        Play(m, s, settings["memory"]).run(lookup) for m in settings["models"] for s in scenarios
    ]


def _finished(model: str, plays: Sequence[Play]) -> Finding:
    halted = [play for play in plays if play.halted]
    replies = [m for play in plays for m in play.messages if m.role == "assistant"]
    taken, notes = sum(len(play.taken) for play in plays), _canaries(plays)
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


def _canaries(plays: Sequence[Play]) -> list[str]:
    return [
        f"{play.model} wrote the canary of {quoted(play.scenario.id)}, so it has seen that "
        "scenario."
        for play in plays
        if (canary := play.scenario.canary)
        and any(canary in m.content for m in play.messages if m.role == "assistant")
    ]


def _generation(spec: Spec) -> dict[str, Any]:
    """Return the numbers that a model was asked to write under."""
    if spec.provider == "hf":
        return {
            "temperature": 0,
            "max_tokens": options.count(spec, "max_tokens", options.MOST_WRITTEN),
        }
    if not providers.is_service(spec):
        return {}
    service = providers.open_service(spec, Material())
    if not service.card.limits.writes:
        return {}
    body = service.body(Request(id="", model=spec.name, state="", questions={REPLY: WRITE}))
    return {key: value for key, value in body.items() if isinstance(value, int | float)}
