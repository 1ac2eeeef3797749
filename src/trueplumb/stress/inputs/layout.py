"""What every layout is given and returns, and the check of JSON records by a pydantic model."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError

from trueplumb import __version__
from trueplumb.files.file import File
from trueplumb.files.json_records import Records, listed_records
from trueplumb.files.reader import read_records
from trueplumb.files.table import Reading, SetAside
from trueplumb.phrases import quoted
from trueplumb.questions import Example
from trueplumb.runs.options import Labelled
from trueplumb.stress.items import Costs, Item
from trueplumb.stress.options import StressOptions

_Record = TypeVar("_Record", bound=BaseModel)
_LOOKED_AT = 200
CORRECT = "Correct the line."
OF_A_TABLE = (*sorted(Labelled.model_fields.keys() - {"strict"}), "question", "group")


class Input:
    """A file or a data frame, with its `records` if it is JSON."""

    def __init__(self, source: object) -> None:
        self.source, self.records = source, listed_records("", [])
        if isinstance(source, File) and source.is_json:
            self.records = read_records(source, unwrap=lambda record: [record])

    def has_keys(self, *keys: str) -> bool:
        """Say whether any of the first records has these keys."""
        first = (r[1] for r in islice(self.records, _LOOKED_AT) if not isinstance(r, SetAside))
        return any(record.keys() >= set(keys) for record in first)


class Source(NamedTuple):
    """What a layout read. Its items are yet to be joined `by_text`, where they share one.

    Generated items name their `task`. Items that are not `labelled` have no true options.
    """

    items: list[Item]
    reading: Reading
    costs: Costs = {}
    without_shortcuts: bool = False
    examples: Sequence[Example] = ()
    by_text: bool = True
    task: str | None = None
    labelled: bool = True

    def digest(self, options: StressOptions) -> str:
        """Return what two sources share only if they hold the same items, in any order."""
        if self.task:
            return f"{self.task}, {options.tier or 'plain'}, {__version__}"
        labels = ([own.gold for own in item.questions.values()] for item in self.items)
        each = sorted(repr((i.state, own)) for i, own in zip(self.items, labels, strict=True))
        return hashlib.sha256(repr(each).encode()).hexdigest()


def checked(
    records: Records, model: type[_Record], aside: list[SetAside]
) -> Iterator[tuple[int, _Record]]:
    """Yield each record that fits, with its line. The others are set `aside`."""
    for record in records:
        if isinstance(record, SetAside):
            aside.append(record)
            continue
        try:
            yield record[0], model.model_validate(record[1])
        except ValidationError as error:
            fault = error.errors()[0]
            stated = f"{quoted(fault['input'])} ({fault['msg']})"
            what = "missing" if fault["type"] == "missing" else stated
            set_aside(aside, record[0], f"`{'.'.join(map(str, fault['loc']))}` is {what}")


def set_aside(aside: list[SetAside], line: int, cause: str | None, mend: str = CORRECT) -> None:
    """Record that a line cannot be used, if there is a cause."""
    if cause is not None:
        aside.append(SetAside(line=line, cause=cause, mend=mend))
