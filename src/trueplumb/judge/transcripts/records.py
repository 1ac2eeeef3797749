"""The records of a file of conversations or labels, and the names that their fields go by."""

import re
from collections.abc import Callable, Collection, Iterable, KeysView, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from trueplumb.files.column import name_key, parsed
from trueplumb.files.table import SetAside
from trueplumb.phrases import listed, quoted

MESSAGES: tuple[str, ...] = ("messages", "conversations", "conversation", "turns", "transcript")
MESSAGES += ("dialogue", "chat", "traj", "trajectory")
_THREADS = ("conversation", "conv", "dialogue", "dialog", "chat", "thread", "session")
ID = tuple(f"{thread}_id" for thread in _THREADS)
ID += ("id", "scenario_id", "scenario", "conversation", "ticket_id", "uuid")
TRIAL = ("trial", "trial_id", "trial_index", "repeat", "repetition", "rollout")
MODEL = ("model", "model_id", "model_name")
ROLE = ("role", "from", "speaker", "author", "sender", "author_role")
CONTENT = ("content", "value", "text", "message", "utterance", "body", "parts")
PROMPT = ("instruction", "prompt", "user", "user_message", "question", "query", "input")
RESPONSE: tuple[str, ...] = ("response", "assistant", "assistant_message", "reply")
RESPONSE += ("output", "completion", "answer")

Fields = Mapping[str, Any]


class Row(NamedTuple):
    """A record's number, and its fields by their names as lower-case words."""

    number: int
    fields: dict[str, Any]


@dataclass(frozen=True)
class Rows:
    """A file's records. `unit` is what their numbers count, and `notes` how they were gathered."""

    name: str
    unit: str
    rows: list[Row]
    broken: list[SetAside]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def keys(self) -> KeysView[str]:
        """The fields that any record has."""
        return dict.fromkeys(key for row in self.rows for key in row.fields).keys()

    @property
    def listed_keys(self) -> str:
        """Those, for a message."""
        return listed(map(quoted, self.keys), most=12)

    @cached_property
    def holds_conversations(self) -> bool:
        """Whether each record is a whole conversation, which its number can name."""
        return any(messages_in(own) is not None or has_exchange(own) for _, own in self.rows)

    def at(self, number: int) -> str:
        """Say where a record is."""
        return f"{self.name}, {self.unit} {number}"

    def fault(self, row: SetAside) -> str:
        """Say where a record is that cannot be used, why, and what to do."""
        return f"{self.at(row.line)}: {row.cause}. {row.mend}"

    def places(self, number: int) -> tuple[str, str]:
        """Name a record by its place: in its own file, and among several."""
        return str(number), f"{Path(self.name).name.partition('.')[0]}-{number}"


def _one_a_record(file: Rows) -> list[list[Row]]:
    return [[row] for row in file.rows]


class Layout(NamedTuple):
    """One form of a file of conversations.

    Attributes:
        fits: Says whether a file has this form.
        messages: Gives a record's messages as chat APIs write them, or raises UnusableError.
        threads: Gives each conversation's records. The first has its id and its other fields.
        unwrap: Gives the records of a file that is one JSON object, if that is of this form.
    """

    fits: Callable[[Rows], bool]
    messages: Callable[[Fields, Rows], list[Any]]
    threads: Callable[[Rows], Iterable[list[Row]]] = _one_a_record
    unwrap: Callable[[Fields], list[Any] | None] = lambda _: None


def keyed(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Key a record by lower-case words. The parts of `metadata` count as fields too."""
    fields = {name_key(str(key)): value for key, value in record.items()}
    inner = next((own for k in ("metadata", "meta") if isinstance(own := fields.get(k), dict)), {})
    return {name_key(str(key)): value for key, value in inner.items()} | fields


def name_in(fields: Fields, keys: Sequence[str]) -> str | None:
    """Return the first of these fields that holds a name. A spreadsheet's 7.0 is 7."""
    for value in map(fields.get, keys):
        if isinstance(value, str | int | float) and value == value and (text := str(value).strip()):
            return text.removesuffix(".0") if text[:-2].isdecimal() else text
    return None


def has_exchange(keys: Collection[str]) -> bool:
    """Say whether fields of these names hold a prompt and a response."""
    return all(any(key in keys for key in own) for own in (PROMPT, RESPONSE))


def is_blank(value: object) -> bool:
    """Say whether a field holds nothing."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, Sized):
        return not len(value)
    return value is None or str(value) in ("nan", "<NA>")


def filled(fields: Fields, keys: Iterable[str]) -> dict[str, Any]:
    """Return those of these fields that hold something."""
    return {key: fields[key] for key in keys if not is_blank(fields.get(key))}


def messages_in(fields: Fields) -> list[Any] | None:
    """Return a record's list of messages."""
    return next((own for key in MESSAGES if (own := list_in(fields.get(key))) is not None), None)


def list_in(value: object) -> list[Any] | None:
    """Return a list, which a table's cell may hold as JSON or as Python."""
    if isinstance(value, str) and re.match(r"\s*\[\s*(\{|\]\s*$)", value):
        value = parsed(value)
    return list(value) if isinstance(value, list | tuple) else None
