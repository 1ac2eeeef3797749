"""How things are stored: JSON that people may save again, and arrays in zip files.

The same content gives the same bytes.
"""

import dataclasses
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar, get_type_hints

import numpy as np

from trueplumb.evidence import zips
from trueplumb.evidence.formats import Stored
from trueplumb.evidence.writer import write_own
from trueplumb.files import limits
from trueplumb.files.file import read_file
from trueplumb.files.json_values import JsonError, load_json

_Arrays = TypeVar("_Arrays")


class JsonFile(Stored):
    """A stored format in any encoding. One of its kind has `MARK` near its start."""

    MARK: ClassVar[bytes]

    @classmethod
    def content_of(cls, where: object, text: str | None = None) -> Any:
        """Return what a file or a line of it holds, which is yet to be checked."""
        try:
            return load_json(read_file(str(where)).text if text is None else text, str(where))
        except JsonError as error:
            raise cls.damaged(error.where, error.cause) from None

    @classmethod
    def read(cls, path: Path | str) -> Self:
        """Open a file."""
        return cls.of(cls.content_of(path), path)

    def as_json(self) -> str:
        """Return the same text for the same record."""
        return json.dumps(self.model_dump(mode="json"), indent=1) + "\n"

    def save(self, path: Path) -> str:
        """Write a file, which may replace only one of its own kind, and say so."""
        return write_own(path, self.as_json(), self.NOUN, self.MARK)


def array_files(prefix: str, arrays: Any) -> dict[str, bytes]:
    """Turn a dataclass of arrays, and of other such dataclasses, into files."""
    files: dict[str, bytes] = {}
    for field in dataclasses.fields(arrays):
        value = getattr(arrays, field.name)
        if dataclasses.is_dataclass(value):
            files |= array_files(f"{prefix}{field.name}/", value)
        else:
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


def zipped(files: Mapping[str, bytes]) -> bytes:
    """Pack files small."""
    return zips.zipped(files, compress=True)


def unzipped(content: bytes, name: str) -> dict[str, bytes]:
    """Undo `zipped`, within the limit on a file's size. Damage is a ValueError."""
    return zips.unzipped(content, lambda n: limits.check_bytes(name, n, limits.BINARY_BYTES))
