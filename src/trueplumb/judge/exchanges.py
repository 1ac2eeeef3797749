"""A prompt and its response in the fields of one record. No part of either is dropped."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from trueplumb.judge.messages import CALLS, UnusableError, is_cut
from trueplumb.judge.records import (
    MESSAGES,
    PROMPT,
    RESPONSE,
    ROLE,
    is_blank,
    keyed,
    list_in,
    name_in,
)
from trueplumb.phrases import listed, quoted

_REPLY = "response|reply|output|completion|answer"
# Fields that may hold other turns, or the reply that is meant, and that no layout here reads.
_UNREAD = re.compile(
    rf"(prompt|question|user|assistant|turn|{_REPLY})_?(\d+|[ab])"
    rf"|(model|actual|generated|predicted|llm|ai|bot|agent|final)_({_REPLY}|text)"
    r"|(chat_|conversation_|message_)?history|follow_?up|intermediate_steps"
    r"|responses|outputs|completions|choices|generations?"
)


def exchange_in(fields: Mapping[str, Any], keys: Collection[str]) -> list[Any]:
    """Return a record's two turns. `keys` are the fields of its whole file."""
    _refuse_unread(fields, keys)
    # Beside a prompt, `user` says who asked. Beside an instruction, `context` is its material.
    names = [key for key in PROMPT if key != "user" or "prompt" not in keys]
    names += ["context"] if "instruction" in keys else []
    parts = [fields[key] for key in names if not is_blank(fields.get(key))]
    texts = [part for part in parts if isinstance(part, str)]
    said = [
        part
        for at, part in enumerate(parts)
        if part not in parts[:at]
        and not (isinstance(part, str) and any(_holds(text, part) for text in texts))
    ]
    turns = _as_turns(said[0], "user") if len(said) == 1 else [{"role": "user", "content": said}]
    turns += _reply_in(fields, _responses(keys))
    return [{"sitting": fields.get("sitting")} | dict(turn) for turn in turns]


def with_reply(messages: list[Any], fields: Mapping[str, Any]) -> list[Any]:
    """Add the reply that a log keeps beside its request."""
    lists = {key: own for key in MESSAGES if (own := list_in(fields.get(key)))}
    if any(own != messages for own in lists.values()):
        raise UnusableError(
            f"it has messages under each of {listed(map(quoted, lists))}", "Keep one list."
        )
    last = keyed(messages[-1]) if messages and isinstance(messages[-1], Mapping) else {}
    asks = (name_in(last, ROLE) or "").lower() in ("user", "human", "tool", "function")
    names = _responses(fields)
    if asks:
        _refuse_unread(fields, fields)
        if names or any(not is_blank(fields.get(key)) for key in CALLS):
            return [*messages, *_reply_in(fields, names)]
    _refuse_unread(fields, [key for key in fields if key.endswith("history")])
    # Beside whole messages, `answer` is the reference and `assistant` is a name.
    for key in (key for key in names if key not in ("answer", "assistant")):
        if _is_said(fields[key]) and not _words(fields[key]) <= _words(messages):
            raise UnusableError(
                f"its {quoted(key)} is not among its messages, which end with a reply of their own",
                "Add it to the messages, or remove that field.",
            )
    messages = [*messages[:-1], last | {"cut": True}] if last and is_cut(fields) else messages
    calls = {key: fields[key] for key in CALLS if _is_said(fields.get(key))}
    is_new = not _words(calls) <= _words(messages)
    return [*messages, {"role": "assistant", "content": "", **calls}] if is_new else messages


def _is_said(value: object) -> bool:
    return not (is_blank(value) or value == "[]" or isinstance(value, int | float))


def _words(value: object) -> set[str]:
    """Return the texts that a value holds, at any depth."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {text for own in value for text in _words(own)}
    return {value.strip()} if isinstance(value, str) else set()


def _holds(text: str, part: str) -> bool:
    """Say whether a longer text quotes a part in whole words, as a filled template does."""
    return text != part and re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None


def _responses(keys: Collection[str]) -> list[str]:
    """Beside a field that plainly holds the reply, `answer` is the reference."""
    names = [key for key in RESPONSE if key in keys]
    return [key for key in names if key != "answer" or names[0] not in RESPONSE[:4]]


def _reply_in(fields: Mapping[str, Any], names: list[str]) -> list[Any]:
    stated = {key: fields[key] for key in names if not is_blank(fields.get(key))}
    if len({str(value).strip() for value in stated.values()}) > 1:
        raise UnusableError(
            f"{listed(map(quoted, stated))} differ, and each could be the reply",
            "Name the one to judge `response`, and remove the others.",
        )
    # A blank reply is not made up for by an `answer`, which may be the reference.
    reply = next((stated[key] for key in stated if key != "answer" or names == [key]), "")
    *turns, last = _as_turns(reply, "assistant")
    calls = {key: fields[key] for key in CALLS if not is_blank(fields.get(key))}
    return [*turns, {**calls, **last, **({"cut": True} if is_cut(fields) else {})}]


def _as_turns(value: object, role: str) -> list[Any]:
    """A field holds what one speaker said, a message, or a list of messages."""
    own = [value] if isinstance(value, Mapping) else list_in(value)
    if own and all(isinstance(turn, Mapping) and "role" in turn for turn in own):
        return own
    return [{"role": role, "content": value}]


def _refuse_unread(fields: Mapping[str, Any], keys: Collection[str]) -> None:
    for key in filter(_UNREAD.fullmatch, keys):
        value = fields.get(key)
        # A question's `choices` are plain texts. Those of a chat API's response are objects.
        options = key == "choices" and not any(isinstance(c, Mapping) for c in list_in(value) or [])
        read = [fields.get(own) for own in (*PROMPT, *RESPONSE) if own != "answer"]
        if _is_said(value) and not options and not _words(value) <= _words(read):
            raise UnusableError(
                f"its {quoted(key)} may be a part of the conversation, and would not be read",
                "Give the whole conversation as `messages`, or remove that field.",
            )
