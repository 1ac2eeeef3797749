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
from trueplumb.stress.inputs.layout import Source
from trueplumb.stress.options import StressOptions

USUAL_ITEMS, MOST_ITEMS_UNASKED = 500, 2_000
# With fewer random items no average can hold, so a limit gives none of these up for extra ones.
_FEWEST_RANDOM = 150


class Sample:
    """Whole clusters of items in a seeded order, so that any start of the run is a fair sample.

    The first `size` are a random sample of the source, and the rest are extra items of its rare
    `classes`, which are counted by question and label.
    """

    def __init__(self, source: Source, options: StressOptions) -> None:
        self.settings, usable = MeasureSettings.from_options(options), len(source.items)
        clusters = _clusters(source, by_text=source.by_text and not options.no_group)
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
        if self.size + extras.size == usable:
            self.size = usable
            return
        kept = [*range(self.size), *extras]
        self.items, self.clusters = [self.items[at] for at in kept], self.clusters[kept]
        more = "" if options.limit else f"; {named('limit')} takes more"
        said = f"are a random sample of the {counted(usable, 'usable item')}{more}."
        source.reading.notes.append(
            f"{self.size:,} of these {said} The other {extras.size:,} fill up the classes that it "
            "holds few of, and enter no average."
            if extras.size
            else f"These {said}"
        )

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


def _clusters(source: Source, *, by_text: bool) -> Ints:
    """Join the items that share a named cluster or, if asked, a text."""
    keys = [first_places(item.cluster or None for item in source.items)]
    texts = [first_places(state_key(item.state) for item in source.items)] if by_text else []
    stated, joined = joined_groups(keys), joined_groups(keys + texts)
    if joined.max() < stated.max():
        source.reading.notes.append(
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
