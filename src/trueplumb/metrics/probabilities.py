"""What each row of one question type states, and what came of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import quoted
from trueplumb.predictions.rows import GROUP, UNKNOWN, Predictions, distinct
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.bins import equal_count_edges, equal_width_edges
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.calibration.rounding import EXACT_TOTAL, find_grid, snap
from trueplumb.stats.groups import ALL_BUT_ALONE, group_size, renumbered


@dataclass(frozen=True)
class Probabilities:
    """The arrays that have one entry a row, in the rows' own order."""

    rows: Predictions
    labels: dict[str, str]
    kind: str | None
    settings: MeasureSettings
    recalibrated: bool = False

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.rows)

    @property
    def yes_no(self) -> bool:
        """Whether the rows are measured on P(yes), not on the probability of the answer given."""
        return self.labels["type"] == "noul"

    @cached_property
    def shares_options(self) -> bool:
        """Whether every row offers the same options."""
        return len(distinct(self.rows.option_set)) == 1

    @cached_property
    def grid(self) -> float | None:
        """The step that the probabilities were rounded to."""
        if self.recalibrated:
            return None
        stated = self.rows.distribution
        return find_grid(self.rows.probability if stated is None or self.yes_no else stated)

    @cached_property
    def renormalised(self) -> Bools:
        """Which rows' probabilities did not add up to 1."""
        total = self.rows.total
        return np.zeros(self.n, bool) if total is None else np.abs(total - 1) > EXACT_TOTAL

    @cached_property
    def outcome(self) -> Bools:
        """Whether each row was a yes or, for other questions, was answered rightly."""
        return self.rows.gold == 1 if self.yes_no else self.rows.correct

    @cached_property
    def stated(self) -> Floats:
        """Each row's probability of that outcome, as stated."""
        return snap(self.rows.probability, self.grid)

    @cached_property
    def probability(self) -> Floats:
        """The same, renormalised where the row's distribution did not add up to 1."""
        if self.rows.total is None or not self.renormalised.any():
            return self.stated
        return np.minimum(self.stated / np.where(self.renormalised, self.rows.total, 1.0), 1.0)

    @cached_property
    def probability_of_answer(self) -> Floats:
        """The same, of the answer given."""
        return self._of_answer(self.probability)

    @cached_property
    def confidence(self) -> Floats:
        """Each row's stated probability of the answer given, on which a threshold is set."""
        return snap(self._of_answer(self.stated), self.grid) if self.yes_no else self.stated

    @cached_property
    def distribution(self) -> Floats | None:
        """Every row's stated distribution, if every row has one and its true label."""
        stated = self.rows.distribution
        if stated is None or np.isnan(stated[:, 0]).any():
            return None
        # Scoring only the rows whose label is known would score mostly the right answers.
        return None if (self.rows.gold == UNKNOWN).any() else stated

    def _of_answer(self, probability: Floats) -> Floats:
        return np.abs((self.rows.predicted == 0) - probability) if self.yes_no else probability

    @cached_property
    def group(self) -> Ints | None:
        """Each row's group, numbered from 0; None if the rows are independent."""
        if (named := self.rows.column(GROUP)) is None:
            return None
        group = renumbered(named.to_numpy())
        return None if group.max() == self.n - 1 else group

    @cached_property
    def group_size(self) -> float:
        """The size of the group that a typical row is in."""
        return group_size(self.group)

    @property
    def is_grouped(self) -> bool:
        """Whether more evidence takes more groups, and not larger ones."""
        return self.group_size > ALL_BUT_ALONE

    def edges_of(self, forecasts: Forecasts) -> Floats:
        """Return the edges that the settings ask for."""
        if self.settings.equal_count:
            return equal_count_edges(forecasts.probability, self.settings.bins, forecasts.weight)
        return equal_width_edges(self.settings.bins)

    def outcome_name(self, *, yes: bool) -> str:
        """Name one outcome of the yes/no rows, as the file does where all rows agree on it."""
        used = distinct(self.rows.option_set)
        names = {self.rows.option_sets[at][int(yes)] for at in used}
        return quoted(names.pop() if len(names) == 1 else "yes" if yes else "no")
