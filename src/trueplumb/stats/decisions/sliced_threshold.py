"""One cut that keeps its promise in every slice of the rows.

A cut passes if each slice passes its own exact test there. A broken promise needs one bad slice to
pass, so the slices need no correction for their number (Berger's intersection-union test, 1982).
The cuts are tried in fixed sequences, as for all the rows together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.decisions.threshold import SPARE_STARTS, WEIGHTS, Certifier

_CUTS, _CUTS_FOR_GROUPS = 200, 50
_SPARE = 0.1


def is_left_alone(rows: int, coverage: Floats | float, max_error: float, level: float) -> Bools:
    """Say whether a slice's rows, all below a cut, show that the cut leaves that slice alone.

    They must show that it acts on less of the slice than may be wrong, and they must be too many
    to have missed by chance a cut that covers so much of the other rows.
    """
    return np.asarray(((1 - coverage) ** rows <= level / 100) & ((1 - max_error) ** rows <= level))


@dataclass(frozen=True, kw_only=True)
class SlicedCertifier(Certifier):
    """`ranking` holds all the rows, and each of `slices` some of them."""

    slices: Sequence[Certifier]

    def weakest(self, max_error: float) -> tuple[int, int]:
        """Return the slice that stands most in the way of the likeliest cut, and its rows there."""
        counts = np.array([self._starts(max_error, self.ranking.n)[0][0]])
        passed = self._slices_pass(counts, max_error, self.alpha * (1 - _SPARE))[:, 0]
        alone = [own.promise(max_error) is not None for own in self.slices]
        at = min(
            range(len(alone)), key=lambda at: (passed[at], alone[at], self.slices[at].ranking.n)
        )
        return at, int(self._in_slices(counts)[at, 0])

    def rows_needed(self, max_error: float) -> int | None:
        """Return the rows in all that would give each slice a cut; None if one never has any."""
        n, needed = self.ranking.n, []
        for own in self.slices:
            if own.promise(max_error) is None:
                if (rows := own.rows_needed(max_error)) is None:
                    return None
                needed.append(rows * n / own.ranking.n)
        return round_up(max([*needed, 2 * n]))

    def worst_error(self) -> float:
        """Return an error that acting on every row very surely stays under, in each slice."""
        return max(own.worst_error() for own in self.slices)

    def _starts(self, max_error: float, rows: int) -> list[tuple[int, float]]:
        level = self.alpha * (1 - _SPARE)
        chance = self._chances(max_error, level)
        reach = np.maximum(self._counts, (self._counts * chance).max(axis=1, keepdims=True))
        # With no hope anywhere, all the rows are the likeliest start.
        main = int(self._counts[::-1][(WEIGHTS @ (chance * reach))[::-1].argmax()])
        others = self._whole(np.ceil(SPARE_STARTS * rows).astype(np.int64), rows).tolist()
        return [(main, level), *((at, self.alpha * _SPARE / len(others)) for at in others)]

    def _candidates(self, max_error: float, rows: int, level: float) -> Ints:  # noqa: ARG002
        """Pass over the cuts that take in a slice's first few rows, which could only fail."""
        chance = WEIGHTS @ self._chances(max_error, level)
        best_to_come = np.maximum.accumulate(chance[::-1])[::-1]
        return np.asarray(self._counts[chance >= 0.9 * best_to_come])

    def passes(self, counts: Ints, max_error: float, level: float) -> Bools:
        """Say of each count whether every slice passes among its surest rows."""
        return np.asarray(self._slices_pass(counts, max_error, level).all(axis=0))

    def _slices_pass(self, counts: Ints, max_error: float, level: float) -> Bools:
        passed = self._left_alone(counts, max_error, level)
        for own, rows, result in zip(self.slices, self._in_slices(counts), passed, strict=True):
            result[rows > 0] = own.passes(rows[rows > 0], max_error, level)
        return passed

    def _chances(self, max_error: float, level: float) -> Floats:
        """Return the chance that every slice passes, under each guess and at each cut."""
        chance = np.ones((WEIGHTS.size, self._counts.size))
        alone = self._left_alone(self._counts, max_error, level)
        for own, rows, passes in zip(
            self.slices, self._in_slices(self._counts), alone, strict=True
        ):
            guessed = own.guessed_chances(rows.clip(1), max_error, own.ranking.n, level)
            chance *= np.where(rows > 0, guessed, passes)
        return chance

    def _left_alone(self, counts: Ints, max_error: float, level: float) -> Bools:
        coverage = counts / self.ranking.n
        return np.array(
            [
                is_left_alone(own.ranking.units, coverage, max_error, level)
                & (not own.unscored.size)
                for own in self.slices
            ]
        )

    def _in_slices(self, counts: Ints) -> Ints:
        """Count each slice's rows among the surest so many of all."""
        cuts = self.ranking.answers.probability[self.ranking.n - counts]
        rankings = (own.ranking for own in self.slices)
        return np.array([r.n - np.searchsorted(r.answers.probability, cuts) for r in rankings])

    @cached_property
    def _counts(self) -> Ints:
        return self.ranking.mesh(_CUTS if self.ranking.answers.group is None else _CUTS_FOR_GROUPS)
