"""The times in a log, as seconds from 1970. A time with no zone is in UTC."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_DOTTED = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})\b")
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})(?:,? (\d\d?)(:.*?)(?: ?([AP])M)?)?", re.I)
# The parser of HTTP dates would pass over a PM, and over a zone that it does not know.
_NAMED_MONTH = re.compile(
    r"(?P<day>(?:\w+, )?(?:\d\d?[ -][a-z]+[ -]|[a-z]+ \d\d?,? )\d{4})"
    r"(?:,? (?P<clock>\d\d?:\d\d(?::\d\d)?(?: (?:GMT|Z|[+-]\d{4}))?))?",
    re.IGNORECASE,
)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()


def seconds_of(text: str, *, day_first: bool | None = None) -> float | None:
    """Read a time that has one meaning, or seconds or finer from 1970. No zone means UTC.

    `day_first` gives 03/06/2026 its one meaning.
    """
    with suppress(ValueError):
        scaled = [float(text) / 1000**power for power in range(4)]
        return next((seconds for seconds in scaled if EARLIEST <= seconds < LATEST), None)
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
    return seconds if 0 <= seconds < LATEST else None


def is_day_first(times: Iterable[str]) -> bool | None:
    """Say whether dates with the year last open with the day; None unless they show one order."""
    dates = filter(None, map(_SLASHED.fullmatch, times))
    orders = {at == 1 for date in dates for at in (1, 2) if int(date[at]) > 12}
    return orders.pop() if len(orders) == 1 else None


def _as_iso(date: re.Match[str], day_first: bool | None) -> str:
    """Respell a date with the year last. One with two meanings is left as it is."""
    first, second, year, hour, rest, half = date.groups()
    if day_first is None and int(first) != int(second):
        return date[0]
    day, month = (first, second) if day_first else (second, first)
    if half:
        hour = int(hour) % 12 + 12 * (half in "Pp")
    return f"{year}-{month:0>2}-{day:0>2}" + (f" {hour:0>2}{rest}" if rest else "")
