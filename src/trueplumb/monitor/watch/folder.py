"""The folder of watches: one file for each policy, and another each time that it is restarted."""

from collections.abc import Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from trueplumb.errors import TrueplumbError
from trueplumb.evidence.bundle import make_results
from trueplumb.monitor.findings import Earlier
from trueplumb.monitor.options import MonitorOptions
from trueplumb.monitor.watch.audit import sheet_rows
from trueplumb.monitor.watch.intake import Intake
from trueplumb.monitor.watch.record import Record, Terms, digest_of
from trueplumb.monitor.watch.snapshot import Snapshot, snapshot_of
from trueplumb.monitor.watch.store import Store
from trueplumb.production.saved import read_policy
from trueplumb.spelling import named

_MOST_OTHERS = 20


class Watch:
    """The watch of the options' policy. Unless it is kept, its file is left as it was."""

    def __init__(self, options: MonitorOptions, folder: Path | None, *, keep: bool = True) -> None:
        """With no folder, the watch lasts until it is closed."""
        content = None if options.policy is None else read_policy(options.policy)
        self._folder, self._is_kept, digest = folder, keep, digest_of(content, options)
        stems = (path.stem.partition("-")[2] for path in self._files(digest))
        number = max((int(stem) for stem in stems if stem.isdecimal()), default=0)
        self._name = f"{digest}-{max(number + options.restart, 1)}"
        self._fresh = _fresh(self._name, content, options)
        if folder is not None and keep:
            make_results(folder)
        path = folder and folder / f"{self._name}.sqlite"
        self._store = Store(path if path and (keep or path.exists()) else None)

    def close(self) -> None:
        """Let go of its file."""
        self._store.close()

    def add(self, options: MonitorOptions, *, are_new: bool) -> list[str]:
        """Take logs and labels, and return notes on them."""
        with self._store.changing(self._fresh, keep=self._is_kept):
            return self._taken(options, are_new=are_new)

    def look(self, options: MonitorOptions, notes: Sequence[str] = ()) -> Snapshot:
        """Take any logs and labels, and sum the watch up as it then stands."""
        others, store = self._others(), self._store
        with store.changing(self._fresh, keep=self._is_kept):
            before = store.record.rows
            notes = [*notes, *self._taken(options, are_new=False)]
            if others and not before:
                notes.append("This is a new watch. The earlier ones are kept beside it.")
            if before and not self._is_kept:
                notes.append(f"The watch is left as it was ({named('no_save', True)}).")
            added = store.record.rows - before if options.files else None
            return snapshot_of(store, options, added, notes, others)

    def sheet(self) -> list[list[str]]:
        """Return the audit sheet."""
        with self._store.changing(self._fresh, keep=False):
            return sheet_rows(self._store)

    def _taken(self, options: MonitorOptions, *, are_new: bool) -> list[str]:
        record = self._store.record
        if not record.rows and options.files:
            # The library's first batch may bring the columns that the terms name.
            self._store.record = record.model_copy(
                update={"terms": record.terms.with_given(options)}
            )
        self._store.record.terms.require_same(options)
        (intake := Intake(self._store, options, are_new=are_new)).add_all()
        return intake.notes

    def _files(self, digest: str = "*") -> list[Path]:
        return [] if self._folder is None else list(self._folder.glob(f"{digest}-*.sqlite"))

    def _others(self) -> list[Earlier]:
        """A watch that is damaged, or busy, does not stop this one."""
        paths = sorted(self._files(), key=lambda path: path.stat().st_mtime)[-_MOST_OTHERS:]
        others = []
        for path in (path for path in paths if path.stem != self._name):
            with suppress(TrueplumbError), closing(Store(path, patience=0.1)) as store:
                if record := store.kept_record():
                    alarms = len({key.partition(" ")[2] for key in record.alarms})
                    known = record.model_dump(include={"name", "source", "began", "rows"})
                    others.append(Earlier(**known, alarms=alarms))
        return sorted(others, key=lambda other: other.began)


def _fresh(name: str, content: dict[str, Any] | None, options: MonitorOptions) -> Record:
    source = (
        Path(options.policy).name if isinstance(options.policy, str) else content and "a policy"
    )
    began = datetime.now(UTC).strftime("%Y-%m-%d")
    record = Record(
        name=name,
        began=began,
        terms=Terms().with_given(options),
        content=content,
        source=source or None,
    )
    if content is not None:
        record.model_copy().require_a_promise()
    return record
