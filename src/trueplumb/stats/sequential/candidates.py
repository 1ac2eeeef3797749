"""The thresholds that a sequential search tries, and the bet that tests each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.decisions.risk_coverage import short_threshold
from trueplumb.stats.sequential.betting import ANY_MARGIN, Stakes, at_worst
from trueplumb.stats.sequential.streams import HELD, NO, UNSEEN, YES, Deck, Marks, Places, Stream

# A limit on bad rows among those that reach the threshold; on the bad rows that reach it, among
# all bad ones; or on the good rows that do not, among all good ones.
Kind = Literal["error", "fpr", "miss"]
# Each threshold takes this share of the rows more than the last, or this many times as many.
_STEP, _GROWTH = 0.01, 1.05
_NARROW_GAP = 0.001
# A bad row under the threshold can only win, so few are needed: this many times the limit.
_UNDER_THRESHOLD = 4.0
# The plan expects logits that are this much too large. A poor guess costs labels, never safety.
PESSIMISM = 1.5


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

    def reaching(self, thresholds: Floats) -> Ints:
        """Count the rows at or above each threshold."""
        return self.falling.size - np.searchsorted(self.falling[::-1], thresholds)

    def logit(self, scores: Floats) -> Floats:
        """Return the stated log odds that rows of these scores are good."""
        return np.asarray(special.logit(np.clip(np.nan_to_num(scores), 1e-5, 1 - 1e-5)))

    def thresholds(self, fewest: int, miss: float | None = None) -> Floats:
        """Return thresholds of few digits, falling, of which the first takes `fewest` rows.

        With a limit on misses, they are closer where the scores put that share of the good rows.
        """
        falling, n = self.falling, self.falling.size
        fewest = min(fewest, n)
        steps = np.arange(np.log(max(_STEP / (_GROWTH - 1) * n / fewest, 1)) / np.log(_GROWTH))
        even = np.arange(max(_STEP / (_GROWTH - 1) * n, fewest), n, _STEP * n)
        counts = np.concatenate([fewest * _GROWTH**steps, even, [n]]).astype(np.int64)
        if miss is not None:
            caught = falling.cumsum()
            targets = caught[-1] * (1 - miss * np.linspace(0.04, 1.6, 40))
            counts = np.append(counts, np.searchsorted(caught, targets).clip(0, n - 1) + 1)
        lasts = np.unique(falling[counts - 1])[::-1]
        below = np.append(falling, -1.0)[self.reaching(lasts)]
        pairs = zip(lasts.tolist(), np.maximum(below, lasts - _NARROW_GAP).tolist(), strict=True)
        return np.array([short_threshold(last, under) for last, under in pairs])


class Bet:
    """The bet that one threshold keeps one limit, on the rows that are `inside`."""

    def __init__(
        self,
        rows: Scored,
        inside: Bools,
        kind: Kind,
        limit: float,
        threshold: float,
        stakes: Stakes,
    ) -> None:
        self.rows, self.inside, self.kind = rows, inside, kind
        self.limit, self.threshold, self.stakes = limit, threshold, stakes
        self.stream = Stream(rows.deck, self._tilt)

    def _is_at_risk(self, places: Places) -> Bools:
        """Say which rows count against the limit if they turn out so. Those with no score do."""
        score = self.rows.score[places]
        return ~(score >= self.threshold) if self.kind == "miss" else ~(score < self.threshold)

    def _tilt(self, places: Places) -> Floats:
        others = {"error": 0.0, "fpr": min(_UNDER_THRESHOLD * self.limit, 1.0), "miss": 1.0}
        return self.inside[places] * np.where(self._is_at_risk(places), 1.0, others[self.kind])

    def _gains(self, places: Ints) -> tuple[Floats, Floats]:
        """Return each row's gain if it is marked no, and if yes. Neither is under -1."""
        weight = self.rows.deck.weight[places] / self._tilt(places) / (1 - self.limit)
        counted = weight * (self.limit - self._is_at_risk(places))
        other = weight * (self.limit if self.kind == "error" else 0.0)
        flipped = self.rows.flipped[places] != (self.kind == "miss")
        return np.where(flipped, other, counted), np.where(flipped, counted, other)

    def log_wealth(self, marks: Marks) -> Floats:
        """Return the log wealth after each row that can be read."""
        places = self.stream.read(marks)
        return self.stakes.log_wealth(at_worst(*self._gains(places), marks[places]))

    def _expected(self, marks: Marks, places: Ints, guess: "Guess") -> Floats:
        """Return each bet's log return, with rows whose label is still to come as guessed."""
        own, (if_no, if_yes) = marks[places], self._gains(places)
        awaited, yes = (own == HELD) | (own == UNSEEN), guess.of(places)
        returns = self.stakes.log_returns(np.array([at_worst(if_no, if_yes, own), if_no, if_yes]))
        return np.where(awaited, (1 - yes) * returns[:, 1] + yes * returns[:, 2], returns[:, 0])

    def hoped(self, marks: Marks, guess: "Guess") -> float:
        """Return the most log wealth that is expected once the rows that are held come back."""
        returns = self._expected(marks, self.stream.read(marks), guess)
        return float(self.stakes.pooled(returns.cumsum(axis=-1)).max(initial=0.0))

    def growth(self, marks: Marks, guess: "Guess") -> float:
        """Return how fast log wealth is expected to grow with further labels."""
        places = self.stream.wanted(marks, 200)
        return float(self._expected(marks, places, guess).mean(axis=1).max()) if places.size else 0

    def is_hopeless(self, marks: Marks) -> bool:
        """Say whether no row is left to read, or the gains so far are clearly negative."""
        places = self.stream.returned(marks)
        if self.stream.head(places.size + 1).size == places.size:
            return True
        gain = at_worst(*self._gains(places), marks[places])
        return bool(gain.sum() < -2 * np.sqrt(gain @ gain + 1))


def stakes_for(deck: Deck) -> Stakes:
    """Return the stakes of a deck, in which a usual group may weigh much less than the largest."""
    sizes = ANY_MARGIN.sizes / np.average(deck.weight, weights=deck.keep * deck.weight)
    return Stakes(np.minimum(sizes, ANY_MARGIN.sizes[0]), ANY_MARGIN.shares)


class Guess:
    """The chance that a row is good: a logistic fit to some labels, shrunk towards the scores."""

    _PRIOR = np.array([0.0, 1 / 1.2, 0.0])
    _FIRMNESS = np.diag([2.0, 12.0, 0.5])

    def __init__(self, rows: Scored, marks: Marks, places: Ints) -> None:
        self.rows, self._fit = rows, self._PRIOR
        places = places[np.isin(marks[places], (NO, YES))]
        x, good = self._features(rows.score[places]), (marks[places] == YES) != rows.flipped[places]
        for _ in range(8):
            p = special.expit(self._fit @ x)
            slope = x @ (good - p) - self._FIRMNESS @ (self._fit - self._PRIOR)
            step = np.linalg.solve((x * (p * (1 - p))) @ x.T + self._FIRMNESS, slope)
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
