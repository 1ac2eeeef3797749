"""Open files that a probe passes, and what a file in memory holds afterwards."""

import io
from typing import Any

from ..descriptions import SPECIAL, Describer


class _Keeping:
    """A file in memory that can still be read by `left` when it is closed."""

    name, left = "given.txt", None

    def close(self: Any) -> None:
        if not self.closed:
            self.left = self.getvalue()
        super().close()  # type: ignore[misc]


class _TextFile(_Keeping, io.StringIO):
    pass


class _BinaryFile(_Keeping, io.BytesIO):
    pass


def open_file(content: str | bytes) -> Any:
    """Return an open file with this content, which may be written too."""
    return _TextFile(content, "") if isinstance(content, str) else _BinaryFile(content)


def _file_in_words(file: Any, describer: Describer, path: str) -> str:
    """How far a file that was passed has been read is of no account, unless it is rewound."""
    describer.changeable = True
    if file.closed:
        return f"a closed file with {getattr(file, 'left', None)!r}"
    content, at = file.getvalue(), file.tell()
    where = "" if at and path.startswith("argument") else f", open at {at}"
    return f"a file with {content!r}{where}"


SPECIAL.update({io.StringIO: _file_in_words, io.BytesIO: _file_in_words})
