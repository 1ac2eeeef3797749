"""A list of messages in each record, as chat APIs and ShareGPT have it, or a transcript's text."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from trueplumb.judge.transcripts.records import (
    MESSAGES,
    PROMPT,
    Layout,
    Rows,
    Thread,
    list_of_messages,
)
from trueplumb.judge.transcripts.replies import (
    HISTORY,
    history_in,
    is_said,
    prompt_in,
    refuse_unread,
    reply_in,
    responses,
    transcript_in,
    words,
)
from trueplumb.phrases import listed, quoted
from trueplumb.traces.fields import Fields, UnusableError, by_key, filled, keyed, list_in, name_in
from trueplumb.traces.messages import CALLS, ROLE, ROLES, is_cut

_BESIDE = frozenset(("response", "assistant_message", "reply", "output", "completion"))


def _threads(file: Rows) -> Iterator[Thread]:
    return (Thread(number, fields, partial(_messages, fields)) for number, fields in file)


def _listed(fields: Fields) -> list[Any] | None:
    if (messages := list_of_messages(fields)) is not None:
        return messages
    return next(filter(None, (transcript_in(fields.get(key)) for key in (*MESSAGES, "text"))), None)


def _messages(fields: Fields) -> list[Any]:
    """Add what a log keeps beside its messages: earlier turns, the prompt, or the reply."""
    if (messages := _listed(fields)) is None:
        raise UnusableError("it holds no list of messages", "Write it as the others are.")
    lists = {key: own for key in MESSAGES if key in fields and (own := list_in(fields[key]))}
    if len(lists) > 1 and any(own != messages for own in lists.values()):
        keys = listed(map(quoted, lists))
        raise UnusableError(f"it has messages under each of {keys}", "Keep one list.")
    asked = filled(fields, (key for key in PROMPT if key != "user"))
    if asked and {"user", None}.isdisjoint(map(_role, messages)):
        messages = [*prompt_in(asked, asked), *messages]
    if not fields.keys().isdisjoint(HISTORY):
        earlier = history_in(fields)
        is_new = not words(earlier) - ROLES.keys() <= words(messages)
        messages = [*earlier, *messages] if is_new else messages
    names = responses(fields)
    if messages and _role(messages[-1]) in ("user", "tool"):
        refuse_unread(fields, fields)
        if names or filled(fields, CALLS):
            return [*messages, *reply_in(fields, names)]
    # Beside whole messages, `answer` is the reference and `assistant` is a name.
    for key in (key for key in names if key in _BESIDE):
        if is_said(fields[key]) and not words(fields[key]) <= words(messages):
            raise UnusableError(
                f"its {quoted(key)} is not among its messages, which end with a reply of their own",
                "Add it to the messages, or remove that field.",
            )
    if messages and isinstance(messages[-1], Mapping) and is_cut(fields):
        messages = [*messages[:-1], {**messages[-1], "cut": True}]
    calls = {key: fields[key] for key in CALLS if key in fields and is_said(fields[key])}
    is_new = bool(calls) and not words(calls) <= words(messages)
    return [*messages, {"role": "assistant", "content": "", **calls}] if is_new else messages


def _role(message: object) -> str | None:
    speaker = name_in(by_key(message), ROLE) if isinstance(message, Mapping) else None
    return ROLES.get((speaker or "").lower())


def _unwrap(document: Fields) -> list[Any] | None:
    """Take a lone conversation, and not a list of them under the same key."""
    own = list_of_messages(keyed(document))
    is_nested = any(isinstance(m, dict) and list_of_messages(keyed(m)) for m in own or ())
    return None if own is None or is_nested else [document]


LAYOUT = Layout("lists of messages", 2, lambda own: _listed(own) is not None, _threads, _unwrap)
