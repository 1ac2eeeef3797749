"""Users' transcripts: lists of messages, ShareGPT, or a table of turns or of exchanges."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.files.column import name_key
from trueplumb.files.table import SetAside
from trueplumb.judge import promptfoo
from trueplumb.judge.conversations import Conversation
from trueplumb.judge.exchanges import exchange_in, with_reply
from trueplumb.judge.files import by_name
from trueplumb.judge.groups import ties_in
from trueplumb.judge.messages import MessageReader, UnusableError
from trueplumb.judge.records import (
    CONTENT,
    ID,
    MODEL,
    ROLE,
    Row,
    Rows,
    has_exchange,
    is_blank,
    messages_in,
    name_in,
    read_rows,
)
from trueplumb.judge.threads import threads_of
from trueplumb.phrases import counted, listed, quoted

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".gz")
_TRUE = ("true", "yes", "1")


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


@dataclass(frozen=True)
class Reading:
    """What the user says of a file: whose it is, who is judged, and what the product remembers.

    `group` names the column whose values make groups.
    """

    name: str | None = None
    assistant: str | None = None
    memory: bool = False
    sheet: str | None = None
    strict: bool = False
    group: str | None = None


def read_transcripts(path: Path, reading: Reading) -> Transcripts:
    """Read a file, or every file in a folder."""
    if not path.is_dir():
        return transcripts_of([read_rows(str(path), reading.sheet)], path.name, reading)
    files = [
        f for f in by_name(path.glob("[!.]*")) if f.suffix.lower() in _SUFFIXES and f.is_file()
    ]
    if not files:
        raise InputError(f"{path}: it holds no transcripts. Name a file of them, or a saved run.")
    rows = [read_rows(str(file), reading.sheet) for file in files]
    found = transcripts_of(rows, path.resolve().name, reading)
    if others := [f.name for f in by_name(path.glob("[!.]*")) if f not in files]:
        found.notes.append(f"{path.resolve().name} also holds {listed(others)}, which is not read.")
    return found


def transcripts_of(files: Sequence[Rows], subject: str, reading: Reading) -> Transcripts:
    """Turn records into conversations. Those that cannot be judged are left out, and counted."""
    found, reader = Transcripts(subject), MessageReader(reading.assistant)
    column, places = reading.group and name_key(reading.group), []
    for file in files:
        _require_column(file, reading.group)
        aside = list(file.broken)
        for (number, fields), messages in _threads(file, found.notes):
            try:
                turns = reader.turns(_with_system(messages(), fields))
            except UnusableError as error:
                aside.append(SetAside(line=number, cause=error.args[0], mend=error.args[1]))
                continue
            places.append(places_of(file, number)[len(files) > 1])
            model = reading.name or name_in(fields, MODEL) or subject.partition(".")[0] or subject
            conversation = Conversation(
                id=name_in(fields, ID) or places[-1],
                model=model,
                category=name_in(fields, ["category"]),
                memory=reading.memory or str(fields.get("memory")).lower() in _TRUE,
                messages=turns,
                ties=ties_in(fields, column),
            )
            found.conversations.append(conversation)
        found.left_out += [
            LeftOut(why=f"{file.name}, {file.unit} {row.line}: {row.cause}. {row.mend}")
            for row in sorted(aside, key=lambda row: row.line)
        ]
    if found.left_out and (reading.strict or not found.conversations):
        raise InputError(found.left_out[0].why)
    if not found.conversations:
        raise InputError(f"{subject}: it has no conversations. Check that it was saved in full.")
    found.notes += [*reader.notes(), *_part_repeated_ids(found.conversations, places)]
    opening = [next(m.role for m in c.messages if m.role != "system") for c in found.conversations]
    if len(opening) > 1 and "user" not in opening:
        found.notes.append(
            "The assistant speaks first in every conversation. If they are newest first, number "
            "them in a column named turn."
        )
    return found


def combined(parts: Sequence[Transcripts]) -> Transcripts:
    """Put several sources together. No model may have two conversations with one id."""
    whole = Transcripts(listed(part.subject for part in parts))
    for part in parts:
        whole.conversations += part.conversations
        whole.left_out += part.left_out
        whole.notes += part.notes
        whole.played |= part.played
    for (model, id_), count in Counter((c.model, c.id) for c in whole.conversations).items():
        if count > 1:
            raise InputError(
                f"{whole.subject}: {count} conversations of {model} have the id {quoted(id_)}. "
                "Give each its own id or its own `model`, since labels and verdicts go by them."
            )
    return whole


def holds_conversations(file: Rows) -> bool:
    """Say whether each record of a file is a whole conversation, which its number can name."""
    return any(messages_in(row.fields) is not None or has_exchange(row.fields) for row in file.rows)


def places_of(file: Rows, number: int) -> tuple[str, str]:
    """Name a record by its place: in its own file, and among several."""
    return str(number), f"{Path(file.name).name.partition('.')[0]}-{number}"


def _require_column(file: Rows, column: str | None) -> None:
    if column and not any(name_in(row.fields, [name_key(column)]) for row in file.rows):
        keys = dict.fromkeys(key for row in file.rows for key in row.fields)
        raise InputError(
            f"{file.name}: no record has a value of {quoted(column)} to group by. Its fields are "
            f"{listed(map(quoted, keys), most=12)}."
        )


def _part_repeated_ids(conversations: Sequence[Conversation], places: Sequence[str]) -> list[str]:
    """Add its place to each id that a model repeats, since labels and verdicts go by the id."""
    counts, renamed = Counter((c.model, c.id) for c in conversations), []
    for conversation, place in zip(conversations, places, strict=True):
        if counts[conversation.model, conversation.id] > 1:
            conversation.id += f"#{place}"
            renamed.append(conversation.id)
    if not renamed:
        return []
    return [
        f"{counted(len(renamed), 'conversation')} share an id, so each is named by its place too, "
        f"as in {quoted(renamed[0])}."
    ]


def _with_system(messages: list[Any], fields: dict[str, Any]) -> list[Any]:
    stated = (fields.get(key) for key in ("system", "system_prompt", "system_message"))
    system = next((own for own in stated if not is_blank(own)), None)
    has_one = any(isinstance(m, dict) and name_in(m, ROLE) == "system" for m in messages[:1])
    return (
        [{"role": "system", "content": system}, *messages] if system and not has_one else messages
    )


def _threads(file: Rows, notes: list[str]) -> Iterator[tuple[Row, Callable[[], list[Any]]]]:
    """Yield each conversation's first record, and what reads its messages. It may add notes."""
    if any(promptfoo.is_result(row.fields) for row in file.rows):
        for row in promptfoo.described(file.rows):
            yield row, partial(promptfoo.messages_of, row.fields)
        return
    lists = [messages_in(row.fields) for row in file.rows]
    if not file.rows or any(own is not None for own in lists):
        for row, own in zip(file.rows, lists, strict=True):
            yield row, partial(_listed, own, row)
        return
    keys = dict.fromkeys(key for row in file.rows for key in row.fields)
    by_turn = not (keys.keys().isdisjoint(ROLE) or keys.keys().isdisjoint(CONTENT))
    if not by_turn and not has_exchange(keys):
        raise InputError(
            f"{file.name}: it holds no conversations. Give each record `messages`, or give a table "
            "the columns conversation_id, role and content. Its fields are "
            f"{listed(map(quoted, keys), most=12)}."
        )
    threads = threads_of(file, next((key for key in ID if key in keys), None), by_turn=by_turn)
    notes += threads.notes

    def messages(rows: list[Row]) -> list[Any]:
        if by_turn:
            return [row.fields for row in rows]
        return [turn for row in rows for turn in exchange_in(row.fields, keys)]

    for rows in threads.rows:
        # A table may name the model on the assistant's rows alone.
        model = next(filter(None, (name_in(row.fields, MODEL) for row in rows)), None)
        yield Row(rows[0].number, rows[0].fields | {"model": model}), partial(messages, rows)


def _listed(messages: list[Any] | None, row: Row) -> list[Any]:
    if messages is None:
        raise UnusableError("it holds no list of messages", "Write it as the others are.")
    return with_reply(messages, row.fields)
