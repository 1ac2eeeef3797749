"""The file of rulings: each line linked to the one before, and the last link kept beside it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.identity.ruling import RULING_FORMAT, Ruling, canonical, ruling_id, sha256_of
from trueplumb.phrases import counted, listed, quoted

RULINGS_FILE = "rulings.jsonl"
_WAIT_SECONDS, _LEAST_PREFIX = 30, 4
_RESTORE = "Restore the file from a copy."


class BrokenChainError(InputError):
    """A ruling was edited, removed or moved."""


class Entry(BaseModel):
    """One line. `content` is the ruling as it was stored; `archive` is only a name to read."""

    model_config = ConfigDict(extra="forbid")

    id: str
    previous: str | None
    archive: str
    content: dict[str, Any]

    @property
    def ruling(self) -> Ruling:
        """The ruling, with its types."""
        return Ruling.model_validate(self.content)

    @property
    def link(self) -> str:
        """The hash that the next line holds, and that covers every line before this one."""
        return sha256_of(self.model_dump())


class _Head(BaseModel):
    format: int = RULING_FORMAT
    rulings: int
    link: str | None


@dataclass(frozen=True)
class Store:
    """Rulings in the order of their making. Nothing in it names its own path."""

    path: Path

    @property
    def head_path(self) -> Path:
        """The file without which the removal of the last lines would not show."""
        return self.path.with_name(f"{self.path.name}.head")

    def exists(self) -> bool:
        """Say whether a ruling was ever kept here."""
        return self.path.exists() or self.head_path.exists()

    def entries(self) -> list[Entry]:
        """Read every ruling, having checked each id, each link and the head."""
        if not self.exists():
            return []
        head = self._head()
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        found: list[Entry] = []
        for number, line in enumerate(lines, 1):
            if line.strip():
                found.append(self._entry(number, line, found[-1].link if found else None))
        # The head is written after the lines, so a kill can leave it behind, but never ahead.
        if len(found) < head.rulings:
            raise BrokenChainError(
                f"{self.path}: it holds {counted(len(found), 'ruling')}, and {self.head_path.name} "
                f"records {head.rulings:,}. The last were removed. {_RESTORE}"
            )
        if head.link != (found[head.rulings - 1].link if head.rulings > 0 else None):
            raise BrokenChainError(
                f"{self.path}: ruling {head.rulings:,} is not the one that {self.head_path.name} "
                f"records. {_RESTORE}"
            )
        return found

    def standing(self) -> list[Entry]:
        """Return every ruling, of which there must be one."""
        if not (found := self.entries()):
            raise InputError(
                f"{self.path}: there are no rulings. Make one with `trueplumb identity score`, or "
                "name their file with --rulings."
            )
        return found

    def add(self, rulings: Sequence[tuple[str, dict[str, Any]]]) -> list[bool]:
        """Append rulings with their archives' names, and say which of them were not there."""
        with self._locked():
            return self._append(self.entries(), rulings)

    def supersede(self, old: str, new: str | None, why: str) -> Entry:
        """Add a ruling that replaces `old` with what `new` says or, with no `new`, withdraws it."""
        if not why.strip():
            raise UsageError("Say why with --reason. It is kept in the new ruling.")
        self.standing()
        with self._locked():
            entries = self.entries()
            former, source = find(entries, old), find(entries, new or old)
            for entry in (former, source):
                require_standing(entries, entry)
            if new is not None and (source is former or source.ruling.route != former.ruling.route):
                raise UsageError(
                    f"{source.id} cannot replace {former.id}: name another ruling on "
                    f"{former.ruling.route}, or none to withdraw it."
                )
            content = source.content | {"supersedes": former.id, "why": why.strip()}
            content["restates"] = None if new is None else source.content["restates"] or source.id
            if new is None:
                content |= {"verdict": "UNDETERMINED", "reasons": ["WITHDRAWN"], "share": None}
                content |= {"share_at_least": 0.0, "share_at_most": 1.0, "substitute": None}
            self._append(entries, [(source.archive, content)])
        return entries[-1]

    def _append(
        self, entries: list[Entry], new: Sequence[tuple[str, dict[str, Any]]]
    ) -> list[bool]:
        if not self.exists():
            self._write_head([])
        added = []
        for archive, content in new:
            name, previous = ruling_id(content), entries[-1].link if entries else None
            added.append(all(entry.id != name for entry in entries))
            if added[-1]:
                entries.append(Entry(id=name, previous=previous, archive=archive, content=content))
        if any(added):
            write_whole(self.path, (f"{canonical(e.model_dump())}\n".encode() for e in entries))
        self._write_head(entries)
        return added

    def _write_head(self, entries: Sequence[Entry]) -> None:
        head = _Head(rulings=len(entries), link=entries[-1].link if entries else None)
        write_whole(self.head_path, f"{canonical(head.model_dump())}\n".encode())

    def _head(self) -> _Head:
        try:
            return _Head.model_validate_json(self.head_path.read_bytes())
        except (FileNotFoundError, ValueError):
            raise BrokenChainError(
                f"{self.head_path}: it is missing or damaged, so {self.path.name} is no file of "
                "trueplumb's rulings, or may have lost some. Restore both, or name another file."
            ) from None

    def _entry(self, number: int, line: bytes, previous: str | None) -> Entry:
        where = f"{self.path}, line {number}"
        try:
            entry = Entry.model_validate(json.loads(line))
            newer = entry.content["format"] > RULING_FORMAT
            edited = entry.id != ruling_id(entry.content) or not (newer or entry.ruling)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise BrokenChainError(f"{where}: this is not a ruling. {_RESTORE}") from None
        if edited:
            raise BrokenChainError(f"{where}: the ruling {entry.id} was edited. {_RESTORE}")
        if newer:
            raise InputError(f"{where}: a later trueplumb wrote this ruling. Upgrade.")
        if entry.previous != previous:
            raise BrokenChainError(
                f"{where}: the ruling before this one was edited, removed or moved. {_RESTORE}"
            )
        return entry

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_WAIT_SECONDS):
                yield
        except Timeout:
            raise TrueplumbError(
                f"{self.path}: another process is writing it. Wait for that to end."
            ) from None


def find(entries: Sequence[Entry], wanted: str) -> Entry:
    """Find a ruling by its id, by the start of that, or as "latest"."""
    start = f"tp-r-{wanted.removeprefix('tp-r-')}"
    found = [e for e in entries if e.id.startswith(start) and len(wanted) >= _LEAST_PREFIX]
    if wanted == "latest" or len(found) == 1:
        return found[0] if found else entries[-1]
    cause = (
        f"several start so ({listed(e.id for e in found)})" if found else "there is no such ruling"
    )
    raise InputError(f"{quoted(wanted)}: {cause}. List them with: trueplumb identity rulings")


def successor(entries: Sequence[Entry], entry: Entry) -> Entry | None:
    """Return the ruling that supersedes one, or the one that it restates, if any does."""
    own = {entry.id, entry.content["restates"] or entry.id}
    return next((e for e in entries if e.content["supersedes"] in own and e is not entry), None)


def require_standing(entries: Sequence[Entry], entry: Entry) -> None:
    """Refuse a ruling that was superseded."""
    if (later := successor(entries, entry)) is not None:
        raise InputError(
            f"{entry.id} was superseded by {later.id}: {quoted(later.ruling.why)}. Use that one."
        )
