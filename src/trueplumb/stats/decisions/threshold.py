"""The threshold that automates the most rows while their error stays within a limit.

This is Learn then Test (Angelopoulos et al., arXiv 2110.01052): exact tests of "these rows err too
often", in an order that is fixed before any outcome is seen, stopping at the first that fails. A
broken promise needs a sequence's first true hypothesis to be rejected, and the sequences' levels
add up to alpha. The order uses the confidences, never the outcomes: see docs/methods.md.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.calibration.sample_size import POWER, round_up
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.groups import typical_size

# What the truth might be, and how much each guess weighs. A poor guess costs rows, never safety.
# These are the stated confidences at other temperatures:
_TEMPERATURES = {0.6: 4, 0.8: 6, 1.0: 20, 1.2: 25, 1.4: 15, 1.7: 10, 2.0: 7, 2.5: 5, 3.2: 4, 4.0: 4}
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
_STAKES = np.geomspace(0.9, 0.01, 8)
_GROUP_TESTS = 60
# Up to this typical size, taking a group's rows as copies costs less than betting on the groups.
_SMALL_GROUPS = 2.0
_MANTISSAS = (*range(300, 100, -20), *range(100, 30, -5))
_ROUND_LIMITS = [k / 100 for k in range(90, 30, -5)]
_ROUND_LIMITS += [k / 10**places for places in range(3, 7) for k in _MANTISSAS]


class Promise(NamedTuple):
    """The surest `rows` rows err at most `max_error`."""

    rows: int
    max_error: float


@dataclass(frozen=True)
class Certifier:
    """Finds the promises that a ranking supports, each wrong at most `alpha` of the time.

    `unscored` holds the sizes of the groups of further rows, which count as sure and wrong.
    """

    ranking: Ranking
    alpha: float
    unscored: Ints = field(default_factory=lambda: NO_ROWS)

    def promise(self, max_error: float) -> Promise | None:
        """Return the most rows that can be automated within `max_error`, if any can."""
        most, n = 0, self.ranking.n
        for start, level in self._starts(max_error, n):
            if self.passes(np.array([start]), max_error, level)[0]:
                counts = self._candidates(max_error, n, level)
                counts = np.append(start, counts[counts > start])
                passed = np.logical_and.accumulate(self.passes(counts, max_error, level))
                most = max(most, int(counts[passed][-1]))
        return Promise(most, max_error) if most else None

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
        starts = self._starts(limit, self.ranking.n)
        passing = (at for at, level in starts if self.passes(np.array([at]), limit, level)[0])
        return next((Promise(at, limit) for at in passing), None)

    def rows_needed(self, max_error: float) -> int | None:
        """Return the rows in all that give a threshold four times in five; None if none would.

        The true error is taken to be the observed one, with one error's weight on the stated one.
        Where that leaves no hope, a few unlucky errors get the benefit of the doubt.
        """
        n = self.ranking.n
        counts = self._mesh[self._mesh >= n / 50]
        errors, stated = self.ranking.errors(counts), self.ranking.stated_error(counts)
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
            for start, level in self._starts(max_error, rows):
                there = np.interp([start / rows], counts / n, risk)
                if self._chance_to_pass(np.array([start]), there, max_error, level, rows) >= POWER:
                    return True
            return False

        sizes = np.geomspace(1.25 * n + 1, max(1e7, 20 * n), 81).astype(int).tolist()
        coarse = next((at for at in range(0, len(sizes), 8) if enough(sizes[at])), None)
        if coarse is None:
            return None
        return round_up(sizes[bisect_left(sizes, True, max(coarse - 7, 0), coarse, key=enough)])

    def _starts(self, max_error: float, rows: int) -> list[tuple[int, float]]:
        """Return where each sequence starts, and its share of alpha.

        One sequence starts where the confidences suggest. With many rows, a little of alpha costs
        little, and goes to others at fixed shares, in case the surest rows are not the safest.
        """
        errors = max_error * rows / self._worth
        spare = float(np.interp(errors, list(_SPARE), list(_SPARE.values())))
        level = self.alpha * (1 - spare)
        counts = self._candidates(max_error, rows, level)
        if not counts.size:
            return []
        # An early first test has too few rows, and a late one too many errors.
        tried = counts[np.unique(np.geomspace(1, counts.size, _STARTS).round().astype(int)) - 1]
        worth = expected_reach(tried, self.guessed_chances(tried, max_error, rows, level))
        return self._sequences(int(tried[worth.argmax()]), spare, rows)

    def _sequences(self, main: int, spare: float, rows: int) -> list[tuple[int, float]]:
        others = self._whole(np.ceil(_SPARE_STARTS * rows).astype(np.int64), rows).tolist()
        spares = [(at, self.alpha * spare / len(others)) for at in others if spare]
        return [(main, self.alpha * (1 - spare)), *spares]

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
        risks += [max_error * (low + (1 - low) * (share / end) ** 2) for low, end in _SHAPES]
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
            largest = 1 + (self._worth**2 - 1) * counts / rows
            possible = possible & (counts * (max_error - risk) >= -2.5 * np.log(level) * largest)
        return np.asarray(special.bdtr(allowed.clip(0), worth, risk) * possible)

    def passes(self, counts: Ints, max_error: float, level: float) -> Bools:
        """Say of each count whether its surest rows show an error within the limit."""
        answers, unknown = self.ranking.answers, int(self.unscored.sum())
        errors = self.ranking.errors(counts)
        if answers.group is None:
            # Rows of unequal error make fewer errors no likelier than the binomial (Hoeffding).
            return np.asarray(special.bdtr(errors + unknown, counts + unknown, max_error) <= level)
        wrong, group = ~answers.outcome, answers.group
        if not self._bets:
            sizes = (np.append(np.bincount(group[-k:]), self.unscored) for k in counts)
            copies = np.array([typical_size(own) for own in sizes])
            right, not_right = (counts - errors) / copies, (errors + unknown) / copies
            # This is the binomial tail, for counts that need not be whole.
            return np.asarray(special.betainc(right, not_right + 1, 1 - max_error) <= level)
        won = [_winnings(wrong[-k:], group[-k:], self.unscored, max_error) for k in counts]
        return np.asarray(np.array(won) >= -np.log(level))

    @cached_property
    def _mesh(self) -> Ints:
        return self.ranking.mesh(_MESH)

    @cached_property
    def _tempered_risks(self) -> Floats:
        """The error among the surest rows at each temperature, at each count of the mesh."""
        counts, answers = self._mesh, self.ranking.answers
        logit = special.logit(np.clip(answers.low[answers.n - counts], 1e-9, 1 - 1e-9))
        errors = special.expit(-logit / np.array(list(_TEMPERATURES))[:, None])
        return np.asarray(np.cumsum(errors * np.diff(counts, prepend=0), axis=1) / counts)

    @cached_property
    def _group_size(self) -> float:
        group = self.ranking.answers.group
        return 1.0 if group is None else typical_size(np.bincount(group))

    @property
    def _bets(self) -> bool:
        return self._group_size > _SMALL_GROUPS

    @property
    def _worth(self) -> float:
        """The rows that a plan counts as one: between one row and a typical group."""
        return float(self._group_size**0.5) if self._bets else self._group_size

    def _planned(self, level: float) -> float:
        """Return the level to plan with. A bet is about as strict as a test at a tenth of it."""
        return level / 10 if self._bets else level


def expected_reach(counts: Ints, chance: Floats) -> Floats:
    """Return the rows that a sequence from each count is expected to automate, over the guesses."""
    reach = np.maximum(counts, (counts * chance).max(axis=1, keepdims=True))
    return np.asarray(WEIGHTS @ (chance * reach))


def _winnings(wrong: Bools, group: Ints, unscored: Ints, max_error: float) -> float:
    """Bet, group by group, that the rows err less than the limit, and return the log winnings.

    If they err more, the winnings have mean 1 at most, however the rows of a group depend on one
    another, since a product of means is at most the power of their average.
    """
    sizes = np.bincount(group)
    spare = (max_error * sizes - np.bincount(group, wrong))[sizes > 0]
    spare = np.append(spare, (max_error - 1) * unscored)
    stakes = _STAKES[:, None] / ((1 - max_error) * unscored.max(initial=sizes.max()))
    return float(special.logsumexp(np.log1p(stakes * spare).sum(axis=1), b=1 / _STAKES.size))
