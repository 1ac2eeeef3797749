"""What to ask next. These rules decide only what a run costs: its bounds hold under any.

A check goes on while it may yet fail, or while a full run might well show it to hold. The other
open checks go on, cheapest first, until half of a full run's requests are spent.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools, Ints
from trueplumb.stress.analysis.claims import Case, Claim, Levels, levels_of, needed_if_none
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.rounds.course import Course, Look
from trueplumb.stress.rounds.looks import PILOT

# A forecast takes the answers to come as this many standard errors better than those so far.
_HOPE = 1.5
# The standard errors by which a case must be over its limit to fail, about.
_TO_FAIL = 2.5
_PLAINLY, _ONE_ERROR = 0.02, 0.16
_FEWEST_OF_A_CLASS = 12
# A look with a smaller share than this is not worth aiming at.
_WORTH_A_LOOK = 0.03
_FOR_THE_UNLIKELY = 0.5


def next_round(
    courses: Mapping[str, Course], claims: Callable[[], Sequence[Claim]], settings: MeasureSettings
) -> dict[str, list[int]]:
    """Return each model's further probes, given the `claims` on all that they were sent."""
    wanted = {model: _first(course) for model, course in courses.items()}
    if not any(own.any() for own in wanted.values()) and any(
        (course.use & ~course.sent).any() for course in courses.values()
    ):
        wanted = _Round(courses, claims(), settings).wanted()
    return {model: np.flatnonzero(own).tolist() for model, own in wanted.items() if own.any()}


def _first(course: Course) -> Bools:
    """A few unchanged items tell what kind of model it is. Then every arm that it has is begun."""
    layout, wanted = course.layout, np.zeros(course.sent.size, bool)
    wanted[course.unchanged()] = True
    few = wanted & (layout.items < PILOT) & layout.taken(text_only=True, alone=True)
    if few.any() and not course.sent.any():
        return few
    if layout.stages == 1:
        return course.use & ~course.sent
    for (name, arm), own in course.series.items():
        if arm != AGAIN and (first := int(own.joins.min())) < layout.stages:
            wanted[course.probes(name, [arm], None, first)] |= first <= course.look("", ()).stage
    return wanted & ~course.sent


class _Step(NamedTuple):
    """A case, and the stage to take it to."""

    case: Case
    stage: int


class _Round:
    def __init__(
        self, courses: Mapping[str, Course], claims: Sequence[Claim], settings: MeasureSettings
    ) -> None:
        self.courses, self.claims, self.alpha = courses, claims, settings.alpha
        self.sent = {model: course.sent.copy() for model, course in courses.items()}
        levels = levels_of(claims, settings.alpha)
        pairs = list(zip(claims, levels, strict=True))
        self.failed = sum(claim.fails(own) for claim, own in pairs)
        self.open = [
            _Open(claim, courses.get(claim.model), own, settings.tolerance)
            for claim, own in pairs
            if not claim.fails(own) and not claim.holds(own.to_hold)
        ]

    def wanted(self) -> dict[str, Bools]:
        """Return the probes of the round."""
        self._for_figures()
        hoped, pursued = self.alpha / (self.failed + max(len(self.open) / 3, 1)), []
        for own in self.open:
            self._take(own, own.towards_failing())
        ways = [(own, way) for own in self.open if (way := own.way_to_hold(hoped)) is not None]
        # While the whole run may yet hold, no check is given up for its cost.
        at_stake = not self.failed and len(ways) == len(self.open)
        planned = {model: sent.copy() for model, sent in self.sent.items()}
        ways.sort(key=lambda pair: (not pair[1].likely, pair[0].probes(pair[1].steps).size))
        for own, (steps, likely) in ways:
            share = np.inf if likely or at_stake else _FOR_THE_UNLIKELY
            pursued += [own] if self._take(own, steps, planned, share) else []
        # Each check that holds eases Holm's level for the rest, so the dearest get the easiest.
        pursued.sort(key=lambda own: (own.can_grow(), -own.cost()))
        others, before = self.failed + len(self.open) - len(pursued), self._total()
        for rank, own in enumerate(pursued, 1):
            self._take(own, own.towards_holding(self.alpha / (others + rank)))
        for own in pursued if self._total() == before else ():
            self._take(own, own.towards_holding(own.levels.to_hold))
        return {model: sent & ~self.courses[model].sent for model, sent in self.sent.items()}

    def _total(self) -> int:
        return sum(int(sent.sum()) for sent in self.sent.values())

    def _for_figures(self) -> None:
        read = {
            (claim.model, claim.scope.get("question"), arm)
            for claim in self.claims
            for case in claim.cases
            for arm in case.arms
        }
        for model, course in self.courses.items():
            for name, arm in course.series:
                is_part = name in course.layout.facts.parts
                if (is_part or arm not in (MAIN, AGAIN)) and (model, name, arm) not in read:
                    stage = course.layout.looks.figures
                    self.sent[model][course.probes(name, [arm], None, stage)] = True

    def _take(
        self,
        own: "_Open",
        steps: Sequence[_Step],
        sent: Mapping[str, Bools] | None = None,
        share: float = 1.0,
    ) -> bool:
        """Add some steps, unless the model would then be sent more than a share of a full run."""
        if own.course is None or not (probes := own.probes(steps)).size:
            return True
        layout, so_far = own.course.layout, (sent or self.sent)[own.claim.model]
        after, usual = so_far.copy(), own.course.usual
        after[probes] = True
        if after.sum() > share * usual.sum():
            return False
        has_spare = share == 1 and (after & ~usual).any()
        if has_spare and (after @ layout.costs > usual @ layout.costs).any():
            return False
        so_far[probes] = True
        return True


class _Way(NamedTuple):
    """The steps by which a claim may hold. It is `likely` if a full run might well show that."""

    steps: list[_Step]
    likely: bool


class _Open:
    """A claim that is not settled. One with no `course` is of answers that are all given."""

    def __init__(
        self, claim: Claim, course: Course | None, levels: Levels, tolerance: float
    ) -> None:
        self.claim, self.course, self.levels, self.tolerance = claim, course, levels, tolerance
        self.name = claim.scope.get("question", "")
        self.unproven = list(claim.unproven(levels.to_hold))
        if claim.rider_at(levels, failing=False).verdict != "HOLDS":
            self.unproven = self.unproven or list(claim.cases)
        self.looks = {
            id(case): course.look(self.name, case.arms, case.label)
            for case in self.unproven
            if course
        }
        averages = [case for case in self.unproven if case.label is None and course]
        screen = course.layout.looks.screen if course else 0
        self.unscreened = [
            case
            for case in averages
            if (look := self.looks[id(case)]).counts[look.stage] < look.counts[screen]
        ]
        self.plain = [c for c in self.unscreened if c.bounds(_PLAINLY)[0] > claim.limit]

    def probes(self, steps: Sequence[_Step]) -> Ints:
        """Return what some steps would ask."""
        course, found = self.course, [np.zeros(0, np.int64)]
        found += [course.probes(self.name, c.arms, c.label, to) for c, to in steps if course]
        return np.unique(np.concatenate(found))

    def cost(self) -> int:
        """Return the arms that are yet to be asked."""
        return len({arm for case in self.unproven for arm in case.arms})

    def can_grow(self) -> bool:
        """Say whether every case that is open has items left."""
        return all(look.counts[-1] > look.counts[look.stage] for look in self.looks.values())

    def towards_failing(self) -> list[_Step]:
        """Take on the cases that may fail. While one plainly does, the others wait for it."""
        if self.course is None:
            return []
        if self.plain:
            worst = max(self.plain, key=lambda case: case.bounds(_PLAINLY)[0])
            return self._to_next_look([worst])
        screen = self.course.layout.looks.screen
        if steps := [_Step(case, screen) for case in self.unscreened if not case.spotless]:
            return steps
        if self.unscreened and self.way_to_hold(self.levels.to_hold) is None:
            return [_Step(case, screen) for case in self.unscreened]
        return [] if self.unscreened else self._to_next_look(filter(self._may_fail, self.unproven))

    def way_to_hold(self, alpha: float) -> _Way | None:
        """Return the steps by which it may hold at a level, if there are any."""
        if self.course is None or self.plain or self.claim.unseen:
            return None
        steps, likely, usual = [], True, self.course.layout.looks.usual
        for case in self.unproven:
            look = self.looks[id(case)]
            stage = self._stage_to_hold(case, alpha)
            in_full = any(case is own for own in self.unscreened) and not case.spotless
            in_full = in_full or self._would_hold(case, alpha, max(usual, look.stage))
            if stage is None and not in_full:
                return None
            steps.append(_Step(case, max(usual, look.stage) if stage is None else stage))
            likely &= in_full
        return _Way(steps, likely)

    def towards_holding(self, alpha: float) -> list[_Step]:
        """Take on the cases that are not shown to hold at a level, averages before classes."""
        steps = []
        for case in self.unproven:
            look = self.looks[id(case)]
            waits = self.unscreened and (case.label is not None or not case.spotless)
            if not waits and (case.needed or case.high(alpha) > self._limit(case)):
                stage = self._stage_to_hold(case, alpha)
                stage = next(_later(look, look.to_hold), None) if stage is None else stage
                steps += [] if stage is None else [_Step(case, stage)]
        return steps

    def _limit(self, case: Case) -> float:
        return self.claim.limit if case.label is None else self.claim.class_limit

    def _to_next_look(self, cases: Iterator[Case] | Sequence[Case]) -> list[_Step]:
        steps = []
        for case in cases:
            look = self.looks[id(case)]
            stages = list(_later(look, look.to_fail))
            if case.label is not None and case.n < _FEWEST_OF_A_CLASS:
                enough = np.flatnonzero(look.counts >= min(_FEWEST_OF_A_CLASS, look.counts[-1]))
                stages = [stage for stage in stages if stage >= enough[0]]
            steps += [_Step(case, stage) for stage in stages[:1]]
        return steps

    def _may_fail(self, case: Case) -> bool:
        look, over = self.looks[id(case)], self.claim.fails_over(case)
        if case.label is not None:
            few = case.n < _FEWEST_OF_A_CLASS and not (case.spotless and self._can_hold(case))
            return few or case.value > max(over, self.claim.class_limit / 2)
        if case.needed:
            return case.value > over
        centre = case.bounds(0.5)[0]
        error, growth = centre - case.bounds(_ONE_ERROR)[0], _growth(look, -1)
        return bool(centre + error * (_HOPE - _TO_FAIL / growth**0.5) > over)

    def _can_hold(self, _: Case) -> bool:
        return self.way_to_hold(self.levels.to_hold) is not None

    def _stage_to_hold(self, case: Case, alpha: float) -> int | None:
        """Return the first look at which a case may hold."""
        look = self.looks[id(case)]
        shares = look.spotless if case.spotless or not case.n else look.to_hold
        stages = (look.stage, *_later(look, shares))
        return next((s for s in stages if self._would_hold(case, alpha * shares[s], s)), None)

    def _would_hold(self, case: Case, alpha: float, stage: int) -> bool:
        look, limit = self.looks[id(case)], self._limit(case)
        growth = _growth(look, stage)
        if case.needed:
            return growth > 1 and (case.needed(alpha) or np.inf) <= _HOPE * growth * case.n
        if not case.n:
            return bool((1 - limit) ** look.counts[stage] <= alpha)
        if growth == 1:
            return case.bounds(alpha)[1] <= limit
        if case.spotless:
            return needed_if_none(case.n, case.bounds(alpha)[1], limit) <= case.n * growth
        if case.label is not None and case.n < _FEWEST_OF_A_CLASS:
            return bool(look.counts[stage] >= min(_FEWEST_OF_A_CLASS, look.counts[-1]))
        # The margin shrinks as the root of the items, and the imagined one's part as their number.
        centre = case.bounds(0.5)[1]
        error, least = case.bounds(_ONE_ERROR)[1] - centre, self.claim.limit - self.tolerance
        gain = min(_HOPE * error, max(case.value - least, 0)) + min(centre - case.value, 1 / case.n)
        high = case.bounds(float(special.ndtr(special.ndtri(alpha) / growth**0.5)))[1]
        return high - gain * (1 - 1 / growth) <= limit


def _growth(look: Look, stage: int) -> float:
    return float(look.counts[stage] / max(look.counts[look.stage], 1))


def _later(look: Look, shares: np.ndarray) -> Iterator[int]:
    """Yield the stages to come that add items, and that have a share worth a look."""
    adds = (np.diff(look.counts, prepend=0) > 0) & (look.counts > look.counts[look.stage])
    return iter(np.flatnonzero(adds & (shares >= _WORTH_A_LOOK)).tolist())
