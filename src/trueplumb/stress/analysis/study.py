"""All that the suites read: the items, the probes, and a sheet for each model and question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Details, Finding
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.stress.analysis.answers import Answers, Row
from trueplumb.stress.analysis.claims import Case, Claim
from trueplumb.stress.classes import class_sizes, class_tolerance
from trueplumb.stress.findings import Figures, SkippedDetails
from trueplumb.stress.items import Facts
from trueplumb.stress.probes.subjects import AGAIN, MAIN, Probe

SHARE, CHANGE = (0.0, 1.0), (-1.0, 1.0)
PAIRS_REPORTED = 3
NO_ITEMS = "no items"
Results = Iterator[Claim | Finding]
# From the items of a class to their case, if they have one.
CaseOf = Callable[[Bools], Case | None]


@dataclass
class Study:
    """`probes` is empty if the answers came from a file.

    `pairs` is the most items that are shown for what broke a check. `unread` is as in the facts.
    `text_only` models see no question, and `stopped` ones were not sent all of theirs.
    """

    facts: Facts
    probes: Sequence[Probe]
    settings: MeasureSettings
    pairs: int = PAIRS_REPORTED
    unread: int = 0
    text_only: list[str] = field(default_factory=list)
    stopped: list[str] = field(default_factory=list)
    every_sheet: list["Sheet"] = field(default_factory=list)

    def add(self, model: str, rows: Sequence[Row]) -> None:
        """Take a model's answers. All must be added before any is read."""
        sample = [row for row in rows if not (self.probes and self.probes[row.probe].extra)]
        whole = self._sheets(model, rows) if len(sample) < len(rows) else {}
        for name, sheet in self._sheets(model, sample).items():
            self.every_sheet.append(replace(sheet, topped_up=whole.get(name)))

    def _sheets(self, model: str, rows: Sequence[Row]) -> dict[str, "Sheet"]:
        by_name: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            by_name[row.name][row.arm].append(row)
        sheets, items = {}, len(self.facts.ids)
        for name, arms in by_name.items():
            usual = {row.item: row.question for row in arms[MAIN]}
            first = next(row for own in (arms[MAIN], *arms.values()) for row in own)
            answers = {arm: Answers(own, usual, items) for arm, own in arms.items()}
            sheets[name] = Sheet(self, model, name, first.question.type, answers)
        return sheets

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
    def trusted(self) -> Bools:
        """The items whose labels their file does not mark as corrupted."""
        return ~np.array(self.facts.mislabelled, bool)

    @cached_property
    def halves(self) -> tuple[Bools, Bools]:
        """Two halves of the clusters: what is fitted on one is judged on the other."""
        folds = random_folds(self.cluster.size, self.cluster, 2, self.settings.rng("halves"))
        return folds == 1, folds != 1

    def sheets(self, *types: str) -> Iterator["Sheet"]:
        """Yield the sheets of the items' own questions, of these types or of any."""
        for sheet in self.every_sheet:
            own = sheet.name not in self.facts.parts and sheet.name not in self.facts.made
            if own and sheet.main.asked.any() and (not types or sheet.type in types):
                yield sheet

    def bounds(
        self, rows: Bools, low: Floats | Bools, high: Floats | Bools, span: Any = CHANGE
    ) -> Bounds:
        """Bound the mean of some items' terms, which lie from `low` to `high`."""
        least, most = (terms[rows].astype(np.float64) for terms in (low, high))
        return mean_bounds(least, most, self.cluster[rows], span)

    def interval(self, rows: Bools, terms: Floats | Bools, span: Any) -> tuple[float, float]:
        """Bound a figure that gets no verdict."""
        return self.bounds(rows, terms, terms, span)(self.settings.alpha)

    def tried(self, *starts: str) -> bool:
        """Say whether the name of any arm starts in one of these ways."""
        return any(sheet.named(*starts) for sheet in self.every_sheet)

    def unless(self, tried: bool, what: str, reason: str, *, of_text: bool = False) -> Results:
        """Say why a part of a suite, which changes the question or else the text, had no probes."""
        if not of_text and all(sheet.model in self.text_only for sheet in self.every_sheet):
            reason = "text_only"
        if not tried:
            yield skipped(what, reason if self.probes else "not_in_file")


def skipped(what: str, reason: str, *, owed: bool = False) -> Finding:
    """Say that a part of a suite was not tested. One that is `owed` rules a pass out."""
    details, unseen = SkippedDetails(reason=reason).dump(), (reason,) if owed else ()
    return Finding(id="skipped", scope={"what": what}, n=0, details=details, unseen=unseen)


@dataclass(frozen=True)
class Sheet:
    """One model's arms of one question, on the random sample."""

    study: Study
    model: str
    name: str
    type: str
    arms: dict[str, Answers]
    topped_up: "Sheet | None" = None

    @property
    def with_extras(self) -> "Sheet":
        """The same with the extra items of rare classes: fair within a class, and to no average."""
        return self.topped_up or self

    @property
    def scope(self) -> dict[str, str]:
        """The scope of a finding about it."""
        return {"model": self.model, "question": self.name, "type": self.type}

    @property
    def main(self) -> Answers:
        """The answers to the unchanged items."""
        return self.arms[MAIN]

    @property
    def again(self) -> Answers:
        """The answers to the same requests sent a second time or, if none was, the first."""
        return self.arms.get(AGAIN, self.main)

    @cached_property
    def unanswered(self) -> Floats:
        """How often each item got no answer unchanged: 0, a half or 1."""
        return (self.main.failed.astype(np.float64) + self.again.failed) / 2

    @cached_property
    def accuracy(self) -> Floats:
        """How often each item was rightly answered unchanged."""
        return (self.main.right.astype(np.float64) + self.again.right) / 2

    @cached_property
    def by_options(self) -> dict[tuple[str, ...], Ints]:
        """The items that show each list of options, unchanged."""
        items = defaultdict(list)
        for item, question in sorted(self.main.questions.items()):
            items[question.options].append(item)
        return {options: np.array(own) for options, own in items.items()}

    @cached_property
    def classes(self) -> dict[str, tuple[Bools, int]]:
        """Each class's items that were asked, and how many the file has.

        A question that was made from a choice has the classes of that choice.
        """
        if (choice := self.study.facts.made.get(self.name)) is not None:
            return self.sibling(choice).classes
        whole = self.with_extras
        asked = sorted(whole.main.questions.items())
        labelled = [(question, whole.main.truth(item)) for item, question in asked]
        if (sizes := self.study.facts.classes.get(self.name)) is None:
            sizes = class_sizes(labelled)
        labels = np.full(whole.main.asked.size, None)
        labels[whole.main.asked] = [gold for _, gold in labelled]
        return {label: (labels == label, size) for label, size in sizes.items()}

    def sibling(self, name: str) -> "Sheet":
        """Return the same model's sheet of another question."""
        return next(s for s in self.study.every_sheet if (s.model, s.name) == (self.model, name))

    def named(self, *starts: str) -> list[str]:
        """List the arms whose names start in each of these ways."""
        return [arm for start in starts for arm in self.arms if arm.startswith(start)]

    def paired(self, *arms: str) -> Bools:
        """Mark the items that were asked in these arms and unchanged, twice if any was."""
        answers = (self.main, self.again, *(self.arms[arm] for arm in arms))
        return np.asarray(np.all([own.asked for own in answers], axis=0))

    def absent(self, arm: str) -> Bools:
        """Mark the items for which a file of predictions lacks an arm's line.

        A run of our own has none: it skips only what a change would leave as it is.
        """
        lacking = self.main.asked & self.study.trusted & ~self.arms[arm].asked
        return lacking & (not self.study.probes)

    def figure(
        self, id_: str, details: Details, rows: Bools, arm: str | None = None, **fields: Any
    ) -> Finding:
        """Build a finding with no verdict, about some items."""
        scope = self.scope if arm is None else self.scope | {"arm": arm}
        alpha = self.study.settings.alpha if "interval" in fields else None
        n = int(rows.sum())
        return Finding(id=id_, scope=scope, n=n, alpha=alpha, details=details.dump(), **fields)

    def mean(
        self, id_: str, details: Details, rows: Bools, terms: Any, span: Any = SHARE, **fields: Any
    ) -> Finding:
        """Build one whose value is the mean of their terms, with its interval."""
        interval = self.study.interval(rows, terms, span)
        return self.figure(
            id_, details, rows, value=terms[rows].mean(), interval=interval, **fields
        )

    def case(self, name: str, figures: Figures, rows: Bools, terms: Floats, **fields: Any) -> Case:
        """Build the case of a mean. Where a term is not known, it lies from `low` to `high`."""
        low, high = fields.pop("low", terms), fields.pop("high", terms)
        bounds = self.study.bounds(rows, low, high, fields.pop("span", CHANGE))
        return Case(name, float(terms[rows].mean()), int(rows.sum()), bounds, figures, **fields)

    def claim(self, id_: str, cases: Sequence[Case], **fields: Any) -> Claim:
        """Claim that these cases are within the tolerance, or within another `limit`."""
        usual: dict[str, Any] = {"scope": self.scope, "limit": self.study.settings.tolerance}
        return Claim(id=id_, cases=cases, **usual | fields)

    def by_class(self, claim: Claim, ways: Iterable[CaseOf]) -> Claim:
        """Add each of these cases in each class, so that none is lost in the average.

        They read the sheet `with_extras`.
        """
        ways, cases = list(ways), list(claim.classes)
        nothing = Case(NO_ITEMS, 0.0, 0, lambda _: SHARE, Figures())
        for label, (members, size) in self.classes.items():
            own = (way(members) for way in ways) if members.any() else [nothing]
            cases += [case._replace(label=label, among=size) for case in own if case]
        limit = min(claim.class_limit, class_tolerance(claim.limit, len(self.classes)))
        return replace(claim, classes=cases, class_limit=limit)
