"""The search for a threshold that keeps a promise, as the labels come.

The thresholds are tested in a fixed order, from the safest. A few of them start with a share of
alpha, and one that passes hands its level to the next (Wiens's fallback procedure). Each test is
valid at any time, so the search is too, whichever test gets the labels. All guesses here steer
that choice alone.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.decisions.sliced_threshold import is_left_alone
from trueplumb.stats.sequential.boundary import boundary
from trueplumb.stats.sequential.candidates import (
    FOR_SHORT,
    SHORT,
    Guess,
    Kind,
    Scored,
    Step,
    Trial,
    divergence,
    errors_of,
)
from trueplumb.stats.sequential.streams import HELD, YES, Marks, in_turn

# The main start is expected to err this share of the limit, and to have this many times the rows
# that it needs. It takes between these shares of the rows that could be taken in the end.
_SAFE, _ROOM, _START_WITHIN = 0.3, 2.0, np.array([0.17, 0.6])
# If none has that room, it is the last with nearly the most. A step is easy up to this strain.
_NEARLY, _EASY, _HOPE = 0.9, 0.36, 0.4
# Other starts take so many times its rows, with these shares of alpha. The safer one gets more in
# step with the main one's share of the rows.
_SAFER, _IF_BOLD, _OTHER_STARTS = 0.25, 0.2, {0.05: 0.005, 4.0: 0.005, np.inf: 0.005}
# The scores are blind if under this share of the rows that could be taken look safe. Then the safer
# start gets so much, and so does one at this share of the rows, if it has twice those of the main
# and is stated to err under so many times the limit.
_BLIND, _SAFER_IF_BLIND, _BOLDER_IF_BLIND, _BOLDER, _FAR = 0.06, 0.1, 0.45, 0.42, 2.0
# The thresholds of a small pool suit this share of alpha, which the main start has at least.
_SMALL_POOL, _MAIN_LEVEL = 2_500, 0.985
# The search is over when a threshold is this near to the best, or rests on so many labels.
_NEAR_ENOUGH, _MOST_LABELS = 0.03, 2_000
# A batch is planned as if it had at least so many rows, for a step that lies so far ahead.
_LOOK_AHEAD, _STEPS_AHEAD = 25, np.array([0, 1, 2, 4, 6, 9, 13, 18, 25, 35, 50, 70])
_LIKELY, _UNLIKELY, _CLEARLY_LESS = 0.9, 0.02, 0.7


class Progress(NamedTuple):
    """The steps that `passed`, with the rows that each one read; the level of those that wait."""

    passed: dict[int, Ints]
    waiting: dict[int, float]

    @property
    def best(self) -> int:
        """The boldest step that passed, or -1."""
        return max(self.passed, default=-1)


class Search:
    """One threshold for some `limits` together, in each of `parts`. The first holds all the rows.

    A limit on misses stands alone, and its thresholds rise.
    """

    def __init__(
        self, rows: Scored, parts: Sequence[Bools], limits: Mapping[Kind, float], alpha: float
    ) -> None:
        self.rows, self.parts, self.limits, self.alpha = rows, parts, limits, alpha
        self._trials: dict[int, list[Trial]] = {}
        self._passes: dict[tuple[int, int, float], Ints] = {}
        self._fewest = int(np.log(alpha) / np.log1p(-limits.get("error", 0.5))) + 1
        self._falling = rows.thresholds(self._first_counts(), limits.get("miss"))
        self._order = slice(None, None, -1 if "miss" in limits else 1)
        self._counts = rows.reaching(self._falling)
        self._added = np.diff(self._counts, prepend=0)
        self._middle = rows.falling[self._counts - (self._added + 1) // 2]
        self.thresholds = self._falling[self._order]
        self.shares = self._counts[self._order] / rows.falling.size

    def _first_counts(self) -> Ints:
        """In a small pool, a count that allows no more errors than the last could only fail."""
        sizes = NO_ROWS
        if "error" in self.limits and self.rows.falling.size < _SMALL_POOL:
            test = boundary(self.limits["error"], _MAIN_LEVEL * self.alpha, FOR_SHORT)
            sizes = test.best_sizes(SHORT)
        return sizes if sizes.size else np.array([self._fewest])

    @cached_property
    def _expected(self) -> Floats:
        """The strain of each step as it is stated, and as it is feared."""
        logit, temperatures = self.rows.logit(self._middle), (1, self.rows.temperature)
        return np.array([self._strain(special.expit(logit / t)) for t in temperatures])

    @cached_property
    def _reaching(self) -> Ints:
        """The rows of each part that reach each threshold, or have no score."""
        ordered = (np.sort(self.rows.score[inside]) for inside in self.parts)
        return np.array([own.size - np.searchsorted(own, self._falling) for own in ordered])

    @cached_property
    def _left_alone(self) -> Bools:
        """Where a threshold takes no row of a slice, and the slice is large enough to show it."""
        if "error" not in self.limits:
            return np.zeros(self._reaching.shape, bool)
        sizes, limit = self._reaching[:, -1].tolist(), self.limits["error"]
        are_large = [is_left_alone(size, self.shares, limit, self.alpha) for size in sizes]
        return np.asarray((self._reaching == 0) & np.array(are_large))

    def _strain(self, good: Floats) -> Floats:
        """Return the largest share of a limit that each step uses, if rows are so often good."""
        errors = errors_of([*self.limits], good, self._added)[:, self._order]
        return np.asarray((errors / np.array([*self.limits.values()])[:, None]).max(axis=0))

    @cached_property
    def _most(self) -> int:
        """The rows that could be taken in the end, if the scores are right."""
        stated = self._expected[0]
        return int(self._counts[stated <= max(1, stated.min())].max())

    @cached_property
    def _safe(self) -> int | None:
        """The rows that look safe. Where hardly any do, the scores cannot say where to start."""
        stated, feared = self._expected
        safe = int(
            self._counts[feared <= _SAFE].max(initial=self._counts[0] * (stated[0] <= _SAFE))
        )
        return safe if safe >= _BLIND * self._most else None

    @cached_property
    def _start(self) -> int:
        """The step that starts with most of alpha. Errors on one class only grow from the first."""
        if (limit := self.limits.get("error")) is None:
            return 0
        rows = np.clip(self._safe or np.inf, *self._most * _START_WITHIN)
        start = int(np.searchsorted(self._counts, rows))
        strain = np.clip(self._expected.mean(axis=0), 0.1, 0.95 if self._safe else 0.5)
        evidence = divergence(limit * strain, limit) * (self._counts <= self._most)
        fewest = np.where(self._left_alone, np.inf, self._reaching).min(axis=0)
        room = (fewest * self.rows.deck.size.mean() * evidence / -np.log(self.alpha))[start:]
        if self._safe and 0 < room.max() < _ROOM:
            return start + int(np.flatnonzero(room >= _NEARLY * room.max())[-1])
        return start + int(np.minimum(room, _ROOM).argmax())

    @cached_property
    def _levels(self) -> Floats:
        """Each step's own share of alpha. None goes to a step with too few rows to use it."""
        levels, share = np.zeros(self.thresholds.size), float(self.shares[self._start])
        if (limit := self.limits.get("error")) is None:
            return np.append(self.alpha, levels[1:])
        others = _OTHER_STARTS | {_SAFER: round(_IF_BOLD * share, 2)}
        if not self._safe:
            others[_SAFER] = _SAFER_IF_BLIND
            if 2 * share < _BOLDER and np.interp(_BOLDER, self.shares, self._expected[0]) < _FAR:
                others[_BOLDER / share] = _BOLDER_IF_BLIND
        for times, own in others.items():
            step = min(int(np.searchsorted(self.shares, times * share)), levels.size - 1)
            if (1 - limit) ** self._counts[step] < own * self.alpha / 10:
                levels[step] += own
        levels[self._start] += 1 - levels.sum()
        return levels * self.alpha

    def _step(self, step: int) -> Step:
        """Blind scores are hoped to overstate the errors, since else few rows could be taken."""
        threshold, (stated, feared) = float(self.thresholds[step]), self._expected[:, step]
        if (limit := self.limits.get("error")) is None:
            return Step(threshold, is_easy=True, needed=0.0)
        strain = min(float(feared if self._safe else _HOPE * stated), 0.95)
        needed = -math.log(self.alpha) / float(divergence(strain * limit, limit))
        return Step(threshold, strain <= _EASY, needed)

    def trials(self, step: int) -> list[Trial]:
        """Return the tests that a step must pass."""
        if step not in self._trials:
            own = self._step(step)
            alone = self._left_alone[:, self._order][:, step]
            self._trials[step] = [
                Trial(self.rows, inside, kind, limit, own)
                for kind, limit in self.limits.items()
                for inside, is_alone in zip(self.parts, alone, strict=True)
                if not (is_alone and kind == "error")
            ]
        return self._trials[step]

    def forget(self) -> None:
        """Drop what has passed, since a label was taken back. More labels never undo a pass."""
        self._passes.clear()

    def _rows_passed(self, step: int, at: int, level: float, marks: Marks) -> Ints | None:
        if (step, at, level) not in self._passes:
            trial = self.trials(step)[at]
            rows = 0
            # What passes at a level must pass at each higher one that the step may be handed.
            handed = np.unique(self._levels[step::-1].cumsum().round(15))
            for own in [level, *handed[handed > level * (1 + 1e-9)].tolist()]:
                if (passed := trial.rows_to_pass(marks, own)) is None:
                    return None
                rows = max(rows, passed)
            if (marks[read := trial.stream.head(rows)] > YES).any():
                # Their labels may yet come, and bring the pass forward.
                return read
            self._passes[step, at, level] = read
        return self._passes[step, at, level]

    def progress(self, marks: Marks) -> Progress:
        """Walk the steps."""
        progress, level = Progress({}, {}), 0.0
        for step, own in enumerate(self._levels.tolist()):
            if not (level := round(level + own, 15)):
                continue
            every = [
                self._rows_passed(step, at, level, marks) for at in range(len(self.trials(step)))
            ]
            if len(read := [rows for rows in every if rows is not None]) == len(every):
                progress.passed[step] = np.concatenate(read)
            else:
                progress.waiting[step], level = level, 0.0
        return progress

    def front(self, marks: Marks, guess: Guess) -> tuple[int, float] | None:
        """Return the step that most deserves labels, and its level; None if the search is over."""
        progress, good = self.progress(marks), guess.good(self._middle)
        strain, best, costs = self._strain(good), progress.best, {}
        # A bolder step is worth the good rows that it adds or, with a limit on misses, its purity.
        lacks = errors_of(["error" if "miss" in self.limits else "miss"], good, self._added)[0]
        lacks = lacks[self._order]
        if progress.passed and lacks[best] - lacks[strain <= 1].min(initial=1.0) <= _NEAR_ENOUGH:
            return None
        for step, level in progress.waiting.items():
            if step < best or (progress.passed and step > best + 1 and strain[step] > 1):
                continue
            every = enumerate(self.trials(step))
            trials = [own for at, own in every if self._rows_passed(step, at, level, marks) is None]
            if (
                progress.passed
                and min(t.stream.returned(marks).size for t in trials) > _MOST_LABELS
            ):
                return None
            is_trusted = step <= self._start or self._levels[step] > self.alpha / 4
            expected = _SAFE if is_trusted else max(strain[step], _SAFE)
            cost = sum(trial.rows_lacking(marks, expected, level) for trial in trials)
            if np.isfinite(cost):
                # From a small start, the way on takes labels too.
                costs[step, level] = cost - 3 * self._fewest * np.log(self.shares[step])
        return min(costs, key=costs.__getitem__, default=None)

    def wanted(self, marks: Marks, guess: Guess, n: int) -> Ints:
        """Return the next rows: those of the step whose labels are expected to pass most steps."""
        if (front := self.front(marks, guess)) is None:
            return NO_ROWS
        (first, level), ahead, planned = front, max(n, _LOOK_AHEAD), marks.copy()
        steps = np.unique(np.minimum(first + _STEPS_AHEAD, self.thresholds.size - 1)).tolist()

        def rows_for(step: int) -> Ints:
            trials = self.trials(step)
            behind = [t for t in trials[1:] if t.chance_to_pass(marks, guess, level) < _LIKELY]
            if behind and trials[0].chance_to_pass(marks, guess, level) < _LIKELY:
                behind.append(trials[0])
            return in_turn((trial.stream.wanted(marks, ahead) for trial in behind or trials), ahead)

        def steps_passed(tried: list[int], rows: Ints) -> float:
            planned[rows], chances = HELD, [1.0]
            for step in tried:
                own = (trial.chance_to_pass(planned, guess, level) for trial in self.trials(step))
                chances.append(min(chances[-1], math.prod(own)) if chances[-1] > _UNLIKELY else 0)
            planned[rows] = marks[rows]
            worth = np.abs(np.diff(self.shares[[max(first - 1, 0), *tried]])) + 1e-3
            return float(worth @ chances[1:])

        best, most = rows_for(first), -1.0
        for at, step in enumerate(steps, 1):
            if (passed := steps_passed(steps[:at], rows := rows_for(step))) > most:
                best, most = rows, passed
            elif passed <= _CLEARLY_LESS * most:
                break
        return in_turn([np.append(best, rows_for(first))], n)
