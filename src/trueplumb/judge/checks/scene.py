"""A conversation as code reads it, and the answers to the questions that need no judge."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from trueplumb.judge.checks.check import EVERY, Fact
from trueplumb.judge.checks.code import Calls, Code, is_among
from trueplumb.judge.checks.conditions import (
    ABSENT,
    Condition,
    Known,
    all_of,
    any_of,
    at_path,
    decoded,
    same,
)
from trueplumb.judge.checks.sentences import sentences
from trueplumb.judge.checks.sequences import follows
from trueplumb.judge.transcripts.conversation import CALL, RESULT, Conversation, Message, ToolCall
from trueplumb.phrases import counted, listed, quoted, shortened

NOT_WHOLE = "it is empty or cut short, or a part of it is not text"
_FLAGS = {
    **dict.fromkeys(("true", "yes", "pass", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "fail", "0", "0.0"), False),
}

# What each function of the user's said of a conversation, by turn.
Computed = Mapping[str, Mapping[int, Known]]
_Use = tuple[int, ToolCall]


class Scene:
    """An answer is true, false, or the reason why the record does not show it."""

    def __init__(self, conversation: Conversation, computed: Computed) -> None:
        self._conversation, self._computed = conversation, computed
        self._messages, self._fields = conversation.messages, conversation.fields
        self.partial = {at for at, own in enumerate(self._messages, 1) if own.is_partial}

    @cached_property
    def _uses(self) -> list[_Use]:
        said = ((at, self._messages[at - 1]) for at in self._conversation.replies)
        return [(at, call) for at, message in said for call in message.calls]

    @cached_property
    def _repeats(self) -> set[int]:
        """The ids of the calls that are the same as an earlier one."""
        first: dict[tuple[str, str], ToolCall] = {}
        for _, call in self._uses:
            given = _arguments(call)
            first.setdefault((call.name, json.dumps(given, sort_keys=True)), call)
        return {id(call) for _, call in self._uses} - set(map(id, first.values()))

    def answers(
        self, code: Code, turns: Sequence[int], fact: Fact, *, by_reply: bool
    ) -> list[Known]:
        """Answer a question at some turns or, `by_reply`, of the whole reply that each is in."""
        if code.is_whole:
            return [self._of_the_whole(code)] * len(turns)
        spans = map(self._conversation.whole_reply, turns) if by_reply else None
        if code.kind == "calls" and code.calls:
            met, every = self._met(code.calls), fact.option == EVERY
            if spans is None and not self.partial:
                found = {at: self._calling(code, met, [at], every) for at, *_ in met}
                return [found.get(at, False) for at in turns]
            return [self._calling(code, met, own, every) for own in spans or zip(turns)]
        if code.kind == "called_before" and code.calls:
            met, ends = self._met(code.calls), [own[-1] for own in spans] if spans else turns
            if code.same or code.condition or code.calls.has_conditions:
                return [self._preceded(code, met, at) for at in ends]
            return [at > met[0][0] for at in ends] if met else [False] * len(turns)
        if code.kind == "function":
            said = self._computed.get(code.name, {})
            lack = f"{code.name} was not run on it"
            return [any_of(said.get(at, lack) for at in own) for own in spans or zip(turns)]
        return [self._saying(code, own, fact.first) for own in spans or zip(turns)]

    def shown(self, code: Code) -> str:
        """Say what a question about the whole conversation found."""
        if code.kind == "field":
            value = self._fields.get(code.name, ABSENT)
            shown = quoted(value) if isinstance(value, str) else json.dumps(value, default=str)
            return f"{code.name} is {'missing' if value is ABSENT else shown}"
        if code.calls:
            return (
                f"it has {counted(sum(m is True for *_, m in self._met(code.calls)), 'such call')}"
            )
        names = [call.name for _, call in self._uses]
        return f"it calls {shortened(', '.join(names), 200) or 'no tool'}"

    def witness(self, code: Code, turn: int) -> str | None:
        """Return the line of a call, or the sentence, that a question found."""
        if code.kind == "calls" and code.calls:
            calls = (call for at, call, met in self._met(code.calls) if at == turn and met is True)
            lines = [_line(call) for call in calls]
            return lines[0] if len(lines) == 1 else None
        test = code.condition
        if code.kind == "text" and code.of == "turn" and test and (test.matches or test.contains):
            pieces = sentences(spoken(self._messages[turn - 1]))
            return next((own for own in pieces if test.met_by(own, "", self._fields) is True), None)
        return None

    def _met(self, calls: Calls) -> list[tuple[int, ToolCall, Known]]:
        """Return each call of the tools, with its turn and whether it meets the conditions."""
        tools = calls.tools
        uses = [use for use in self._uses if is_among(use[1].name, tools)]
        return [(at, call, self._meets(calls, call)) for at, call in uses]

    def _meets(self, calls: Calls, call: ToolCall) -> Known:
        answers: list[Known] = []
        if calls.repeated is not None:
            answers.append((id(call) in self._repeats) == calls.repeated)
        if calls.arguments:
            name = f"the arguments of {call.name}"
            answers.append(calls.arguments.met_by(_arguments(call), name, self._fields))
        if calls.result:
            result = ABSENT if call.result is None else call.result
            answers.append(calls.result.met_by(result, f"the result of {call.name}", self._fields))
        if calls.failed is not None:
            lack = f"the result of {call.name} is missing"
            answers.append(lack if call.result is None else _has_failed(call) == calls.failed)
        return all_of(answers)

    def _calling(
        self, code: Code, met: Sequence[tuple[int, ToolCall, Known]], at: Sequence[int], every: bool
    ) -> Known:
        own = [answer for turn, _, answer in met if turn in at]
        answer = all_of(own) if every and own else any_of(own)
        if code.condition:
            so_far = [answer for turn, _, answer in met if turn <= at[-1]]
            answer = all_of([answer, self._numbering(code.condition, so_far)])
        return NOT_WHOLE if answer is False and not self.partial.isdisjoint(at) else answer

    def _preceded(self, code: Code, met: Sequence[tuple[int, ToolCall, Known]], turn: int) -> Known:
        """Calls in one turn are made at once, so none of them has seen another's result."""
        earlier = [(call, answer) for at, call, answer in met if at < turn]
        callers = [c for at, c in self._uses if at == turn and is_among(c.name, code.callers)]
        ways = [[answer for _, answer in earlier]]
        if code.same and callers:
            ways = [[all_of([a, _alike(c, own, code.same)]) for c, a in earlier] for own in callers]
        if code.condition:
            return all_of(self._numbering(code.condition, answers) for answers in ways)
        return all_of(map(any_of, ways))

    def _numbering(self, condition: Condition, answers: Sequence[Known]) -> Known:
        """Test a number of calls, which is settled if it is so however the unknown ones fall."""
        sure, lacks = answers.count(True), [own for own in answers if isinstance(own, str)]
        numbers = range(sure, sure + len(lacks) + 1)
        met = {condition.met_by(n, "the count", self._fields) for n in numbers}
        return met.pop() if len(met) == 1 else lacks[0]

    def _saying(self, code: Code, turns: Sequence[int], first: int | None) -> Known:
        if code.of != "turn":
            before = range(turns[-1], 0, -1)
            turns = [at for at in before if self._messages[at - 1].role == code.of][:1]
        test, texts = code.condition or Condition(), [spoken(self._messages[t - 1]) for t in turns]
        texts = [text for text in texts if text]
        if first and texts:
            texts = [" ".join(sentences("\n".join(texts))[:first])]
        # A reply is short, or free of something, only if all of it is.
        if len(texts) > 1 and (test.words or test.length or test.negated):
            texts = ["\n".join(texts)]
        answer = any_of([test.met_by(text, "its text", self._fields) for text in texts])
        return NOT_WHOLE if answer is False and not self.partial.isdisjoint(turns) else answer

    def _of_the_whole(self, code: Code) -> Known:
        if code.calls and code.condition:
            return self._numbering(code.condition, [met for *_, met in self._met(code.calls)])
        value, name = self._fields.get(code.name, ABSENT), f"the field {code.name}"
        if code.condition:
            return code.condition.met_by(value, name, self._fields)
        if code.name and value is ABSENT:
            return f"{name} is missing"
        if code.kind == "field":
            return _FLAGS.get(
                str(value).lower(), f"{name} is {quoted(value)}, and not true or false"
            )
        steps = _expected(value) if code.name else code.steps
        if steps is None:
            return f"{name} is no list of tools or of calls"
        fitting = [
            [
                [is_among(c.name, own.tools) and self._meets(own, c) for _, c in self._uses]
                for own in step
            ]
            for step in steps
        ]
        return follows(fitting, [at for at, _ in self._uses], code.order)


def spoken(message: Message) -> str:
    """Return what a turn says, without the lines of its calls and of a last result."""
    if not message.calls:
        return message.content.strip()
    own, lines = set(map(_line, message.calls)), message.content.split("\n")
    lines = lines[:-1] if lines[-1].startswith(RESULT) else lines
    return "\n".join(line for line in lines if line not in own).strip()


def _line(call: ToolCall) -> str:
    return CALL + " ".join(f"{call.name} {call.arguments}".split())


def _arguments(call: ToolCall) -> Any:
    """Return a call's arguments as JSON gives them, or else as they were written."""
    return call.arguments if (own := decoded(call.arguments or "{}")) is ABSENT else own


def _has_failed(call: ToolCall) -> bool:
    """Most logs have no flag for an error, and hold only its text."""
    return call.failed or (call.result or "").lstrip()[:6].lower() in ("error:", "error ")


def _alike(first: ToolCall, second: ToolCall, paths: Sequence[str]) -> Known:
    def at(path: str) -> Known:
        one, other = (at_path(_arguments(call), path.split(".")) for call in (first, second))
        lacking = [call.name for call, own in ((first, one), (second, other)) if ABSENT in own]
        if lacking:
            return f"`{path}` in the arguments of {listed(dict.fromkeys(lacking))} is missing"
        return all(any(same(own, earlier) for earlier in one) for own in other)

    return all_of(map(at, paths))


def _expected(value: Any) -> list[list[Calls]] | None:
    """Read a record's own sequence: names, or calls with the arguments that they must have."""
    if not isinstance(stated := decoded(value), list):
        stated = re.findall(r"[^\s,;>]+", value) if isinstance(value, str) else None
    steps = []
    for own in stated or ():
        call = own.get("function", own) if isinstance(own, dict) else {"name": own}
        if not (isinstance(call, dict) and isinstance(call.get("name"), str)):
            return None
        given = [decoded(call[k]) for k in ("arguments", "args", "kwargs", "input") if k in call]
        if given and not isinstance(given[0], dict):
            return None
        wanted = Condition(one_of=given[:1]) if given else None
        steps.append([Calls(tools=(call["name"],), arguments=wanted)])
    return None if stated is None else steps
