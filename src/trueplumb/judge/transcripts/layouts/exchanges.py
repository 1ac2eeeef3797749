"""A prompt and its response in the fields of one record. No part of either is dropped."""

import re
from typing import Any

from trueplumb.judge.transcripts import records
from trueplumb.judge.transcripts.messages import as_turns, refuse_unread, reply_in, responses
from trueplumb.judge.transcripts.records import PROMPT, Fields, Layout, Rows, has_exchange, keyed
from trueplumb.judge.transcripts.threads import threads_of


def _messages(fields: Fields, file: Rows) -> list[Any]:
    refuse_unread(fields, file.keys)
    # Beside a prompt, `user` says who asked. Beside an instruction, `context` is its material.
    names = [key for key in PROMPT if key != "user" or "prompt" not in file.keys]
    names += ["context"] if "instruction" in file.keys else []
    parts = list(records.filled(fields, names).values())
    said = [
        part
        for at, part in enumerate(parts)
        if part not in parts[:at] and not any(_quotes(other, part) for other in parts)
    ]
    turns = as_turns(said[0], "user") if len(said) == 1 else [{"role": "user", "content": said}]
    turns += reply_in(fields, responses(file.keys))
    return [{"sitting": fields.get("sitting"), **turn} for turn in turns]


def _quotes(text: object, part: object) -> bool:
    """Say whether a longer text quotes a part in whole words, as a filled template does."""
    if not (isinstance(text, str) and isinstance(part, str)) or text == part:
        return False
    return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None


def _unwrap(document: Fields) -> list[Any] | None:
    """Take a lone exchange, which has texts or messages where a table has only columns."""
    has_text = not all(isinstance(value, list | dict) for value in document.values())
    firsts = (own[0] for own in document.values() if isinstance(own, list) and own)
    has_turns = any(isinstance(first, dict) and "role" in first for first in firsts)
    return [document] if has_exchange(keyed(document)) and (has_text or has_turns) else None


LAYOUT = Layout(
    fits=lambda file: has_exchange(file.keys),
    messages=_messages,
    threads=lambda file: threads_of(file, by_turn=False),
    unwrap=_unwrap,
)
