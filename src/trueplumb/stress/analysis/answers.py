"""What one model answered to one question in one arm, as arrays over the items."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.questions import Question
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.findings import ShownAnswer

# No answer, or no option that is right; and an option that the unchanged question does not offer.
NONE, ELSEWHERE = -1, -2
_TINY = 1e-300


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

    def __init__(self, rows: Sequence[Row], usual: dict[int, Question], items: int) -> None:
        """`usual` holds each item's unchanged question."""
        at = np.array([row.item for row in rows], np.int64)

        def column(value_of: Callable[[Row], object], blank: float) -> np.ndarray:
            filled = np.full(items, blank)
            filled[at] = list(map(value_of, rows))
            return filled

        self.asked: Bools = column(lambda _: True, False)
        self.sizes: Ints = column(lambda row: len(row.question.options), 0)
        self.gold: Ints = column(lambda row: row.gold, NONE)
        self.place: Ints = column(lambda row: row.chosen, NONE)
        self.confidence: Floats = column(lambda row: row.confidence, np.nan)
        self.sureness: Floats = np.nan_to_num(self.confidence)
        self.truncated: Bools = column(lambda row: row.truncated, False)
        self.kind: Ints = column(lambda row: row.kind, NONE)
        self.seconds: Floats = column(lambda row: row.seconds, np.nan)
        self.usd: Floats = column(lambda row: row.usd, np.nan)
        self.probe: Ints = column(lambda row: row.probe, NONE)
        self.no_reply: Bools = column(lambda row: row.failure in ("error", "over_limit"), False)
        self.questions = {row.item: row.question for row in rows}
        self.failures = Counter(row.failure for row in rows if row.failure)
        self.answered: Bools = self.place != NONE
        self.failed: Bools = self.asked & ~self.answered
        self.right: Bools = self.answered & (self.place == self.gold)

        width = max((len(question.options) for question in usual.values()), default=2)
        self.chosen: Ints = self.place.copy()
        self.level: Floats = np.full(items, np.nan)
        self.stated: Floats = np.full((items, width), np.nan)
        alike = defaultdict(list)
        for row in rows:
            shown = row.question
            # The negation of a question with named sides has "no" and "yes" in their places.
            base = shown if shown.type == "noul" else usual.get(row.item, shown)
            alike[shown.options, base.options].append(row)
        for options, own in alike.items():
            self._align(own, *options, usual)
        self.whole: Bools = ~np.isnan(self.stated[:, 0])
        self.tied: Bools = (self.stated == self.stated.max(axis=1, keepdims=True)).sum(axis=1) > 1

    def _align(
        self, rows: Sequence[Row], shown: Sequence[str], base: Sequence[str], usual: Container[int]
    ) -> None:
        """Carry answers from the options that were shown over to the unchanged ones."""
        items = [row.item for row in rows]
        place, places = self.place[items], {option: at for at, option in enumerate(base)}
        self.level[items] = np.where(place == NONE, np.nan, place / (len(shown) - 1))
        # With NONE at the end, where NONE indexes.
        among = np.array([*(places.get(option, ELSEWHERE) for option in shown), NONE])
        self.gold[items], self.chosen[items] = among[self.gold[items]], among[place]
        if not (whole := {row.item: row.stated for row in rows if row.stated is not None}):
            return
        own, stated = np.array(list(whole)), np.array(list(whole.values()), np.float64)
        totals = np.maximum(stated.sum(axis=1), _TINY)
        self.level[own] = stated @ np.linspace(0, 1, len(shown)) / totals
        if set(shown) == set(base):
            based = np.array([item in usual for item in whole])
            self.stated[own[based]] = 0.0
            self.stated[np.ix_(own[based], among[:-1])] = stated[based]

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
