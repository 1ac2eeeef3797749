"""What is labelled, as a plan keeps it: the rows that a labeller sees, and what they may say."""

import io
import math
from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field

from trueplumb.calibration.label.run.book import Book
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.formats import Stored
from trueplumb.evidence.plan import Plan, PlanRecord
from trueplumb.files.column import as_number
from trueplumb.files.labels import Options, label_key
from trueplumb.phrases import quoted

SHOWN_FILE, LABELS_FILE, CHOICES_FILE = "shown.parquet", "labels.csv", "choices.txt"
TEXT, LABELLED_BY = "text", "labelled_by"
Asks = Literal["class", "option", "rightness"]
_SKIPS = ("skip", "skipped", "unsure", "?")


class Task(Stored):
    """`labelling` in a plan's settings.

    Its sheets carry the `mark`. `rows` is a hash of the rows, and `file` one of the file that they
    were read from with these `options`. It `asks` for one of the classes, for one of the row's own
    options, or whether the answer is right. `judge` names the judge's run that it is for, if any.
    """

    NOUN = "labelling"

    format: int = 1
    mark: Annotated[str, Field(pattern="^[a-z]{6}$")]
    rows: str
    file: str | None = None
    options: dict[str, Any] = {}
    asks: Asks = "class"
    instructions: str | None = None
    meanings: dict[str, str] = {}
    brings_model_labels: bool = False
    judge: str | None = None

    @classmethod
    def in_plan(cls, record: PlanRecord) -> "Task":
        """Read a plan's task."""
        return cls.of(record.settings.get("labelling"), "plan.json")


class Subject(ABC):
    """Rows that are numbered from 0. `shown` has all that a labeller sees of each, as text."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.task = plan, Task.in_plan(plan.record)
        self.shown = pl.read_parquet(io.BytesIO(plan.inputs[SHOWN_FILE]))

    def __len__(self) -> int:
        return self.shown.height

    @abstractmethod
    def choices(self, row: int, /) -> tuple[str, ...]:
        """Return the labels that a row may have, in an order that tells nothing of the answer."""

    @abstractmethod
    def question(self, row: int, /) -> str:
        """Return what the labeller is asked."""

    @abstractmethod
    def choose(self, book: Book, n: int, /) -> list[int]:
        """Return the next rows to hand out; none once no more are needed."""

    @abstractmethod
    def is_settled(self, book: Book, /) -> bool:
        """Say whether the labels so far are enough."""

    @abstractmethod
    def findings(self, book: Book, /) -> list[Finding]:
        """Return what the labels so far show."""

    @abstractmethod
    def exported(self, book: Book, /) -> bytes:
        """Return the labels as an ordinary file."""

    def name_of(self, row: int) -> str:
        """Call a row by its id, or its place in the user's file."""
        return f"{self.shown.columns[0]} {quoted(self.shown[row, 0])}"

    def revealed(self, _: int, __: str, /) -> dict[str, Any]:
        """Return what may be told of the model's answer, now that a row has this label."""
        return {}

    def meant_by(self, _: int, __: str, /) -> str | None:
        """Return the choice that a word stands for, if it is another name of one."""
        return None

    def label_in(self, row: int, cell: str) -> str | None:
        """Read a label as a person typed it and a spreadsheet kept it; None for a skip."""
        choices = Options(self.choices(row))
        for word in (cell, cell.removeprefix("'"), cell.strip(" .,;'\"")):
            if (at := choices.find(word)) >= 0:
                return choices.names[at]
        # A spreadsheet writes 007 as 7, and 1.50 as 1,5.
        same = [name for name in choices.names if math.isclose(as_number(name), as_number(cell))]
        if label := same[0] if len(same) == 1 else self.meant_by(row, cell):
            return label
        if label_key(cell) in _SKIPS:
            return None
        raise InputError(
            f'{choices.stranger(cell)}. Correct it or, if you cannot tell, write "skip".'
        )
