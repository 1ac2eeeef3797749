"""Raw replies by the digest of what was asked, shared by the runs of one results folder."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from trueplumb.questions import Request

CACHE_FILE = ".replies.sqlite"
CACHE_FORMAT = 1
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, raw TEXT, day TEXT, id TEXT);
    PRAGMA user_version = {CACHE_FORMAT};
"""
_GET = """
    SELECT raw, day, id FROM replies WHERE key = ? AND rowid > ?
    AND rowid > coalesce((SELECT CAST(raw AS INTEGER) FROM replies WHERE key = ?), 0)
"""


class Kept(NamedTuple):
    """A reply, the day when it came, and the id that its headers gave it."""

    raw: str
    day: str
    id: str | None


def key_of(*parts: bytes) -> bytes:
    """Return the digest of everything that decides a reply."""
    return hashlib.sha256(b"".join(len(part).to_bytes(8) + part for part in parts)).digest()


def repeat_part(request: Request) -> list[bytes]:
    """Return what keeps a deliberate repeat from being answered by the cache."""
    return [b"%d" % request.repeat] if request.repeat else []


class Cache:
    """One that cannot be used says so once, and then holds nothing. The ledger is the record.

    Rows are numbered in the order of their writing. Under a model's own key is the number up to
    which its replies are forgotten.
    """

    def __init__(
        self, results: Path | None, say: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        self._say, self._path = say, results and results / CACHE_FILE
        self._database: sqlite3.Connection | None = None
        self.wanted, self._after = results is not None, 0
        if self._path is None or (read_only and not self._path.is_file()):
            return
        try:
            # Even a reader would make files beside it, unless told that nothing will change.
            mode = "immutable=1" if read_only else "mode=rwc"
            self._database = sqlite3.connect(
                f"{self._path.absolute().as_uri()}?{mode}", timeout=30, uri=True
            )
            (stated,) = self._database.execute("PRAGMA user_version").fetchone()
            if stated > CACHE_FORMAT:
                raise sqlite3.DatabaseError(f"it has format {stated}, from a later trueplumb")
            if not read_only:
                self._database.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                )
                self._database.executescript("" if stated else _SCHEMA)
            elif not stated:
                self.close()
        except sqlite3.Error as error:
            self._give_up(error)

    @property
    def on(self) -> bool:
        """Whether replies are kept."""
        return self._database is not None

    def get(self, key: bytes, model: bytes = b"") -> Kept | None:
        """Return the reply to a request that was made of a model before."""
        found = self._one(_GET, key, self._after, model)
        return Kept(*found) if found else None

    def newest(self) -> int:
        """Return the number of the last row."""
        return int((self._one("SELECT max(rowid) FROM replies") or [0])[0] or 0)

    def is_after(self, key: bytes, row: int | None) -> bool:
        """Say whether a reply was written after this row; never, if there is no such row."""
        return bool(self._one("SELECT 1 FROM replies WHERE key = ? AND rowid > ?", key, row))

    @contextmanager
    def only_after(self, row: int) -> Iterator[None]:
        """Hide every reply up to this row for a while."""
        self._after = row
        try:
            yield
        finally:
            self._after = 0

    def forget(self, model: bytes, row: int) -> None:
        """Never give a model's replies up to this row again."""
        self.put([(model, str(row), None)])

    def put(self, replies: Iterable[tuple[bytes, str, str | None]]) -> None:
        """Keep replies, each with its key and its id."""
        day = datetime.now(UTC).date().isoformat()
        rows = [(key, raw, day, id_) for key, raw, id_ in replies]
        self._run(
            lambda db: db.executemany("INSERT OR REPLACE INTO replies VALUES (?,?,?,?)", rows)
        )

    def close(self) -> None:
        """Let go of the file."""
        if self._database is not None:
            self._database.close()
            self._database = None

    def _one(self, query: str, *values: object) -> Any:
        return self._run(lambda db: db.execute(query, values).fetchone())

    def _run(self, statement: Callable[[sqlite3.Connection], Any]) -> Any:
        if self._database is None:
            return None
        try:
            with self._database:
                return statement(self._database)
        except sqlite3.Error as error:
            self._give_up(error)
            return None

    def _give_up(self, error: sqlite3.Error) -> None:
        self.close()
        self._say(f"{self._path}: the cache cannot be used ({error}), so this run goes without it.")
