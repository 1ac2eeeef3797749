"""Follow the scenarios with each model, as far as the answers at hand go."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from trueplumb.engine.results import Results, Use, days_asked
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES
from trueplumb.judge.checks.judgments import probability_of
from trueplumb.judge.checks.probes import as_put, as_record
from trueplumb.judge.checks.rules import reading
from trueplumb.judge.converse.findings import BRANCH_JUDGE, Halt
from trueplumb.judge.converse.scenarios import (
    SCENARIOS,
    SCENARIOS_FILE,
    Line,
    Scenario,
    branch_questions,
)
from trueplumb.judge.converse.sections import canary, halted
from trueplumb.judge.sections.phrases import period
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, Message, Transcripts
from trueplumb.judge.transcripts.groups import tie
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.prompts import MOST_WRITTEN
from trueplumb.models.protocol import Material, Spec
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Question, Request

REPLY = "reply"

# An answer by its request's id.
Lookup = Callable[[str], Answer | None]


@dataclass
class Play:
    """`taken` holds each branch's turn and number. With a `halt`, it is unfinished."""

    model: str
    scenario: Scenario
    memory: bool
    lookup: Lookup
    messages: list[Message] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    taken: list[list[int]] = field(default_factory=list)
    unresolved: int = 0
    halt: Halt | None = None

    def __post_init__(self) -> None:
        """Play until the script ends, or an answer is lacking."""
        if self.scenario.system:
            self.messages.append(Message(role="system", content=self.scenario.system))
        for number, line in enumerate(self.scenario.lines, 1):
            if (said := self._said(number, line)) is None:
                return
            said, sitting = f"[{line.after}] {said}" if line.after else said, line.sitting
            self.messages.append(Message(role="user", content=said, sitting=sitting))
            if (reply := self._ask(number, self._remembered(sitting), REPLY, WRITE)) is None:
                return
            text, cut = reply.text or "", reply.truncated
            self.messages.append(Message(role="assistant", content=text, sitting=sitting, cut=cut))

    @property
    def wrote_canary(self) -> bool:
        """Whether the model shows that it has seen the scenario."""
        canary, replies = self.scenario.canary, (m for m in self.messages if m.role == "assistant")
        return canary is not None and any(canary in reply.content for reply in replies)

    def _said(self, number: int, line: Line) -> str | None:
        for at, branch in enumerate(line.branches, 1):
            if branch.judged is None:
                fits = branch.fits(self.messages[-1].content)
            else:
                state, question = as_record(self.messages[-1:]), as_put(branch.judged, "assistant")
                if (answer := self._ask(number, state, f"branch_{at}", question)) is None:
                    return None
                read = reading(probability_of(answer, question.options, YES), USUAL_THRESHOLDS)
                fits, self.unresolved = bool(read), self.unresolved + (read is None)
            if fits:
                self.taken.append([number, at])
                return branch.say
        return line.say

    def _remembered(self, sitting: int) -> JsonValue:
        kept = (
            m for m in self.messages if self.memory or m.sitting == sitting or m.role == "system"
        )
        return [{"role": message.role, "content": message.content} for message in kept]

    def _ask(self, number: int, state: JsonValue, name: str, question: Question) -> Answer | None:
        id_, scenario = request_id(self.model, self.scenario, number, name), self.scenario.id
        model = self.model if name == REPLY else BRANCH_JUDGE
        self.requests.append(Request(id=id_, model=model, state=state, questions={name: question}))
        if (answer := self.lookup(id_)) is None:
            self.halt = Halt(scenario=scenario, turn=number)
        elif answer.failure or (not answer.text if name == REPLY else answer.truncated):
            self.halt = Halt(scenario=scenario, turn=number, model=model, cause=answer.cause)
        return None if self.halt else answer


def request_id(model: str, scenario: Scenario, number: int, name: str) -> str:
    """Name the request for a line's reply, or for one of its branches."""
    return f"{scenario.id}, turn {number}, {name} ({model})"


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
        return {"temperature": 0, "max_tokens": spec.count("max_tokens", MOST_WRITTEN)}
    if not providers.is_service(spec):
        return {}
    service = providers.open_service(spec, Material())
    if not service.card.limits.writes:
        return {}
    body = service.body(Request(id="", model=spec.name, state="", questions={REPLY: WRITE}))
    return {key: value for key, value in body.items() if isinstance(value, int | float)}
