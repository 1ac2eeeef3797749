"""Responses that the reference holds too: rightly so at temperature 0, or as a copy."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from trueplumb.identity.model import Task
from trueplumb.identity.tally import Entry
from trueplumb.stats.arrays import Floats, Ints

_LEAST_RESPONSES, _COPY, _SURE_COPY, _PAST_BASE = 20, 0.95, 0.99, 0.25


def item_repeats(
    task: Task, route: int, entries: Sequence[Entry], known: Ints
) -> tuple[Floats, Floats]:
    """Say if each response repeats one of all but one reference draw, and how often those do."""
    draws = task.learnt.draws
    earlier: defaultdict[int, Counter[int]] = defaultdict(Counter)
    for at in np.flatnonzero(draws.routes == route).tolist():
        earlier[int(draws.items[at])][int(draws.digests[at])] = int(draws.counts[at])
    repeats, base = np.full((2, len(entries)), np.nan)
    for at, entry in enumerate(entries):
        if not (counts := earlier.get(int(known[entry.item]))):
            continue
        total, found = counts.total(), counts[entry.digest]
        repeats[at] = 1 - 1 / total if found == 1 < total else min(found, 1)
        if total > 1:
            base[at] = sum(count for count in counts.values() if count > 1) / total
    return repeats, base


def repeated_share(task: Task, entries: Sequence[Entry]) -> float:
    """Return the share of the distinct responses that the reference holds."""
    distinct = np.unique([entry.digest for entry in entries])
    return float(np.isin(distinct, task.learnt.digests).mean()) if entries else 0.0


def looks_copied(task: Task, route: int, entries: Sequence[Entry], *, same_items: bool) -> bool:
    """Say whether more responses repeat the reference than asking again would explain."""
    distinct, draws = np.unique([entry.digest for entry in entries]), task.learnt.draws
    if len(distinct) < _LEAST_RESPONSES:
        return False
    if task.card.repetitive and not same_items:
        pairs = np.unique([draws.digests, task.learnt.items.clusters[draws.items]], axis=1)
        found, clusters = np.unique(pairs[0], return_counts=True)
        # An answer that several clusters share would come again on new items too.
        if np.isin(distinct, found[clusters == 1]).mean() <= 0.5:
            return False
    several = (draws.routes == route) & (
        np.bincount(draws.items, draws.counts * (draws.routes == route))[draws.items] > 1
    )
    if not several.any():
        return repeated_share(task, entries) >= _COPY
    base = float(np.average(draws.counts[several] > 1, weights=draws.weights[several]))
    return repeated_share(task, entries) >= min(base + _PAST_BASE, _SURE_COPY)
