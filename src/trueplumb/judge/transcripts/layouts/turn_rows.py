"""A table with a row for each turn: who spoke, and what they said."""

from collections.abc import Sequence
from typing import Any

from trueplumb.judge.transcripts.layouts.layout import Layout
from trueplumb.judge.transcripts.records import CONTENT, ROLE, Row
from trueplumb.judge.transcripts.threads import threads_of


class TurnRows(Layout):
    """Each row is a message."""

    def fits(self) -> bool:
        """Look for a column of speakers and one of texts."""
        return not (self.file.keys.isdisjoint(ROLE) or self.file.keys.isdisjoint(CONTENT))

    def threads(self) -> list[list[Row]]:
        """Gather the rows by their conversation's id."""
        return threads_of(self.file, self.notes, by_turn=True)

    def messages(self, rows: Sequence[Row]) -> list[Any]:
        """Take the rows as they are."""
        return [row.fields for row in rows]
