"""Open an archive: punchmark's, any table of items and responses, or a run of our own."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import LEDGER_FILE, PLAN_FILE, Bundle, file_sha256
from trueplumb.files.records import Records, open_records
from trueplumb.files.table import SetAside
from trueplumb.identity import columns, tool_calls
from trueplumb.identity.columns import Columns, Named, id_of, label_of
from trueplumb.identity.declaring import Read, declared
from trueplumb.identity.failures import is_blank
from trueplumb.identity.rows import Archive, Origin, Row, tidy
from trueplumb.identity.sidecars import find_sidecar, task_and_route
from trueplumb.identity.windows import TIME_MEND, WINDOW_MEND, given_window, seconds_of, window_of
from trueplumb.phrases import counted, quoted
from trueplumb.predictions import names
from trueplumb.questions import Answer

_HEAD = 1_000


@dataclass(frozen=True)
class Reading:
    """What the user said of the archives, and of how to read them.

    `assumed` says that the route is not the user's word, but that of the only reference.
    """

    route: str | None = None
    window: str | None = None
    named: Named = field(default_factory=Named)
    sidecars: Path | None = None
    sheet: str | None = None
    assumed: bool = False

    def __post_init__(self) -> None:
        if self.sidecars is not None and not self.sidecars.is_dir():
            raise UsageError(
                f"{self.sidecars}: there is no such folder of sidecars. Check the path."
            )
        given_window(self.window)


def open_archive(source: str, reading: Reading, routes: Collection[str] | None = None) -> Archive:
    """Open a file or a run. A plain file name declares a route only if it is one of `routes`."""
    flags = {"route": tidy(reading.route or "") or None, "window": given_window(reading.window)}
    if (Path(source) / PLAN_FILE).is_file():
        return declared(*_of_run(Bundle(Path(source))), flags, {"route"}, assumed=reading.assumed)
    records = open_records(source, sheet=reading.sheet)
    head = [record[1] for record in islice(records.read(), _HEAD) if isinstance(record, tuple)]
    found = columns.find_columns(head, reading.named, records.name)
    task, stem = task_and_route(records.name)
    known = stem in {route.replace("/", "-") for route in routes or ()}
    plausible = task or known or (routes is None and reading.route is None)
    origin = Origin(
        name=records.name,
        sha256=records.sha256,
        unit=records.unit,
        reading=found.describe(),
        route=stem if plausible and not found.route else None,
        task=task,
    )
    if sidecar := find_sidecar(Path(source), records.sha256, reading.sidecars):
        origin.route, origin.task, origin.window = sidecar.route, sidecar.task, sidecar.span
    in_columns = {role for role in flags if getattr(found, role) and sidecar is None}
    read = partial(_rows, records, found)
    return declared(origin, read, flags, in_columns, assumed=reading.assumed)


def _rows(records: Records, found: Columns, notes: list[str]) -> Iterator[Row]:
    """Yield every record as a row. One that cannot be read is a failed request."""
    broken: list[SetAside] = []
    untimed: list[tuple[int, str]] = []
    last = Row(0, ())
    for record in records.read():
        if isinstance(record, SetAside):
            broken.append(record)
            if last.line:
                yield Row(record.line, (None,), route=last.route, window=last.window)
            continue
        line, cells = record[0], columns.by_key(record[1])
        try:
            row = _row(line, cells, found)
        except ValueError as error:
            raise InputError(
                f"{records.name}, {records.unit} {line}: the window cannot be used: {error}. "
                f"{WINDOW_MEND}"
            ) from None
        if not last.line:
            yield from (Row(b.line, (None,), route=row.route, window=row.window) for b in broken)
        if isinstance(row.time, str):
            untimed.append((line, row.time))
        yield (last := row)
    if broken:
        first = broken[0]
        notes.append(
            f"{counted(len(broken), records.unit)} cannot be read, and each counts as a failed "
            f"request. The first is {records.unit} {first.line}: {first.cause}. {first.mend}"
        )
    if untimed:
        notes.append(
            f"In {counted(len(untimed), 'row')}, `{found.time}` is not read as a time; the first "
            f"is {quoted(untimed[0][1])} in {records.unit} {untimed[0][0]}. {TIME_MEND}"
        )


def _row(line: int, cells: dict[str, Any], found: Columns) -> Row:
    def label(key: str | None) -> str | None:
        return label_of(cells.get(key)) if key else None

    parts = [label(key) for key in found.item]
    # punchmark's stub of a failed request lacks a part of its item's name.
    is_stub = found.response not in cells and not all(parts)
    draws = columns.draws_of(cells.get(found.response), several=found.response in names.RESPONSES)
    if not any(draw and not is_blank(draw.strip()) for draw in draws):
        calls = tool_calls.spelt_calls({key: cells.get(key) for key in tool_calls.KEYS})
        draws = (calls,) if calls else draws
    stamp = label(found.time)
    time = seconds_of(stamp, day_first=found.day_first) if stamp else None
    is_named = any(map(id_of, parts)) and not is_stub
    return Row(
        line=line,
        draws=draws,
        item=" ".join(part or "-" for part in parts) if is_named else None,
        group=id_of(label(found.group)),
        prompt=label(found.prompt),
        kinds=tuple(f"{key}={value}" for key in found.kinds if (value := label(key))),
        time=stamp if time is None else time,
        route=label(found.route),
        window=window_of(window) if (window := label(found.window)) else None,
    )


def _of_run(bundle: Bundle) -> tuple[Origin, Read]:
    ledger = bundle.ledger()
    if next(ledger.entries("answer"), None) is None:
        raise InputError(f"{bundle.path}: this run asked no model, so it holds no responses.")
    sha256 = file_sha256(bundle.path / LEDGER_FILE)

    def rows(_: list[str]) -> Iterator[Row]:
        # A request that failed and was asked again stands once, with its last answer.
        last = {
            (entry["model"], entry["request"], name): entry["seq"]
            for entry in ledger.entries("answer")
            for name in entry["answers"]
        }
        for entry in ledger.entries("answer"):
            model, request = entry["model"], entry["request"]
            for name, answer in entry["answers"].items():
                if last[model, request, name] == entry["seq"]:
                    text = _as_text(Answer.model_validate(answer))
                    yield Row(entry["seq"] + 1, (text,), f"{request} {name}", request, route=model)

    reading = "responses in the ledger, clusters by request"
    return Origin(name=bundle.name, sha256=sha256, reading=reading), rows


def _as_text(answer: Answer) -> str | None:
    """Return a written reply, or spell a decision out. Digits are not read, so it uses letters."""
    if answer.failure is not None or answer.text is not None:
        return answer.text
    stated = sorted((p for p in answer.probabilities or () if p is not None), reverse=True)
    sureness = (chr(ord("a") + int(20 * min(max(p, 0), 1))) for p in stated[:3])
    return f"{answer.chosen}\n{' '.join(sureness)}"
