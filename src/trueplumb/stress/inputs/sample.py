"""Which items a run asks: a random sample for the averages, and extra items of its rare classes."""

from collections import Counter, defaultdict

import numpy as np

from trueplumb.metrics.settings import MeasureSettings
from trueplumb.phrases import counted
from trueplumb.predictions.groups import first_places, joined_groups
from trueplumb.predictions.texts import state_key
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stress.classes import EVENTS, class_quota, class_sizes
from trueplumb.stress.generators.tasks import generate
from trueplumb.stress.inputs.layout import Source
from trueplumb.stress.items import Item
from trueplumb.stress.options import StressOptions

USUAL_ITEMS, MOST_ITEMS_UNASKED = 500, 2_000
# With fewer random items no average can hold, so a limit gives none of these up for extra ones.
_FEWEST_RANDOM = 150


class Sample:
    """Whole clusters of items in a seeded order, so that any start of the run is a fair sample.

    The first `size` are a random sample of the source, and the rest are extra items of its rare
    `classes`, which are counted by question and label. Any after that `usual` number are spare.
    `turns` are their places in the random order, or -1 for those that enter no average.
    """

    def __init__(self, source: Source, options: StressOptions) -> None:
        self.settings, usable = MeasureSettings.from_options(options), len(source.items)
        clusters = _clusters(
            source.items, source.reading.notes, by_text=source.by_text and not options.no_group
        )
        order = np.argsort(self.settings.rng("limit").permutation(usable)[clusters], kind="stable")
        self.items, self.clusters = [source.items[at] for at in order], clusters[order]
        labelled = defaultdict(list)
        for item in (item for item in self.items if not item.only_unknowable):
            for name, own in item.wholes().items():
                labelled[name].append((own.question, own.gold))
        self.classes = {name: class_sizes(own) for name, own in labelled.items()}
        if not options.suite:
            # The user's own changes may be for some classes only, and need no labels.
            self.classes = {n: dict(+Counter(own)) for n, own in self.classes.items()}
        self.size, extras = _sample_and_extras(self.quota_filled(EVENTS), options.limit)
        self.usual, self._drawn = self.size + extras.size, (self.items, self.clusters)
        self.size = usable if self.usual == usable else self.size
        self._keep(np.array([*range(self.usual - extras.size), *extras]), self.size)
        if self.usual == usable:
            return
        more = "" if options.limit else f"; {named('limit')} takes more"
        said = f"are a random sample of the {counted(usable, 'usable item')}{more}."
        source.reading.notes.append(
            f"{self.size:,} of these {said} The other {extras.size:,} fill up the classes that it "
            "holds few of, and enter no average."
            if extras.size
            else f"These {said}"
        )

    def add_spare(self, source: Source, options: StressOptions) -> None:
        """Go on with the random order for as many items again, if there are enough."""
        if source.task:
            more = generated(source.task, 2 * self.size, options)[self.size :]
            joined = _clusters([*self.items, *more], [], by_text=not options.no_group)
            self._drawn = [*self.items, *more], joined
        end = min(2 * self.size, len(self._drawn[0]))
        if (spare := np.setdiff1d(np.arange(end), self._kept)).size >= self.size / 4:
            self._keep(np.concatenate([self._kept, spare]), end)

    def _keep(self, kept: Ints, end: int) -> None:
        self.items, self.clusters = [self._drawn[0][at] for at in kept], self._drawn[1][kept]
        self._kept, self.turns = kept, np.where(kept < end, kept, -1)

    def quota_filled(self, events: int) -> Floats:
        """Return the share of its class's quota that the items before each one fill.

        An item with several questions goes by its scarcest class. It is of no use to a class that
        has an item of its cluster already.
        """
        tolerance, filled = self.settings.tolerance, np.ones(len(self.items))
        quotas = {
            name: class_quota(tolerance, len(own), events) for name, own in self.classes.items()
        }
        seen: dict[tuple[str, str | None], set[int]] = defaultdict(set)
        for at, (item, cluster) in enumerate(zip(self.items, self.clusters, strict=True)):
            for name, own in () if item.only_unknowable else item.questions.items():
                if own.gold in self.classes.get(name, ()) and cluster not in seen[name, own.gold]:
                    filled[at] = min(filled[at], len(seen[name, own.gold]) / quotas[name])
                    seen[name, own.gold].add(cluster)
        return filled


def generated(task: str, rows: int, options: StressOptions) -> list[Item]:
    """Make a task's items. The first ones are the same however many there are."""
    items = generate(task, rows, options.seed, options.tier or "plain")
    for number, item in enumerate(items, 1):
        item.id = f"item {number}"
    return items


def _clusters(items: list[Item], notes: list[str], *, by_text: bool) -> Ints:
    """Join the items that share a named cluster or, if asked, a text."""
    keys = [first_places(item.cluster or None for item in items)]
    texts = [first_places(state_key(item.state) for item in items)] if by_text else []
    stated, joined = joined_groups(keys), joined_groups(keys + texts)
    if joined.max() < stated.max():
        notes.append(
            f"Items that share their text are not taken as independent, so the {joined.size:,} "
            f"count as {counted(joined.max() + 1, 'group')}. If they are independent, say "
            f"{named('no_group', True)}."
        )
    return joined


def _sample_and_extras(filled: Floats, limit: int | None) -> tuple[int, Ints]:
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
