"""The yes/no rows that a promise is about, and what any threshold flags of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.slices import empty_slices
from trueplumb.calibration.analysis.splits import against_the_rest, own_scopes, without_unscored
from trueplumb.calibration.findings.promises import (
    RATES,
    Band,
    Curve,
    Flagged,
    Rate,
    RateDetails,
)
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope, Slice
from trueplumb.phrases import listed
from trueplumb.spelling import named
from trueplumb.stats.decisions.flags import OneClass, flag_rates
from trueplumb.stats.decisions.risk_coverage import Ranking

_CURVE_POINTS = 60


def limits_of(goals: Goals) -> dict[Rate, float]:
    """Return the limit of each promise that was asked for."""
    return {rate: limit for rate, name in RATES.items() if (limit := getattr(goals, name))}


def error_limit(rate: Rate, limit: float) -> float:
    """Turn a rate's limit into one on a share of errors, or back."""
    return limit if rate == "fpr" else round(1 - limit, 12)


def require_yes_no(scopes: Sequence[Scope], goals: Goals) -> None:
    """Stop if a promise was asked for, and no rows say which class it is about."""
    asked = [named(RATES[rate]) for rate in limits_of(goals)]
    if not asked or not scopes or goals.policy:
        return
    if not (stated := [scope for scope in scopes if scope.kind != "none"]):
        raise UsageError(f"{asked[0]} sets a threshold on probabilities, and these rows have none.")
    if goals.threshold_per != PER_CLASS and not any(scope.yes_no for scope in stated):
        classes = stated[0].rows.names(stated[0].rows.gold)[0]
        which = f" ({listed(classes)})" if classes else ""
        raise UsageError(
            f"{asked[0]} is about one class. Run with {named('positive', 'CLASS')} to name "
            f"it{which}, or with {named('threshold_per', PER_CLASS)} for each against the rest."
        )


def at_stake(scope: Scope, rate: Rate, per: str | None = None) -> Scope:
    """Keep the unscored rows that could break a promise.

    A no row is never missed, and a yes row never wrongly flagged. With a promise for each class,
    every row could break one.
    """
    if per == PER_CLASS or not scope.shares_options:
        return scope
    no, yes = scope.rows.option_sets[scope.rows.option_set[0]]
    return without_unscored(scope, [no if rate == "recall" else yes])


class Question:
    """Yes/no rows, by their stated P(yes): all of them, and each slice."""

    def __init__(self, scope: Scope) -> None:
        if scope.rows.total is not None:
            scope = replace(scope, rows=replace(scope.rows, total=None))
        self.scope = scope
        self.parts: list[Slice | None] = [None, *scope.filled_slices]

    @cached_property
    def rankings(self) -> list[Ranking]:
        """The rows of each part, from the likeliest yes down."""
        return [Ranking(self.scope.forecasts_of(part)) for part in self.parts]

    def classes(self, rate: Rate) -> list[OneClass]:
        """Return each part's yes rows for recall, and otherwise its no rows."""
        scope, pairs = at_stake(self.scope, rate), zip(self.rankings, self.parts, strict=True)
        yes, seed = rate == "recall", scope.settings.seed
        return [OneClass(ranking.answers, scope.unscored(p), yes, seed) for ranking, p in pairs]

    def flagged(self, threshold: float | None) -> Flagged | None:
        """Say what a threshold flags here."""
        if threshold is None:
            return None
        ranking = self.rankings[0]
        rows = ranking.at_or_above(threshold)
        rates = flag_rates(ranking.answers, np.array([threshold]))[:, 0].tolist()
        share = rates[0]
        precision, recall, fpr = (None if np.isnan(rate) else rate for rate in rates[1:])
        yes = rows - ranking.errors_in(rows)
        return Flagged(rows=rows, yes=yes, share=share, precision=precision, recall=recall, fpr=fpr)

    def band(self, allow: float | None, block: float | None) -> Band:
        """Return a band, with the share of these rows that lie in it."""
        ends = np.array([allow or 0.0, np.inf if block is None else block])
        above_allow, above_block = flag_rates(self.rankings[0].answers, ends)[0]
        return Band(allow=allow, block=block, reviewed=max(above_allow - above_block, 0.0))

    def curve(self) -> Curve | None:
        """Return each rate at thresholds that are spread over the yes rows and over the scale."""
        rows = self.rankings[0].answers
        if rows.outcome.all() or not rows.outcome.any():
            return None
        steps = np.linspace(0, 1, _CURVE_POINTS)
        of_yes = np.quantile(rows.probability[rows.outcome], steps, method="lower")
        thresholds = np.unique(np.append(of_yes, steps * rows.probability[-1]))
        _, precision, recall, fpr = flag_rates(rows, thresholds).tolist()
        return Curve(threshold=thresholds.tolist(), precision=precision, recall=recall, fpr=fpr)


def questions_of(scope: Scope, per: str | None) -> dict[str, Question]:
    """Return the rows of each threshold, by the name of its slice or class."""
    if per is None:
        return {"": Question(scope)}
    scopes = against_the_rest(scope) if per == PER_CLASS else own_scopes(scope, per)
    return {name: Question(own) for name, own in scopes.items()}


def described(scope: Scope, per: str | None, limits: dict[Rate, float]) -> dict[str, Any]:
    """Return the details that all the promises about some rows share."""
    of_one_class, names = per != PER_CLASS, scope.rows.names(scope.rows.gold)[0]
    yes = int(scope.outcome.sum()) if of_one_class else 0
    return {
        "together": limits,
        "positive": names[1] if of_one_class and len(names) == 2 else None,
        "after_map": scope.recalibrated,
        "yes_rows": yes,
        "no_rows": scope.n - yes if of_one_class else 0,
        "base_rate": scope.mean(scope.outcome) if of_one_class else None,
        "per": per,
        "by": [by for by in scope.slice_columns if by != per],
        "empty": empty_slices(scope),
        "grouped": scope.is_grouped,
        "weighted": scope.weight is not None,
    }


def with_curve(
    findings: list[Finding], scope: Scope, questions: dict[str, Question], per: str | None
) -> list[Finding]:
    """Let the first finding keep the curve of all the rows, if they are about one class."""
    whole = None if per == PER_CLASS else Question(scope) if per else questions[""]
    details = RateDetails.of(findings[0]).changed(curve=whole and whole.curve())
    return [findings[0].model_copy(update={"details": details.dump()}), *findings[1:]]
