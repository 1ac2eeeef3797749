"""Every ruling on some routes, in the order of their windows."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from trueplumb.evidence.findings import Finding
from trueplumb.identity.store import Entry, successors
from trueplumb.identity.windows import span_of


def timeline(
    runs: Iterable[tuple[str, Sequence[Finding]]], entries: Sequence[Entry], routes: Collection[str]
) -> list[dict[str, Any]]:
    """Merge the rulings of runs, oldest first, with those of a store.

    Those whose windows are dates come first, by their start. The others keep the order of their
    making, since a name says nothing of time.
    """
    found: dict[str, dict[str, Any]] = {}
    superseded = successors(entries)
    for entry in entries:
        later = superseded.get(entry.id)
        found[entry.id] = entry.content | {
            "archive": entry.archive,
            "superseded_by": later and later.id,
        }
    for run, findings in runs:
        for head in (finding for finding in findings if finding.id == "identity"):
            own = head.details["ruling"] | {"archive": head.details["archive"]}
            found.setdefault(head.details["ruling_id"], own).update(
                run=run, chance=head.floor and head.floor.p95
            )
    dated = [
        ruling | {"id": id_, "start": (span_of(ruling["window"] or "") or (None,))[0]}
        for id_, ruling in found.items()
        if ruling["route"] in routes
    ]
    return sorted(dated, key=lambda ruling: (ruling["start"] is None, ruling["start"] or 0))
