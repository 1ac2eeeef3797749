"""Take an archive's rows one at a time, and keep a few numbers of each."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trueplumb.identity.archives.cells import is_blank
from trueplumb.identity.archives.rows import Row, is_clustered
from trueplumb.identity.reference.model import Task
from trueplumb.identity.text import failures, subjects, twins
from trueplumb.identity.text.features import digest, patterns, plain
from trueplumb.phrases import shortened
from trueplumb.stats.arrays import Floats, Ints

# A shorter response could be any model's, so its being repeated shows little.
LONG = 100
MOST_A_SIDE = 500
_EXCERPT, _NAME = 140, 80


@dataclass(slots=True)
class Item:
    """An item of the archive. `known` is its number in the reference, if its name is there.

    `same` says whether its content agrees with that; None if there is nothing to go by. `prompt` is
    a digest.
    """

    name: str
    cluster: int
    fold: int
    known: int | None
    new_kind: bool
    requests: int = 0
    same: bool | None = None
    by_prompt: bool = False
    prompt: int | None = None
    new_wording: bool | None = None
    new_call: bool = False


class Entry(NamedTuple):
    """A response that is not empty, and how many draws of its row it stands for."""

    item: int
    line: int
    draws: int
    time: float
    digest: int
    look: failures.Look
    scores: Floats
    excerpt: str


class Kept(NamedTuple):
    """A response that is kept whole. The smallest `rank` is the first to make room."""

    rank: int
    entry: int
    text: str
    prompt: str | None


@dataclass
class Tally:
    """What has been read so far. Clusters that the reference has keep their numbers there."""

    task: Task
    items: list[Item] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    new_kinds: Counter[str] = field(default_factory=Counter)
    empty: int = 0
    first_empty: tuple[int, ...] = ()
    grouped: bool = False
    _room: int = MOST_A_SIDE
    _numbers: dict[int, int] = field(default_factory=dict)
    _clusters: dict[int, int] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        """Score a row's responses."""
        draws = (plain(draw) for draw in row.draws if draw is not None)
        texts = Counter(text for text in draws if not is_blank(text))
        first, key = next(iter(texts), ""), digest(row.item or f"\0\0{len(self.items)}")
        if key not in self._numbers:
            self._numbers[key] = len(self.items)
            self.items.append(self._item(row, key, first))
        item = self.items[self._numbers[key]]
        item.requests += max(len(row.draws), 1)
        if lacking := max(len(row.draws), 1) - texts.total():
            self.empty += lacking
            self.first_empty = self.first_empty or (row.line,)
        if texts and item.new_wording is None:
            self._meet(item, row, key, first)
        for text, count in texts.items():
            entry = Entry(
                self._numbers[key],
                row.line,
                count,
                row.time if isinstance(row.time, int | float) else math.nan,
                digest(text),
                failures.look_at(text),
                self.task.learnt.classifier.scores(patterns(text), item.fold),
                shortened(text, _EXCERPT),
            )
            self.entries.append(entry)
            if entry.look.is_call and not (item.new_call or self.task.calls_tools):
                item.new_call = True
                self.new_kinds["tool calls"] += 1

    def keep(self, most: int) -> None:
        """Keep no more than so many whole responses, from now on."""
        self._room = min(self._room, most)
        while len(self.kept) > self._room:
            heapq.heappop(self.kept)

    def clusters(self) -> Ints:
        """Return each item's cluster, with twins joined. Near ones are sought among those kept."""
        clusters = np.array([item.cluster for item in self.items], np.int64)
        clusters = twins.by_keys(clusters, [item.prompt for item in self.items])
        if not self.task.card.repetitive:
            long = {entry.item: entry.digest for entry in self.entries if entry.look.length >= LONG}
            clusters = twins.by_keys(clusters, [long.get(at) for at in range(len(clusters))])
        if self.task.card.clustered or is_clustered([item.cluster for item in self.items]):
            return clusters
        kept = sorted(self.kept)
        rows = np.array([self.entries[own.entry].item for own in kept], np.int64)
        prompts = [own.prompt for own in kept]
        clusters = twins.by_links(clusters, twins.prompt_links(prompts).among(rows))
        least = twins.REWORDED if all(prompts) else twins.SAME_SUBJECT
        links = twins.WordIndex([own.text for own in kept]).links().among(rows)
        return twins.by_links(clusters, links.only(links.nearness >= least))

    def _item(self, row: Row, key: int, text: str) -> Item:
        index, (items, clusters, writers) = self.task.learnt.items, self.task.places
        group, known = digest(row.group) if row.group else key, items.get(key)
        twin = writers.get(digest(text)) if known is None and len(text) >= LONG else known
        if group not in self._clusters:
            self._clusters[group] = clusters.get(group, len(clusters) + len(self._clusters))
        # The model that scores a row must not have seen the row's item, under any name.
        if (cluster := clusters.get(group) if twin is None else index.clusters[twin]) is not None:
            fold = int(index.cluster_folds[cluster])
        else:
            fold = group % len(self.task.learnt.classifier.roots)
        new = [k for k in row.kinds if k not in self.task.kinds.get(k.partition("=")[0], [k])]
        self.new_kinds.update(new)
        self.grouped |= row.group is not None
        name = shortened(row.item or "", _NAME)
        return Item(name, self._clusters[group], fold, known, bool(new))

    def _meet(self, item: Item, row: Row, key: int, text: str) -> None:
        """Judge an item by its first response, which may be kept for the contrasts."""
        learnt, prompt = self.task.learnt, plain(row.prompt) if row.prompt else None
        if item.known is not None and prompt and learnt.items.prompts[item.known]:
            item.by_prompt = True
            item.same = bool(learnt.items.prompts[item.known] == digest(prompt))
        elif item.known is not None and not failures.look_at(text).alarm:
            item.same = subjects.is_anchored(text, learnt.items.anchors[item.known])
        unplaced = item.known is None or item.same is False
        if unplaced and (twin := self.task.twin_of(prompt, text)) is not None:
            item.fold = int(learnt.items.cluster_folds[learnt.items.clusters[twin]])
        item.prompt = digest(prompt) if prompt else None
        near = learnt.templates.nearness(text)
        item.new_wording = learnt.templates.is_new(near, item.cluster, item.fold)
        # Rows of one template are not independent, though the archive does not say which they are.
        ungrouped = self.task.card.clustered and row.group is None
        if ungrouped and item.known is not None:
            item.cluster = int(learnt.items.clusters[item.known])
        elif ungrouped and near is not None and not item.new_wording:
            item.cluster = learnt.templates.cluster_like(near, key)
        # By the same digests as the reference's, so that both keep the same items.
        heapq.heappush(self.kept, Kept(-key, len(self.entries), text, prompt))
        self.keep(self._room)
