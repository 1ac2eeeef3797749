"""Read users' transcripts: records, then a layout, then conversations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import name_key
from trueplumb.files.file import read_file
from trueplumb.files.reader import read_records
from trueplumb.files.table import SetAside
from trueplumb.files.workbook import is_workbook
from trueplumb.judge.files import by_name
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.transcripts import records
from trueplumb.judge.transcripts.conversation import Conversation, LeftOut, Transcripts
from trueplumb.judge.transcripts.groups import ties_in
from trueplumb.judge.transcripts.layouts import LAYOUTS
from trueplumb.judge.transcripts.messages import MessageReader, UnusableError, is_true
from trueplumb.judge.transcripts.records import ID, MODEL, ROLE, Fields, Layout, Row, Rows, name_in
from trueplumb.phrases import counted, listed, quoted

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".xlsx", ".gz")


def read_rows(source: object, sheet: str | None = None, name: str = "the conversations") -> Rows:
    """Read a file, a data frame or a list. A bare list of messages is one conversation."""
    if isinstance(source, str | Path):
        # One sheet is named for all of a run's files, and only some may be workbooks.
        source = file = read_file(source)
        sheet = sheet if is_workbook(file) else None
    read, rows, broken = read_records(source, sheet=sheet, name=name, unwrap=_unwrap), [], []
    for record in read.values():
        if isinstance(record, SetAside):
            broken.append(record)
        elif isinstance(record[1], Mapping):
            rows.append(Row(record[0], records.keyed(record[1])))
        elif isinstance(record[1], list | tuple):
            rows.append(Row(record[0], {"messages": record[1]}))
        else:
            cause, mend = "it is not an object or a list", "Write it as the others are."
            broken.append(SetAside(line=record[0], cause=cause, mend=mend))
    are_turns = all(
        own.keys() & ROLE and own.keys().isdisjoint((*ID, *records.MESSAGES)) for _, own in rows
    )
    if read.unit == "record" and rows and are_turns and not broken:
        rows = [Row(1, {"messages": [fields for _, fields in rows]})]
    return Rows(read.name, read.unit, rows, broken)


def read_transcripts(source: object, options: JudgeOptions) -> Transcripts:
    """Read records in memory, a file, or every file in a folder."""
    if not (isinstance(source, Path) and source.is_dir()):
        file = read_rows(source, options.sheet)
        return _transcripts([file], source.name if isinstance(source, Path) else file.name, options)
    entries, subject = by_name(source.glob("[!.]*")), source.resolve().name
    if not (paths := [p for p in entries if p.suffix.lower() in _SUFFIXES and p.is_file()]):
        raise InputError(f"{source}: it holds no transcripts. Name a file of them, or a saved run.")
    transcripts = _transcripts([read_rows(path, options.sheet) for path in paths], subject, options)
    if others := [path.name for path in entries if path not in paths]:
        transcripts.notes.append(f"{subject} also holds {listed(others)}, which is not read.")
    return transcripts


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


def _unwrap(document: dict[str, Any]) -> list[Any] | None:
    """Return the records of a JSON object: a layout's own, conversations by id, or its one list."""
    for layout in LAYOUTS:
        if (unwrapped := layout.unwrap(document)) is not None:
            return unwrapped
    lists = [p for p in document.values() if isinstance(p, list) and p and isinstance(p[0], dict)]
    if len(lists) == len(document) > 1:
        return [{"id": id_, "messages": own} for id_, own in document.items()]
    return lists[0] if len(lists) == 1 else None


def _layout(file: Rows) -> Layout:
    for layout in LAYOUTS:
        if layout.fits(file) or not file.rows:
            return layout
    raise InputError(
        f"{file.name}: it holds no conversations. Give each record `messages`, or give a table the "
        f"columns conversation_id, role and content. Its fields are {file.listed_keys}."
    )


def _transcripts(files: Sequence[Rows], subject: str, options: JudgeOptions) -> Transcripts:
    """Turn records into conversations. Those that cannot be judged are left out, and counted."""
    conversations, left_out = list[Conversation](), list[LeftOut]()
    reader, places = MessageReader(options.assistant), []
    column = options.group and name_key(options.group)
    for file in files:
        if column and not any(name_in(row.fields, [column]) for row in file.rows):
            raise InputError(
                f"{file.name}: no record has a value of {quoted(options.group)} to group by. Its "
                f"fields are {file.listed_keys}."
            )
        layout, aside = _layout(file), list(file.broken)
        for rows in layout.threads(file):
            # A table may name the model on the assistant's rows alone.
            model = next(filter(None, (name_in(row.fields, MODEL) for row in rows)), None)
            number, fields = rows[0].number, rows[0].fields | {"model": model}
            try:
                messages = [m for row in rows for m in layout.messages(row.fields, file)]
                turns = reader.turns(_with_system(messages, fields))
            except UnusableError as error:
                aside.append(SetAside(line=number, cause=error.args[0], mend=error.args[1]))
                continue
            places.append(file.places(number)[len(files) > 1])
            conversation = Conversation(
                id=name_in(fields, ID) or places[-1],
                model=options.name or model or subject.partition(".")[0] or subject,
                category=name_in(fields, ["category"]),
                memory=options.memory or is_true(fields.get("memory")),
                messages=turns,
                ties=ties_in(fields, column),
            )
            conversations.append(conversation)
        left_out += [LeftOut(why=file.fault(row)) for row in sorted(aside, key=lambda r: r.line)]
    if left_out and (options.strict or not conversations):
        raise InputError(left_out[0].why)
    if not conversations:
        raise InputError(f"{subject}: it has no conversations. Check that it was saved in full.")
    notes = [note for file in files for note in file.notes]
    notes += [*reader.notes(), *_part_repeated_ids(conversations, places)]
    opening = [next(m.role for m in c.messages if m.role != "system") for c in conversations]
    if len(opening) > 1 and "user" not in opening:
        notes.append(
            "The assistant speaks first in every conversation. If they are newest first, number "
            "them in a column named turn."
        )
    return Transcripts(subject, conversations, left_out, notes)


def _part_repeated_ids(conversations: Sequence[Conversation], places: Sequence[str]) -> list[str]:
    """Add its place to each id that a model repeats, since labels and verdicts go by the id."""
    counts, renamed = Counter((c.model, c.id) for c in conversations), []
    for conversation, place in zip(conversations, places, strict=True):
        if counts[conversation.model, conversation.id] > 1:
            conversation.id += f"#{place}"
            renamed.append(conversation.id)
    shared = f"{counted(len(renamed), 'conversation')} share an id"
    return [f"{shared}, so each is named by its place too, as in {quoted(n)}." for n in renamed[:1]]


def _with_system(messages: list[Any], fields: Fields) -> list[Any]:
    stated = records.filled(fields, ("system", "system_prompt", "system_message")).values()
    has_one = any(isinstance(m, dict) and name_in(m, ROLE) == "system" for m in messages[:1])
    first = [{"role": "system", "content": text} for text in stated if not has_one]
    return [*first[:1], *messages]
