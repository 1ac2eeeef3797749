"""Look into a finished run's rows: those of one bin, and what each threshold would do with them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from trueplumb.calibration import stored
from trueplumb.calibration.analysis.costs import prices_of
from trueplumb.calibration.analysis.figures import mistake
from trueplumb.calibration.analysis.policy import rule_for, under_rule
from trueplumb.calibration.findings import ThresholdDetails
from trueplumb.calibration.sections.figures import histograms, screen_figures
from trueplumb.calibration.sections.phrases import acted_on, by_scope
from trueplumb.calibration.sides import sides_of
from trueplumb.errors import UsageError
from trueplumb.evidence.findings import Finding
from trueplumb.evidence.ledger import Ledger
from trueplumb.evidence.plan import Plan
from trueplumb.metrics.findings import EceDetails
from trueplumb.metrics.scope import Scope, scopes_of
from trueplumb.metrics.sections.plots import reliability
from trueplumb.predictions.context import ID
from trueplumb.stats.calibration.ece import cuts_of
from trueplumb.stats.decisions.risk_coverage import cheapest_threshold

_QUANTILES, _ROUND_THRESHOLDS = 150, np.arange(101) / 100
_ROWS_AT_ONCE, _LONGEST_TEXT = 50, 600


class Explorer:
    """A run's scopes that have probabilities, numbered in the order of its report."""

    def __init__(self, plan: Plan, ledger: Ledger, findings: Sequence[Finding]) -> None:
        self._settings, self._asks = stored.choices_of(plan)
        self._unit = stored.reading_of(plan).unit
        self._reported = [own for own in by_scope(findings) if "ece" in own]
        self._plan, self._ledger = plan, ledger

    @cached_property
    def _scopes(self) -> list[Scope]:
        """A long ledger takes seconds to read, and the overview does not need it."""
        sides = sides_of(self._plan, self._ledger)
        return [
            scope
            for name, side in sides.items()
            for scope in scopes_of(side.rows, self._settings, name if len(sides) > 1 else None)
            if scope.kind != "none"
        ]

    def overview(self) -> dict[str, Any]:
        """Return each scope's plots, figures and bins, and the decisions that the run was asked."""
        asks = self._asks
        scopes = [
            {
                "title": own.title,
                "bins": [bin_.dump() for bin_ in EceDetails.of(own["ece"]).bins],
                "reliability": reliability(own["ece"]),
                "plots": histograms(own),
                "figures": screen_figures([own]),
            }
            for own in self._reported
        ]
        return {
            "scopes": scopes,
            "unit": self._unit,
            "max_error": asks.max_error,
            "escalation_cost": asks.escalation_cost,
            "error_cost": asks.error_cost,
            "matrix": asks.matrix is not None,
        }

    def rows_in(self, at: int, bin_: int, start: int) -> dict[str, Any]:
        """Return some of the rows of an occupied bin. The surest mistakes come first."""
        scope = self._scope(at)
        if policy := self._asks.policy:
            scope = under_rule(scope, rule_for(scope, policy))
        if not 0 <= bin_ < len(scope.bins.number):
            raise UsageError(f"There is no bin {bin_}.")
        number = np.searchsorted(cuts_of(scope.edges), scope.probability)
        inside, rows = np.flatnonzero(number == scope.bins.number[bin_]), scope.rows
        sureness = scope.probability_of_answer[inside]
        order = inside[np.lexsort((-sureness, rows.correct[inside]))]
        ids = rows.column(ID)
        shown = [
            mistake(scope, row, scope.probability[row], _LONGEST_TEXT).dump()
            | {"id": None if ids is None else ids[row], "right": bool(rows.correct[row])}
            for row in order[start : start + _ROWS_AT_ONCE].tolist()
        ]
        return {"total": int(inside.size), "items": shown}

    def thresholds(
        self, at: int, escalation_cost: float, error_cost: float | None, own: float | None
    ) -> dict[str, Any]:
        """Return what each of a few hundred thresholds does on these rows, from the lowest to none.

        They are on the stated confidence, and include the user's `own` and the run's. With no
        `error_cost`, the run's cost matrix prices the errors.
        """
        scope, matrix = self._scope(at), None if error_cost is not None else self._asks.matrix
        asks = replace(
            self._asks, escalation_cost=escalation_cost, error_cost=error_cost, matrix=matrix
        )
        prices, ranking, n = prices_of(scope, asks), scope.ranking, scope.n
        escalated = escalation_cost + prices.second
        cheapest = cheapest_threshold(scope.confidence, prices.acted, escalated).threshold
        promised = self._reported[at].get("threshold")
        if promised and ThresholdDetails.of(promised).after_map:
            promised = None
        # A finding is true only if it HOLDS.
        guaranteed = promised.value if promised else None
        quantiles = ranking.quantiles(_QUANTILES).tolist()
        # Of those that act on the same rows, a later one here takes the place of the others.
        offered = [
            *map(ranking.cut, quantiles),
            *_ROUND_THRESHOLDS.tolist(),
            0.0,
            cheapest,
            guaranteed,
        ]
        by_count = {
            ranking.at_or_above(threshold): threshold
            for threshold in offered
            if threshold is not None
        }
        chosen = {threshold for count, threshold in by_count.items() if count}
        thresholds = [*sorted(chosen if own is None else chosen | {own}), None]
        surest_first = np.argsort(-scope.confidence, kind="stable")
        extra = np.append(0.0, np.cumsum((prices.acted - escalated)[surest_first]))
        cost = (escalated.sum() + extra) / n
        every: list[dict[str, Any]] = []
        for threshold in thresholds:
            count = 0 if threshold is None else ranking.at_or_above(threshold)
            errors = ranking.errors_in(count)
            stated = float(ranking.stated_error(np.array([count])).clip(0)[0]) if count else None
            every.append(
                {
                    "threshold": threshold,
                    "acted": count,
                    "coverage": count / n,
                    "errors": errors,
                    "error": errors / count if count else None,
                    "stated": stated,
                    "words": acted_on(scope.labels, threshold or 0.0) if count else None,
                    "cost": float(cost[count]),
                    "saving": float(min(cost[0], cost[n]) - cost[count]),
                    "guaranteed": threshold is not None and threshold == guaranteed,
                }
            )
        return {
            "rows": n,
            "points": every,
            "cheapest": min(reversed(range(len(every))), key=lambda place: every[place]["cost"]),
            "always_act": float(cost[n]),
            "always_escalate": float(cost[0]),
            "second_model": prices.second_right is not None,
            "promise": promised.text if promised else None,
        }

    def _scope(self, at: int) -> Scope:
        if not 0 <= at < len(self._scopes):
            raise UsageError(f"There is no scope {at}.")
        return self._scopes[at]
