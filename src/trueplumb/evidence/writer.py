"""Write a file that a user names. Only a file of the same kind is ever replaced."""

from pathlib import Path

from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import require_place, write_whole


def write_own(path: Path, text: str, what: str, mark: bytes) -> str:
    """Write a file, and return a line that says so."""
    replaces = is_replaced(path, what, mark)
    write_whole(path, text.encode())
    return f"{what[0].upper()}{what[1:]}: {path}{' (replaced)' if replaces else ''}"


def is_replaced(path: Path, what: str, mark: bytes) -> bool:
    """Say whether a file is there. One without its kind's `mark` near its start is refused."""
    require_place(path, what)
    if not (path.exists() and path.stat().st_size):
        return False
    with path.open("rb") as file:
        if mark not in file.read(500):
            raise UsageError(f"{path}: it exists, and is not a {what}. Name another file.")
    return True
