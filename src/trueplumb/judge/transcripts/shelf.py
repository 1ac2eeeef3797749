"""A place on disk for the turns of a large log, until a sample of it is drawn."""

import os
import tempfile
from collections.abc import Iterable

from pydantic import TypeAdapter

from trueplumb.judge.transcripts.conversation import Conversation, Message

_IN_MEMORY = 2**26
# About what a turn takes in memory, beside its text.
_A_TURN = 700


class Shelf:
    """Takes the turns out of each conversation that comes after the first 64 MB."""

    def __init__(self) -> None:
        self._room, self._turns = _IN_MEMORY, TypeAdapter(list[Message])
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115
        self._places: dict[int, tuple[int, int]] = {}

    def put(self, conversation: Conversation) -> None:
        """Count a conversation in, and empty it if there is no room."""
        if self._room > 0:
            self._room -= sum(len(turn.content) + _A_TURN for turn in conversation.messages)
            return
        start = self._file.seek(0, os.SEEK_END)
        size = self._file.write(self._turns.dump_json(conversation.messages))
        self._places[id(conversation)], conversation.messages = (start, size), []

    def restore(self, conversations: Iterable[Conversation]) -> None:
        """Give these their turns again. The others' are lost."""
        with self._file:
            for conversation in conversations:
                if place := self._places.get(id(conversation)):
                    self._file.seek(place[0])
                    conversation.messages = self._turns.validate_json(self._file.read(place[1]))
