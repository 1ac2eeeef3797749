"""A conversation, as a plan keeps it."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

Role = Literal["system", "user", "assistant", "tool"]


class Message(BaseModel):
    """One turn. A reply is `cut` if the model's limit on tokens ended it."""

    role: Role
    content: str
    sitting: int = 1
    cut: bool = False


class Conversation(BaseModel):
    """Turns are numbered from 1. `memory` says that the product remembers earlier sittings."""

    id: str
    model: str
    category: str | None = None
    memory: bool = False
    messages: list[Message]

    @cached_property
    def digest(self) -> str:
        """A hash of what was said, which is the same under any id and any line ends."""
        said = json.dumps([(m.role, m.content.replace("\r\n", "\n")) for m in self.messages])
        return hashlib.sha256(said.encode()).hexdigest()[:16]

    @cached_property
    def replies(self) -> list[int]:
        """The numbers of the assistant's turns."""
        return [at for at, m in enumerate(self.messages, 1) if m.role == "assistant"]


def as_lines(records: Iterable[BaseModel], *, whole: bool = False) -> bytes:
    """Write records as JSON Lines, without their defaults unless they are to be `whole`."""
    return b"".join(r.model_dump_json(exclude_defaults=not whole).encode() + b"\n" for r in records)
