"""What a loop has to settle, as tests on the shuffled rows of its pool."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.calibration.analysis.promises.questions import error_limit
from trueplumb.calibration.findings.promises import RATES, Rate
from trueplumb.calibration.findings.slices import SliceName
from trueplumb.calibration.label.pool import Pool
from trueplumb.calibration.label.settings import LoopSettings
from trueplumb.metrics.claim import MISTAKES, NEVER, RIGHT_ANSWERS
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.settings import RARE
from trueplumb.predictions.rows import BY, GROUP, UNKNOWN
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints
from trueplumb.stats.calibration.bins import equal_width_edges
from trueplumb.stats.sequential.candidates import Kind, Scored
from trueplumb.stats.sequential.honesty import Honesty, Limits, Outcome
from trueplumb.stats.sequential.rates import Validation
from trueplumb.stats.sequential.search import Search
from trueplumb.stats.sequential.streams import Deck

_KINDS: dict[Rate, Kind] = {"precision": "error", "recall": "miss", "fpr": "fpr"}
_NEXT_TO_NONE = 0.001


class Part(NamedTuple):
    """All the rows, or one slice of them."""

    name: SliceName | None
    inside: Bools


class Claims:
    """The deck holds places among the predictions and, after those, among the unscored rows."""

    def __init__(self, pool: Pool, settings: LoopSettings) -> None:
        rows, self.settings = pool.rows, settings
        kind = None if rows.kind[0] == UNKNOWN else PROBABILITY_KINDS[rows.kind[0]]
        # Labels that agree with the answers name no class that the answers do not.
        agreeing = replace(rows, gold=rows.predicted, correct=np.ones(len(rows), bool))
        self.scope = Scope(agreeing, {"type": QUESTION_TYPES[rows.type[0]]}, kind, settings)
        self._unscored = pl.DataFrame() if rows.unscored is None else rows.unscored
        known = pool.known.rows if pool.known and settings.random_labels else ()
        first = pool.index[list(known)] if known else NO_ROWS
        n, rng = len(rows) + self._unscored.height, settings.rng("deck")
        self.deck = Deck.shuffled(n, self._groups(), rng, self._with_their_share(first, rng))
        self.is_scored = self.deck.rows < len(rows)

    def _with_their_share(self, first: Ints, rng: np.random.Generator) -> Ints:
        """A random sample that was labelled must not leave out the rows with no prediction."""
        n, first = self.scope.n, first[first != UNKNOWN]
        drawn = rng.random(self._unscored.height) < first.size / n
        return np.append(first, n + np.flatnonzero(drawn))

    def _groups(self) -> Ints | None:
        if (named := self.scope.rows.column(GROUP)) is None:
            return None
        others = self._unscored.get_column(GROUP, default=pl.Series([None] * len(self._unscored)))
        group = np.append(named.to_numpy(), others.cast(pl.Int64).fill_null(UNKNOWN).to_numpy())
        return np.where(group == UNKNOWN, group.max() + 1 + np.arange(group.size), group)

    def dealt(self, values: Floats | Ints) -> Floats:
        """Put a number for each prediction in the deck's order, with NaN for the unscored rows."""
        return np.append(values, np.full(self._unscored.height, np.nan))[self.deck.rows]

    @cached_property
    def _slices(self) -> list[Part]:
        """An unscored row of unknown slice counts against every one."""
        parts = []
        for by, name, rows in self.scope.slices:
            lost = self._unscored.get_column(
                BY + by, default=pl.Series([name] * len(self._unscored))
            )
            inside = np.zeros(self.scope.n, bool)
            inside[rows] = True
            inside = np.append(inside, (lost.cast(pl.String) == name).fill_null(True).to_numpy())
            parts.append(Part(SliceName(by=by, slice=name), inside[self.deck.rows]))
        return parts

    @cached_property
    def parts(self) -> list[Part]:
        """All the rows, and then each slice that has any to label."""
        whole = Part(None, np.ones(len(self.deck), bool))
        return [part for part in (whole, *self._slices) if (part.inside & self.is_scored).any()]

    @cached_property
    def empty(self) -> list[SliceName]:
        """The other slices."""
        names = [part.name for part in self.parts]
        return [part.name for part in self._slices if part.name and part.name not in names]

    @cached_property
    def _says_no(self) -> Bools:
        """Where a yes makes the answer wrong."""
        if not self.scope.yes_no:
            return np.zeros(len(self.deck), bool)
        return np.asarray(self.dealt(self.scope.rows.predicted) == 0)

    @cached_property
    def verdicts(self) -> list[Honesty | Validation]:
        """The claim about each part. The slices share alpha."""
        settings, deck = self.settings, self.deck
        slices = max(len(self.parts) - 1, 1)
        alphas = [settings.alpha / (slices if part.name else 1) for part in self.parts]
        parts = list(zip(self.parts, alphas, strict=True))
        if settings.trust is not None:
            says, missing = ~self._says_no & self.is_scored, ~self.is_scored
            return [Validation(deck, p.inside, says, missing, settings.trust, a) for p, a in parts]
        stated, grid = self.scope.stated, self.scope.grid
        # Hard labels were not rounded.
        slack = min(grid, 0.01) / 2 if grid and ((stated > 0) & (stated < 1)).any() else 0.0
        edges, rare = equal_width_edges(settings.bins), (RARE, NEVER, _NEXT_TO_NONE, slack)
        limits = Limits(settings.tolerance, edges, settings.factor, *rare)
        outcomes = self._outcomes()
        return [Honesty(deck, p.inside, *outcomes, limits, alpha) for p, alpha in parts]

    def _outcomes(self) -> tuple[list[Outcome], list[Outcome]]:
        """Return the outcomes whose ECE is bounded, and those that are counted if they are rare."""
        scope = self.scope
        right = Outcome(RIGHT_ANSWERS, self.dealt(scope.probability_of_answer), self._says_no)
        counted = [right, right.opposite(MISTAKES, is_a_mistake=True)]
        if (classes := scope if scope.yes_no else scope.second_class) is None:
            return [right], counted
        flipped = (self.dealt(classes.rows.predicted) == 0) & (not scope.yes_no)
        name, other = (classes.outcome_name(yes=yes) for yes in (True, False))
        yes = Outcome(name, self.dealt(classes.probability), flipped, yes_no=True)
        return [yes] if scope.yes_no else [right, yes], [yes, yes.opposite(other), *counted]

    @cached_property
    def limits(self) -> dict[Rate, float]:
        """The limit of each promise about flagging rows."""
        return {rate: own for rate, name in RATES.items() if (own := getattr(self.settings, name))}

    @cached_property
    def searches(self) -> dict[tuple[str, ...], Search]:
        """Each search, by the ids of the promises that it keeps.

        Those about flagging share alpha. Precision and false positives hold at one threshold.
        """
        searches: dict[tuple[str, ...], Search] = {}
        alpha, parts = self.settings.alpha, [part.inside for part in self.parts]
        if (limit := self.settings.max_error) is not None:
            sure = Scored(self.deck, self.dealt(self.scope.confidence), self._says_no)
            searches["threshold",] = Search(sure, parts, {"error": limit}, alpha)
        sides = [tuple(r for r in self.limits if (r == "recall") == low) for low in (False, True)]
        for rates in (sides := [side for side in sides if side]):
            likely = Scored(
                self.deck, self.dealt(self.scope.stated), np.zeros(len(self.deck), bool)
            )
            limits = {_KINDS[rate]: error_limit(rate, self.limits[rate]) for rate in rates}
            searches[rates] = Search(likely, parts, limits, alpha / len(sides))
        return searches
