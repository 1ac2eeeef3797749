"""What can happen to rows in a labelling loop. Its state follows from these, in their order."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, model_validator


class Event(BaseModel):
    """Rows are handed out, labelled, skipped, cleared of that by an undo, or released unlabelled.

    A row is its place in the user's table, from 0. A label is the name of the true class, in
    `labels`, or whether the model's answer was `correct`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["hand", "label", "skip", "undo", "release"]
    rows: tuple[NonNegativeInt, ...]
    labels: tuple[str, ...] = ()
    correct: tuple[bool, ...] = ()

    @model_validator(mode="after")
    def _has_a_label_a_row(self) -> Self:
        wanted = len(self.rows) if self.kind == "label" else 0
        if sorted((len(self.labels), len(self.correct))) != [0, wanted]:
            raise ValueError("a label event has one label for each row, and no other event has any")
        return self
