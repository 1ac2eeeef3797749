"""What punchmark's file names and sidecars declare of an archive."""

import json
import re
from pathlib import Path

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.identity.windows import span_of, window_of
from trueplumb.tables.decoding import decode

_ENDINGS = re.compile(r"(\.(jsonl|ndjson|json|csv|tsv|txt|parquet|xlsx?|ods|gz))+$", re.IGNORECASE)


class _Window(BaseModel):
    start_utc: str
    end_utc: str


class Sidecar(BaseModel):
    """punchmark's window/v1."""

    archive_sha256: str
    route: str
    task: str
    window: _Window

    @property
    def span(self) -> str:
        """The window, as START/END."""
        return window_of(f"{self.window.start_utc}/{self.window.end_utc}")


def task_and_route(name: str) -> tuple[str | None, str]:
    """Split `<task>__<route>.jsonl.gz`. Any other name is all route."""
    task, _, route = (stem := _ENDINGS.sub("", name)).partition("__")
    return (task, route) if task and route else (None, stem)


def find_sidecar(archive: Path, sha256: str, folder: Path | None) -> Sidecar | None:
    """Read an archive's sidecar from `folder` or from beside it, if it has one."""
    places = (place / f"{archive.name}.window.json" for place in (folder, archive.parent) if place)
    if (path := next((path for path in places if path.is_file()), None)) is None:
        return None
    try:
        sidecar = Sidecar.model_validate(json.loads(decode(path.read_bytes(), str(path))[0]))
        if span_of(sidecar.span) is None:
            raise ValueError("its window's two ends are not both ISO 8601 times")
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"])) or "archive_sha256"
        raise InputError(f"{path}: `{key}` is missing, or of the wrong type. Correct it.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: it cannot be read as a sidecar: {error}. Correct it.") from None
    if sidecar.archive_sha256.removeprefix("sha256:").lower() != sha256:
        raise InputError(
            f"{path}: its archive_sha256 is not that of {archive.name}, so it describes another "
            f"file. Restore the archive or, if the change was meant, write sha256:{sha256} there."
        )
    return sidecar
