"""What each way of deciding costs under a cost matrix."""

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.row_costs import Prices
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import amount, listed, percent, quoted
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.stats.arrays import Floats
from trueplumb.stats.bootstrap import resample
from trueplumb.stats.decisions.costs import least_expected_cost

PER = 10_000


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
        name: {
            "cost": PER * float(cost.mean()),
            "interval": [
                PER * drawn.quantile(at, w, q) for w, q in ((0, alpha), (dearest, 1 - alpha))
            ],
            "escalated": shares.get(name, 0.0),
        }
        for at, (name, cost) in enumerate(spent.items())
    }
    # Where the probabilities as stated are out of use, the summary speaks of the mended ones.
    plain = {name: name.removesuffix("_mended") if scope.mapped else name for name in spent}
    said = {plain[name]: amount(PER * float(cost.mean())) for name, cost in spent.items()}
    shares = {plain[name]: share for name, share in shares.items()}
    text = f"Per {PER:,} decisions, the model's answers cost {said['argmax']}"
    if "least_expected_cost" in said:
        text += f", and the decisions of least expected cost {said['least_expected_cost']}"
    else:
        text += " (the least expected cost needs every class's probability)"
    if "escalation" in said:
        text += f", or {said['escalation']} if {percent(shares['escalation'])} are escalated"
    text += f". Always deciding {listed([decisions[blind]])} costs {said['best_single_decision']}."
    if "least_expected_cost_mended" in said:
        text += f" After the map, the least expected cost is {said['least_expected_cost_mended']}."
    main = strategies.get(f"least_expected_cost{'_mended' * scope.mapped}", strategies["argmax"])
    true, chosen = np.unravel_index(matrix.argmax(), matrix.shape)
    details = {
        "per": PER,
        "strategies": strategies,
        "best_single_decision": decisions[blind],
        "note": f"In {costs.source} as it was read, the dearest mistake is deciding "
        f"{quoted(decisions[chosen])} when {quoted(classes[true])} is true ({matrix.max():,g}).",
    }
    return scope.finding(
        "costs", text, value=main["cost"], interval=main["interval"], alpha=alpha, details=details
    )


def by_class(scope: Scope) -> Floats | None:
    """Return each row's probability of each class, where all rows offer the same classes."""
    classes = scope.rows.names(scope.rows.gold)[0]
    if scope.yes_no and len(classes) == 2:
        return np.column_stack([1 - scope.probability, scope.probability])
    if scope.distribution is None or not scope.shares_options:
        return None
    stated = scope.distribution[:, : len(classes)]
    return np.asarray(stated / stated.sum(axis=1, keepdims=True))
