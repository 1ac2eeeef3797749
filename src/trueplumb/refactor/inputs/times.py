"""Dates and durations, drawn mostly at the ends of months and years."""

import calendar
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from trueplumb.refactor.inputs.numbers import Int
from trueplumb.refactor.inputs.values import Draw, Kind

_YEARS = (2020, 2023, 2024, 2024, 2025, 2026, 2028, 2000, 1900, 2100)
_DAY = 86_400


class _Days(Kind):
    """Data that count so many units a day. On the number line, they lie in days."""

    # Far from the ends of the calendar, where any arithmetic overflows.
    low, high, units = date(1896, 1, 1).toordinal(), date(2104, 12, 31).toordinal(), _DAY

    def number(self, data: int) -> float:
        return data / self.units

    def nearest(self, number: float) -> int:
        return round(min(max(number, self.low), self.high) * self.units)


class Date(_Days):
    """A day, kept as its ordinal."""

    name = family = "date"
    units = 1

    def draw(self, draw: Draw) -> int:
        """Draw a leap day, an end of a month or a year, one of the code's own, or any."""
        roll, year = draw.rng.random(), draw.pick(_YEARS)
        if roll < 0.2 and draw.pool.dates:
            return self.nearest(draw.pick(draw.pool.dates) + draw.pick((0, 0, 1, -1)))
        month = draw.pick((1, 2, 2, 12, 3)) if roll < 0.5 else draw.between(1, 12)
        last = calendar.monthrange(year, month)[1]
        day = draw.pick((1, last, last, last - 1, 28)) if roll < 0.7 else draw.between(1, last)
        return date(year, month, day).toordinal()

    def write(self, data: int) -> str:
        """Write the call that makes it."""
        return repr(date.fromordinal(data)).removeprefix("datetime.")

    def nudge(self, data: int, draw: Draw) -> int:
        """Step by days, by one of the code's constants, or by whole months."""
        sign = draw.pick((1, 1, -1))
        if draw.chance(0.7):
            own = abs(round(draw.pick(draw.pool.numbers or [7]))) % 1_000
            step = draw.pick((1, 1, 2, 7, own, own + 1, draw.between(1, 40), 365))
            return self.nearest(data + sign * step)
        day, months = date.fromordinal(data), sign * draw.pick((1, 2, 12, 12, 48, 216))
        year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
        last = calendar.monthrange(year, month + 1)[1]
        return self.nearest(date(year, month + 1, min(day.day, last)).toordinal())

    def simpler(self, data: int) -> Iterator[int]:
        """Yield earlier days of the same year."""
        day = date.fromordinal(data)
        own = (date(day.year, 1, 1), day.replace(day=1), day.replace(month=1))
        yield from (other.toordinal() for other in own)
        yield from (data - step for step in (56, 28, 7, 1) if step < day.timetuple().tm_yday)


class Moment(_Days):
    """A date and time with no zone, or a time of day alone, kept in seconds."""

    def __init__(self, *, dated: bool = True) -> None:
        self.name = self.family = "datetime" if dated else "time"

    def draw(self, draw: Draw) -> int:
        """Draw a day, and a time that is often on the hour."""
        hours = [round(n) for n in draw.pool.numbers if 0 <= n < 24] or [12]
        hour = draw.pick((0, 23, draw.pick(hours), draw.between(0, 23)))
        minute, second = draw.pick((0, 0, 30, 59, draw.between(0, 59))), draw.pick((0, 0, 0, 59))
        return int(Date().draw(draw) * _DAY + hour * 3_600 + minute * 60 + second)

    def write(self, data: int) -> str:
        """Write the call that makes it."""
        moment = datetime.fromordinal(data // _DAY) + timedelta(seconds=data % _DAY)
        return repr(moment if self.name == "datetime" else moment.time()).removeprefix("datetime.")

    def nudge(self, data: int, draw: Draw) -> int:
        """Step as a duration is drawn."""
        return self.nearest((data + draw.pick((1, 1, -1)) * Duration().draw(draw)) / _DAY)

    def simpler(self, data: int) -> Iterator[int]:
        """Yield rounder times, and simpler days."""
        yield from (data - data % unit for unit in (_DAY, 3_600, 60))
        yield from (day * _DAY + data % _DAY for day in Date().simpler(data // _DAY))


class Duration(_Days):
    """A timedelta, kept in seconds."""

    name = family = "timedelta"
    low, high = -40_000, 40_000

    def draw(self, draw: Draw) -> int:
        """Draw a number of seconds, minutes, hours or days."""
        count = Int().draw(draw)
        return int(count % (1_000 if count >= 0 else -1_000) * draw.pick((1, 60, 3_600, _DAY)))

    def write(self, data: int) -> str:
        """Write it in the largest unit that is exact."""
        units = (("days", _DAY), ("hours", 3_600), ("minutes", 60), ("seconds", 1))
        return next(f"timedelta({name}={data // size})" for name, size in units if not data % size)

    def nudge(self, data: int, draw: Draw) -> int:
        """Step by one of any unit."""
        return int(data + draw.pick((1, -1)) * draw.pick((1, 60, 3_600, _DAY)))

    def simpler(self, data: int) -> Iterator[int]:
        """Yield shorter ones."""
        for size in (_DAY, 3_600, 60, 1):
            yield from (count * size for count in Int().simpler(data // size))
