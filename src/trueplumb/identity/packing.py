"""Records and arrays as one zip file, with the same bytes for the same content."""

import dataclasses
import hashlib
import io
from collections.abc import Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np

from trueplumb.evidence import zips
from trueplumb.files import limits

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
    """Pack files small."""
    return zips.zipped(files, compress=True)


def unzipped(content: bytes, name: str) -> dict[str, bytes]:
    """Undo `zipped`, within the limit on a file's size. Damage is a ValueError."""
    return zips.unzipped(content, lambda n: limits.check_bytes(name, n, limits.BINARY_BYTES))
