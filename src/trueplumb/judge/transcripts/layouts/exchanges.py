"""A prompt and its response in the fields of one record. No part of either is dropped."""

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

from trueplumb.judge.transcripts.records import (
    ID,
    PROMPT,
    RESPONSE,
    Layout,
    Rows,
    Thread,
    has_exchange,
)
from trueplumb.judge.transcripts.replies import (
    HISTORY,
    is_unread,
    prompt_in,
    refuse_unread,
    reply_in,
    responses,
)
from trueplumb.judge.transcripts.threads import threads_of
from trueplumb.traces.fields import Fields, keyed
from trueplumb.traces.messages import CALLS, REASONING

_READ = {*PROMPT, *RESPONSE, *HISTORY, *CALLS, *REASONING, "context", "system"}


def _threads(file: Rows) -> Iterable[Thread]:
    # Only rows that may share an id have to wait for each other.
    if file.keys.isdisjoint(ID):
        return (Thread(n, own, partial(_messages, own, file.keys | own.keys())) for n, own in file)
    file = file.held(lambda key: key in _READ or is_unread(key))
    return threads_of(file, lambda fields: _messages(fields, file.keys), by_turn=False)


def _messages(fields: Fields, keys: Collection[str]) -> list[Any]:
    refuse_unread(fields, keys)
    turns = prompt_in(fields, keys)
    # A transcript that is a prompt ends with the assistant's name.
    turns = turns[:-1] if turns[-1] == {"role": "assistant", "content": ""} else turns
    turns += reply_in(fields, responses(keys))
    return (
        [{"sitting": fields["sitting"], **own} for own in turns] if "sitting" in fields else turns
    )


def _unwrap(document: Fields) -> list[Any] | None:
    """Take a lone exchange, which has texts or messages where a table has only columns."""
    has_text = not all(isinstance(value, list | dict) for value in document.values())
    firsts = (own[0] for own in document.values() if isinstance(own, list) and own)
    has_turns = any(isinstance(first, dict) and "role" in first for first in firsts)
    return [document] if has_exchange(keyed(document)) and (has_text or has_turns) else None


LAYOUT = Layout("a table of prompts and responses", 3, has_exchange, _threads, _unwrap)
