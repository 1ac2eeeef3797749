"""Other tools' logs, one file each: to plain columns where that is sure, or else a stop."""

from dataclasses import replace

from trueplumb.errors import InputError
from trueplumb.files.column import Column
from trueplumb.files.table import Table


def has_keys(table: Table, *keys: str) -> bool:
    """Say whether a table has a column of each of these names."""
    return set(keys) <= {column.key for column in table.columns}


def as_log(table: Table, tool: str, columns: list[Column]) -> Table:
    """Return a table with the plain columns that a tool's log comes to."""
    return replace(table, columns=columns, form=f"{table.form}, {tool}")


def unread(table: Table, what: str, fields: str) -> InputError:
    """Build the error for a log that is not read. `fields` says where it keeps what is needed."""
    return table.error(
        f"this is {what}, which cannot be read yet. Save a table with a row for each question: "
        f"{fields}."
    )
