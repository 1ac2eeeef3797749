"""A prompt and its response in the fields of one record. No part of either is dropped."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from trueplumb.judge.transcripts.layouts.layout import Layout
from trueplumb.judge.transcripts.records import PROMPT, Row, has_exchange, is_blank, keyed
from trueplumb.judge.transcripts.replies import as_turns, refuse_unread, reply_in, responses
from trueplumb.judge.transcripts.threads import threads_of


class Exchanges(Layout):
    """Each record is two turns. Those that share an id are one conversation."""

    @staticmethod
    def unwrap(document: dict[str, Any]) -> list[Any] | None:
        """Take a lone exchange, which has texts or messages where a table has only columns."""
        has_text = not all(isinstance(value, list | dict) for value in document.values())
        firsts = (own[0] for own in document.values() if isinstance(own, list) and own)
        has_turns = any(isinstance(first, dict) and "role" in first for first in firsts)
        return [document] if has_exchange(keyed(document)) and (has_text or has_turns) else None

    def fits(self) -> bool:
        """Look for a field of prompts and one of responses."""
        return has_exchange(self.file.keys)

    def threads(self) -> list[list[Row]]:
        """Gather the rows by their conversation's id, if they have one."""
        return threads_of(self.file, self.notes, by_turn=False)

    def messages(self, rows: Sequence[Row]) -> list[Any]:
        """Return each record's turns."""
        return [
            {"sitting": fields.get("sitting"), **turn}
            for _, fields in rows
            for turn in self._exchange(fields)
        ]

    def _exchange(self, fields: Mapping[str, Any]) -> list[Any]:
        refuse_unread(fields, keys := self.file.keys)
        # Beside a prompt, `user` says who asked. Beside an instruction, `context` is its material.
        names = [key for key in PROMPT if key != "user" or "prompt" not in keys]
        names += ["context"] if "instruction" in keys else []
        parts = [fields[key] for key in names if not is_blank(fields.get(key))]
        said = [
            part
            for at, part in enumerate(parts)
            if part not in parts[:at] and not any(_quotes(other, part) for other in parts)
        ]
        turns = as_turns(said[0], "user") if len(said) == 1 else [{"role": "user", "content": said}]
        return [*turns, *reply_in(fields, responses(keys))]


def _quotes(text: object, part: object) -> bool:
    """Say whether a longer text quotes a part in whole words, as a filled template does."""
    if not (isinstance(text, str) and isinstance(part, str)) or text == part:
        return False
    return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None
