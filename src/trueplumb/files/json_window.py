"""A JSON document that is too large to hold, read a value at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from trueplumb.files import limits
from trueplumb.files.json_values import JsonError

_WINDOW = 2**20
_SPACE = re.compile(r"\s*")


class JsonWindow:
    """JSON text, of which a window is held. Whole values are left to the standard parser."""

    def __init__(self, name: str, source: TextIO) -> None:
        self.name, self.source = name, source
        self.text, self.at, self.passed, self.lines = "", 0, 0, 1
        self._decode = json.JSONDecoder(strict=False).raw_decode

    @property
    def position(self) -> int:
        """How many characters have been passed."""
        return self.passed + self.at

    def next_mark(self) -> str:
        """Move on to the next character that is not a space, and return it."""
        while True:
            if space := _SPACE.match(self.text, self.at):
                self.at = space.end()
            if self.at < len(self.text) or not self._read_on():
                return self.text[self.at : self.at + 1]

    def error(self, cause: str, at: int | None = None) -> JsonError:
        """Build the error for a fault at this place."""
        line = self.lines + self.text.count("\n", 0, self.at if at is None else at)
        return JsonError(f"{self.name}, line {line}", cause)

    def opens_records(self) -> bool:
        """Say whether a list of objects starts here."""
        if len(self.text) - self.at < 2**10:
            self._read_on()
        return re.compile(r"\[\s*\{").match(self.text, self.at) is not None

    def members(self, end: str) -> Iterator[int]:
        """Enter a list or a map, and stop before each member until its `end`."""
        self.at, number = self.at + 1, 0
        while self.next_mark() != end:
            if number:
                self.expect(",")
            yield (number := number + 1)
        self.at += 1

    def expect(self, mark: str) -> None:
        """Pass a comma or a colon."""
        if (found := self.next_mark()) != mark:
            raise self.error(
                f"it is not valid JSON ({mark} is missing)" if found else "it is cut short"
            )
        self.at += 1

    def value(self) -> Any:
        """Parse the next value whole."""
        self.next_mark()
        while True:
            try:
                value, end = self._decode(self.text, self.at)
            except json.JSONDecodeError as error:
                # Only a fault at the window's edge may be the window's own.
                edge = "Unterminated" in error.msg or error.pos > len(self.text) - 16
                if not (edge and self._read_on()):
                    cause = "it is cut short" if edge else f"it is not valid JSON ({error.msg})"
                    raise self.error(cause, error.pos) from None
            except (ValueError, RecursionError):
                raise self.error("it holds a value too long or too deep to read") from None
            else:
                # A number may go on past the edge.
                if end < len(self.text) - 2 or not self._read_on():
                    self.at = end
                    return value

    def _read_on(self) -> bool:
        rest = len(self.text) - self.at
        limits.check_bytes(self.name, rest, limits.TEXT_BYTES)
        if more := self.source.read(max(_WINDOW, rest)):
            self.lines += self.text.count("\n", 0, self.at)
            self.text, self.passed, self.at = self.text[self.at :] + more, self.passed + self.at, 0
        return bool(more)
