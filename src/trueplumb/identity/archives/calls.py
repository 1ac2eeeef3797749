"""The layout of a gateway's or a tracer's log: a call is a row of the route that it asked for."""

import marshal
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import IO, Any

from trueplumb.errors import InputError
from trueplumb.files.json_records import Records
from trueplumb.identity.archives import cells, chats, windows
from trueplumb.identity.archives.rows import LEAST_PROMPTS, Archive, Origin, Row
from trueplumb.identity.options import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.spelling import named
from trueplumb.traces.fields import UnusableError, key_of, map_in
from trueplumb.traces.log import FAILED, Call, Log, Place, versions_of
from trueplumb.traces.reader import TOOLS, calls_in, holds
from trueplumb.traces.times import seconds_of

_IN_MEMORY, _LENGTH_BYTES = 2**25, 8


@dataclass
class _Survey:
    """What one pass shows of a log. `named` holds the columns that the user named, once seen."""

    has_models: bool = False
    has_replies: bool = False
    prompts: set[str | None] = field(default_factory=set)
    named: set[str] = field(default_factory=set)
    fault: tuple[int, UnusableError] | None = None


def tool_of(head: Sequence[Mapping[str, Any]], source: str) -> str | None:
    """Say whose log a file's first records are. Two that fit as well are refused."""
    tools = [n for n, log in TOOLS.items() if 3 * sum(holds(log, own) for own in head) > len(head)]
    if len(tools) > 1:
        raise InputError(f"{source}: it reads as {' and as '.join(tools)}. Give each its own file.")
    return tools[0] if tools else None


def archive_of(
    tool: str, records: Records, origin: Origin, reading: Reading, route: str | None
) -> Archive:
    """Read a log once. Its rows wait on disk, since a later record may name a call's session."""
    log, spool = TOOLS[tool](), tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    survey, labels = _Survey(), list[Call]()
    columns = {
        role: own for role in ("item", "group", "time", "kind") if (own := getattr(reading, role))
    }
    for call in _calls(log, records):
        if call.kind != "tool":
            row = marshal.dumps(tuple(_row(call, columns, survey)))
            spool.write(len(row).to_bytes(_LENGTH_BYTES) + row)
            labels.append(_label(call, columns))
    _require_usable(origin, survey, columns)
    kinds: list[str] = [log.settled(call).kind for call in labels]
    kind = "model" if survey.has_models else "application"
    start, end = windows.period_of(reading.window)
    times = [seconds_of(call.time) if call.time else None for call in labels]
    inside = [time is None or start <= time < end for time in times]
    kept = [own == kind and within for own, within in zip(kinds, inside, strict=True)]
    calls = list(compress(labels, kept))
    if not calls:
        raise InputError(f"{origin.name}: it has no call in the window {reading.window}.")
    if outside := kinds.count(kind) - len(calls):
        origin.left_out += outside
        origin.notes.append(f"{counted(outside, 'call')} outside the window were left out.")
    routes = _routes(calls, route, origin)
    is_picked = route in routes
    timed = zip(compress(times, kept), routes, strict=True)
    stamps = [time for time, own in timed if time and (not is_picked or own in (route, None))]
    is_timed = all(time or not call.time for time, call in zip(times, labels, strict=True))
    if stamps and is_timed and not (reading.window or origin.window):
        origin.window = "/".join(map(windows.moment, (min(stamps), max(stamps))))
    has_prompts = len(survey.prompts) >= min(LEAST_PROMPTS, len(calls))
    used = {"item": "by prompt" if has_prompts else "by call", "group": "by session or trace"}
    used |= {role: f"in `{key_of(own)}`" for role, own in columns.items()}
    origin.reading = f"{tool}, items {used['item']}, clusters {used['group']}"
    origin.notes += log.notes()
    rows = _rows(spool, labels, kept, iter(routes), times, has_prompts=has_prompts)
    return Archive(origin, rows, {(own, None) for own in routes})


def _calls(log: Log, records: Records) -> Iterator[Call]:
    """Yield every call. A record that cannot be read is a failed one."""
    for record in records:
        if isinstance(record, tuple):
            yield from calls_in(log, Place(0, record[0]), record[1])
        else:
            yield Call(Place(0, record.line), fault=UnusableError(record.cause, record.mend))
    yield from log.rest()


def _row(call: Call, columns: Mapping[str, str], survey: _Survey) -> Row:
    survey.has_models |= call.kind == "model" and bool(call.replies or call.asked)
    survey.has_replies |= bool(call.replies)
    if call.fault and call.fault is not FAILED and survey.fault is None:
        survey.fault = call.place.line, call.fault
    prompt, cue = chats.prompt_of(call.messages), chats.cue_of(call.messages)
    if len(survey.prompts) < LEAST_PROMPTS:
        survey.prompts.add(prompt)
    draws = tuple(map(chats.draw_of, call.replies)) or (None,)
    if not columns:
        return Row(call.place.line, draws, prompt=prompt, cue=cue)
    own = {role: _cell(call, column) for role, column in columns.items()}
    survey.named.update(role for role, value in own.items() if value)
    kinds = (f"{key_of(columns['kind'])}={own['kind']}",) if own.get("kind") else ()
    item, group = (cells.id_of(own.get(role)) for role in ("item", "group"))
    return Row(call.place.line, draws, item, group, prompt, kinds, cue=cue)


def _label(call: Call, columns: Mapping[str, str]) -> Call:
    """Empty a call of its texts. An empty reply stands for those that it had."""
    call.time = _cell(call, columns["time"]) if "time" in columns else call.time
    call.messages, call.replies, call.fields = (), ((),) if call.replies else (), {}
    return call


def _cell(call: Call, column: str) -> str | None:
    """Find a field by its name, or by a dotted path."""
    value: object = call.fields.get(key_of(column))
    if value is None:
        value = call.fields
        for step in column.split("."):
            value = map_in(value).get(key_of(step))
    return cells.label_of(value)


def _require_usable(origin: Origin, survey: _Survey, columns: Mapping[str, str]) -> None:
    if not survey.has_replies and survey.fault:
        line, fault = survey.fault
        raise InputError(f"{origin.place(line)}: {fault.args[0]}. {fault.args[1]}")
    if not survey.has_replies:
        raise InputError(f"{origin.name}: no call to a chat model in it has a reply.")
    if survey.fault:
        line, fault = survey.fault
        origin.notes.append(
            f"A call that cannot be read counts as a failed request. The first is {origin.unit} "
            f"{line}: {fault.args[0]}. {fault.args[1]}"
        )
    for role in sorted(columns.keys() - survey.named):
        raise InputError(
            f"{origin.name}: no call has a value of {quoted(columns[role])}. Correct {named(role)}."
        )


def _routes(calls: Sequence[Call], wanted: str | None, origin: Origin) -> list[str | None]:
    """Return each call's route: the model that it asked for, unless one that answered is wanted."""
    answered = {call.asked for call in calls if call.asked and call.replies}
    routes: list[str | None] = []
    for call in calls:
        own = versions_of(call.asked, answered)
        routes.append(wanted if wanted in own else own[-1] if own else None)
    if wanted and wanted not in routes and any(call.returned == wanted for call in calls):
        asking = {call.asked for call in calls if call.returned == wanted}
        routes = [
            c.returned if c.replies else wanted if c.asked in asking else c.asked for c in calls
        ]
    elif wanted and wanted not in routes and len(names := sorted(set(filter(None, routes)))) > 1:
        raise InputError(
            f"{origin.name}: no call is to {quoted(wanted)}. Give {named('route')} one of "
            f"{listed(names, most=12)}."
        )
    served = defaultdict[str, Counter[str]](Counter)
    for route, call in zip(routes, calls, strict=True):
        if route and call.replies and call.returned:
            served[route][call.returned] += 1
    for route, models in sorted(served.items()):
        if models.keys() != {route} and (wanted == route or wanted not in served):
            counts = listed(f"{name} ({n:,})" for name, n in models.most_common())
            origin.notes.append(
                f"By the log's own word, calls to {route} were answered by {counts}."
            )
    # A record that cannot be read counts for the route before it.
    last = next(filter(None, routes), None)
    return [
        (last := own or (last if c.fault else None)) for own, c in zip(routes, calls, strict=True)
    ]


def _rows(
    spool: IO[bytes],
    calls: Sequence[Call],
    kept: Sequence[bool],
    routes: Iterator[str | None],
    times: Sequence[float | None],
    *,
    has_prompts: bool,
) -> Iterator[Row]:
    with spool:
        spool.seek(0)
        for call, is_kept, time in zip(calls, kept, times, strict=True):
            stored = spool.read(int.from_bytes(spool.read(_LENGTH_BYTES)))
            if is_kept:
                row = Row(*marshal.loads(stored))  # noqa: S302 - this process wrote it
                prompt = row.prompt if has_prompts else None
                yield row._replace(
                    item=row.item or prompt,
                    group=row.group or cells.id_of(call.session) or cells.id_of(call.trace),
                    prompt=prompt,
                    cue=prompt and row.cue,
                    time=time or call.time or None,
                    route=next(routes),
                )
