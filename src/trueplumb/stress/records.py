"""sys1bench's files, which hold one JSON record a line: which kind each is, and its records."""

import json
import re
from collections.abc import Iterator
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.phrases import quoted
from trueplumb.tables.decoding import decode
from trueplumb.tables.table import Reading, SetAside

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
    text = decode(data, reading.source)[0]
    lines = re.split("\r\n?|\n", text) if "\r" in text else text.split("\n")
    if re.match(r"\s*\[", text):
        try:
            lines, reading.unit = [json.dumps(record) for record in json.loads(text)], "record"
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{reading.source}: it is not valid JSON ({error}). Correct it, or save one JSON "
                "object a line."
            ) from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, model.model_validate_json(line)
        except ValidationError as error:
            set_aside(reading, number, _cause(error))


def set_aside(reading: Reading, line: int, cause: str, mend: str = "Correct the line.") -> None:
    """Record that a line cannot be used."""
    reading.set_aside.append(SetAside(line=line, cause=cause, mend=mend))


def _cause(error: ValidationError) -> str:
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "json_invalid":
        return f"it is not valid JSON ({fault['ctx']['error']})"
    if fault["type"] == "missing":
        return f"`{key}` is missing"
    return f"`{key or 'the record'}` is {quoted(fault['input'])} ({fault['msg']})"
