"""Find the rows that answer one prompt, whatever their ids say.

Cross-fitting needs such twins in one fold. A model that saw one route's response to a prompt takes
that prompt's words for the route's style, and so gives another route's response the wrong label
with confidence. Twins of one route flatter the model instead, and are not independent rows.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trueplumb.identity.archives.rows import LEAST_CLUSTERS
from trueplumb.identity.text.subjects import word_counts, words_of
from trueplumb.stats.arrays import Bools, Floats, Ints

# On AlpacaEval, nine in ten pairs of responses to one prompt are this near, and one in fifty
# responses is this near to a response to another prompt.
SAME_SUBJECT = 0.25
# Where the prompts differ, the responses must be nearer to show that one rewords the other.
REWORDED = 0.4
SAME_PROMPT = 0.85
_FAINT = 0.08
# Texts that make up more than this share have a template in common, and not a prompt.
_FEW, _FEWEST = 0.05, 6
_WRAPPER = 0.4
_ROWS_AT_ONCE = 500


class Links(NamedTuple):
    """Pairs of rows, each pair both ways round and the nearest first."""

    a: Ints
    b: Ints
    nearness: Floats

    def only(self, kept: Bools) -> "Links":
        """Return some of the pairs."""
        return Links(self.a[kept], self.b[kept], self.nearness[kept])

    def pairs(self, least: float = 0) -> Ints:
        """Return the pairs that are as near as `least`, a row each."""
        return np.column_stack([self.a, self.b])[self.nearness >= least]


class WordIndex:
    """Numbered texts. Nearness is their rare words' part of the cosine of TF-IDF vectors."""

    def __init__(self, numbered: Iterable[tuple[int, str]], writers: int = 1) -> None:
        texts = list(numbered)
        self._numbers, self._size = np.array([number for number, _ in texts], np.int64), len(texts)
        counts = word_counts(text for _, text in texts)
        # The first word stands for all that no text has.
        self._words, self._users = np.unique(np.append(-1, counts[1]), return_counts=True)
        self._is_rare = (self._users <= _few(len(texts), writers)) & (self._words >= 0)
        self._table = self._vectors(*counts, len(texts))
        self._by_word = self._table.T.tocsr()

    def links(self) -> Links:
        """Return every pair that shares more than a trace."""
        pairs = [np.zeros((3, 0))]
        for start in range(0, self._size, _ROWS_AT_ONCE):
            near = (self._table[start : start + _ROWS_AT_ONCE] @ self._by_word).tocoo()
            kept = (near.data >= _FAINT) & (near.row + start != near.col)
            pairs.append(np.vstack([near.row[kept] + start, near.col[kept], near.data[kept]]))
        a, b, nearness = np.hstack(pairs).round(9)
        order = np.lexsort((b, a, -nearness))
        a, b = (self._numbers[places[order].astype(np.int64)] for places in (a, b))
        return Links(a, b, nearness[order])

    def nearest(self, texts: Sequence[str], least: float | Floats) -> Ints:
        """Return the number of each text's nearest one, or -1 if that is not as near as `least`."""
        if not self._size:
            return np.full(len(texts), -1)
        near = (self._vectors(*word_counts(texts), len(texts)) @ self._by_word).toarray()
        return np.where(near.max(axis=1).round(9) >= least, self._numbers[near.argmax(axis=1)], -1)

    def _vectors(self, rows: Ints, words: Ints, counts: Ints, size: int) -> sparse.csr_array:
        columns = self._words.searchsorted(words, "right") - 1
        columns[self._words[columns] != words] = 0
        weights = np.sqrt(counts) * np.log((self._size + 1) / self._users[columns])
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows] + 1e-300
        rare = self._is_rare[columns]
        parts = weights[rare], columns[rare], rows[rare].searchsorted(range(size + 1))
        return sparse.csr_array(parts, (size, len(self._words)))


def prompt_pairs(prompts: Iterable[tuple[int, str | None]]) -> Ints:
    """Pair the first rows of numbered prompts that are nearly the same.

    So are those that differ only in marks, numbers, and words that many prompts have.
    """
    firsts: dict[str, int] = {}
    for row, prompt in prompts:
        if prompt:
            firsts.setdefault(prompt, row)
    words = words_of(list(firsts))
    users, most = Counter(chain(*words)), max(_WRAPPER * len(firsts), _FEWEST)
    alike: defaultdict[frozenset[int], list[int]] = defaultdict(list)
    for row, counts in zip(firsts.values(), words, strict=True):
        alike[frozenset(word for word in counts if users[word] <= most)].append(row)
    few = (rows for core, rows in alike.items() if core and len(rows) <= _few(len(firsts), 1))
    rewrapped = np.array([pair for rows in few for pair in pairwise(rows)], np.int64)
    near = WordIndex((row, prompt) for prompt, row in firsts.items()).links()
    return np.vstack([rewrapped.reshape(-1, 2), near.pairs(SAME_PROMPT)])


def by_keys(clusters: Ints, keys: Sequence[Hashable | None]) -> Ints:
    """Join the clusters of rows with one key. A common one, as "Go on", marks no twins."""
    firsts: dict[Hashable, int] = {}
    pairs = ((at, firsts.setdefault(key, at)) for at, key in enumerate(keys) if key is not None)
    return joined(clusters, pairs, len(clusters) / LEAST_CLUSTERS)


def by_links(clusters: Ints, pairs: Ints, writers: int = 1) -> Ints:
    """Join the clusters of paired rows, while they stay few enough to be one prompt's."""
    apart = pairs[clusters[pairs[:, 0]] != clusters[pairs[:, 1]]]
    return joined(clusters, apart.tolist(), _few(len(clusters), writers))


def by_prompts(clusters: Ints, prompts: Sequence[str | None]) -> Ints:
    """Join the clusters of rows whose prompts are the same, or nearly so."""
    return by_links(by_keys(clusters, prompts), prompt_pairs(enumerate(prompts)))


def across(clusters: Ints, texts: Sequence[str], sides: Bools) -> tuple[Ints, float]:
    """Join the clusters of texts on two sides that are about one thing.

    Also return the share of the texts whose nearest one is on the other side.
    """
    links = WordIndex(enumerate(texts), 2).links()
    crosses, nearest = sides[links.a] != sides[links.b], np.unique(links.a, return_index=True)[1]
    joined = by_links(clusters, links.only(crosses).pairs(SAME_SUBJECT), 2)
    return joined, float(crosses[nearest].sum() / len(texts))


def are_mutual(links: Links, writers: Ints) -> Bools:
    """Mark the pairs in which each row is the other's nearest among its own writer's rows."""
    keys = links.a * (int(writers.max()) + 1) + writers[links.b]
    best = np.zeros(len(keys), bool)
    best[np.unique(keys, return_index=True)[1]] = True
    there, back = links.a * len(writers) + links.b, links.b * len(writers) + links.a
    return best & np.isin(back, there[best])


def _few(rows: int, writers: int) -> float:
    return max(_FEW * rows, _FEWEST, writers)


def joined(clusters: Ints, pairs: Iterable[tuple[int, int]], most: float) -> Ints:
    """Join pairs' clusters in turn, up to `most` rows each. The lower number names the two."""
    numbers, parents = clusters.tolist(), dict[int, int]()
    sizes = Counter(numbers)

    def root(number: int) -> int:
        while number in parents:
            parents[number] = parents.get(parents[number], parents[number])
            number = parents[number]
        return number

    for a, b in pairs:
        low, high = sorted((root(numbers[a]), root(numbers[b])))
        if low != high and sizes[low] + sizes[high] <= most:
            parents[high] = low
            sizes[low] += sizes[high]
    return np.array([root(number) for number in numbers], np.int64)
