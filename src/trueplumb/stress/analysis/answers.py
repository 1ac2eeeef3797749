"""What one model answered to one question in one arm, as arrays over the items."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.findings import ShownAnswer

# No answer, or no option that is right; and an option that the unchanged question does not offer.
NONE, ELSEWHERE = -1, -2
_TINY = 1e-300
_NO_REPLY = ("error", "over_limit")


class Row(NamedTuple):
    """One answer. `gold` and `chosen` are places among the options of its `question`.

    `stated` is a whole distribution, if there is one. `probe` is NONE for an answer from a file.
    """

    item: int
    name: str
    arm: str
    question: Question
    gold: int
    chosen: int
    confidence: float = np.nan
    stated: Sequence[float] | None = None
    failure: str | None = None
    truncated: bool = False
    kind: int = NONE
    seconds: float = np.nan
    usd: float = np.nan
    probe: int = NONE


class Answers:
    """One arm, with an entry for every item; what is not known is NONE or NaN.

    `gold`, `chosen` and the columns of `stated` follow the unchanged question's options, and
    `place` the `sizes` that were shown. `level` is the expected place among those, from 0 to 1.
    `no_reply` marks the failures in which the model said nothing at all, `whole` the items with a
    whole distribution over the unchanged options, and `tied` those with several most probable.
    `sureness` is the `confidence`, with 0 where there is none.
    """

    def __init__(
        self, rows: Sequence[Row], usual: dict[int, Question], items: int, width: int
    ) -> None:
        """`usual` holds each item's unchanged question, with at most `width` options."""
        columns = zip(*rows, strict=True) if rows else [()] * len(Row._fields)
        own: dict[str, Any] = dict(zip(Row._fields, columns, strict=True))
        at = np.array(own["item"], np.int64)

        def column(values: Sequence[object], blank: float) -> np.ndarray:
            filled = np.full(items, blank)
            filled[at] = values
            return filled

        shown = [question.options for question in own["question"]]
        self.asked: Bools = column([True], False)
        self.sizes: Ints = column(list(map(len, shown)), 0)
        self.gold: Ints = column(own["gold"], NONE)
        self.place: Ints = column(own["chosen"], NONE)
        self.confidence: Floats = column(own["confidence"], np.nan)
        self.sureness: Floats = np.nan_to_num(self.confidence)
        self.truncated: Bools = column(own["truncated"], False)
        self.kind: Ints = column(own["kind"], NONE)
        self.seconds: Floats = column(own["seconds"], np.nan)
        self.usd: Floats = column(own["usd"], np.nan)
        self.probe: Ints = column(own["probe"], NONE)
        self.no_reply: Bools = column([why in _NO_REPLY for why in own["failure"]], False)
        self.questions: dict[int, Question] = dict(zip(own["item"], own["question"], strict=True))
        self.failures = Counter[str](filter(None, own["failure"]))
        self.answered: Bools = self.place != NONE
        self.failed: Bools = self.asked & ~self.answered
        self.right: Bools = self.answered & (self.place == self.gold)

        self.chosen: Ints = self.place.copy()
        self.level: Floats = np.full(items, np.nan)
        self.stated: Floats = np.full((items, width), np.nan)
        # The negation of a question with named sides has "no" and "yes" in their places.
        bases = [
            q if q.type == "noul" else usual.get(item, q) for item, q in self.questions.items()
        ]
        self._align(at, shown, [question.options for question in bases], own["stated"], usual)
        self.whole: Bools = ~np.isnan(self.stated[:, 0])
        self.tied: Bools = (self.stated == self.stated.max(axis=1, keepdims=True)).sum(axis=1) > 1

    def _align(
        self,
        at: Ints,
        shown: Sequence[tuple[str, ...]],
        bases: Sequence[tuple[str, ...]],
        stated: Sequence[Sequence[float] | None],
        usual: Container[int],
    ) -> None:
        """Carry answers from the options that were shown over to the unchanged ones."""
        kinds: dict[tuple[tuple[str, ...], ...], int] = {}
        kind = np.array(
            [kinds.setdefault(key, len(kinds)) for key in zip(shown, bases, strict=True)]
        )
        if not kinds:
            return
        # With NONE at the end, where NONE indexes.
        among, same = np.full((len(kinds), self.sizes.max() + 1), NONE), np.zeros(len(kinds), bool)
        for number, (options, base) in enumerate(kinds):
            places = {option: place for place, option in enumerate(base)}
            among[number, : len(options)] = [places.get(option, ELSEWHERE) for option in options]
            same[number] = places.keys() == set(options)
        place, sizes = self.place[at], self.sizes[at]
        self.level[at] = np.where(place == NONE, np.nan, place / (sizes - 1))
        self.gold[at], self.chosen[at] = among[kind, self.gold[at]], among[kind, place]
        whole = np.array([own is not None for own in stated])
        based = same[kind] & [item in usual for item in at.tolist()]
        for size in np.unique(sizes[whole]).tolist():
            rows = np.flatnonzero(whole & (sizes == size))
            own = np.array([stated[row] for row in rows.tolist()], np.float64)
            self.level[at[rows]] = (
                own @ np.linspace(0, 1, size) / np.maximum(own.sum(axis=1), _TINY)
            )
            own, rows = own[based[rows]], rows[based[rows]]
            self.stated[at[rows]] = 0.0
            self.stated[at[rows, None], among[kind[rows], :size]] = own

    def options(self, item: int) -> tuple[str, ...]:
        """Return the options that an item showed."""
        return self.questions[item].options

    def truth(self, item: int) -> str | None:
        """Return an item's true option, if it has one. The arm must keep the unchanged options."""
        return self.options(item)[self.gold[item]] if self.gold[item] >= 0 else None

    def shown(self, item: int) -> ShownAnswer:
        """Return an item's answer as a witness shows it."""
        place, sure = self.place[item], self.confidence[item]
        return ShownAnswer(
            answer=None if place == NONE else self.options(item)[place],
            probability=None if np.isnan(sure) else sure,
            right=None if NONE in (place, self.gold[item]) else bool(self.right[item]),
        )
