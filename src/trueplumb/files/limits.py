"""The largest input that is read. docs/input.md states the same limits."""

from trueplumb.errors import InputError

TEXT_BYTES = 2**30
# Past this size, JSON is streamed.
WHOLE_BYTES = 2**22
BINARY_BYTES = 4 * 2**30
ROWS = 50_000_000
COLUMNS = 25_000
CELLS = 500_000_000
SHEET_CELLS = 50_000_000
CELL_CHARACTERS = 4_000_000
# As deep as jiter reads.
NESTING = 200
OPTIONS = 1_000

_MEND = "Keep only the columns that are needed, or a random sample of the rows."


def check_bytes(name: str, size: int, limit: int) -> None:
    """Refuse a file that holds, or unpacks to, more than `limit` bytes."""
    if size > limit:
        held = f"it holds {size / 2**30:.1f} GiB or more"
        raise InputError(f"{name}: {held}, and the limit is {limit // 2**30} GiB. {_MEND}")


def check_shape(name: str, rows: int, columns: int, *, cells: int = CELLS) -> None:
    """Refuse a table with too many rows, columns or cells."""
    sizes = {"rows": (rows, ROWS), "columns": (columns, COLUMNS), "cells": (rows * columns, cells)}
    for noun, (size, limit) in sizes.items():
        if size > limit:
            held = f"it has {size:,} {noun} or more"
            raise InputError(f"{name}: {held}, and the limit is {limit:,}. {_MEND}")
