"""The cheapest threshold between acting and escalating, and what it saves."""

import numpy as np

from trueplumb.calibration.analysis.row_costs import Prices
from trueplumb.calibration.findings import Baseline, CascadeDetails, Priced, Rule
from trueplumb.evidence.findings import Finding
from trueplumb.metrics.scope import Scope
from trueplumb.stats.bootstrap import random_folds, resample
from trueplumb.stats.decisions.costs import cheapest_cut

FEWEST_ROWS = 20


def cascade(scope: Scope, prices: Prices, rule: Rule | None, guaranteed: float | None) -> Finding:
    """Choose the cheapest threshold on half of the rows, and find its saving on the other half.

    All the rows judge the threshold of a policy's `rule`. One that is `guaranteed` is priced
    beside the cheapest.
    """
    fee, confidence, alpha = prices.escalation or 0.0, scope.confidence, scope.settings.alpha
    escalated = fee + prices.second
    best = cheapest_cut(confidence, prices.acted, escalated)
    details = CascadeDetails(
        escalation_cost=fee,
        second_model_accuracy=prices.second_right,
        hindsight=Priced(cut=best.cut, cost=best.cost / scope.n, total_cost=best.cost),
        cut=None,
        groups=None if scope.group is None else scope.ranking.units,
        after_map=scope.mapped,
        of_policy=rule is not None,
        reused=scope.reused,
    )
    rng = scope.settings.rng("cascade")
    if rule is not None:
        judged, cut = np.ones(scope.n, bool), rule["threshold"]
    elif scope.ranking.units >= FEWEST_ROWS:
        judged = random_folds(scope.n, scope.group, 2, rng) == 0
        cut = cheapest_cut(confidence[~judged], prices.acted[~judged], escalated[~judged]).cut
    else:
        return scope.finding("cascade", details)
    acts = confidence[judged] >= (np.inf if cut is None else cut)
    always = prices.acted[judged], escalated[judged]
    cost = np.where(acts, *always)
    group = None if scope.group is None else scope.group[judged]
    drawn = resample([baseline - cost for baseline in always], group, rng)
    # The most that escalating a row can gain, and lose. A threshold that changes none does neither.
    gain, loss = prices.worst - fee, fee + (0 if prices.second_right is None else prices.worst)
    reach = [(-loss, gain) if cut != 0 else (0, 0), (-gain, loss) if cut is not None else (0, 0)]
    sides, uppers = [], []
    for at, baseline in enumerate(always):
        least, most = min(reach[at][0], 0), max(reach[at][1], 0)
        ends = [drawn.quantile(at, least, alpha), drawn.quantile(at, most, 1 - alpha)]
        sides.append(Baseline(cost=baseline.mean(), saving=(baseline - cost).mean(), interval=ends))
        uppers.append(drawn.quantile(at, most, 1 - alpha / 2))
    kept = None
    if guaranteed is not None:
        kept = Priced(
            cut=guaranteed, cost=np.where(confidence[judged] >= guaranteed, *always).mean()
        )
    details = details.changed(
        cut=cut,
        escalated=1 - acts.mean(),
        cost=cost.mean(),
        always_act=sides[0],
        always_escalate=sides[1],
        guaranteed_cut=kept,
    )
    return scope.finding(
        "cascade",
        details,
        value=min(side.saving for side in sides),
        n=int(judged.sum()),
        interval=(min(side.interval[0] for side in sides), min(uppers)),
        alpha=alpha,
    )
