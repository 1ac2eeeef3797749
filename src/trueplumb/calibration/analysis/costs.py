"""What decisions cost: each row's prices, the cheapest cascade, and each way of deciding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trueplumb.calibration.analysis.goals import Goals
from trueplumb.calibration.findings.costs import CascadeDetails, Cost, CostsDetails, Priced
from trueplumb.calibration.findings.policy import Rule
from trueplumb.errors import InputError
from trueplumb.evidence.findings import Finding
from trueplumb.files.labels import Options
from trueplumb.metrics.findings import COST_PER
from trueplumb.metrics.scope import Scope
from trueplumb.phrases import listed
from trueplumb.predictions.context import SECOND_ANSWER, SECOND_RIGHT
from trueplumb.predictions.cost_matrix import CostMatrix
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.bootstrap import random_folds, resample
from trueplumb.stats.decisions.costs import cheapest_threshold

FEWEST_ROWS = 20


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
        yield _strategies(scope, prices_of(scope, goals), fee, goals.matrix, recalibrated)


def prices_of(scope: Scope, goals: Goals) -> Prices:
    """Price every row."""
    rows = scope.rows
    classes, gold = rows.names(rows.gold)
    stated, answers = rows.column(SECOND_RIGHT), _second_answers(scope, classes)
    right = None if stated is None else stated.to_numpy()
    if right is None and answers is not None:
        _require_labels(scope, "a second model's answers", gold)
        right = answers == gold
    share_right = None if right is None else float(right.mean())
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
    """Choose the cheapest threshold on half of the rows, and find its saving on the other half.

    All the rows judge the threshold of a policy's `rule`. One that is `guaranteed` is priced
    beside the cheapest.
    """
    confidence, acted, escalated = scope.confidence, prices.acted, fee + prices.second
    best = cheapest_threshold(confidence, acted, escalated)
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
        judged, threshold = np.ones(scope.n, bool), rule["threshold"]
    elif scope.ranking.units >= FEWEST_ROWS:
        judged = random_folds(scope.n, scope.group, 2, rng) == 0
        threshold, _ = cheapest_threshold(confidence[~judged], acted[~judged], escalated[~judged])
    else:
        return scope.finding("cascade", details)
    confidence, always = confidence[judged], (acted[judged], escalated[judged])
    acts = confidence >= (np.inf if threshold is None else threshold)
    cost = np.where(acts, *always)
    group = None if scope.group is None else scope.group[judged]
    drawn = resample([baseline - cost for baseline in always], group, rng)
    # The most that escalating a row can gain, and lose. A threshold that changes none does neither.
    gain = max(prices.worst - fee, 0)
    loss = fee + (0 if prices.second_right is None else prices.worst)
    sides, uppers = [], []
    for at, (same, reach) in enumerate([(0, (-loss, gain)), (None, (-gain, loss))]):
        least, most = (0, 0) if threshold == same else reach
        saving, ends = (always[at] - cost).mean(), drawn.bounds(at, least, most, alpha)
        sides.append(Cost(cost=always[at].mean(), saving=saving, interval=ends))
        uppers.append(drawn.bounds(at, least, most, alpha / 2)[1])
    details = details.changed(cut=threshold, escalated=1 - acts.mean(), cost=cost.mean())
    details = details.changed(always_act=sides[0], always_escalate=sides[1])
    if guaranteed is not None:
        kept = Priced(cut=guaranteed, cost=np.where(confidence >= guaranteed, *always).mean())
        details = details.changed(guaranteed_cut=kept)
    saving = min(side.saving or 0.0 for side in sides)
    interval = min(side.interval[0] for side in sides), min(uppers)
    return scope.finding("cascade", details, value=saving, n=acts.size, interval=interval)


def _strategies(
    scope: Scope, prices: Prices, fee: float | None, costs: CostMatrix, recalibrated: Floats | None
) -> Finding:
    """Price each way of deciding under a cost matrix, per 10,000 decisions."""
    classes, gold = scope.rows.names(scope.rows.gold)
    matrix, decisions = costs.for_classes(classes)
    suffix = "_mended" if scope.recalibrated else ""
    main, distributions = f"least_expected_cost{suffix}", {suffix: by_class(scope)}
    distributions.setdefault("_mended", recalibrated)
    # Each way's cost on each row, and the share that it escalates.
    ways = {"argmax": (prices.acted, 0.0)}
    for suffix, distribution in distributions.items():
        if distribution is None:
            continue
        expected = distribution @ matrix
        decided = matrix[gold, expected.argmin(axis=1)]
        ways[f"least_expected_cost{suffix}"] = decided, 0.0
        if fee is not None:
            unsure = expected.min(axis=1) > fee + prices.second.mean()
            spent = np.where(unsure, fee + prices.second, decided)
            ways[f"escalation{suffix}"] = spent, unsure.mean()
    if fee is not None:
        ways["always_escalate"] = fee + prices.second, 1.0
    blind = int((np.bincount(gold, minlength=len(classes)) @ matrix).argmin())
    ways["best_single_decision"] = matrix[gold, blind], 0.0
    drawn = resample([cost for cost, _ in ways.values()], scope.group, scope.settings.rng("costs"))
    alpha, strategies = scope.settings.alpha, {}
    for at, (name, (cost, share)) in enumerate(ways.items()):
        ends = [COST_PER * end for end in drawn.bounds(at, 0, prices.worst + (fee or 0), alpha)]
        strategies[name] = Cost(cost=COST_PER * cost.mean(), interval=ends, escalated=share)
    true, chosen = np.unravel_index(matrix.argmax(), matrix.shape)
    details = CostsDetails(
        per=COST_PER,
        strategies=strategies,
        best_single_decision=decisions[blind],
        after_map=scope.recalibrated,
        source=costs.source,
        dearest=(decisions[chosen], classes[true], matrix.max()),
    )
    shown = strategies.get(main, strategies["argmax"])
    return scope.finding("costs", details, value=shown.cost, interval=shown.interval)


def by_class(scope: Scope) -> Floats | None:
    """Return each row's probability of each class, where all rows offer the same classes."""
    classes = scope.rows.names(scope.rows.gold)[0]
    if scope.yes_no and len(classes) == 2:
        return np.column_stack([1 - scope.probability, scope.probability])
    if scope.distribution is None or not scope.shares_options:
        return None
    stated = scope.distribution[:, : len(classes)]
    return np.asarray(stated / stated.sum(axis=1, keepdims=True))
