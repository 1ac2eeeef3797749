"""Raw replies by the digest of what was asked, shared by the runs of one results folder."""

import hashlib
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from trueplumb.evidence.formats import LaterFormatError, require_format

CACHE_FILE = ".replies.sqlite"
CACHE_FORMAT = 1
# A reply, the day when it came, and the id that its headers gave it.
Kept = tuple[str, str, str | None]
_SETTINGS = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, raw TEXT, day TEXT, id TEXT);
    PRAGMA user_version = {CACHE_FORMAT};
"""
_GET = """
    SELECT raw, day, id FROM replies WHERE key = ? AND rowid > ?
    AND rowid > coalesce((SELECT CAST(raw AS INTEGER) FROM replies WHERE key = ?), 0)
"""


def key_of(*parts: bytes, repeat: int = 0) -> bytes:
    """Return the digest of everything that decides a reply. A deliberate repeat has its own."""
    parts += (b"%d" % repeat,) if repeat else ()
    return hashlib.sha256(b"".join(len(part).to_bytes(8) + part for part in parts)).digest()


class Cache:
    """One that cannot be used says so once, and then holds nothing. The ledger is the record.

    Rows are numbered in the order of their writing. Under a model's own key is the number up to
    which its replies are forgotten.
    """

    def __init__(
        self, results: Path | None, say: Callable[[str], None], *, read_only: bool = False
    ) -> None:
        import sqlite3

        self._say, self._path = say, results and results / CACHE_FILE
        self._database: sqlite3.Connection | None = None
        self.wanted = results is not None
        if self._path is None or (read_only and not self._path.is_file()):
            return
        # Even a reader would make files beside it, unless told that nothing will change.
        address = f"{self._path.absolute().as_uri()}?{'immutable=1' if read_only else 'mode=rwc'}"
        try:
            self._database = sqlite3.connect(address, timeout=30, uri=True)
            (stated,) = self._database.execute("PRAGMA user_version").fetchone()
            require_format(stated, CACHE_FORMAT, self._path)
            if not read_only:
                self._database.executescript(_SETTINGS if stated else _SETTINGS + _SCHEMA)
        except LaterFormatError as error:
            self.close()
            say(f"{error} This run goes without the cache.")
        except sqlite3.Error as error:
            self._give_up(error)

    @property
    def on(self) -> bool:
        """Whether replies are kept."""
        return self._database is not None

    def get(self, key: bytes, model: bytes = b"", after: int = 0) -> Kept | None:
        """Return the reply to a request that was made of a model, if it was written after a row."""
        return cast("Kept | None", self._run(_GET, (key, after, model)))

    def newest(self) -> int:
        """Return the number of the last row."""
        return int((self._run("SELECT max(rowid) FROM replies", ()) or [0])[0] or 0)

    def is_after(self, key: bytes, row: int | None) -> bool:
        """Say whether a reply was written after this row; never, if there is no such row."""
        return bool(self._run("SELECT 1 FROM replies WHERE key = ? AND rowid > ?", (key, row)))

    def forget(self, model: bytes, row: int) -> None:
        """Never give a model's replies up to this row again."""
        self.put([(model, str(row), None)])

    def put(self, replies: Iterable[tuple[bytes, str, str | None]]) -> None:
        """Keep replies, each with its key and its id."""
        day = datetime.now(UTC).date().isoformat()
        rows = [(key, raw, day, id_) for key, raw, id_ in replies]
        self._run("INSERT OR REPLACE INTO replies VALUES (?,?,?,?)", *rows)

    def close(self) -> None:
        """Let go of the file."""
        if self._database is not None:
            self._database.close()
            self._database = None

    def _run(self, statement: str, *rows: tuple[object, ...]) -> Any:
        """Run a statement for each row of values, in one transaction, and return what it finds."""
        if (database := self._database) is None or not rows:
            return None
        try:
            with database:
                return [database.execute(statement, values).fetchone() for values in rows][-1]
        except database.Error as error:
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        self.close()
        self._say(f"{self._path}: the cache cannot be used ({error}), so this run goes without it.")
