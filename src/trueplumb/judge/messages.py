"""Messages as chat APIs, ShareGPT and help desks write them, read into turns."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from trueplumb.judge.conversations import Message, Role
from trueplumb.judge.records import CONTENT, ROLE, keyed, name_in
from trueplumb.phrases import counted, listed, quoted
from trueplumb.tables.column import name_key

_NAMES: dict[Role, str] = {
    "user": "user human customer client caller visitor caregiver patient prompter",
    "assistant": "assistant gpt chatgpt bot chatbot agent ai model",
    "system": "system developer",
    "tool": "tool function function_call function_response observation ipython",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_TOOL_PARTS = ("tool_use", "tool_result", "function_call", "function_response")
_UNSAID_PARTS = ("thinking", "redacted_thinking", "reasoning")
_NOTES = {
    "joined": "{} followed another from the same speaker, and joined its turn.",
    "pictures": "{} held a part that is not text, of which the judge sees only its kind.",
    "reasoning": "{} held reasoning that the user did not see, and nor does the judge.",
    "empty": "{} had no text, and the judge sees an empty turn.",
}


class UnusableError(ValueError):
    """A conversation cannot be judged. Its arguments are the cause and the mend."""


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
                "alone, name it with --assistant."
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
                    last.content, last.cut = f"{last.content}\n\n{message.content}", message.cut
                else:
                    turns.append(message)
        if not any(turn.role == "assistant" for turn in turns):
            raise UnusableError(
                "it holds no reply of the assistant",
                f"Remove it, or give --assistant one of {listed(map(quoted, self._speakers))}.",
            )
        if not any(turn.content.strip() for turn in turns):
            raise UnusableError("none of its messages has any text", "Fill it in, or remove it.")
        return turns

    def _messages(self, record: object, where: str) -> Iterator[Message]:
        if not isinstance(record, Mapping):
            raise UnusableError(f"{where} is not an object", "Give it a role and a content.")
        fields = keyed(record)
        role, sitting = self._role(fields, where), name_in(fields, ["sitting"]) or "1"
        if not (sitting.isascii() and sitting.isdigit() and len(sitting) < 7):
            raise UnusableError(f"the sitting of {where} is {quoted(sitting)}", "Number it from 1.")
        calls = [fields[key] for key in ("tool_calls", "function_call") if fields.get(key)]
        said = [fields[key] for key in (*CONTENT, "refusal") if key in fields]
        if not said and not calls:
            raise UnusableError(f"{where} has no text", "Give it a content.")
        text = self._text(next((own for own in said if own is not None), ""), calls)
        if text.strip() or not calls:
            self._done["empty"] += not text.strip()
            cut = fields.get("cut") is True
            yield Message(role=role, content=text, sitting=int(sitting), cut=cut)
        for call in calls:
            used = json.dumps(call, ensure_ascii=False, default=str)
            yield Message(role="tool", content=used, sitting=int(sitting))

    def _role(self, fields: Mapping[str, Any], where: str) -> Role:
        author = fields.get("author")
        if (name := name_in(keyed(author) if isinstance(author, dict) else fields, ROLE)) is None:
            raise UnusableError(f"{where} has no speaker", "Give it a role: user or assistant.")
        self._speakers[name.lower()] = role = self._role_of(name, where)
        return role

    def _role_of(self, name: str, where: str) -> Role:
        if name_key(name) == self._assistant:
            return "assistant"
        role = _ROLES.get(name_key(name))
        if self._assistant:
            return role if role in ("system", "tool") else "user"
        if role is None:
            raise UnusableError(
                f"the speaker of {where} is {quoted(name)}",
                "Use user and assistant, or name the speaker to judge with --assistant NAME.",
            )
        return role

    def _text(self, content: object, calls: list[Any]) -> str:
        """Return what was said, and add any use of a tool to `calls`."""
        if isinstance(content, list | tuple):
            return "\n".join(filter(None, (self._text(part, calls) for part in content)))
        if not isinstance(content, Mapping):
            blank = content is None or content != content
            return "" if blank else str(content).encode(errors="replace").decode()
        fields = keyed(content)
        kind = str(fields.get("type") or next(iter(fields), "empty"))
        if kind in _TOOL_PARTS:
            calls.append(content)
            return ""
        if kind in _UNSAID_PARTS or fields.get("thought") is True:
            self._done["reasoning"] += 1
            return ""
        for key in ("text", "refusal", "parts"):
            if fields.get(key) is not None:
                return self._text(fields[key], calls)
        self._done["pictures"] += 1
        return f"[{kind}]"
