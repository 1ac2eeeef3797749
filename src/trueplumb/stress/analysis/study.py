"""All that the suites read: the items, the probes, and a sheet for each model and question."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from operator import attrgetter, eq
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Details, Finding, Floor
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.prompts import as_text
from trueplumb.phrases import shortened
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.bootstrap import random_folds
from trueplumb.stats.groups import renumbered
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.stats.tails import Z95
from trueplumb.stress.analysis.answers import NONE, Answers, Row
from trueplumb.stress.analysis.claims import Case, Claim, Terms
from trueplumb.stress.classes import class_sizes, class_tolerance
from trueplumb.stress.findings import Figures, SkippedDetails, Witness
from trueplumb.stress.items import Facts, ask_and_policy, grouped
from trueplumb.stress.probes import AGAIN, MAIN, Probe
from trueplumb.stress.rounds.course import Course

SHARE, CHANGE = (0.0, 1.0), (-1.0, 1.0)
PAIRS_REPORTED = 3
NO_ITEMS = "no items"
NOTHING = Case(NO_ITEMS, 0.0, 0, lambda _: SHARE, Figures())
Results = Iterator[Claim | Finding]
# From the items of a class to their case, if they have one.
CaseOf = Callable[[Bools], Case | None]
# The scores of the surface learners, by question and items.
Learned = dict[tuple[str, bytes], dict[str, Floats]]
_Arms = dict[str, list[Row]]
# The most characters of a text that a witness shows.
WIDTH = 300


class Study:
    """`probes` is empty if the answers came from a file. `unread` is as in the facts.

    Attributes:
        figures: Whether the figures that get no verdict are wanted.
        courses: How far each model was asked, if it was asked in rounds.
        lines: The answers that came from a file.
        pairs: The most items that are shown for what broke a check.
        text_only: The models that see no question.
        stopped: The models that were not sent all of theirs.
        asked: The items that any model was asked about: all of them, unless a run stopped.
        trusted: The items whose labels their file does not mark as corrupted.
        halves: Two halves of the clusters. What is fitted on one is judged on the other.
    """

    def __init__(
        self, facts: Facts, probes: Sequence[Probe], settings: MeasureSettings, unread: int = 0
    ) -> None:
        self.facts, self.probes, self.settings, self.unread = facts, probes, settings, unread
        self.pairs, self.text_only, self.stopped = PAIRS_REPORTED, list[str](), list[str]()
        self.learned: Learned = {}
        self.every_sheet: list[Sheet] = []
        self.figures, self.courses, self.lines = True, dict[str, Course](), 0
        self.asked, self.trusted = np.zeros(len(facts.ids), bool), ~np.array(facts.mislabelled)
        self.cluster = renumbered(np.array(facts.clusters))
        folds = random_folds(self.cluster.size, self.cluster, 2, settings.rng("halves"))
        self.halves = folds == 1, folds != 1

    def add(self, model: str, rows: Sequence[Row], course: Course | None = None) -> None:
        """Take a model's answers. All must be added before any is read."""
        self.courses |= {model: course} if course else {}
        for name, own in grouped(rows, attrgetter("name")).items():
            sample = every = grouped(own, attrgetter("arm"))
            if course:
                read = {arm: course.read(name, arm) for arm in every}
                sample, every = [_kept(every, {a: read[a][at] for a in read}) for at in range(2)]
            if sample:
                self.every_sheet.append(sheet := Sheet(self, model, sample))
                sheet.with_extras = (
                    sheet if every == sample else Sheet(self, model, every or sample)
                )
                self.asked[[row.item for row in own]] = True

    def usual(self, items: Bools) -> int:
        """Count some items, but for the spare ones."""
        for course in self.courses.values():
            items = items & (course.layout.item_stage <= course.layout.looks.usual)
        return int(items.sum())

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

    def tried(self, *starts: str) -> bool:
        """Say whether the name of any arm starts in one of these ways."""
        return any(sheet.named(*starts) for sheet in self.every_sheet)

    def unless(self, tried: bool, what: str, reason: str, *, of_text: bool = False) -> Results:
        """Say why a part of a suite, which changes the question or else the text, had no probes."""
        if not of_text and all(sheet.model in self.text_only for sheet in self.every_sheet):
            reason = "text_only"
        if not tried:
            yield skipped(what, reason if self.probes else "not_in_file")


def _kept(arms: _Arms, probes: dict[str, set[int]]) -> _Arms:
    kept = {arm: [row for row in rows if row.probe in probes[arm]] for arm, rows in arms.items()}
    return {arm: rows for arm, rows in kept.items() if rows}


def means(rows: Bools, **terms: Floats | Bools | None) -> dict[str, Any]:
    """Return each one's mean over some items."""
    return {name: None if own is None else own[rows].mean() for name, own in terms.items()}


def by_chance(variance: float, n: float, mean: float = 0.0) -> Floor:
    """Return the floor of a mean of so many terms, given the variance of their sum."""
    return Floor(mean=mean, p95=mean + Z95 * variance**0.5 / n)


def skipped(what: str, reason: str, *, owed: bool = False) -> Finding:
    """Say that a part of a suite was not tested. One that is `owed` rules a pass out."""
    details, unseen = SkippedDetails(reason=reason).dump(), (reason,) if owed else ()
    return Finding(id="skipped", scope={"what": what}, n=0, details=details, unseen=unseen)


class Sheet:
    """One model's arms of one question, on the random sample.

    Attributes:
        main: The answers to the unchanged items.
        again: Those to the same requests if they were sent `twice`, or else the first ones.
        accuracy: How often each item was rightly answered unchanged: 0, a half or 1.
        unanswered: How often it got no answer, likewise.
        with_extras: The same with the extra items of rare classes: fair within a class, and to no
            average.
    """

    def __init__(self, study: Study, model: str, arms: _Arms) -> None:
        first, arms = arms.get(MAIN, next(iter(arms.values())))[0], {MAIN: []} | arms
        usual = {row.item: row.question for row in arms[MAIN]}
        self.study, self.model, self.name, self.type = study, model, first.name, first.question.type
        self.scope = {"model": model, "question": self.name, "type": self.type}
        shape = study.asked.size, max((len(own.options) for own in usual.values()), default=2)
        self.arms = {arm: Answers(own, usual, *shape) for arm, own in arms.items()}
        self.main, self.twice, self.with_extras = self.arms[MAIN], AGAIN in arms, self
        self.again = self.arms.get(AGAIN, self.main)
        self.accuracy = np.mean([self.main.right, self.again.right], axis=0)
        self.unanswered = np.mean([self.main.failed, self.again.failed], axis=0)

    @cached_property
    def by_options(self) -> dict[tuple[str, ...], Ints]:
        """The items that show each list of options, unchanged."""
        items = grouped(sorted(self.main.questions), self.main.options)
        return {options: np.array(own) for options, own in items.items()}

    @cached_property
    def classes(self) -> dict[str, tuple[Bools, int]]:
        """Each class's items that were asked, and how many the file has.

        A question that was made from a choice has the classes of that choice.
        """
        if self.name in self.study.facts.made:
            return choice.classes if (choice := self.made_of()) else {}
        main = self.with_extras.main
        labelled = [(main.questions[item], main.truth(item)) for item in sorted(main.questions)]
        sizes = self.study.facts.classes.get(self.name)
        labels = np.full(main.asked.size, None)
        labels[main.asked] = [gold for _, gold in labelled]
        sizes = class_sizes(labelled) if sizes is None else sizes
        return {label: (labels == label, size) for label, size in sizes.items()}

    def made_of(self) -> "Sheet | None":
        """Return the sheet of the choice that this question was made from, if that was answered."""
        key = self.model, self.study.facts.made.get(self.name)
        return next((own for own in self.study.every_sheet if (own.model, own.name) == key), None)

    def named(self, *starts: str) -> list[str]:
        """List the arms whose names start in each of these ways."""
        return [arm for start in starts for arm in self.arms if arm.startswith(start)]

    def paired(self, *arms: str) -> Bools:
        """Mark the items that were asked in these arms and unchanged, twice if any was."""
        answers = (self.main, self.again, *(self.arms[arm] for arm in arms))
        return np.asarray(np.all([own.asked for own in answers], axis=0))

    def reached(self, *arms: str) -> Bools:
        """Mark the items that the asking of these arms has come to, whether they change or not."""
        course = self.study.courses.get(self.model)
        return course.reached(self.name, arms) if course else np.ones(self.main.asked.size, bool)

    def shares(self, *arms: str) -> tuple[float, float]:
        """Return the shares of an error rate that a lower and an upper bound on these arms have."""
        course = self.study.courses.get(self.model)
        return course.look(self.name, arms).shares() if course else (1.0, 1.0)

    def interval(
        self, rows: Bools, terms: Floats | Bools, span: Any, arms: Sequence[str] = ()
    ) -> tuple[float, float]:
        """Bound a figure that gets no verdict. It allows for where a check stopped these `arms`."""
        bounds, alpha = self.study.bounds(rows, terms, terms, span), self.study.settings.alpha
        below, above = self.shares(*arms)
        return bounds(alpha * below)[0], bounds(alpha * above)[1]

    def absent(self, arm: str) -> Bools:
        """Mark the items for which a file of predictions lacks an arm's line.

        A run of our own has none: it skips only what a change would leave as it is.
        """
        lacking: Bools = self.main.asked & self.study.trusted & ~self.arms[arm].asked
        return lacking & (not self.study.probes)

    def figure(
        self, id_: str, details: Details, rows: Bools, arm: str | None = None, **fields: Any
    ) -> Finding:
        """Build a finding with no verdict, about some items."""
        alpha = self.study.settings.alpha if "interval" in fields else None
        fields.setdefault("scope", self.scope | ({"arm": arm} if arm else {}))
        return Finding(id=id_, n=int(rows.sum()), alpha=alpha, details=details.dump(), **fields)

    def mean(
        self, id_: str, details: Details, rows: Bools, terms: Any, span: Any = SHARE, **fields: Any
    ) -> Finding:
        """Build one whose value is the mean of their terms, with its interval, given any `arms`."""
        interval = self.interval(rows, terms, span, fields.pop("arms", ()))
        return self.figure(
            id_, details, rows, value=terms[rows].mean(), interval=interval, **fields
        )

    def case(self, name: str, figures: Figures, rows: Bools, terms: Floats, **fields: Any) -> Case:
        """Build the case of a mean. Where a term is not known, it lies from `low` to `high`."""
        low, high = fields.pop("low", terms), fields.pop("high", terms)
        bounds = self.study.bounds(rows, low, high, fields.pop("span", CHANGE))
        fields["terms"] = Terms(rows, terms, high)
        fields.setdefault("arms", (name,) if name in self.arms and name != MAIN else ())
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
        for label, (members, size) in self.classes.items():
            own = (way(members) for way in ways) if members.any() else [NOTHING]
            cases += [case._replace(label=label, among=size) for case in own if case]
        limit = min(claim.class_limit, class_tolerance(claim.limit, len(self.classes)))
        return replace(claim, classes=cases, class_limit=limit, by_class=True)

    def witnesses(
        self, broke: Bools, after: Answers | None = None, before: Answers | None = None
    ) -> Callable[[], list[Witness]]:
        """Return a way to show a few marked items: first those rightly and surely answered."""
        first, probes = before or self.main, self.study.probes

        def witness(item: int) -> Witness:
            texts: dict[str, Any] = {}
            if first.probe[item] != NONE:
                probe = probes[first.probe[item]]
                texts["text"] = shortened(as_text(probe.state), WIDTH)
                texts |= _change(self.name, probe, probes[after.probe[item]]) if after else {}
            id_, gold = self.study.facts.ids[item], first.truth(item)
            then = after.shown(item) if after else None
            return Witness(item=id_, gold=gold, before=first.shown(item), after=then, **texts)

        def shown() -> list[Witness]:
            items = np.flatnonzero(broke)
            order = np.lexsort((-first.sureness[items], ~first.right[items]))
            # A file may hold one text many times, and it is shown once.
            distinct: dict[object, int] = {}
            for item in items[order].tolist():
                at = first.probe[item]
                distinct.setdefault(item if at == NONE else as_text(probes[at].state), item)
            return list(map(witness, list(distinct.values())[: self.study.pairs]))

        return shown


def _change(name: str, first: Probe, second: Probe) -> dict[str, Any]:
    if second.state != first.state:
        was, now = as_text(first.state), as_text(second.state)
        if len(now) > len(was) + 2 * WIDTH and (at := now.find(was.strip("{}[] \n"))) >= 0:
            return {"kind": "padded", "parts": [f"{at:,}", f"{len(now):,}"]}
        start = max(sum(takewhile(bool, map(eq, was, now))) - WIDTH // 3, 0)
        return {"change": ("…" if start else "") + shortened(now[start:], WIDTH)}
    fellows = [put.question for own, put in second.asked.items() if own != name]
    if others := [*fellows, *second.beside.values()]:
        return {"kind": "beside", "parts": [ask_and_policy(other)[0] for other in others]}
    old, new = first.asked[name].question, second.asked[name].question
    asked, ask = ask_and_policy(old)[0], ask_and_policy(new)[0]
    gone = [option for option in old.options if option not in new.options]
    if ask != asked:
        kind, parts = "reworded", [shortened(ask, WIDTH)]
    elif new.type != old.type:
        kind, parts = "as_choice", []
    else:
        kind, parts = ("gone", gone) if len(gone) == 1 else ("options", list(new.options))
    return {"asked": shortened(asked, WIDTH), "kind": kind, "parts": parts}
