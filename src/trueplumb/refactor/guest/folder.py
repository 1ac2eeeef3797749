"""The folder that a call works in, and what it writes there."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from .libraries.databases import SQLITE, file_contents

# The content of each path, and the file to write that to.
Saved = dict[Path, tuple[bytes | None, Path]]
_JOURNALS = ("-journal", "-wal", "-shm")
_MOST, _LARGEST = 30, 200_000


class Folder:
    """Starts empty. `files` are those that it was last seen to hold."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.files: dict[str, bytes] = {}

    def add(self, content: bytes) -> str:
        """Write a file for a call to read, and return its name."""
        name = f"file{len(self.files) + 1}.txt"
        Path(self.path, name).write_bytes(content)
        self.written()
        return name

    def sweep(self) -> None:
        """Empty it."""
        for name in os.listdir(self.path):  # noqa: PTH208 - this is quicker
            if (path := Path(self.path, name)).is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()
        self.files = {}

    def written(self) -> dict[str, bytes | None]:
        """Return what has changed since this was last asked. What is gone has None."""
        if not (self.files or os.listdir(self.path)):  # noqa: PTH208
            return {}
        before, self.files = self.files, dict(self._contents())
        names = (n for n in {**before, **self.files} if before.get(n) != self.files.get(n))
        return {name: self.files.get(name) for name in names}

    def _contents(self) -> Iterator[tuple[str, bytes]]:
        for path in sorted(Path(self.path).rglob("*")):
            if not (name := path.relative_to(self.path).as_posix()).endswith(_JOURNALS):
                yield name, file_contents(path) if path.is_file() else b""

    def saved(self) -> Saved:
        """Return its small files, and its folders as None.

        A connection to SQLite works only on the very file that it opened, so that is kept too.
        """
        paths = sorted(Path(self.path).rglob("*")) if os.listdir(self.path) else []  # noqa: PTH208
        small = (own for own in paths[:_MOST] if own.is_dir() or own.lstat().st_size < _LARGEST)
        saved: Saved = {own: (own.read_bytes() if own.is_file() else None, own) for own in small}
        for path, (content, _) in saved.items():
            if content and content.startswith(SQLITE):
                with contextlib.suppress(OSError):
                    os.link(path, kept := Path(self.path).with_name(f"kept-{path.stat().st_ino}"))
                    saved[path] = content, kept
        self.written()
        return saved

    def restore(self, saved: Saved) -> None:
        """Put back what was saved, as given."""
        for path, (content, kept) in saved.items():
            if content is None:
                path.mkdir(exist_ok=True)
                continue
            kept.write_bytes(content)
            if kept != path:
                path.unlink(missing_ok=True)
                os.link(kept, path)
        if saved:
            self.written()
