"""Learn to tell classes of responses apart, once for each fold that is left out.

It is ridge regression on the presence of patterns, each scaled by how unevenly the classes use it.
All folds are solved together by conjugate gradients, so the cost grows only with the text.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from trueplumb.identity.text.features import BUCKETS, VIEW_BITS, Buckets
from trueplumb.stats.arrays import Floats, Ints

_VIEW_WEIGHTS = (1.0, 1.0, 1.0, 0.3)
_RIDGE, _MOST_STEPS, _SETTLED = 1.0, 40, 0.015
_LEAST_SHARE, MOST_PATTERNS = 0.002, 200_000
# A pattern that this share of the rows have is multiplied faster in a dense table.
_DENSE_SHARE, _DENSE_CELLS = 0.04, 50_000_000
# A search among so few is faster than filling a table of all buckets.
_FEW_BUCKETS = 15_000
_SMOOTHING, _LEAST_SCALE = 2.0, 0.05
Singles = NDArray[np.float32]
# The patterns of each row's draws.
Rows = Sequence[Sequence[Buckets]]


@dataclass(frozen=True)
class Classifier:
    """Weights by fold, pattern and contrast. One is `roots * abs(roots) * scale`.

    So a score is a sum of whole numbers, and the same on every processor.
    """

    buckets: Buckets
    roots: NDArray[np.int8]
    scale: Floats
    offset: Floats

    @cached_property
    def _place(self) -> Callable[[Buckets], NDArray[np.int32]]:
        return _places(self.buckets)

    @cached_property
    def _weights(self) -> NDArray[np.int16]:
        roots = self.roots.swapaxes(1, 2).astype(np.int16, order="C")
        roots *= np.abs(self.roots.swapaxes(1, 2))
        return roots

    def scores(self, patterns: Buckets, fold: int) -> Floats:
        """Score one response with the model that never saw `fold`."""
        places = self._place(patterns)
        weights = self._weights[fold].take(places.compress(places >= 0), axis=1)
        return np.asarray(weights.sum(axis=1) * self.scale[fold] + self.offset[fold])

    def scores_of(self, rows: Rows, folds: Ints) -> Floats:
        """Score every draw with the model that never saw its row's fold."""
        by_row = zip(rows, folds.tolist(), strict=True)
        return np.array([self.scores(draw, fold) for row, fold in by_row for draw in row])


def common_patterns(rows: Rows, least: int = 4, most: int = MOST_PATTERNS) -> Buckets:
    """Return the patterns that enough rows have to be learnt, the commonest first."""
    return _commonest(rows, least, most)[0]


def learn(
    rows: Rows, classes: Ints, folds: Ints, least: int = 4, among: Buckets | None = None
) -> Classifier:
    """Fit on rows of one or more draws, from the patterns `among` some that `least` rows have.

    With two classes, the second one scores higher.
    """
    buckets, common, rare = _presence(rows, least, among)
    kinds, count = int(classes.max()) + 1, int(folds.max()) + 1
    seen = (folds[:, None] != np.arange(count)).astype(np.float32)[:, :, None]
    members, size = np.eye(kinds, dtype=np.float32)[classes][:, None, :], seen.sum(axis=0)

    def by_pattern(by_row: Singles) -> Singles:
        flat = by_row.reshape(len(rows), -1)
        sums: Singles = np.vstack([common.T @ flat, rare.T @ flat])
        return sums.reshape(len(buckets), *by_row.shape[1:])

    def centred(by_row: Singles) -> Singles:
        return np.asarray((by_row - (by_row * seen).sum(axis=0) / np.maximum(size, 1)) * seen)

    uses = by_pattern(seen * members)
    scales = _scales(uses, buckets, size[:, 0], least)[:, :, None]
    residual = centred(members @ class_contrasts(kinds))
    dual, direction, length = np.zeros_like(residual), residual.copy(), (residual**2).sum(axis=0)
    settled = _SETTLED * length.sum()
    for _ in range(_MOST_STEPS):
        if length.sum() <= settled:
            break
        weights = (scales * by_pattern(direction)).reshape(len(buckets), dual[0].size)
        image = common @ weights[: common.shape[1]] + rare @ weights[common.shape[1] :]
        image = centred(image.reshape(dual.shape)) + _RIDGE * direction
        step = length / ((direction * image).sum(axis=0) + 1e-20)
        dual += step * direction
        residual -= step * image
        length, before = (residual**2).sum(axis=0), length
        direction = residual + length / (before + 1e-20) * direction

    weights = scales * by_pattern(dual)
    scale = np.abs(weights).max(axis=0, initial=1e-20).astype(np.float64) / 127**2
    roots = np.rint(np.sign(weights) * np.sqrt(np.abs(weights) / scale))
    usual = uses.sum(axis=2, keepdims=True) / np.maximum(size, 1)
    offset = -(usual * roots * np.abs(roots)).sum(axis=0) * scale
    return Classifier(buckets, np.ascontiguousarray(roots.swapaxes(0, 1), np.int8), scale, offset)


def _commonest(
    rows: Rows, least: int, most: int, among: Buckets | None = None
) -> tuple[Buckets, Ints]:
    buckets, uses = np.unique(np.concatenate([draws[0] for draws in rows]), return_counts=True)
    enough = uses >= max(least, _LEAST_SHARE * len(rows))
    if among is not None:
        enough &= _places(among)(buckets) >= 0
    order = np.argsort(-uses[enough], kind="stable")[:most]
    return buckets[enough][order], uses[enough][order]


def _presence(
    rows: Rows, least: int, among: Buckets | None
) -> tuple[Buckets, Singles, sparse.csr_array]:
    """Return the patterns to learn from, commonest first, and each row's share of draws with them.

    The shares come in two parts: those of the commonest patterns, and the rest.
    """
    buckets, uses = _commonest(rows, least, MOST_PATTERNS, among)
    width = min(int((uses > _DENSE_SHARE * len(rows)).sum()), _DENSE_CELLS // len(rows))
    common, place = np.zeros((len(rows), width), np.float32), _places(buckets)
    columns, values = [], []
    for at, draws in enumerate(rows):
        places = place(np.concatenate(draws))
        shares = np.ones(len(places), np.float32)
        if len(draws) > 1:
            places, counts = np.unique(places, return_counts=True)
            shares = (counts / len(draws)).astype(np.float32)
        dense = np.flatnonzero((places >= 0) & (places < width))
        others = np.flatnonzero(places >= width)
        common[at, places[dense]] = shares[dense]
        columns.append(places[others] - width)
        values.append(shares[others])
    starts = np.cumsum([0, *map(len, columns)]).astype(np.int32)
    parts = (np.concatenate(values), np.concatenate(columns), starts)
    return buckets, common, sparse.csr_array(parts, shape=(len(rows), len(buckets) - width))


def _places(buckets: Buckets) -> Callable[[Buckets], NDArray[np.int32]]:
    """Return a function that gives patterns' places among some buckets, or -1."""
    if len(buckets) > _FEW_BUCKETS:
        place = np.full(BUCKETS, -1, np.int32)
        place[buckets] = np.arange(len(buckets))
        return place.take
    order = np.append(buckets.argsort(), -1).astype(np.int32)
    ordered = np.append(np.sort(buckets), np.uint32(BUCKETS))

    def search(patterns: Buckets) -> NDArray[np.int32]:
        at = ordered.searchsorted(patterns)
        return np.where(ordered[at] == patterns, order[at], -1)

    return search


def _scales(uses: Singles, buckets: Buckets, rows: Singles, least: int) -> Singles:
    """Weigh patterns by the spread of their log rates over the classes (Wang and Manning, 2012).

    Each view is then scaled to its weight, so that a row has length one on average.
    """
    scales, views = np.zeros(uses.shape[:2], np.float32), buckets >> VIEW_BITS
    present = [view for view in range(len(_VIEW_WEIGHTS)) if (views == view).any()]
    for view in present:
        own = uses[views == view]
        rates = np.log((own + _SMOOTHING) / (own + _SMOOTHING).sum(axis=0))
        total = own.sum(axis=2)
        scale = (rates.std(axis=2) + _LEAST_SCALE) ** 2 * (total >= least - 0.5)
        weight = _VIEW_WEIGHTS[view] / sum(_VIEW_WEIGHTS[other] for other in present)
        scales[views == view] = scale * weight * rows / ((scale * total).sum(axis=0) + 1e-9)
    return scales


def class_contrasts(kinds: int) -> Singles:
    """Return Helmert's orthonormal contrasts, which hold all classes in one column fewer."""
    ranks = np.arange(1, kinds)
    contrasts = np.eye(kinds, kinds - 1, -1) * ranks - (np.arange(kinds)[:, None] < ranks)
    return np.asarray(contrasts / np.sqrt(ranks * (ranks + 1)), np.float32)
