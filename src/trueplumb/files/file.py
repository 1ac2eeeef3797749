"""A user's file or standard input: its name, its bytes and its text."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.encoding import encoding_of

STANDARD_INPUT = "-"
ZIP, OLD_EXCEL, NPY, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY", b"PAR1"
_GZIP, _LFS = b"\x1f\x8b", b"version https://git-lfs."
_FENCED = re.compile(r"(\s*)```\w*[ \t]*([\r\n].*)```\s*", re.DOTALL)
_HEAD, _BLOCK = 2**12, 2**24


@dataclass(frozen=True)
class File:
    """What messages call a file, and its stored bytes or, if it is to be streamed, its path."""

    name: str
    stored: bytes | Path

    @contextmanager
    def open(
        self, *, unpack: bool = True
    ) -> Iterator[io.BufferedReader | io.BytesIO | gzip.GzipFile]:
        """Give the bytes from their start, gunzipped if need be."""
        stored = self.stored
        try:
            with stored.open("rb") if isinstance(stored, Path) else io.BytesIO(stored) as stream:
                packed = unpack and stream.read(2) == _GZIP
                stream.seek(0)
                yield gzip.GzipFile(fileobj=stream) if packed else stream
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InputError(
                f"{self.name}: the gzip file is damaged or cut short. Pack it again."
            ) from None
        except OSError as error:
            raise unreadable(str(stored), error) from None

    @cached_property
    def head(self) -> bytes:
        """The first few thousand bytes."""
        with self.open() as stream:
            head = stream.read(_HEAD)
        if head.startswith(_LFS):
            raise InputError(
                f"{self.name}: it is only Git LFS's pointer to the file. Run `git lfs pull`."
            )
        return head

    @cached_property
    def data(self) -> bytes:
        """All the bytes."""
        if isinstance(self.stored, bytes) and not self.stored.startswith(_GZIP):
            return self.stored
        with self.open() as stream:
            return _within_limits(stream, self.name)

    @cached_property
    def encoding(self) -> str:
        """The name of the text's encoding. A binary file is refused."""
        with self.open() as stream:
            return encoding_of(self.head, stream, self.name)

    @property
    def text(self) -> str:
        """All the text, as it was typed."""
        return self.data.decode(self.encoding, "replace")

    @cached_property
    def content(self) -> str:
        """The text, less the code fence of a copy from a page. Lines keep their numbers."""
        fenced = _FENCED.fullmatch(text := self.text)
        return fenced[1] + fenced[2] if fenced else text

    @cached_property
    def opening(self) -> str:
        """The start of the text, from the first character that is not a space."""
        return self.head.decode(self.encoding, "replace").lstrip()

    def lines(self) -> Iterator[str]:
        """Yield the content a line at a time, each with its own line end."""
        if self.opening.startswith("```"):
            yield from io.StringIO(self.content, newline="")
        else:
            with self.open() as stream:
                yield from io.TextIOWrapper(stream, self.encoding, "replace", newline="")

    def is_larger_than(self, size: int) -> bool:
        """Say whether the file holds, or unpacks to, more than so many bytes."""
        with self.open() as stream:
            stream.seek(size)
            return bool(stream.read(1))

    @property
    def is_binary(self) -> bool:
        """Whether the file is of one of the binary formats that are read."""
        return self.head.startswith((ZIP, OLD_EXCEL, NPY, PARQUET))

    @property
    def is_json(self) -> bool:
        """Whether the file is JSON or JSON Lines, by its name or by how it opens."""
        if self.is_binary:
            return False
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        start = r'\{"|\[\{' if suffix in (".csv", ".tsv") else r'\{\s*["\'}]|\[\s*[-\d\[{\]"]'
        opens = re.match(rf"(```\w*\s*)?({start})", self.opening) is not None
        return opens or suffix in (".json", ".jsonl", ".ndjson")


def open_file(source: str | os.PathLike[str]) -> File:
    """Open a path, or "-" for standard input. Only a pipe is read at once, since it cannot wait."""
    if os.fspath(source) == STANDARD_INPUT:
        return File("standard input", _within_limits(sys.stdin.buffer, "standard input"))
    path = Path(source)
    name = (path.name or str(source)).encode(errors="replace").decode()
    try:
        with path.open("rb") as stream:
            return File(name, path if path.is_file() else _within_limits(stream, name))
    except OSError as error:
        raise unreadable(os.fspath(source), error) from None


def read_file(source: str | os.PathLike[str]) -> File:
    """Read a path, or "-" for standard input, whole."""
    file = open_file(source)
    return File(file.name, file.data)


def unreadable(source: str, error: OSError) -> InputError:
    """Build the error for a file that the system would not give."""
    if isinstance(error, FileNotFoundError):
        return InputError(f"{source}: there is no such file. Check the path.")
    mend = "Name a file in it." if Path(source).is_dir() else "Check its permissions."
    return InputError(f"{source}: it cannot be read ({error.strerror}). {mend}")


def _within_limits(stream: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    first, whole = stream.read(_HEAD), io.BytesIO()
    limit = limits.BINARY_BYTES if first.startswith((ZIP, NPY, PARQUET)) else limits.TEXT_BYTES
    whole.write(first)
    while whole.write(stream.read(_BLOCK)):
        limits.check_bytes(name, whole.tell(), limit)
    return whole.getvalue()
