"""All that the suites read: the items, the probes, and every model's sheets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import mean_bounds
from trueplumb.stress.classes import class_sizes
from trueplumb.stress.items import Costs
from trueplumb.stress.probes import Probe
from trueplumb.stress.sheets import Sheet

SHARE, CHANGE = (0.0, 1.0), (-1.0, 1.0)
PAIRS_REPORTED = 3
SEES_ONLY_TEXT = "the model sees only the text, and no question or option"


class Worded(NamedTuple):
    """Where some wordings came from, and those of the first item."""

    source: str
    asks: list[str]


class Members(NamedTuple):
    """The items of a class that were asked, and how many the file has."""

    asked: Bools
    size: int


class Facts(BaseModel):
    """What is known of the items besides their probes. The lists have an entry for each.

    `parts` maps a question to the one that it helps to answer, and `made` to the choice that it was
    made from. `wordings` holds each question's other wordings, by kind. Items that are
    `without_shortcuts` claim that only reading the question can answer it. The items were drawn
    from `usable` ones, which `classes` counts by question and label; without those, from no others.
    `unread` counts the rows that could not be used, and that could hide a fault.
    """

    ids: list[str]
    clusters: list[int]
    mislabelled: list[bool]
    parts: dict[str, str] = {}
    made: dict[str, str] = {}
    costs: Costs = {}
    wordings: dict[str, dict[str, Worded]] = {}
    without_shortcuts: bool = False
    usable: int | None = None
    classes: dict[str, dict[str, int]] = {}
    unread: int | None = None


@dataclass(frozen=True)
class Study:
    """`probes` is empty if the answers came from a file. `text_only` models see no question.

    `pairs` is the most items that are shown for what broke a check. `unread` is as in the facts.
    `unasked` counts each model's questions that were not sent.
    """

    facts: Facts
    probes: Sequence[Probe]
    every_sheet: Sequence[Sheet]
    settings: MeasureSettings
    text_only: Sequence[str] = ()
    pairs: int = PAIRS_REPORTED
    unread: int = 0
    unasked: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def asked(self) -> Bools:
        """The items that any model was asked about, which are all of them unless a run stopped."""
        arms = (own.asked for sheet in self.every_sheet for own in sheet.with_extras.arms.values())
        return reduce(np.logical_or, arms, np.zeros(len(self.facts.ids), bool))

    @cached_property
    def cluster(self) -> Ints:
        """Each item's cluster, numbered from 0."""
        return renumbered(np.array(self.facts.clusters))

    @cached_property
    def classes(self) -> dict[tuple[str, str], dict[str, Members]]:
        """The classes of each model's questions. A question made from a choice has the choice's."""
        found = {(s.model, s.name): self._members(s.with_extras) for s in self.every_sheet}
        made = self.facts.made
        return {(m, name): found.get((m, made.get(name, name)), {}) for m, name in found}

    def _members(self, sheet: Sheet) -> dict[str, Members]:
        main, items = sheet.main, np.flatnonzero(sheet.main.asked)
        questions = [sheet.questions[at] for at in main.question[items].tolist()]
        labels = [
            question.options[gold] if gold >= 0 else None
            for question, gold in zip(questions, main.gold[items].tolist(), strict=True)
        ]
        if (sizes := self.facts.classes.get(sheet.name)) is None:
            sizes = class_sizes(zip(questions, labels, strict=True))
        numbers, number = {label: at for at, label in enumerate(sizes)}, np.full(main.gold.size, -1)
        number[items] = [-1 if label is None else numbers.get(label, -1) for label in labels]
        return {label: Members(number == at, sizes[label]) for label, at in numbers.items()}

    @cached_property
    def trusted(self) -> Bools:
        """The items whose labels their file does not mark as corrupted."""
        return ~np.array(self.facts.mislabelled, bool)

    @cached_property
    def half(self) -> Bools:
        """One half of the clusters: what is fitted on it is judged on the other, and back."""
        folds = random_folds(self.cluster.size, self.cluster, 2, self.settings.rng("halves"))
        return np.asarray(folds == 1)

    def sheets(self, *types: str) -> Iterator[Sheet]:
        """Yield the sheets of the items' own questions, of these types or of any."""
        for sheet in self.every_sheet:
            own = sheet.name not in self.facts.parts and sheet.name not in self.facts.made
            if own and sheet.main.asked.any() and (not types or sheet.type in types):
                yield sheet

    def absent(self, sheet: Sheet, arm: str) -> Bools:
        """Mark the items for which a file of predictions lacks an arm's line.

        A run of our own has none: it skips only what a change would leave as it is.
        """
        return sheet.main.asked & self.trusted & ~sheet.arms[arm].asked & (not self.probes)

    def interval(
        self, terms: Floats | Bools, rows: Bools, span: tuple[float, float] = SHARE
    ) -> tuple[float, float]:
        """Bound a figure that gets no verdict: the mean of some items' terms."""
        own = terms[rows].astype(np.float64)
        return mean_bounds(own, own, self.cluster[rows], span)(self.settings.alpha)

    def unless(
        self, start: str, what: str, why: str, *, of_text: bool = False
    ) -> Iterator[Finding]:
        """Say that a part of a suite was skipped, unless some arm's name starts so."""
        if not any(sheet.named(start) for sheet in self.every_sheet):
            yield self.skipped(what, why, of_text=of_text)

    def skipped(self, what: str, why: str, *, of_text: bool = False) -> Finding:
        """Say why a part of a suite, which changes the question or else the text, had no probes."""
        if not of_text and all(sheet.model in self.text_only for sheet in self.every_sheet):
            why = SEES_ONLY_TEXT
        return self.lacking(what, why if self.probes else "the file holds no such answers")

    def lacking(self, what: str, why: str) -> Finding:
        """Say why a part of a suite cannot apply."""
        text = f"{what} was not tested: {why}."
        return Finding(id="skipped", scope={"what": what}, n=0, text=text, details={"why": why})

    def owing(self, what: str, why: str) -> Finding:
        """Say why a check that does apply lacks the answers for it, which rules a pass out."""
        found = self.lacking(what, why)
        return found.model_copy(update={"unseen": (found.text,)})


def scope_of(sheet: Sheet, **more: str) -> dict[str, str]:
    """Return the scope of a finding about a sheet."""
    return {"model": sheet.model, "question": sheet.name, "type": sheet.type, **more}


def figure_of(sheet: Sheet, id_: str, text: str, arm: str | None = None, **fields: Any) -> Finding:
    """Build a finding about a sheet, or one of its arms, that has no verdict."""
    scope = scope_of(sheet) if arm is None else scope_of(sheet, arm=arm)
    return Finding(id=id_, scope=scope, text=text, **fields)
