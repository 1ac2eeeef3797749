"""Notice a new kind of item where the reference is made from a few templates."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from trueplumb.identity.text.features import Buckets
from trueplumb.identity.text.subjects import words_of
from trueplumb.stats.arrays import Bools, Floats, Ints

# A reference is made from templates if its typical response has a neighbour this close.
_TEMPLATED, _NEAR = 0.6, 0.7
_AS_NEAR, _SKETCH = 0.03, 256


@dataclass
class Templates:
    """Sketches of the reference's wording, for items that are made from a few templates.

    There a classifier learns each template by heart, and a new one looks like a new producer.
    Free prose has no sketches, since none of its responses is near another. `cut` is the
    nearness below which wording is new.
    """

    words: Buckets
    rarity: NDArray[np.uint8]
    sketches: NDArray[np.int8]
    clusters: Ints
    folds: Ints
    cut: NDArray[np.float64]

    def __post_init__(self) -> None:
        self._weights = dict(zip(self.words.tolist(), self.rarity.tolist(), strict=True))
        self._usual_rarity = int(np.median(self.rarity)) if self._weights else 0
        self._unit = self.sketches.astype(np.float32)

    @classmethod
    def of(cls, texts: Sequence[str], clusters: Ints, folds: Ints) -> tuple["Templates", Bools]:
        """Sketch responses, and mark those that have no neighbour outside their own fold."""
        counts = words_of(texts)
        users = Counter(chain(*counts))
        weights = {word: int(8 * math.log(len(texts) / users[word]) + 1) for word in sorted(users)}
        sketches = np.array([_sketch(own, weights, 0) for own in counts])
        unit, nearest = sketches.astype(np.float32), np.zeros(len(texts))
        for fold in np.unique(folds):
            near = unit[folds == fold] @ unit[folds != fold].T
            nearest[folds == fold] = near.max(axis=1, initial=0) / 127**2
        typical = float(np.median(nearest))
        threshold = _NEAR * typical if typical >= _TEMPLATED else 0.0
        distinct = np.unique(np.column_stack([clusters, sketches]), axis=0, return_index=True)[1]
        kept, known = (distinct, weights) if threshold else (distinct[:0], {})
        words, rarity = np.array([*known], np.uint32), np.array([*known.values()], np.uint8)
        rows = sketches[kept], clusters[kept], folds[kept]
        lone = (nearest < threshold) & sketches.any(axis=1)
        return cls(words, rarity, *rows, np.array([threshold])), lone

    def nearness(self, texts: Sequence[str]) -> list[Floats | None]:
        """Return each response's cosine with each sketch; None if either side has no words."""
        if not (len(self.sketches) and texts):
            return [None] * len(texts)
        counts = words_of(texts)
        sketches = [_sketch(words, self._weights, self._usual_rarity) for words in counts]
        near = (np.array(sketches, np.float32) @ self._unit.T).astype(np.float64) / 127**2
        return [own if words else None for own, words in zip(near, counts, strict=True)]

    def is_new(self, near: Floats | None, cluster: int, fold: int) -> bool:
        """Say whether a response is far from its own cluster, and from all that its fold learnt."""
        if near is None:
            return False
        allowed = (self.folds != fold) | (self.clusters == cluster)
        return bool(near[allowed].max(initial=0) < self.cut[0])

    def cluster_like(self, near: Floats, lot: int) -> int:
        """Pick, by lot, one of the clusters that a response is nearest to."""
        nearest = np.unique(self.clusters[near >= near.max() - _AS_NEAR])
        return int(nearest[lot % len(nearest)])


def _sketch(words: Counter[int], weights: dict[int, int], unseen: int) -> NDArray[np.int8]:
    """Hash weighted words into a vector of length 127, whose cosines are nearly theirs."""
    hashes = np.array([*words], np.int64)
    signed = np.array([weights.get(word, unseen) for word in words]) * (1 - 2 * (hashes >> 31))
    vector = np.bincount(hashes % _SKETCH, signed, _SKETCH)
    return np.rint(127 * vector / (np.linalg.norm(vector) or 1)).astype(np.int8)
