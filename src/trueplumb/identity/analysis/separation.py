"""What a fitted model can and cannot tell apart, from its cross-fitted reference alone."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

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
# For each route, every source's odds as that route sees them.
_Sides = Sequence[Sequence[Sample]]


def fit_findings(
    card: Card, name: str, views: Sequence[Sequence[References]], far: float
) -> Iterator[Finding]:
    """Yield each task's findings from each of its routes' `views`, and then the model's own."""
    for task, own in zip(card.tasks, views, strict=True):
        scope = {"task": task.name} if task.name else {}
        for finding in _of_task(task, own, far, leaky=own[0].is_leaky(card.method)):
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
    head = Finding(id="separation", n=round(views[0].weights.sum()), details=details)
    claim: dict[str, object] = {"alpha": signs.APART_LEVEL, "gates": True}
    if leaky:
        claim |= {"verdict": verdict_of(holds=False, fails=False), "unseen": ("LEAKY_MODEL",)}
        return [head.model_copy(update=claim)]
    if len(views) == 1:
        return [head]
    sides = [view.samples() for view in views]
    pairs = [_pair(task, sides, *pair, far) for pair in combinations(range(len(views)), 2)]
    n, chance = round(sum(side[0].size for side in sides)), 1 / len(sides)
    claim |= {
        "value": float(np.mean([_named_right(side[0]) for side in sides])),
        "n": n,
        "floor": Floor(mean=chance, p95=chance + Z95 * (chance * (1 - chance) / n) ** 0.5),
        "verdict": verdict_of(holds=all(PairDetails.of(p).distinct for p in pairs), fails=False),
    }
    return [head.model_copy(update=claim), *pairs, _curve(sides)]


def _named_right(own: Sample) -> float:
    """Return the share of a route's responses that it is named for. A tie is settled by lot."""
    credit = (own.values.max(axis=1) <= 0) / (1 + (own.values == 0).sum(axis=1))
    return float(own.weights @ credit / own.size)


def _against(sides: _Sides, route: int, rival: int) -> tuple[Sample, Sample, int]:
    """Return a route's and a rival's odds as the route sees them, and the rival's column."""
    column = rival - (rival > route)
    return sides[route][0], sides[route][column + 1], column


def _powers(sides: _Sides, route: int, rival: int, far: float) -> Floats:
    own, other, column = _against(sides, route, rival)
    like = Sample(np.zeros((_ROWS, 1)), np.ones(_ROWS), np.arange(_ROWS) % own.groups)
    # This approximates the t past which the test of candidates rejects. Rivals' t rise together.
    level = far * signs.PART_OF_FAR["candidates"] / max((len(sides) - 1) / 2, 1)
    critical = mixture.t_quantile(level, like, own)
    return mixture.power(like, signs.gains(own), signs.gains(other), column, critical)


def _pair(task: TaskCard, sides: _Sides, a: int, b: int, far: float) -> Finding:
    (own, other, column), ways = _against(sides, a, b), ((a, b), (b, a))
    lead, error = mixture.rank_lead(*(side.of(side.values[:, column]) for side in (other, own)))
    chance = 0.5 + Z95 * max(error / 2, ((1 / own.size + 1 / other.size) / 12) ** 0.5)
    distinct = all(signs.is_distinct(*_against(sides, *way)) for way in ways)
    least = [mixture.least_share(_powers(sides, *way, far)) for way in ways]
    return Finding(
        id="pair",
        scope={"route": task.routes[a], "rival": task.routes[b]},
        value=0.5 + lead / 2,
        n=round(own.size + other.size),
        floor=Floor(mean=0.5, p95=chance),
        details=PairDetails(distinct=distinct, least_shares=least, far=far, rows=_ROWS).dump(),
    )


def _curve(sides: _Sides) -> Finding:
    places = [round(swap * (len(mixture.SHARES) - 1)) for swap in _SWAPS]
    ways = list(permutations(range(len(sides)), 2))
    misses = 1 - np.array([[_powers(sides, *way, far)[places] for way in ways] for far in _FARS])
    mean, worst = (own.round(4).tolist() for own in (misses.mean(axis=1), misses.max(axis=1)))
    details = CurveDetails(fars=_FARS, swaps=_SWAPS, mean=mean, worst=worst)
    return Finding(id="curve", n=_ROWS, details=details.dump())
