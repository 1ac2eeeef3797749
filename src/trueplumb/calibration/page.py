"""What calibration adds to the page: how a file is read, and a look into a finished run's rows."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt

from trueplumb.calibration.analysis.costs import prices_of
from trueplumb.calibration.analysis.figures import mistake
from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.labels import every_scope
from trueplumb.calibration.analysis.policy import policy_of, rule_for, under_rule
from trueplumb.calibration.findings.threshold import ThresholdDetails
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.sections.figures import histograms, screen_figures
from trueplumb.calibration.sections.phrases import by_scope
from trueplumb.calibration.stored import Contents
from trueplumb.engine.watcher import Quiet
from trueplumb.errors import UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.metrics.findings import EceDetails
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.sections.plots import reliability
from trueplumb.models.lineup import Lineup
from trueplumb.predictions.context import ID
from trueplumb.runs.history import finished_findings
from trueplumb.runs.instrument import Instrument
from trueplumb.runs.page import OpenRun, Page, Preview
from trueplumb.runs.runner import start
from trueplumb.stats.calibration.bins import cuts_of
from trueplumb.stats.decisions.costs import cheapest_threshold

_QUANTILES, _ROUND_THRESHOLDS = 150, np.arange(101) / 100
_ROWS_AT_ONCE, _LONGEST_TEXT = 50, 600


class _Explorer:
    """A run's scopes that have probabilities, numbered in the order of its report."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.contents = bundle, Contents(bundle.plan())
        self.reported = [g for g in by_scope(finished_findings(bundle).findings) if "ece" in g]

    @cached_property
    def _scopes(self) -> list[Scope]:
        """A long ledger takes seconds to read, and the overview does not need it."""
        ledger, settings = self.bundle.ledger(), self.contents.settings
        sides = self.contents.sides(ledger, self.contents.escalated(ledger))
        every = every_scope({name: side.rows for name, side in sides.items()}, settings)
        return [scope for scope in every if scope.kind != "none"]

    def scope(self, at: int) -> Scope:
        if not 0 <= at < len(self._scopes):
            raise UsageError(f"There is no scope {at}.")
        return self._scopes[at]


def scopes(run: OpenRun) -> dict[str, Any]:
    """Return each scope's plots, figures and bins, and the decisions that the run was asked."""
    explorer = run.kept(_Explorer)
    goals = explorer.contents.goals
    return {
        "scopes": [
            {
                "title": group.title,
                "bins": [bin_.dump() for bin_ in EceDetails.of(group["ece"]).bins],
                "reliability": reliability(group["ece"]),
                "plots": histograms(group),
                "figures": screen_figures([group]),
            }
            for group in explorer.reported
        ],
        "unit": explorer.contents.reading.unit,
        "max_error": goals.max_error,
        "escalation_cost": goals.escalation_cost,
        "error_cost": goals.error_cost,
        "matrix": goals.matrix is not None,
    }


def rows(run: OpenRun, scope: int, bin: int, start: NonNegativeInt = 0) -> dict[str, Any]:
    """Return some of the rows of an occupied bin. The surest mistakes come first."""
    explorer = run.kept(_Explorer)
    shown = explorer.scope(scope).listed
    if policy := explorer.contents.goals.policy:
        shown = under_rule(shown, rule_for(shown, policy))
    if not 0 <= bin < len(shown.bins.number):
        raise UsageError(f"There is no bin {bin}.")
    number = np.searchsorted(cuts_of(shown.edges), shown.probability)
    inside = np.flatnonzero(number == shown.bins.number[bin])
    right, ids = shown.rows.correct, shown.rows.column(ID)
    order = inside[np.lexsort((-shown.probability_of_answer[inside], right[inside]))]
    items = [
        mistake(shown, row, shown.probability[row], _LONGEST_TEXT).dump()
        | {"id": None if ids is None else ids[row], "right": right[row]}
        for row in order[start : start + _ROWS_AT_ONCE].tolist()
    ]
    return {"total": inside.size, "items": items}


def thresholds(
    run: OpenRun,
    scope: int,
    escalation_cost: FiniteFloat,
    error_cost: FiniteFloat | None = None,
    threshold: Annotated[float | None, Field(ge=0, le=1)] = None,
) -> dict[str, Any]:
    """Return what each of a few hundred thresholds does on these rows, from the lowest to none.

    They are on the stated confidence, and include the user's own `threshold` and the run's. With
    no `error_cost`, the run's cost matrix prices the errors.
    """
    explorer = run.kept(_Explorer)
    shown, matrix = explorer.scope(scope), explorer.contents.goals.matrix
    matrix = matrix if error_cost is None else None
    goals = Goals(escalation_cost=escalation_cost, error_cost=error_cost, matrix=matrix)
    prices, ranking, n = prices_of(shown, goals), shown.ranking, shown.n
    promised = explorer.reported[scope].get("threshold")
    # A finding is true only if it HOLDS.
    promised = promised if promised and not ThresholdDetails.of(promised).after_map else None
    guaranteed = promised.value if promised else None
    weight = np.ones(n) if shown.weight is None else shown.weight
    acted, escalated = weight * prices.acted, weight * (escalation_cost + prices.second)
    cheapest = cheapest_threshold(shown.confidence, acted, escalated).threshold
    quantiles = map(ranking.threshold, ranking.quantiles(_QUANTILES).tolist())
    # Of those that act on the same rows, a later one here takes the place of the others.
    offered = [*quantiles, *_ROUND_THRESHOLDS.tolist(), 0.0, cheapest, guaranteed]
    by_count = {ranking.at_or_above(value): value for value in offered if value is not None}
    chosen = {value for count, value in by_count.items() if count}
    extra = (acted - escalated)[np.argsort(-shown.confidence, kind="stable")]
    cost = (escalated.sum() + np.append(0.0, np.cumsum(extra))) / n

    def point(value: float | None) -> dict[str, Any]:
        count = 0 if value is None else ranking.at_or_above(value)
        return {
            "threshold": value,
            "acted": count,
            "coverage": ranking.coverage(count),
            "errors": ranking.errors_in(count),
            "error": ranking.error(count) if count else None,
            "stated": ranking.stated_error(np.array([count])).clip(0)[0] if count else None,
            "cost": cost[count],
            "saving": min(cost[0], cost[n]) - cost[count],
            "guaranteed": value is not None and value == guaranteed,
        }

    values = sorted(chosen if threshold is None else {*chosen, threshold})
    points = [*map(point, values), point(None)]
    return {
        "rows": n,
        "points": points,
        "cheapest": min(reversed(range(len(points))), key=lambda at: points[at]["cost"]),
        "always_act": cost[n],
        "always_escalate": cost[0],
        "second_model": prices.second_right is not None,
        "promise": promised.text if promised else None,
    }


class CalibrationPage(Page):
    """Only the file tells whether a model is to be asked."""

    views: ClassVar = {"scopes": scopes, "rows": rows, "thresholds": thresholds}
    downloads: ClassVar = {"policy": lambda findings: policy_of(findings).to_json()}

    def preview(
        self, instrument: Instrument[Any], options: CalibrationOptions, preview: Preview, /
    ) -> None:
        """Add how the file is read, and what any model would be asked."""
        preview.asks = bool(options.model)
        plan = instrument.plan(options)
        preview.take_reading(Contents(plan).reading)
        preview.asks = bool(Lineup.of(plan).routes)
        preview.take_estimates(start(instrument, plan, options, Quiet()))

    def takes_runs(self, _: Mapping[str, Any], /) -> bool:
        """A run gives only its answers, and its models are never asked."""
        return True


PAGE = CalibrationPage()
