"""What a layout says of a file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from trueplumb.judge.transcripts.records import Row, Rows


class Layout(ABC):
    """One way to read a file's records. It adds what a reader should know of that to `notes`."""

    def __init__(self, file: Rows, notes: list[str]) -> None:
        self.file, self.notes = file, notes

    @staticmethod
    def unwrap(_: dict[str, Any], /) -> list[Any] | None:
        """Return the records of a file that is one JSON object, if it is of this layout."""
        return None

    @abstractmethod
    def fits(self) -> bool:
        """Say whether the file has this layout."""

    def threads(self) -> list[list[Row]]:
        """Return each conversation's records. The first has its id and its other fields."""
        return [[row] for row in self.file.rows]

    @abstractmethod
    def messages(self, rows: Sequence[Row], /) -> list[Any]:
        """Return a conversation's messages as chat APIs write them, or raise UnusableError."""
