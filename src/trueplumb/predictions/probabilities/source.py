"""The columns that may hold a table's probabilities, and the evidence that they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.roles import Roles
from trueplumb.spelling import named

# By this many standard errors, the values speak against the reading that the names suggest.
CLEARLY = 3.0


class Evidence(IntEnum):
    """Why a layout fits, from the surest reason to the weakest."""

    GIVEN = auto()
    # A list or a map in each cell.
    CELLS_CALLED_PROBABILITIES = auto()
    CELLS_CALLED_SOME_PROBABILITIES = auto()
    CELLS_ADD_UP = auto()
    CELLS_CALLED_SCORES = auto()
    CELLS_ALONE = auto()
    # Plain numbers. The CLASSES are columns that are named as the true labels are.
    CLASSES_ADD_UP = auto()
    CLASSES_CALLED_SCORES = auto()
    COLUMNS_ADD_UP = auto()
    COLUMNS_CALLED_LOGITS = auto()
    CALLED_PROBABILITY = auto()
    CALLED_CONFIDENCE = auto()
    CALLED_LOGIT = auto()
    CLASSES_ALONE = auto()
    CALLED_SCORE = auto()
    NO_HEADER = auto()
    IN_RANGE = auto()
    NONE = auto()


def surest(reasons: Mapping[Evidence, object]) -> Evidence:
    """Return the best of the reasons that hold."""
    return min((why for why, holds in reasons.items() if holds), default=Evidence.NONE)


class Search:
    """What a layout may look through: the columns that the user has `given`, or else the `rest`.

    `golds` are the columns that may hold the true labels.
    """

    def __init__(self, table: Table, roles: Roles, hints: Hints) -> None:
        wanted = hints.probability
        if len(wanted) == 1 and table.find(wanted[0]) is None:
            wanted = tuple(wanted[0].split(","))
        self.table, self.roles = table, roles
        self.given = [table.column(name) for name in wanted]
        self.rest = [] if wanted else roles.rest
        self.numeric = [column for column in self.rest if column.shape == "number"]
        self.golds = [roles.gold] if roles.gold else [] if roles.correct else roles.unnamed_labels()


@dataclass(frozen=True)
class Source:
    """Columns of numbers. Their names may give their `classes`, as the labels in `gold` do."""

    columns: list[Column]
    why: Evidence
    classes: tuple[str, ...] = ()
    gold: Column | None = None

    @property
    def title(self) -> str:
        """The columns' names, for a message."""
        return listed((quoted(c.name) for c in self.columns), most=4)

    @property
    def option(self) -> str:
        """How the user would choose these columns."""
        titles = [column.name for column in self.columns]
        return named("probability", titles if len(titles) > 1 else titles[0])


def shared_words(columns: Sequence[Column]) -> list[str]:
    """Return the words that are in all the columns' names, which may say what the numbers are."""
    shared = frozenset.intersection(*(column.words for column in columns))
    return [word for word in columns[0].key.split("_") if word and word in shared]


def add_up_to_one(columns: Sequence[Column]) -> bool:
    """Say whether most rows of these columns add up to 1, or to 100."""
    rows = np.linspace(0, len(columns[0]) - 1, min(200, len(columns[0]))).astype(np.int64)
    with np.errstate(invalid="ignore", over="ignore"):
        totals = np.sum([column.numbers[rows] for column in columns], axis=0)
    return len(columns) > 1 and are_whole(totals.tolist())


def are_whole(totals: Sequence[float]) -> bool:
    """Say whether most of these totals are 1, or 100."""
    known = np.array([total for total in totals if np.isfinite(total)])
    return known.size > 0 and any(np.mean(abs(known / w - 1) <= 0.0201) >= 0.5 for w in (1, 100))
