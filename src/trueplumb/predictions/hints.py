"""What the user has said about a table, where its names and values do not say enough."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Scale = Literal["probability", "percent", "logit"]
SCALES: tuple[Scale, ...] = ("probability", "percent", "logit")


@dataclass(frozen=True)
class Hints:
    """Columns by role, and how to read them.

    `of_answer` says that a lone probability is that of the answer given. `keywords` words advice
    for the library's callers. `unlabelled` says that the true labels are stand-ins.
    Where `gold` names a file, `gold_column` may name the column of it that holds the labels.
    """

    gold: str | None = None
    probability: tuple[str, ...] = ()
    predicted: str | None = None
    correct: str | None = None
    text: str | None = None
    positive: str | None = None
    classes: tuple[str, ...] = ()
    scale: Scale | None = None
    of_answer: bool = False
    keywords: bool = False
    ordered: bool = False
    unlabelled: bool = False
    gold_column: str | None = None

    def flag(self, option: str, value: str = "") -> str:
        """Write the flag, or the library's keyword, that sets an option. Capitals stand in."""
        if self.keywords:
            keyword = {"gold": "labels", "probability": "probabilities"}.get(option, option)
            if option == "probability" and value:
                return f"probabilities=frame[{value!r}]"
            return f"{keyword}={'...' if value.isupper() or not value else repr(value)}"
        return f"--{option} {shlex.quote(value)}" if value else f"--{option}"

    def columns_flag(self, columns: Sequence[str], classes: Sequence[str] = ()) -> str:
        """Write the flag, or the library's keyword, that names the columns of probabilities."""
        if self.keywords and len(columns) > 1:
            return (
                f"probabilities=frame[{[*columns]}].to_numpy(), classes={[*(classes or columns)]}"
            )
        return self.flag("probability", ",".join(columns))
