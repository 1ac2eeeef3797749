"""The search for a threshold that keeps a promise, as the labels come.

The thresholds are tested in a fixed order, from the safest. A few of them start with a share of
alpha, and one that passes hands its level to the next (Wiens's fallback procedure). Each test is a
bet that is valid at any time, so the search is too, whichever test gets the labels.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.decisions.sliced_threshold import is_left_alone
from trueplumb.stats.sequential.betting import rows_to_win
from trueplumb.stats.sequential.candidates import (
    PESSIMISM,
    Bet,
    Guess,
    Kind,
    Scored,
    errors_of,
    stakes_for,
)
from trueplumb.stats.sequential.streams import HELD, Marks, in_turn

# The main start is expected to err this share of the limit, and to have this many times the rows
# that it needs. It takes at least this share of the rows that could be taken in the end.
_SAFE, _ROOM, _LEAST_START = 0.4, 3.0, 0.1
# Other starts take so many times its rows, with these shares of alpha.
_OTHER_STARTS = {0.25: 0.08, 0.05: 0.02, 0.0: 0.01, 3.0: 0.02, np.inf: 0.01}
# The search is over when a threshold is this near to the best, or rests on so many labels.
_NEAR_ENOUGH, _MOST_LABELS = 0.03, 2_000
_LOOK_AHEAD, _CAUTION = 25, 0.0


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
        self._stakes, self._bets = stakes_for(rows.deck), dict[int, list[Bet]]()
        self._won: dict[tuple[int, int, float], Ints] = {}
        self._fewest = int(np.log(alpha) / np.log1p(-limits.get("error", 0.5))) + 1
        self._falling = rows.thresholds(self._fewest, limits.get("miss"))
        self._order = slice(None, None, -1 if "miss" in limits else 1)
        self._counts = rows.reaching(self._falling)
        self._added = np.diff(self._counts, prepend=0).astype(np.float64)
        self._middle = rows.falling[self._counts - (self._added.astype(np.int64) + 1) // 2]
        self.thresholds, self.shares = (
            self._falling[self._order],
            self._counts[self._order] / len(rows.deck),
        )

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
        sizes, limit = self._reaching[:, -1:], self.limits["error"]
        return (self._reaching == 0) & is_left_alone(sizes, self.shares, limit, self.alpha)

    @cached_property
    def _levels(self) -> Floats:
        """Each step's own share of alpha. The other errors only grow, so they start at the first."""
        levels = np.zeros(self.thresholds.size)
        if "error" not in self.limits:
            levels[0] = self.alpha
            return levels
        main = self._main_start()
        for times, share in _OTHER_STARTS.items():
            at = np.searchsorted(self._counts, times * self._counts[main])
            levels[min(at, levels.size - 1)] += share
        levels[main] += 1 - levels.sum()
        return levels * self.alpha

    def _main_start(self) -> int:
        limit, logit = self.limits["error"], self.rows.logit(self._middle)
        kinds, limits = [*self.limits], np.array([*self.limits.values()])[:, None]
        stated, feared = (
            (errors_of(kinds, special.expit(logit / t), self._added) / limits).max(axis=0)
            for t in (1.0, PESSIMISM)
        )
        least = _LEAST_START * self._counts[stated <= max(1, stated.min())].max()
        safe = max(np.searchsorted(self._counts, least), np.count_nonzero(feared <= _SAFE) - 1)
        error = limit * np.clip((stated + feared) / 2, 0.1, 0.8 - 0.3 * (stated[0] > 0.8))
        growth = special.rel_entr(error, limit) + special.rel_entr(1 - error, 1 - limit)
        rows = np.where(self._left_alone, np.inf, self._reaching).min(axis=0)
        room = rows * self.rows.deck.size.mean() * growth / -np.log(self.alpha)
        return int(safe + np.minimum(room[safe:], _ROOM).argmax())

    def bets(self, step: int) -> list[Bet]:
        """Return the bets that a step must win."""
        if step not in self._bets:
            alone, threshold = self._left_alone[:, self._order][:, step], self.thresholds[step]
            self._bets[step] = [
                Bet(self.rows, inside, kind, limit, float(threshold), self._stakes)
                for kind, limit in self.limits.items()
                for inside, is_alone in zip(self.parts, alone, strict=True)
                if not (is_alone and kind == "error")
            ]
        return self._bets[step]

    def forget(self) -> None:
        """Drop what was won, since a label was taken back. More labels never undo a win."""
        self._won.clear()

    def _rows_won(self, step: int, at: int, level: float, marks: Marks) -> Ints | None:
        if (step, at, level) not in self._won:
            bet = self.bets(step)[at]
            if (rows := rows_to_win(bet.log_wealth(marks), level)) is None:
                return None
            read = bet.stream.head(rows)
            if (marks[read] > 1).any():
                # Their labels may yet come, and bring the win forward.
                return read
            self._won[step, at, level] = read
        return self._won[step, at, level]

    def progress(self, marks: Marks) -> Progress:
        """Walk the steps."""
        progress, level = Progress({}, {}), 0.0
        for step, own in enumerate(self._levels.tolist()):
            if not (level := level + own):
                continue
            won = [self._rows_won(step, at, level, marks) for at in range(len(self.bets(step)))]
            if (read := [rows for rows in won if rows is not None]) and len(read) == len(won):
                progress.passed[step] = np.concatenate(read)
            else:
                progress.waiting[step], level = level, 0.0
        return progress

    def _worth(self, guess: Guess) -> tuple[Floats, Bools]:
        """Return what each step is worth, from 0 to 1, and whether it seems to keep the limits."""
        good = guess.good(self._middle)
        errors = errors_of([*self.limits], good, self._added)[:, self._order]
        keeps = (errors <= np.array([*self.limits.values()])[:, None]).all(axis=0)
        if "miss" in self.limits:
            return 1 - self.shares, keeps
        return 1 - errors_of(["miss"], good, self._added)[0], keeps

    def _open_bets(self, step: int, level: float, marks: Marks) -> list[Bet]:
        bets = enumerate(self.bets(step))
        return [bet for at, bet in bets if self._rows_won(step, at, level, marks) is None]

    def front(self, marks: Marks, guess: Guess) -> tuple[int, float] | None:
        """Return the step that most deserves labels, and its level; None if the search is over."""
        progress, (worth, keeps) = self.progress(marks), self._worth(guess)
        have = worth[progress.best] if progress.passed else 0.0
        costs = {}
        for step, level in progress.waiting.items():
            if step < progress.best or (progress.passed and not keeps[step]):
                continue
            bets = self._open_bets(step, level, marks)
            spent = max(bet.stream.returned(marks).size for bet in bets)
            is_near = worth[keeps].max(initial=0.0) - have <= _NEAR_ENOUGH
            is_done = progress.passed and (is_near or spent >= _MOST_LABELS)
            if not is_done and not any(bet.is_hopeless(marks) for bet in bets):
                lacking = (
                    max(-np.log(level) - bet.hoped(marks, guess), 0.1)
                    / max(bet.growth(marks, guess), 1e-4)
                    for bet in bets
                )
                costs[step, level] = sum(lacking) / (worth[step] - have + 0.1)
        return min(costs, key=costs.__getitem__, default=None)

    def wanted(self, marks: Marks, guess: Guess, n: int) -> Ints:
        """Return the next rows: those of the boldest step that so many are expected to pass."""
        if (front := self.front(marks, guess)) is None:
            return NO_ROWS
        (first, level), ahead = front, max(n, _LOOK_AHEAD)
        goal, planned = _CAUTION - np.log(level), marks.copy()

        def rows_for(step: int) -> Ints:
            bets = self.bets(step)
            behind = [bet for bet in bets if len(bets) == 1 or bet.hoped(marks, guess) < goal]
            return in_turn((bet.stream.wanted(marks, ahead) for bet in behind or bets), ahead)

        def falls_short(step: int) -> bool:
            planned[rows := rows_for(step)] = HELD
            short = any(
                b.hoped(planned, guess) < goal for at in {first, step} for b in self.bets(at)
            )
            planned[rows] = marks[rows]
            return short

        steps = range(first, self.thresholds.size)
        reached = 0 if falls_short(first) else bisect_left(steps, True, key=falls_short) - 1
        return in_turn([np.append(rows_for(steps[reached]), rows_for(first))], n)
