"""Bytes to text, in the encodings that people's tools save."""

import codecs
import re

from trueplumb.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL = bytes(set(range(32)) - set(b"\t\n\r\f\x1b"))
_FENCED = re.compile(r"(\s*)```\w*[ \t]*([\r\n].*)```\s*", re.DOTALL)


def decode(data: bytes, name: str) -> tuple[str, str | None]:
    """Return the text, and the name of its encoding if that is not UTF-8."""
    head = data[:4096]
    wide = next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)
    if wide is None and len(head) >= 4:
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 40:
            wide = "utf-16-be" if even > odd else "utf-16-le"
    if wide is not None:
        try:
            return data.decode(wide), wide[:6].upper()
        except UnicodeDecodeError as error:
            raise InputError(
                f"{name}: the {wide[:6].upper()} text is broken at byte {error.start:,}. "
                "Save it again as UTF-8."
            ) from None
    controls = len(head) - len(head.translate(None, _CONTROL))
    if controls > max(2, len(head) / 50):
        raise InputError(
            f"{name}: this is a binary file of a kind that is not read (pickles never are). "
            "Save it as CSV, JSON, JSON Lines, Parquet, xlsx, npz or npy."
        )
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        # Line by line, since files that were pasted together mix the two.
        return "".join(map(decode_line, data.splitlines(keepends=True))), "Windows-1252"


def unfenced(text: str) -> str:
    """Take off the code fence around text copied from a page. Lines keep their numbers."""
    fenced = _FENCED.fullmatch(text)
    return fenced[1] + fenced[2] if fenced else text


def decode_line(line: bytes) -> str:
    """Read one line as UTF-8 or, failing that, as Windows writes it."""
    for encoding in ("utf-8", "cp1252"):
        try:
            return line.decode(encoding)
        except UnicodeDecodeError:
            continue
    return line.decode("latin-1")
