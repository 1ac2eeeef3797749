"""An archive's rows, whatever they were read from."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import BaseModel


class Row(NamedTuple):
    """An item's responses, None for each that failed. Rows with one `item` are draws of it.

    `kinds` says what kind of item it is, as "column=value". `time` counts seconds from 1970,
    or is the text that was given, if that cannot be read.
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


class Origin(BaseModel):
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


@dataclass(frozen=True)
class Archive:
    """Rows that can be read once. Reading them may add to the origin's notes."""

    origin: Origin
    rows: Iterable[Row] = field(repr=False)


def tidy(text: str) -> str:
    """Undo what saving does to a text: its line endings, outer spaces and form of accents."""
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n").strip())
    return text.encode(errors="replace").decode()
