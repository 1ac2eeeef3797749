"""Users' transcripts: lists of messages, ShareGPT, or a table of turns or of exchanges."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from trueplumb.errors import InputError
from trueplumb.judge.conversations import Conversation, Message
from trueplumb.judge.files import by_name
from trueplumb.judge.messages import MessageReader, UnusableError
from trueplumb.judge.records import (
    CONTENT,
    ID,
    MODEL,
    ROLE,
    Row,
    Rows,
    keyed,
    messages_in,
    name_in,
    read_rows,
)
from trueplumb.judge.threads import threads_of
from trueplumb.phrases import listed, quoted
from trueplumb.tables.table import SetAside

_PROMPT = ("prompt", "user", "user_message", "question", "input", "instruction", "query")
_RESPONSE = (
    "response",
    "assistant",
    "assistant_message",
    "reply",
    "answer",
    "output",
    "completion",
)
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
    """What the user says of a file: whose it is, who is judged, and what the product remembers."""

    name: str | None = None
    assistant: str | None = None
    memory: bool = False
    sheet: str | None = None
    strict: bool = False


def read_transcripts(path: Path, reading: Reading) -> Transcripts:
    """Read a file, or every file in a folder."""
    if not path.is_dir():
        return transcripts_of([read_rows(str(path), reading.sheet)], path.name, reading)
    files = [
        f for f in by_name(path.glob("[!.]*")) if f.suffix.lower() in _SUFFIXES and f.is_file()
    ]
    if not files:
        raise InputError(f"{path}: it holds no transcripts. Name a file of them, or a saved run.")
    return transcripts_of(
        [read_rows(str(f), reading.sheet) for f in files], path.resolve().name, reading
    )


def transcripts_of(files: Sequence[Rows], subject: str, reading: Reading) -> Transcripts:
    """Turn records into conversations. Those that cannot be judged are left out, and counted."""
    found, reader = Transcripts(subject), MessageReader(reading.assistant)
    for file in files:
        stem, aside = Path(file.name).name.partition(".")[0], list(file.broken)
        for (number, fields), messages in _threads(file, found.notes):
            own = name_in(fields, ID)
            model = reading.name or name_in(fields, MODEL) or subject.partition(".")[0] or subject
            try:
                if messages is None:
                    raise UnusableError(
                        "it holds no list of messages", "Write it as the others are."
                    )
                turns = reader.turns(messages)
            except UnusableError as error:
                aside.append(SetAside(line=number, cause=error.args[0], mend=error.args[1]))
                continue
            system = name_in(fields, ["system"]) if turns[0].role != "system" else None
            conversation = Conversation(
                id=own or (f"{stem}-{number}" if len(files) > 1 else str(number)),
                model=model,
                category=name_in(fields, ["category"]),
                memory=reading.memory or str(fields.get("memory")).lower() in _TRUE,
                messages=[*([Message(role="system", content=system)] if system else []), *turns],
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
    found.notes += reader.notes()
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
    return any(
        messages_in(row.fields) is not None
        or not (row.fields.keys().isdisjoint(_PROMPT) or row.fields.keys().isdisjoint(_RESPONSE))
        for row in file.rows
    )


def _threads(file: Rows, notes: list[str]) -> Iterator[tuple[Row, list[Any] | None]]:
    """Yield each conversation's first record, and its messages. It may add to the notes."""
    lists = [messages_in(row.fields) for row in file.rows]
    if not file.rows or any(own is not None for own in lists):
        yield from (
            (row, own and _replied(own, row)) for row, own in zip(file.rows, lists, strict=True)
        )
        return
    keys = dict.fromkeys(key for row in file.rows for key in row.fields)
    by_turn = not (keys.keys().isdisjoint(ROLE) or keys.keys().isdisjoint(CONTENT))
    pair = [next((key for key in own if key in keys), "") for own in (_PROMPT, _RESPONSE)]
    if not by_turn and not all(pair):
        raise InputError(
            f"{file.name}: it holds no conversations. Give each record `messages`, or give a table "
            "the columns conversation_id, role and content. Its fields are "
            f"{listed(map(quoted, keys), most=12)}."
        )
    threads = threads_of(file, next((key for key in ID if key in keys), None), by_turn=by_turn)
    notes += threads.notes
    for rows in threads.rows:
        messages = (
            [row.fields for row in rows]
            if by_turn
            else [
                {"role": role, "content": row.fields.get(key), "sitting": row.fields.get("sitting")}
                for row in rows
                for role, key in zip(("user", "assistant"), pair, strict=True)
            ]
        )
        # A table may name the model on the assistant's rows alone.
        model = next(filter(None, (name_in(row.fields, MODEL) for row in rows)), None)
        yield Row(rows[0].number, rows[0].fields | {"model": model}), messages


def _replied(messages: list[Any], row: Row) -> list[Any]:
    """Add the reply that a log keeps beside its request, if the messages end without one."""
    reply = next((row.fields[key] for key in _RESPONSE if isinstance(row.fields.get(key), str)), "")
    last = name_in(keyed(messages[-1]), ROLE) if isinstance(messages[-1], dict) else None
    asks = (last or "").lower() in ("user", "human", "tool")
    return [*messages, {"role": "assistant", "content": reply}] if reply and asks else messages
