"""What a response is about, as far as that can be told apart from who wrote it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from trueplumb.identity.features import DIGIT, VIEW_BITS, WIDE, Buckets, Tokens, tokens_of
from trueplumb.stats.arrays import Bools, Ints

ANCHORS = 8
# The first bytes, in UTF-8, of dashes and arrows, and of full-width forms and emoji.
_SYMBOLS, _FORMS = 0xE2, 0xEF
_TOPIC_WORDS, _SKETCH = 10, 256
# A reference is made from templates if its typical response has a neighbour this close.
_TEMPLATED, _NEAR = 0.6, 0.7


def words_of(text: str) -> Counter[int]:
    """Count a text's words by their hashes."""
    return _words(tokens_of(text.lower().encode()))


def _words(tokens: Tokens) -> Counter[int]:
    letters = (tokens.classes == WIDE) & (tokens.first != _SYMBOLS) & (tokens.first < _FORMS)
    return Counter((tokens.codes[tokens.longer_words(2) | letters] >> 32).tolist())


def topics(texts: Sequence[str]) -> list[Buckets]:
    """Return the few words that mark each text out. Models on one item mostly agree on them."""
    counts = [words_of(text) for text in texts]
    users = Counter(chain(*counts))
    found = []
    for own in counts:
        shared = (w for w in own if users[w] > 1)
        ranked = sorted(((0.5 - own[w]) * math.log(len(texts) / users[w]), w) for w in shared)
        buckets = {word >> (32 - VIEW_BITS) for _, word in ranked[:_TOPIC_WORDS]}
        found.append(np.array(sorted(buckets), np.uint32))
    return found


def share_of_own_subject(pairs: Sequence[tuple[str, str]]) -> float:
    """Return how often a text is nearer in words to its partner than to another pair's."""
    counts = [words_of(text) for pair in pairs for text in pair]
    users = Counter(chain(*counts))
    weights = {word: round(8 * math.log(len(counts) / n)) for word, n in users.items()}
    sketches = np.array([_sketch(own, weights, 0) for own in counts], np.float64)
    near = sketches[0::2] @ sketches[1::2].T
    lead = np.sign(near.diagonal()[:, None] - near).sum() / (near.size - len(near))
    return 0.5 + float(lead) / 2


def marks_of(text: str) -> Counter[int]:
    """Count the words, and the pairs of neighbouring numbers, that may be taken from an item."""
    tokens = tokens_of(text.lower().encode())
    marks, numbers = _words(tokens), tokens.codes[tokens.classes == DIGIT]
    numbers[1:] += 3 * numbers[:-1]
    marks.update(2 * (numbers >> 32).tolist())
    return marks


def anchors(items: Sequence[Sequence[str]]) -> NDArray[np.uint32]:
    """Return the rarest marks that most responses to each item share, padded with zeros.

    A new response without them is probably to another item, whatever its id says.
    """
    shared, recent = [], lru_cache(2_000)(marks_of)
    for texts in items:
        marks = [recent(text) for text in texts]
        votes = marks[0] if len(marks) == 1 else Counter(chain(*marks))
        shared.append([m for m, count in votes.items() if count >= max(2, 0.75 * len(marks))])
    users = Counter(chain(*shared))
    found = np.zeros((len(items), ANCHORS), np.uint32)
    for at, own in enumerate(shared):
        ranked = sorted((users[mark], mark) for mark in own)[:ANCHORS]
        rarest = [mark for n, mark in ranked if n <= min(2 * ranked[0][0], len(items) / 5)]
        found[at, : len(rarest)] = rarest
    return found


def is_anchored(text: str, own: NDArray[np.uint32]) -> bool | None:
    """Say whether a response holds a third of an item's anchors; None if the item has none."""
    if not (wanted := set(own.tolist()) - {0}):
        return None
    return 3 * len(wanted & marks_of(text).keys()) >= len(wanted)


@dataclass(frozen=True)
class Templates:
    """Sketches of the reference's wording, for items that are made from a few templates.

    There a classifier learns each template by heart, and a new one looks like a new producer.
    Free prose has no sketches, since none of its responses is near another.
    """

    words: Buckets
    rarity: NDArray[np.uint8]
    sketches: NDArray[np.int8]
    clusters: Ints
    folds: Ints
    cut: NDArray[np.float64]

    @classmethod
    def of(cls, texts: Sequence[str], clusters: Ints, folds: Ints) -> tuple["Templates", Bools]:
        """Sketch responses, and mark those that have no neighbour outside their own fold."""
        counts = list(map(cache(words_of), texts))
        users = Counter(chain(*counts))
        words = np.array(sorted(users), np.uint32)
        rarity = np.array(
            [8 * math.log(len(texts) / users[w]) + 1 for w in words.tolist()], np.uint8
        )
        weights = dict(zip(words.tolist(), rarity.tolist(), strict=True))
        sketches = np.array([_sketch(own, weights, 0) for own in counts])
        unit, nearest = sketches.astype(np.float32), np.zeros(len(texts))
        for fold in np.unique(folds):
            near = unit[folds == fold] @ unit[folds != fold].T
            nearest[folds == fold] = near.max(axis=1, initial=0) / 127**2
        typical = float(np.median(nearest))
        cut = _NEAR * typical if typical >= _TEMPLATED else 0.0
        distinct = np.unique(np.column_stack([clusters, sketches]), axis=0, return_index=True)[1]
        kept, known = (distinct, slice(None)) if cut else (distinct[:0], slice(0))
        made = cls(
            words[known],
            rarity[known],
            sketches[kept],
            clusters[kept],
            folds[kept],
            np.array([cut]),
        )
        return made, (nearest < cut) & sketches.any(axis=1)

    @cached_property
    def _weights(self) -> dict[int, int]:
        return dict(zip(self.words.tolist(), self.rarity.tolist(), strict=True))

    @cached_property
    def _unit(self) -> NDArray[np.float32]:
        return self.sketches.astype(np.float32)

    def is_new(self, text: str, cluster: int, fold: int) -> bool:
        """Say whether a response is far from its own cluster, and from all that its fold learnt."""
        if not len(self.sketches):
            return False
        sketch = _sketch(words_of(text), self._weights, int(np.median(self.rarity)))
        near = self._unit @ sketch.astype(np.float32) / 127**2
        allowed = (self.folds != fold) | (self.clusters == cluster)
        return bool(sketch.any() and near[allowed].max(initial=0) < self.cut[0])


def _sketch(words: Counter[int], weights: dict[int, int], unseen: int) -> NDArray[np.int8]:
    hashes = np.array([*words], np.int64)
    signed = np.array([weights.get(word, unseen) for word in words]) * (1 - 2 * (hashes >> 31))
    vector = np.bincount(hashes % _SKETCH, signed, _SKETCH)
    return np.rint(127 * vector / (np.linalg.norm(vector) or 1)).astype(np.int8)
