"""A column of times, as seconds from 1970. The usual forms are read all at once."""

import numpy as np
import polars as pl

from trueplumb.files.column import Column
from trueplumb.stats.arrays import Floats
from trueplumb.traces.times import EARLIEST, LATEST, is_day_first, seconds_of

_CLOCKS = ("%H:%M:%SZ", "%H:%M:%S", "%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%H:%M:%S%.f UTC")
_USUAL = ("%Y-%m-%d", *(f"%Y-%m-%d{gap}{clock}" for clock in _CLOCKS for gap in "T "))


def seconds_in(column: Column) -> Floats:
    """Read times that have one meaning, and give NaN for the others."""
    if column.shape == "number":
        # Units that are finer than seconds are told by their size.
        numbers = np.where(column.numbers >= EARLIEST, column.numbers, np.nan).clip(max=1e30)
        seconds = numbers / 1000 ** np.floor(np.log10(numbers / EARLIEST) / 3)
        return np.where(seconds < LATEST, seconds, np.nan)
    if column.values.dtype in (pl.Datetime, pl.Date):
        return _since_1970(column.values)
    texts = column.strings.str.strip_chars().replace("", None)
    opening = texts.drop_nulls().head(3)
    for form in _USUAL if opening.str.contains(r"^\d{4}-").all() else ():
        if opening.str.to_datetime(form, strict=False).count():
            times = texts.str.to_datetime(form, strict=False)
            if times.count() == texts.count():
                return _since_1970(times)
    distinct = texts.drop_nulls().unique().to_list()
    day_first = is_day_first(distinct)
    read = [seconds_of(text, day_first=day_first) for text in distinct]
    return texts.replace_strict(distinct, read, default=None, return_dtype=pl.Float64).to_numpy()


def _since_1970(times: pl.Series) -> Floats:
    return np.asarray(times.dt.epoch("ms").to_numpy() / 1000)
