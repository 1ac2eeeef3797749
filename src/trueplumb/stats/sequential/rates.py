"""Bounds on a judge's sensitivity and specificity, and on the true rate, as the labels come."""

from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.sequential.betting import ANY_MARGIN, at_worst, last_refuted, rows_to_win
from trueplumb.stats.sequential.honesty import Ruling
from trueplumb.stats.sequential.streams import NO, YES, Deck, Marks, Stream

Figure = Literal["sensitivity", "specificity", "true_rate"]
SHARES: tuple[Figure, Figure] = ("sensitivity", "specificity")
# Closer near 0 and 1, as the bounds on a share are.
_VALUES = np.sin(np.linspace(0, np.pi / 2, 41)) ** 2
# The rarer verdict is drawn up to this many times as often, if so many rows are then left.
_STEEPEST, _ENOUGH_ROWS = 2.5, 2_000


class Share(NamedTuple):
    """A figure among the `rows` that count for it, and its bounds after each row that was read."""

    value: float | None
    rows: int
    low: Floats
    high: Floats


class Validation:
    """The claim that both shares are at least `least`, for a judge that `says` yes or no.

    Where its verdict is `missing`, it counts as wrong in a lower bound and right in an upper one.
    """

    def __init__(
        self, deck: Deck, inside: Bools, says: Bools, missing: Bools, least: float, alpha: float
    ) -> None:
        self.says, self.missing, self.least, self.alpha = says, missing, least, alpha
        share = float(says[inside].mean())
        wanted = np.sqrt(min(share, 1 - share) / max(share, 1 - share))
        rate = min(max(wanted, 1 / _STEEPEST, _ENOUGH_ROWS / deck.keep[inside].sum()), 1.0)
        self._tilt = np.where(says == (share < 0.5), 1.0, rate)
        self._weight = deck.weight / self._tilt
        self._heaviest = {
            said: 1.0 if said == (share < 0.5) else 1 / rate for said in (False, True)
        }
        if missing.any():
            self._heaviest = dict.fromkeys(self._heaviest, 1 / rate)
        self.stream = Stream(deck, lambda at: np.where(inside[at], self._tilt[at], 0.0))

    def _wealth(self, figure: Figure, marks: Marks, values: Floats, sign: int) -> Floats:
        """Bet that a figure is over each value or, with a sign of -1, under it."""
        places, limit = self.stream.read(marks), values[:, None]
        says, of_yes = self.says[places], figure == "sensitivity"
        if figure == "true_rate":
            gains, heaviest = [0 * says - limit, 1 + 0 * says - limit], max(self._heaviest.values())
        else:
            counted = np.where(self.missing[places], sign < 0, says == of_yes) - limit
            gains = [0 * counted, counted] if of_yes else [counted, 0 * counted]
            heaviest = self._heaviest[of_yes == (sign < 0)]
        most_lost = heaviest * np.maximum(limit if sign > 0 else 1 - limit, 1e-3)
        if_no, if_yes = (sign * self._weight[places] * gain / most_lost for gain in gains)
        return ANY_MARGIN.log_wealth(at_worst(if_no, if_yes, marks[places]))

    def share(self, figure: Figure, marks: Marks) -> Share:
        """Estimate one figure. Either share can fail the judge, so they halve alpha for that."""
        values, places = np.union1d(_VALUES, self.least), self.stream.returned(marks)
        low = last_refuted(partial(self._wealth, figure, marks, sign=1), values, self.alpha)
        falling, level = values[::-1], self.alpha / (2 if figure in SHARES else 1)
        high = last_refuted(partial(self._wealth, figure, marks, sign=-1), falling, level)
        kinds = {"sensitivity": [YES], "specificity": [NO], "true_rate": [NO, YES]}[figure]
        places = places[np.isin(marks[places], kinds)]
        hits = (marks[places] == YES) == (True if figure == "true_rate" else self.says[places])
        value = float(np.average(hits, weights=self._weight[places])) if places.size else None
        return Share(value, places.size, low, high)

    def ruling_on(self, figure: Figure, marks: Marks) -> Ruling:
        """Rule on one share."""
        over, under = (self._wealth(figure, marks, np.array([self.least]), s)[0] for s in (1, -1))
        won = rows_to_win(over, self.alpha), rows_to_win(under, self.alpha / 2)
        return Ruling(won[0] is not None, won[1] is not None)

    def ruling(self, marks: Marks) -> Ruling:
        """Rule on both."""
        parts = [self.ruling_on(figure, marks) for figure in SHARES]
        return Ruling(all(part.holds for part in parts), any(part.fails for part in parts))
