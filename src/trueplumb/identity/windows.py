"""Times, and the windows that users declare."""

import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import numpy as np

from trueplumb.stats.arrays import Floats

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


def seconds_of(value: object) -> float | None:
    """Read ISO 8601, an HTTP date, or a count of seconds or finer from 1970. No zone means UTC."""
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        pass
    else:
        scaled = (number / 1000**power for power in range(4) if math.isfinite(number))
        return next((seconds for seconds in scaled if _EARLIEST <= seconds < _LATEST), None)
    spelt = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", text).removesuffix(" UTC")
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(spelt)
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
        return seconds if 0 <= seconds < _LATEST else None
    return None


def moment(seconds: float) -> str:
    """Write a time in UTC, to the second."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def window_of(declared: str) -> str:
    """Write "START/END" in one way, in UTC. Anything else is a window's name, and stays."""
    if (ends := span_of(declared)) is None:
        return declared.strip()
    first, last = moment(ends[0]), moment(math.ceil(ends[1]))
    whole_days = first.endswith("T00:00:00Z") and last.endswith("T23:59:59Z")
    return f"{first[:10]}/{last[:10]}" if whole_days else f"{first}/{last}"


def span_of(window: str) -> tuple[float, float] | None:
    """Return a window's two ends, or None if it is a name. A last day counts whole."""
    start, _, end = (part.strip() for part in window.partition("/"))
    if not (end and _DAY.match(start)):
        return None
    first, last = seconds_of(start), seconds_of(f"{end}T23:59:59" if _DAY.fullmatch(end) else end)
    if first is None or last is None:
        raise ValueError("its two ends are not both ISO 8601 dates or times")
    if last < first:
        raise ValueError("it ends before it starts")
    return first, last


def outside(window: str | None, times: Floats) -> int:
    """Count the times that lie outside a window, if it has a start and an end."""
    first, last = span_of(window or "") or (-math.inf, math.inf)
    return int(np.count_nonzero((times < first) | (times >= last + 1)))
