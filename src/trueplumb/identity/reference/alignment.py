"""Which of a reference's rows belong together, by what they say and not only by their ids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from trueplumb.identity.archives.rows import is_clustered
from trueplumb.identity.reference.responses import Item
from trueplumb.identity.text import twins
from trueplumb.identity.text.features import digest, plain
from trueplumb.stats.arrays import Bools, Ints

_MOST_MISPLACED, _FAR_WEAKER = 0.15, 0.2


class Layout:
    """A row for each route's first response to each item, their links, and the items' prompts.

    Clusters that the routes share are taken at their word, and get no links between them.
    """

    def __init__(self, items: Sequence[Item], routes: list[str], text_at: Callable[[int], str]):
        rows = [
            (at, writer, next(iter(responses)).place)
            for at, item in enumerate(items)
            for writer, route in enumerate(routes)
            if (responses := item.responses[route])
        ]
        self.items, self.routes, places = np.array(rows, np.int64).T
        self.texts = list(map(text_at, places.tolist()))
        self.prompts = [None if i.prompt is None else plain(text_at(i.prompt)) for i in items]
        clustered = is_clustered([item.group for item in items])
        shared = np.bincount(self.items) >= min(len(routes), 2)
        prompted = shared & [item.prompt is not None and not item.disputed for item in items]
        least = np.where(shared & clustered, np.inf, np.where(prompted, twins.REWORDED, 0))
        compared = [] if np.isinf(least).all() else self.texts
        links = twins.WordIndex(enumerate(compared), len(routes)).links()
        a, b = self.items[links.a], self.items[links.b]
        self._links = links.only((links.nearness >= np.minimum(least[a], least[b])) | (a == b))

    def misplaced(self) -> int:
        """Count the items under which the routes answer different prompts, if there are many.

        That is so where ids only count the rows, and the files are in different orders.
        """
        items, routes, links = self.items, self.routes, self._links
        partner = np.where(self._answered(items), 0, np.inf)
        within = links.only(items[links.a] == items[links.b])
        partner[within.a, routes[within.b]] = within.nearness
        elsewhere = (
            twins.are_mutual(links, routes)
            & (routes[links.a] != routes[links.b])
            & (links.nearness >= twins.SAME_SUBJECT)
            & (partner[links.a, routes[links.b]] < _FAR_WEAKER * links.nearness)
        )
        count = len(np.unique(items[links.a[elsewhere]]))
        return count if count > _MOST_MISPLACED * len(self.prompts) else 0

    def clusters(self, named: Ints) -> Ints:
        """Join the `named` clusters of the items that are twins."""
        clusters, links = twins.by_prompts(named, self.prompts), self._links
        answered = self._answered(clusters[self.items])
        # A faint link is the best clue that there is to a response that the cluster lacks.
        clue = ~answered[links.a, self.routes[links.b]] & twins.are_mutual(links, self.routes)
        pairs = links.only(clue | (links.nearness >= twins.SAME_SUBJECT)).pairs()
        clusters[self.items] = twins.by_links(clusters[self.items], pairs, answered.shape[1])
        return clusters

    def _answered(self, groups: Ints) -> Bools:
        """Mark, for each row, the routes that have a response in its group."""
        answered = np.zeros((groups.max() + 1, self.routes.max() + 1), bool)
        answered[groups, self.routes] = True
        return answered[groups]


def taken_apart(items: Sequence[Item]) -> Iterator[Item]:
    """Make each route's responses an item of its own, with no name and no prompt."""
    for item in items:
        for route, responses in item.responses.items():
            key = digest(f"\0{item.key} {route}")
            group = key if item.group == item.key else item.group
            if responses:
                yield Item(key, group, None, False, defaultdict(Counter, {route: responses}))
