"""Two models' answers to the items that their runs share, and how much worse each item got."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from trueplumb.models.prompts import as_text
from trueplumb.predictions.groups import joined_groups
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.bins import cuts_of, equal_width_edges
from trueplumb.stats.paired import Bounds, mean_bounds
from trueplumb.stress.analysis.answers import Answers
from trueplumb.stress.analysis.claims import Case, Claim, Terms
from trueplumb.stress.analysis.study import CHANGE, Study

# Each item's probability, and whether what it is of came true.
_Stated = tuple[Floats, Bools]


class Side:
    """One model of a run, with its sheets by question. Its `samples` hold no extra items.

    Its `claims` go by what two runs can share of their scopes. `failing` holds the identities of
    the cases that fail in its own run.
    """

    def __init__(self, name: str, model: str, study: Study) -> None:
        self.name, self.model, self.study = name, model, study
        self.samples = {own.name: own for own in study.every_sheet if own.model == model}
        self.sheets = {name: own.with_extras for name, own in self.samples.items()}
        self.course, self.failing = study.courses.get(model), set[int]()
        self.claims: dict[tuple[tuple[str, str], ...], Claim] = {}
        self.questions = [own.name for own in study.sheets() if own.model == model]

    def keys(self, questions: Sequence[str], *, by_text: bool) -> dict[object, int]:
        """Know each item by its true labels and its text or id, and a repeat by its number."""
        mains, seen = [self.sheets[name].main for name in questions], Counter[object]()
        keys: dict[object, int] = {}
        for item in np.flatnonzero(np.any([main.asked for main in mains], axis=0)).tolist():
            name = self.study.facts.ids[item]
            if by_text:
                name = as_text(self.study.probes[max(main.probe[item] for main in mains)].state)
            key = name, *(main.truth(item) if main.asked[item] else "" for main in mains)
            seen[key] += 1
            keys[key, seen[key]] = item
        return keys

    def fails(self, claim: Claim | None) -> bool:
        """Say whether a claim fails in its own run."""
        return claim is not None and any(
            id(c) in self.failing for c in (*claim.cases, *claim.classes)
        )

    def members(self, question: str | None, label: str | None) -> Bools:
        """Mark the items of a class, or all. A case of no one question takes any such class."""
        sheets = [own for name, own in self.sheets.items() if question in (None, name)]
        if label is None:
            return np.asarray(np.any([own.main.asked for own in sheets], axis=0))
        marks = [own.classes[label][0] for own in sheets if label in own.classes]
        return np.asarray(np.any([np.zeros(self.study.asked.size, bool), *marks], axis=0))


class Pairing:
    """`was` and `now` are the places of the shared items in the `old` run and in the `new`.

    The runs are `alike` if they drew on the same items, so that either speaks for them all.
    """

    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        shared = [name for name in old.questions if name in new.questions]
        by_text = bool(old.study.probes and new.study.probes)
        first, second = (
            side.keys(shared, by_text=by_text) if shared else {} for side in (old, new)
        )
        places = [(first[key], at) for key, at in second.items() if key in first]
        self.was, self.now = np.array(places, np.int64).reshape(-1, 2).T
        self.dropped, self.added = len(first) - len(places), len(second) - len(places)
        source = old.study.facts.source
        self.alike = bool(shared) and (
            not (self.dropped or self.added) or source == new.study.facts.source != ""
        )
        groups = [old.study.cluster[self.was], new.study.cluster[self.now]]
        self._cluster = joined_groups(groups) if places else self.was

    def shares(self, question: str | None, label: str | None) -> tuple[float, float]:
        """Return the share of the old items that are shared, and that of the new ones."""
        was, now = (side.members(question, label) for side in (self.old, self.new))
        shared = int((was[self.was] & now[self.now]).sum())
        return (1.0, 1.0) if self.alike else (shared / (was.sum() or 1), shared / (now.sum() or 1))

    def looks(self, question: str | None, old: Case, new: Case) -> tuple[float, float]:
        """Return the shares of an error rate that a lower and an upper bound on two cases have.

        Runs with the same looks share the items up to the earlier of the two. Any others could have
        stopped at any pair of looks.
        """
        sides = (self.old.course, old), (self.new.course, new)
        looks = [own.look(question or "", c.arms, c.label) for own, c in sides if own is not None]
        layouts = [own.layout.looks for own, _ in sides if own is not None]
        if len(looks) == 2 and layouts[0] == layouts[1] and (self.was == self.now).all():
            looks = [min(looks, key=lambda look: look.stage)]
        to_fail, to_hold = np.prod([(1.0, 1.0), *(look.shares() for look in looks)], axis=0)
        return float(to_fail), float(to_hold)

    def bounds(self, rows: Bools, low: Floats, high: Floats) -> Bounds:
        """Bound the mean over some shared items. A term is rarely beyond a point either way."""
        span = min(low[rows].min(), CHANGE[0]), max(high[rows].max(), CHANGE[1])
        return mean_bounds(low[rows], high[rows], self._cluster[rows], span)

    def worsening(
        self, question: str | None, arms: Sequence[str], old: Terms, new: Terms
    ) -> tuple[Bools, Floats, Floats]:
        """Return the items that both cases have, and the least and the most that each got worse.

        A request that failed in the old run alone never flatters the new. What is not known of the
        new answer counts at its worst, as far as it was known of the old.
        """
        rows = old.rows[self.was] & new.rows[self.now]
        before, after = 1.0 * old.value[self.was], 1.0 * new.value[self.now]
        unknown = new.high[self.now] - after, old.high[self.was] - before
        slack = np.maximum(unknown[0] - unknown[1], 0)
        lost_before, lost_now = np.zeros((2, rows.size), bool)
        for first, second in self._arms(question, arms):
            lost_before |= first.no_reply[self.was]
            lost_now |= second.no_reply[self.now]
            if not self.new.study.probes:
                slack = np.where(second.asked[self.now], slack, unknown[0])
        best = np.where(lost_before & ~lost_now, np.minimum(before, 0), before)
        return rows, after - before, after + slack - best

    def lost_before(self, question: str | None, old: Case) -> Bools:
        """Mark the items of an old case at which a request got no reply."""
        lost = np.zeros(self.old.study.asked.size, bool)
        for first, _ in self._arms(question, old.arms):
            lost |= first.no_reply
        return lost & (old.terms.rows if old.terms else False)

    def most_worse(self, check: str, question: str, case: Case) -> Bounds | None:
        """Bound from above the worsening of a figure that is no mean over items."""
        sheets = self.old.samples[question], self.new.samples[question]
        if check == "level_order":
            return self._fall(sheets[0].with_extras.main, sheets[1].with_extras.main, case)
        first, second = (sheet.arms[case.name] for sheet in sheets)
        rows = first.asked[self.was] & second.asked[self.now]
        if check == "calibration":
            rows &= self.new.study.trusted[self.now]
            forms = _stated(first, sheets[0].type), _stated(second, sheets[1].type)
            ways = [self._gaps(*pair, rows) for pair in zip(*forms, strict=False)]
        else:
            moved = np.abs(first.confidence[self.was] - second.confidence[self.now])
            ways = [[moved + (first.chosen[self.was] != second.chosen[self.now])]]
        if not rows.any():
            return None
        terms = ([np.nan_to_num(own, nan=1) for own in way] for way in ways)
        bounds = [[self.bounds(rows, own, own) for own in way] for way in terms]
        return lambda alpha: (
            CHANGE[0],
            max(min(own(alpha / len(way))[1] for own in way) for way in bounds),
        )

    def _arms(self, question: str | None, arms: Sequence[str]) -> Iterator[tuple[Answers, Answers]]:
        if question in self.old.sheets and question in self.new.sheets:
            first, second = self.old.sheets[question], self.new.sheets[question]
            yield from ((first.main, second.main), (first.again, second.again))
            for arm in (arm for arm in arms if arm in first.arms and arm in second.arms):
                yield first.arms[arm], second.arms[arm]

    def _gaps(self, old: _Stated, new: _Stated, rows: Bools) -> list[Floats]:
        """Return two sets of terms, of which each has a mean that the rise of ECE is within.

        ECE is the mean gap under the signs, one a bin, that make it largest. So it rises by no more
        than the bins' gaps move, and by no more than the new ECE less the old gap under any signs.
        The sample's own signs only raise a bound, and the old ones are the other half's.
        """
        bins, halves = self.new.study.settings.bins, self.new.study.halves
        stated, came = (np.array([a[self.was], b[self.now]]) for a, b in zip(old, new, strict=True))
        place = np.searchsorted(cuts_of(equal_width_edges(bins)), np.nan_to_num(stated))
        gap = np.where(rows, came - stated.astype(np.float64), 0) * [[-1], [1]]

        def signs(counted: Bools | list[list[int]]) -> Floats:
            sums = np.bincount(place.ravel(), np.nan_to_num(gap * counted).ravel(), bins)
            return np.asarray(np.sign(sums)[place])

        first, second = (-signs(half[self.now] * np.array([[1], [0]]))[0] for half in halves)
        apart = np.array([np.where(halves[0][self.now], second, first), signs([[0], [1]])[1]])
        return [(own * gap).sum(axis=0) for own in (signs([[1], [1]]), apart)]

    def _fall(self, old: Answers, new: Answers, case: Case) -> Bounds | None:
        """The fall from one level to the next grows as the first rises and the second sinks."""
        rise, truth = new.level[self.now] - old.level[self.was], np.full(self.now.size, None)
        asked = old.asked[self.was] & new.asked[self.now]
        truth[asked] = list(map(new.truth, self.now[asked].tolist()))
        if not all((truth == level).any() for level in case.figures.pair):
            return None
        least, most = (np.nan_to_num(rise, nan=end) for end in CHANGE)
        low, high = (self.bounds(truth == level, least, most) for level in case.figures.pair)
        return lambda alpha: (CHANGE[0], low(alpha / 2)[1] - high(alpha / 2)[0])


def _stated(main: Answers, type_: str) -> list[_Stated]:
    """Return each way in which calibration reads the answers: by the one given, and by yes."""
    given = main.confidence, main.right
    yes = np.where(main.chosen == 1, main.confidence, 1 - main.confidence), main.gold == 1
    return [yes] if type_ == "noul" else [given, yes] if main.stated.shape[1] == 2 else [given]
