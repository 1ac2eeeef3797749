"""The standard streams, the logs and the command line of a call."""

import io
import logging
import re
import sys
from collections.abc import Callable
from typing import Any

_FRAMES = re.compile(r"(?<=Traceback \(most recent call last\):\n)(  .*\n)+")
_MOST_PRINTED = 1_000_000
_OF_EVERY_RECORD = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_PLAIN_STYLE = "\x1b[0m"


class Endless(BaseException):
    """The code goes on for longer than anybody would wait. The argument follows "ends"."""


class Output(io.BytesIO):
    """What is printed to `text`."""

    def __init__(self) -> None:
        self.text = io.TextIOWrapper(self, "utf-8", "backslashreplace", "", write_through=True)

    def write(self, data: Any) -> int:
        """Take more, up to a limit."""
        if self.tell() > _MOST_PRINTED:
            raise Endless("after printing a megabyte")
        return super().write(data)

    def close(self) -> None:
        """Stay open, for the next call."""

    def taken(self) -> str:
        """Return what was printed, without the frames of any traceback, and start again."""
        if not self.tell():
            return ""
        text = self.getvalue().decode(errors="backslashreplace")
        self.seek(0)
        self.truncate()
        # To end a style where none was begun shows nothing.
        *ended, last = _FRAMES.sub("", text).split(_PLAIN_STYLE)
        return "".join(own + _PLAIN_STYLE * ("\x1b" in own) for own in ended) + last


class Input(io.RawIOBase):
    """An empty standard input, which calls `reading` when it is read."""

    reading: Callable[[], None] = staticmethod(lambda: None)

    def readable(self) -> bool:
        """It is."""
        return True

    def readinto(self, _: Any, /) -> int:
        """Give nothing."""
        self.reading()
        return 0

    def close(self) -> None:
        """Stay open, for the next call."""


class Arguments(list[str]):
    """A command line with no arguments, which calls `reading` when they are looked for."""

    reading: Callable[[], None] = staticmethod(lambda: None)

    def __getitem__(self, at: Any) -> Any:
        if at != 0:
            self.reading()
        return super().__getitem__(at)

    def __len__(self) -> int:
        self.reading()
        return super().__len__()


def record_in_words(record: logging.LogRecord, describe: Callable[[Any], str]) -> str | None:
    """Describe what is logged. What a library says of a request is compared as the request."""
    if record.name.startswith(("httpx", "urllib3")):
        return None
    text = f"{record.levelname} {record.getMessage()!r}"
    if record.exc_info:
        text += " with a traceback"
    # A logger that is named for its module moves with its code.
    if record.name != "root" and record.name not in sys.modules:
        text += f" to {record.name}"
    extra = {name: vars(record)[name] for name in sorted(vars(record).keys() - _OF_EVERY_RECORD)}
    return f"{text} with {describe(extra)}" if extra else text
