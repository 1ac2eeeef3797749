"""Gather a table's rows into conversations, and put the rows of each in order."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files.column import as_number
from trueplumb.judge.transcripts.records import ID, MODEL, PROMPT, TRIAL, Row, Rows, Thread
from trueplumb.phrases import counted, listed, quoted
from trueplumb.traces.fields import Fields, name_in
from trueplumb.traces.messages import ROLE
from trueplumb.traces.times import seconds_of

_ORDER = ("turn", "turn_index", "turn_number", "turn_id", "message_index", "position", "order")
_TIME = ("timestamp", "created_at", "sent_at", "datetime", "time", "date", "ts")
# As spreadsheets write them, with a space for each separator.
_DAYS = ("%Y %m %d", *map(" ".join, product(("%d %m", "%m %d", "%d %b", "%b %d"), ("%Y", "%y"))))
_DAYS += ("%d %B %Y", "%B %d %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %I:%M %p", " %I:%M:%S %p")

# Some such dates have one meaning, and so show the order of the rest.
_YEAR_LAST = re.compile(r"\d\d?[/.-]\d\d?[/.-]")

# Each written time's moment in seconds, or NaN.
_Clock = dict[str, float]


def threads_of(
    file: Rows, read: Callable[[Fields], list[Any]], *, by_turn: bool
) -> Iterator[Thread]:
    """Group rows by their id, and `read` each. A row is a turn, or a prompt with its response."""

    def messages(rows: list[Row]) -> list[Any]:
        return [message for row in rows for message in read(row.fields)]

    for rows in _gathered(file, by_turn=by_turn):
        # A table may name the model on the assistant's rows alone.
        model = next(filter(None, (name_in(row.fields, MODEL) for row in rows)), None)
        yield Thread(rows[0].number, rows[0].fields | {"model": model}, partial(messages, rows))


def _gathered(file: Rows, *, by_turn: bool) -> list[list[Row]]:
    key = next((key for key in ID if key in file.keys), None)
    if key is None and not by_turn:
        return [[row] for row in file.rows]
    groups = _grouped(file, key, by_turn=by_turn)
    threads = [own for rows in groups for own in _by_model(file, rows, by_turn=by_turn)]
    several = [rows for rows in threads if len(rows) > 1]
    clocks = _clocks([_time(row) for rows in several for row in rows])
    ordered = (own for own in several if any(_time(r) or name_in(r.fields, _ORDER) for r in own))
    if unplaced := [rows for rows in ordered if not _places(rows, clocks[0])]:
        file.notes.append(
            f"{file.name}: the file's own order stands for the turns of "
            f"{counted(len(unplaced), 'conversation')}, first at {file.unit} "
            f"{unplaced[0][0].number}, since a turn's number or time is lacking or cannot be read. "
            "Write times as in 2026-12-31 23:59."
        )
    models = ({name_in(row.fields, MODEL) for row in rows} - {None} for rows in several)
    if mixed := [rows for rows, own in zip(several, models, strict=True) if len(own) > 1]:
        file.notes.append(
            f"{file.name}: several models reply within {counted(len(mixed), 'conversation')}, "
            f"first at {file.unit} {mixed[0][0].number}. Each counts whole for its first model."
        )
    return [_in_order(file, rows, clocks) for rows in threads]


def _grouped(file: Rows, key: str | None, *, by_turn: bool) -> list[list[Row]]:
    for lost in file.broken:
        raise InputError(
            f"{file.at(lost.line)}: {lost.cause}, and some conversation would be "
            f"judged without that turn. {lost.mend}"
        )
    if key is None and file.unit != "record" and not file.name.endswith(("jsonl", "ndjson")):
        raise InputError(
            f"{file.name}: no column says which conversation a turn belongs to. Add {ID[0]}."
        )
    groups: dict[tuple[str | None, str | None], list[Row]] = {}
    # Only a number that every row has can part one id's trials.
    numbered = all(name_in(row.fields, TRIAL) for row in file.rows)
    for row in file.rows:
        if (own := name_in(row.fields, [key] if key else [])) is None and key:
            raise InputError(f"{file.at(row.number)}: its {key} is empty. Fill it in every row.")
        groups.setdefault((own, name_in(row.fields, TRIAL) if numbered else None), []).append(row)
    # Rows that put the same prompt again are trials, and no dialogue.
    prompts = ({str([*map(row.fields.get, PROMPT)]) for row in own} for own in groups.values())
    if not by_turn and all(len(own) == 1 for own in prompts):
        return [[row] for row in file.rows]
    if by_turn and len(groups) == len(file.rows) > 1:
        raise InputError(
            f"{file.name}: each of {counted(len(groups), 'turn')} has its own {key}. Add the "
            f"column {ID[0]}, with one value for all the turns of a conversation."
        )
    return list(groups.values())


def _by_model(file: Rows, rows: list[Row], *, by_turn: bool) -> list[list[Row]]:
    """Part the models that share an id, if every row names its own."""
    parts: dict[str | None, list[Row]] = {}
    for row in rows:
        parts.setdefault(name_in(row.fields, MODEL), []).append(row)
    if None in parts or len(parts) == 1:
        return [rows]
    for model, own in parts.items():
        if by_turn and len({name_in(row.fields, ROLE) for row in own}) == 1:
            raise InputError(
                f"{file.at(own[0].number)}: this conversation has the models "
                f"{listed(map(quoted, parts))}, and under {quoted(model)} only one speaker. Give "
                "all its turns one model, or leave that empty for the user's."
            )
    return list(parts.values())


def _in_order(file: Rows, rows: list[Row], clocks: Sequence[_Clock]) -> list[Row]:
    """Sort by sitting, turn and time, as far as every row has them. Ties keep the file's order."""
    sittings = _whole([as_number(name_in(row.fields, ["sitting"]) or 1) for row in rows])
    keyed = (zip(*sittings, *_places(rows, own), range(len(rows)), strict=True) for own in clocks)
    orders = {tuple(key[-1] for key in sorted(keys)) for keys in keyed}
    if len(orders) > 1:
        raise InputError(
            f"{file.at(rows[0].number)}: the order of this conversation depends on whether the day "
            f"or the month comes first in {quoted(_time(rows[0]))}. Write times as in 2026-12-31 "
            "23:59, or number the turns in a column named turn."
        )
    return [rows[at] for at in orders.pop()]


def _places(rows: Sequence[Row], clock: _Clock) -> list[list[float]]:
    numbers = [as_number(name_in(row.fields, _ORDER)) for row in rows]
    return _whole(numbers, [clock.get(_time(row), math.nan) for row in rows])


def _whole(*columns: list[float]) -> list[list[float]]:
    return [column for column in columns if not any(map(math.isnan, column))]


def _time(row: Row) -> str:
    stated = (value for value in map(row.fields.get, _TIME) if value not in (None, ""))
    return str(next(stated, "")).strip()


def _clocks(times: Sequence[str]) -> list[_Clock]:
    """Return each way to read a file's times: two, if none shows whether its day comes first."""
    plain = {time: moment_of(time) for time in times if time}
    clocks, others = [], [t for t, at in plain.items() if math.isnan(at) or _YEAR_LAST.match(t)]
    for day in _DAYS if others else ():
        with suppress(ValueError):
            clocks.append(plain | {time: _written_moment(time, day) for time in others})
    return clocks or [plain]


def moment_of(time: str) -> float:
    """Read a time that has one meaning, or else any number."""
    seconds = seconds_of(time) if math.isnan(number := as_number(time)) else number
    return math.nan if seconds is None else seconds


def _written_moment(time: str, day: str) -> float:
    spaced = re.sub(r"[\s/.,-]+", " ", time)
    for hour in _HOURS:
        with suppress(ValueError):
            return datetime.strptime(spaced, day + hour).replace(tzinfo=UTC).timestamp()
    raise ValueError(time)
