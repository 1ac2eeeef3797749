"""Follow one scenario with one model, as far as the answers at hand go."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES
from trueplumb.judge.checks.judgments import probability_of
from trueplumb.judge.checks.probes import as_put, as_record
from trueplumb.judge.checks.rules import reading
from trueplumb.judge.converse.findings import Halt
from trueplumb.judge.converse.scenarios import Line, Scenario
from trueplumb.judge.transcripts.conversation import Message
from trueplumb.questions import WRITE, Answer, Question, Request

BRANCH_JUDGE = "the judge of branches"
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
