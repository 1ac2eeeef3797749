"""The encoding of a text file."""

import codecs
import re
from collections.abc import Iterable

from trueplumb.errors import InputError

UTF8 = "utf-8-sig"
_CONTROL = re.compile(rb"[^\t\n\r\f\x1b -\xff]")
_KEPT_LINES = 500
# With DOS's, old Macs' or the other ISO code pages too, chardet misreads short German and Spanish.
_ENCODINGS = (
    "utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp932 euc-jp gb18030 big5 cp949 "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258 iso8859-2"
)
# A few Russian or Greek capitals, or Chinese signs, pass for these, which so need that many bytes.
_ON_MORE_TEXT = {"cp874": 10, "koi8-r": 100, "koi8-u": 100}
_BINARY = (
    "this is a binary file of a kind that is not read (pickles never are). "
    "Save it as CSV, JSON, JSON Lines, Parquet, xlsx, npz or npy."
)


def encoding_of(head: bytes, lines: Iterable[bytes], name: str) -> str:
    """Return UTF-8 for valid UTF-8, and otherwise what chardet finds."""
    marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    wide = marked or head.count(0) > len(head) / 4
    # chardet takes some pickles for UTF-16.
    if not wide and len(_CONTROL.findall(head)) > max(2, len(head) / 50):
        raise InputError(f"{name}: {_BINARY}")
    # It weighs only the start of its input, and a file's first foreign letter may come late.
    valid, invalid = dict[int, bytes](), dict[int, bytes]()
    for number, line in enumerate(() if wide else lines, 1):
        if not line.isascii() and len(kept := valid if is_utf8(line) else invalid) < _KEPT_LINES:
            kept[number] = line
    if not (wide or invalid):
        return UTF8
    import chardet

    # It misreads labels that repeat among digits, and so gets each foreign cell once.
    parts = re.split(rb'[,;\t\r\n"]', b"".join([*invalid.values(), *valid.values()]))
    cells = list(dict.fromkeys(part + b"\n" for part in parts if not part.isascii()))
    sample = head if wide else b"".join(cells)
    rarer = [name for name, least in _ON_MORE_TEXT.items() if len(sample) >= least]
    encoding = chardet.detect(sample, include_encodings=[*_ENCODINGS.split(), *rarer])["encoding"]
    if encoding is None or (wide and not encoding.upper().startswith(("UTF-16", "UTF-32"))):
        raise InputError(f"{name}: {_BINARY}")
    # In a file that was saved in two encodings, one label would become two classes.
    if invalid and (head.startswith(codecs.BOM_UTF8) or _is_partly_utf8(cells, encoding)):
        raise InputError(
            f"{name}, line {min(invalid)}: this is not UTF-8, though other text in the file is. "
            "Correct the line, or save each part of the file again as UTF-8."
        )
    return encoding


def is_utf8(line: bytes) -> bool:
    """Say whether a line is UTF-8. The last of a file may be cut short within a character."""
    try:
        codecs.utf_8_decode(line)
    except UnicodeDecodeError:
        return False
    return True


def _is_partly_utf8(cells: list[bytes], encoding: str) -> bool:
    """A word in GBK may be UTF-8 by chance, but neither most letters nor a word's twin would be."""
    utf8 = {cell.decode() for cell in cells if is_utf8(cell)}
    others = {cell.decode(encoding, "replace") for cell in cells if not is_utf8(cell)}
    letters = re.sub("[\0-\x7f]", "", b"".join(cells).decode(errors="replace"))
    return bool(utf8 & others) or 2 * letters.count("\ufffd") <= len(letters)
