"""Numbers and times, drawn mostly where code goes wrong: at its constants, halves and ends."""

import calendar
import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal

from trueplumb.refactor.inputs.values import Draw, Kind

_RANGES = {
    "year": (1896, 2104),
    "month": (1, 12),
    "day": (1, 31),
    "weekday": (0, 6),
    "hour": (0, 23),
    "minute": (0, 59),
    "second": (0, 59),
    "age": (0, 110),
    "percent": (0, 100),
    "pct": (0, 100),
}
_YEARS = (1900, 2000, 2023, 2024, 2100)
_HUGE = (2**31, 2**32, 2**53, 2**63, 10**16, 10**18)
_AWKWARD = (0.0, -0.0, 0.1, 0.2, 0.3, 0.7, 1.1, 0.5, 1.5, 2.5, -0.5, 1.0, 2.675, 1e-9, -0.001)
_EXTREME = (math.nan, math.inf, -math.inf, 1e16, -1e16, 1e308, 5e-324, 2.0**53)
_YEARS_OF_DATES = (2020, 2023, 2024, 2024, 2025, 2026, 2028, 2000, 1900, 2100)
_DAY = 86_400


class Int(Kind):
    """`met` are the finite constants that it meets, and `words` those of its name."""

    name = family = "int"

    def __init__(self, met: Sequence[float] = (), words: Sequence[str] = ()) -> None:
        self._met = met
        self._range = next((_RANGES[word] for word in words if word in _RANGES), None)

    def draw(self, draw: Draw) -> int:
        """Draw a small number, one beside a constant, or one of any size."""
        roll = draw.rng.random()
        if self._range and draw.chance(0.75):
            edges = _YEARS if self._range[0] > 1_000 else self._range
            return int(draw.pick(edges)) if roll < 0.3 else draw.between(*self._range)
        if roll < 0.33:
            number = int(draw.pick((0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, -1)))
        elif roll < 0.68:
            number = round(_from_constants(self._met, draw)) + draw.pick((0, 0, 0, 1, -1))
        elif roll < 0.92 or draw.size < 1:
            number = int(10 ** (draw.rng.random() * draw.pick((2, 2, 3, 4, 5, 7)) * draw.size))
            number -= number % draw.pick((1, 1, 1, 5, 10, 50)) if number > 50 else 0
        elif roll < 0.97:
            number = _near_a_power(draw)
        else:
            number = draw.pick(_HUGE) + draw.between(-2, 9)
        number = number if abs(number) <= draw.most else draw.between(0, int(draw.most))
        return -number if draw.chance(0.07) else number

    def nudge(self, data: int, draw: Draw) -> int:
        """Step by one, by a constant, or by a share."""
        step = abs(round(draw.pick(draw.pool.numbers or [10])))
        share = draw.between(1, max(abs(data) >> draw.between(0, 6), 2))
        steps = (1, -1, 1, -1, step, -step, -2 * data, data)
        moved: int = data + draw.pick(steps if draw.chance(0.6) else (share, -share))
        return moved if abs(moved) <= draw.most else data - 1

    def simpler(self, data: int) -> Iterator[int]:
        """Yield the smallest numbers, then ever closer ones."""
        sign, size = (-1 if data < 0 else 1), abs(data)
        yield from (*range(min(size, 11)), size, -1)
        digits = str(size)
        yield from (sign * int(digits[at:]) for at in range(len(digits) - 1, 0, -1))
        yield from (sign * (size - (size >> k)) for k in range(1, size.bit_length()))
        yield from (sign * (size - step) for step in (1_000, 100, 10, 4, 2) if step < size)

    def number(self, data: int) -> float:
        """Return it."""
        return data


class Float(Kind):
    """An `extreme` one may be NaN, infinite, or close to the ends of the type."""

    name = family = "float"

    def __init__(self, met: Sequence[float] = (), *, extreme: bool = False) -> None:
        self._met, self._extreme = met, extreme

    def draw(self, draw: Draw) -> float:
        """Draw a number that rounds badly, one beside a constant, or a sum of money."""
        roll, scale = draw.rng.random(), 10 ** draw.pick((0, 1, 1, 2, 2, 3, 5))
        if roll < 0.15:
            return float(draw.pick(_AWKWARD))
        if roll < 0.18 and self._extreme and draw.size >= 1 and draw.most > 1e6:
            return float(draw.pick(_EXTREME))
        if roll < 0.22 and draw.size >= 1:
            number: float = _near_a_power(draw)
        elif roll < 0.45:
            number = _from_constants(self._met, draw) + draw.pick((0, 0, 0, 0.01, -0.01, 0.5, -1))
            number = round(number, 9)
        elif roll < 0.6:
            number = draw.between(0, scale * 8) / draw.pick((2, 4, 8))
        elif roll < 0.7:
            number = (draw.between(0, scale * 10) * 10 + 5) / draw.pick((100, 1_000))
        else:
            number = round(draw.rng.random() * scale, draw.pick((0, 1, 2, 2, 2, 3, 17)))
        number = float(number if abs(number) <= draw.most else draw.between(0, int(draw.most)))
        return -number if draw.chance(0.1) else number

    def write(self, data: float) -> str:
        """Write NaN and the infinities as calls."""
        return repr(data) if math.isfinite(data) else f"float('{data}')"

    def nudge(self, data: float, draw: Draw) -> float:
        """Step by a unit of some size, or by the least that there is."""
        if not abs(data) < min(draw.most, 1e15):
            return self.draw(draw)
        step = draw.pick((1, -1)) * draw.pick((1, 0.5, 0.1, 0.01, 0.005, 0.001, data / 3))
        least = math.nextafter(data, math.copysign(math.inf, step)) if data else -data
        return float(draw.pick((*[round(data + step, 6)] * 5, least, -data, float(round(data)))))

    def simpler(self, data: float) -> Iterator[float]:
        """Yield plain numbers, then this one with fewer digits or a smaller whole part."""
        yield from (0.0, 1.0, 2.0, 0.5, 0.1, -1.0)
        if abs(data) < 1e15:
            yield from (abs(data), *(round(data, places) for places in range(8)))
            part = data - int(data)
            yield from (round(whole + part, 9) for whole in Int().simpler(int(data)))

    def number(self, data: float) -> float | None:
        """Return it, if it is finite."""
        return data if abs(data) < 1e60 else None

    def nearest(self, number: float) -> float:
        """Drop the digits that arithmetic on the way has added."""
        return float(round(number, 10))


class Exact(Kind):
    """A Decimal, kept as its text so that its trailing zeros count."""

    name = family = "Decimal"
    template = "Decimal({!r})"

    def __init__(self, met: Sequence[float] = ()) -> None:
        self._float = Float(met)

    def draw(self, draw: Draw) -> str:
        """Draw a sum, mostly with two places."""
        number = round(self._float.draw(draw), 6) + 0.0
        return f"{number:.2f}" if round(number, 2) == number and draw.chance(0.7) else _text(number)

    def nudge(self, data: str, draw: Draw) -> str:
        """Step by a unit of some size."""
        step = Decimal(draw.pick(("1", "0.5", "0.1", "0.01", "0.01", "0.005", "0.0")))
        return f"{Decimal(data) + draw.pick((step, -step)):f}"

    def simpler(self, data: str) -> Iterator[str]:
        """Yield it with fewer digits, and what a float would."""
        yield from map(_text, (float(data), *self._float.simpler(float(data))))

    def number(self, data: str) -> float | None:
        """Return it as a float."""
        return self._float.number(float(data))

    def nearest(self, number: float) -> str:
        """Keep six places."""
        return _text(number)


def _text(number: float) -> str:
    return f"{number + 0.0:.6f}".rstrip("0").removesuffix(".")


def _near_a_power(draw: Draw) -> int:
    """Return a number at which a unit or a count of digits changes, or one beside it."""
    base = draw.pick((10, 2, 1_000, 1_024, *(round(n) for n in draw.pool.numbers[:9] if n >= 2)))
    return int(
        base ** draw.between(1, max(int(math.log(1e18, base)), 1)) + draw.pick((-1, -1, 0, 1))
    )


def _from_constants(met: Sequence[float], draw: Draw) -> float:
    """Return one of the code's constants, or a sum, product or share of two."""
    pool = draw.pool.numbers or [10, 100]
    first: float = draw.pick(met if met and draw.chance(0.6) else pool)
    if draw.chance(0.65):
        return first
    other, times = draw.pick(pool) or 1, draw.between(2, 12)
    made = (first * times, first * other, first + other, first / other, first * (times - 1.5))
    number = float(draw.pick((*made, abs(first - other), first / times, first * times + other)))
    return number if abs(number) < 1e18 else first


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
        roll, year = draw.rng.random(), draw.pick(_YEARS_OF_DATES)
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
            days = abs(round(draw.pick(draw.pool.numbers or [7]))) % 1_000
            step = draw.pick((1, 1, 2, 7, days, days + 1, draw.between(1, 40), 365))
            return self.nearest(data + sign * step)
        day, months = date.fromordinal(data), sign * draw.pick((1, 2, 12, 12, 48, 216))
        year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
        last = calendar.monthrange(year, month + 1)[1]
        return self.nearest(date(year, month + 1, min(day.day, last)).toordinal())

    def simpler(self, data: int) -> Iterator[int]:
        """Yield earlier days of the same year."""
        day = date.fromordinal(data)
        firsts = (date(day.year, 1, 1), day.replace(day=1), day.replace(month=1))
        yield from (other.toordinal() for other in firsts)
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
