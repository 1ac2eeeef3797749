"""What a ledger makes of the scenarios: how far each was played, and the transcripts."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from trueplumb.engine.results import Results, Use, days_asked
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.conversations import Conversation
from trueplumb.judge.converse.planning import SCENARIOS_FILE, branch_questions, scenarios_of
from trueplumb.judge.converse.playing import BRANCH_JUDGE, REPLY, Lookup, Play, request_id
from trueplumb.judge.groups import tie
from trueplumb.judge.transcripts import LeftOut, Transcripts
from trueplumb.judge.wording import period
from trueplumb.models import options, providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Request


class Heard(NamedTuple):
    """The answers by their request and question, and how each model was used."""

    answers: dict[tuple[str, str], Answer]
    uses: dict[str, list[Use]]


def transcripts(plan: Plan, ledger: Ledger) -> Transcripts:
    """Return the conversations to judge. An unfinished one is left out, and counted."""
    heard, found = hear(plan, ledger), Transcripts(plan.record.subject)
    for play in (plays := played(plan, heard)):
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
                ties={"scenario": tie(play.scenario.id)},
            )
        )
    found.notes, lineup = canaries(plays), Lineup.of(plan)
    for model in plan.record.settings["models"]:
        use = heard.uses[model][0]
        found.played[model] = {
            "on": period(days_asked(ledger)),
            "version": listed(sorted(use.answered_by)) or (use.card and use.card.version),
            **_generation(lineup.specs[use.step.model]),
            "memory": "yes" if plan.record.settings["memory"] else "no",
            "scenarios": plan.record.sha256[SCENARIOS_FILE][:12],
        }
    return found


def hear(plan: Plan, ledger: Ledger) -> Heard:
    """Read every answer. To find one takes only its request's id, which the script gives."""
    scenarios, models, heard = scenarios_of(plan), plan.record.settings["models"], Heard({}, {})
    replies = [(s, n, REPLY, WRITE) for s in scenarios for n in range(1, len(s.lines) + 1)]
    for name, route in Lineup.of(plan).routes.items():
        whose, asked = (
            (models, branch_questions(scenarios)) if name == BRANCH_JUDGE else ([name], replies)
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


def played(plan: Plan, heard: Heard) -> list[Play]:
    """Play every scenario as far as the answers go."""
    return plays_of(plan, lambda id_, name: heard.answers.get((id_, name)))


def plays_of(plan: Plan, lookup: Lookup) -> list[Play]:
    """Play every scenario with every model."""
    settings, scenarios = plan.record.settings, scenarios_of(plan)
    return [
        Play(m, s, settings["memory"]).run(lookup) for m in settings["models"] for s in scenarios
    ]


def canaries(plays: Sequence[Play]) -> list[str]:
    """Name each model that wrote a scenario's canary."""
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
