"""Several files as one zip file, with the same bytes for the same content."""

import io
import zipfile
import zlib
from collections.abc import Callable, Mapping


def zipped(files: Mapping[str, bytes], *, compress: bool = False) -> bytes:
    """Pack files in their order, with no date. Compressed, the bytes depend on the zlib."""
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            packed.writestr(member, content, method, 3)
    return buffer.getvalue()


def unzipped(
    content: bytes, check_size: Callable[[int], None] = lambda _: None
) -> dict[str, bytes]:
    """Undo `zipped`, once the unpacked size is checked. Damage of any kind is a ValueError."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            members = packed.infolist()
            if {m.compress_type for m in members} - {zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED}:
                raise zipfile.BadZipFile
            check_size(sum(m.file_size for m in members))
            return {member.filename: packed.read(member) for member in members}
    # A stray bit can also claim a password.
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        OverflowError,
        RuntimeError,
    ) as error:
        raise ValueError("it is no whole zip file") from error
