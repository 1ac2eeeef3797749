"""What decisions cost: each row's prices, the cheapest cascade, and each way of deciding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.analysis.policy import thresholds_of
from trueplumb.calibration.analysis.splits import class_probabilities
from trueplumb.calibration.findings.costs import CascadeDetails, Cost, CostsDetails, Priced
from trueplumb.calibration.findings.policy import Rule
from trueplumb.calibration.options import PER_CLASS
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.files.labels import Options
from trueplumb.metrics.findings import COST_PER
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed
from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.production.decisions import least_cost
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.bootstrap import random_folds, resample
from trueplumb.stats.calibration.rounding import snap
from trueplumb.stats.decisions.costs import cheapest_threshold, steady_thresholds

FEWEST_ROWS = 20
_FOLDS = 10


class Prices(NamedTuple):
    """Each row's cost if the answer is acted on, and what the second model's answer would cost.

    `worst` is the dearest that an answer can be. `second_right` is None where that is assumed.
    """

    acted: Floats
    second: Floats
    second_right: float | None
    worst: float


def priced(
    scope: Scope,
    goals: Goals,
    recalibrated: Floats | None,
    rule: Rule | None = None,
    guaranteed: float | None = None,
) -> Iterator[Finding]:
    """Yield `cascade` and `costs`, if they are asked for."""
    if (fee := goals.escalation_cost) is not None:
        yield _cascade(scope, prices_of(scope, goals), fee, rule, guaranteed)
    if goals.matrix is not None:
        yield _strategies(scope, prices_of(scope, goals), fee, goals.matrix, recalibrated, rule)


def prices_of(scope: Scope, goals: Goals) -> Prices:
    """Price every row."""
    rows = scope.rows
    classes, gold = rows.names(rows.gold)
    stated, answers = rows.column(SECOND_RIGHT), _second_answers(scope, classes)
    right = None if stated is None else stated.to_numpy()
    if right is None and answers is not None:
        _require_labels(scope, "a second model's answers", gold)
        right = answers == gold
    share_right = None if right is None else scope.mean(right)
    if goals.matrix is None:
        cost = goals.error_cost or 0.0
        second = np.zeros(scope.n) if right is None else cost * ~right
        return Prices(np.where(rows.correct, 0.0, cost), second, share_right, cost)
    predicted = rows.names(rows.predicted)[1]
    _require_labels(scope, "a cost matrix", np.minimum(gold, predicted))
    matrix = goals.matrix.for_classes(classes)[0]
    second = matrix[gold, gold]
    if right is not None:
        # A wrong answer that is not known, or is no class, costs what the dearest one does.
        known = np.full(scope.n, UNKNOWN) if answers is None else answers
        mistaken = np.where(known == UNKNOWN, matrix.max(axis=1)[gold], matrix[gold, known])
        second = np.where(right, second, mistaken)
    return Prices(matrix[gold, predicted], second, share_right, float(matrix.max()))


def _second_answers(scope: Scope, classes: list[str]) -> Ints | None:
    if (answers := scope.rows.column(SECOND_ANSWER)) is None:
        return None
    options, said = Options(classes), answers.drop_nulls().unique().sort().to_list()
    places = [options.find(answer) for answer in said]
    if scope.rows.column(SECOND_RIGHT) is None and max(places, default=UNKNOWN) == UNKNOWN:
        raise InputError(
            f"None of the second model's answers ({listed(said)}) is one of {listed(classes)}. "
            'Give its labels, or a true/false column with "correct" in its name.'
        )
    return answers.replace_strict(said, places, default=UNKNOWN).to_numpy()


def _require_labels(scope: Scope, what: str, positions: Ints) -> None:
    if (positions == UNKNOWN).any():
        line = scope.rows.line[(positions == UNKNOWN).argmax()]
        raise InputError(
            f"To use {what}, each row needs its true and its predicted label, and the row at "
            f"{line} lacks one, or has one that is none of the model's classes. Correct that."
        )


def _cascade(
    scope: Scope, prices: Prices, fee: float, rule: Rule | None, guaranteed: float | None
) -> Finding:
    """Choose a threshold on all the rows, and price each row under one that was chosen without it.

    A policy's `rule` has its threshold already. One that is `guaranteed` is priced beside ours.
    """
    confidence, always = scope.confidence, (prices.acted, fee + prices.second)
    weight = np.ones(scope.n) if scope.weight is None else scope.weight
    best = cheapest_threshold(confidence, always[0] * weight, always[1] * weight)
    details = CascadeDetails(
        escalation_cost=fee,
        second_model_accuracy=prices.second_right,
        hindsight=Priced(cut=best.threshold, cost=best.cost / scope.n, total_cost=best.cost),
        cut=None,
        groups=None if scope.group is None else scope.ranking.units,
        after_map=scope.recalibrated,
        of_policy=rule is not None,
        reused=bool(scope.reused),
    )
    alpha, rng = scope.settings.alpha, scope.settings.rng("cascade")
    if rule is not None:
        threshold = rule["threshold"]
        acts = judged = confidence >= thresholds_of(scope, rule, threshold)
        if isinstance(threshold, dict):
            details = details.changed(per=rule["per"]["by"] or PER_CLASS)
    elif scope.ranking.units >= FEWEST_ROWS:
        fold, extra = random_folds(scope.n, scope.group, _FOLDS, rng), always[0] - always[1]
        threshold, without = steady_thresholds(confidence, extra, weight, fold, guaranteed)
        ends = np.array([np.inf if at is None else at for at in (*without, threshold)])
        acts, judged = confidence >= ends[-1], confidence >= ends[fold]
        if threshold in (0, None):
            judged = acts
    else:
        return scope.finding("cascade", details)
    cost, here = np.where(judged, *always), np.where(acts, *always)
    # Left out, a row counts against the threshold that it helped to choose; left in, for it.
    savings = [baseline - own for baseline in always for own in (cost, here)]
    drawn = resample(savings, scope.group, rng, weight=scope.weight, heaviest=scope.heaviest)
    # The most that escalating a row can gain, and lose. A threshold that changes none does neither.
    gain = max(prices.worst - fee, 0)
    loss = fee + (0 if prices.second_right is None else prices.worst)
    sides, uppers = [], []
    for at, (same, reach) in enumerate([(0, (-loss, gain)), (None, (-gain, loss))]):
        (least, most), terms = (0, 0) if threshold == same else reach, (2 * at, 2 * at + 1)
        lows, highs = zip(*(drawn.bounds(term, least, most, alpha) for term in terms), strict=True)
        saving, interval = scope.mean(savings[2 * at]), [min(lows), max(highs)]
        sides.append(Cost(cost=scope.mean(always[at]), saving=saving, interval=interval))
        uppers.append(max(drawn.bounds(term, least, most, alpha / 2)[1] for term in terms))
    details = details.changed(
        cut=None if details.per else threshold,
        escalated=1 - scope.mean(acts),
        cost=scope.mean(cost),
        always_act=sides[0],
        always_escalate=sides[1],
    )
    if guaranteed is not None:
        kept = Priced(cut=guaranteed, cost=scope.mean(np.where(confidence >= guaranteed, *always)))
        details = details.changed(guaranteed_cut=kept, cost_here=scope.mean(here))
    saving = min(side.saving or 0.0 for side in sides)
    bounds = min(side.interval[0] for side in sides), min(uppers)
    return scope.finding("cascade", details, value=saving, interval=bounds)


def _strategies(
    scope: Scope,
    prices: Prices,
    fee: float | None,
    costs: CostMatrix,
    recalibrated: Floats | None,
    rule: Rule | None,
) -> Finding:
    """Price each way of deciding under a cost matrix, per 10,000 decisions.

    The finding's value is that of the way which a policy takes.
    """
    classes, gold = scope.rows.names(scope.rows.gold)
    matrix, decisions = costs.for_classes(classes)
    distributions = {"_mended" if scope.recalibrated else "": by_class(scope)}
    distributions.setdefault("_mended", recalibrated)
    limit, kept = (
        None if fee is None else fee + scope.mean(prices.second),
        (rule or {}).get("costs"),
    )
    if kept and kept["escalation_cost"] == fee:
        limit = kept["escalate_above"]
    # Each way's cost on each row, and the share that it escalates.
    main, ways = "argmax", {"argmax": (prices.acted, 0.0)}
    for suffix, distribution in distributions.items():
        if distribution is None:
            continue
        best, is_sure = least_cost(distribution, matrix, limit)
        ways[name := f"least_expected_cost{suffix}"] = matrix[gold, best], 0.0
        if fee is not None:
            spent = np.where(is_sure, matrix[gold, best], fee + prices.second)
            ways[name := f"escalation{suffix}"] = spent, scope.mean(~is_sure)
        if main == "argmax" or not kept or kept["after_map"]:
            main = name
    if fee is not None:
        ways["always_escalate"] = fee + prices.second, 1.0
    blind = int((np.bincount(gold, scope.weight, len(classes)) @ matrix).argmin())
    ways["best_single_decision"] = matrix[gold, blind], 0.0
    terms, rng = [cost for cost, _ in ways.values()], scope.settings.rng("costs")
    drawn = resample(terms, scope.group, rng, weight=scope.weight, heaviest=scope.heaviest)
    alpha, strategies = scope.settings.alpha, {}
    for at, (name, (cost, share)) in enumerate(ways.items()):
        ends = [COST_PER * end for end in drawn.bounds(at, 0, prices.worst + (fee or 0), alpha)]
        strategies[name] = Cost(cost=COST_PER * scope.mean(cost), interval=ends, escalated=share)
    true, chosen = np.unravel_index(matrix.argmax(), matrix.shape)
    details = CostsDetails(
        per=COST_PER,
        strategies=strategies,
        best_single_decision=decisions[blind],
        after_map=scope.recalibrated,
        source=costs.source,
        dearest=(decisions[chosen], classes[true], matrix.max()),
        escalate_above=limit,
    )
    shown = strategies[main]
    return scope.finding("costs", details, value=shown.cost, interval=shown.interval)


def by_class(scope: Scope) -> Floats | None:
    """Return each row's probability of each class, where all rows offer the same classes."""
    if (stated := class_probabilities(scope)) is None:
        return None
    stated = snap(stated.ravel(), scope.grid).reshape(stated.shape)
    return np.asarray(stated / stated.sum(axis=1, keepdims=True))
