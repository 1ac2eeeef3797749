"""The file of rulings: each line linked to the one before, and the last link kept beside it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import NonNegativeInt

from trueplumb.errors import InputError, TrueplumbError, UsageError
from trueplumb.evidence.bundle import write_whole
from trueplumb.files.decoding import decode
from trueplumb.identity.rows import tidy
from trueplumb.identity.ruling import RULING_FORMAT, Ruling, canonical, ruling_id, sha256_of
from trueplumb.identity.stored import LaterVersionError, Stored
from trueplumb.phrases import counted, listed, quoted

RULINGS_FILE = "rulings.jsonl"
_WAIT_SECONDS, _LEAST_PREFIX = 30, 4
_RESTORE = Ruling.MEND
_BREAK = re.compile(r"\r\n?|\n")
_KEYS: dict[str, Any] = {"id": str, "previous": str | None, "archive": str, "content": dict}


class BrokenChainError(InputError):
    """A ruling was edited, removed or moved."""


@dataclass(frozen=True)
class Entry:
    """One line. `content` is the ruling as it was stored; `archive` is only a name to read.

    `link` is the hash that the next line holds, and that covers every line up to this one.
    """

    id: str
    previous: str | None
    archive: str
    content: dict[str, Any]
    ruling: Ruling
    link: str


class _Head(Stored):
    NOUN, MEND = "head of a chain", "Restore it from a copy."

    format: int = RULING_FORMAT
    rulings: NonNegativeInt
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
        """Say whether a ruling was ever kept here. An empty file is only a place for them."""
        return self.head_path.exists() or (self.path.exists() and self.path.stat().st_size > 0)

    def entries(self) -> list[Entry]:
        """Read every ruling, having checked each id, each link and the head."""
        if not self.exists():
            return []
        # The head is read first, so that a writer at work can only leave it behind the lines.
        try:
            head, found = self._head(), list(self._lines())
        except LaterVersionError:
            raise
        except InputError as error:
            raise BrokenChainError(str(error)) from None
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
            raise self._no_rulings()
        return found

    def add(self, rulings: Sequence[tuple[str, dict[str, Any]]]) -> tuple[list[Entry], list[bool]]:
        """Append rulings with their archives' names. Return the chain, and which were new to it."""
        with self._writing():
            entries = self.entries()
            return entries, self._append(entries, rulings)

    def supersede(self, old: str, new: str | None, why: str) -> Entry:
        """Add a ruling that replaces `old` with what `new` says or, with no `new`, withdraws it."""
        if not (reason := tidy(why)):
            raise UsageError("Say why with --reason. It is kept in the new ruling.")
        if not self.exists():
            raise self._no_rulings()
        with self._writing():
            entries = self.standing()
            former, source = find(entries, old), find(entries, new or old)
            for entry in (former, source):
                require_standing(entries, entry)
            if new is not None and (source is former or source.ruling.route != former.ruling.route):
                raise UsageError(
                    f"{source.id} cannot replace {former.id}: name another ruling on "
                    f"{former.ruling.route}, or none to withdraw it."
                )
            content = source.content | {"supersedes": former.id, "why": reason}
            content["restates"] = None if new is None else source.ruling.restates or source.id
            if new is None:
                content |= {"verdict": "UNDETERMINED", "reasons": ["WITHDRAWN"], "share": None}
                content |= {"share_at_least": 0.0, "share_at_most": 1.0, "substitute": None}
            self._append(entries, [(source.archive, content)])
        return entries[-1]

    def _append(
        self, entries: list[Entry], new: Sequence[tuple[str, dict[str, Any]]]
    ) -> list[bool]:
        """Replace the lines whole, then the head. A stop at any point leaves a chain that opens."""
        known, added = {entry.id for entry in entries}, []
        for archive, content in new:
            name, previous = ruling_id(content), entries[-1].link if entries else None
            added.append(name not in known)
            if added[-1]:
                line = {"id": name, "previous": previous, "archive": archive, "content": content}
                # Read back first, since one line that cannot be read would close the whole chain.
                entries.append(_entry(canonical(line), f"The ruling on {archive}", previous))
                known.add(name)
        if not self.exists():
            self._write_head([])
        if any(added):
            lines = (canonical({key: getattr(entry, key) for key in _KEYS}) for entry in entries)
            write_whole(self.path, (f"{line}\n".encode() for line in lines))
        self._write_head(entries)
        return added

    def _write_head(self, entries: Sequence[Entry]) -> None:
        head = _Head(rulings=len(entries), link=entries[-1].link if entries else None)
        write_whole(self.head_path, f"{canonical(head.model_dump())}\n".encode())

    def _head(self) -> _Head:
        if not self.head_path.exists():
            raise InputError(
                f"{self.head_path}: it is missing, so {self.path.name} is no file of trueplumb's "
                "rulings, or may have lost some. Restore both, or name another file."
            )
        return _Head.of(_Head.content_of(str(self.head_path)), str(self.head_path))

    def _lines(self) -> Iterator[Entry]:
        stored, previous = self.path.read_bytes() if self.path.exists() else b"", None
        for number, line in enumerate(_BREAK.split(decode(stored, str(self.path))[0]), 1):
            if line.strip():
                yield (entry := _entry(line, f"{self.path}, line {number}", previous))
                previous = entry.link

    def _no_rulings(self) -> InputError:
        return InputError(
            f"{self.path}: there are no rulings. Make one with `trueplumb identity score`, or "
            "name their file with --rulings."
        )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Keep other writers out, and clear up after any that was killed. Its lock died with it."""
        unfinished = re.compile(rf"\.{re.escape(self.path.name)}(\.head)?\.\d+\.partial")
        try:
            with FileLock(self.path.with_name(f".{self.path.name}.lock"), timeout=_WAIT_SECONDS):
                for path in self.path.parent.iterdir():
                    if unfinished.fullmatch(path.name):
                        path.unlink()
                yield
        except Timeout:
            raise TrueplumbError(
                f"{self.path}: another process is writing it. Wait for that to end."
            ) from None
        except OSError as error:
            raise TrueplumbError(
                f"{self.path}: it cannot be written ({error.strerror}). No earlier ruling was "
                "lost. Mend that, and run the command again."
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


def successors(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Return, by id, the first ruling that supersedes each one or the one that it restates."""
    naming: defaultdict[str | None, list[int]] = defaultdict(list)
    for at, entry in enumerate(entries):
        naming[entry.ruling.supersedes].append(at)
    found = {}
    for own, entry in enumerate(entries):
        if later := {*naming[entry.id], *naming[entry.ruling.restates or entry.id]} - {own}:
            found[entry.id] = entries[min(later)]
    return found


def successor(entries: Sequence[Entry], entry: Entry) -> Entry | None:
    """Return what supersedes one ruling, if any does. For many rulings, use `successors`."""
    own = {entry.id, entry.ruling.restates or entry.id}
    return next((e for e in entries if e.ruling.supersedes in own and e is not entry), None)


def require_standing(entries: Sequence[Entry], entry: Entry) -> None:
    """Refuse a ruling that was superseded."""
    if (later := successor(entries, entry)) is not None:
        raise InputError(
            f"{entry.id} was superseded by {later.id}: {quoted(later.ruling.why)}. Use that one."
        )


def _entry(line: str, where: str, previous: str | None) -> Entry:
    stored = Ruling.parse(line, where)
    ruling = Ruling.of(stored.get("content", {}) if isinstance(stored, dict) else stored, where)
    if stored.keys() != _KEYS.keys() or not all(isinstance(stored[k], _KEYS[k]) for k in _KEYS):
        raise Ruling.refusal(where, f"a line holds just {listed(_KEYS)}")
    if stored["id"] != ruling_id(stored["content"]):
        raise InputError(f"{where}: the ruling {quoted(stored['id'])} was edited. {_RESTORE}")
    if stored["previous"] != previous:
        raise InputError(
            f"{where}: the ruling before this one was edited, removed or moved. {_RESTORE}"
        )
    return Entry(**stored, ruling=ruling, link=sha256_of(stored))
