"""A user's file or standard input: its name, its bytes and its text."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from trueplumb.files.decoding import decode, unfenced


@dataclass(frozen=True)
class File:
    """A file's content, gunzipped, and what messages call it."""

    name: str
    data: bytes

    @cached_property
    def text(self) -> str:
        """The content as it was typed, whatever its encoding."""
        return decode(self.data, self.name)[0]

    @cached_property
    def content(self) -> str:
        """The text without a code fence around it. Lines keep their numbers."""
        return unfenced(self.text)

    @property
    def is_json(self) -> bool:
        """Whether the file is JSON or JSON Lines, by its name or by how it opens."""
        if self.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY", b"PAR1")):
            return False
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        if suffix in (".csv", ".tsv"):
            return re.match(r'\s*(\{"|\[\{)', self.content) is not None
        opening = re.match(r'\s*(```\w*\s*)?(\{\s*["\'}]|\[\s*[-\d\[{\]"])', self.content)
        return suffix in (".json", ".jsonl", ".ndjson") or opening is not None


def read_file(source: str | os.PathLike[str]) -> File:
    """Read a path, or "-" for standard input."""
    from trueplumb.files.reader import read_bytes

    data, name = read_bytes(os.fspath(source))
    return File(name, data)
