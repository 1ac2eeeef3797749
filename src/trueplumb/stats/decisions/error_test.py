"""The test that some rows err less often than a limit, whatever their groups and weights."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.groups import group_size, share_bounds

_STAKES = np.geomspace(0.9, 0.01, 8)
# Up to this typical size, taking a group's rows as copies costs less than betting on the groups.
_SMALL_GROUPS = 2.0
# No number that a person or a model would round to is one of these, so noise moves no row across.
_CELL_ENDS = special.expit(np.arange(-200, 200) / 10 + np.pi / 100)
_FEWEST_CELLS = 12


class Draw(NamedTuple):
    """The uniform number of a randomised test, and the share of its level that this may use."""

    number: float
    share: float


def draw_of(rows: Forecasts, seed: str, share: float) -> Draw | None:
    """Draw from a seed and a digest of the rows, so that no one seed favours a pass.

    The same rows in any order get the same number. Rows of few different probabilities recur too
    often for their digest to be as good as random, so they get none. Nor do groups and weights,
    whose tests are not binomial.
    """
    if rows.group is not None or rows.weight is not None:
        return None
    ends = np.unique(np.r_[0, np.searchsorted(rows.probability, _CELL_ENDS), rows.n])
    if ends.size <= _FEWEST_CELLS:
        return None
    counts = np.array([ends, rows.events_before[ends]], "<i8")
    digest = hashlib.blake2b(counts.tobytes() + seed.encode(), digest_size=6).digest()
    return Draw(int.from_bytes(digest) / 2**48, share)


@dataclass(frozen=True)
class ErrorTest:
    """Tests the first so many rows. `unscored` holds the sizes of further groups, all wrong.

    With weights, `ceiling` is the most that a wrong row like each of these could weigh, and
    `heaviest_right` the most that a right one could.
    """

    wrong: Bools
    unscored: Amounts
    group: Ints | None = None
    weight: Floats | None = None
    ceiling: Floats | None = None
    heaviest_right: float | None = None

    @cached_property
    def group_size(self) -> float:
        """The size of the group that a typical row is in."""
        return group_size(self.group)

    @property
    def bets(self) -> bool:
        """Whether the test is a bet on the groups."""
        return self.group_size > _SMALL_GROUPS

    @property
    def error(self) -> float:
        """The share of the rows that are wrong, by weight."""
        return float(np.average(self.wrong, weights=self.weight)) if self.wrong.size else 0.0

    @property
    def worth(self) -> int:
        """The number of rows that these are worth, if each error is of the heaviest."""
        if self.weight is None or self.ceiling is None:
            return self.wrong.size
        return max(round(float(self.weight.sum() / self.ceiling.max())), 1)

    def passes(self, counts: Ints, limit: float, level: float, draw: Draw | None = None) -> Bools:
        """Say of each count whether so many rows show an error within the limit.

        Whole numbers of errors leave some of the level unused. A `draw` uses it, by sometimes
        allowing one error more. It never passes rows that are too few to pass with no error.
        """
        if self.group is not None and self.bets:
            won = [self._winnings(self.group[:count], limit) for count in counts]
            return np.asarray(np.array(won) >= -np.log(level))
        if self.group is not None or self.weight is not None:
            return np.asarray(self._beta_tail(counts, limit) <= level)
        # Rows of unequal error make fewer errors no likelier than the binomial (Hoeffding).
        unknown = int(self.unscored.sum())
        errors, rows = self._sums[0, counts - 1] + unknown, counts + unknown
        tail = special.bdtr(errors, rows, limit)
        if draw is None:
            return np.asarray(tail <= level)
        # With no error there are no fewer, so the tail stays. Hoeffding needs one under the mean.
        fewer = special.bdtr((errors - 1).clip(0), rows, limit)
        lucky = fewer + draw.number * (tail - fewer) <= level * draw.share
        return np.asarray((tail <= level) | (lucky & (errors <= rows * limit - 1)))

    def all_pass(self, limit: float, level: float, draw: Draw | None = None) -> bool:
        """Say whether all the rows together do."""
        rows = self.wrong.size
        return bool(rows and self.passes(np.array([rows]), limit, level, draw)[0])

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Bound the true error of all the rows, each end at alpha."""
        if not self.wrong.size:
            return 0.0, 1.0
        rows = self.wrong, self.group
        bounds = partial(share_bounds, *rows, alpha=alpha, unscored=self.unscored)
        if self.ceiling is None:
            return bounds()
        low, _ = bounds(weight=self.weight, heaviest=self.heaviest_right)
        return low, bounds(weight=self.weight, heaviest=float(self.ceiling.max()))[1]

    def _beta_tail(self, counts: Ints, limit: float) -> Floats:
        """Return the binomial tail, for rows that are worth more or less than one each.

        The weights of the wrong rows, with one more of the heaviest, and of the right rows are each
        taken as a gamma law (Fay and Feuer, 1997). That is exact if each kind has one weight.
        """
        wrong, right, wrong_squares, right_squares = self._sums[:, counts - 1]
        unknown, together = self.unscored.sum(), float(self.unscored @ self.unscored)
        apart, copies = unknown if self.weight is None else together, np.ones(counts.size)
        if self.group is not None:
            sizes = (self._by_group(self.group[:count]) for count in counts)
            copies = np.array([own @ own + together for own in sizes])
            copies /= wrong_squares + right_squares + apart
        unseen = copies * self._heaviest[counts - 1]
        wrong = wrong + unknown + unseen
        wrong_unit = (copies * (wrong_squares + apart) + unseen**2) / wrong
        right_unit = copies * np.where(right > 0, right_squares, 1) / np.where(right > 0, right, 1)
        edge = 1 / (1 + limit * right_unit / ((1 - limit) * wrong_unit))
        tail = special.betainc(right / right_unit, wrong / wrong_unit, edge)
        return np.where(right > 0, tail, 1.0)

    def _winnings(self, group: Ints, limit: float) -> float:
        """Bet, group by group, that the rows err less than the limit, and return the log winnings.

        If they err more, the winnings have mean 1 at most, however the rows of a group depend on
        one another, since a product of means is at most the power of their average.
        """
        sizes = np.bincount(group)
        spare = self._by_group(group, limit - self.wrong[: group.size])[sizes > 0]
        spare = np.append(spare, (limit - 1) * self.unscored)
        largest = max(self.unscored.max(initial=0), sizes.max() * self._heaviest[group.size - 1])
        stakes = _STAKES[:, None] / ((1 - limit) * largest)
        return float(special.logsumexp(np.log1p(stakes * spare).sum(axis=1), b=1 / _STAKES.size))

    def _by_group(self, group: Ints, values: Amounts | float = 1.0) -> Amounts:
        weight = np.ones(group.size) if self.weight is None else self.weight[: group.size]
        return np.bincount(group, values * weight)

    @cached_property
    def _heaviest(self) -> Floats:
        if self.ceiling is None:
            return np.broadcast_to(1.0, self.wrong.size)
        return np.maximum.accumulate(self.ceiling)

    @cached_property
    def _sums(self) -> Amounts:
        """The running weight of the wrong rows and of the right ones, and then their squares."""
        if self.group is None and self.weight is None:
            return np.cumsum(self.wrong)[None]
        each = np.array([self.wrong, ~self.wrong]) * (1.0 if self.weight is None else self.weight)
        return np.cumsum([*each, *each**2], axis=1)
