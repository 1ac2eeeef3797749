"""Records and arrays as one zip file, with the same bytes for the same content."""

import dataclasses
import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np

from trueplumb.tables import limits

_Arrays = TypeVar("_Arrays")


def array_files(prefix: str, arrays: Any) -> dict[str, bytes]:
    """Turn a dataclass of arrays, and of other such dataclasses, into files."""
    files: dict[str, bytes] = {}
    for field in dataclasses.fields(arrays):
        value = getattr(arrays, field.name)
        if dataclasses.is_dataclass(value):
            files |= array_files(f"{prefix}{field.name}/", value)
        elif value is not None:
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            files[f"{prefix}{field.name}.npy"] = buffer.getvalue()
    return files


def arrays_from(files: Mapping[str, bytes], prefix: str, kind: type[_Arrays]) -> _Arrays:
    """Undo `array_files`."""
    parts: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            parts[name] = arrays_from(files, f"{prefix}{name}/", hint)
        else:
            parts[name] = np.load(io.BytesIO(files[f"{prefix}{name}.npy"]), allow_pickle=False)
    return kind(**parts)


def content_hash(files: Mapping[str, bytes]) -> str:
    """Hash files by their names and content, so that no compressor has a say."""
    lines = (f"{hashlib.sha256(files[name]).hexdigest()}  {name}\n" for name in sorted(files))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Pack files, in their order and with no date."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o644 << 16
            packed.writestr(member, content, zipfile.ZIP_DEFLATED, 3)
    return buffer.getvalue()


def unzipped(content: bytes, name: str) -> dict[str, bytes]:
    """Undo `zipped`. Damage of any kind is a ValueError."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            members = packed.infolist()
            if {m.compress_type for m in members} - {zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED}:
                raise zipfile.BadZipFile
            limits.check_bytes(name, sum(m.file_size for m in members), limits.BINARY_BYTES)
            return {member.filename: packed.read(member) for member in members}
    # A stray bit can also claim a password.
    except (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, RuntimeError) as error:
        raise ValueError(f"{name} is no whole zip file") from error
