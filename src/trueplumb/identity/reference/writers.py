"""Learn to tell routes apart, and to turn those scores into the odds of one against another.

Many routes are learnt in blocks of those that write most alike, each block against a sample of
the rest. So the work grows only in step with the routes.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from trueplumb.identity.text import twins
from trueplumb.identity.text.classifier import (
    Classifier,
    Rows,
    class_contrasts,
    common_patterns,
    learn,
)
from trueplumb.identity.text.features import BUCKETS, Buckets
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.logistic import log_odds_line

_MOST_AT_ONCE, _IN_A_BLOCK, _PATTERNS_OF_BLOCKS = 7, 5, 100_000
_PATTERNS_TO_SORT_BY, _OTHERS = 5_000, 2


class Writers(NamedTuple):
    """A classifier, the scores that it aims at for each route, and the block of each score."""

    classifier: Classifier
    corners: Floats
    blocks: Ints


def learn_writers(rows: Rows, routes: Ints, folds: Ints, most: int, rng: Generator) -> Writers:
    """Learn from at `most` so many patterns. With one route there is nothing to learn."""
    count, fold_count = int(routes.max()) + 1, int(folds.max()) + 1
    corners = class_contrasts(count).astype(np.float64)
    if count == 1:
        nothing, roots = np.zeros((fold_count, 0)), np.zeros((fold_count, 0, 0), np.int8)
        blank = Classifier(np.zeros(0, np.uint32), roots, nothing, nothing)
        return Writers(blank, corners, np.zeros(0, np.int64))
    if count <= _MOST_AT_ONCE:
        classifier = learn(rows, routes, folds, among=common_patterns(rows, most=most))
        return Writers(classifier, corners, np.zeros(count - 1, np.int64))
    among = common_patterns(rows, most=min(most, _PATTERNS_OF_BLOCKS))
    blocks = _blocks(rows, routes, among[:_PATTERNS_TO_SORT_BY])
    # A block has a score for each of its routes, since the rest are one class more.
    roots, order = np.zeros((fold_count, len(among), count), np.int8), among.argsort()
    (scale, offset), corners = np.zeros((2, fold_count, count)), np.zeros((count, count))
    for block in np.unique(blocks):
        own, classes = blocks == block, (blocks == block).cumsum() * (blocks == block)
        others = rng.permutation(np.flatnonzero(~own[routes]))[: _OTHERS * len(rows) // count]
        used = np.append(np.flatnonzero(own[routes]), others)
        part = learn([rows[at] for at in used], classes[routes[used]], folds[used], among=among)
        places = order[among.searchsorted(part.buckets, sorter=order)]
        # A last fold in which the block has no row is scored by the model of the one before.
        by_fold = np.minimum(np.arange(fold_count), len(part.roots) - 1)
        roots[:, places[:, None], np.flatnonzero(own)] = part.roots[by_fold]
        scale[:, own], offset[:, own] = part.scale[by_fold], part.offset[by_fold]
        corners[:, own] = class_contrasts(int(own.sum()) + 1)[classes]
    return Writers(Classifier(among, roots, scale, offset), corners, blocks)


def _blocks(rows: Rows, routes: Ints, buckets: Buckets) -> Ints:
    """Join the routes whose rates of the commonest patterns are nearest, a few to a block."""
    rates = np.zeros((routes.max() + 1, len(buckets)))
    for route in range(len(rates)):
        firsts = [rows[at][0] for at in np.flatnonzero(routes == route).tolist()]
        rates[route] = np.bincount(np.concatenate(firsts), None, BUCKETS)[buckets] / len(firsts)
    pairs = combinations(range(len(rates)), 2)
    nearest = sorted(pairs, key=lambda pair: round(np.linalg.norm(np.subtract(*rates[[*pair]])), 9))
    return twins.joined(np.arange(len(rates)), nearest, _IN_A_BLOCK)


def odds_lines(writers: Writers, inputs: Floats, routes: Ints, weights: Floats) -> Floats:
    """Fit each pair's line on `inputs`: the scores, their products with a length, and that length.

    The same score says less of a long response than of a short one. A line is fitted to the rows
    that it later scores, so it has as few terms as will do.
    """
    corners, blocks = writers.corners, writers.blocks
    count, width = corners.shape
    lines = np.zeros((count, count, inputs.shape[1] + 1))
    for a, b in combinations(range(count), 2):
        step = corners[b] - corners[a]
        sides = np.unique(blocks[step != 0])[:, None] == blocks
        ways = np.eye(width)[sides[0]] if len(sides) == 1 else sides * step
        terms = np.zeros((len(ways) + 2, inputs.shape[1]))
        terms[:-2, :width], terms[-2, width:-1], terms[-1, -1] = ways, step, 1
        pair = (routes == a) | (routes == b)
        line = log_odds_line(inputs[pair] @ terms.T, 1.0 * (routes[pair] == b), weights[pair])
        lines[a, b] = np.append(line[:-1] @ terms, line[-1]).round(6)
        lines[b, a] = -lines[a, b]
    return lines
