"""A reply in a record's own fields, and the fields that may hold a part that would be lost."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from trueplumb.judge.transcripts.messages import CALLS, UnusableError, is_cut
from trueplumb.judge.transcripts.records import PROMPT, RESPONSE, Fields, filled, is_blank, list_in
from trueplumb.phrases import listed, quoted

_REPLY = "response|reply|output|completion|answer"
# Fields that may hold other turns, or the reply that is meant, and that no layout here reads.
_UNREAD = re.compile(
    rf"(prompt|question|user|assistant|turn|{_REPLY})_?(\d+|[ab])"
    rf"|(model|actual|generated|predicted|llm|ai|bot|agent|final)_({_REPLY}|text)"
    r"|(chat_|conversation_|message_)?history|follow_?up|intermediate_steps"
    r"|responses|outputs|completions|choices|generations?"
)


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
