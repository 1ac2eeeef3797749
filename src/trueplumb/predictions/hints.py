"""What the user has said about a table, where its names and values do not say enough."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Protocol, Self

from trueplumb.options import ColumnOrFile
from trueplumb.spelling import named

Scale = Literal["probability", "percent", "logit"]
# In the place of a column of probabilities, this says that there is none.
NONE = "none"


def how_to_get_probabilities() -> str:
    """Advise on a plain table that has answers alone."""
    return (
        'To measure calibration, add a column "confidence" with the probability of each answer, or '
        f"put the texts to a model with {named('model', 'NAME')}."
    )


class LabelOptions(Protocol):
    """Options that say where the true labels are, as `runs.options.Labelled` does."""

    gold: ColumnOrFile | None
    labels: str | None
    strict: bool


@dataclass(frozen=True)
class Hints:
    """Columns by role, and how to read them.

    `of_answer` says that a lone probability is that of the answer given, and `unlabelled` that the
    true labels are stand-ins. A tool's log may add `notes`, the columns that it must be sliced `by`
    and, if it has `no_probabilities`, the sentence that says how to get them.
    """

    gold: str | None = None
    probability: tuple[str, ...] = ()
    predicted: str | None = None
    correct: str | None = None
    text: str | None = None
    positive: str | None = None
    classes: tuple[str, ...] = ()
    scale: Scale | None = None
    ordered: bool = False
    of_answer: bool = False
    unlabelled: bool = False
    multi_label: bool = False
    no_probabilities: str | None = None
    by: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, options: LabelOptions) -> Self:
        """Take those of the hints that the options have."""
        hints: dict[str, Any] = {f.name: getattr(options, f.name, f.default) for f in fields(cls)}
        if column := getattr(options, "confidence", None):
            hints |= {"probability": (column,), "of_answer": True}
        if hints["probability"] == (NONE,):
            hints |= {"probability": (), "no_probabilities": how_to_get_probabilities()}
        hints |= {"gold": options.gold and options.gold.name, "unlabelled": False, "by": ()}
        return cls(**hints)
