"""The layout of a table of items and responses, punchmark's among them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import name_key
from trueplumb.files.records import Records, read_records
from trueplumb.files.table import SetAside
from trueplumb.identity.archives import cells, windows
from trueplumb.identity.archives.rows import Origin, Row, Source, as_in_file_name
from trueplumb.identity.archives.sidecars import find_sidecar, task_and_route
from trueplumb.identity.options import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions import names
from trueplumb.spelling import named, spelled_for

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
_HEAD, _LEAST_PROMPTS = 1_000, 8


@dataclass(frozen=True)
class _Columns:
    """Each role's column, by its key. `day_first` is the order of dates such as 03/06/2026."""

    response: str
    item: tuple[str, ...]
    group: str | None
    prompt: str | None
    time: str | None
    route: str | None
    window: str | None
    kinds: tuple[str, ...]
    day_first: bool | None

    def describe(self) -> str:
        """Say what was taken for what. A ruling's id covers these words."""
        roles = {
            "responses": [self.response],
            "items": self.item,
            "clusters": [self.group],
            "prompts": [self.prompt],
            "kinds": self.kinds,
            "times": [self.time],
            "routes": [self.route],
            "windows": [self.window],
        }
        found = {role: " + ".join(filter(None, keys)) for role, keys in roles.items()}
        return ", ".join(f"{role} in `{keys}`" for role, keys in found.items() if keys)


def source_of(path: str, reading: Reading, routes: Collection[str] | None) -> Source:
    """Open a file. A plain name declares a route if it is one of `routes`, or if those are None."""
    records = read_records(path, sheet=reading.sheet)
    head = [record[1] for record in islice(records, _HEAD) if isinstance(record, tuple)]
    columns = _find_columns(head, reading, records.name)
    task, stem = task_and_route(records.name)
    plausible = task or routes is None or stem in map(as_in_file_name, routes)
    origin = Origin(
        name=records.name,
        sha256=records.sha256,
        unit=records.unit,
        reading=columns.describe(),
        route=stem if plausible and not columns.route else None,
        task=task,
    )
    if sidecar := find_sidecar(Path(path), records.sha256, reading.sidecars):
        origin.route, origin.task, origin.window = sidecar.route, sidecar.task, sidecar.span
    declared = [role for role in ("route", "window") if getattr(columns, role) and not sidecar]
    return Source(origin, partial(_rows, records, columns), declared)


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """Spell a column's name in one way."""
    return name_key(name) or name


def _by_key(record: Mapping[str, Any]) -> dict[str, Any]:
    """Spell a record's keys in one way, and add those of the maps inside it."""
    inner = {
        key_of(f"{name}.{part}"): cell
        for name, value in record.items()
        if isinstance(value, dict)
        for part, cell in value.items()
    }
    return inner | {key_of(name): value for name, value in record.items()}


def _find_columns(head: Sequence[Mapping[str, Any]], reading: Reading, source: str) -> _Columns:
    """Tell the columns from a file's first records."""
    spelt = list(dict.fromkeys(name for record in head for name in record))
    records = [_by_key(record) for record in head]
    present = {key for record in records for key in record}
    option, listing = named("response"), f"Its columns are {listed(map(quoted, spelt), most=12)}."

    def chosen(given: str | None, usual: Iterable[str]) -> str | None:
        if given is not None and key_of(given) not in present:
            raise InputError(f"{source}: there is no column {quoted(given)}. {listing}")
        return key_of(given) if given else next((key for key in usual if key in present), None)

    # A file that opens with punchmark's stubs shows no response in its first rows.
    stubs = ["raw_outputs"] if {"sample", "profile", "language"} == present else []
    rivals = next(filter(None, (sorted(tier & present) for tier in names.RESPONSE)), stubs)
    if reading.response is None and len(rivals) != 1:
        cause = (
            f"{listed(map(quoted, rivals))} could each be" if rivals else "no column seems to be"
        )
        raise InputError(f"{source}: {cause} the responses. Name one with {option}. {listing}")
    response, prompt = chosen(reading.response, ()) or rivals[0], chosen(None, _PROMPT)
    replies = (record.get(response) for record in records if reading.response is None)
    if (inner := next(filter(cells.is_unknown_object, replies), None)) is not None:
        parts = listed(f"{response}.{key}" for key in inner)
        raise InputError(
            f"{source}: `{response}` holds objects, not texts. With {option}, name a part "
            f"({parts}), or `{response}` itself to read them whole."
        )
    prompts = {cells.text_of(record.get(prompt or "")) for record in records}
    if prompt == response or len(prompts) < min(_LEAST_PROMPTS, len(head)):
        prompt = None
    # A bare id may name the request, which differs for each route, and not the item.
    item = chosen(reading.item, [*_ITEM, "sample", *filter(None, [prompt]), *_ANY_ID])
    naming = _PUNCHMARK_ITEM if item == "sample" and reading.item is None else (item,)
    keys = tuple(key for key in naming if key and key in present)
    time = chosen(reading.time, _TIME)
    stamps = [stamp for record in records if time and (stamp := cells.label_of(record.get(time)))]
    return _Columns(
        response=response,
        item=keys,
        group=chosen(reading.group, (*_GROUP, "sample") if keys != ("sample",) else _GROUP),
        prompt=prompt,
        time=None
        if time == "time" and not reading.time and windows.are_durations(stamps)
        else time,
        route=chosen(None, _ROUTE),
        window=chosen(None, ["window"]),
        kinds=tuple(sorted({chosen(reading.kind, ()) or "", *_KINDS} & present)),
        day_first=windows.is_day_first(stamps),
    )


def _rows(records: Records, columns: _Columns, notes: list[str]) -> Iterator[Row]:
    """Yield every record as a row. One that cannot be read is a failed request of its neighbour's."""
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
            row = _row(record[0], _by_key(record[1]), columns)
        except ValueError as error:
            raise InputError(
                f"{records.name}, {records.unit} {record[0]}: the window cannot be used: {error}. "
                f"{windows.WINDOW_REMEDY}"
            ) from None
        if last is None:
            yield from (Row(b.line, (None,), route=row.route, window=row.window) for b in broken)
        if isinstance(row.time, str):
            untimed.append((row.line, row.time))
        yield (last := row)
    for first in broken[:1]:
        notes.append(
            f"{counted(len(broken), records.unit)} cannot be read, and each counts as a failed "
            f"request. The first is {records.unit} {first.line}: {first.cause}. {first.mend}"
        )
    # A model's id covers these notes, so they are the same whoever makes it.
    with spelled_for("command"):
        notes += (
            f"In {counted(len(untimed), 'row')}, `{columns.time}` is not read as a time; the first "
            f"is {quoted(time)} in {records.unit} {line}. {windows.time_remedy()}"
            for line, time in untimed[:1]
        )


def _row(line: int, record: dict[str, Any], columns: _Columns) -> Row:
    def label(key: str | None) -> str | None:
        return cells.label_of(record.get(key)) if key else None

    parts = [label(key) for key in columns.item]
    # punchmark's stub of a failed request lacks a part of its item's name.
    is_stub = columns.response not in record and not all(parts)
    draws = cells.draws_of(
        record.get(columns.response), several=columns.response in names.RESPONSES
    )
    if not any(draw and not cells.is_blank(draw.strip()) for draw in draws):
        calls = cells.spelt_calls({key: record.get(key) for key in cells.CALL_KEYS})
        draws = (calls,) if calls else draws
    stamp = label(columns.time)
    time = windows.seconds_of(stamp, day_first=columns.day_first) if stamp else None
    is_named = any(map(cells.id_of, parts)) and not is_stub
    return Row(
        line=line,
        draws=draws,
        item=" ".join(part or "-" for part in parts) if is_named else None,
        group=cells.id_of(label(columns.group)),
        prompt=label(columns.prompt),
        kinds=tuple(f"{key}={value}" for key in columns.kinds if (value := label(key))),
        time=stamp if time is None else time,
        route=label(columns.route),
        window=windows.window_of(window) if (window := label(columns.window)) else None,
    )
