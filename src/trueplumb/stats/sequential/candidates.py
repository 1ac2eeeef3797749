"""The thresholds that a sequential search tries, and the trial that tests each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.decisions.risk_coverage import short_threshold
from trueplumb.stats.sequential.betting import ANY_MARGIN, rows_to_win
from trueplumb.stats.sequential.boundary import MOST_ROWS, Spending, boundary
from trueplumb.stats.sequential.streams import HELD, NO, YES, Deck, Marks, Places, Stream

# A limit on bad rows among those that reach the threshold; on the bad rows that reach it, among
# all bad ones; or on the good rows that do not, among all good ones.
Kind = Literal["error", "fpr", "miss"]
# Each threshold takes this share of the rows more than the last, or this many times as many.
_STEP, _GROWTH = 0.02, 1.11
_NARROW_GAP = 0.001
# The share of alpha that a test spends early, at each limit. A low one has few other chances.
_LIMITS, _EARLY_IF_EASY, _EARLY_IF_HARD = (0.05, 0.1), (0.6, 0.3), (0.2, 0.04)
# A test is short if it can read no more rows than this, nor this many times those that it needs.
# They would all be labelled, so it keeps most of alpha for the last.
SHORT, _AMPLE, FOR_SHORT = 1_000, 2.0, Spending(early=0.2, kept=0.85)
# A bad row under the threshold can only win, so few are needed: this many times the limit.
_UNDER_THRESHOLD = 4.0
# These steer the choice of rows alone: how much stricter a bet is than the exact test, and the
# errors that a first guess is worth.
_COST_OF_A_BET, _FIRMNESS = 3.0, 4.0


@dataclass(frozen=True)
class Scored:
    """The deck's scores, NaN where there is none. A row is good if marked yes, unless `flipped`."""

    deck: Deck
    score: Floats
    flipped: Bools

    @cached_property
    def falling(self) -> Floats:
        """The scores, from the highest."""
        return np.sort(self.score[~np.isnan(self.score)])[::-1]

    @cached_property
    def temperature(self) -> float:
        """How many times too large the logits are feared to be: more, the larger they are."""
        some = self.falling[:: self.falling.size // 1_000 + 1]
        return 1 + float(np.abs(self.logit(some)).mean()) / 10

    def reaching(self, thresholds: Floats) -> Ints:
        """Count the rows at or above each threshold."""
        return self.falling.size - np.searchsorted(self.falling[::-1], thresholds)

    def logit(self, scores: Floats) -> Floats:
        """Return the stated log odds that rows of these scores are good."""
        return np.asarray(special.logit(np.clip(np.nan_to_num(scores), 1e-5, 1 - 1e-5)))

    def thresholds(self, first: Ints, miss: float | None = None) -> Floats:
        """Return thresholds of few digits, falling, of which the `first` take so many rows.

        With a limit on misses, they are closer where the scores put that share of the good rows.
        """
        falling, n = self.falling, self.falling.size
        fewest = min(int(first[-1]), n)
        steps = np.arange(np.log(max(_STEP / (_GROWTH - 1) * n / fewest, 1)) / np.log(_GROWTH))
        even = np.arange(max(_STEP / (_GROWTH - 1) * n, fewest), n, _STEP * n)
        counts = np.concatenate([first[first < n], fewest * _GROWTH**steps, even, [n]]).astype(int)
        if miss is not None:
            caught = falling.cumsum()
            targets = caught[-1] * (1 - miss * np.linspace(0.04, 1.6, 40))
            counts = np.append(counts, np.searchsorted(caught, targets).clip(0, n - 1) + 1)
        lasts = np.unique(falling[counts - 1])[::-1]
        below = np.append(falling, -1.0)[self.reaching(lasts)]
        pairs = zip(lasts.tolist(), np.maximum(below, lasts - _NARROW_GAP).tolist(), strict=True)
        return np.array([short_threshold(last, under) for last, under in pairs])


class Step(NamedTuple):
    """A threshold, whether it may pass in a hundred rows, and those that it is feared to need."""

    threshold: float
    is_easy: bool
    needed: float


class Trial:
    """The test that one threshold keeps one limit, on the rows that are `inside`.

    Each row that it reads is an error, a success or, for a limit on one class, neither. A row
    with no label is the worst that it could be.
    """

    def __init__(self, rows: Scored, inside: Bools, kind: Kind, limit: float, step: Step) -> None:
        self.rows, self.inside, self.kind, self.threshold = rows, inside, kind, step.threshold
        self._step = step
        self._safe = {"error": 0.0, "fpr": min(_UNDER_THRESHOLD * limit, 1.0), "miss": 1.0}[kind]
        # Drawing fewer of the rows that are safe makes errors that much commoner.
        self.limit = limit / (limit + self._safe * (1 - limit)) if kind == "fpr" else limit
        self.stream = Stream(rows.deck, self._tilt)

    def _is_at_risk(self, places: Places) -> Bools:
        """Say which rows could be errors. Those with no score could."""
        score = self.rows.score[places]
        return ~(score >= self.threshold) if self.kind == "miss" else ~(score < self.threshold)

    def _tilt(self, places: Places) -> Floats:
        return np.where(
            self.inside[places], np.where(self._is_at_risk(places), 1.0, self._safe), 0.0
        )

    @cached_property
    def _length(self) -> int | None:
        """The rows in all, if they are few. For a limit on one class, that depends on labels."""
        rows = self.stream.head(MOST_ROWS).size if self.kind == "error" else MOST_ROWS
        return rows if rows < MOST_ROWS else None

    @cached_property
    def _spending(self) -> Spending:
        if self._length is not None and self._length <= min(SHORT, _AMPLE * self._step.needed):
            return FOR_SHORT
        early = _EARLY_IF_EASY if self._step.is_easy else _EARLY_IF_HARD
        return Spending(float(np.interp(self.limit, _LIMITS, early)))

    def _allowed(self, rows: Ints, alpha: float) -> Ints:
        return boundary(self.limit, alpha, self._spending).allowed(rows, of=self._length)

    def _tally(
        self, marks: Marks, places: Ints, guess: "Guess | None" = None
    ) -> tuple[Floats, Floats]:
        """Return whether each row is an error, and a success. Those to come may be guessed."""
        own, at_risk = marks[places], self._is_at_risk(places)
        is_yes = self.rows.flipped[places] != (self.kind == "miss")
        # This outcome is an error in a row at risk, and a success in another.
        counts = np.where(own <= YES, (own == YES) == is_yes, at_risk).astype(np.float64)
        if guess is not None:
            awaited = own == HELD
            counts[awaited] = np.abs(~is_yes[awaited] - guess.of(places[awaited]))
        return counts * at_risk, 1 - counts if self.kind == "error" else counts * ~at_risk

    def rows_to_pass(self, marks: Marks, alpha: float) -> int | None:
        """Return after how many rows it passed, if it did. Weighted rows need a bet."""
        places, deck = self.stream.read(marks), self.rows.deck
        errors, successes = self._tally(marks, places)
        if deck.is_weighted:
            gain = deck.weight[places] * (successes * self.limit / (1 - self.limit) - errors)
            return rows_to_win(ANY_MARGIN.for_weights(deck.usual_weight).log_wealth(gain), alpha)
        rows = (errors + successes).cumsum().astype(np.int64)
        passes = errors.cumsum() <= self._allowed(rows, alpha)
        return int(passes.argmax()) + 1 if passes.any() else None

    def chance_to_pass(self, marks: Marks, guess: "Guess", alpha: float) -> float:
        """Guess how likely it is to pass once the rows that are held come back."""
        deck, places = self.rows.deck, self.stream.read(marks)
        errors, successes = self._tally(marks, places, guess)
        level = alpha * deck.usual_weight / _COST_OF_A_BET if deck.is_weighted else alpha
        allowed = self._allowed((errors + successes).cumsum().astype(np.int64), level)
        # The best moments to pass are those at which one more error is allowed.
        looks = np.flatnonzero(np.diff(allowed, prepend=-1))
        awaited = (errors * (marks[places] == HELD)).cumsum()[looks]
        spare = np.rint(allowed[looks] - errors.cumsum()[looks] + awaited)
        return float(special.pdtr(spare[spare >= 0], awaited[spare >= 0]).max(initial=0.0))

    def rows_lacking(self, marks: Marks, expected: float, alpha: float) -> float:
        """Guess the rows still needed, if errors were `expected` at such a share of the limit.

        That is infinite if no row is left, or the errors so far are clearly too many.
        """
        places, limit = self.stream.returned(marks), self.limit
        errors, successes = (float(own.sum()) for own in self._tally(marks, places))
        rows = errors + successes
        is_beyond = errors - limit * rows > 2 * np.sqrt(rows * limit * (1 - limit) + 1)
        if is_beyond or self.stream.head(places.size + 1).size == places.size:
            return np.inf
        rate = min((errors + expected * _FIRMNESS) / (rows + _FIRMNESS / limit), 0.97 * limit)
        return max(-np.log(alpha) / float(divergence(rate, limit)) - rows, 1 / limit)


def divergence(rate: Floats | float, limit: float) -> Floats:
    """Return the evidence that a row gives, on average, that such a rate is not the limit."""
    return np.asarray(special.rel_entr(rate, limit) + special.rel_entr(1 - rate, 1 - limit))


class Guess:
    """The chance that a row is good: a logistic fit to some labels, shrunk towards the scores."""

    _RIDGE = np.diag([2.0, 12.0, 0.5])

    def __init__(self, rows: Scored, marks: Marks, places: Ints) -> None:
        self.rows = rows
        self._fit = prior = np.array([0.0, 1 / rows.temperature, 0.0])
        places = places[np.isin(marks[places], (NO, YES))]
        x, good = self._features(rows.score[places]), (marks[places] == YES) != rows.flipped[places]
        for _ in range(8):
            p = special.expit(self._fit @ x)
            slope = x @ (good - p) - self._RIDGE @ (self._fit - prior)
            step = np.linalg.solve((x * (p * (1 - p))) @ x.T + self._RIDGE, slope)
            self._fit = self._fit + step / max(np.abs(step @ x).max(initial=0.0) / 2, 1.0)

    def _features(self, scores: Floats) -> Floats:
        rank = self.rows.reaching(np.nan_to_num(scores)) / self.rows.falling.size
        return np.array([np.ones(scores.size), self.rows.logit(scores), rank - 0.5])

    def good(self, scores: Floats) -> Floats:
        """Return the chance that rows of these scores are good."""
        return np.asarray(special.expit(self._fit @ self._features(scores)))

    def of(self, places: Ints) -> Floats:
        """Return the chance that each of these rows is marked yes."""
        return np.abs(self.rows.flipped[places] - self.good(self.rows.score[places]))


def errors_of(limits: Sequence[Kind], good: Floats, rows: Floats) -> Floats:
    """Return each kind of error at each threshold, given the rows that each one adds, falling."""
    right, wrong = (rows * good).cumsum(), (rows * (1 - good)).cumsum()
    every = {
        "error": wrong / (right + wrong),
        "fpr": wrong / wrong[-1],
        "miss": 1 - right / right[-1],
    }
    return np.array([every[kind] for kind in limits])
