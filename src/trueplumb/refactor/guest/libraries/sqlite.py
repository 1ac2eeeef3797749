"""Have SQLite read the probes' clock."""

import functools
import sqlite3
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Any

_OF_NOW = {"current_timestamp": "datetime", "current_date": "date", "current_time": "time"}
_OF_TIMES = ("date", "time", "datetime", "julianday", "unixepoch", "strftime")


def stand_ins(now: Callable[[], float]) -> Iterator[tuple[object, str, Any]]:
    """Yield what to replace, so that each new connection has these functions of the time."""
    real = sqlite3.connect

    def of_time(name: str, *args: Any) -> Any:
        at = int(name == "strftime")
        values = [*args] if args[at:] else [*args, "now"]
        if str(values[at]).lower() == "now":
            values[at] = f"{datetime.fromtimestamp(now(), timezone.utc):%Y-%m-%d %H:%M:%S.%f}"  # noqa: UP017
        return (
            _plain().execute(f"select {name}({','.join('?' * len(values))})", values).fetchone()[0]
        )

    def connect(*args: Any, **kwargs: Any) -> Any:
        connection = real(*args, **kwargs)
        for name, own in _OF_NOW.items():
            connection.create_function(name, 0, functools.partial(of_time, own))
        for name in _OF_TIMES:
            function = functools.partial(of_time, name)
            connection.create_function(name, -1, function, deterministic=True)
        return connection

    yield from ((owner, "connect", connect) for owner in (sqlite3, sqlite3.dbapi2))


@functools.cache
def _plain() -> Any:
    return sqlite3.Connection(":memory:", check_same_thread=False)
