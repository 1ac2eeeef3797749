"""Play the scenarios with each model. A round of requests is every conversation's next turn."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic import JsonValue

from trueplumb.engine.results import Results, Use, days_asked
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.files.file import read_file
from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES
from trueplumb.judge.checks.judgments import probability_of
from trueplumb.judge.checks.probes import as_put, as_record
from trueplumb.judge.checks.rules import reading
from trueplumb.judge.converse.scenarios import (
    SCENARIOS,
    SCENARIOS_FILE,
    Line,
    Scenario,
    branch_questions,
    read_scenarios,
)
from trueplumb.judge.converse.sections import canary, document, halted, worded
from trueplumb.judge.files import packs, path_of
from trueplumb.judge.findings import BRANCH_JUDGE, ConversationsDetails, Halt, Shown
from trueplumb.judge.options import ConverseOptions
from trueplumb.judge.sections.phrases import period
from trueplumb.judge.transcripts.conversation import (
    Conversation,
    LeftOut,
    Message,
    Transcripts,
    as_lines,
)
from trueplumb.judge.transcripts.groups import tie
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.metrics.usage import Tally, usage_findings
from trueplumb.models import providers
from trueplumb.models.lineup import Lineup
from trueplumb.models.prompts import MOST_WRITTEN
from trueplumb.models.protocol import Material, Spec
from trueplumb.models.specs import read_lineup
from trueplumb.phrases import listed, quoted
from trueplumb.questions import WRITE, Answer, Question, Request
from trueplumb.runs.instrument import Instrument

REPLY = "reply"

# An answer by its request's id.
Lookup = Callable[[str], Answer | None]
TRANSCRIPTS_FILE = "transcripts.jsonl"
_MOST_SHOWN = 200
# A reply that is cut short cannot pass, so ordinary ones must fit with room to spare.
_REPLY_LIMITS = {"max_tokens": "2048"}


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
    wrote_canary: bool = False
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
            state: JsonValue = [
                {"role": message.role, "content": message.content}
                for message in self.messages
                if self.memory or message.sitting == sitting or message.role == "system"
            ]
            if (reply := self._ask(number, state, REPLY, WRITE)) is None:
                return
            text, cut = reply.text or "", reply.truncated
            self.messages.append(Message(role="assistant", content=text, sitting=sitting, cut=cut))
            self.wrote_canary |= self.scenario.canary is not None and self.scenario.canary in text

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

    def _ask(self, number: int, state: JsonValue, name: str, question: Question) -> Answer | None:
        id_ = _request_id(self.model, self.scenario, number, name)
        model = self.model if name == REPLY else BRANCH_JUDGE
        self.requests.append(Request(id=id_, model=model, state=state, questions={name: question}))
        if (answer := self.lookup(id_)) is None:
            self.halt = Halt(turn=number)
        elif answer.failure or (not answer.text if name == REPLY else answer.truncated):
            self.halt = Halt(turn=number, model=model, cause=answer.cause)
        return None if self.halt else answer


def _request_id(model: str, scenario: Scenario, number: int, name: str) -> str:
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
                Request(id=_request_id(m, s, n, key), model=name, state=None, questions={key: q})
                for s, n, key, q in (branch_questions(scenarios) if is_judge else replies)
                for m in (self.models if is_judge else [name])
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


class Converse(Instrument[ConverseOptions]):
    """Play scripted users against chat models."""

    name, method, options = "converse", 1, ConverseOptions
    announced = {TRANSCRIPTS_FILE: "Transcripts"}
    worded, sections = staticmethod(worded), staticmethod(document)

    def plan(self, options: ConverseOptions) -> Plan:
        """Plan every scenario with every model."""
        scenarios, measure = read_scenarios(options.scenarios), MeasureSettings(seed=options.seed)
        if options.system is not None:
            prompt = read_file(options.system).text.replace("\r\n", "\n").strip()
            scenarios = [scenario.model_copy(update={"system": prompt}) for scenario in scenarios]
        drawn = measure.rng("limit").permutation(len(scenarios))[: options.limit]
        scenarios = [scenarios[at] for at in sorted(drawn)]
        lineup = _lineup(options, with_judge=any(branch_questions(scenarios)))
        inputs = lineup.insisting().to_files()
        inputs[SCENARIOS_FILE] = SCENARIOS.dump_json(scenarios, indent=1, exclude_defaults=True)
        paths = [path_of(source) for source in options.scenarios]
        are_packs = paths == [packs().get(source) for source in options.scenarios]
        settings = {
            "models": [name for name in lineup.routes if name != BRANCH_JUDGE],
            "limit": options.limit,
            "measure": asdict(measure),
            "memory": options.memory,
            "packs": list(options.scenarios) if are_packs else [],
        }
        return self.frozen(listed(path.resolve().name for path in paths), inputs, settings)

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
        filler = "." * max(spec.count("max_tokens", 1_024) for spec in stage.lineup.specs.values())

        def lookup(id_: str) -> Answer:
            known = stage.answers.get(id_)
            return known if known and not known.failure else Answer(text=id_ + filler, chosen="no")

        return [request for play in stage.plays(lookup) for request in play.requests]

    def derive(self, plan: Plan, ledger: Ledger) -> list[Finding]:
        """Count the finished conversations, and say what the asking came to."""
        stage, alpha = Stage(plan, ledger), MeasureSettings.of(plan.record).alpha
        plays, tallies = stage.plays(), []
        findings = [_finished(name, [p for p in plays if p.model == name]) for name in stage.models]
        for model, uses in stage.uses.items():
            if ids := [r.id for play in plays for r in play.requests if r.model == model]:
                tallies.append(tally := Tally(model, len(ids), uses, ids.__getitem__, "replies"))
                for at in (at for at, id_ in enumerate(ids) if id_ in stage.answers):
                    tally.add(at, stage.answers[ids[at]])
        return findings + usage_findings(tallies, ledger, alpha)

    def attachments(self, plan: Plan, ledger: Ledger, _: Sequence[Finding]) -> dict[str, bytes]:
        """Return the finished conversations, if there are any."""
        finished = Stage(plan, ledger).transcripts().conversations
        return {TRANSCRIPTS_FILE: as_lines(finished, exclude_defaults=True)} if finished else {}


INSTRUMENT = Converse()


def _finished(model: str, plays: Sequence[Play]) -> Finding:
    halts, shown = {play.scenario.id: play.halt for play in plays if play.halt}, []
    replies = [m for play in plays for m in play.messages if m.role == "assistant"]
    for play in plays[:_MOST_SHOWN]:
        turns = [[str(at), m.role, m.content] for at, m in enumerate(play.messages, 1)]
        shown.append(Shown(id=play.scenario.id, turns=turns))
    details = ConversationsDetails(
        branches={play.scenario.id: play.taken for play in plays if play.taken},
        shown=shown,
        replies=len(replies),
        cut=sum(message.cut for message in replies),
        unresolved=sum(play.unresolved for play in plays),
        canaries=[play.scenario.id for play in plays if play.wrote_canary],
        halts=halts,
    )
    scope, done = {"model": model}, len(plays) - len(halts)
    return Finding(
        id="conversations", scope=scope, value=done, n=len(plays), details=details.dump()
    )


def _lineup(options: ConverseOptions, *, with_judge: bool) -> Lineup:
    models, judge = read_lineup(options.model, options.placement), read_lineup([options.judge])
    for name, route in models.routes.items():
        if not any(_may_write(models.specs[step.model]) for step in route):
            raise UsageError(
                f"{name} only chooses among options, and writes no replies. Give --model a chat "
                "model: openai:, nebius:, anthropic:, hf: or python:."
            )
    writers = list(models.specs.values())
    if with_judge:
        (models.routes[BRANCH_JUDGE],) = judge.routes.values()
        for name, spec in judge.specs.items():
            if models.specs.setdefault(name, spec) != spec:
                raise UsageError(f"Two models go by {name}. Add ,name=OTHER to the judge's.")
    # The limit goes in the plan, where the estimate, the ceiling and a resumed run all read it.
    for spec in writers:
        provider = providers.PROVIDERS.get(spec.provider)
        for key in _REPLY_LIMITS.keys() & (provider.options if provider else ()):
            spec.options.setdefault(key, _REPLY_LIMITS[key])
    return models


def _may_write(spec: Spec) -> bool:
    """Say whether a model writes text, as far as is known before it is loaded."""
    if providers.is_service(spec):
        return providers.open_service(spec, Material()).card.limits.writes
    return spec.provider in ("hf", "python") or spec.provider not in providers.PROVIDERS
