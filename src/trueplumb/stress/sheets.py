"""What one model answered to one question, arm by arm, as arrays over the items."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, cast

import numpy as np

from trueplumb.phrases import quoted
from trueplumb.questions import Question, QuestionType
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.probes import AGAIN, MAIN

# No answer, or no option that is right; and an option that the unchanged question does not offer.
NONE, ELSEWHERE = -1, -2
_TINY = 1e-300
_NO_REPLY = ("error", "over_limit")


class Row(NamedTuple):
    """One answer. `question` is a place in the run's table, and `gold` and `chosen` in its options.

    `stated` is a whole distribution, if there is one. `probe` is NONE for an answer from a file.
    """

    item: int
    name: str
    arm: str
    question: int
    gold: int
    chosen: int
    confidence: float
    stated: Sequence[float] | None
    failure: str | None
    truncated: bool
    kind: int
    seconds: float
    usd: float
    probe: int


@dataclass(frozen=True)
class Answers:
    """One arm, with an entry for every item; what is not known is NONE or NaN.

    `gold`, `chosen` and the columns of `stated` follow the unchanged question's options, and
    `place` those that were shown. `level` is the expected place on the scale shown, from 0 to 1.
    `no_reply` marks the failures in which the model said nothing at all.
    """

    asked: Bools
    question: Ints
    gold: Ints
    chosen: Ints
    place: Ints
    right: Bools
    confidence: Floats
    stated: Floats
    level: Floats
    truncated: Bools
    kind: Ints
    seconds: Floats
    usd: Floats
    probe: Ints
    failures: Counter[str]
    no_reply: Bools

    @cached_property
    def answered(self) -> Bools:
        """Which items got a usable answer."""
        return np.asarray(self.place != NONE)

    @cached_property
    def failed(self) -> Bools:
        """Which items were asked, and got none."""
        return self.asked & ~self.answered

    @cached_property
    def tied(self) -> Bools:
        """Which items have several most probable options."""
        return np.asarray((self.stated == self.stated.max(axis=1, keepdims=True)).sum(axis=1) > 1)

    @cached_property
    def whole(self) -> Bools:
        """Which items have a whole distribution over the unchanged options."""
        return ~np.isnan(self.stated[:, 0])


@dataclass(frozen=True)
class Sheet:
    """One model's arms of one question, on the random sample. `questions` is the run's table."""

    model: str
    name: str
    type: QuestionType
    arms: dict[str, Answers]
    questions: Sequence[Question]
    topped_up: "Sheet | None" = None

    @property
    def with_extras(self) -> "Sheet":
        """The same with the extra items of rare classes: fair within a class, and to no average."""
        return self.topped_up or self

    @property
    def title(self) -> str:
        """The question's name, as a sentence holds it."""
        return quoted(self.name)

    @property
    def main(self) -> Answers:
        """The answers to the unchanged items."""
        return self.arms[MAIN]

    @property
    def again(self) -> Answers | None:
        """The answers to the same requests, sent a second time."""
        return self.arms.get(AGAIN)

    @cached_property
    def unanswered(self) -> Floats:
        """How often each item got no answer unchanged: 0, a half or 1."""
        return (self.main.failed.astype(np.float64) + (self.again or self.main).failed) / 2

    @cached_property
    def by_options(self) -> list[tuple[tuple[str, ...], Ints]]:
        """Each list of options that the unchanged items show, with those items."""
        items: dict[tuple[str, ...], list[int]] = {}
        for item, at in enumerate(self.main.question.tolist()):
            if at != NONE:
                items.setdefault(self.questions[at].options, []).append(item)
        return [(options, np.array(own)) for options, own in items.items()]

    def options(self, item: int, answers: Answers | None = None) -> tuple[str, ...]:
        """Return the options that an item showed, unchanged or in an arm."""
        return self.questions[int((answers or self.main).question[item])].options

    def sizes(self, answers: Answers | None = None) -> Ints:
        """Return how many options each item showed; 0 if it was not asked."""
        used, member = np.unique((answers or self.main).question, return_inverse=True)
        return np.array([len(self.questions[at].options) * (at >= 0) for at in used])[member]

    def named(self, start: str) -> list[str]:
        """List the arms whose names start so."""
        return [arm for arm in self.arms if arm.startswith(start)]

    def paired(self, arm: str) -> Bools:
        """Mark the items that were asked in an arm and unchanged, twice if any was."""
        return self.arms[arm].asked & self.main.asked & (self.again or self.main).asked


def sheets_of(
    model: str,
    rows: Iterable[Row],
    questions: Sequence[Question],
    items: int,
    extra: Collection[int] = (),
) -> list[Sheet]:
    """Sort one model's answers by question and arm. The `extra` probes are outside the sample."""
    if extra:
        rows = list(rows)
        topped_up = {sheet.name: sheet for sheet in sheets_of(model, rows, questions, items)}
        sample = sheets_of(model, (r for r in rows if r.probe not in extra), questions, items)
        return [replace(sheet, topped_up=topped_up[sheet.name]) for sheet in sample]
    sorted_: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        sorted_[row.name][row.arm].append(row)
    sheets = []
    for name, arms in sorted_.items():
        base = {row.item: row.question for row in arms[MAIN]}
        width = max((len(questions[at].options) for at in set(base.values())), default=2)
        first = next(row for own in (arms[MAIN], *arms.values()) for row in own)
        answers = {arm: _answers(own, base, questions, (items, width)) for arm, own in arms.items()}
        type_ = cast("QuestionType", questions[first.question].type)
        sheets.append(Sheet(model, name, type_, answers, questions))
    return sheets


def _answers(
    rows: Sequence[Row], base: dict[int, int], questions: Sequence[Question], shape: tuple[int, int]
) -> Answers:
    at = np.array([row.item for row in rows], np.int64)

    def column(field: str, blank: float) -> np.ndarray:
        filled = np.full(shape[0], blank)
        filled[at] = list(map(attrgetter(field), rows))
        return filled

    asked, stated, level = (
        np.zeros(shape[0], bool),
        np.full(shape, np.nan),
        np.full(shape[0], np.nan),
    )
    asked[at] = True
    gold, place = column("gold", NONE), column("chosen", NONE)
    right, chosen = (place == gold) & (place != NONE), place.copy()
    for (shown, usual), alike in _by_options(rows, base, questions).items():
        items = [row.item for row in alike]
        level[items] = np.where(place[items] == NONE, np.nan, place[items] / (len(shown) - 1))
        places = {option: at for at, option in enumerate(usual)}
        # With NONE at the end, where NONE indexes.
        among = np.array([*(places.get(option, ELSEWHERE) for option in shown), NONE])
        gold[items], chosen[items] = among[gold[items]], among[place[items]]
        if not (whole := {row.item: row.stated for row in alike if row.stated is not None}):
            continue
        own, given = np.array(list(whole)), np.array(list(whole.values()), np.float64)
        level[own] = given @ np.linspace(0, 1, len(shown)) / np.maximum(given.sum(axis=1), _TINY)
        if set(shown) == set(usual) and (based := np.array([i in base for i in whole])).any():
            stated[own[based]] = 0.0
            stated[np.ix_(own[based], among[:-1])] = given[based]
    return Answers(
        asked=asked,
        question=column("question", NONE),
        gold=gold,
        chosen=chosen,
        place=place,
        right=right,
        confidence=column("confidence", np.nan),
        stated=stated,
        level=level,
        truncated=column("truncated", False),
        kind=column("kind", NONE),
        seconds=column("seconds", np.nan),
        usd=column("usd", np.nan),
        probe=column("probe", NONE),
        failures=Counter(row.failure for row in rows if row.failure),
        no_reply=np.isin(np.arange(shape[0]), [r.item for r in rows if r.failure in _NO_REPLY]),
    )


def _by_options(
    rows: Sequence[Row], base: dict[int, int], questions: Sequence[Question]
) -> dict[tuple[tuple[str, ...], tuple[str, ...]], list[Row]]:
    """Group answers by the options that they were shown, and by those of the unchanged item."""
    groups = defaultdict(list)
    for row in rows:
        shown = questions[row.question]
        # The negation of a question with named sides has "no" and "yes" in their places.
        usual = shown if shown.type == "noul" else questions[base.get(row.item, row.question)]
        groups[shown.options, usual.options].append(row)
    return groups
