"""A watch on disk: one SQLite file, changed in one transaction a call.

Rows are kept in blocks, so that a call reads the newest few and those that get a label.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from trueplumb.errors import TrueplumbError
from trueplumb.evidence.formats import require_format
from trueplumb.monitor.watch.record import Record, Rows
from trueplumb.stats.arrays import Ints

FORMAT, BLOCK = 1, 2**14
# Every row, in the order of coming; and the rows that were drawn at random, in that of drawing.
LOG, SAMPLE = 0, 1
_PATIENCE_SECONDS, _CACHE_KIB = 3_600, 2**17
_TABLES = """
record (json TEXT NOT NULL)
blocks (stream INTEGER, number INTEGER, rows BLOB NOT NULL, PRIMARY KEY (stream, number))
evidence (stream INTEGER, number INTEGER, json TEXT NOT NULL, PRIMARY KEY (stream, number))
stale (stream INTEGER, number INTEGER, PRIMARY KEY (stream, number))
ids (key INTEGER PRIMARY KEY, place INTEGER NOT NULL)
waiting (key INTEGER PRIMARY KEY, label BLOB NOT NULL)
files (name TEXT, length INTEGER, digest INTEGER, anchors BLOB, marks BLOB, places BLOB)
sheet (place INTEGER PRIMARY KEY, draw INTEGER NOT NULL, cells TEXT NOT NULL)
"""


class Store:
    """The tables of one watch. With no path, they are gone when it is closed."""

    record: Record

    def __init__(self, path: Path | None, patience: float = _PATIENCE_SECONDS) -> None:
        self.where = str(path or "The watch")
        with self._errors():
            self._db = sqlite3.connect(
                path or "", patience, isolation_level=None, check_same_thread=False
            )
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")

    def close(self) -> None:
        """Let go of the file."""
        self._db.close()

    @contextmanager
    def changing(self, fresh: Record, *, keep: bool = True) -> Iterator[None]:
        """Wait for any other call, and then make all of this one's changes or none of them."""
        with self._errors():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                if (record := self.kept_record()) is None:
                    for table in _TABLES.strip().splitlines():
                        self._db.execute(f"CREATE TABLE {table}")
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
                self.record = record or fresh.model_copy(deep=True)
                yield
                self._db.execute("DELETE FROM record")
                self._db.execute("INSERT INTO record VALUES (?)", [self.record.model_dump_json()])
                if keep:
                    self._db.execute("COMMIT")
            finally:
                self._db.rollback()

    def kept_record(self) -> Record | None:
        """Read the record; None if no call has finished yet."""
        with self._errors():
            if not (version := self.one("PRAGMA user_version")):
                return None
            require_format(version, FORMAT, self.where)
            return Record.parse(self.one("SELECT json FROM record") or "", self.where)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            if "no such" in str(error):
                raise Record.damaged(self.where, str(error)) from None
            raise TrueplumbError(
                f"{self.where}: it cannot be used ({error}). Nothing was changed. Fix that, and "
                "run the command again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise Record.damaged(self.where, str(error)) from None

    def run(self, statement: str, *values: object) -> list[Any]:
        """Run a statement, and return its rows."""
        return self._db.execute(statement, values).fetchall()

    def run_each(self, statement: str, rows: Any) -> None:
        """Run a statement for each of some rows."""
        self._db.executemany(statement, rows)

    def one(self, query: str, *values: object) -> Any:
        """Return a query's first value, or None."""
        with closing(self._db.execute(query, values)) as cursor:
            return next(iter(cursor.fetchone() or ()), None)

    def length(self, stream: int) -> int:
        """Count a stream's rows."""
        return self.record.rows if stream == LOG else self.record.sampled

    def block(self, stream: int, number: int) -> Rows:
        """Return one block, which cannot be written to."""
        query = "SELECT rows FROM blocks WHERE stream = ? AND number = ?"
        content, dtype = self.one(query, stream, number) or b"", self.record.dtype
        if len(content) != dtype.itemsize * min(self.length(stream) - number * BLOCK, BLOCK):
            raise Record.damaged(self.where, "some of its rows are missing")
        return np.frombuffer(content, dtype)

    def read(self, stream: int, start: int, stop: int) -> Rows:
        """Return a stretch of rows."""
        numbers = range(start // BLOCK, -(-stop // BLOCK))
        whole = b"".join(self.block(stream, number).tobytes() for number in numbers)
        return np.frombuffer(whole, self.record.dtype)[start % BLOCK :][: stop - start]

    def take(self, stream: int, places: Ints) -> Rows:
        """Return the rows at some places."""
        rows = np.zeros(places.size, self.record.dtype)
        for number, at in _by_block(places):
            raw(rows)[at] = raw(self.block(stream, number))[places[at] % BLOCK]
        return rows

    def put(self, stream: int, places: Ints, rows: Rows, *, stale: bool = True) -> None:
        """Replace the rows at some places. If `stale`, their evidence is to be weighed again."""
        for number, at in _by_block(places):
            block = raw(self.block(stream, number)).copy()
            block[places[at] % BLOCK] = raw(rows)[at]
            self._write(stream, number, block.tobytes(), stale=stale)

    def append(self, stream: int, rows: Rows) -> None:
        """Add rows at a stream's end."""
        first, used = divmod(self.length(stream), BLOCK)
        content = (self.block(stream, first).tobytes() if used else b"") + rows.tobytes()
        size = BLOCK * rows.itemsize
        for at in range(0, len(content) if len(rows) else 0, size):
            self._write(stream, first + at // size, content[at : at + size], stale=True)
        self.record.rows += len(rows) if stream == LOG else 0
        self.record.sampled += len(rows) if stream == SAMPLE else 0

    def _write(self, stream: int, number: int, content: bytes, *, stale: bool) -> None:
        self.run("REPLACE INTO blocks VALUES (?, ?, ?)", stream, number, content)
        if stale:
            self.run("REPLACE INTO stale VALUES (?, ?)", stream, number)

    def places_of(self, keys: Ints) -> Ints:
        """Return the place in the log of the row with each key, or -1."""
        places, order = np.full(keys.size, -1), np.argsort(keys)
        ends = (int(keys.min()), int(keys.max())) if keys.size else (1, 0)
        if self.one("SELECT 1 FROM ids WHERE key BETWEEN ? AND ?", *ends):
            query = """SELECT json_group_array(asked.key), json_group_array(place)
                FROM json_each(?) AS asked CROSS JOIN ids ON ids.key = asked.value"""
            at, found = map(json.loads, self.run(query, as_json(keys[order]))[0])
            places[order[at]] = found
        return places

    def remember(self, keys: Ints, first: int) -> None:
        """Note the keys of rows that stand one after another in the log."""
        self.run(
            "INSERT INTO ids SELECT value, key + ? FROM json_each(?) ORDER BY value",
            first,
            as_json(keys),
        )


def as_json(numbers: Ints) -> str:
    """Write numbers as a list for SQLite, which takes that far faster than a row at a time."""
    return f"[{pl.Series(numbers).cast(pl.String).str.join(',').item()}]"


def raw(rows: Rows) -> Rows:
    """View rows as bare bytes, which NumPy copies many times faster than field by field."""
    return rows.view(f"V{rows.itemsize}")


def picked(rows: Rows, at: Any) -> Rows:
    """Return a copy of some rows."""
    chosen: Rows = raw(rows)[at].view(rows.dtype)
    return chosen


def _by_block(places: Ints) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(numbers := places // BLOCK, kind="stable")
    for at in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if places.size else ():
        yield int(numbers[at[0]]), at
