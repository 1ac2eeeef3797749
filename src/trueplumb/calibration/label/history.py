"""How a figure's bounds have closed in."""

import numpy as np

from trueplumb.calibration.label.findings import History
from trueplumb.calibration.label.loop import Loop
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.sequential.streams import LOST, Stream

_POINTS = 80


def history_of(loop: Loop, stream: Stream, low: Floats, high: Floats) -> History:
    """Thin out the bounds after each row of a stream, and date them by the labels given so far."""
    labels = np.maximum.accumulate(loop.when[stream.head(low.size)])
    last = np.flatnonzero(np.diff(labels, append=-1))
    at = np.unique(last[np.linspace(0, last.size - 1, min(last.size, _POINTS)).round().astype(int)])
    return History(labels=labels[at].tolist(), low=low[at].tolist(), high=high[at].tolist())


def lost_in(loop: Loop, places: Ints) -> int:
    """Count those of some places that were skipped or disputed, or have no usable prediction."""
    return int(np.count_nonzero(loop.marks[places] == LOST))
