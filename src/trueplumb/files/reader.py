"""Open a file or standard input, and tell its format from its content."""

import gzip
import io
import sys
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from trueplumb.errors import InputError
from trueplumb.files import arrays, limits
from trueplumb.files.decoding import decode, unfenced
from trueplumb.files.delimited import read_delimited, rows_of_cells
from trueplumb.files.file import File, read_file
from trueplumb.files.header import Row
from trueplumb.files.json_records import looks_like_json, read_json
from trueplumb.files.table import Table

STANDARD_INPUT = "-"
_ZIP, _OLD_EXCEL, _NPY, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x93NUMPY", b"PAR1"
_BLOCK = 2**24


def read_table(source: Any, *, sheet: str | None = None, name: str = "the data frame") -> Table:
    """Read a path, a `File` or a data frame. A file's table has at least one row."""
    if arrays.is_frame(source):
        return arrays.table_of(name, "a data frame", arrays.columns_of_frame(source, name))
    file = source if isinstance(source, File) else read_file(source)
    return table_of_bytes(file.data, file.name, sheet=sheet)


def read_grid(file: File) -> tuple[list[Row], str]:
    """Return a small table's cells with no guess at its header, and what their numbers count."""
    if is_workbook(file.data, file.name):
        from trueplumb.files.workbook import sheet_rows

        return list(sheet_rows(file.data, file.name)[1]), "row"
    return rows_of_cells(file.content, file.name), "line"


def table_of_bytes(data: bytes, name: str, *, sheet: str | None = None) -> Table:
    """Read a file's content into a table that has at least one row."""
    table = _parse(data, name, sheet)
    if not len(table):
        if table.unread:
            first = table.unread[0]
            raise InputError(f"{name}, {table.unit} {first.line}: {first.cause}. {first.mend}")
        raise table.error("it has no rows. Check that it was saved in full.")
    return table


def read_bytes(source: str) -> tuple[bytes, str]:
    """Return a file's content, gunzipped if need be, and its name for messages."""
    name = name_of(source)
    try:
        if source == STANDARD_INPUT:
            data = _read_within_limits(sys.stdin.buffer, name)
        else:
            with Path(source).open("rb") as file:
                data = _read_within_limits(file, name, Path(source).stat().st_size)
    except OSError as error:
        raise unreadable(source, error) from None
    if data.startswith(b"\x1f\x8b"):
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
                data = _read_within_limits(packed, name)
        except (OSError, EOFError, zlib.error):
            raise InputError(
                f"{name}: the gzip file is damaged or cut short. Pack it again."
            ) from None
    return data, name


def name_of(source: str) -> str:
    """Return what messages and reports call a file."""
    if source == STANDARD_INPUT:
        return "standard input"
    return (Path(source).name or source).encode(errors="replace").decode()


def unreadable(source: str, error: OSError) -> InputError:
    """Build the error for a file that the system would not give."""
    if isinstance(error, FileNotFoundError):
        return InputError(f"{source}: there is no such file. Check the path.")
    mend = "Name a file in it." if Path(source).is_dir() else "Check its permissions."
    return InputError(f"{source}: it cannot be read ({error.strerror}). {mend}")


def _read_within_limits(stream: IO[bytes] | gzip.GzipFile, name: str, size: int = 0) -> bytes:
    blocks = [stream.read(_BLOCK)]
    limit = (
        limits.BINARY_BYTES if blocks[0].startswith((_ZIP, _NPY, _PARQUET)) else limits.TEXT_BYTES
    )
    total = len(blocks[0])
    while blocks[-1]:
        limits.check_bytes(name, max(total, size), limit)
        blocks.append(stream.read(_BLOCK))
        total += len(blocks[-1])
    return b"".join(blocks)


def _parse(data: bytes, name: str, sheet: str | None) -> Table:
    if is_workbook(data, name):
        from trueplumb.files.workbook import read_workbook

        return read_workbook(data, name, sheet)
    if sheet is not None:
        raise InputError(f"{name}: it is not a workbook, so it has no sheets. Leave out --sheet.")
    if data.startswith((_NPY, _ZIP)):
        return arrays.read_numpy(data, name)
    if data.startswith(_PARQUET):
        return arrays.read_parquet(data, name)
    text, encoding = decode(data, name)
    text = unfenced(text)
    if not text.strip():
        raise InputError(f"{name}: there is nothing in it. Check that it was saved in full.")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    is_json = suffix not in (".csv", ".tsv") or text.lstrip().startswith(('{"', "[{"))
    if suffix in (".json", ".jsonl", ".ndjson") or (is_json and looks_like_json(text)):
        table = read_json(text, name)
    else:
        table = read_delimited(text, name)
    return replace(table, form=f"{table.form}, {encoding}") if encoding else table


def is_workbook(data: bytes, name: str) -> bool:
    """Say whether this is a workbook. A zip archive must be that or an npz file, within limits."""
    if not data.startswith(_ZIP):
        return data.startswith(_OLD_EXCEL)
    from trueplumb.files.workbook import check_extent

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.namelist()
            unpacked = sum(member.file_size for member in archive.infolist())
            if all(member.endswith(".npy") for member in members):
                limits.check_bytes(name, unpacked, limits.BINARY_BYTES)
                return False
            if "header.json" in members or "_journal/start.json" in members:
                raise InputError(
                    f"{name}: this is an Inspect log in its packed form, which cannot be read yet. "
                    "Save its samples as a table, with a row for each."
                )
            if not any(member.startswith("xl/") or member == "content.xml" for member in members):
                raise InputError(
                    f"{name}: this zip archive is neither a workbook nor an npz file. "
                    "Unpack it, or save its table as CSV."
                )
            limits.check_bytes(name, unpacked, limits.TEXT_BYTES)
            check_extent(archive, name)
    except InputError:
        raise
    except arrays.DAMAGE:
        raise InputError(f"{name}: the file is damaged or cut short. Save it again.") from None
    return True
