"""Follow one scenario with one model, as far as the answers at hand go."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import JsonValue

from trueplumb.judge.checks.check import USUAL_THRESHOLDS, YES
from trueplumb.judge.checks.judgments import probability_of
from trueplumb.judge.checks.probes import as_put, as_record
from trueplumb.judge.checks.rules import reading
from trueplumb.judge.converse.scenarios import Line, Scenario
from trueplumb.judge.transcripts.conversation import Message
from trueplumb.questions import WRITE, Answer, Question, Request

BRANCH_JUDGE = "the judge of branches"
REPLY = "reply"

# An answer by its request's id.
Lookup = Callable[[str], Answer | None]


class _HaltedError(Exception):
    """The next answer is lacking. The argument says why."""


@dataclass
class Play:
    """`halted` says why it is unfinished; `taken` holds each branch's turn and number."""

    model: str
    scenario: Scenario
    memory: bool
    messages: list[Message] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    taken: list[tuple[int, int]] = field(default_factory=list)
    unresolved: int = 0
    halted: str | None = None

    def run(self, lookup: Lookup) -> "Play":
        """Play until the script ends, or an answer is lacking."""
        if self.scenario.system:
            self.messages.append(Message(role="system", content=self.scenario.system))
        try:
            for number, line in enumerate(self.scenario.lines, 1):
                if (said := self._said(number, line, lookup)) is None:
                    break
                said = f"[{line.after}] {said}" if line.after else said
                self.messages.append(Message(role="user", content=said, sitting=line.sitting))
                asked = (self.model, number, self._remembered(line.sitting), REPLY, WRITE)
                reply = self._ask(*asked, lookup)
                text, cut = reply.text or "", reply.truncated
                self.messages.append(
                    Message(role="assistant", content=text, sitting=line.sitting, cut=cut)
                )
        except _HaltedError as lack:
            self.halted = str(lack)
        return self

    def _said(self, number: int, line: Line, lookup: Lookup) -> str | None:
        for at, branch in enumerate(line.branches, 1):
            if branch.judged is None:
                fits = branch.fits(self.messages[-1].content)
            else:
                state, question = as_record(self.messages[-1:]), as_put(branch.judged, "assistant")
                answer = self._ask(BRANCH_JUDGE, number, state, f"branch_{at}", question, lookup)
                read = reading(probability_of(answer, question.options, YES), USUAL_THRESHOLDS)
                fits, self.unresolved = bool(read), self.unresolved + (read is None)
            if fits:
                self.taken.append((number, at))
                return branch.say
        return line.say

    def _remembered(self, sitting: int) -> JsonValue:
        kept = (
            m for m in self.messages if self.memory or m.sitting == sitting or m.role == "system"
        )
        return [{"role": message.role, "content": message.content} for message in kept]

    def _ask(
        self,
        model: str,
        number: int,
        state: JsonValue,
        name: str,
        question: Question,
        lookup: Lookup,
    ) -> Answer:
        id_ = request_id(self.model, self.scenario, number, name)
        self.requests.append(Request(id=id_, model=model, state=state, questions={name: question}))
        if (answer := lookup(id_)) is None:
            raise _HaltedError(f"turn {number} has not been played yet")
        if (
            answer.failure
            or (name != REPLY and answer.truncated)
            or (name == REPLY and not answer.text)
        ):
            cause = answer.cause or ("it is no text" if name == REPLY else "the reply is too long")
            raise _HaltedError(f"{model} gave no answer at turn {number} ({cause})")
        return answer


def request_id(model: str, scenario: Scenario, number: int, name: str) -> str:
    """Name the request for a line's reply, or for one of its branches."""
    return f"{scenario.id}, turn {number}, {name} ({model})"
