"""The threshold that automates the most rows while their error stays within a limit.

This is Learn then Test (Angelopoulos et al., arXiv 2110.01052): exact tests of "these rows err too
often", in an order that is fixed before any outcome is seen, stopping at the first that fails. A
broken promise needs a sequence's first true hypothesis to be rejected, and the sequences' levels
add up to alpha. A sequence may keep some of its level for a later start, which also gets the rest
if all the tests before it pass (Wiens's fallback procedure). The order uses the confidences, never
the outcomes: see docs/methods/thresholds.md.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.decisions.error_test import Draw, ErrorTest, draw_of
from trueplumb.stats.decisions.risk_coverage import Ranking

# What the truth might be, and how much each guess weighs. A poor guess costs rows, never safety.
# These are the stated confidences at other temperatures:
_TEMPERATURES = {0.6: 4, 0.8: 6, 1.0: 20, 1.2: 25, 1.4: 15, 1.7: 10, 2.0: 7, 2.5: 5, 3.2: 4, 4.0: 4}
_AS_STATED = list(_TEMPERATURES).index(1.0)
# And these decide where all of those agree, as when every row says 0.9999: the error starts at a
# share of the limit, and meets it at a coverage.
_SHAPES = ((0.2, 0.05), (0.2, 0.15), (0.2, 0.3), (0.2, 0.5), (0.5, 0.6), (0.3, 0.9), (0.6, 2.0))
WEIGHTS = np.array([*_TEMPERATURES.values(), *[0.1] * len(_SHAPES)])
_MESH = 1_000
_STARTS = 100
_EVERY_ERROR_UP_TO = 300
_TELLING_ROWS = 20
# The share of alpha for the other sequences rises with the errors that all rows may hold.
_SPARE_STARTS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 1.0])
_SPARE = {10: 0.0, 20: 0.005, 100: 0.005, 600: 0.25}
# Where the error hardly grows, more rows are the better test. So a second start, on this many times
# the rows, gets a share of the level that falls as the stated error grows by then.
_LATER, _LATER_SHARE = 2.25, {1.5: 0.25, 2.0: 0.0}
# Against a shift, starts on these shares of the rows each get a share of the level, and pass it on.
_SOONER, _SOONER_SHARE = (0.06, 0.2, 0.5), 0.15
_GROUP_TESTS, _WEIGHTED_TESTS = 60, 200
# Near its end a sequence splits each step into parts, while steps are a share of it worth having.
_PARTS, _SPLIT_STEPS, _DRAWN_SHARE = 16, 60, 0.99
_MANTISSAS = (*range(300, 100, -20), *range(100, 30, -5))
_ROUND_LIMITS = [k / 100 for k in range(90, 30, -5)]
_ROUND_LIMITS += [k / 10**places for places in range(3, 7) for k in _MANTISSAS]


class Promise(NamedTuple):
    """The surest `rows` rows err at most `max_error`."""

    rows: int
    max_error: float


class Start(NamedTuple):
    """The rows of a test that does not wait on others, and its own share of alpha."""

    rows: int
    level: float


@dataclass(frozen=True)
class Certifier:
    """Finds the promises that a ranking supports, each wrong at most `alpha` of the time.

    `unscored` holds the sizes of the groups of further rows, which count as sure and wrong. A
    threshold is `likely` to lie within that share of the rows, which guides the plan alone. So does
    `shifted`: that the probabilities may be those of another base rate, and all far too high.
    With a `seed`, the tests are randomised.
    """

    ranking: Ranking
    alpha: float
    unscored: Amounts = field(default_factory=lambda: NO_ROWS)
    likely: float = 1.0
    shifted: bool = False
    seed: int | None = None

    def promise(self, max_error: float, most: int | None = None) -> Promise | None:
        """Return the most rows that can be automated within `max_error`, if any can.

        Another promise may allow at `most` so many.
        """
        sequences = self._starts(max_error, self.ranking.n)
        if most is not None:
            latest = self.latest_start(most, max_error)
            sequences = [[Start(min(at, latest), level) for at, level in s] for s in sequences]
        passed = chain.from_iterable(self._walk(starts, max_error) for starts in sequences)
        best = max((count for count in passed if most is None or count <= most), default=0)
        return Promise(best, max_error) if best else None

    def _walk(self, starts: list[Start], max_error: float) -> list[int]:
        """Return the counts that pass, from each start up to the next or to the first failure."""
        n, passed, planned, level = self.ranking.n, [], 0.0, 0.0
        for (start, own), end in zip(starts, [*(at for at, _ in starts[1:]), n + 1], strict=True):
            planned, level = planned + own, level + own
            if start == end:
                continue
            if not self.passes(np.array([start]), max_error, level)[0]:
                level = 0.0
                continue
            # Which counts are tested must not depend on how the earlier tests went.
            counts = self._with_parts(self._candidates(max_error, n, planned), max_error)
            counts = np.append(start, counts[(counts > start) & (counts < end)])
            so_far = np.logical_and.accumulate(self.passes(counts, max_error, level))
            passed += counts[so_far].tolist()
            level = level if so_far[-1] else 0.0
        return passed

    def _with_parts(self, counts: Ints, max_error: float) -> Ints:
        """Add counts between these, where each further row is stated to err beyond the limit.

        The sequence is soon to end there, so a part of a step is worth the risk of ending sooner.
        """
        steps = np.array([counts[:-1], counts[1:]])[:, :_SPLIT_STEPS]
        stated = self.ranking.answers.probability[self.ranking.n - steps[0]]
        first, last = steps[:, (1 - stated > max_error) & (self._draw is not None)]
        parts = np.linspace(first, last, _PARTS).round().astype(np.int64)
        return np.union1d(counts, self.ranking.whole(parts.ravel()))

    def latest_start(self, most: int, max_error: float) -> int:
        """Return the least count that passes with as many errors as the surest `most` rows hold."""
        errors = (self.ranking.errors_in(most) + self.unscored.size) * self._heaviness / self._worth
        level = self._planned(self.alpha * (1 - self._spare(max_error, self.ranking.n)))
        least = np.ceil(special.bdtrin(errors, level, max_error) - 1e-9) * self._worth
        return int(self.ranking.whole(np.array([int(np.ceil(least))]))[0])

    def lowest_promise(self, above: float) -> Promise | None:
        """Return the lowest round limit that can be promised, on the rows of its first test.

        The limits are tried from the top until one fails, which is a fixed sequence too.
        """
        lowest, overall = None, self.worst_error()
        limits = [limit for limit in _ROUND_LIMITS if limit > above]
        # Limits that all the rows together meet with ease need no test.
        easy = max(sum(limit > 1.2 * overall for limit in limits) - 1, 0)
        for promise in takewhile(bool, map(self._first_promise, limits[easy:])):
            lowest = promise
        return lowest or next(filter(None, map(self._first_promise, limits[:easy][::-1])), None)

    def worst_error(self) -> float:
        """Return an error that acting on every row very surely stays under."""
        return self.ranking.error_bounds(self.ranking.n, self.unscored, alpha=self.alpha / 100)[1]

    def _first_promise(self, limit: float) -> Promise | None:
        starts = chain(*self._starts(limit, self.ranking.n))
        passing = (at for at, level in starts if self.passes(np.array([at]), limit, level)[0])
        return next((Promise(at, limit) for at in passing), None)

    def rows_needed(self, max_error: float) -> int | None:
        """Return the rows in all that give a threshold four times in five; None if none would.

        The true error is taken to be the observed one, with one error's weight on the stated one.
        Where that leaves no hope, a few unlucky errors get the benefit of the doubt.
        """
        n = self.ranking.n
        counts = self._mesh[self._mesh >= self.likely * n / 50]
        errors = self.ranking.errors(counts) * (counts / self.ranking.mass(counts))
        stated = self.ranking.stated_error(counts)
        too_sure = max((errors[-1] + 1) / (n * stated[-1] + 1), 1)
        drawn = (errors + 1) / (counts + 1 / np.maximum(stated * too_sure, max_error / 10))
        least = special.betaincinv(errors.clip(1), counts - errors + 1, 0.1) * (errors > 0)
        telling = counts >= min(n, _TELLING_ROWS)
        guesses = [
            (counts[telling], np.maximum(errors / counts, drawn)[telling]),
            (counts, np.maximum(least, drawn)),
        ]
        hopeful = (guess for guess in guesses if guess[1].min() < max_error)
        plans = (self._rows_for(*guess, max_error) for guess in hopeful)
        return next(filter(None, plans), None)

    def _rows_for(self, counts: Ints, risk: Floats, max_error: float) -> int | None:
        n = self.ranking.n

        def enough(rows: int) -> bool:
            for start, level in chain(*self._starts(max_error, rows)):
                there = np.interp([start / rows], counts / n, risk)
                if self._chance_to_pass(np.array([start]), there, max_error, level, rows) >= POWER:
                    return True
            return False

        sizes = np.geomspace(1.25 * n + 1, max(1e7, 20 * n), 81).astype(int).tolist()
        coarse = next((at for at in range(0, len(sizes), 8) if enough(sizes[at])), None)
        if coarse is None:
            return None
        return round_up(sizes[bisect_left(sizes, True, max(coarse - 7, 0), coarse, key=enough)])

    def _starts(self, max_error: float, rows: int) -> list[list[Start]]:
        """Return where each sequence starts, and its share of alpha.

        One sequence starts where the confidences suggest. With many rows, a little of alpha costs
        little, and goes to others at fixed shares, in case the surest rows are not the safest.
        """
        spare = self._spare(max_error, rows)
        level = self.alpha * (1 - spare)
        counts = self._candidates(max_error, rows, level)
        if not counts.size:
            return []
        # An early first test has too few rows, and a late one too many errors.
        tried = counts[np.unique(np.geomspace(1, counts.size, _STARTS).round().astype(int)) - 1]
        worth = expected_reach(tried, self.guessed_chances(tried, max_error, rows, level))
        first = int(tried[worth.argmax()])
        main = [Start(first, level)]
        if spare and (later := counts[counts >= _LATER * first]).size:
            shares = np.array([first, later[0]]) / rows
            early, late = np.interp(
                shares, self._mesh / self.ranking.n, self._tempered_risks[_AS_STATED]
            )
            share = float(np.interp(late / early, list(_LATER_SHARE), list(_LATER_SHARE.values())))
            if share and (sooner := self._candidates(max_error, rows, level * (1 - share))).size:
                first = int(sooner[np.abs(sooner - first).argmin()])
                main = [Start(first, level * (1 - share)), Start(int(later[0]), level * share)]
        return [self._with_sooner(sorted(main), max_error, rows), *self._spares(spare, rows)]

    def _with_sooner(self, starts: list[Start], max_error: float, rows: int) -> list[Start]:
        """Put earlier starts before the first, where it has rows to spare."""
        if not self.shifted:
            return starts
        first, level = starts[0]
        counts = self._candidates(max_error, rows, level * _SOONER_SHARE)
        places = np.unique(np.searchsorted(counts, np.multiply(_SOONER, first), "right"))
        sooner = [Start(int(counts[at - 1]), level * _SOONER_SHARE) for at in places if at]
        return [*sooner, Start(first, level * (1 - _SOONER_SHARE * len(sooner))), *starts[1:]]

    def _spare(self, max_error: float, rows: int) -> float:
        errors = max_error * self.likely * rows / self._worth
        return float(np.interp(errors, list(_SPARE), list(_SPARE.values())))

    def _spares(self, spare: float, rows: int) -> list[list[Start]]:
        counts = np.ceil(_SPARE_STARTS * self.likely * rows).astype(np.int64)
        others = self._whole(counts, rows).tolist()
        return [[Start(at, self.alpha * spare / len(others))] for at in others if spare]

    def _candidates(self, max_error: float, rows: int, level: float) -> Ints:
        """Return the least count of rows that allows each number of errors, and all the rows.

        A count between two of these allows no more errors, so it could only end the sequence.
        """
        most = max_error * rows / self._worth
        allowed = np.arange(min(most, _EVERY_ERROR_UP_TO) + 1)
        if most > _EVERY_ERROR_UP_TO:
            steps = int(np.log(most / _EVERY_ERROR_UP_TO) * _EVERY_ERROR_UP_TO) + 2
            allowed = np.append(allowed, np.geomspace(_EVERY_ERROR_UP_TO, most, steps).round())
        least = np.ceil(special.bdtrin(allowed, self._planned(level), max_error) - 1e-9)
        counts = np.ceil(least[least * self._worth <= rows] * self._worth).astype(np.int64)
        if not counts.size:
            return counts
        if self.ranking.answers.weight is not None and counts.size < _WEIGHTED_TESTS:
            # Most errors weigh less than the plan allows for, so the steps between are worth a try.
            counts = np.geomspace(counts[0], rows, _WEIGHTED_TESTS).round().astype(np.int64)
        counts = np.unique(np.append(self._whole(counts, rows), rows))
        if self.ranking.answers.group is not None and counts.size > _GROUP_TESTS:
            counts = counts[np.linspace(0, counts.size - 1, _GROUP_TESTS).round().astype(int)]
        return counts

    def _whole(self, counts: Ints, rows: int) -> Ints:
        """Raise counts until they split no tie. In a plan for more rows, the ties grow in step."""
        n = self.ranking.n
        here = -(-counts * n // rows)
        whole = self.ranking.whole(here)
        return np.where(whole > here, whole * rows // n, counts)

    def guessed_chances(self, counts: Ints, max_error: float, rows: int, level: float) -> Floats:
        """Return the chance that each count passes, under each guess at the truth."""
        share, mesh = counts / rows, self._mesh / self.ranking.n
        risks = [np.interp(share, mesh, risk) for risk in self._tempered_risks]
        within = share / self.likely
        risks += [max_error * (low + (1 - low) * (within / end) ** 2) for low, end in _SHAPES]
        return self._chance_to_pass(counts, np.minimum(risks, 1), max_error, level, rows)

    def _chance_to_pass(
        self, counts: Ints, risk: Floats, max_error: float, level: float, rows: int
    ) -> Floats:
        worth = np.maximum(counts // self._worth, 1).astype(np.int64)
        level = self._planned(level)
        allowed = np.floor(np.nan_to_num(special.bdtrik(level, worth, max_error)) + 1e-6)
        allowed -= np.ceil(self.unscored.sum() * rows / self.ranking.n / self._worth)
        possible = ((1 - max_error) ** worth <= level) & (allowed >= 0)
        if self._bets:
            # A bet risks less than all on the largest group, so it wins only so fast.
            largest = 1 + (self._test.group_size - 1) * counts / rows
            largest = largest * self._heaviness
            possible = possible & (counts * (max_error - risk) >= -2.5 * np.log(level) * largest)
        return np.asarray(special.bdtr(allowed.clip(0), worth, risk) * possible)

    def passes(self, counts: Ints, max_error: float, level: float) -> Bools:
        """Say of each count whether its surest rows show an error within the limit."""
        return self._test.passes(counts, max_error, level, self._draw)

    @cached_property
    def _draw(self) -> Draw | None:
        rows, seed = self.ranking.answers, self.seed
        return None if seed is None else draw_of(rows, str(seed), _DRAWN_SHARE)

    @cached_property
    def _test(self) -> ErrorTest:
        return self.ranking.test(self.ranking.n, self.unscored)

    @cached_property
    def _mesh(self) -> Ints:
        return self.ranking.mesh(_MESH, self.likely)

    @cached_property
    def _tempered_risks(self) -> Floats:
        """The error among the surest rows at each temperature, at each count of the mesh."""
        counts, answers = self._mesh, self.ranking.answers
        logit = special.logit(np.clip(answers.low[answers.n - counts], 1e-9, 1 - 1e-9))
        if self.shifted:
            # The model may have learnt the sample's base rate, which the weights undo.
            logit -= np.log(max(self._heaviness, 1))
        errors = special.expit(-logit / np.array(list(_TEMPERATURES))[:, None])
        mass = self.ranking.mass(counts)
        return np.asarray(np.cumsum(errors * np.diff(mass, prepend=0), axis=1) / mass)

    @cached_property
    def _heaviness(self) -> float:
        """How many of the surest right rows one wrong row may outweigh."""
        test = self._test
        if test.weight is None or test.ceiling is None:
            return 1.0
        surest = slice(max(int(self.likely * self.ranking.n / 10), _TELLING_ROWS))
        right = test.weight[surest][~test.wrong[surest]]
        return float(test.ceiling[surest].max() / right.mean()) if right.size else 1.0

    @property
    def _bets(self) -> bool:
        return self._test.bets

    @property
    def _worth(self) -> float:
        """The rows that a plan counts as one: between one row and a typical group, by weight."""
        size = self._test.group_size
        return (float(size**0.5) if self._bets else size) * self._heaviness

    def _planned(self, level: float) -> float:
        """Return the level to plan with. A bet is about as strict as a test at a tenth of it."""
        return level / 10 if self._bets else level


def expected_reach(counts: Ints, chance: Floats) -> Floats:
    """Return the rows that a sequence from each count is expected to automate, over the guesses."""
    reach = np.maximum(counts, (counts * chance).max(axis=1, keepdims=True))
    return np.asarray(WEIGHTS @ (chance * reach))
