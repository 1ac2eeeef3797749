"""The rows of one question type and one kind of probability, which are never pooled with others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trueplumb.evidence.findings import Details, Finding, Floor
from trueplumb.metrics.findings import PERFECT, Overlap
from trueplumb.metrics.probabilities import Probabilities
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.predictions.rows import BY, GROUP, UNKNOWN, WEIGHT, Predictions, constant, distinct
from trueplumb.questions import PROBABILITY_KINDS, QUESTION_TYPES
from trueplumb.stats.arrays import NO_ROWS, Amounts, Bools, Floats, Ints
from trueplumb.stats.calibration.ece import Bins, fill_bins
from trueplumb.stats.calibration.ece_interval import ece_interval
from trueplumb.stats.calibration.forecasts import Forecasts
from trueplumb.stats.decisions.risk_coverage import Ranking
from trueplumb.stats.groups import design_effect, renumbered
from trueplumb.stats.tails import Reference, Score
from trueplumb.stats.weights import are_equal, ceilings

# Rows are of two classes if other answers, and other true labels, are rarer than this.
_STRAY_ANSWERS, _STRAY_LABELS = 0.01, 0.2
_SLICE_DRAWS = 1_000


class Slice(NamedTuple):
    """The places of a scope's rows that have one value of a column."""

    by: str
    name: str
    rows: Ints


@dataclass(frozen=True)
class Scope(Probabilities):
    """Rows that are measured together, and what several findings about them share.

    `reused` rows made the policy that they check, and so flatter it: they can refute a claim about
    its recalibration or its threshold, and never show one. A part of a scope keeps the largest
    weight of the whole as its `ceiling`.
    """

    reused: Overlap = None
    ceiling: float = 0.0

    @cached_property
    def weight(self) -> Floats | None:
        """Each row's sampling weight, with a mean of 1; None if all rows weigh the same."""
        if (given := self._given_weight) is None:
            return None
        is_even = are_equal(given, self._unscored_weight(None), self.ceiling or given[0])
        return None if is_even else given / given.mean()

    @cached_property
    def _given_weight(self) -> Floats | None:
        column = self.rows.column(WEIGHT)
        return None if column is None or not self.n else column.to_numpy()

    @cached_property
    def _ceilings(self) -> Floats | None:
        if (given := self._given_weight) is None or self.weight is None:
            return None
        score = np.nan_to_num(self.probability)
        return ceilings(score, self.outcome, self.weight, self.ceiling / given.mean())

    @property
    def heaviest(self) -> float:
        """The most that a row which was not drawn could weigh."""
        return 1.0 if self._ceilings is None else float(self._ceilings.max())

    def weight_of(self, part: Slice | None) -> Floats | None:
        """Return the weights of all the rows, or of one slice with a mean of 1 in it."""
        if self.weight is None or part is None:
            return self.weight
        if not part.rows.size or self._is_stratum(part):
            return None
        weight: Floats = self.weight[part.rows] / self.weight[part.rows].mean()
        return weight

    def _is_stratum(self, part: Slice) -> bool:
        """Say whether a slice was sampled evenly: each has one weight, whatever the outcome."""
        return part.by in self._strata and len(np.unique(self.outcome[part.rows])) == 2

    @cached_property
    def _strata(self) -> set[str]:
        if (given := self._given_weight) is None:
            return set()
        uneven = (p for p in self.slices if not are_equal(given[p.rows], self._unscored_weight(p)))
        return {part.by for part in self.slices} - {part.by for part in uneven}

    def mean(self, values: Floats | Bools) -> float:
        """Return the mean, by weight, of a value for each row."""
        return float(np.average(values, weights=self.weight))

    @cached_property
    def second_class(self) -> "Scope | None":
        """Rows of two classes as a yes/no question about the second; None for any others.

        On the answer given, too much for one class and too little for the other cancel out.
        """
        rows = self.rows
        if self.yes_no or max(map(len, rows.option_sets)) < 2:
            return None
        (names, answer), gold = rows.names(rows.predicted), rows.names(rows.gold)[1]
        if len(names) < 2:
            return None
        said, true = (np.bincount(at + 1, self.weight, len(names) + 1)[1:] for at in (answer, gold))
        two = first, second = sorted(np.argsort(-said - true, kind="stable")[:2].tolist())
        for seen, strays in ((said, _STRAY_ANSWERS), (true, _STRAY_LABELS)):
            if seen[two].sum() <= (1 - strays) * seen.sum():
                return None
        yes = np.where(answer != UNKNOWN, answer == second, (gold == second) == rows.correct)
        as_yes_no = Predictions(
            ((names[first], names[second]),),
            rows.line,
            constant(QUESTION_TYPES.index("noul"), self.n),
            rows.kind,
            constant(0, self.n),
            gold=(yes == rows.correct).astype(np.int64),
            predicted=yes.astype(np.int64),
            correct=rows.correct,
            probability=np.where(yes, self.probability, 1 - self.probability),
            context=rows.context,
            unscored=rows.unscored,
        )
        return replace(self, rows=as_yes_no, labels=self.labels | {"type": "noul"})

    @cached_property
    def forecasts(self) -> Forecasts:
        """The probabilities that are measured, beside their outcomes."""
        return self._forecasts(self.stated, self.outcome, None, self.probability)

    @cached_property
    def answers(self) -> Forecasts:
        """The probability of each answer given, beside whether it was right."""
        if not self.yes_no:
            return self.forecasts
        return self._forecasts(self.confidence, self.rows.correct, None, self.probability_of_answer)

    @cached_property
    def ranking(self) -> Ranking:
        """The rows by their stated confidence."""
        if self.probability is self.stated:
            return Ranking(self.answers)
        return Ranking(self._forecasts(self.confidence, self.rows.correct, None))

    @cached_property
    def edges(self) -> Floats:
        """The edges of the bins."""
        return self.edges_of(self.forecasts)

    @cached_property
    def bins(self) -> Bins:
        """The occupied bins, with a perfect model's draws."""
        return fill_bins(self.forecasts, self.edges, self.settings.rng("ece"))

    @cached_property
    def ece_bounds(self) -> tuple[float, float]:
        """Bounds on the true ECE of the scored rows."""
        return ece_interval(self.forecasts, self.edges, alpha=self.settings.alpha)

    @cached_property
    def design_effect(self) -> float:
        """How many rows of these are worth one independent row."""
        if self.group is None:
            return 1.0
        if self.kind != "none":
            return design_effect(self.forecasts, np.empty(0))
        half, right = np.full(self.n, 0.5), self.rows.correct
        even = Forecasts.rounded_to(None, half, right, group=self.group, weight=self.weight)
        return design_effect(even, np.empty(0))

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and of equal weight, as a floor's p-value needs."""
        return self.weight is None and not self.is_grouped

    def part(self, rows: Bools, within: Slice | None = None) -> "Scope":
        """Return the scope of the rows marked true, with the unscored rows of their slice."""
        taken, ceiling = self.rows.take(rows), self.ceiling
        if within is not None and taken.unscored is not None:
            taken = replace(taken, unscored=self._unscored_rows(within))
        if self._given_weight is not None and self.weight_of(within) is not None:
            ceiling = max(ceiling, float(self._given_weight.max()))
        return replace(self, rows=taken, ceiling=ceiling)

    @property
    def listed(self) -> "Scope":
        """The rows that state a probability. A label that a list leaves out has none to judge."""
        unlisted = self.rows.unlisted
        if unlisted is None or unlisted.all():
            return self
        return replace(self, rows=replace(self.rows, unlisted=None)).part(~unlisted)

    def forecasts_of(self, part: Slice | None) -> Forecasts:
        """Return the forecasts of one slice, or of all the rows."""
        if part is None:
            return self.forecasts
        return self._forecasts(self.stated, self.outcome, part, self.probability)

    def answers_of(self, part: Slice | None) -> Forecasts:
        """Return the same, of the answers given."""
        if part is None:
            return self.answers
        return self._forecasts(self.confidence, self.rows.correct, part, self.probability_of_answer)

    def bins_of(self, part: Slice | None) -> Bins:
        """Return the bins of all the rows or, with fewer draws, of one slice."""
        if part is None:
            return self.bins
        forecasts, rng = self.forecasts_of(part), self.settings.rng("ece")
        return fill_bins(forecasts, self.edges_of(forecasts), rng, draws=_SLICE_DRAWS)

    def ranking_of(self, part: Slice | None) -> Ranking:
        """Return one slice's rows, or all of them, by their stated confidence."""
        if part is None:
            return self.ranking
        return Ranking(self._forecasts(self.confidence, self.rows.correct, part))

    def _forecasts(
        self, stated: Floats, outcome: Bools, part: Slice | None, exact: Floats | None = None
    ) -> Forecasts:
        """`exact` is `stated` after any renormalising."""
        rows, group = slice(None) if part is None else part.rows, self.group
        if group is not None and part is not None:
            group = renumbered(group[rows])
        exact = None if exact is None or self.probability is self.stated else exact[rows]
        weight, most = None, self._ceilings
        if self.weight is not None and most is not None and self.weight_of(part) is not None:
            if outcome is not self.outcome:
                # Where the answer is no, a wrong one is a yes.
                most = np.where(self.rows.predicted == 0, most[::-1], most)
            weight, most = self.weight[rows], most[:, rows]
        return Forecasts.rounded_to(
            self.grid,
            stated[rows],
            outcome[rows],
            probability=exact,
            group=group,
            weight=weight,
            ceilings=None if weight is None else most,
        )

    def unscored(self, part: Slice | None = None) -> Amounts:
        """Return the sizes of the groups of labelled rows that have no usable prediction.

        With weights, a size is the group's total weight, in the unit of `weight_of(part)`.
        """
        if self.rows.unscored is None or not (rows := self._unscored_rows(part)).height:
            return NO_ROWS
        sizes: Amounts = np.ones(rows.height, np.int64)
        if (given := self._given_weight) is not None and self.weight_of(part) is not None:
            sizes = (
                self._unscored_weight(part) / (given if part is None else given[part.rows]).mean()
            )
        if self.group is None or GROUP not in rows.columns:
            return sizes
        alone, group = rows[GROUP].is_null().to_numpy(), rows[GROUP].drop_nulls().to_numpy()
        together = np.bincount(renumbered(group), sizes[~alone]).astype(sizes.dtype)
        return np.append(together, sizes[alone])

    def unscored_rows(self, part: Slice | None = None) -> int:
        """Count the labelled rows that have no usable prediction."""
        return 0 if self.rows.unscored is None else self._unscored_rows(part).height

    def _unscored_weight(self, part: Slice | None) -> Floats:
        rows = self._unscored_rows(part)
        return rows[WEIGHT].to_numpy() if rows.height else np.zeros(0)

    def _unscored_rows(self, part: Slice | None) -> pl.DataFrame:
        """A row of unknown slice counts against all, and one of unknown weight is the heaviest."""
        if (rows := self.rows.unscored) is None:
            return pl.DataFrame()
        if self._given_weight is not None:
            known = pl.col(WEIGHT) if WEIGHT in rows.columns else pl.lit(None, pl.Float64)
            most = pl.max_horizontal(known.max(), max(self._given_weight.max(), self.ceiling))
            rows = rows.with_columns(known.fill_null(most).alias(WEIGHT))
        if part is not None and BY + part.by in rows.columns:
            rows = rows.filter((pl.col(BY + part.by) == part.name).fill_null(True))
        return rows

    @cached_property
    def slices(self) -> list[Slice]:
        """The slices of each column. One that has only unscored rows is empty."""
        slices: list[Slice] = []
        context = self.rows.context
        unscored = pl.DataFrame() if self.rows.unscored is None else self.rows.unscored
        for column in [] if context is None else context.get_columns():
            if column.name.startswith(BY):
                names = list(column.dtype.categories)  # type: ignore[attr-defined]
                lost = set(unscored.get_column(column.name, default=[]))
                every = slices_of(column.name[len(BY) :], names, column.to_physical().to_numpy())
                slices += [part for part in every if part.rows.size or part.name in lost]
        return slices

    @cached_property
    def filled_slices(self) -> list[Slice]:
        """The slices that have a scored row."""
        return [part for part in self.slices if part.rows.size]

    @property
    def slice_columns(self) -> list[str]:
        """The names of the columns that the rows are sliced by."""
        return list(dict.fromkeys(part.by for part in self.slices))

    def widened(self, reference: Reference) -> Reference:
        """Widen the floor of a mean, which was found for independent rows, to allow for groups."""
        if self.group is None:
            return reference
        mean, p95, _, p05 = reference
        widening = self.design_effect**0.5
        low = None if p05 is None else mean - widening * (mean - p05)
        return Reference(mean, mean + widening * (p95 - mean), p05=low)

    def figure(self, id_: str, score: Score, details: Details = PERFECT) -> Finding:
        """Build the finding of a mean over rows, whose floor is that of independent ones."""
        return self.finding(id_, details, self.widened(score.floor), value=score.value)

    def finding(
        self, id_: str, details: Details, reference: Reference | None = None, **fields: Any
    ) -> Finding:
        """Build a finding about these rows. A verdict or an interval is at the settings' alpha."""
        usual: dict[str, Any] = {"scope": self.labels, "n": self.n}
        if fields.keys() & {"verdict", "interval"}:
            usual["alpha"] = self.settings.alpha
        if reference is not None:
            usual["floor"] = Floor(mean=reference.mean, p95=reference.p95)
            usual["p_value"] = reference.p_value if self.is_plain else None
        return Finding(id=id_, details=details.dump(), **usual | fields)


def slices_of(by: str, names: list[str], codes: Ints) -> Iterator[Slice]:
    """Split rows by their place among `names`. Those whose place is UNKNOWN are in no slice."""
    small = (codes.astype(np.int32) + 1).astype(np.min_scalar_type(len(names)))
    order = np.argsort(small, kind="stable")
    ends = np.searchsorted(small[order], np.arange(1, len(names) + 2))
    for name, start, stop in zip(names, ends[:-1], ends[1:], strict=True):
        yield Slice(by, name, order[start:stop])


def scopes_of(
    predictions: Predictions, settings: MeasureSettings, model: str | None = None
) -> Iterator[Scope]:
    """Split rows by type and kind. A kind, or a model, is named only where there are several.

    Rows with no probability count as unscored in the other scopes. An unscored row counts against
    the scopes of its type, or against all if its type has none.
    """
    predictions = predictions.repeated()
    kinds, bare = distinct(predictions.kind), PROBABILITY_KINDS.index("none")
    whole, measured = predictions, distinct(predictions.type)
    if bare in kinds:
        predictions = predictions.with_unscored(predictions.take(predictions.kind == bare))
        measured = distinct(predictions.type[predictions.kind != bare])
    for type_ in distinct(predictions.type):
        for kind in kinds:
            member = (predictions.type == type_) & (predictions.kind == kind)
            if member.any():
                name = None if kind == UNKNOWN else PROBABILITY_KINDS[kind]
                labels = {"type": str(QUESTION_TYPES[type_])}
                if len(kinds) > 1:
                    labels["kind"] = name or "undeclared"
                if model is not None:
                    labels["model"] = model
                rows = (whole if kind == bare else predictions).take(member)
                if rows.unscored is not None:
                    elsewhere = pl.col("type").is_in([at for at in measured if at != type_])
                    rows = replace(rows, unscored=rows.unscored.filter(~elsewhere))
                yield Scope(rows, labels, name, settings)
