"""Times, and the windows that users declare."""

import math
import re
from calendar import monthrange
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from trueplumb.errors import UsageError
from trueplumb.identity.archives.rows import tidy
from trueplumb.phrases import quoted
from trueplumb.spelling import named

_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})\b")
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})(?:,? (\d\d?)(:.*?)(?: ?([AP])M)?)?", re.I)
# The parser of HTTP dates would pass over a PM, and over a zone that it does not know.
_NAMED_MONTH = re.compile(
    r"(?P<day>(?:\w+, )?(?:\d\d?[ -][a-z]+[ -]|[a-z]+ \d\d?,? )\d{4})"
    r"(?:,? (?P<clock>\d\d?:\d\d(?::\d\d)?(?: (?:GMT|Z|[+-]\d{4}))?))?",
    re.IGNORECASE,
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_OR_MONTH = re.compile(r"(2\d{3})-(0[1-9]|1[0-2])(?:-(\d\d))?")
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
_LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


def time_remedy() -> str:
    """Say what to do about a time that cannot be read."""
    return f"Write times as in 2026-06-01T09:30:00Z, or name their column with {named('time')}."


def seconds_of(text: str, *, day_first: bool | None = None) -> float | None:
    """Read a time that has one meaning, or seconds or finer from 1970. No zone means UTC.

    `day_first` gives 03/06/2026 its one meaning.
    """
    with suppress(ValueError):
        scaled = [float(text) / 1000**power for power in range(4)]
        return next((seconds for seconds in scaled if _EARLIEST <= seconds < _LATEST), None)
    if slashed := _SLASHED.fullmatch(text):
        text = _as_iso(slashed, is_day_first([text]) if day_first is None else day_first)
    spelt = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", text).removesuffix(" UTC")
    spelt = _DOTTED.sub(lambda date: f"{date[3]}-{date[2]:0>2}-{date[1]:0>2}", spelt)
    try:
        if date := _NAMED_MONTH.fullmatch(spelt):
            day = date["day"].replace("-", " ")
            moment = parsedate_to_datetime(f"{day} {date['clock'] or '00:00'}")
        else:
            moment = datetime.fromisoformat(spelt)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < _LATEST else None


def is_day_first(times: Iterable[str]) -> bool | None:
    """Say whether dates with the year last open with the day; None unless they show one order."""
    dates = filter(None, map(_SLASHED.fullmatch, times))
    orders = {at == 1 for date in dates for at in (1, 2) if int(date[at]) > 12}
    return orders.pop() if len(orders) == 1 else None


def are_durations(values: Collection[str]) -> bool:
    """Say whether a column holds only numbers, some too small even for a year."""
    try:
        return min(map(float, values)) < 1970
    except ValueError:
        return False


def _as_iso(date: re.Match[str], day_first: bool | None) -> str:
    """Respell a date with the year last. One with two meanings is left as it is."""
    first, second, year, hour, rest, half = date.groups()
    if day_first is None and int(first) != int(second):
        return date[0]
    day, month = (first, second) if day_first else (second, first)
    if half:
        hour = int(hour) % 12 + 12 * (half in "Pp")
    return f"{year}-{month:0>2}-{day:0>2}" + (f" {hour:0>2}{rest}" if rest else "")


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
