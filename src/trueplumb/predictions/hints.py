"""What the user has said about a table, where its names and values do not say enough."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol, Self

from trueplumb.options import ColumnOrFile

Scale = Literal["probability", "percent", "logit"]
FoundScale = Literal[Scale, "log probability"]
# In the place of a column of probabilities, this says that there is none.
NONE = "none"


class LabelOptions(Protocol):
    """Options that say where the true labels are, as `runs.options.Labelled` does."""

    gold: ColumnOrFile | None
    labels: str | None
    strict: bool


@dataclass(frozen=True)
class Hints:
    """Columns by role, and how to read them.

    `of_answer` says that a lone probability is that of the answer given, and `unlabelled` that the
    true labels are stand-ins. With `gold_in_file` they were joined from another file, as
    `marks` if it has a column of yes and no for each label.
    """

    gold: str | None = None
    probability: tuple[str, ...] = ()
    predicted: str | None = None
    correct: str | None = None
    text: str | None = None
    labels_weight: str | None = None
    positive: str | None = None
    classes: tuple[str, ...] = ()
    scale: Scale | None = None
    ordered: bool = False
    of_answer: bool = False
    unlabelled: bool = False
    multi_label: bool = False
    wants_yes_no: bool = False
    no_probabilities: bool = False
    gold_in_file: bool = False
    marks: tuple[str, ...] = ()
    strict: bool = False

    @classmethod
    def of(cls, options: LabelOptions) -> Self:
        """Take those of the hints that the options have."""
        hints: dict[str, Any] = {f.name: getattr(options, f.name, f.default) for f in fields(cls)}
        if column := getattr(options, "confidence", None):
            hints |= {"probability": (column,), "of_answer": True}
        if hints["probability"] == (NONE,):
            hints |= {"probability": (), "no_probabilities": True}
        promises = ("min_precision", "min_recall", "max_fpr")
        hints["wants_yes_no"] = any(getattr(options, name, None) for name in promises)
        hints |= {"gold": options.gold and options.gold.name, "unlabelled": False}
        return cls(**hints)
