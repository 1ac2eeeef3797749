"""Inspect's `.eval` files: a zip archive with a header and a JSON member for each sample."""

import io
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from trueplumb.errors import InputError
from trueplumb.files import limits
from trueplumb.files.arrays import DAMAGE
from trueplumb.files.file import File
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
    with file.open() as stream:
        on_disk = isinstance(stream, io.BufferedReader) and isinstance(file.stored, Path)
    try:
        # It stays open for as long as its samples may be read.
        archive = zipfile.ZipFile(str(file.stored) if on_disk else io.BytesIO(file.data))
        first = next((name for name in _HEADERS if name in archive.NameToInfo), None)
        header = first and _member(archive, first, file.name)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"{file.name}: the file is damaged or cut short. Save it again.") from None
    if not isinstance(header, dict):
        return None
    if any(name.endswith("/sample.json") for name in archive.NameToInfo):
        raise InputError(
            f"{file.name}: its samples are in Inspect's internal chunked form, which is not read. "
            "Name the log that it was converted from."
        )
    samples = partial(_samples, archive, file.name)
    sizes = (own.file_size for own in archive.filelist if own.filename.startswith("samples/"))
    largest = max(sizes, default=0)
    return Records(file.name, "a zip archive", "sample", samples, largest=largest, header=header)


def _samples(archive: zipfile.ZipFile, name: str) -> Iterator[Value]:
    """A sample that was run again is written again, and its last member counts."""
    found = filter(None, map(_SAMPLE.fullmatch, archive.NameToInfo))
    ordered = sorted((int(m[2]), m[1].zfill(20 * m[1].isdecimal()), m[0]) for m in found)
    for number, (_, _, member) in enumerate(ordered, 1):
        try:
            yield number, _member(archive, member, name)
        except _DAMAGE:
            yield SetAside(line=number, cause=f"{member} is damaged", mend="Run it again.")


def _member(archive: zipfile.ZipFile, member: str, name: str) -> Any:
    limits.check_bytes(name, archive.getinfo(member).file_size, limits.TEXT_BYTES)
    return load_quickly(archive.read(member), name)
