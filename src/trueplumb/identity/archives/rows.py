"""An archive's rows, whatever they were read from, and how many of them a test needs."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pydantic import BaseModel

LEAST_ITEMS, LEAST_CLUSTERS = 25, 8
# With fewer, what looks like a prompt is only a template or a kind.
LEAST_PROMPTS = 8
_CLUSTERED = 1.5
CUE_BREAK = "\x1e"


class Row(NamedTuple):
    """An item's responses, None for each that failed. Rows with one `item` are draws of it.

    `kinds` says what kind of item it is, as "column=value". `time` counts seconds from 1970,
    or is the text that was given, if that cannot be read. `cue` is what others had said, where
    the prompt is a chat: see `chats.cue_of`.
    """

    line: int
    draws: tuple[str | None, ...]
    item: str | None = None
    group: str | None = None
    prompt: str | None = None
    kinds: tuple[str, ...] = ()
    time: float | str | None = None
    route: str | None = None
    window: str | None = None
    cue: str | None = None


class Origin(BaseModel, defer_build=True):
    """Where rows came from, and what the user declared of them.

    `unit` is what a line counts, and `reading` says which column was taken for what. `left_out`
    counts the rows of other routes or windows than the one that was picked.
    """

    name: str
    sha256: str
    unit: str = "line"
    reading: str = ""
    route: str | None = None
    task: str | None = None
    window: str | None = None
    left_out: int = 0
    notes: list[str] = []

    def place(self, line: int) -> str:
        """Name a row for a message."""
        return f"{self.name}, {self.unit} {line}"


class Archive(NamedTuple):
    """Rows that can be read once. Reading them may add to the origin's notes.

    `parts` are the routes and windows that the rows themselves name.
    """

    origin: Origin
    rows: Iterable[Row]
    parts: Collection[tuple[str | None, str | None]] = ()


def tidy(text: str) -> str:
    """Undo what saving does to a text: its line endings, outer spaces and form of accents."""
    text = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).strip()
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text).encode(errors="replace").decode()


def as_in_file_name(route: str) -> str:
    """Spell a route as the name of a file must."""
    return route.replace("/", "-")


def is_enough(clusters: Collection[int]) -> bool:
    """Say whether items, each given by its cluster, are enough for a test."""
    return len(clusters) >= LEAST_ITEMS and len(set(clusters)) >= LEAST_CLUSTERS


def is_clustered(groups: Collection[int]) -> bool:
    """Say whether items' groups are real clusters, and not one more name for each item."""
    return len(groups) >= _CLUSTERED * len(set(groups))
