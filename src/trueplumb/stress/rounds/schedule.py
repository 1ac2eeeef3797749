"""What to ask next. These rules decide only what a run costs: its bounds hold under any.

A check goes on while the items that are left may yet settle it. Those that may fail come first,
and then the cheapest, until a model has been sent as much as a full run would send.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stress.analysis.claims import Case, Claim, levels_of, needed_if_none
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.rounds.course import Course, Look
from trueplumb.stress.rounds.looks import PILOT

# A forecast takes the answers to come as this many standard errors better than those so far.
_HOPE = 1.5
# The standard errors by which a case must be over its limit to fail, about.
_TO_FAIL = 2.0
# The error rates of a bound that leaves little doubt, and of one at a standard error.
_PLAINLY, _ONE_ERROR = 0.02, 0.16
_FEWEST_OF_A_CLASS = 12
# A look with a smaller share than this is not worth aiming at.
_WORTH_A_LOOK = 0.03


def next_round(
    courses: Mapping[str, Course], claims: Callable[[], Sequence[Claim]], settings: MeasureSettings
) -> dict[str, list[int]]:
    """Return each model's further probes, given the `claims` on all that they were sent."""
    sent = {model: course.sent | _begun(course) for model, course in courses.items()}
    are_begun = all((sent[model] == own.sent).all() for model, own in courses.items())
    if are_begun and any(own.sent.sum() < own.usual.sum() for own in courses.values()):
        ruled = claims()
        _for_figures(courses, ruled, sent)
        _for_checks(courses, ruled, sent, settings)
    more = {model: np.flatnonzero(sent[model] & ~own.sent) for model, own in courses.items()}
    return {model: own.tolist() for model, own in more.items() if own.size}


def _begun(course: Course) -> Bools:
    """A few unchanged items tell what kind of model it is. Then every arm that it has is begun."""
    layout, wanted = course.layout, np.zeros(course.sent.size, bool)
    wanted[course.unchanged] = True
    few = wanted & (layout.items < PILOT) & layout.taken(text_only=True, alone=True)
    if few.any() and not course.sent.any():
        return few
    if layout.stages == 1:
        return course.use
    for (name, arm), own in course.series.items():
        if arm != AGAIN and (first := int(own.joins.min())) <= course.look(name, ()).stage:
            wanted[course.probes(name, [arm], None, first)] = True
    return wanted


def _for_figures(
    courses: Mapping[str, Course], claims: Sequence[Claim], sent: Mapping[str, Bools]
) -> None:
    read = {
        (claim.model, claim.scope.get("question"), arm)
        for claim in claims
        for case in claim.cases
        for arm in case.arms
    }
    for model, course in courses.items():
        for name, arm in course.series:
            is_part = name in course.layout.facts.parts
            if (is_part or arm not in (MAIN, AGAIN)) and (model, name, arm) not in read:
                sent[model][course.probes(name, [arm], None, course.layout.looks.figures)] = True


def _for_checks(
    courses: Mapping[str, Course],
    claims: Sequence[Claim],
    sent: Mapping[str, Bools],
    settings: MeasureSettings,
) -> None:
    def total() -> int:
        return sum(int(own.sum()) for own in sent.values())

    pairs = list(zip(claims, levels_of(claims, settings.alpha), strict=True))
    unheld = [(claim, own) for claim, own in pairs if not claim.holds(own.to_hold)]
    open_ = [
        _Open(claim, courses[claim.model], sent[claim.model], own.to_hold, settings.tolerance)
        for claim, own in unheld
        if claim.model in courses and not claim.fails(own)
    ]
    # The level for HOLDS falls with each check that is not to hold.
    hoped = open_
    while True:
        level = settings.alpha / (len(unheld) - len(hoped) + 1)
        if len(kept := [own for own in hoped if own.may_hold(level)]) == len(hoped):
            break
        hoped = kept
    before = total()
    # What those that may fail would take to their end is kept from the others.
    reserved = {model: np.zeros_like(own) for model, own in sent.items()}
    for own in open_:
        step, whole = own.towards_failing(is_hoped=own in hoped)
        if own.take(step):
            reserved[own.claim.model][whole] = True
    # If that level asks nothing, some of them are at their end, and will not hold after all.
    for more in range(len(hoped)):
        lower = settings.alpha / (len(unheld) - len(hoped) + 1 + more)
        ways = [(own, own.towards_holding(lower)) for own in hoped]
        for own, probes in sorted(ways, key=lambda way: way[0].cost(way[1])):
            own.take(probes, reserved[own.claim.model])
        if total() > before:
            return


class _Unproven(NamedTuple):
    """A case that is not shown to be within its `limit`. It is `early` before the screen."""

    case: Case
    look: Look
    limit: float
    early: bool

    @property
    def is_few(self) -> bool:
        """Whether it is a class of which too little is known to tell its way."""
        return self.case.label is not None and self.case.n < _FEWEST_OF_A_CLASS

    def growth(self, stage: int) -> float:
        """Return how many times as many items it has at a stage."""
        return float(self.look.counts[stage] / max(self.look.counts[self.look.stage], 1))

    def later(self, shares: Floats) -> list[int]:
        """List the stages to come that add items, and that have a share worth a look."""
        counts = self.look.counts
        least = counts[self.look.stage] + 1
        if self.is_few and shares is not self.look.spotless:
            least = max(least, min(_FEWEST_OF_A_CLASS, counts[-1]))
        worth = (shares >= _WORTH_A_LOOK) | (counts == counts[-1])
        return list(np.flatnonzero((np.diff(counts, prepend=0) > 0) & (counts >= least) & worth))


class _Open:
    """A claim that is not settled at a `level`. What it takes is marked in `sent`."""

    def __init__(
        self, claim: Claim, course: Course, sent: Bools, level: float, tolerance: float
    ) -> None:
        self.claim, self.course, self.sent = claim, course, sent
        self.name, self.best = claim.scope.get("question", ""), min(claim.limit - tolerance, 0)
        self.cases, screen = list[_Unproven](), course.layout.looks.screen
        # With none, it is the claim's rider that keeps it open.
        for case in list(claim.unproven(level)) or claim.cases:
            look, on_average = course.look(self.name, case.arms, case.label), case.label is None
            early = on_average and bool(look.counts[look.stage] < look.counts[screen])
            limit = claim.limit if on_average else claim.class_limit
            self.cases.append(_Unproven(case, look, limit, early))
        self.early = [own for own in self.cases if own.early]
        self.plain = [own for own in self.early if own.case.bounds(_PLAINLY)[0] > claim.limit]

    def cost(self, probes: Ints) -> float:
        """Return the share of a full run that some probes take, in the way that they take most."""
        costs = self.course.layout.costs
        return float((costs[probes].sum(axis=0) / self.course.budget).max())

    def take(self, probes: Ints, reserved: Bools | bool = False) -> bool:
        """Add some probes, unless the model would then cost more than in a full run."""
        if (
            not probes.size
            or self.cost(np.union1d(np.flatnonzero(self.sent | reserved), probes)) > 1
        ):
            return False
        self.sent[probes] = True
        return True

    def may_hold(self, alpha: float) -> bool:
        """Say whether the items that are left may show it to hold."""
        if self.plain or self.claim.unseen:
            return False
        return all(own.early or self._stage_to_hold(own, alpha) is not None for own in self.cases)

    def towards_failing(self, *, is_hoped: bool) -> tuple[Ints, Ints]:
        """Return the next probes of the cases that may fail, and all that they may come to need.

        While one plainly fails, the others wait for it.
        """
        if self.plain:
            doubted = [max(self.plain, key=lambda own: own.case.bounds(_PLAINLY)[0])]
        elif self.early:
            screened = [own for own in self.early if not (is_hoped and own.case.spotless)]
            looks = self.course.layout.looks
            # No other check's spare items may take the place of the rest of their sample.
            step = self._probes((own, [looks.screen]) for own in screened)
            return step, self._probes((own, [looks.usual]) for own in screened)
        else:
            doubted = [own for own in self.cases if self._may_fail(own, is_hoped=is_hoped)]
        ways = [(own, own.later(own.look.to_fail)) for own in doubted]
        ends = ((own, stages[-1:]) for own, stages in ways if own.case.label is None)
        return self._probes(ways), self._probes(ends)

    def towards_holding(self, alpha: float) -> Ints:
        """Take each case to the first look at which it may hold. Averages come before classes."""
        cases = [own for own in self.early if own.case.spotless] if self.early else self.cases
        return self._probes((own, self._next_to_hold(own, alpha)) for own in cases)

    def _probes(self, steps: Iterable[tuple[_Unproven, Sequence[int]]]) -> Ints:
        """Return what it takes to bring some cases to the first of some stages."""
        found = [
            self.course.probes(self.name, own.case.arms, own.case.label, stages[0])
            for own, stages in steps
            if stages and stages[0] > own.look.stage
        ]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *found]))

    def _may_fail(self, own: _Unproven, *, is_hoped: bool) -> bool:
        case, over = own.case, self.claim.fails_over(own.case)
        if case.label is not None:
            return (own.is_few and not is_hoped) or case.value > max(over, own.limit / 2)
        if case.needed:
            return case.value > over
        centre = case.bounds(0.5)[0]
        error = centre - case.bounds(_ONE_ERROR)[0]
        return bool(centre + error * (_HOPE - _TO_FAIL / max(own.growth(-1), 1) ** 0.5) > over)

    def _next_to_hold(self, own: _Unproven, alpha: float) -> list[int]:
        """A look's share is spent whether it is taken or not, so an average passes none by."""
        if (stage := self._stage_to_hold(own, alpha)) is None:
            return [self.course.layout.looks.screen] if own.early else []
        if stage == own.look.stage or own.case.label is not None:
            return [stage]
        if own.case.spotless:
            # The level may yet fall a little, which is not to take another round.
            return [self._stage_to_hold(own, alpha / _HOPE) or stage]
        return own.later(own.look.to_hold)

    def _stage_to_hold(self, own: _Unproven, alpha: float) -> int | None:
        """Return the first look, from its own on, at which a case may hold."""
        look = own.look
        shares = look.spotless if own.case.spotless or not own.case.n else look.to_hold
        stages = (look.stage, *own.later(shares))
        return next((int(s) for s in stages if self._would_hold(own, alpha * shares[s], s)), None)

    def _would_hold(self, own: _Unproven, alpha: float, stage: int) -> bool:
        case, limit, growth = own.case, own.limit, own.growth(stage)
        if not case.n:
            return bool((1 - limit) ** own.look.counts[stage] <= alpha)
        if stage == own.look.stage:
            return case.bounds(alpha)[1] <= limit and self.claim.rider(alpha).verdict == "HOLDS"
        if case.needed:
            # That number leaves room for bad luck, and the unchanged items are cheap.
            return (case.needed(alpha) or np.inf) <= 2 * _HOPE * growth * case.n
        if case.spotless:
            return needed_if_none(case.n, case.bounds(alpha)[1], limit) <= case.n * growth
        centre = case.bounds(0.5)[1]
        error = case.bounds(_ONE_ERROR)[1] - centre
        gain = min(_HOPE * error + 1 / case.n, max(centre - self.best, 0))
        if own.is_few or (room := limit - centre + gain * (1 - 1 / growth)) <= 0:
            return own.is_few
        # Rare events vary as much as their mean, which the bound takes halfway to the limit.
        variance = case.n * error**2 + max(limit - room / 2 - max(centre, 0), 0) * (1 - limit)
        return bool(variance * (special.ndtri(alpha) / room) ** 2 + 2 / room <= case.n * growth)
