"""What punchmark's file names and sidecars declare of an archive."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import AliasPath, Field

from trueplumb.errors import InputError, UsageError
from trueplumb.identity.archives.rows import tidy
from trueplumb.identity.archives.windows import span_of, window_of
from trueplumb.identity.formats import JsonFile

_ENDINGS = re.compile(r"(\.(jsonl|ndjson|json|csv|tsv|txt|parquet|xlsx?|ods|gz))+$", re.IGNORECASE)


class Sidecar(JsonFile):
    """punchmark's window/v1, which states its version in a way of its own."""

    NOUN, REMEDY = "sidecar", "Correct it, or take it away."

    format: int = 1
    punchmark_schema: Literal["window/v1"] = "window/v1"
    archive_sha256: str
    route: str
    task: str
    start: str = Field(validation_alias=AliasPath("window", "start_utc"))
    end: str = Field(validation_alias=AliasPath("window", "end_utc"))


def task_and_route(name: str) -> tuple[str | None, str]:
    """Split `<task>__<route>.jsonl.gz`. Any other name is all route."""
    task, _, route = (stem := _ENDINGS.sub("", tidy(name))).partition("__")
    return (task, route) if task and route else (None, stem)


def find_sidecar(archive: Path, sha256: str, folder: Path | None) -> tuple[str, str, str] | None:
    """Return the route, task and window of any sidecar in `folder` or beside the archive."""
    places = (place / f"{archive.name}.window.json" for place in (folder, archive.parent) if place)
    if (path := next((path for path in places if path.is_file()), None)) is None:
        return None
    content = Sidecar.content_of(path)
    sidecar = Sidecar.of({"format": 1, **content} if isinstance(content, dict) else {}, path)
    if sidecar.archive_sha256.removeprefix("sha256:").lower() != sha256:
        raise InputError(
            f"{path}: its archive_sha256 is not that of {archive.name}, so it describes another "
            f"file. Restore the archive or, if the change was meant, write sha256:{sha256} there."
        )
    with suppress(UsageError):
        if span_of(window := f"{sidecar.start}/{sidecar.end}"):
            return sidecar.route, sidecar.task, window_of(window)
    raise Sidecar.damaged(path, "`window` is not two ISO 8601 times, or ends before it starts")
