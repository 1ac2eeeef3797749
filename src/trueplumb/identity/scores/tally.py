"""Take an archive's rows one at a time, and keep a few numbers of each."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from trueplumb.identity.archives.cells import is_blank, without_calls
from trueplumb.identity.archives.rows import Row, is_clustered
from trueplumb.identity.reference.model import Task
from trueplumb.identity.text import failures, subjects, twins
from trueplumb.identity.text.features import digest, patterns, plain
from trueplumb.phrases import shortened
from trueplumb.stats.arrays import Floats, Ints

# A shorter response could be any model's, so its being repeated shows little.
LONG = 100
# So many responses of a side go into a classifier, and twice as many into a distance.
MOST_A_SIDE, MOST_KEPT = 500, 1_000
_ROWS_AT_ONCE = 64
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
    item: int
    text: str
    prompt: str | None
    cue: str | None


class _Signs(NamedTuple):
    """A row's plain prompt, the reference's item that it seems to answer, and its nearness."""

    prompt: str | None
    twin: int
    near: Floats | None


@dataclass
class Tally:
    """What has been read so far. Clusters that the reference has keep their numbers there."""

    task: Task
    route: int
    rivals: list[int]
    items: list[Item] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    kept: list[Kept] = field(default_factory=list)
    new_kinds: Counter[str] = field(default_factory=Counter)
    empty_lines: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    grouped: bool = False
    _room: int = MOST_KEPT
    _waiting: list[tuple[Row, Counter[str]]] = field(default_factory=list)
    _numbers: dict[int, int] = field(default_factory=dict)
    _clusters: dict[int, int] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        """Take a row in. It is scored with others, or by `flush`."""
        if len(self._waiting) == _ROWS_AT_ONCE:
            self.flush()
        draws = (plain(draw) for draw in row.draws if draw is not None)
        if not self.task.card.calls_tools:
            draws = (without_calls(draw).rstrip() for draw in draws)
        texts = Counter(text for text in draws if not is_blank(text))
        self._waiting.append((row, texts))

    def flush(self) -> None:
        """Score the rows that wait, of which there must be some."""
        task, waiting, self._waiting = self.task, self._waiting, []
        firsts = [next(iter(texts), "") for _, texts in waiting]
        prompts = [plain(row.prompt) if row.prompt else None for row, _ in waiting]
        read = iter(patterns(text for _, texts in waiting for text in texts))
        like, near = task.twins_of(prompts, firsts).tolist(), task.templates.nearness(firsts)
        signs = map(_Signs, prompts, like, near)
        for (row, texts), first, known in zip(waiting, firsts, signs, strict=True):
            key = digest(row.item or f"\0\0{len(self.items)}")
            if key not in self._numbers:
                self._numbers[key] = len(self.items)
                self.items.append(self._item(row, key, first))
            item = self.items[number := self._numbers[key]]
            item.requests += max(len(row.draws), 1)
            self.empty_lines += [row.line] * (max(len(row.draws), 1) - texts.total())
            if texts and item.new_wording is None:
                self._meet(row, key, first, known)
            time = row.time if isinstance(row.time, int | float) else math.nan
            for text, count in texts.items():
                look, scores = failures.look_at(text), task.classifier.scores(next(read), item.fold)
                said = digest(text), look, scores, shortened(text, _EXCERPT)
                self.entries.append(Entry(number, row.line, count, time, *said))
                if look.is_call and not (item.new_call or task.card.calls_tools):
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
        clusters = twins.by_links(clusters, twins.prompt_pairs((k.item, k.prompt) for k in kept))
        least = twins.REWORDED if all(k.prompt for k in kept) else twins.SAME_SUBJECT
        links = twins.WordIndex((k.item, k.text) for k in kept).links()
        return twins.by_links(clusters, links.pairs(least))

    def _item(self, row: Row, key: int, text: str) -> Item:
        task, group = self.task, digest(row.group) if row.group else key
        known, named = task.item_named.get(key), task.cluster_named
        twin = known
        if known is None and len(text) >= LONG:
            twin = task.item_answered.get(digest(text))
        self._clusters.setdefault(group, named.get(group, len(named) + len(self._clusters)))
        # The model that scores a row must not have seen the row's item, under any name.
        if (cluster := named.get(group) if twin is None else task.items.clusters[twin]) is not None:
            fold = int(task.items.cluster_folds[cluster])
        else:
            fold = group % len(task.classifier.roots)
        compared = (kind for kind in row.kinds if kind.partition("=")[0] in task.kind_columns)
        self.new_kinds.update(new := [kind for kind in compared if kind not in task.kinds])
        self.grouped |= row.group is not None
        return Item(shortened(row.item or "", _NAME), self._clusters[group], fold, known, bool(new))

    def _meet(self, row: Row, key: int, text: str, signs: _Signs) -> None:
        """Judge an item by its first response, which may be kept for the contrasts."""
        task, item, (prompt, twin, near) = self.task, self.items[self._numbers[key]], signs
        if item.known is not None and prompt and task.items.prompts[item.known]:
            item.by_prompt = True
            item.same = bool(task.items.prompts[item.known] == digest(prompt))
        elif item.known is not None and not failures.look_at(text).alarm:
            item.same = subjects.is_anchored(text, task.items.anchors[item.known])
        unplaced = item.known is None or item.same is False
        if unplaced and twin >= 0:
            item.fold = int(task.items.cluster_folds[task.items.clusters[twin]])
        item.prompt = digest(prompt) if prompt else None
        item.new_wording = task.templates.is_new(near, item.cluster, item.fold)
        # Rows of one template are not independent, though the archive does not say which they are.
        ungrouped = task.card.clustered and row.group is None
        if ungrouped and item.known is not None:
            item.cluster = int(task.items.clusters[item.known])
        elif ungrouped and near is not None and not item.new_wording:
            item.cluster = task.templates.cluster_like(near, key)
        # By the same digests as the reference's, so that both keep the same items.
        kept = Kept(-key, len(self.entries), self._numbers[key], text, prompt, row.cue or prompt)
        heapq.heappush(self.kept, kept)
        self.keep(self._room)
