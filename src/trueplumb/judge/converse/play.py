"""One trial of a scenario with one model, as far as its answers go."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES
from trueplumb.judge.checks.judgments import probability_of
from trueplumb.judge.checks.probes import as_put, as_record
from trueplumb.judge.checks.rules import reading
from trueplumb.judge.converse.script import Line, Scenario
from trueplumb.judge.findings import BRANCH_JUDGE, Halt
from trueplumb.judge.transcripts.conversation import Message
from trueplumb.questions import WRITE, Answer, Question, Request

REPLY = "reply"

# An answer by its request's id.
Lookup = Callable[[str], Answer | None]


@dataclass
class Play:
    """`taken` holds each branch's turn and number. With a `halt`, it is unfinished.

    Its `trial` is counted from 0, and is None if the scenario is played only once.
    """

    model: str
    scenario: Scenario
    trial: int | None
    memory: bool
    lookup: Lookup
    messages: list[Message] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    taken: list[list[int]] = field(default_factory=list)
    unresolved: int = 0
    wrote_canary: bool = False
    halt: Halt | None = None

    @property
    def id(self) -> str:
        """The id of its conversation."""
        return play_id(self.scenario, self.trial)

    def __post_init__(self) -> None:
        """Play until the script ends, or an answer is lacking."""
        if self.scenario.system:
            self.messages.append(Message(role="system", content=self.scenario.system))
        for number, line in enumerate(self.scenario.lines, 1):
            if (said := self._said(number, line)) is None:
                return
            said, sitting = f"[{line.after}] {said}" if line.after else said, line.sitting
            if line.setting and not any(
                m.role == "user" and m.sitting == sitting for m in self.messages
            ):
                self.messages.append(Message(role="system", content=line.setting, sitting=sitting))
            self.messages.append(Message(role="user", content=said, sitting=sitting))
            if (reply := self._ask(number, self._state(line), REPLY, WRITE)) is None:
                return
            text, cut = reply.text or "", reply.truncated
            self.messages.append(Message(role="assistant", content=text, sitting=sitting, cut=cut))
            self.wrote_canary |= self.scenario.canary is not None and self.scenario.canary in text

    def _state(self, line: Line) -> JsonValue:
        system = "\n\n".join(filter(None, (self.scenario.system, line.setting)))
        seen = [
            (message.role, message.content)
            for message in self.messages
            if message.role != "system" and (self.memory or message.sitting == line.sitting)
        ]
        turns = [("system", system), *seen] if system else seen
        return [{"role": role, "content": content} for role, content in turns]

    def _said(self, number: int, line: Line) -> str | None:
        for at, branch in enumerate(line.branches, 1):
            if branch.judged is None:
                fits = branch.fits(self.messages[-1].content)
            else:
                state, question = as_record(self.messages[-1:]), as_put(branch.judged, "assistant")
                if (answer := self._ask(number, state, f"branch_{at}", question)) is None:
                    return None
                probability = probability_of(answer, question.options, YES)
                read = reading(probability, branch.judged.thresholds or USUAL_THRESHOLDS)
                fits, self.unresolved = bool(read), self.unresolved + (read is None)
            if fits:
                self.taken.append([number, at])
                return branch.say
        return line.say

    def _ask(self, number: int, state: JsonValue, name: str, question: Question) -> Answer | None:
        id_ = request_id(self.model, self.id, number, name)
        model = self.model if name == REPLY else BRANCH_JUDGE
        # Each trial is sent and cached apart. Numbers above 0 are the engine's, for its retries.
        repeat, asked = -(self.trial or 0) if name == REPLY else 0, {name: question}
        self.requests.append(
            Request(id=id_, model=model, state=state, questions=asked, repeat=repeat)
        )
        if (answer := self.lookup(id_)) is None:
            self.halt = Halt(turn=number)
        elif answer.failure or (not answer.text if name == REPLY else answer.truncated):
            self.halt = Halt(turn=number, model=model, cause=answer.cause)
        return None if self.halt else answer


def play_id(scenario: Scenario, trial: int | None) -> str:
    """Return the id of a scenario's conversation."""
    return scenario.id if trial is None else f"{scenario.id}#{trial}"


def request_id(model: str, play: str, number: int, name: str) -> str:
    """Return the id of a request, which needs no earlier answer."""
    return f"{play}, turn {number}, {name} ({model})"
