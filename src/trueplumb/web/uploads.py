"""Dropped files. Each is kept under the hash of its name and content, until the server ends."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import AsyncIterable
from pathlib import Path

from trueplumb.errors import InputError
from trueplumb.phrases import quoted
from trueplumb.web.site import RefusalError

_ID = re.compile("[0-9a-f]{32}")
_MOST_KEPT, _LONGEST_NAME = 32, 200


async def keep(uploads: Path, name: str, chunks: AsyncIterable[bytes]) -> str:
    """Store a file, and return its id. The oldest make room."""
    if (
        not name.strip(". ")
        or re.search(r"[/\\\x00-\x1f]", name)
        or Path(name).name != name
        or len(name.encode()) > _LONGEST_NAME
    ):
        raise InputError(
            f"{quoted(name)} cannot be a file's name. Give a short one, with no folder."
        )
    digest, folder = (
        hashlib.sha256(f"{name}/".encode()),
        Path(tempfile.mkdtemp(".part", dir=uploads)),
    )
    try:
        with (folder / name).open("wb") as file:
            async for chunk in chunks:
                digest.update(chunk)
                file.write(chunk)
        place = uploads / digest.hexdigest()[:32]
        if not place.exists():
            folder.rename(place)
        place.touch()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    kept = sorted((p for p in uploads.iterdir() if not p.suffix), key=lambda p: p.stat().st_mtime)
    for old in kept[:-_MOST_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    return place.name


def is_kept(uploads: Path, id_: str) -> bool:
    """Say whether a text is the id of a stored file."""
    return bool(_ID.fullmatch(id_)) and (uploads / id_).is_dir()


def path_of(uploads: Path, id_: str) -> Path:
    """Find a stored file by its id."""
    if not _ID.fullmatch(id_):
        raise InputError(f"{quoted(id_)} is no file's id. Upload the file, and give its id.")
    for path in (uploads / id_).glob("*"):
        return path
    raise RefusalError(410, "The server no longer has that file. Drop it again.")
