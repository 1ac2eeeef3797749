"""Whoever is waiting for a run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

# Told of further requests that are done, and of the run's spend so far if there is any.
Advance = Callable[[int, float | None], None]


class Watcher(Protocol):
    """A terminal or a page. Once `cancelled` is true, nothing more is sent."""

    cancelled: bool

    def say(self, message: str) -> None:
        """Take a note about what is happening."""

    def confirm(self, question: str) -> bool | None:
        """Ask for a yes or a no; None if nobody is there to ask."""

    def progress(self, title: str, total: int) -> AbstractContextManager[Advance]:
        """Follow a job of `total` requests."""
