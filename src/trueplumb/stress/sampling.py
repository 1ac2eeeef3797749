"""Which items a run asks: a random sample for the averages, and extra items of its rare classes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stress.classes import EVENTS, class_quota, class_sizes
from trueplumb.stress.items import Item

USUAL_ITEMS, MOST_ITEMS_UNASKED = 500, 2_000
# With fewer random items no average can hold, so a limit gives none of these up for extra ones.
_FEWEST_RANDOM = 150

# By question and by label.
ClassSizes = dict[str, dict[str, int]]


def classes_of_items(items: Sequence[Item]) -> ClassSizes:
    """Count the items of each class of each question."""
    labelled = defaultdict(list)
    for item in items:
        for name, own in item.questions.items():
            if own.part_of is None and not item.only_unknowable:
                labelled[name].append((own.question, own.gold))
    return {name: class_sizes(own) for name, own in labelled.items()}


def quota_filled(
    items: Sequence[Item],
    clusters: Sequence[int],
    classes: Mapping[str, Mapping[str, int]],
    tolerance: float,
    events: int = EVENTS,
) -> Floats:
    """Return the share of its class's quota that the items before each one fill.

    An item with several questions goes by its scarcest class. It is of no use to a class that has
    an item of its cluster already.
    """
    quotas = {name: class_quota(tolerance, len(own), events) for name, own in classes.items()}
    seen: dict[tuple[str, str | None], set[int]] = defaultdict(set)
    filled = np.ones(len(items))
    for at, (item, cluster) in enumerate(zip(items, clusters, strict=True)):
        for name, own in () if item.only_unknowable else item.questions.items():
            if own.gold in classes.get(name, ()) and cluster not in seen[name, own.gold]:
                filled[at] = min(filled[at], len(seen[name, own.gold]) / quotas[name])
                seen[name, own.gold].add(cluster)
    return filled


def sample_and_extras(filled: Floats, limit: int | None) -> tuple[int, Ints]:
    """Return how many of the first items are the sample, and the places of the extra ones.

    The items are in a random order. A `limit` counts both kinds, and the scarcest classes come
    first.
    """
    wanted = filled < 1
    sample = min(limit or USUAL_ITEMS, filled.size)
    if limit is not None:
        fewest = min(max(_FEWEST_RANDOM, limit // 2), sample)
        while sample > fewest and sample + np.count_nonzero(wanted[sample:]) > limit:
            sample -= 1
    extras = sample + np.flatnonzero(wanted[sample:])
    room = (limit or MOST_ITEMS_UNASKED) - sample
    return sample, np.sort(extras[np.argsort(filled[extras], kind="stable")[:room]])
