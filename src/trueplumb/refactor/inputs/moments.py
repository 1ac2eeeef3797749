"""The moments at which code that reads the clock most often goes wrong, in the probes' zone."""

from calendar import monthrange

_NOON, _FIRST, _LAST = "12:00:00", "00:00:00", "23:59:59"
# In ISO's calendar, these days lie in another year or in a 53rd week, or are next to one that does.
_YEARS_ENDS = ("2024-12-29", "2024-12-30", "2025-12-29", "2026-12-31", "2027-01-01", "2027-01-03")
_LEAP_YEARS_NEIGHBOURS = ("2024-02-28", "2025-02-28", "2025-03-01", "2027-03-01", "2028-02-29")
_SUMMER_TIME = (
    *("2024-03-09 12:00:00", "2024-03-10 01:59:59", "2024-03-10 03:00:00", "2024-03-10 23:30:00"),
    *("2024-11-02 12:00:00", "2024-11-03 01:30:00-04:00", "2024-11-03 01:30:00-05:00"),
    "2024-11-03 23:30:00",
)

MOMENTS = (
    *(f"{day} {_NOON}" for day in (*_YEARS_ENDS, *_LEAP_YEARS_NEIGHBOURS)),
    *(
        f"2024-{month:02}-{monthrange(2024, month)[1]} {time}"
        for month in range(1, 13)
        for time in (_NOON, _LAST)
    ),
    *(f"{2024 + month // 12}-{month % 12 + 1:02}-01 {_FIRST}" for month in range(1, 13)),
    *(f"2024-12-31 {_LAST}+00:00", f"2025-01-01 {_FIRST}+00:00"),
    *_SUMMER_TIME,
    # Each day of a month and of a week, and each hour.
    *(f"2025-07-{day:02} {day % 24:02}:{2 * day - 1:02}:07" for day in range(1, 31)),
)
# The steps of a probe that let time pass until each.
WAITS = tuple(f"see.until({moment!r})" for moment in MOMENTS)
