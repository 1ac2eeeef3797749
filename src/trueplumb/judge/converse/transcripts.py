"""What a ledger makes of the scenarios: how far each was played, and the transcripts."""

from typing import Any

from trueplumb.engine.results import Results, Use, days_asked
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.converse.plan import SCENARIOS, SCENARIOS_FILE, branch_questions
from trueplumb.judge.converse.play import BRANCH_JUDGE, REPLY, Lookup, Play, request_id
from trueplumb.judge.converse.sections import canary, halted
from trueplumb.judge.sections.phrases import period
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, Transcripts
from trueplumb.judge.transcripts.groups import tie
from trueplumb.models import options, providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.protocol import Material, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Request


class Stage:
    """A plan's models and scenarios, with the answers so far by their requests' ids."""

    def __init__(self, plan: Plan, ledger: Ledger) -> None:
        """Read every answer. To find one takes only its request's id, which the script gives."""
        self._plan, self._ledger, self.lineup = plan, ledger, Lineup.of(plan)
        self.models: list[str] = plan.record.settings["models"]
        self._memory: bool = plan.record.settings["memory"]
        self._scenarios = scenarios = SCENARIOS.validate_json(plan.inputs[SCENARIOS_FILE])
        self.answers: dict[str, Answer] = {}
        self.uses: dict[str, list[Use]] = {}
        replies = [(s, n, REPLY, WRITE) for s in scenarios for n in range(1, len(s.lines) + 1)]
        for name, route in self.lineup.routes.items():
            is_judge = name == BRANCH_JUDGE
            requests = [
                Request(id=request_id(model, s, n, key), model=name, state=None, questions={key: q})
                for s, n, key, q in (branch_questions(scenarios) if is_judge else replies)
                for model in (self.models if is_judge else [name])
            ]
            results = Results(ledger, route, requests, in_order=False)
            self.answers |= {requests[at].id: answer for at, answer, *_ in results}
            self.uses[name] = results.uses

    def plays(self, lookup: Lookup | None = None) -> list[Play]:
        """Play every scenario with every model, as far as the answers go."""
        lookup = lookup or self.answers.get
        return [Play(m, s, self._memory, lookup) for m in self.models for s in self._scenarios]

    def transcripts(self) -> Transcripts:
        """Return the conversations to judge. An unfinished one is left out, and counted."""
        transcripts = Transcripts(self._plan.record.subject)
        for play in self.plays():
            id_ = play.scenario.id
            transcripts.notes += [canary(play.model, id_)] if play.wrote_canary else []
            if play.halt:
                why = f"{quoted(id_)}, where {halted(play.halt)}. Resume the run that played it."
                transcripts.left_out.append(LeftOut(model=play.model, why=why))
                continue
            conversation = Conversation(
                id=id_,
                model=play.model,
                category=play.scenario.category,
                memory=play.memory,
                messages=play.messages,
                ties={"scenario": tie(id_)},
            )
            transcripts.conversations.append(conversation)
        for model in self.models:
            use = self.uses[model][0]
            transcripts.played[model] = {
                "on": period(days_asked(self._ledger)),
                "version": listed(sorted(use.answered_by)) or (use.card and use.card.version),
                **_generation(self.lineup.specs[use.step.model]),
                "memory": "yes" if self._memory else "no",
                "scenarios": self._plan.record.sha256[SCENARIOS_FILE][:12],
            }
        return transcripts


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
