"""A column of times, as seconds from 1970. A time with no zone is in UTC."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import polars as pl

from trueplumb.files.column import Column
from trueplumb.stats.arrays import Floats

# The years 2000 and 2200. Units that are finer than seconds are told by their size.
_EARLIEST, _LATEST = 9.4e8, 7.3e9
_USUAL = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d")
_ISO = (
    r"^(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?"
    r" ?(Z|UTC|[-+]\d\d(?::?\d\d)?)?$"
)
_DAYS = ("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y")
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")


def seconds_of(column: Column) -> Floats:
    """Read times that have one meaning, and give NaN for the others."""
    if column.shape == "number":
        numbers = np.where(column.numbers >= _EARLIEST, column.numbers, np.nan).clip(max=1e30)
        seconds = numbers / 1000 ** np.floor(np.log10(numbers / _EARLIEST) / 3)
        return np.where(seconds < _LATEST, seconds, np.nan)
    times = column.values
    if times.dtype not in (pl.Datetime, pl.Date):
        texts = column.strings.str.strip_chars().replace("", None)
        usual = next(_in_forms(texts, _USUAL), None)
        times = _any_iso(texts) if usual is None else usual
        if times.null_count() == len(times):
            # 03/06/2026 has one meaning only beside a day that is past the 12th.
            found = list(_in_forms(texts, [*map("".join, product(_DAYS, _CLOCKS))]))
            times = found[0] if found and all(found[0].equals(own) for own in found) else times
    return np.asarray(times.dt.epoch("ms").to_numpy() / 1000)


def _in_forms(texts: pl.Series, forms: Sequence[str]) -> Iterator[pl.Series]:
    """Yield the times by each form that all of them have."""
    for form in forms:
        if texts.drop_nulls().head(3).str.to_datetime(form, strict=False).count():
            times = texts.str.to_datetime(form, strict=False)
            if times.count() == texts.count():
                yield times


def _any_iso(texts: pl.Series) -> pl.Series:
    parts = texts.str.extract_groups(_ISO).struct.unnest()
    zone = pl.col("6").replace({"Z": "+00:00", "UTC": "+00:00"}).fill_null("+00:00")
    clock = pl.col("4").fill_null("00:00"), pl.col("5").fill_null(":00"), zone
    spelt = parts.select(pl.format("{}-{}-{}T{}{}{}", "1", "2", "3", *clock)).to_series()
    return spelt.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False)
