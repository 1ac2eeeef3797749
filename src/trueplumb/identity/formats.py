"""What identity adds to the stored formats: JSON that people may save again, and arrays."""

import io
import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from trueplumb.evidence import zips
from trueplumb.evidence.formats import Stored
from trueplumb.files import limits
from trueplumb.files.file import read_file
from trueplumb.files.json_values import JsonError, load_json


class JsonFile(Stored):
    """A stored format in any encoding, in which no key is given twice."""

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
        return json.dumps(self.model_dump(mode="json", exclude_none=True), indent=1) + "\n"


def array_files(name: str, value: Any) -> dict[str, bytes]:
    """Turn an array into a file, and the arrays of a dataclass into a folder of files."""
    if isinstance(value, np.ndarray):
        np.save(buffer := io.BytesIO(), value, allow_pickle=False)
        return {f"{name}.npy": buffer.getvalue()}
    files: dict[str, bytes] = {}
    for field in fields(value) if is_dataclass(value) else ():
        files |= array_files(f"{name}/{field.name}", getattr(value, field.name))
    return files


def arrays_from(files: Mapping[str, bytes], name: str, kind: Any, **others: object) -> Any:
    """Undo `array_files`. `others` are the fields that hold no arrays."""
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False)
    # A field that has a default is one that earlier files may lack.
    kinds = {
        field.name: field.type
        for field in fields(kind)
        if field.name not in others
        and (field.default_factory is MISSING or f"{name}/{field.name}.npy" in files)
    }
    return kind(**others, **{key: arrays_from(files, f"{name}/{key}", kinds[key]) for key in kinds})


def unzipped(content: bytes, name: str) -> dict[str, bytes]:
    """Unpack a zip file, within the limit on a file's size. Damage is a ValueError."""
    return zips.unzipped(content, lambda n: limits.check_bytes(name, n, limits.BINARY_BYTES))
