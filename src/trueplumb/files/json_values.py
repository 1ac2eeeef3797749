"""Text to JSON values, with what is wrong put into words."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import jiter

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.phrases import quoted

_WINDOW = 2**18
_SPACE = re.compile(r"\s*")
_FAULTS = (KeyError, ValueError, RecursionError)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class JsonError(InputError):
    """Text that is not usable JSON. `where` names the line, if the text has several."""

    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause}. Correct it.")
        self.where, self.cause = where, cause


def load_json(text: str, where: str) -> Any:
    """Parse JSON. A tab in a text is forgiven, and so is a key that is said twice alike."""
    try:
        return _sound(_DECODER.decode(text), text)
    except json.JSONDecodeError as error:
        where += f", line {error.lineno}" if "\n" in text else ""
        cause = f"it is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
    except _FAULTS as error:
        cause = _cause_of(error)
    raise JsonError(where, cause)


def load_quickly(text: bytes | str, where: str) -> Any:
    """Give what `load_json` would, for a line or a cell that is most likely sound."""
    try:
        packed = text.encode() if isinstance(text, str) else text
        return jiter.from_json(packed, catch_duplicate_keys=True)
    except ValueError:
        return load_json(text if isinstance(text, str) else text.decode(errors="replace"), where)


class JsonWindow:
    """A document too large to hold, read a value at a time by the standard parser."""

    def __init__(self, name: str, source: io.BufferedIOBase) -> None:
        self.name, self.source = name, source
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self.text, self.at, self.passed, self.lines = "", 0, 0, 1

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

    def value(self, *, checked: bool = True) -> Any:
        """Parse the next value whole. One that no person has edited need not be `checked`."""
        self.next_mark()
        while True:
            try:
                value, end = (_DECODER if checked else _PLAIN).raw_decode(self.text, self.at)
                if checked:
                    _sound(value, self.text[self.at : end])
            except json.JSONDecodeError as error:
                # Only a fault at the window's edge may be the window's own.
                edge = "Unterminated" in error.msg or error.pos > len(self.text) - 16
                if not (edge and self._read_on()):
                    cause = "it is cut short" if edge else f"it is not valid JSON ({error.msg})"
                    raise self.error(cause, error.pos) from None
            except _FAULTS as error:
                raise self.error(_cause_of(error)) from None
            else:
                # A number may go on past the edge.
                if end < len(self.text) - 2 or not self._read_on():
                    self.at = end
                    return value

    def _read_on(self) -> bool:
        rest = len(self.text) - self.at
        limits.check_bytes(self.name, rest, limits.TEXT_BYTES)
        if more := self.source.read(max(_WINDOW, rest)):
            text = self._decoder.decode(more)
            self.lines += self.text.count("\n", 0, self.at)
            self.text, self.passed, self.at = self.text[self.at :] + text, self.passed + self.at, 0
        return bool(more)


def _sound(value: Any, text: str) -> Any:
    """Return the value of a text, or raise one of the `_FAULTS`."""
    if "\\u" in text and _SURROGATE.search(text):
        json.dumps(value, ensure_ascii=False).encode()
    level = [value] if text.count("[") + text.count("{") > limits.NESTING else []
    for _ in range(limits.NESTING + 1):
        if not level:
            return value
        nests = (item for item in level if isinstance(item, dict | list))
        level = [x for nest in nests for x in (nest.values() if isinstance(nest, dict) else nest)]
    if level:
        raise RecursionError
    return value


def _cause_of(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the key {quoted(error.args[0])} is given twice, with two values"
    if isinstance(error, RecursionError):
        return f"it is nested more than {limits.NESTING} levels deep"
    if isinstance(error, UnicodeEncodeError):
        return "it holds half of a Unicode character (a lone \\ud…)"
    return "it holds a number too long to read"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs) and (keys := [k for k, value in pairs if value != record[k]]):
        raise KeyError(keys[0])
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
_PLAIN = json.JSONDecoder(strict=False)
