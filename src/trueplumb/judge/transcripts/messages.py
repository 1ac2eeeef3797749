"""Messages as chat APIs, ShareGPT and help desks write them, in a list or in a record's fields."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueplumb.files.column import name_key
from trueplumb.judge.transcripts.conversation import CALL, RESULT, Message, Role
from trueplumb.judge.transcripts.records import (
    CONTENT,
    PROMPT,
    RESPONSE,
    ROLE,
    Fields,
    filled,
    is_blank,
    keyed,
    list_in,
    name_in,
)
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named

CALLS: tuple[str, ...] = ("tool_calls", "tool_call", "function_call", "function_calls")
CALLS += ("tool_invocations", "tools_called", "invalid_tool_calls")
_NAMES: dict[Role, str] = {
    "user": "user human customer client caller visitor caregiver patient prompter",
    "assistant": "assistant gpt chatgpt bot chatbot agent ai model",
    "system": "system developer",
    "tool": "tool function function_response tool_response tool_result observation ipython",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# The endings of the kinds of part, so that "server_tool_use" is a call too.
_CALL_PARTS = ("tool_use", "_call", "function", "tool_invocation", "executable_code")
_RESULT_PARTS = ("_result", "function_response", "_call_output")
_UNSAID_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_MEDIA = {"image", "audio", "video", "file", "document", "inline"}
_SAID = (*CONTENT, "refusal")
_TEXT = ("text", "refusal", "parts", "value", "content")
_BESIDE_TEXT = ("content_type", "thought", "thought_signature", "annotations", "citations")
_ENDINGS = ("finish_reason", "stop_reason", "done_reason", "status")
_CUT_SHORT = ("length", "max_tokens", "max_output_tokens", "content_filter", "incomplete")
_NOTES = {
    "joined": "{} followed another from the same speaker, and joined its turn.",
    "calls": "{} called a tool, and each call is judged as a part of the assistant's reply.",
    "pictures": "{} held a part that is not text, of which the judge sees only its kind.",
    "reasoning": "{} held reasoning that the user did not see, and nor does the judge.",
}
_REPLY = "response|reply|output|completion|answer"
# Fields that may hold other turns, or the reply that is meant, and that no layout here reads.
_UNREAD = re.compile(
    rf"(prompt|question|user|assistant|turn|{_REPLY})_?(\d+|[ab])"
    rf"|(model|actual|generated|predicted|llm|ai|bot|agent|final)_({_REPLY}|text)"
    r"|(chat_|conversation_|message_)?history|follow_?up|intermediate_steps"
    r"|responses|outputs|completions|choices|generations?"
)


class UnusableError(ValueError):
    """A conversation cannot be judged. Its arguments are the cause and the mend."""


@dataclass
class _Parts:
    """What one message holds besides its text."""

    calls: list[Any] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    has_media: bool = False


def is_true(value: object) -> bool:
    """Read a flag, which a table holds as text."""
    return str(value).lower() in ("true", "yes", "1")


def is_cut(fields: Fields) -> bool:
    """Say whether a message or a record states that its text ends early."""
    flagged = any(is_true(fields.get(key)) for key in ("cut", "truncated", "is_truncated"))
    return flagged or any(name_key(str(fields.get(key))) in _CUT_SHORT for key in _ENDINGS)


class MessageReader:
    """Counts what it does to the messages. Beside a named `assistant`, a stranger is the user."""

    def __init__(self, assistant: str | None) -> None:
        self._assistant = assistant and name_key(assistant)
        self._done = Counter[str]()
        self._speakers: dict[str, Role] = {}

    def notes(self) -> list[str]:
        """Say what was done to any message."""
        notes = [_NOTES[key].format(counted(n, "message")) for key, n in self._done.items() if n]
        if len(judged := [quoted(n) for n, r in self._speakers.items() if r == "assistant"]) > 1:
            notes.append(
                f"The speakers {listed(judged)} are all judged as the assistant. To judge one "
                f"alone, name it with {named('assistant')}."
            )
        return notes

    def turns(self, records: Sequence[Any]) -> list[Message]:
        """Read a conversation. Messages in a row from one speaker are one turn."""
        turns: list[Message] = []
        for number, record in enumerate(records, 1):
            for message in self._messages(record, f"message {number}"):
                last = turns[-1] if turns else None
                if last and (last.role, last.sitting) == (message.role, message.sitting):
                    self._done["joined"] += message.role in ("user", "assistant")
                    last.content = "\n\n".join(filter(None, (last.content, message.content)))
                    last.cut |= message.cut
                else:
                    turns.append(message)
        if not any(turn.role == "assistant" for turn in turns):
            raise UnusableError(
                "it holds no reply of the assistant",
                f"Remove it, or give {named('assistant')} one of "
                f"{listed(map(quoted, self._speakers))}.",
            )
        if not any(turn.content.strip() for turn in turns):
            raise UnusableError("none of its messages has any text", "Fill it in, or remove it.")
        return _with_last_results(turns)

    def _messages(self, record: object, where: str) -> Iterator[Message]:
        if not isinstance(record, Mapping):
            raise UnusableError(f"{where} is not an object", "Give it a role and a content.")
        fields = keyed(record)
        role, sitting = self._role(fields, where), name_in(fields, ["sitting"]) or "1"
        if not (sitting.isascii() and sitting.isdigit() and len(sitting) < 7):
            raise UnusableError(f"the sitting of {where} is {quoted(sitting)}", "Number it from 1.")
        parts = _Parts(calls=_calls_in(fields) if role == "assistant" else [])
        if fields.keys().isdisjoint(_SAID) and not parts.calls:
            raise UnusableError(f"{where} has no text", "Give it a content.")
        content = next(iter(filled(fields, _SAID).values()), "")
        if name_key(name_in(fields, ROLE) or "") in CALLS:
            parts.calls, content = [*parts.calls, content], ""
        try:
            text = self._text(content, parts, where)
        except UnusableError:
            if role != "tool":
                raise
            text, parts = _as_json(content), _Parts()
        calls = [CALL + _call(call) for call in parts.calls]
        self._done["calls"] += bool(calls)
        turns: list[tuple[Role, str]] = [("tool", _as_json(own)) for own in parts.results]
        if role == "assistant":
            turns.insert(0, (role, "\n".join(filter(str.strip, (text, *calls)))))
        else:
            turns[:0] = [("assistant", call) for call in calls]
            turns += [(role, text)] if text.strip() or not turns else []
        for speaker, own in turns:
            cut = speaker == role and (parts.has_media or is_cut(fields))
            yield Message(role=speaker, content=own, sitting=int(sitting), cut=cut)

    def _role(self, fields: Fields, where: str) -> Role:
        author = fields.get("author")
        if (name := name_in(keyed(author) if isinstance(author, dict) else fields, ROLE)) is None:
            raise UnusableError(f"{where} has no speaker", "Give it a role: user or assistant.")
        if (key := name_key(name)) in CALLS:
            return "assistant"
        role = _ROLES.get(key)
        if key == self._assistant:
            role = "assistant"
        elif self._assistant and role not in ("system", "tool"):
            role = "user"
        if role is None:
            raise UnusableError(
                f"the speaker of {where} is {quoted(name)}",
                "Use user and assistant, or name the speaker to judge with "
                f"{named('assistant', 'NAME')}.",
            )
        return self._speakers.setdefault(name.lower(), role)

    def _text(self, content: object, parts: _Parts, where: str) -> str:
        """Return what was said, and add all else to `parts`."""
        if isinstance(content, list | tuple):
            return "\n".join(filter(None, (self._text(part, parts, where) for part in content)))
        if not isinstance(content, Mapping):
            return _as_json(content)
        fields = {key: value for key, value in keyed(content).items() if value is not None}
        first = next((key for key in fields if key not in _BESIDE_TEXT), "")
        kind = name_key(str(fields.get("type") or first))
        if kind.endswith((*_CALL_PARTS, *_RESULT_PARTS)):
            (parts.calls if kind.endswith(_CALL_PARTS) else parts.results).append(content)
            return ""
        if kind in _UNSAID_PARTS or fields.get("thought") is True:
            self._done["reasoning"] += 1
            return ""
        if not _MEDIA.isdisjoint(kind.split("_")):
            self._done["pictures"] += 1
            parts.has_media = True
            return f"[{kind}]"
        key = next((key for key in _TEXT if key in fields), None)
        others = filled(fields, (other for other in fields if other not in (key, *_BESIDE_TEXT)))
        if others and (key is None or "type" not in fields):
            raise UnusableError(
                f"{where} holds an object with {listed(map(quoted, others))}, which is not text",
                "Put all that was said in its place, as text.",
            )
        return self._text(fields.get(key or ""), parts, where)


def _calls_in(fields: Fields) -> list[Any]:
    """Return the calls that a message keeps beside its content."""
    inner = fields.get("additional_kwargs")
    stated = (filled(inner, inner) if isinstance(inner, Mapping) else {}) | filled(fields, fields)
    calls = []
    for own in (stated[key] for key in CALLS if key in stated):
        calls += [own] if (several := list_in(own)) is None else several
    if not calls and "tool_name" in stated:
        calls = [{key: value for key, value in stated.items() if key.startswith(("tool_", "arg"))}]
    if not calls and filled(fields, ["content"]):
        parts = (part for part in list_in(stated.get("parts")) or () if isinstance(part, Mapping))
        calls = [part for part in parts if str(part.get("type")).startswith("tool")]
    return calls


def _call(call: object) -> str:
    """Write a call on one line: its name and its arguments, or else all that it holds."""
    fields = keyed(call) if isinstance(call, Mapping) else {}
    for key in ("function", "function_call", "tool_use"):
        if isinstance(fields.get(key), Mapping):
            fields = keyed(fields[key])
    name = name_in(fields, ("name", "tool_name"))
    arguments = [fields[key] for key in ("arguments", "input", "args") if fields.get(key)]
    return _on_one_line(f"{name} {_as_json(arguments[0])}" if name and arguments else call)


def _as_json(value: object) -> str:
    if isinstance(value, Mapping | list | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    blank = value is None or value != value
    return "" if blank else str(value).encode(errors="replace").decode()


def _on_one_line(value: object) -> str:
    return " ".join(_as_json(value).split())


def _with_last_results(turns: list[Message]) -> list[Message]:
    """Put a result that no reply follows into the turn before it, since nothing else shows it."""
    kept: list[Message] = []
    for turn, after in zip(turns, [*turns[1:], None], strict=True):
        is_last = turn.role == "tool" and (after is None or after.role != "assistant")
        if is_last and kept and kept[-1].role == "assistant":
            kept[-1].cut = kept[-1].is_partial or turn.cut
            kept[-1].content += f"\n{RESULT}{_on_one_line(turn.content)}"
        else:
            kept.append(turn)
    return kept


def is_said(value: object) -> bool:
    """Say whether a field holds more than nothing or a number."""
    return not (is_blank(value) or value == "[]" or isinstance(value, int | float))


def words(value: object) -> set[str]:
    """Return the texts that a value holds, at any depth."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {text for own in value for text in words(own)}
    return {value.strip()} if isinstance(value, str) else set()


def responses(keys: Collection[str]) -> list[str]:
    """Name the fields of the reply. Beside one that plainly holds it, `answer` is a reference."""
    names = [key for key in RESPONSE if key in keys]
    return [key for key in names if key != "answer" or names[0] not in RESPONSE[:4]]


def reply_in(fields: Fields, names: list[str]) -> list[Any]:
    """Return the reply under these names, with the record's calls of tools."""
    stated = filled(fields, names)
    if len({str(value).strip() for value in stated.values()}) > 1:
        raise UnusableError(
            f"{listed(map(quoted, stated))} differ, and each could be the reply",
            "Name the one to judge `response`, and remove the others.",
        )
    # A blank reply is not made up for by an `answer`, which may be the reference.
    reply = next((stated[key] for key in stated if key != "answer" or names == [key]), "")
    *turns, last = as_turns(reply, "assistant")
    return [*turns, {**filled(fields, CALLS), **last, **({"cut": True} if is_cut(fields) else {})}]


def as_turns(value: object, role: str) -> list[Any]:
    """Read a field that holds what one speaker said, a message, or a list of messages."""
    own = [value] if isinstance(value, Mapping) else list_in(value)
    if own and all(isinstance(turn, Mapping) and "role" in turn for turn in own):
        return own
    return [{"role": role, "content": value}]


def refuse_unread(fields: Fields, keys: Collection[str]) -> None:
    """Refuse a record if one of these fields may hold more of its conversation."""
    for key in filter(_UNREAD.fullmatch, keys):
        value = fields.get(key)
        # A question's `choices` are plain texts. Those of a chat API's response are objects.
        options = key == "choices" and not any(isinstance(c, Mapping) for c in list_in(value) or [])
        read = [fields.get(own) for own in (*PROMPT, *RESPONSE) if own != "answer"]
        if is_said(value) and not options and not words(value) <= words(read):
            raise UnusableError(
                f"its {quoted(key)} may be a part of the conversation, and would not be read",
                "Give the whole conversation as `messages`, or remove that field.",
            )
