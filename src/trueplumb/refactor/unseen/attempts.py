"""Whether a change may bear on something that the code asked for, and that the sandbox lacks."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from trueplumb.phrases import shortened
from trueplumb.refactor.source.marks import Marked


@dataclass
class _Site:
    what: str
    apart: bool = False
    after: set[int] = field(default_factory=set)


class Blocked:
    """The attempts of a search, as `guest.attempts` reports them, by where each was made."""

    def __init__(self) -> None:
        self._sites: dict[tuple[int, str, tuple[tuple[str, int], ...]], _Site] = {}

    def take(self, attempts: Iterable[Mapping[str, Any]]) -> None:
        """Add the attempts of a probe."""
        for own in attempts:
            key = own["side"], own["callee"], tuple((file, line) for file, line in own["sites"])
            site = self._sites.setdefault(key, _Site(own["what"]))
            site.apart |= own["apart"]
            site.after.update(own["after"])

    def unseen(self, versions: Sequence[Marked], changed: Collection[int]) -> Iterator[str]:
        """Name the first attempt that a `changed` place leads to, is part of, or runs after."""
        for (side, callee, lines), site in self._sites.items():
            marked = versions[side]
            running = [number for line in lines for number in marked.running_at(*line)]
            # Nothing that follows a report can tell how it went, but for its handlers.
            report = marked.reports.get((running[0], callee)) if running else None
            later = site.after if report is None else report
            if site.apart or any(number in changed for number in (*running, *later)):
                yield (
                    f"it tries to {shortened(site.what, 100)}, which cannot succeed in the "
                    "sandbox, and the change may bear on that"
                )
                return
