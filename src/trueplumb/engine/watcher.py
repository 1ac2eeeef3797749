"""Whoever is waiting for a run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from trueplumb.errors import UsageError
from trueplumb.spelling import named

# Told of further requests that are done, and of the run's spend so far if there is any.
Advance = Callable[[int, float | None], None]


class Watcher:
    """A terminal or a page. Once `cancelled` is true, nothing more is sent."""

    cancelled = False

    def say(self, message: str, /) -> None:
        """Take a note about what is happening."""

    def began(self, run: str, /) -> None:
        """Take the name of the saved run, once nothing stands in the way of asking."""

    def confirm(self, _: str, /) -> bool | None:
        """Ask for a yes or a no; None if nobody is there to ask."""
        return None

    @contextmanager
    def progress(self, _: str, __: int, /) -> Iterator[Advance]:
        """Follow a job, which has a title and a number of requests."""
        yield lambda *_: None


class Quiet(Watcher):
    """Nobody follows the run, or is there to agree to paid work."""

    def confirm(self, question: str, /) -> bool | None:
        """Refuse."""
        raise UsageError(
            f"{question.removesuffix(' Go on?')} Nothing was sent. Give a ceiling with "
            f"{named('max_cost_usd')}, or agree to go without one."
        )
