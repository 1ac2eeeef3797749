"""sys1bench's files, which hold one JSON record a line: which kind each is, and its records."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, Literal, TypeVar, cast

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.files.decoding import decode, unfenced
from trueplumb.files.json_records import as_object, filled_lines, load_json, not_json, record_of
from trueplumb.files.table import Reading, SetAside
from trueplumb.phrases import quoted

_Record = TypeVar("_Record", bound=BaseModel)
_LOOKED_AT = 1_000_000


def kind_of(data: bytes) -> Literal["manifest", "predictions"] | None:
    """Tell a manifest or a file of predictions by its keys, in any encoding."""
    head = data[:_LOOKED_AT].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")

    def has(*keys: bytes) -> bool:
        return all(re.search(rb'(?<!\\)"%s"\s*:' % key, head) for key in keys)

    if not re.search(rb"(?m)^\s*(\{\s*\"|\[\s*\{)", head):
        return None
    if has(b"task_id", b"question_key", b"option_keys"):
        return "predictions"
    return "manifest" if has(b"task_id", b"questions") else None


def records(data: bytes, model: type[_Record], reading: Reading) -> Iterator[tuple[int, _Record]]:
    """Yield each record that fits, with its line. The others are set aside in `reading`."""
    for found in _objects(unfenced(decode(data, reading.source)[0]), reading):
        if isinstance(found, SetAside):
            reading.set_aside.append(found)
            continue
        try:
            yield found[0], model.model_validate(found[1])
        except ValidationError as error:
            fault = error.errors()[0]
            given = f"{quoted(fault['input'])} ({fault['msg']})"
            what = "missing" if fault["type"] == "missing" else given
            set_aside(reading, found[0], f"`{'.'.join(map(str, fault['loc']))}` is {what}")


def set_aside(
    reading: Reading,
    line: int,
    cause: str,
    mend: str = "Correct the line.",
    *,
    unlabelled: bool = False,
) -> None:
    """Record that a line cannot be used."""
    reading.set_aside.append(SetAside(line=line, cause=cause, mend=mend, unlabelled=unlabelled))


def _objects(text: str, reading: Reading) -> Iterator[tuple[int, dict[str, Any]] | SetAside]:
    """Read a record a line, or one list of them, or records indented as jq prints them."""
    if re.match(r"\s*\{\s*\n", text):
        text = "[" + re.sub(r"(?m)^\}(?=\s*^\{)", "},", text) + "]"
    if not re.match(r"\s*\[", text):
        text = re.sub("\r\n?", "\n", text) if "\r" in text else text
        lines = filled_lines(found[0] for found in re.finditer("(?m)^.*", text))
        return (record_of(line, number, reading.source) for number, line in lines)
    try:
        whole = cast("list[object]", load_json(text, reading.source))
    except InputError:
        raise
    except ValueError as error:
        raise not_json(reading.source, error) from None
    reading.unit = "record"
    return map(as_object, whole, count(1))
