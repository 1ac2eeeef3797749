"""Bytes to text, in the encodings that people's tools save."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from trueplumb.errors import InputError

_CONTROL = bytes(set(range(32)) - set(b"\t\n\r\f\x1b"))
_FENCED = re.compile(r"(\s*)```\w*[ \t]*([\r\n].*)```\s*", re.DOTALL)
_BETWEEN_CELLS = re.compile(rb'[,;\t\r\n"]')
_HEAD_BYTES, _TELLING_LINES = 4096, 2_000


def decode(data: bytes, name: str) -> tuple[str, str | None]:
    """Return the text, and the name of its encoding if that is not UTF-8."""
    head = data[:_HEAD_BYTES]
    wide = (
        head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.count(0) > len(head) / 4
    )
    if wide and (encoding := _detect(head).upper()).startswith(("UTF-16", "UTF-32")):
        try:
            return data.decode(encoding), encoding[:6]
        except UnicodeDecodeError as error:
            raise InputError(
                f"{name}: the {encoding[:6]} text is broken at byte {error.start:,}. "
                "Save it again as UTF-8."
            ) from None
    if len(head) - len(head.translate(None, _CONTROL)) > max(2, len(head) / 50):
        raise InputError(
            f"{name}: this is a binary file of a kind that is not read (pickles never are). "
            "Save it as CSV, JSON, JSON Lines, Parquet, xlsx, npz or npy."
        )
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        lines = data.splitlines(keepends=True)
        encoding, mixed = _legacy_encoding(lines)
        return "".join(_decoded(line, encoding, mixed=mixed) for line in lines), encoding


def decode_lines(lines: Iterable[bytes]) -> Iterator[str]:
    """Decode a stream. The first line that is not UTF-8, with those after it, tells what is."""
    rest = (line.removeprefix(codecs.BOM_UTF8) for line in lines)
    for line in rest:
        try:
            yield line.decode()
        except UnicodeDecodeError:
            ahead = [line, *islice(rest, _TELLING_LINES)]
            encoding, mixed = _legacy_encoding(ahead)
            yield from (_decoded(later, encoding, mixed=mixed) for later in chain(ahead, rest))


def unfenced(text: str) -> str:
    """Take off the code fence around text copied from a page. Lines keep their numbers."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def _detect(sample: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"] or "cp1252"


def _legacy_encoding(lines: Sequence[bytes]) -> tuple[str, bool]:
    """Return the encoding of the lines that are not UTF-8, and whether the others truly are.

    Files that were pasted together mix the two, but a short word in GBK is often valid UTF-8.
    """
    foreign = [line for line in lines if not line.isascii()]
    legacy = [line for line in foreign if not _is_utf8(line)]
    # Each cell is shown once: a few labels said over and over are like no language.
    telling = [lines[0] * lines[0].isascii(), *legacy[:_TELLING_LINES]]
    cells = (cell for line in telling for cell in _BETWEEN_CELLS.split(line))
    sample = b"\n".join(dict.fromkeys(cell for cell in cells if cell.strip(b"0123456789.-")))
    encoding = _detect(sample)
    one_byte = len(sample.decode(encoding, "replace")) == len(sample)
    return encoding, one_byte or 10 * len(legacy) < len(foreign)


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def _decoded(line: bytes, encoding: str, *, mixed: bool) -> str:
    return line.decode("utf-8" if mixed and _is_utf8(line) else encoding, "replace")
