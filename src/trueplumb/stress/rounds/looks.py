"""The places at which a check may stop, and the share of the error rate that each one spends.

They are fixed before anything is asked, and the items come in a fixed random order. So a bound at
each place, at that place's share, is wrong anywhere with a chance of at most alpha, whatever rule
picks the place (Bonferroni's form of the spending of Lan and DeMets, 1983).
"""

import math
from collections import defaultdict
from typing import Self

import numpy as np
from pydantic import BaseModel

from trueplumb.stats.arrays import Ints

# The first round takes so many clusters, which is enough for a gross fault.
PILOT = 32
# With so many events expected at the tolerance, a check shows which way it leans.
_SCREEN = 7
_FIGURE_ITEMS = 100
# The lesser places lie this close together, and all of them share so little.
_STEP, _LESSER = 1.08, 0.02
# A run of clean answers passes wherever it is long enough, since the longer ones lie within it.
_SPOTLESS = 0.2
# The shares of the rates of wrong FAILS and wrong HOLDS: before the screen, at it, between it and
# the end of the sample, halfway through the spare items, and at their end. The end of the sample
# has the rest.
_EARLY, _AT_SCREEN, _BETWEEN = (0.08, 0.0), (0.05, 0.14), (0.1, 0.32)
_HALFWAY, _LAST = (0.1, 0.05), (0.45, 0.05)


class Looks(BaseModel):
    """The items in stages. A class's case has an item from its `stage`, an average once it `joins`.

    Attributes:
        to_fail: Each stage's share of the rate of wrong FAILS.
        to_hold: The same for HOLDS.
        spotless: The further share that a case has anywhere, if no item counts against it.
        screen: Every open check is asked up to this stage.
        figures: Arms that no check reads are asked up to this one.
        usual: A full run ends with this one. Those after it hold the spare items.
    """

    stage: list[int]
    joins: list[int]
    to_fail: list[float] = [1.0]
    to_hold: list[float] = [1.0]
    spotless: float = 0.0
    screen: int = 0
    figures: int = 0
    usual: int = 0

    @classmethod
    def once(cls, items: int) -> Self:
        """Return the one look of a full run."""
        return cls(stage=[0] * items, joins=[0] * items)

    @classmethod
    def of(cls, clusters: Ints, turns: Ints, size: int, usual: int, tolerance: float) -> Self:
        """Lay out a sample of a `size`, extra items up to the `usual` number, and spare ones.

        `turns` are the places in the random order, or -1 for an item that enters no average.
        """
        starts = np.flatnonzero(np.diff(clusters[:size], prepend=-1))

        def end_of(count: float) -> int:
            return int(starts[math.ceil(count)]) if math.ceil(count) < starts.size else size

        screen, last = max(_SCREEN / tolerance, PILOT), int(turns.max()) + 1
        stops_early = starts.size > 1.2 * screen
        screen, spotless = (screen, _SPOTLESS) if stops_early else (starts.size, 0.0)
        early = [PILOT * 2.1**at for at in range(8) if 1.3 * PILOT * 2.1**at < screen]
        ratio = max((starts.size / screen) ** (1 / 3), 1.5)
        between = [n for n in (screen * ratio, screen * ratio**2) if 1.2 * n < starts.size]
        # A place beyond the extra items is that in the random order, moved up by their number.
        extras = usual - size
        spare = [round(math.sqrt(size * last)) + extras, last + extras] if last > size else []
        main = [
            (list(map(end_of, early)), _EARLY),
            ([end_of(screen)] if stops_early else [], _AT_SCREEN),
            (list(map(end_of, between)), _BETWEEN),
            (spare[:1], _HALFWAY),
            (spare[1:], _LAST),
        ]
        shares = [defaultdict[int, float](float) for _ in range(2)]
        for places, parts in main:
            for own, part in zip(shares, parts, strict=True):
                own.update({place: own[place] + part / len(places) for place in places})
        steps = PILOT * _STEP ** np.arange(math.log(max(usual / PILOT, 1), _STEP))
        lesser = {*map(end_of, steps.tolist()), *(round(n) for n in steps if n > size), size}
        ends = sorted({*shares[0], *lesser, usual} if early or stops_early else {size, usual})
        ends = sorted({*ends, *shares[0]})
        for own, kept in zip(shares, (0.0, spotless), strict=True):
            own.update({end: own[end] + _LESSER / len(ends) for end in ends})
            own[usual] += 1 - kept - sum(own.values())

        def stage_of(places: Ints | int) -> Ints:
            return np.asarray(np.searchsorted(ends, places, "right"))

        joins = stage_of(np.where(turns < size, turns, turns + extras))
        stage = np.where(np.arange(turns.size) < usual, stage_of(np.arange(turns.size)), joins)
        return cls(
            stage=stage.tolist(),
            joins=joins.tolist(),
            to_fail=[shares[0][end] for end in ends],
            to_hold=[shares[1][end] for end in ends],
            spotless=spotless,
            screen=ends.index(end_of(screen)),
            figures=int(stage_of(min(_FIGURE_ITEMS, size) - 1)),
            usual=ends.index(usual),
        )
