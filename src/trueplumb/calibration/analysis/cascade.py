"""The cheapest cut between acting and escalating, and what it saves."""

from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding
from trueplumb.metrics.row_costs import Prices
from trueplumb.metrics.scope import Scope
from trueplumb.metrics.threshold import cut_in_words
from trueplumb.phrases import amount, counted, percent, sureness
from trueplumb.stats.bootstrap import random_folds, resample
from trueplumb.stats.decisions.costs import cheapest_cut

_FEWEST_ROWS = 20


def cascade(
    scope: Scope, prices: Prices, given: tuple[float | None] | None, guaranteed: float | None
) -> Finding:
    """Choose the cheapest cut on half of the rows, and find its saving on the other half.

    A cut that is `given` comes from a policy, so all of them judge it. One that is
    `guaranteed` is priced beside the cheapest.
    """
    fee, confidence, alpha = prices.escalation or 0.0, scope.confidence, scope.settings.alpha
    escalated = fee + prices.second
    best = cheapest_cut(confidence, prices.acted, escalated)
    details: dict[str, Any] = {
        "escalation_cost": fee,
        "second_model_accuracy": prices.second_right,
        "hindsight": {"cut": best.cut, "cost": best.cost / scope.n, "total_cost": best.cost},
    }
    units = scope.n if scope.group is None else int(scope.group.max()) + 1
    if given is None and units < _FEWEST_ROWS:
        text = (
            f"{counted(units, 'row' if scope.group is None else 'group')} cannot both choose a cut "
            f"and judge it; that takes {_FEWEST_ROWS}. In hindsight the least cost here is "
            f"{amount(best.cost)}: {_rule(scope, best.cut)}."
        )
        return scope.finding("cascade", text, details=details | {"cut": None})
    rng, judged = scope.settings.rng("cascade"), np.ones(scope.n, bool)
    searched = given is None
    if given is None:
        judged = random_folds(scope.n, scope.group, 2, rng) == 0
        given = cheapest_cut(confidence[~judged], prices.acted[~judged], escalated[~judged])[:1]
    (cut,) = given
    acts = confidence[judged] >= (np.inf if cut is None else cut)
    always = {"act": prices.acted[judged], "escalate": escalated[judged]}
    cost = np.where(acts, always["act"], always["escalate"])
    group = None if scope.group is None else scope.group[judged]
    drawn = resample([baseline - cost for baseline in always.values()], group, rng)
    # The most that escalating a row can gain, and lose. A cut that changes no row does neither.
    gain, loss = prices.worst - fee, fee + (0 if prices.second_right is None else prices.worst)
    reach = [(-loss, gain) if cut != 0 else (0, 0), (-gain, loss) if cut is not None else (0, 0)]
    details |= {"cut": cut, "escalated": float(1 - acts.mean()), "cost": float(cost.mean())}
    uppers = []
    for at, (name, baseline) in enumerate(always.items()):
        least, most = min(reach[at][0], 0), max(reach[at][1], 0)
        details[f"always_{name}"] = {
            "cost": float(baseline.mean()),
            "saving": float((baseline - cost).mean()),
            "interval": [drawn.quantile(at, least, alpha), drawn.quantile(at, most, 1 - alpha)],
        }
        uppers.append(drawn.quantile(at, most, 1 - alpha / 2))
    both = [details["always_act"], details["always_escalate"]]
    interval = (min(side["interval"][0] for side in both), min(uppers))
    lead, rest = _cascade_words(scope, details, interval[0], int(judged.sum()), searched=searched)
    if guaranteed is not None:
        kept = np.where(confidence[judged] >= guaranteed, always["act"], always["escalate"])
        details["guaranteed_cut"] = {"cut": guaranteed, "cost": float(kept.mean())}
        lead = f"For least cost and no promise, {lead[0].lower()}{lead[1:]}"
        rest += (
            f" The guaranteed cut, which a policy holds, costs {amount(float(kept.mean()))} a row "
            f"there, against {amount(both[0]['cost'])} to always act and "
            f"{amount(both[1]['cost'])} to always escalate."
        )
    return scope.finding(
        "cascade",
        f"{lead} {rest}",
        value=min(side["saving"] for side in both),
        n=int(judged.sum()),
        interval=interval,
        alpha=alpha,
        details=details | {"lead": lead},
    )


def _rule(scope: Scope, cut: float | None) -> str:
    if not cut:
        return "escalate every row" if cut is None else "act on every row"
    return f"act where {cut_in_words(scope, cut)}, and escalate the rest"


def _cascade_words(
    scope: Scope, details: dict[str, Any], least_saving: float, judged: int, *, searched: bool
) -> tuple[str, str]:
    rule, cut = _rule(scope, details["cut"]), details["cut"]
    lead = f"{rule[0].upper()}{rule[1:]}"
    why = ": no cut did better." if searched else ", as the policy does."
    lead += f" ({percent(details['escalated'])} of rows)." if cut else why
    whose = (
        ", which flatter the policy that they made" if scope.reused else " that did not choose this"
    )
    against = [
        f"{amount(side['saving'])} ({' to '.join(map(amount, side['interval']))}) "
        f"against always {doing}"
        for side, doing, same in (
            (details["always_act"], "acting", cut == 0),
            (details["always_escalate"], "escalating", cut is None),
        )
        if not same
    ]
    rest = (
        f"On {counted(judged, 'row')}{whose}, it costs {amount(details['cost'])} "
        f"a row, and saves {' and '.join(against)}, each end {sureness(scope.settings.alpha)}."
    )
    if cut and least_saving <= 0:
        rest += " So it is not shown to beat both."
    if (accuracy := details["second_model_accuracy"]) is None:
        return lead, f"{rest} An escalated row is assumed to be answered rightly."
    return lead, f"{rest} The second model's real errors count: it is right on {percent(accuracy)}."
