"""Which of a reference's rows belong together, by what they say and not only by their ids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from trueplumb.identity.archives.rows import is_clustered
from trueplumb.identity.reference.responses import Item
from trueplumb.identity.text import twins
from trueplumb.identity.text.features import digest, plain
from trueplumb.stats.arrays import Ints

_MOST_MISPLACED, _FAR_WEAKER = 0.15, 0.2


class Layout(NamedTuple):
    """A row for each route's first response to each item, their links, and the items' prompts."""

    items: Ints
    routes: Ints
    links: twins.Links
    texts: list[str]
    prompts: list[str | None]


def layout_of(
    items: Sequence[Item], routes: Sequence[str], text_at: Callable[[int], str]
) -> Layout:
    """Compare the responses. Clusters that the routes share are taken at their word."""
    clustered = is_clustered([item.group for item in items])
    rows = [
        (at, r, next(iter(own)).place)
        for at, item in enumerate(items)
        for r, route in enumerate(routes)
        if (own := item.responses[route])
    ]
    numbers, writers, places = np.array(rows, np.int64).T
    texts = list(map(text_at, places.tolist()))
    prompts = [None if item.prompt is None else plain(text_at(item.prompt)) for item in items]
    shared = np.bincount(numbers) >= min(len(routes), 2)
    prompted = shared & [item.prompt is not None and not item.disputed for item in items]
    least = np.where(shared & clustered, np.inf, np.where(prompted, twins.REWORDED, 0))[numbers]
    links = twins.WordIndex([] if np.isinf(least).all() else texts, len(routes)).links()
    kept = links.nearness >= np.minimum(least[links.a], least[links.b])
    links = links.only(kept | (numbers[links.a] == numbers[links.b]))
    return Layout(numbers, writers, links, texts, prompts)


def misplaced(layout: Layout) -> int:
    """Count the items under which the routes answer different prompts, if there are many.

    That is so where ids only count the rows, and the files are in different orders.
    """
    items, routes, links, *_ = layout
    width = int(routes.max()) + 1
    partner = np.full((len(items), width), np.inf)
    answered = np.zeros((int(items.max()) + 1, width), bool)
    answered[items, routes] = True
    partner[answered[items]] = 0
    own = links.only(items[links.a] == items[links.b])
    partner[own.a, routes[own.b]] = own.nearness
    elsewhere = (
        twins.are_mutual(links, routes)
        & (routes[links.a] != routes[links.b])
        & (links.nearness >= twins.SAME_SUBJECT)
        & (partner[links.a, routes[links.b]] < _FAR_WEAKER * links.nearness)
    )
    count = len(np.unique(items[links.a[elsewhere]]))
    return count if count > _MOST_MISPLACED * len(answered) else 0


def taken_apart(item: Item) -> list[Item]:
    """Make each route's responses an item of its own, with no name and no prompt."""
    parts = []
    for route, own in item.responses.items():
        key = digest(f"\0{item.key} {route}")
        group = key if item.group == item.key else item.group
        responses = defaultdict(Counter, {route: own})
        if own:
            parts.append(Item(key, group, None, named=False, responses=responses))
    return parts


def clusters_of(named: Ints, layout: Layout) -> Ints:
    """Join the `named` clusters of the items that are twins."""
    numbers, routes, links, *_ = layout
    clusters = twins.by_prompts(named, layout.prompts)
    width = int(routes.max()) + 1
    answered = np.zeros((int(clusters.max()) + 1, width), bool)
    answered[clusters[numbers], routes] = True
    # A faint link is the best clue that there is to a response that the cluster lacks.
    lacking = ~answered[clusters[numbers[links.a]], routes[links.b]]
    kept = (links.nearness >= twins.SAME_SUBJECT) | (lacking & twins.are_mutual(links, routes))
    clusters[numbers] = twins.by_links(clusters[numbers], links.only(kept), width)
    return clusters
