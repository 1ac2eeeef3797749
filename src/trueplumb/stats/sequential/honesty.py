"""The claim that probabilities are honest, tested as the labels come.

Its parts are those of `metrics.claim`. HOLDS needs them all, so each is tested at the whole of
alpha; any can give FAILS, so they share it for that. The tilt and the stakes are planned from the
probabilities alone, to pass a perfect model soonest. A poor plan costs labels, never safety.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.sequential import ece
from trueplumb.stats.sequential.betting import MOST_LOST, Stakes, last_refuted, rows_to_win
from trueplumb.stats.sequential.streams import NO, YES, Deck, Marks, Places, Stream

_TO_PASS = Stakes(np.array([1, 0.45, 0.18, 0.06]), np.array([0.88, 0.07, 0.035, 0.015]))
_TO_FAIL = Stakes(np.array([1.6, 1, 0.48, 0.15]), np.array([0.12, 0.43, 0.4, 0.05]))
_ON_COUNTS = Stakes(np.array([2, 1, 0.4, 0.12]), np.array([0.15, 0.65, 0.15, 0.05]))
# A row's chance goes with the root of its variance plus a floor, which is one of these multiples of
# the mean variance. So no row weighs over about three times what it would in an even sample.
_FLOORS = (1e9, 3.0, 1.2, 0.5, 0.25, 0.12)
# A steeper tilt must save this share of the labels, and leave this many times those it plans on,
# or else save half, and run out of rows only this many times as soon as an even sample.
_WORTH_A_TILT, _ROOM, _LESS_ROOM = 0.01, 3.0, 1.15
_PLANNED_ROWS = 2_000
# The values that the bounds test, as multiples of the tolerance and as they are.
_NEAR, _FAR = (
    np.array([0, 0.3, 0.55, 0.8, 1, 1.15, 1.3, 1.5, 1.8, 2.2, 2.8, 3.6]),
    np.array([0.1, 0.25, 0.45, 0.7, 1]),
)
# A count that fails is planned to be this many times beyond its limit. One slip is not enough.
_FAR_OFF, _MOST_ON_A_SLIP = 1.7, 2.0
_Wealth = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Outcome:
    """What a probability is about: the outcome that was marked, or its opposite where `flipped`."""

    name: str
    probability: Floats
    flipped: Bools
    yes_no: bool = False
    is_a_mistake: bool = False

    def opposite(self, name: str, *, is_a_mistake: bool = False) -> "Outcome":
        """Return the outcome that this one does not come."""
        return Outcome(name, 1 - self.probability, ~self.flipped, is_a_mistake=is_a_mistake)

    def came(self, marks: Marks, places: Ints) -> tuple[Floats, Floats]:
        """Return whether it surely came, and whether it may have."""
        own, flipped = marks[places], self.flipped[places]
        surely, surely_not = own == np.where(flipped, NO, YES), own == np.where(flipped, YES, NO)
        return 1.0 * surely, 1.0 - surely_not

    def stated(self, places: Places) -> tuple[Floats, Floats]:
        """Return its probability at least and at most. NaN is a row with no usable prediction."""
        return np.fmax(self.probability[places], 0), np.fmin(self.probability[places], 1)


class Limits(NamedTuple):
    """An outcome in under the share `rare` of rows must come within a `factor` of what is expected.

    A mistake that is expected under `next_to_none` and not seen need only come under `never`.
    A stated 0 may have been as much as `rounded_away`.
    """

    tolerance: float
    edges: Floats
    factor: float | None
    rare: float
    never: float
    next_to_none: float
    rounded_away: float


class _Bet(NamedTuple):
    """That an outcome comes more often than `ratio` · p + `rate` or, with a sign of -1, less."""

    sign: int
    ratio: float
    rate: float = 0.0


class Ruling(NamedTuple):
    """What the rows show of a claim, or of a part."""

    holds: bool
    fails: bool


class Rarity(NamedTuple):
    """The shares of the labelled rows in which an outcome came and was expected."""

    name: str
    observed: float
    expected: float
    ruling: Ruling


class Honesty:
    """The claim about the rows that are `inside`: ECE for each of `binned`, and rare `counted`."""

    def __init__(
        self,
        deck: Deck,
        inside: Bools,
        binned: Sequence[Outcome],
        counted: Sequence[Outcome],
        limits: Limits,
        alpha: float,
    ) -> None:
        self.deck, self.inside, self.binned = deck, inside, binned
        self.limits, self.alpha = limits, alpha
        self._scored = np.flatnonzero(inside & ~np.isnan(binned[0].probability))
        self._sample, size = self._scored[:_PLANNED_ROWS], deck.size[self._scored]
        # Any outcome that is expected more often cannot be rare while ECE is within the tolerance.
        often = limits.rare + limits.tolerance if limits.factor else 0.0
        shares = [float(own.probability[self._scored] @ size / size.sum()) for own in counted]
        self.counted = [pair for pair in zip(counted, shares, strict=True) if pair[1] < often]
        self._floor, self.horizon = self._plan()
        self.stream = Stream(deck, lambda at: inside[at] * self._tilt(at, self._floor))

    def _tilt(self, places: Places, floor: float) -> Floats:
        p = self.binned[0].probability[places]
        return np.sqrt((np.fmin(p * (1 - p), 0.25) + floor) / (0.25 + floor))

    def _plan(self) -> tuple[float, float]:
        """Return the floor of the tilt, and the labels that a perfect model is expected to need."""
        p, plans = self.binned[0].probability[self._sample], []
        for floor in (float(np.mean(p * (1 - p))) + 1e-4) * np.array(_FLOORS):
            plan = _Plan(self, floor)
            needs = [plan.ece(own)[1] for own in self.binned]
            needs += [plan.count(own, *bet)[1] for own, e in self.counted for bet in self._bets(e)]
            plans.append((floor, max(needs), max(needs) / (self._scored.size * plan.chance.mean())))
        best = _, evenly, used_evenly = plans[0]
        for floor, labels, used in plans:
            saves_much = labels < evenly / 2 and used <= _LESS_ROOM * used_evenly
            if labels < (1 - _WORTH_A_TILT) * best[1] and (used <= 1 / _ROOM or saves_much):
                best = floor, labels, used
        return best[:2]

    def _bets(self, expected: float) -> list[_Bet]:
        """List what HOLDS needs of a count."""
        factor = self.limits.factor or 1.0
        if expected < self.limits.next_to_none / 10:
            return [_Bet(-1, 0.0, self.limits.never)]
        can_be_too_many = factor * expected < self.limits.rare
        return [_Bet(1, 1 / factor), *([_Bet(-1, factor)] if can_be_too_many else [])]

    @cached_property
    def _planned(self) -> "_Plan":
        return _Plan(self, self._floor)

    def residuals(self, outcome: Outcome, marks: Marks, places: Ints) -> ece.Residuals:
        """Return these rows as the bets on ECE take them."""
        (surely, maybe), (least, most) = outcome.came(marks, places), outcome.stated(places)
        bins = np.searchsorted(cuts_of(self.limits.edges), most)
        return ece.Residuals(surely - most, maybe - least, self._planned.weight(places), bins)

    @cached_property
    def _failing(self) -> tuple[float, float]:
        """The share of alpha with which each ECE, and each side of each count, can fail."""
        factor, rare = self.limits.factor or 1.0, self.limits.rare
        if not self.counted:
            return self.alpha / len(self.binned), 0.0
        share = 0.5 if any(factor * expected < rare for _, expected in self.counted) else 0.05
        sides = 2 * len(self.counted)
        return self.alpha * (1 - share) / len(self.binned), self.alpha * share / sides

    def _bets_on(self, outcome: Outcome, marks: Marks) -> tuple[_Wealth, _Wealth]:
        """Return the wealth that one ECE is under any limits, and that it is over them."""
        rows, plan = self.residuals(outcome, marks, self.stream.read(marks)), self._planned
        faults = ece.likely_faults(self.limits.edges.size - 1, yes_no=outcome.yes_no)
        under = partial(ece.wealth_if_under, rows, stakes=plan.to_pass[outcome.name])
        return under, partial(ece.wealth_if_over, rows, stakes=plan.to_fail, faults=faults)

    def bounds(self, outcome: Outcome, marks: Marks) -> tuple[Floats, Floats]:
        """Return the lower and the upper bound on one ECE after each row that can be read."""
        near = self.limits.tolerance * _NEAR
        values = np.union1d(near[near < 1], _FAR[(1.2 * near[-1] < _FAR) | (_FAR == 1)])
        under, over = self._bets_on(outcome, marks)
        low = last_refuted(over, values, self._failing[0])
        return low, last_refuted(under, values[::-1], self.alpha)

    def rarities(self, marks: Marks) -> list[Rarity]:
        """Rule on each outcome that may be rare."""
        return [self._rarity(outcome, expected, marks) for outcome, expected in self.counted]

    def _rarity(self, outcome: Outcome, expected: float, marks: Marks) -> Rarity:
        places, plan, limits = self.stream.read(marks), self._planned, self.limits
        (surely, maybe), (least, most) = outcome.came(marks, places), outcome.stated(places)
        weight, factor, strict = plan.weight(places), limits.factor or 1.0, self._failing[1]

        def wins(bet: _Bet, *, to_fail: bool = False) -> bool:
            came, p = (surely, most) if bet.sign > 0 else (maybe, least)
            p = np.where(p == 0, limits.rounded_away, p) if to_fail and bet.sign > 0 else p
            gain = bet.sign * weight * (came - bet.ratio * p - bet.rate)
            wealth = plan.count_stakes(outcome, bet, to_fail=to_fail).log_wealth(gain)
            return rows_to_win(wealth, strict if to_fail else self.alpha) is not None

        holds = expected >= limits.next_to_none / 10 and all(map(wins, self._bets(expected)))
        if outcome.is_a_mistake and expected < limits.next_to_none:
            is_flawless = not maybe[least == most].any()
            holds = holds or (is_flawless and wins(_Bet(-1, 0.0, limits.never)))
        too_many = factor * expected < limits.rare and wins(_Bet(1, factor), to_fail=True)
        if too_many and expected + limits.tolerance > limits.rare:
            # It may be too common for the factor to apply, and yet within the tolerance.
            too_many = wins(_Bet(-1, 0.0, limits.rare), to_fail=True)
        fails = too_many or wins(_Bet(-1, 1 / factor), to_fail=True)
        known = weight * (surely == maybe)
        observed, stated = (float(known @ own / (known.sum() or 1)) for own in (surely, least))
        return Rarity(outcome.name, observed, stated, Ruling(holds, fails))

    def ruling(self, marks: Marks) -> Ruling:
        """Rule on the whole claim."""
        parts = [own.ruling for own in self.rarities(marks)]
        for outcome in self.binned:
            tolerance = np.array([self.limits.tolerance])
            under, over = (wealth(tolerance) for wealth in self._bets_on(outcome, marks))
            won = rows_to_win(under[0], self.alpha), rows_to_win(over[0], self._failing[0])
            parts.append(Ruling(won[0] is not None, won[1] is not None))
        return Ruling(all(part.holds for part in parts), any(part.fails for part in parts))


class _Plan:
    """The weights under one tilt, with a mean of about 1, and the stakes that suit them."""

    def __init__(self, claim: Honesty, floor: float) -> None:
        self.claim, self.floor, self.goal = claim, floor, -math.log(claim.alpha)
        deck, sample = claim.deck, claim._sample
        self.chance = claim._tilt(sample, floor) * deck.keep[sample]
        self._scale = float(self.chance.sum() / deck.size[sample].sum())
        self._heaviest = self._scale * math.sqrt((0.25 + floor) / floor)
        # The mean square of a weighted residual is its variance under these weights.
        self._squared = self.weight(sample) ** 2 * self.chance / self.chance.sum()
        self._share = deck.size[sample] / deck.size[sample].sum()
        self._stakes: dict[tuple[str, _Bet, bool], Stakes] = {}

    def weight(self, places: Ints) -> Floats:
        return self._scale * self.claim.deck.weight[places] / self.claim._tilt(places, self.floor)

    def ece(self, outcome: Outcome) -> tuple[float, float]:
        """Return the stake at which a perfect model passes soonest, and the labels that it needs.

        After n rows, noise alone gives it an ECE of `noise` / √n.
        """
        p, limits = outcome.probability[self.claim._sample], self.claim.limits
        by_bin = np.bincount(np.searchsorted(cuts_of(limits.edges), p), self._squared * p * (1 - p))
        noise, limit = math.sqrt(2 / math.pi) * np.sqrt(by_bin).sum(), limits.tolerance
        variance, margin = by_bin.sum() + limit**2, math.sqrt(2 * self.goal)
        stake = margin * limit / (noise * math.sqrt(variance) + margin * variance)
        stake = min(stake, MOST_LOST / self._heaviest)
        growth, loss = stake * limit - stake**2 * variance / 2, stake * noise
        return stake, ((loss + math.sqrt(loss**2 + 4 * growth * self.goal)) / (2 * growth)) ** 2

    @cached_property
    def to_pass(self) -> dict[str, Stakes]:
        return {o.name: _TO_PASS.around(self.ece(o)[0], self._heaviest) for o in self.claim.binned}

    @cached_property
    def to_fail(self) -> Stakes:
        """These suit an ECE near twice the tolerance. None is too small to win by the last row."""
        p, limit = self.claim.binned[0].probability[self.claim._sample], self.claim.limits.tolerance
        variance = float(self._squared @ (p * (1 - p) + limit))
        sizes, shares = _TO_FAIL.around(limit * (1 + limit) / variance, self._heaviest)
        rows = self.claim._scored.size * self.chance.mean()
        least = min(math.sqrt(2 * self.goal / (rows * variance)), sizes[0])
        return Stakes(np.maximum(sizes, least), shares)

    def count(
        self, outcome: Outcome, sign: int, ratio: float, rate: float, truth: float = 1.0
    ) -> tuple[float, float]:
        """Return the best stake, and the labels needed, if a count is `truth` times as stated."""
        p = outcome.probability[self.claim._sample] + 1e-9
        real, limit = np.minimum(truth * p, 1), ratio * p + rate
        margin = max(sign * float(self._share @ (real - limit)), 1e-12)
        variance = float(self._squared @ (real * (1 - real) + (real - limit) ** 2))
        stake = min(margin / variance, MOST_LOST / self._heaviest if sign < 0 else _MOST_ON_A_SLIP)
        return stake, self.goal / (stake * margin - stake**2 * variance / 2)

    def count_stakes(self, outcome: Outcome, bet: _Bet, *, to_fail: bool) -> Stakes:
        if (key := (outcome.name, bet, to_fail)) not in self._stakes:
            (sign, ratio, rate), most_lost = bet, self._heaviest
            if sign > 0:
                every = np.flatnonzero(self.claim.inside)
                most = outcome.stated(every)[1] + self.claim.limits.rounded_away
                most_lost = max(
                    float((self.weight(every) * ratio * most).max()), 1 / _MOST_ON_A_SLIP
                )
            truth = (ratio or 1.0) * _FAR_OFF**sign if to_fail and not rate else 1.0
            best = self.count(outcome, sign, ratio, rate, truth)[0]
            self._stakes[key] = _ON_COUNTS.around(best, most_lost)
        return self._stakes[key]
