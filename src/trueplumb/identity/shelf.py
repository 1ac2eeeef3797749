"""Keep a large reference's texts out of memory, since a fit learns from only a sample of them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from trueplumb.errors import TrueplumbError

_IN_MEMORY, _LENGTH_BYTES = 2**25, 8


class Shelf:
    """Texts by their places."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def put(self, text: str) -> int:
        """Add a text, and return its place."""
        content = text.encode()
        try:
            place = self._file.seek(0, os.SEEK_END)
            self._file.write(len(content).to_bytes(_LENGTH_BYTES) + content)
            self._file.flush()
        except OSError as error:
            raise TrueplumbError(
                f"The reference is too large to hold, and cannot wait in {tempfile.gettempdir()} "
                f"({error.strerror}). Name a folder with room in the variable TMPDIR."
            ) from None
        return place

    def get(self, place: int) -> str:
        """Return the text at a place."""
        self._file.seek(place)
        return self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES))).decode()


@contextmanager
def new_shelf() -> Iterator[Shelf]:
    """Open a shelf. Past some size it is a temporary file, which dies with the process."""
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
    try:
        yield Shelf(file)
    finally:
        # On a full disk, closing fails again on what could not be written.
        with suppress(OSError):
            file.close()
