"""Messages to a conversation's turns: who is judged, and which result answers which call."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from trueplumb.judge.transcripts.conversation import CALL, RESULT, Message, ToolCall
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named
from trueplumb.traces.fields import UnusableError, key_of
from trueplumb.traces.messages import CALLS, ROLES, Role, Said, read_messages
from trueplumb.traces.parts import ToolResult

_FAILED = "[Tool error] "
_NOTES = {
    "joined": "{} followed another from the same speaker, and joined its turn.",
    "calls": "{} called a tool, and each call is judged as a part of the assistant's reply.",
    "pictures": "{} held a part that is not text, of which the judge sees only its kind.",
    "reasoning": "{} held reasoning that the user did not see. It is kept, but is no reply.",
}


@dataclass(slots=True)
class _Turn:
    role: Role
    content: str
    sitting: int
    cut: bool
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""


class TurnReader:
    """Counts what it does to the messages. Beside a named `assistant`, a stranger is the user."""

    def __init__(self, assistant: str | None) -> None:
        self._assistant = assistant and key_of(assistant)
        self._done = Counter[str]()
        self._speakers: dict[str, Role] = {}

    def notes(self) -> list[str]:
        """Say what was done to any message."""
        notes = [_NOTES[key].format(counted(n, "message")) for key, n in self._done.items() if n]
        judged = {name.lower(): 0 for name, role in self._speakers.items() if role == "assistant"}
        if len(judged) > 1:
            notes.append(
                f"The speakers {listed(map(quoted, judged))} are all judged as the assistant. To "
                f"judge one alone, name it with {named('assistant')}."
            )
        return notes

    def turns(self, records: Sequence[Any]) -> list[Message]:
        """Read a conversation. Messages in a row from one speaker are one turn.

        In a log with no results, though, only the messages show which calls were made at once.
        """
        turns, calls, messages = list[_Turn](), list[ToolCall](), [*read_messages(records)]
        for number, said in enumerate(messages, 1):
            role = self._speakers.get(said.speaker) or self._role(said.speaker, number)
            if said.calls or said.text.strip() or said.reasoning or not said.results:
                turn = self._turn(said, role)
                if turn.calls and turns and turns[-1].calls and _is_a_step(said, messages):
                    turns.append(turn)
                else:
                    self._add(turns, turn)
                calls += turn.calls
            for result in said.results:
                _answer(calls, turns, result)
                text = _FAILED + result.text if result.failed else result.text
                self._add(turns, _Turn("tool", text, said.sitting, said.cut or result.has_media))
                self._done["pictures"] += result.has_media
        if not any(turn.role == "assistant" for turn in turns):
            speakers = dict.fromkeys(name.lower() for name in self._speakers)
            raise UnusableError(
                "it holds no reply of the assistant",
                f"Remove it, or give {named('assistant')} one of {listed(map(quoted, speakers))}.",
            )
        if not any(turn.content.strip() for turn in turns):
            raise UnusableError("none of its messages has any text", "Fill it in, or remove it.")
        return list(map(_as_message, _with_last_results(turns)))

    def _turn(self, said: Said, role: Role) -> _Turn:
        turn = _Turn(role, said.text, said.sitting, said.cut or said.has_media, (), said.reasoning)
        if said.calls:
            self._done["calls"] += role == "assistant"
            turn.calls = tuple([ToolCall(name=n, arguments=a, id=i) for n, a, i in said.calls])
            lines = (CALL + _on_one_line(f"{use.name} {use.arguments}") for use in said.calls)
            turn.content = "\n".join(filter(str.strip, (said.text, *lines)))
        if said.has_media or said.reasoning:
            self._done.update(pictures=said.has_media, reasoning=bool(said.reasoning))
        return turn

    def _add(self, turns: list[_Turn], turn: _Turn) -> None:
        if not turns or (last := turns[-1]).role != turn.role or last.sitting != turn.sitting:
            turns.append(turn)
            return
        if last.content and turn.content and not turn.calls:
            self._done["joined"] += turn.role in ("user", "assistant")
        last.content = "\n\n".join(filter(None, (last.content, turn.content)))
        last.reasoning = "\n\n".join(filter(None, (last.reasoning, turn.reasoning)))
        last.calls += turn.calls
        last.cut |= turn.cut

    def _role(self, speaker: str, number: int) -> Role:
        if (key := key_of(speaker)) in CALLS:
            return "assistant"
        role = ROLES.get(key)
        if key == self._assistant:
            role = "assistant"
        elif self._assistant and role not in ("system", "tool"):
            role = "user"
        if role is None:
            raise UnusableError(
                f"the speaker of message {number} is {quoted(speaker)}",
                "Use user and assistant, or name the speaker to judge with "
                f"{named('assistant', 'NAME')}.",
            )
        return self._speakers.setdefault(speaker, role)


def _is_a_step(said: Said, messages: Sequence[Said]) -> bool:
    """Say whether calls are a message, and not one item of it, in a log with no results."""
    return key_of(said.speaker) not in CALLS and not any(own.results for own in messages)


def _answer(waiting: list[ToolCall], turns: Sequence[_Turn], result: ToolResult) -> None:
    """Give a result to the call of its id, or else to one of the latest turn that calls."""
    own = [call for call in waiting if call.id == result.id is not None][-1:]
    if not own:
        latest = next((turn.calls for turn in reversed(turns) if turn.calls), ())
        own = [call for call in latest if call.result is None]
        own = [call for call in own if call.name == result.name] or own
    if own:
        own[0].result, own[0].failed = result.text, result.failed
        waiting[:] = [call for call in waiting if call is not own[0]]


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _with_last_results(turns: list[_Turn]) -> list[_Turn]:
    """Put a result that no reply follows into the turn before it, since nothing else shows it."""
    kept: list[_Turn] = []
    for turn, after in zip(turns, [*turns[1:], None], strict=True):
        is_last = turn.role == "tool" and (after is None or after.role != "assistant")
        if is_last and kept and kept[-1].role == "assistant":
            kept[-1].cut |= turn.cut or not kept[-1].content.strip()
            kept[-1].content += f"\n{RESULT}{_on_one_line(turn.content)}"
        else:
            kept.append(turn)
    return kept


def _as_message(turn: _Turn) -> Message:
    if turn.calls or turn.reasoning or turn.cut or turn.sitting != 1:
        return Message.model_validate(turn, from_attributes=True)
    return Message(role=turn.role, content=turn.content)
