"""Times, and the windows that users declare."""

import math
import re
from calendar import monthrange
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from trueplumb.errors import UsageError
from trueplumb.identity.archives.rows import tidy
from trueplumb.phrases import quoted
from trueplumb.spelling import named
from trueplumb.traces.times import seconds_of

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_OR_MONTH = re.compile(r"(2\d{3})-(0[1-9]|1[0-2])(?:-(\d\d))?")


def time_remedy() -> str:
    """Say what to do about a time that cannot be read."""
    return f"Write times as in 2026-06-01T09:30:00Z, or name their column with {named('time')}."


def are_durations(values: Collection[str]) -> bool:
    """Say whether a column holds only numbers, some too small even for a year."""
    try:
        return min(map(float, values)) < 1970
    except ValueError:
        return False


def moment(seconds: float) -> str:
    """Write a time in UTC, to the second."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def window_of(declared: str) -> str:
    """Write "START/END" in one way, in UTC. Anything else is a window's name, and stays."""
    if (ends := span_of(declared)) is None:
        return tidy(declared)
    first, last = moment(ends[0]), moment(math.ceil(ends[1]))
    whole_days = first.endswith("T00:00:00Z") and last.endswith("T23:59:59Z")
    return f"{first[:10]}/{last[:10]}" if whole_days else f"{first}/{last}"


def span_of(window: str) -> tuple[float, float] | None:
    """Return a window's two ends, or None if it is a name. A last day counts whole."""
    start, _, end = (part.strip() for part in window.partition("/"))
    if not (end and _DAY.match(start)):
        return None
    first, last = seconds_of(start), seconds_of(f"{end}T23:59:59" if _DAY.fullmatch(end) else end)
    if first is not None and last is not None and first <= last:
        return first, last
    cause = "is not two ISO 8601 times" if None in (first, last) else "ends before it starts"
    raise UsageError(f"The window {quoted(window)} {cause}. Write it as in 2026-06-01/2026-06-30.")


@lru_cache(maxsize=256)
def period_of(window: str | None) -> tuple[float, float]:
    """Return the times that a window admits. A name admits all, unless it is a day or a month."""
    if date := _DAY_OR_MONTH.fullmatch(window or ""):
        year, month = int(date[1]), int(date[2])
        days = (date[3],) * 2 if date[3] else ("01", monthrange(year, month)[1])
        with suppress(ValueError):
            return period_of("/".join(f"{year}-{month:02}-{day}" for day in days))
    first, last = span_of(window or "") or (-math.inf, math.inf)
    return first, last + 1


def is_within(inner: str, outer: str) -> bool:
    """Say whether one window can be a part of another, as a mere name always can."""
    (first, last), (start, end) = period_of(inner), period_of(outer)
    return math.isinf(first) or (start <= first and last <= end)
