"""What each way of deciding costs under a cost matrix."""

import numpy as np

from trueplumb.calibration.analysis.row_costs import Prices
from trueplumb.calibration.findings import CostsDetails, Strategy
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.findings import COST_PER
from trueplumb.metrics.scope import Scope
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import resample
from trueplumb.stats.decisions.costs import least_expected_cost


def strategy_costs(
    scope: Scope, prices: Prices, costs: CostMatrix, mended: Floats | None
) -> Finding:
    """Price each way of deciding under a cost matrix, per 10,000 decisions.

    `mended` holds recalibrated probabilities.
    """
    classes, gold = scope.rows.names(scope.rows.gold)
    matrix, decisions = costs.for_classes(classes)
    fee, spent = prices.escalation, {"argmax": prices.acted}
    shares: dict[str, float] = {}
    for suffix, distribution in (
        ("", None if scope.mapped else by_class(scope)),
        ("_mended", mended),
    ):
        if distribution is None:
            continue
        decided, expected = least_expected_cost(distribution, matrix)
        spent[f"least_expected_cost{suffix}"] = matrix[gold, decided]
        if fee is not None:
            unsure = expected > fee + prices.second.mean()
            spent[f"escalation{suffix}"] = np.where(
                unsure, fee + prices.second, matrix[gold, decided]
            )
            shares[f"escalation{suffix}"] = float(unsure.mean())
    if fee is not None:
        spent["always_escalate"], shares["always_escalate"] = fee + prices.second, 1.0
    blind = int((np.bincount(gold, minlength=len(classes)) @ matrix).argmin())
    spent["best_single_decision"] = matrix[gold, blind]
    drawn = resample(list(spent.values()), scope.group, scope.settings.rng("costs"))
    alpha, dearest = scope.settings.alpha, prices.worst + (fee or 0)
    strategies = {
        name: Strategy(
            cost=COST_PER * cost.mean(),
            interval=[
                COST_PER * drawn.quantile(at, w, q) for w, q in ((0, alpha), (dearest, 1 - alpha))
            ],
            escalated=shares.get(name, 0.0),
        )
        for at, (name, cost) in enumerate(spent.items())
    }
    true, chosen = np.unravel_index(matrix.argmax(), matrix.shape)
    details = CostsDetails(
        per=COST_PER,
        strategies=strategies,
        best_single_decision=decisions[blind],
        after_map=scope.mapped,
        source=costs.source,
        dearest=(decisions[chosen], classes[true], matrix.max()),
    )
    least = "least_expected_cost_mended" if scope.mapped else "least_expected_cost"
    main = strategies.get(least, strategies["argmax"])
    return scope.finding("costs", details, value=main.cost, interval=main.interval, alpha=alpha)


def by_class(scope: Scope) -> Floats | None:
    """Return each row's probability of each class, where all rows offer the same classes."""
    classes = scope.rows.names(scope.rows.gold)[0]
    if scope.yes_no and len(classes) == 2:
        return np.column_stack([1 - scope.probability, scope.probability])
    if scope.distribution is None or not scope.shares_options:
        return None
    stated = scope.distribution[:, : len(classes)]
    return np.asarray(stated / stated.sum(axis=1, keepdims=True))
