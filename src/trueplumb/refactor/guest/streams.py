"""The standard streams and the command line of a call."""

import io
import re
from collections.abc import Callable
from typing import Any

_FRAMES = re.compile(r"(?<=Traceback \(most recent call last\):\n)(  .*\n)+")
_MOST_PRINTED = 1_000_000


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
        return _FRAMES.sub("", text)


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
