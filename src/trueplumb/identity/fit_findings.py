"""What a fitted model can and cannot tell apart, from its cross-fitted reference alone."""

from collections.abc import Sequence
from itertools import combinations, permutations

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import verdict_of
from trueplumb.identity import signs
from trueplumb.identity.earlier import LEAKY
from trueplumb.identity.model import Card, TaskCard
from trueplumb.identity.scored import References
from trueplumb.identity.settings import Settings
from trueplumb.phrases import counted, exact_percent, figure, listed, percent
from trueplumb.stats import mixture
from trueplumb.stats.arrays import Floats
from trueplumb.stats.mixture import Sample
from trueplumb.stats.tails import Z95

ROWS = 150
FARS = (0.001, 0.005, 0.01, 0.05, 0.1)
SWAPS = (0.05, 0.1, 0.2, 0.5)


def model_finding(card: Card, name: str) -> Finding:
    """Say what the model is, and what it was made from."""
    routes = sorted({route for task in card.tasks for route in task.routes})
    return Finding(
        id="model",
        n=len(card.sources),
        text=f"Model {name}, version {card.version}: {counted(len(routes), 'route')} from "
        f"{counted(len(card.sources), 'archive')}.",
        details={
            "id": name,
            "version": card.version,
            "method": card.method,
            "routes": routes,
            "sources": [source.model_dump() for source in card.sources],
        },
    )


def task_findings(task: TaskCard, views: Sequence[References], settings: Settings) -> list[Finding]:
    """Return a task's headline, its pairs and its curve. `views` holds each route's view."""
    scope = {"task": task.name} if task.name else {}
    sides = [view.samples() for view in views]
    if len(views) == 1:
        lead = f"The model knows only {task.routes[0]}, so it can name no substitute."
        details = {"lead": lead, "notes": task.notes}
        n = round(sides[0][0].size)
        return [Finding(id="separation", scope=scope, n=n, text=lead, details=details)]
    pairs = [
        _pair(task, sides, a, b, settings, scope) for a, b in combinations(range(len(views)), 2)
    ]
    return [_headline(task, sides, pairs, scope), *pairs, _curve(sides, scope)]


def leaky_finding(task: TaskCard, views: Sequence[References]) -> Finding:
    """Stand in for a task's findings, since a leak would flatter every figure."""
    lead = "It is not known whether the model tells its routes apart."
    return Finding(
        id="separation",
        scope={"task": task.name} if task.name else {},
        n=round(views[0].weights.sum()),
        verdict=verdict_of(holds=False, fails=False, unseen=[LEAKY]),
        alpha=signs.APART_LEVEL,
        gates=True,
        unseen=(LEAKY,),
        text=f"{lead} {LEAKY}",
        details={"lead": lead, "notes": task.notes},
    )


def _named_right(own: Sample) -> float:
    """Return the share of a route's responses that it is named for. A tie is settled by lot."""
    credit = (own.values.max(axis=1) <= 0) / (1 + (own.values == 0).sum(axis=1))
    return float(own.weights @ credit / own.size)


def _against(
    sides: Sequence[Sequence[Sample]], route: int, rival: int
) -> tuple[Sample, Sample, int]:
    """Return a route's and a rival's odds as the route sees them, and the rival's column."""
    column = rival - (rival > route)
    return sides[route][0], sides[route][column + 1], column


def _powers(sides: Sequence[Sequence[Sample]], route: int, rival: int, far: float) -> Floats:
    own, other, column = _against(sides, route, rival)
    like = Sample(np.zeros((ROWS, 1)), np.ones(ROWS), np.arange(ROWS) % own.groups)
    critical = signs.critical_value(far, len(sides) - 1, like, own)
    return mixture.power(like, signs.gains(own), signs.gains(other), column, critical)


def _pair(
    task: TaskCard,
    sides: Sequence[Sequence[Sample]],
    a: int,
    b: int,
    settings: Settings,
    scope: dict[str, str],
) -> Finding:
    own, other, column = _against(sides, a, b)
    lead, error = mixture.rank_lead(*(side.of(side.values[:, column]) for side in (other, own)))
    ways = ((a, b), (b, a))
    distinct = all(signs.is_distinct(*_against(sides, *way)) for way in ways)
    least = [mixture.least_share(_powers(sides, *way, settings.far)) for way in ways]
    names, auroc = (task.routes[a], task.routes[b]), 0.5 + lead / 2
    chance = 0.5 + Z95 * max(error / 2, ((1 / own.size + 1 / other.size) / 12) ** 0.5)
    return Finding(
        id="pair",
        scope=scope | {"route": names[0], "rival": names[1]},
        value=auroc,
        n=round(own.size + other.size),
        floor=Floor(mean=0.5, p95=chance),
        text=f"{names[0]} and {names[1]} {'can' if distinct else 'cannot'} be told apart: AUROC "
        f"is {figure(auroc)}, where a coin scores up to {figure(chance)}.",
        details={"distinct": distinct, "least_shares": least, "far": settings.far, "rows": ROWS},
    )


def _headline(
    task: TaskCard,
    sides: Sequence[Sequence[Sample]],
    pairs: Sequence[Finding],
    scope: dict[str, str],
) -> Finding:
    owns = [side[0] for side in sides]
    right = float(np.mean([_named_right(own) for own in owns]))
    n, chance = round(sum(own.size for own in owns)), 1 / len(sides)
    alike = [
        f"{p.scope['route']} from {p.scope['rival']}" for p in pairs if not p.details["distinct"]
    ]
    leasts = [least for pair in pairs for least in pair.details["least_shares"]]
    if alike:
        lead = f"The model cannot tell {listed(alike, most=4, longest=200)}."
        rest = "Neither of such a pair can earn a pass. Fit on more items, or without one of them."
    else:
        lead, rest = f"The model tells its {len(sides)} routes apart.", ""
    if known := sorted(least for least in leasts if least is not None):
        worst = f"one of {exact_percent(known[-1])}" if len(known) == len(leasts) else "none"
        rest += (
            f" In {ROWS} responses it would catch a swap of {exact_percent(known[0])} at best, "
            f"and {worst} at worst."
        )
    return Finding(
        id="separation",
        scope=scope,
        value=right,
        n=n,
        floor=Floor(mean=chance, p95=chance + Z95 * (chance * (1 - chance) / n) ** 0.5),
        verdict=verdict_of(holds=not alike, fails=False),
        alpha=signs.APART_LEVEL,
        gates=True,
        text=f"{lead} It names the writer of {percent(right)} of the responses that it did not "
        f"learn from, where chance names {percent(chance)}. {rest.strip()}".strip(),
        details={"lead": lead, "notes": task.notes},
    )


def _curve(sides: Sequence[Sequence[Sample]], scope: dict[str, str]) -> Finding:
    places = [round(swap * (len(mixture.SHARES) - 1)) for swap in SWAPS]
    ways = list(permutations(range(len(sides)), 2))
    misses = 1 - np.array([[_powers(sides, *way, far)[places] for way in ways] for far in FARS])
    return Finding(
        id="curve",
        scope=scope,
        n=ROWS,
        text=f"How often a swap in {ROWS} responses would be missed, estimated from the reference. "
        "Each cell gives the mean over the pairs, then the hardest pair. Guessing would miss all "
        "but the false-alarm rate.",
        details={
            "fars": list(FARS),
            "swaps": list(SWAPS),
            "mean": misses.mean(axis=1).round(4).tolist(),
            "worst": misses.max(axis=1).round(4).tolist(),
        },
    )
