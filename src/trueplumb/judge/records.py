"""The records of a file of conversations or labels, and the names that their fields go by."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple

from trueplumb.errors import InputError
from trueplumb.files.column import name_key
from trueplumb.files.decoding import decode, unfenced
from trueplumb.files.json_records import load_json, looks_like_json, values_by_line
from trueplumb.files.reader import read_bytes, table_of_bytes
from trueplumb.files.records import rows_of
from trueplumb.files.table import SetAside

MESSAGES: tuple[str, ...] = (
    "messages",
    "conversations",
    "conversation",
    "turns",
    "transcript",
    "dialogue",
    "chat",
)
MESSAGES += ("traj", "trajectory")
THREAD = tuple(
    f"{what}_id"
    for what in ("conversation", "conv", "dialogue", "dialog", "chat", "thread", "session")
)
ID = (*THREAD, "id", "scenario_id", "scenario", "conversation", "ticket_id", "uuid")
TRIAL = ("trial", "trial_id", "trial_index", "repeat", "repetition", "rollout")
MODEL = ("model", "model_id", "model_name")
ROLE = ("role", "from", "speaker", "author", "sender", "author_role")
CONTENT = ("content", "value", "text", "message", "utterance", "body", "parts")
PROMPT = ("instruction", "prompt", "user", "user_message", "question", "query", "input")
RESPONSE = (
    "response",
    "assistant",
    "assistant_message",
    "reply",
    "output",
    "completion",
    "answer",
)


class Row(NamedTuple):
    """A record's number, and its fields by their names as lower-case words."""

    number: int
    fields: dict[str, Any]


class Rows(NamedTuple):
    """A file's records. `unit` is what their numbers count."""

    name: str
    unit: str
    rows: list[Row]
    broken: list[SetAside]


def read_rows(source: str, sheet: str | None = None) -> Rows:
    """Read any supported file. In JSON, a bare list of messages is a conversation."""
    data, name = read_bytes(source)
    binary = data.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"))
    if not binary and looks_like_json(text := decode(data, name)[0]):
        found = _of_json(unfenced(text), name)
        if found is not None:
            return found
    table = table_of_bytes(data, name, sheet=sheet)
    rows = [Row(r[0], keyed(r[1])) for r in rows_of(table) if isinstance(r, tuple)]
    return Rows(name, table.unit, rows, table.unread)


def rows_from(records: Sequence[Any], name: str, unit: str = "record") -> Rows:
    """Take records that are in memory."""
    if records and all(isinstance(r, Mapping) and _is_lone_message(keyed(r)) for r in records):
        records = [records]
    return _sorted_out(name, unit, enumerate(records, 1), [])


def keyed(record: Mapping[Any, Any]) -> dict[str, Any]:
    """Key a record by lower-case words. The parts of `metadata` count as fields too."""
    fields = {name_key(str(key)): value for key, value in record.items()}
    inner: dict[Any, Any] = next(
        (fields[k] for k in ("metadata", "meta") if isinstance(fields.get(k), dict)), {}
    )
    return {name_key(str(key)): value for key, value in inner.items()} | fields


def name_in(fields: Mapping[str, Any], keys: Sequence[str]) -> str | None:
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


def messages_in(fields: Mapping[str, Any]) -> list[Any] | None:
    """Return a record's list of messages."""
    return next((own for key in MESSAGES if (own := list_in(fields.get(key))) is not None), None)


def list_in(value: object) -> list[Any] | None:
    """Return a list, which a table's cell may hold as JSON or as Python."""
    if isinstance(value, str) and re.match(r"\s*\[\s*(\{|\]\s*$)", value):
        value = _listed(value)
    return list(value) if isinstance(value, list | tuple) else None


def _listed(cell: str) -> object:
    import ast

    try:
        return load_json(cell, "a cell")
    except ValueError:
        try:
            return ast.literal_eval(cell.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None


def _is_lone_message(fields: Mapping[str, Any]) -> bool:
    return not fields.keys().isdisjoint(ROLE) and fields.keys().isdisjoint((*ID, *MESSAGES))


def _of_json(text: str, name: str) -> Rows | None:
    """Read one document or a record a line; None for a table in one of pandas's shapes."""
    try:
        document = load_json(text, name)
    except InputError:
        raise
    except ValueError as error:
        return _sorted_out(name, "line", *values_by_line(text, name, error))
    if isinstance(document, list):
        return rows_from(document, name)
    if not isinstance(document, dict):
        return None
    lists = [p for p in document.values() if isinstance(p, list) and p and isinstance(p[0], dict)]
    # promptfoo keeps its rows under results.results, beside a list of its prompts.
    summary = document["results"] if isinstance(document.get("results"), dict) else document
    if isinstance(summary.get("results"), list) and "version" in summary:
        return rows_from(summary["results"], name)
    # A table has a list or a map for each column, where a lone exchange has texts or messages.
    has_text = not all(isinstance(value, list | dict) for value in document.values())
    if has_exchange(keyed(document)) and (has_text or any("role" in own[0] for own in lists)):
        return rows_from([document], name)
    own = messages_in(keyed(document))
    if own is not None and not any(isinstance(m, dict) and messages_in(keyed(m)) for m in own):
        return rows_from([document], name)
    if len(lists) == len(document) > 1:
        return rows_from([{"id": id_, "messages": own} for id_, own in document.items()], name)
    return rows_from(lists[0], name) if len(lists) == 1 else None


def _sorted_out(
    name: str, unit: str, numbered: Iterable[tuple[int, Any]], broken: list[SetAside]
) -> Rows:
    rows = []
    for number, record in numbered:
        if isinstance(record, Mapping | list | tuple):
            fields = keyed(record) if isinstance(record, Mapping) else {"messages": record}
            rows.append(Row(number, fields))
        else:
            mend = "Write it as the others are."
            broken.append(SetAside(line=number, cause="it is not an object or a list", mend=mend))
    return Rows(name, unit, rows, broken)
