"""What a fitted model can and cannot tell apart, from its cross-fitted reference alone."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.identity.analysis import signs
from trueplumb.identity.findings import CurveDetails, ModelDetails, PairDetails, SeparationDetails
from trueplumb.identity.reference.model import Card, TaskCard
from trueplumb.identity.scores.arrays import References
from trueplumb.stats import mixture
from trueplumb.stats.arrays import Floats
from trueplumb.stats.mixture import Sample
from trueplumb.stats.tails import Z95

_ROWS = 150
_FARS, _SWAPS = [0.001, 0.005, 0.01, 0.05, 0.1], [0.05, 0.1, 0.2, 0.5]
# A route's and a rival's odds as the route sees them, and the rival's column among those.
_Way = tuple[Sample, Sample, int]


def fit_findings(
    card: Card, name: str, views: Sequence[Sequence[References]], far: float
) -> Iterator[Finding]:
    """Yield each task's findings from each of its routes' `views`, and then the model's own."""
    for task, by_route in zip(card.tasks, views, strict=True):
        scope = {"task": task.name} if task.name else {}
        for finding in _of_task(task, by_route, far, leaky=by_route[0].is_leaky(card.method)):
            yield finding.model_copy(update={"scope": scope | finding.scope})
    details = ModelDetails(
        id=name, version=card.version, method=card.method, routes=card.routes, sources=card.sources
    )
    yield Finding(id="model", n=len(card.sources), details=details.dump())


def _of_task(
    task: TaskCard, views: Sequence[References], far: float, *, leaky: bool
) -> list[Finding]:
    """Return a task's headline, its pairs and its curve. A leak would flatter every figure."""
    details = SeparationDetails(notes=task.notes, routes=task.routes).dump()
    head, n = partial(Finding, id="separation", details=details), round(views[0].weights.sum())
    claim = partial(head, alpha=signs.APART_LEVEL, gates=True)
    if leaky:
        return [claim(n=n, verdict=verdict_of(holds=False, fails=False), unseen=("LEAKY_MODEL",))]
    if len(views) == 1:
        return [head(n=n)]
    sides = [view.samples() for view in views]
    ways = {
        (route, rival): (own, others[column], column)
        for route, (own, *others) in zip(task.routes, sides, strict=True)
        for column, rival in enumerate(name for name in task.routes if name != route)
    }
    pairs = [_pair(a, b, ways[a, b], ways[b, a], far) for a, b in combinations(task.routes, 2)]
    n, chance = round(sum(side[0].size for side in sides)), 1 / len(sides)
    floor = Floor(mean=chance, p95=chance + Z95 * (chance * (1 - chance) / n) ** 0.5)
    value = float(np.mean([_named_right(side[0]) for side in sides]))
    verdict = verdict_of(holds=all(PairDetails.of(pair).distinct for pair in pairs), fails=False)
    return [claim(value=value, n=n, floor=floor, verdict=verdict), *pairs, _curve([*ways.values()])]


def _named_right(own: Sample) -> float:
    """Return the share of a route's responses that it is named for. A tie is settled by lot."""
    credit = (own.values.max(axis=1) <= 0) / (1 + (own.values == 0).sum(axis=1))
    return float(own.weights @ credit / own.size)


def _powers(own: Sample, other: Sample, column: int, far: float) -> Floats:
    like = Sample(np.zeros((_ROWS, 1)), np.ones(_ROWS), np.arange(_ROWS) % own.groups)
    # This approximates the t past which the test of candidates rejects. Rivals' t rise together.
    level = far * signs.PART_OF_FAR["candidates"] / max(own.values.shape[1] / 2, 1)
    critical = mixture.t_quantile(level, like, own)
    return mixture.power(like, signs.gains(own), signs.gains(other), column, critical)


def _pair(route: str, rival: str, there: _Way, back: _Way, far: float) -> Finding:
    own, other, column = there
    lead, error = mixture.rank_lead(*(side.of(side.values[:, column]) for side in (other, own)))
    chance = 0.5 + Z95 * max(error / 2, ((1 / own.size + 1 / other.size) / 12) ** 0.5)
    distinct = signs.is_distinct(*there) and signs.is_distinct(*back)
    least = [mixture.least_share(_powers(*way, far)) for way in (there, back)]
    return Finding(
        id="pair",
        scope={"route": route, "rival": rival},
        value=0.5 + lead / 2,
        n=round(own.size + other.size),
        floor=Floor(mean=0.5, p95=chance),
        details=PairDetails(distinct=distinct, least_shares=least, far=far, rows=_ROWS).dump(),
    )


def _curve(ways: Sequence[_Way]) -> Finding:
    places = [round(swap * (len(mixture.SHARES) - 1)) for swap in _SWAPS]
    misses = 1 - np.array([[_powers(*way, far)[places] for way in ways] for far in _FARS])
    mean, worst = misses.mean(axis=1).round(4).tolist(), misses.max(axis=1).round(4).tolist()
    details = CurveDetails(fars=_FARS, swaps=_SWAPS, mean=mean, worst=worst)
    return Finding(id="curve", n=_ROWS, details=details.dump())
