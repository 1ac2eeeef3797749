"""A list of messages in each record, as chat APIs and ShareGPT have it."""

from collections.abc import Mapping
from typing import Any

from trueplumb.judge.transcripts import records
from trueplumb.judge.transcripts.messages import (
    CALLS,
    UnusableError,
    is_cut,
    is_said,
    refuse_unread,
    reply_in,
    responses,
    words,
)
from trueplumb.judge.transcripts.records import Fields, Layout, Rows, keyed, list_in, messages_in
from trueplumb.phrases import listed, quoted


def _messages(fields: Fields, _: Rows) -> list[Any]:
    """Add the reply that a log keeps beside its request."""
    if (messages := messages_in(fields)) is None:
        raise UnusableError("it holds no list of messages", "Write it as the others are.")
    lists = {key: own for key in records.MESSAGES if (own := list_in(fields.get(key)))}
    if any(own != messages for own in lists.values()):
        keys = listed(map(quoted, lists))
        raise UnusableError(f"it has messages under each of {keys}", "Keep one list.")
    last = keyed(messages[-1]) if messages and isinstance(messages[-1], Mapping) else {}
    names, speaker = responses(fields), records.name_in(last, records.ROLE) or ""
    if speaker.lower() in ("user", "human", "tool", "function"):
        refuse_unread(fields, fields)
        if names or records.filled(fields, CALLS):
            return [*messages, *reply_in(fields, names)]
    refuse_unread(fields, [key for key in fields if key.endswith("history")])
    # Beside whole messages, `answer` is the reference and `assistant` is a name.
    for key in (key for key in names if key not in ("answer", "assistant")):
        if is_said(fields[key]) and not words(fields[key]) <= words(messages):
            raise UnusableError(
                f"its {quoted(key)} is not among its messages, which end with a reply of their own",
                "Add it to the messages, or remove that field.",
            )
    messages = [*messages[:-1], last | {"cut": True}] if last and is_cut(fields) else messages
    calls = {key: fields[key] for key in CALLS if is_said(fields.get(key))}
    is_new = not words(calls) <= words(messages)
    return [*messages, {"role": "assistant", "content": "", **calls}] if is_new else messages


def _unwrap(document: Fields) -> list[Any] | None:
    """Take a lone conversation, and not a list of them under the same key."""
    own = messages_in(keyed(document))
    is_nested = any(isinstance(m, dict) and messages_in(keyed(m)) for m in own or ())
    return None if own is None or is_nested else [document]


LAYOUT = Layout(
    fits=lambda file: any(messages_in(row.fields) is not None for row in file.rows),
    messages=_messages,
    unwrap=_unwrap,
)
