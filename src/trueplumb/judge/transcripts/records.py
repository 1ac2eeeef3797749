"""The records of a file of conversations or labels, and the names that their fields go by."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from trueplumb.files.file import open_file
from trueplumb.files.json_records import Unwrap, Value
from trueplumb.files.reader import read_records
from trueplumb.files.table import SetAside
from trueplumb.files.workbook import is_workbook
from trueplumb.phrases import listed, quoted
from trueplumb.traces.fields import Fields, UnusableError, keyed, list_in
from trueplumb.traces.log import Log
from trueplumb.traces.messages import ROLE, is_message

MESSAGES: tuple[str, ...] = ("messages", "conversations", "conversation", "turns", "transcript")
MESSAGES += ("dialogue", "chat", "traj", "trajectory")
_THREADS = ("conversation", "conv", "dialogue", "dialog", "chat", "thread", "session")
ID = tuple(f"{thread}_id" for thread in _THREADS)
ID += ("id", "scenario_id", "scenario", "conversation", "ticket_id", "uuid")
TRIAL = ("trial", "trial_id", "trial_index", "repeat", "repetition", "rollout")
MODEL = ("model", "model_id", "model_name", "generator")
PROMPT = ("instruction", "prompt", "user", "user_message", "question", "query", "input")
RESPONSE: tuple[str, ...] = ("response", "assistant", "assistant_message", "reply")
RESPONSE += ("output", "completion", "answer")
SYSTEM = ("system", "system_prompt", "system_message", "instructions")
# A layout is picked by so many records.
_HEAD = 200

Messages = Callable[[], Sequence[Any]]


class Row(NamedTuple):
    """A record's number, and its fields by their names as lower-case words."""

    number: int
    fields: dict[str, Any]


@dataclass(frozen=True)
class Rows:
    """A file's first `rows`, and the `rest` of its records, which can be read once.

    `unit` is what their numbers count, `header` what the file says beside its records, and
    `notes` how they were gathered. `broken` grows as the rest is read.
    """

    name: str
    unit: str
    rows: list[Row]
    broken: list[SetAside]
    rest: Iterable[tuple[int, Fields]] = ()
    header: Fields = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Row]:
        return chain(self.rows, (Row(number, keyed(own)) for number, own in self.rest))

    def held(self, wanted: Callable[[str], bool] = lambda _: True) -> "Rows":
        """Read all the rows. Of their lists and maps, keep those whose names are `wanted`."""
        rows = [
            Row(n, {k: v for k, v in own.items() if not isinstance(v, (dict, list)) or wanted(k)})
            for n, own in self
        ]
        return replace(self, rows=rows, rest=())

    @cached_property
    def keys(self) -> KeysView[str]:
        """The fields that any of the rows has."""
        return dict.fromkeys(key for row in self.rows for key in row.fields).keys()

    @property
    def listed_keys(self) -> str:
        """Those, for a message."""
        return listed(map(quoted, self.keys), most=12)

    @cached_property
    def holds_conversations(self) -> bool:
        """Whether each record is a whole conversation, which its number can name."""
        return any(list_of_messages(own) is not None or has_exchange(own) for _, own in self.rows)

    @property
    def stem(self) -> str:
        """The file's name, less its endings."""
        return re.sub(r"(\.(jsonl?|ndjson|csv|tsv|parquet|eval|gz))+$", "", Path(self.name).name)

    def at(self, number: int) -> str:
        """Say where a record is."""
        return f"{self.name}, {self.unit} {number}"

    def fault(self, row: SetAside) -> str:
        """Say where a record is that cannot be used, why, and what to do."""
        return f"{self.at(row.line)}: {row.cause}. {row.mend}"

    def places(self, number: int) -> tuple[str, str]:
        """Name a record by its place: in its own file, and among several."""
        return str(number), f"{self._short_name}-{number}"

    @cached_property
    def _short_name(self) -> str:
        return Path(self.name).name.partition(".")[0]


class Thread(NamedTuple):
    """One conversation as a file has it.

    Attributes:
        number: The number of its first record.
        fields: Its model, its category, what ties it to others, and whatever else is said of it.
        messages: Gives its messages, or raises UnusableError. It is called only for those drawn.
        id: Its name, if its fields do not give that.
        ties: The fields that may tie it to others, if not all may.
        task: The evaluation that it is of. A model's tasks each get their own rates.
    """

    number: int
    fields: Fields
    messages: Messages
    id: str | None = None
    ties: Fields | None = None
    task: str | None = None


class Layout(NamedTuple):
    """One form of a file of conversations.

    Attributes:
        name: What a message calls it.
        rank: 0 for a tool's own form. One that fits gives way to a lower, which says more.
        fits: Says whether a record has this form.
        threads: Gives a file's conversations, or is the `Log` whose calls are joined to make them.
        unwrap: Gives the records of a file that is one JSON object, if that is of this form.
    """

    name: str
    rank: int
    fits: Callable[[Fields], bool]
    threads: Callable[[Rows], Iterable[Thread]] | type[Log]
    unwrap: Callable[[Fields], list[Any] | None] = lambda _: None


def refusal(cause: str, mend: str) -> Messages:
    """Stand for messages that cannot be read."""

    def refuse() -> NoReturn:
        raise UnusableError(cause, mend)

    return refuse


def read_at_once(read: Callable[[Fields], list[Any]], fields: Fields) -> Messages:
    """Read a record's messages, so that the rest of a large record need not be held."""
    try:
        return read(fields).copy
    except UnusableError as error:
        return refusal(*error.args)


def open_rows(source: object, sheet: str | None, name: str, unwrap: Unwrap) -> Rows:
    """Open a file, a data frame or a list. A bare list of messages is one conversation."""
    if isinstance(source, str | Path):
        # One sheet is named for all of a run's files, and only some may be workbooks.
        source = file = open_file(source)
        sheet = sheet if is_workbook(file) else None
    header, broken = dict[str, Any](), list[SetAside]()

    def records_of(document: dict[str, Any]) -> list[Any] | None:
        records = unwrap(document) if unwrap else None
        header.update((key, own) for key, own in document.items() if own is not records)
        return records

    read = read_records(source, sheet=sheet, name=name, unwrap=records_of)
    rest = _objects(read.values(), broken)
    head = [Row(number, keyed(own)) for number, own in islice(rest, _HEAD)]
    rows = Rows(read.name, read.unit, head, broken, rest, read.header or header)
    if read.unit == "record" and head and all(map(_is_turn, head)):
        rows = rows.held()
        if not broken and all(map(_is_turn, rows.rows)):
            return replace(rows, rows=[Row(1, {"messages": [own for _, own in rows.rows]})])
    return rows


def has_exchange(keys: Collection[str]) -> bool:
    """Say whether fields of these names hold a prompt and a response."""
    return all(any(key in keys for key in own) for own in (PROMPT, RESPONSE))


def list_of_messages(fields: Fields) -> list[Any] | None:
    """Return a record's list of messages."""
    lists = (list_in(fields[key]) for key in MESSAGES if key in fields)
    return next((own for own in lists if own is not None), None)


def _objects(values: Iterable[Value], broken: list[SetAside]) -> Iterator[tuple[int, Fields]]:
    for value in values:
        if not isinstance(value, tuple):
            broken.append(value)
        elif isinstance(value[1], (dict, Mapping)):
            yield value
        elif isinstance(value[1], list | tuple):
            yield value[0], {"messages": value[1]}
        else:
            cause, mend = "it is not an object or a list", "Write it as the others are."
            broken.append(SetAside(line=value[0], cause=cause, mend=mend))


def _is_turn(row: Row) -> bool:
    keys = row.fields.keys()
    is_item = "type" in keys and is_message(row.fields) and "trace_id" not in keys
    return is_item or (not keys.isdisjoint(ROLE) and keys.isdisjoint((*ID, *MESSAGES)))
