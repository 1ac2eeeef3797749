"""The layout of a table of items and responses, and what its name and its sidecar declare."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasPath, Field

from trueplumb.errors import InputError, UsageError
from trueplumb.files import names
from trueplumb.files.column import name_key
from trueplumb.files.json_records import Records
from trueplumb.files.reader import read_records
from trueplumb.files.table import SetAside
from trueplumb.identity.archives import calls, cells, chats, windows
from trueplumb.identity.archives.rows import (
    LEAST_PROMPTS,
    Archive,
    Origin,
    Row,
    as_in_file_name,
    tidy,
)
from trueplumb.identity.formats import JsonFile
from trueplumb.identity.options import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named, spelled_for
from trueplumb.traces.messages import Said
from trueplumb.traces.reader import unwrap
from trueplumb.traces.times import is_day_first, seconds_of

# The options that name a column.
ROLES = ("response", "item", "group", "time", "kind")
_ITEM = ("item", "item_id", "question_id", "prompt_id", "task_id", "custom_id", "example_id")
_ANY_ID = ("sample_id", "doc_id", "id", "uid", "row_id", "idx")
_PROMPT = ("prompt", "instruction", "question", "input", "query")
_GROUP = ("group", "cluster", "group_id", "cluster_id", "conversation_id")
_TIME = ("timestamp", "created_at", "created", "datetime", "tstamp", "ts", "date", "time")
_ROUTE = ("route", "model", "model_name", "model_id", "generator")
_KINDS = ("profile", "language", "tier", "family", "kind")
_PUNCHMARK_ITEM = ("sample", "variant", "profile", "language")
# The columns of an agent's runs, in which every reply counts.
_WHOLE_CHATS = frozenset({"traj", "trajectory"})
_HEAD, _HEAD_OF_A_LOG = 1_000, 50
# Each role's columns, by their keys. Only an item and its kinds can have several.
_Columns = dict[str, list[str]]
_ENDINGS = re.compile(r"(\.(jsonl|ndjson|json|csv|tsv|txt|parquet|xlsx?|ods|gz))+$", re.IGNORECASE)


def archive_of(
    path: str, reading: Reading, routes: Collection[str] | None, route: str | None
) -> Archive:
    """Open a file, which is credited to any `route`. A tool's log is a table only if told so.

    A plain name declares a route if it is one of `routes`, or if those are None.
    """
    records = read_records(path, sheet=reading.sheet, unwrap=None if reading.response else unwrap)
    head = [record[1] for record in islice(records, _HEAD_OF_A_LOG) if isinstance(record, tuple)]
    task, stem = _task_and_route(records.name)
    plausible = task or routes is None or stem in map(as_in_file_name, routes)
    origin = Origin(name=records.name, sha256=records.sha256, unit=records.unit, task=task)
    if sidecar := find_sidecar(Path(path), records.sha256, reading.sidecars):
        origin.route, origin.task, origin.window = sidecar
    if not reading.response and (tool := calls.tool_of(head, records.name)):
        archive = calls.archive_of(tool, records, origin, reading, route or origin.route)
        if plausible and not any(part[0] for part in archive.parts):
            origin.route = origin.route or stem
        return archive
    head = [record[1] for record in islice(records, _HEAD) if isinstance(record, tuple)]
    columns, day_first = _find_columns(head, reading, records.name)
    # A ruling's id covers these words.
    roles = (f"{role}s in `{' + '.join(keys)}`" for role, keys in columns.items() if keys)
    origin.reading = ", ".join(roles)
    if sidecar:
        columns |= {"route": [], "window": []}
    elif plausible and not columns["route"]:
        origin.route = stem
    naming = _rows(records, columns, day_first, []) if columns["route"] + columns["window"] else ()
    parts = {(row.route, row.window) for row in naming}
    return Archive(origin, _rows(records, columns, day_first, origin.notes), parts)


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """Spell a column's name in one way."""
    return name_key(name) or name


def _by_key(record: Mapping[str, Any], outer: str = "") -> dict[str, Any]:
    """Spell a record's keys in one way, and add those of the maps inside it, however deep."""
    inner: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            inner |= _by_key(value, f"{outer}{name}.")
    return inner | {key_of(f"{outer}{name}"): value for name, value in record.items()}


def _find_columns(
    head: Sequence[Mapping[str, Any]], reading: Reading, source: str
) -> tuple[_Columns, bool | None]:
    """Tell the columns from a file's first records, and the order of dates such as 03/06/2026."""
    spelt, records = dict.fromkeys(chain(*head)), list(map(_by_key, head))
    present, option = set(chain(*records)), named("response")
    listing = f"Its columns are {listed(map(quoted, spelt), most=12)}."

    def chosen(column: str | None, *usual: str) -> list[str]:
        if column is not None and key_of(column) not in present:
            raise InputError(f"{source}: there is no column {quoted(column)}. {listing}")
        return [key_of(column)] if column else [key for key in usual if key in present][:1]

    def values(keys: list[str]) -> list[Any]:
        return [record.get(key) for key in keys for record in records]

    # A file that opens with punchmark's stubs shows no response in its first rows.
    stubs = ["raw_outputs"] if {"sample", "profile", "language"} == present else []
    tiers = (*names.RESPONSE, _WHOLE_CHATS)
    rivals = next(filter(None, (sorted(tier & present) for tier in tiers)), stubs)
    if len(response := chosen(reading.response) or rivals) != 1:
        cause = f"{listed(map(quoted, rivals))} could each" if rivals else "no column seems to"
        raise InputError(f"{source}: {cause} be the responses. Name one with {option}. {listing}")
    for inner in filter(cells.is_unknown_object, [] if reading.response else values(response)):
        parts = listed(f"{response[0]}.{key}" for key in inner)
        raise InputError(
            f"{source}: `{response[0]}` holds objects, not texts. With {option}, name a part "
            f"({parts}), or `{response[0]}` itself to read them whole."
        )
    prompts = set(map(cells.text_of, values(prompt := chosen(None, *_PROMPT))))
    if prompt == response or len(prompts) < min(LEAST_PROMPTS, len(head)):
        prompt = []
    # A bare id may name the request, which differs for each route, and not the item.
    item = chosen(reading.item, *_ITEM, "sample", *prompt, *_ANY_ID)
    if item == ["sample"] and reading.item is None:
        item = [key for key in _PUNCHMARK_ITEM if key in present]
    stamps = list(filter(None, map(cells.label_of, values(time := chosen(reading.time, *_TIME)))))
    if time == ["time"] and not reading.time and windows.are_durations(stamps):
        time = []
    columns = {
        "response": response,
        "item": item,
        "cluster": chosen(reading.group, *(_GROUP if item == ["sample"] else (*_GROUP, "sample"))),
        "prompt": prompt,
        "kind": sorted({*chosen(reading.kind), *_KINDS} & present),
        "time": time,
        "route": chosen(None, *_ROUTE),
        "window": chosen(None, "window"),
    }
    return columns, is_day_first(stamps)


def _rows(
    records: Records, columns: _Columns, day_first: bool | None, notes: list[str]
) -> Iterator[Row]:
    """Yield every record as a row. One that cannot be read is a failed request."""
    broken: list[SetAside] = []
    untimed: list[tuple[int, str]] = []
    last = None
    for record in records:
        if isinstance(record, SetAside):
            broken.append(record)
            if last:
                yield Row(record.line, (None,), route=last.route, window=last.window)
            continue
        try:
            row = _row(record[0], keyed := _by_key(record[1]), columns, day_first)
        except UsageError as error:
            raise InputError(f"{records.name}, {records.unit} {record[0]}: {error}") from None
        if last is None:
            yield from (Row(b.line, (None,), route=row.route, window=row.window) for b in broken)
        if isinstance(row.time, str):
            untimed.append((row.line, row.time))
        last, is_whole = row, (response := columns["response"][0]) in _WHOLE_CHATS
        yield from chats.turns_of(row, chats.chat_in(keyed.get(response))) if is_whole else [row]
    for first in broken[:1]:
        notes.append(
            f"{counted(len(broken), records.unit)} cannot be read, and each counts as a failed "
            f"request. The first is {records.unit} {first.line}: {first.cause}. {first.mend}"
        )
    # A model's id covers these notes, so they are the same whoever makes it.
    with spelled_for("command"):
        notes += (
            f"In {counted(len(untimed), 'row')}, `{columns['time'][0]}` is not read as a time; the "
            f"first is {quoted(time)} in {records.unit} {line}. {windows.time_remedy()}"
            for line, time in untimed[:1]
        )


def _row(line: int, record: dict[str, Any], columns: _Columns, day_first: bool | None) -> Row:
    response = columns["response"][0]
    parts = [cells.label_of(record.get(key)) for key in columns["item"]]
    draws = cells.draws_of(record.get(response), several=response in names.RESPONSES)
    calls = {key: record[key] for key in cells.CALL_KEYS if record.get(key)}
    # The columns of a reply's own parts repeat the calls that were read with it.
    if calls and len(draws) < 2 and not any(cells.CALL_MARK in (draw or "") for draw in draws):
        draws = (cells.with_calls(draws[0] if draws else None, calls),)
    # punchmark's stub of a failed request lacks a part of its item's name.
    is_named = any(map(cells.id_of, parts)) and (response in record or all(parts))
    item = " ".join(part or "-" for part in parts) if is_named else None
    kinds = tuple(f"{k}={v}" for k in columns["kind"] if (v := cells.label_of(record.get(k))))
    group, prompt, stamp, route, window = (
        cells.label_of(record.get(columns[role][0])) if columns[role] else None
        for role in ("cluster", "prompt", "time", "route", "window")
    )
    seconds = seconds_of(stamp, day_first=day_first) if stamp else None
    time, window = stamp if seconds is None else seconds, window and windows.window_of(window)
    sent: Sequence[Said] = chats.chat_in(record.get(columns["prompt"][0])) if prompt else ()
    if not (columns["prompt"] or response in _WHOLE_CHATS):
        prompt = chats.prompt_of(sent := chats.before_reply(chats.chat_in(record.get(response))))
    cue = chats.cue_of(sent) if sent else None
    return Row(line, draws, item, cells.id_of(group), prompt, kinds, time, route, window, cue)


class Sidecar(JsonFile):
    """punchmark's window/v1, which states its version in a way of its own."""

    NOUN, REMEDY = "sidecar", "Correct it, or take it away."

    format: int = 1
    punchmark_schema: Literal["window/v1"] = "window/v1"
    archive_sha256: str
    route: str
    task: str
    start: str = Field(validation_alias=AliasPath("window", "start_utc"))
    end: str = Field(validation_alias=AliasPath("window", "end_utc"))


def _task_and_route(name: str) -> tuple[str | None, str]:
    """Split `<task>__<route>.jsonl.gz`. Any other name is all route."""
    task, _, route = (stem := _ENDINGS.sub("", tidy(name))).partition("__")
    return (task, route) if task and route else (None, stem)


def find_sidecar(archive: Path, sha256: str, folder: Path | None) -> tuple[str, str, str] | None:
    """Return the route, task and window of any sidecar in `folder` or beside the archive."""
    if folder and not folder.is_dir():
        raise UsageError(f"{folder}: there is no such folder of sidecars. Check the path.")
    places = (place / f"{archive.name}.window.json" for place in (folder, archive.parent) if place)
    if (path := next((path for path in places if path.is_file()), None)) is None:
        return None
    content = Sidecar.content_of(path)
    sidecar = Sidecar.of({"format": 1, **content} if isinstance(content, dict) else {}, path)
    if sidecar.archive_sha256.removeprefix("sha256:").lower() != sha256:
        raise InputError(
            f"{path}: its archive_sha256 is not that of {archive.name}, so it describes another "
            f"file. Restore the archive or, if the change was meant, write sha256:{sha256} there."
        )
    with suppress(UsageError):
        if windows.span_of(window := f"{sidecar.start}/{sidecar.end}"):
            return sidecar.route, sidecar.task, windows.window_of(window)
    raise Sidecar.damaged(path, "`window` is not two ISO 8601 times, or ends before it starts")
