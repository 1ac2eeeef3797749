"""How the judge's reports write an interval, a range, a level and the days of a run."""

import math
from collections.abc import Sequence

from trueplumb.phrases import percent


def span(interval: Sequence[float]) -> str:
    """Write an interval, rounded outwards."""
    low, high = (round(1_000 * end, 6) for end in interval)
    return f"{math.floor(low) / 10:.1f}% to {math.ceil(high) / 10:.1f}%"


def open_range(ends: Sequence[float]) -> str:
    """Write a share, or the range that open verdicts leave it."""
    return " to ".join(dict.fromkeys(map(percent, ends)))


def level(alpha: float) -> str:
    """Write "95%"."""
    return f"{100 * (1 - alpha):g}%"


def period(days: Sequence[str]) -> str:
    """Write a day, or the first and the last of several."""
    return " to ".join(dict.fromkeys([*days[:1], *days[-1:]]))
