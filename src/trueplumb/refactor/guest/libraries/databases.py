"""SQLite databases that a probe fills, and what they hold afterwards."""

import contextlib
import re
from pathlib import Path
from typing import Any

from ..descriptions import SPECIAL, Describer

SQLITE = b"SQLite format 3\0"
_LISTING = "SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite_%' ORDER BY name"
_MOST_ROWS = 2_000


def database(schema: str, rows: dict[str, list[Any]], *, by_name: bool = False) -> Any:
    """Return a connection to these tables. A row that breaks a constraint is left out."""
    import sqlite3

    class Connection(sqlite3.Connection):
        """It knows what it changed since its transaction began, and what it left when closed."""

        committed, left = 0, ""

        def close(self) -> None:
            if not self.left:
                self.rollback()
                self.left = f"{_contents(self)}, closed"
            super().close()

    def traced(statement: str) -> None:
        if statement.lstrip().upper().startswith("BEGIN"):
            connection.committed = connection.total_changes

    connection = sqlite3.connect(":memory:", factory=Connection, check_same_thread=False)
    connection.executescript(schema)
    for table, own in rows.items():
        for row in own:
            insert = f'INSERT INTO "{table}" VALUES ({",".join("?" * len(row))})'  # noqa: S608
            with contextlib.suppress(sqlite3.IntegrityError, OverflowError):
                connection.execute(insert, row)
    connection.commit()
    connection.set_trace_callback(traced)
    connection.row_factory = sqlite3.Row if by_name else None
    return connection


def database_file(schema: str, rows: dict[str, list[Any]]) -> str:
    """Write such a database to a file, and return its name."""
    import sqlite3

    with contextlib.closing(sqlite3.connect("given.db")) as file:
        file.execute("PRAGMA synchronous = OFF")
        database(schema, rows).backup(file)
    return "given.db"


def file_contents(path: Path) -> bytes:
    """Return a file's bytes. Those of a database vary with its past, so it gives its tables."""
    content = path.read_bytes()
    if content.startswith(SQLITE):
        import sqlite3

        with contextlib.suppress(sqlite3.Error):
            address = f"{path.absolute().as_uri()}?immutable=1"
            with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
                return _contents(connection).encode(errors="backslashreplace")
    return content


def _contents(connection: Any) -> str:
    cursor, parts = connection.cursor(), []
    cursor.row_factory = None
    for kind, name, sql in cursor.execute(_LISTING).fetchall():
        text = re.sub(r"""["`\[\]]|(?<=\W) | (?=\W)""", "", " ".join(sql.lower().split()))
        if kind == "table":
            rows = cursor.execute(f'SELECT * FROM "{name}"').fetchmany(_MOST_ROWS)  # noqa: S608
            text = f"{text.removeprefix('create table ')} with {rows}"
        parts.append(text)
    return "; ".join(parts)


def _sqlite_in_words(value: Any, describer: Describer, path: str) -> str | None:
    import sqlite3

    if isinstance(value, sqlite3.Row):
        return f"Row({dict(zip(value.keys(), value, strict=True))})"
    if isinstance(value, sqlite3.Cursor) and path.startswith("argument"):
        value = value.connection
    if not isinstance(value, sqlite3.Connection):
        return None
    describer.changeable = True
    if left := getattr(value, "left", ""):
        return f"database({left})"
    try:
        is_pending = value.in_transaction and value.total_changes > getattr(value, "committed", 0)
    except sqlite3.ProgrammingError:
        return "database(closed)"
    return f"database({_contents(value)}{', not committed' * is_pending})"


def _expression_in_words(value: Any, describer: Describer, _: str) -> str | None:
    """One of SQLAlchemy's expressions goes by its SQL."""
    if not hasattr(type(value), "compile"):
        return None
    sql = value.compile()
    return f"SQL({' '.join(str(sql).split())!r}, {describer.part([*sql.params.values()], '')})"


SPECIAL.update({"sqlite3": _sqlite_in_words, "sqlalchemy": _expression_in_words})
