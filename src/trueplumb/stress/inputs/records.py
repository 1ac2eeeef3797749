"""What sys1bench's two layouts share: one JSON record a line, checked by a pydantic model."""

from collections.abc import Iterator
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from trueplumb.files.json_records import Records
from trueplumb.files.table import Reading, SetAside
from trueplumb.phrases import quoted

_Record = TypeVar("_Record", bound=BaseModel)
_LOOKED_AT = 200


def has_keys(records: Records, *keys: str) -> bool:
    """Say whether any of the first records has these keys."""
    first = (own[1] for own in islice(records, _LOOKED_AT) if not isinstance(own, SetAside))
    return any(record.keys() >= set(keys) for record in first)


def checked(
    records: Records, model: type[_Record], reading: Reading
) -> Iterator[tuple[int, _Record]]:
    """Yield each record that fits, with its line. The others are set aside in `reading`."""
    for record in records:
        if isinstance(record, SetAside):
            reading.set_aside.append(record)
            continue
        try:
            yield record[0], model.model_validate(record[1])
        except ValidationError as error:
            fault = error.errors()[0]
            stated = f"{quoted(fault['input'])} ({fault['msg']})"
            what = "missing" if fault["type"] == "missing" else stated
            set_aside(reading, record[0], f"`{'.'.join(map(str, fault['loc']))}` is {what}")


def set_aside(
    reading: Reading, line: int, cause: str | None, mend: str = "Correct the line."
) -> None:
    """Record that a line cannot be used, if there is a cause."""
    if cause is not None:
        reading.set_aside.append(SetAside(line=line, cause=cause, mend=mend))
