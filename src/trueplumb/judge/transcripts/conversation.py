"""A conversation, as a plan keeps it."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from pydantic import BaseModel

from trueplumb.traces.messages import Role

# How a line of the assistant's turn begins, if it is a use of a tool and not something said.
CALL, RESULT = "[Tool call] ", "[Tool result] "


Scalar = bool | int | float | str


class ToolCall(BaseModel):
    """A use of a tool. Its `arguments` are as the model wrote them, which is usually JSON.

    `result` is None if none was recorded, and `failed` says that it is the tool's error.
    """

    name: str
    arguments: str = ""
    id: str | None = None
    result: str | None = None
    failed: bool = False


class Message(BaseModel):
    """One turn. It is `cut` if a limit on tokens ended it, or if a part of it is not text.

    Its `content` holds a line for each of its `calls`, but not the `reasoning` that went before.
    """

    role: Role
    content: str
    sitting: int = 1
    cut: bool = False
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""

    @property
    def is_partial(self) -> bool:
        """Whether there may have been more to it than its text."""
        return self.cut or (self.role == "assistant" and not self.content.strip())


class Conversation(BaseModel):
    """Turns are numbered from 1. `memory` says that the product remembers earlier sittings.

    `ties` holds, by column, a hash of each value that may put it in a group with others.
    `fields` holds the record's own numbers, flags and short texts, such as `reward` and `trial`.
    """

    id: str
    model: str
    category: str | None = None
    memory: bool = False
    messages: list[Message]
    ties: dict[str, str] = {}
    fields: dict[str, Scalar] = {}

    @property
    def said(self) -> tuple[tuple[Role, str], ...]:
        """What was said, which is the same under any id and any line ends."""
        return tuple((m.role, m.content.replace("\r\n", "\n")) for m in self.messages)

    @cached_property
    def digest(self) -> str:
        """A hash of what was `said`."""
        return hashlib.sha256(json.dumps(self.said).encode()).hexdigest()[:16]

    @cached_property
    def replies(self) -> list[int]:
        """The numbers of the assistant's turns."""
        return [at for at, m in enumerate(self.messages, 1) if m.role == "assistant"]

    def whole_reply(self, turn: int) -> list[int]:
        """Return the assistant's turns that lie between the same turns of the user as this one."""
        return self._whole_replies[turn]

    @cached_property
    def _whole_replies(self) -> dict[int, list[int]]:
        asked = accumulate(int(message.role == "user") for message in self.messages)
        parts = [(n, message.sitting) for n, message in zip(asked, self.messages, strict=True)]
        replies: dict[tuple[int, int], list[int]] = {}
        for at in self.replies:
            replies.setdefault(parts[at - 1], []).append(at)
        return {at: own for own in replies.values() for at in own}


def as_lines(records: Iterable[BaseModel], **how: Any) -> bytes:
    """Write records as JSON Lines, as `model_dump_json` is told."""
    return b"\n".join([*(own.__pydantic_serializer__.to_json(own, **how) for own in records), b""])


class LeftOut(BaseModel):
    """A conversation that cannot be judged, and so could have any verdict."""

    model: str | None = None
    why: str


@dataclass
class Transcripts:
    """Conversations, and what a reader should know of them. `played` says how they came about."""

    subject: str
    conversations: list[Conversation] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    played: dict[str, Any] = field(default_factory=dict)
