"""What a fitted model can and cannot tell apart, from its cross-fitted reference alone."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, permutations

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.identity.analysis import signs
from trueplumb.identity.findings import CurveDetails, ModelDetails, PairDetails, SeparationDetails
from trueplumb.identity.reference.model import Card, TaskCard
from trueplumb.identity.scores.arrays import FIRST_METHOD, Written, is_leaky
from trueplumb.stats import mixture
from trueplumb.stats.arrays import Floats
from trueplumb.stats.mixture import Sample
from trueplumb.stats.tails import Z95

_ROWS = 150
_FARS, _SWAPS = [0.001, 0.005, 0.01, 0.05, 0.1], [0.05, 0.1, 0.2, 0.5]
# A route's and a rival's odds of that rival, as the route sees them.
_Way = tuple[Sample, Sample]


def fit_findings(
    card: Card, name: str, written: Sequence[Sequence[Written]], far: float
) -> Iterator[Finding]:
    """Yield each task's findings from what its routes have `written`, and then the model's own."""
    for task, by_route in zip(card.tasks, written, strict=True):
        scope = {"task": task.name} if task.name else {}
        for finding in _of_task(task, by_route, far, card.method):
            yield finding.model_copy(update={"scope": scope | finding.scope})
    details = ModelDetails(
        id=name, version=card.version, method=card.method, routes=card.routes, sources=card.sources
    )
    yield Finding(id="model", n=len(card.sources), details=details.dump())


def _of_task(task: TaskCard, written: Sequence[Written], far: float, method: int) -> list[Finding]:
    """Return a task's headline, its pairs and its curve. A leak would flatter every figure."""
    details = SeparationDetails(notes=task.notes, routes=task.routes).dump()
    head = partial(Finding, id="separation", details=details)
    n = round(sum(own.weights.sum() for own in written))
    claim = partial(head, alpha=signs.APART_LEVEL, gates=True)
    if is_leaky([own.clusters for own in written], method):
        return [claim(n=n, verdict=verdict_of(holds=False, fails=False), unseen=("LEAKY_MODEL",))]
    if len(written) == 1:
        return [head(n=n)]
    sides, rivals = [Sample(w.odds, w.weights, w.clusters) for w in written], len(written) - 1
    ways = {
        (a, b): (
            sides[a].of(written[a].odds[:, b - (b > a)]),
            sides[b].of(written[b].seen[:, a - (a > b)]),
        )
        for a, b in permutations(range(len(written)), 2)
    }
    # The part of the rate that the test of one rival has, which the first method's shared out.
    part = 0.6 / max(rivals / 2, 1) if method == FIRST_METHOD else signs.PART_OF_FAR["candidates"]
    powers = {key: _powers(*way, [f * part for f in (far, *_FARS)]) for key, way in ways.items()}
    pairs = []
    for a, b in combinations(range(len(written)), 2):
        distinct = all(signs.is_distinct(*ways[key], 0, rivals) for key in ((a, b), (b, a)))
        least = [mixture.least_share(powers[key][0]) for key in ((a, b), (b, a))]
        told = PairDetails(distinct=distinct, least_shares=least, far=far, rows=_ROWS)
        pairs.append(_pair(task.routes[a], task.routes[b], ways[a, b], told))
    chance = 1 / len(sides)
    floor = Floor(mean=chance, p95=chance + Z95 * (chance * (1 - chance) / n) ** 0.5)
    value = float(np.mean([_named_right(side) for side in sides]))
    verdict = verdict_of(holds=all(PairDetails.of(pair).distinct for pair in pairs), fails=False)
    return [
        claim(value=value, n=n, floor=floor, verdict=verdict),
        *pairs,
        _curve([*powers.values()]),
    ]


def _named_right(own: Sample) -> float:
    """Return the share of a route's responses that it is named for. A tie is settled by lot."""
    credit = (own.values.max(axis=1) <= 0) / (1 + (own.values == 0).sum(axis=1))
    return float(own.weights @ credit / own.size)


def _powers(own: Sample, other: Sample, levels: Sequence[float]) -> Floats:
    """Return the power at each level and share."""
    like = Sample(np.zeros((_ROWS, 1)), np.ones(_ROWS), np.arange(_ROWS) % own.groups)
    critical = np.array([[mixture.t_quantile(level, like, own)] for level in levels])
    return mixture.power(like, signs.gains(own), signs.gains(other), 0, critical)


def _pair(route: str, rival: str, way: _Way, details: PairDetails) -> Finding:
    own, other = way
    lead, error = mixture.rank_lead(other, own)
    chance = 0.5 + Z95 * max(error / 2, ((1 / own.size + 1 / other.size) / 12) ** 0.5)
    return Finding(
        id="pair",
        scope={"route": route, "rival": rival},
        value=0.5 + lead / 2,
        n=round(own.size + other.size),
        floor=Floor(mean=0.5, p95=chance),
        details=details.dump(),
    )


def _curve(powers: Sequence[Floats]) -> Finding:
    places = [round(swap * (len(mixture.SHARES) - 1)) for swap in _SWAPS]
    misses = 1 - np.stack([own[1:, places] for own in powers], axis=1)
    mean, worst = misses.mean(axis=1).round(4).tolist(), misses.max(axis=1).round(4).tolist()
    details = CurveDetails(fars=_FARS, swaps=_SWAPS, mean=mean, worst=worst)
    return Finding(id="curve", n=_ROWS, details=details.dump())
