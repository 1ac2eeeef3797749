"""Count what archives hold, as `fit` and `score` would read them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from trueplumb.engine.watcher import Watcher
from trueplumb.identity.archives.cells import CALL_MARK, is_blank
from trueplumb.identity.archives.reader import open_archive
from trueplumb.identity.archives.rows import Archive, Row
from trueplumb.identity.commands import Census
from trueplumb.identity.text.features import digest
from trueplumb.report.sections import Notes, Table
from trueplumb.runs.command import Reply

_COUNTS = ("rows", "items", "clusters", "requests", "empty", "tool_calls")


class _Count:
    """The rows of one route in one window. Rows that name no item are each their own."""

    def __init__(self) -> None:
        self.totals, self.draws, self.clusters = Counter[str](), Counter[int](), set[int]()

    def add(self, row: Row) -> None:
        item = digest(row.item) if row.item else -1 - self.totals["rows"]
        texts = [draw for draw in row.draws if draw and not is_blank(draw.strip())]
        requests, calls = max(len(row.draws), 1), sum(CALL_MARK in text for text in texts)
        self.totals.update(rows=1, requests=requests, empty=requests - len(texts), tool_calls=calls)
        self.draws[item] += requests
        self.clusters.add(digest(row.group) if row.group else item)

    def figures(self) -> dict[str, Any]:
        draws = [min(self.draws.values()), max(self.draws.values())]
        return {
            **self.totals,
            "items": len(self.draws),
            "clusters": len(self.clusters),
            "draws": draws,
        }


def census(options: Census, _: Watcher) -> Reply:
    """Describe each route and window of each archive."""
    parts, notes = list[dict[str, Any]](), list[str]()
    for archive in (open_archive(source, options) for source in options.archives):
        parts += _parts(archive)
        origin = archive.origin
        notes += [f"{origin.name}: {note}" for note in origin.notes]
        notes += [f"Read with {origin.reading}."] if origin.reading else []
    rows = [
        [
            *(part[key] or "none" for key in ("route", "task", "window")),
            *(f"{part[key]:,}" for key in _COUNTS),
            " to ".join(map(str, dict.fromkeys(part["draws"]))),
        ]
        for part in parts
    ]
    header = ["Route", "Task", "Window", *(c.replace("_", " ").capitalize() for c in _COUNTS)]
    table = Table([*header, "Draws"], rows, range(3, len(header) + 1))
    return Reply([table, Notes(list(dict.fromkeys(notes)))], {"archives": parts})


def _parts(archive: Archive) -> Iterable[dict[str, Any]]:
    origin, counts = archive.origin, defaultdict[tuple[str | None, str | None], _Count](_Count)
    for row in archive.rows:
        counts[row.route or origin.route, row.window or origin.window].add(row)
    for (route, window), count in counts.items():
        declared = {"route": route, "task": origin.task, "window": window}
        yield {"archive": origin.name, "sha256": origin.sha256, **declared, **count.figures()}
