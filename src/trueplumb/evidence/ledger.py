"""The append-only record of what a run asked for and got, one JSON object a line."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from io import FileIO
from pathlib import Path
from typing import Any

import jiter

from trueplumb.errors import InputError

# A written line outlives its process. To outlive the machine it must be synced, which is slow.
_SYNC_SECONDS = 1.0
_as_json = json.JSONEncoder(allow_nan=False).encode
_HEAD = re.compile(rb'\{"seq": \d+, "kind": "(\w+)", (?:"model": ("(?:[^"\\]|\\.)*"))?')


def _parsed(line: bytes) -> Any:
    """Three times as quick as `json`, which alone takes half of a surrogate pair."""
    try:
        return jiter.from_json(line)
    except ValueError:
        return json.loads(line)


class Ledger:
    """Entries with a `seq` and a `kind`, in a file or, for a run that is not saved, in memory."""

    def __init__(self, path: Path | None = None, lines: Iterable[bytes] = ()) -> None:
        self._path = path
        self._unsaved = list(lines)
        self._length: int | None = None
        self._file: FileIO | None = None
        self._synced = 0.0

    def next_seq(self) -> int:
        """Return the `seq` that the next entry will have."""
        if self._length is None:
            self._length = sum(1 for _ in self.lines())
        return self._length

    def append(self, kind: str, entries: Iterable[Mapping[str, Any]]) -> int:
        """Add entries, and return the `seq` of the first once the system has them all."""
        first = self.next_seq()
        lines = [
            _as_json({"seq": seq, "kind": kind, **entry}).encode() + b"\n"
            for seq, entry in enumerate(entries, first)
        ]
        if self._path is None:
            self._unsaved += lines
        else:
            self._write(self._path, b"".join(lines))
        self._length = first + len(lines)
        return first

    def close(self) -> None:
        """Put every entry on the disk."""
        if self._file is not None:
            with self._file as file:
                self._file = None
                os.fsync(file.fileno())

    def entries(self, *kinds: str, models: Iterable[str] = ()) -> Iterator[dict[str, Any]]:
        """Yield the entries of these kinds, and of these models if any are named, oldest first."""
        models = set(models)
        wanted = {kind.encode() for kind in kinds}
        named = {json.dumps(model).encode() for model in models}
        for number, line in enumerate(self.lines(), 1):
            # Most lines can be passed over without being parsed.
            head = _HEAD.match(line)
            if head and (head[1] not in wanted or (named and head[2] and head[2] not in named)):
                continue
            try:
                entry = _parsed(line)
                fits = entry["kind"] in kinds and (not models or entry["model"] in models)
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{self._path}, line {number}: this is not a ledger entry. "
                    "Restore the file from a copy, or run again."
                ) from None
            if fits:
                yield entry

    def lines(self) -> Iterator[bytes]:
        """Yield every whole entry, as the file holds it. A torn last line is not an entry."""
        if self._path is None:
            yield from self._unsaved
        elif self._path.exists():
            with self._path.open("rb") as file:
                yield from (line for line in file if line.endswith(b"\n"))

    def _write(self, path: Path, content: bytes) -> None:
        try:
            if self._file is None:
                self._file = FileIO(path, "ab")
                self._file.truncate(sum(map(len, self.lines())))
            while content:
                content = content[self._file.write(content) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except BaseException:
            # The last line may be torn. The next write must count the lines and cut it first.
            if self._file is not None:
                self._file.close()
            self._file = self._length = None
            raise
