"""One threshold that keeps its promise in every slice of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.sample_size import round_up
from trueplumb.stats.decisions.threshold import WEIGHTS, Certifier, Start, expected_reach

_THRESHOLDS, _THRESHOLDS_FOR_GROUPS = 200, 50
_SPARE = 0.1


def is_left_alone(rows: float, coverage: Floats | float, max_error: float, level: float) -> Bools:
    """Say whether a slice's rows, all below a threshold, show that it leaves that slice alone.

    They must show that it acts on less of the slice than may be wrong, and they must be too many
    to have missed by chance a threshold that covers so much of the other rows.
    """
    return np.asarray(((1 - coverage) ** rows <= level / 100) & ((1 - max_error) ** rows <= level))


@dataclass(frozen=True, kw_only=True)
class SlicedCertifier(Certifier):
    """Finds one threshold that keeps its promise in each of `slices`, by each one's own exact test.

    A broken promise needs one bad slice to pass, so the slices need no correction for their number
    (Berger's intersection-union test, 1982). `ranking` holds all the rows.
    """

    slices: Sequence[Certifier]

    def weakest(self, max_error: float) -> tuple[int, int]:
        """Return the slice that most hinders the likeliest threshold, and its rows there."""
        counts = np.array([self._starts(max_error, self.ranking.n)[0][-1].rows])
        passed = self._slices_pass(counts, max_error, self.alpha * (1 - _SPARE))[:, 0]
        alone = [own.promise(max_error) is not None for own in self.slices]
        sizes = [own.ranking.n for own in self.slices]
        at = int(np.lexsort(np.array([sizes, alone, passed]))[0])
        return at, int(self._in_slices(counts)[at, 0])

    def rows_needed(self, max_error: float) -> int | None:
        """Return the rows in all that give each slice a threshold; None if one never has any."""
        n, needed = self.ranking.n, []
        for own in self.slices:
            if own.promise(max_error) is None:
                if (rows := own.rows_needed(max_error)) is None:
                    return None
                needed.append(rows * n / own.ranking.n)
        return round_up(max([*needed, 2 * n]))

    def latest_start(self, most: int, max_error: float) -> int:
        """Return the least count that takes in such a start for each slice."""
        within = self._in_slices(np.array([most]))[:, 0].tolist()
        starts = (
            own.ranking.answers.probability[-own.latest_start(rows, max_error)]
            for own, rows in zip(self.slices, within, strict=True)
            if rows
        )
        return self.ranking.at_or_above(min(starts, default=0.0))

    def worst_error(self) -> float:
        """Return an error that acting on every row very surely stays under, in each slice."""
        return max(own.worst_error() for own in self.slices)

    def _starts(self, max_error: float, rows: int) -> list[list[Start]]:
        chance = self._chances(max_error, self.alpha * (1 - _SPARE))
        # With no hope anywhere, all the rows are the likeliest start.
        main = self._counts[::-1][expected_reach(self._counts, chance)[::-1].argmax()]
        starts = self._with_sooner([Start(int(main), self.alpha * (1 - _SPARE))], max_error, rows)
        return [starts, *self._spares(_SPARE, rows)]

    def _candidates(self, max_error: float, rows: int, level: float) -> Ints:  # noqa: ARG002
        """Pass over the thresholds that take in a slice's first few rows, which could only fail."""
        chance = WEIGHTS @ self._chances(max_error, level)
        best_to_come = np.maximum.accumulate(chance[::-1])[::-1]
        return np.asarray(self._counts[chance >= 0.9 * best_to_come])

    def _with_parts(self, counts: Ints, max_error: float) -> Ints:  # noqa: ARG002
        return counts

    def passes(self, counts: Ints, max_error: float, level: float) -> Bools:
        """Say of each count whether every slice passes among its surest rows."""
        return np.asarray(self._slices_pass(counts, max_error, level).all(axis=0))

    def _slices_pass(self, counts: Ints, max_error: float, level: float) -> Bools:
        passed = self._left_alone(counts, max_error, level)
        for own, rows, result in zip(self.slices, self._in_slices(counts), passed, strict=True):
            result[rows > 0] = own.passes(rows[rows > 0], max_error, level)
        return passed

    def _chances(self, max_error: float, level: float) -> Floats:
        """Return the chance that every slice passes, under each guess and at each threshold."""
        chance = np.ones((WEIGHTS.size, self._counts.size))
        alone = self._left_alone(self._counts, max_error, level)
        within = self._in_slices(self._counts)
        for own, rows, passes in zip(self.slices, within, alone, strict=True):
            guessed = own.guessed_chances(rows.clip(1), max_error, own.ranking.n, level)
            chance *= np.where(rows > 0, guessed, passes)
        return chance

    def _left_alone(self, counts: Ints, max_error: float, level: float) -> Bools:
        coverage = np.minimum(self.ranking.mass(counts) / self.ranking.n, 1)
        alone = [is_left_alone(s.ranking.worth, coverage, max_error, level) for s in self.slices]
        return np.asarray(np.logical_and(alone, [[not own.unscored.size] for own in self.slices]))

    def _in_slices(self, counts: Ints) -> Ints:
        """Count each slice's rows among the surest so many of all."""
        thresholds = self.ranking.answers.probability[self.ranking.n - counts]
        rankings = (own.ranking for own in self.slices)
        return np.array(
            [r.n - np.searchsorted(r.answers.probability, thresholds) for r in rankings]
        )

    @cached_property
    def _counts(self) -> Ints:
        plain = self.ranking.answers.group is None
        return self.ranking.mesh(_THRESHOLDS if plain else _THRESHOLDS_FOR_GROUPS, self.likely)
