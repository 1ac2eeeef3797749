"""The order in which a test reads the rows of a pool, which is fixed before any label is seen.

Each row gets a uniform priority u. A stream gives each row a chance c, keeps those with u < c, and
reads them by rising u / c. Its rows are then independent draws from the population, tilted by c.
Streams share the priorities, and so most of their rows. Which rows are labelled, and when, decides
only how far each stream can be read.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trueplumb.stats.arrays import NO_ROWS, Floats, Ints

# What is known of each row: its outcome, or that it is being labelled, has no label to give, or
# is yet to be asked for.
Marks = NDArray[np.int8]
NO, YES, HELD, LOST, UNSEEN = range(5)
Places = Ints | slice

# Groups are drawn in proportion to their size only if that leaves so many. Else they are weighted,
# but by no more than this, since no bet can stake more than the heaviest may lose.
_ENOUGH_GROUPS, _MOST_UNEVEN = 2_500, 3.0
_FIRST_SCAN = 1_024


@dataclass(frozen=True)
class Deck:
    """One row of each independent group, by rising priority.

    A group's size is in proportion to its chance to `keep` times its `weight`. Both are at most 1.
    """

    rows: Ints
    priority: Floats
    keep: Floats
    weight: Floats

    @classmethod
    def shuffled(
        cls, n: int, group: Ints | None, rng: np.random.Generator, first: Ints = NO_ROWS
    ) -> Self:
        """Shuffle n rows. The `first` are a simple random sample already, and lead."""
        rows, size = rng.permutation(n), np.ones(n)
        if group is not None:
            rows = rng.permutation(rows[np.unique(group[rows], return_index=True)[1]])
        if first.size:
            rows = rows[np.argsort(~np.isin(rows, first), kind="stable")]
        size = size if group is None else np.bincount(group)[group[rows]].astype(np.float64)
        gaps = rng.standard_exponential(rows.size + 1).cumsum()
        cap = np.clip(n / _ENOUGH_GROUPS, size.max() / _MOST_UNEVEN, size.max())
        keep, weight = np.minimum(size / cap, 1), np.maximum(size, cap) / size.max()
        return cls(rows, gaps[:-1] / gaps[-1], keep, weight)

    def __len__(self) -> int:
        return self.rows.size

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the groups that are kept weigh differently."""
        return bool(self.weight.min() < 1)

    @cached_property
    def usual_weight(self) -> float:
        """The weight of the group that a usual row is in."""
        return float(np.average(self.weight, weights=self.size))

    @cached_property
    def size(self) -> Floats:
        """Each group's size, as a share of the largest."""
        return self.keep * self.weight


class Stream:
    """Places in a deck, in the order of one test. The deck is scanned only as far as is needed."""

    def __init__(self, deck: Deck, tilt: Callable[[Places], Floats]) -> None:
        self.deck, self._tilt = deck, tilt
        self._places, self._scanned = NO_ROWS, 0

    def chance(self, places: Places) -> Floats:
        """Return the chance that each of these is in the stream."""
        return np.asarray(self._tilt(places) * self.deck.keep[places])

    def head(self, n: int) -> Ints:
        """Return the first n places, or all if there are fewer."""
        priority = self.deck.priority
        while self._places.size < n and self._scanned < priority.size:
            self._scanned = end = min(max(3 * self._scanned, _FIRST_SCAN), priority.size)
            chance = self.chance(slice(end))
            reach = priority[end] if end < priority.size else 1.0
            kept = np.flatnonzero(priority[:end] < reach * chance)
            self._places = kept[np.argsort(priority[kept] / chance[kept], kind="stable")]
        return self._places[:n]

    def _up_to(self, marks: Marks, unseen: int) -> Ints:
        """Return a head that holds so many unseen rows, or else the whole stream."""
        n = max(self._places.size, 1)
        while (head := self.head(n)).size == n and (marks[head] == UNSEEN).sum() < unseen:
            n = 2 * n
        return head

    def read(self, marks: Marks) -> Ints:
        """Return the places before the first that nobody was asked to label."""
        head = self._up_to(marks, 1)
        return head[: np.append(marks[head] == UNSEEN, True).argmax()]

    def returned(self, marks: Marks) -> Ints:
        """Return the places before the first whose label is still to come."""
        read = self.read(marks)
        return read[: np.append(marks[read] == HELD, True).argmax()]

    def wanted(self, marks: Marks, n: int) -> Ints:
        """Return the next n places to label."""
        head = self._up_to(marks, n)
        return np.compress(marks[head] == UNSEEN, head)[:n]

    def inclusion(self, marks: Marks, places: Ints) -> Floats:
        """Return the chance that a row like each of these is among those `returned`."""
        done = self.returned(marks).size
        following = self.head(done + 1)[done:]
        keys = self.deck.priority[following] / self.chance(following)
        return self.chance(places) * float(keys.min(initial=1.0))


def in_turn(queues: Iterable[Ints], n: int) -> Ints:
    """Take n places from some queues in turn, each only once."""
    every = chain.from_iterable(zip_longest(*(queue.tolist() for queue in queues)))
    return np.fromiter(islice(dict.fromkeys(at for at in every if at is not None), n), np.int64)
