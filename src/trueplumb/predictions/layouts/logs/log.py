"""What each tool's reader has in common: it reduces records to the few fields that are needed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import polars as pl

from trueplumb.errors import InputError
from trueplumb.files.column import as_number
from trueplumb.files.labels import rightness
from trueplumb.files.paths import getter
from trueplumb.files.streams import Batch, Stream
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.spelling import named

Record = dict[str, Any]
Columns = dict[str, pl.Series]

# The fields that a log may come to. GRADE is the tool's own score of a row, from 0 to 1, and FAULT
# says why the tool has no answer for it. LOGITS has a number for each choice, and TOKENS a map of
# the likeliest tokens.
ID, TASK, MODEL, GRADE, TARGET, PREDICTED = "id", "task", "model", "correct", "target", "predicted"
CONFIDENCE, LOGITS, TOKENS = "token probability", "choice logits", "top_logprobs"
NUMBERS = (LOGITS, TOKENS, CONFIDENCE)
# The position of the true choice, as it is given and as its text shows it.
GOLDS = ("by position", "by text")
FAULT = "trueplumb:fault"
NO_ANSWER = "(no answer)"
MARKS = (0.0, 0.5, 1.0)


class UngradedError(InputError):
    """A log whose answers are not scored as right or wrong."""


@dataclass(frozen=True)
class Request:
    """What the user has said: the hints, and every column or path that an option names.

    `has_labels` says that the true labels are the user's own, and `needs_classes` that an option
    works on the probability of each class. A model or a person is to read the texts if it
    `needs_texts`.
    """

    hints: Hints
    paths: tuple[str, ...]
    has_labels: bool = False
    needs_classes: bool = False
    needs_texts: bool = False


@dataclass(frozen=True)
class Source:
    """Records being read, with their first batch. `folders` lead to a file found in a folder."""

    stream: Stream
    first: Batch
    is_large: bool = False
    folders: tuple[str, ...] = ()


class Log(ABC):
    """One list of records that a tool wrote.

    `row` reduces a record to the `fields`, or raises one of Python's own errors at a broken one.
    The user's fields of a record lie `within` one of some keys, which options may leave out.
    """

    tool: ClassVar[str]
    fields: ClassVar[tuple[str, ...]]
    within: ClassVar[tuple[str, ...]] = ()
    # Whether each run may put a question's choices in an order of its own.
    shuffles: ClassVar[bool] = False

    def __init__(self, source: Source, request: Request) -> None:
        self.source, self.request = source, request
        self.task: str | None = None
        self.model: str | None = None
        self.metric, self.metrics = "", list[str]()
        self._path: Callable[[Record], Any] = lambda _: None
        self.classes: tuple[str, ...] = ()
        self.notes: list[str] = []
        # How many records the log says that it has, and the options' values that it reads itself.
        self.expected = 0
        self.reads: set[str] = set()

    @staticmethod
    @abstractmethod
    def fits(record: Record, request: Request, /) -> bool:
        """Say whether this tool wrote a record."""

    @abstractmethod
    def advice(self) -> str:
        """Say how to get probabilities from the tool."""

    @abstractmethod
    def row(self, record: Record) -> tuple[Any, ...] | None:
        """Return a record's fields, or None to pass it over."""

    def other_fields(self, records: list[Record]) -> dict[str, list[Any]]:  # noqa: ARG002
        """Return the user's own fields that are kept though no option names them."""
        return {}

    def finished(self, columns: Columns) -> Columns:
        """Settle what only all the rows can show."""
        return columns

    def metric_among(
        self, grades: Mapping[str, Sequence[float | None]], usual: Iterable[str], wanted: str | None
    ) -> str:
        """Return the metric or path that the user named, or else one that says right or wrong.

        With the user's own labels, a log may have none.
        """
        name, self.reads = self.source.stream.name, {self.request.hints.correct or ""}
        metrics = [m for m, own in grades.items() if {0, 1} & {*own} and are_marks(own)]
        self.metrics = metrics
        if wanted is not None and wanted not in grades:
            self._path = getter(wanted)
            if any(self._path(record) is not None for record in self.source.first.records):
                return wanted
            if wanted == GRADE:
                return self.metric_among(grades, usual, None)
            raise InputError(
                f"{name}: it has no metric or field {quoted(wanted)}. "
                f"Its metrics are {listed(grades) or 'missing'}."
            )
        if (metric := wanted or next((m for m in [*usual, *metrics] if m in metrics), "")) == "":
            if self.request.has_labels:
                return ""
            raise self.ungraded(list(grades))
        note = f"Right and wrong are the tool's own {quoted(metric)}."
        if others := [other for other in metrics if other != metric]:
            note += f" For {listed(others, most=4)}, say {named('correct', others[0])}."
        self.notes.append(note)
        return metric

    def metric_value(self, record: Record, metrics: Mapping[str, Any]) -> Any:
        """Return what a record has for the metric, or at the path that stands for it."""
        return metrics[self.metric] if self.metric in metrics else self._path(record)

    def ungraded(self, metrics: Sequence[str]) -> UngradedError:
        """Build the error for a log that has only these metrics."""
        held = f"is scored by {listed(metrics)}, and not" if metrics else "is not scored"
        return UngradedError(
            f"{self.source.stream.name}: each answer {held} as right or wrong, so there is no "
            "accuracy to measure. Score it with a metric that gives 0 or 1, name a field that "
            f"does with {named('correct', 'PATH')}, or the true labels with {named('gold')}."
        )


def are_marks(grades: Sequence[float | None]) -> bool:
    """Say whether nearly all grades are right, wrong or half right."""
    given = [grade for grade in grades if grade is not None]
    return sum(grade in MARKS for grade in given) >= 0.9 * len(given)


def grade_of(value: object) -> float | None:
    """Read a metric's value as a number; None if it is none."""
    if isinstance(value, bool):
        return float(value)
    if math.isfinite(number := as_number(value)):
        return number
    said = rightness(value) if isinstance(value, str) else None
    return None if said is None else float(said)


def failed(cause: object, mend: str = "Run it again.") -> str:
    """Write a row's FAULT, from what a tool says of an error."""
    said = cause.get("message") or cause.get("code") if isinstance(cause, dict) else cause
    return f"it failed with {quoted(said)}\n{mend}"
