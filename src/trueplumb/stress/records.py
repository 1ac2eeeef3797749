"""sys1bench's files, which hold one JSON record a line: which kind each is, and its records."""

import json
import re
from collections.abc import Iterator
from typing import Literal, TypeVar, cast

from pydantic import BaseModel, ValidationError

from trueplumb.errors import InputError
from trueplumb.phrases import quoted
from trueplumb.tables.decoding import decode
from trueplumb.tables.json_records import fault_in, load_json, record_of
from trueplumb.tables.table import Reading, SetAside

_Record = TypeVar("_Record", bound=BaseModel)
_LOOKED_AT = 1_000_000
_FENCE = re.compile(r"```\w*\s*")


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
    for number, line in enumerate(_lines(decode(data, reading.source)[0], reading), 1):
        try:
            yield number, model.model_validate_json(line)
        except ValidationError:
            if line.strip() and not _FENCE.fullmatch(line):
                yield from _untidy(line, number, model, reading)


def set_aside(reading: Reading, line: int, cause: str, mend: str = "Correct the line.") -> None:
    """Record that a line cannot be used."""
    reading.set_aside.append(SetAside(line=line, cause=cause, mend=mend))


def _lines(text: str, reading: Reading) -> Iterator[str]:
    """Give each record a line, also where they came as one list, or indented as jq prints them."""
    if re.match(r"\s*\{\s*\n", text):
        text = "[" + re.sub(r"(?m)^\}(?=\s*^\{)", "},", text) + "]"
    if not re.match(r"\s*\[", text):
        text = re.sub("\r\n?", "\n", text) if "\r" in text else text
        return (found[0] for found in re.finditer("(?m)^.*", text))
    try:
        whole = cast("list[object]", load_json(text, reading.source))
    except InputError:
        raise
    except ValueError as error:
        where = f", line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{reading.source}{where}: {fault_in(error)}. Correct it, or save one JSON object "
            "a line."
        ) from None
    reading.unit = "record"
    return map(json.dumps, whole)


def _untidy(
    line: str, number: int, model: type[_Record], reading: Reading
) -> Iterator[tuple[int, _Record]]:
    """Read a line as any other file's JSON is read, which is slower and forgives more."""
    found = record_of(line, number, reading.source)
    if isinstance(found, SetAside):
        reading.set_aside.append(found)
        return
    try:
        yield number, model.model_validate(found[1])
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        given = f"{quoted(fault['input'])} ({fault['msg']})"
        set_aside(
            reading, number, f"`{key}` is {'missing' if fault['type'] == 'missing' else given}"
        )
