"""Inspect's `.eval` files: a zip archive with a header and a JSON member for each sample."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.arrays import DAMAGE
from trueplumb.files.file import ZIP, File
from trueplumb.files.json_records import Records, Value
from trueplumb.files.json_values import load_quickly
from trueplumb.files.table import SetAside

# Inspect packs with Zstandard, and its older versions with Deflate.
if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

# A run that has not ended has only the second.
_HEADERS = ("header.json", "_journal/start.json")
_SAMPLE = re.compile(r"samples/(.*)_epoch_(\d{1,9})\.json", re.DOTALL)
_DAMAGE = (*DAMAGE, zipfile.BadZipFile, ZstdError)


def read_eval(file: File) -> Records | None:
    """Return the samples, as a JSON log lists them, and the header. None if it is no such log."""
    if not file.head.startswith(ZIP):
        return None
    with _opened(file) as archive:
        if (first := next((n for n in _HEADERS if n in archive.NameToInfo), None)) is None:
            return None
        header = _member(archive, first, file.name)
    if not isinstance(header, dict):
        return None
    return Records(file.name, "a zip archive", "sample", lambda: _samples(file), header=header)


def _samples(file: File) -> Iterator[Value]:
    with _opened(file) as archive:
        # A sample that was run again is written again, and its last member counts.
        found = filter(None, map(_SAMPLE.fullmatch, archive.NameToInfo))
        ordered = sorted((int(m[2]), m[1].zfill(20 * m[1].isdecimal()), m[0]) for m in found)
        for number, (_, _, name) in enumerate(ordered, 1):
            try:
                yield number, _member(archive, name, file.name)
            except _DAMAGE:
                yield SetAside(line=number, cause=f"{name} is damaged", mend="Run it again.")


def _member(archive: zipfile.ZipFile, member: str, name: str) -> Any:
    limits.check_bytes(name, archive.getinfo(member).file_size, limits.TEXT_BYTES)
    return load_quickly(archive.read(member), name)


@contextmanager
def _opened(file: File) -> Iterator[zipfile.ZipFile]:
    with file.open() as stream:
        seekable = stream if isinstance(stream, io.BufferedReader) else io.BytesIO(file.data)
        try:
            with zipfile.ZipFile(seekable) as archive:
                yield archive
        except InputError:
            raise
        except _DAMAGE:
            cause = "the file is damaged or cut short"
            raise InputError(f"{file.name}: {cause}. Save it again.") from None
