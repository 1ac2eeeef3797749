"""The forms that a file of conversations takes, one to a module, and the choice among them."""

from functools import partial
from typing import Any

from trueplumb.errors import InputError
from trueplumb.judge.transcripts.layouts import (
    exchanges,
    inspect,
    message_lists,
    preferences,
    promptfoo,
    tau_bench,
    turn_rows,
)
from trueplumb.judge.transcripts.records import Layout, Rows
from trueplumb.traces import reader as logs
from trueplumb.traces.requests import Requests

LAYOUTS = (
    inspect.LAYOUT,
    promptfoo.LAYOUT,
    tau_bench.LAYOUT,
    *(Layout(n, 0, partial(logs.holds, log), log, logs.unwrap) for n, log in logs.TOOLS.items()),
    Layout("requests with their responses", 1, Requests.fits, Requests, Requests.unwrap),
    preferences.LAYOUT,
    message_lists.LAYOUT,
    turn_rows.LAYOUT,
    exchanges.LAYOUT,
)


def layout_of(file: Rows) -> Layout | None:
    """Pick the layout that says most of a file's first records, or name the rivals."""
    counts = {own: n for own in LAYOUTS if (n := sum(own.fits(row.fields) for row in file.rows))}
    if not counts:
        return None
    # A layout that fits a few stray records does not displace one that fits the file.
    rank = min(own.rank for own, n in counts.items() if 2 * n >= max(counts.values()))
    layout, *rivals = (own for own in counts if own.rank == rank)
    if rivals:
        raise InputError(
            f"{file.name}: it reads as {' and as '.join(own.name for own in (layout, *rivals))}. "
            "Give each a file of its own, or remove the fields of the one that is not meant. Its "
            f"fields are {file.listed_keys}."
        )
    return layout


def unwrap(document: dict[str, Any]) -> list[Any] | None:
    """Return the records of a JSON object: a layout's own, conversations by id, or its one list."""
    for layout in LAYOUTS:
        if (unwrapped := layout.unwrap(document)) is not None:
            return unwrapped
    lists = [p for p in document.values() if isinstance(p, list) and p and isinstance(p[0], dict)]
    if len(lists) == len(document) > 1:
        return [{"id": id_, "messages": own} for id_, own in document.items()]
    return lists[0] if len(lists) == 1 else None
